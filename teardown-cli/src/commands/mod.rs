//! One module for each subcommand. Each returns its exit code.

mod completions;
mod demo;
mod destroy;
mod plan;
mod schema;
mod status;
mod sweep;

use teardown_core::{Builder, Plan};
use teardown_exec::Runner;

use crate::{
    args::{Cli, Command},
    failure::Failure,
    signals::Signals,
};

pub(crate) async fn run(cli: Cli) -> Result<u8, Failure> {
    let (level, signals, runner) = (cli.log_level.into(), Signals::install()?, Runner::default());
    let code = match cli.command {
        Command::Plan(args) => plan::plan(&args, level, &signals, &runner).await,
        Command::Explain(args) => plan::explain(&args, level, &signals, &runner).await,
        Command::Destroy(args) => destroy::run(args, level, &signals, &runner).await,
        Command::Sweep(args) => sweep::run(&args, level, &signals).await,
        Command::Status(args) => status::run(&args).await,
        Command::Schema { document } => Ok(schema::run(document)),
        Command::Completions { shell } => Ok(completions::run(shell)),
        Command::Demo => demo::run(level, &signals).await,
    };
    runner.idle().await;
    code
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
