//! The command as a whole.

use std::process::ExitCode;

use clap::FromArgMatches;
use teardown_core::Level;

use crate::{
    Platform, args::Cli, built_in, commands, console, failure::Failure, helpers, targets::Platforms,
};

/// The `teardown` command.
#[derive(Debug)]
#[must_use]
pub struct App {
    platforms: Platforms,
}

impl App {
    /// The command with the platforms that this crate's features name, and with steps and plugins.
    pub fn new() -> Self {
        built_in::add_to(Self {
            platforms: Platforms::default(),
        })
    }

    /// Adds a platform, with its flags, config table, section of `metadata.json` and sweeps.
    pub fn platform(mut self, platform: impl Platform) -> Self {
        self.platforms.add(platform);
        self
    }

    /// Does what the process's arguments say. It starts a runtime, and takes over SIGINT, SIGTERM, SIGQUIT and SIGHUP.
    /// When it returns, any process that a platform started and left running has been killed.
    pub fn run(self) -> ExitCode {
        ExitCode::from(self.exit_code().unwrap_or_else(|failure| {
            console::log_without_waiting(Level::Error, &failure.message);
            failure.exit_code
        }))
    }

    fn exit_code(&self) -> Result<u8, Failure> {
        let matches = Cli::with(&self.platforms)?.get_matches();
        let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        cli.pass_on_dir()?;
        helpers::watch_from_now_on();
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(commands::run(cli, &self.platforms));
        // A name lookup that hangs must not keep the process alive.
        runtime.shutdown_background();
        helpers::kill();
        result
    }
}

impl Default for App {
    fn default() -> Self {
        Self::new()
    }
}
