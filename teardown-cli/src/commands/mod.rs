//! One module for each subcommand. Each returns its exit code.

mod completions;
mod conformance;
mod demo;
mod destroy;
mod next_command;
mod plan;
mod schema;
mod status;
mod sweep;

use clap::CommandFactory;
use teardown_core::{Builder, Level, Plan};
use teardown_exec::Runner;

use crate::{
    args::{Cli, Command},
    console,
    failure::Failure,
    signals::Signals,
    targets::Platforms,
};

/// What every subcommand has at hand.
struct Setting<'a> {
    platforms: &'a Platforms,
    level: Level,
    signals: Signals,
    runner: Runner,
}

pub(crate) async fn run(cli: Cli, platforms: &Platforms) -> Result<u8, Failure> {
    let setting = Setting {
        platforms,
        level: cli.log_level.into(),
        signals: Signals::install()?,
        runner: Runner::default(),
    };
    let code = match cli.command {
        Command::Plan(args) => plan::plan(&args, &setting).await,
        Command::Explain(args) => plan::explain(&args, &setting).await,
        Command::Destroy(args) => destroy::run(&args, &setting).await,
        Command::Sweep(args) => sweep::run(&args, &setting).await,
        Command::Status(args) => status::run(&args, &setting).await,
        Command::Conformance { config } => conformance::run(&config, &setting).await,
        Command::Schema { document } => Ok(schema::run(document, platforms)),
        Command::Completions { shell } => completions::run(shell, platforms),
        Command::Version => {
            console::print(Cli::command().render_version());
            Ok(0)
        }
        Command::Demo => demo::run(setting.level, &setting.signals).await,
    };
    setting.runner.idle().await;
    // After a hangup the terminal is gone, and the signal's exit code is more useful than a write error.
    match console::lost_output().filter(|_| !setting.signals.cancel.is_cancelled()) {
        Some(cause) => code.and(Err(Failure::other(format!(
            "stdout cannot be written: {cause}"
        )))),
        None => code,
    }
}

/// `None` if a signal came first.
async fn make_plan(
    builder: impl Future<Output = Result<Builder, Failure>>,
    signals: &Signals,
) -> Result<Option<Plan>, Failure> {
    signals
        .cancel
        .run_until_cancelled(async { Ok(builder.await?.plan().await?) })
        .await
        .transpose()
}
