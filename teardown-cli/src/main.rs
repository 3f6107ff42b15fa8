//! The `teardown` command. It uses only the libraries' public API.

mod args;
mod choices;
mod commands;
mod config;
mod console;
mod failure;
mod metrics;
mod recipe;
mod report_file;
mod saved_plan;
mod signals;
mod state;
mod stream;
mod targets;
mod version;

use std::process::ExitCode;

use clap::Parser;

use crate::{args::Cli, failure::Failure};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = tokio::runtime::Runtime::new()
        .map_err(Failure::from)
        .and_then(|runtime| {
            let result = runtime.block_on(commands::run(cli));
            // A name lookup that hangs must not keep the process alive.
            runtime.shutdown_background();
            result
        });
    ExitCode::from(result.unwrap_or_else(|failure| {
        console::log(teardown_core::Level::Error, &failure.message);
        failure.exit_code
    }))
}
