//! One module for each subcommand. Each returns its exit code.

mod demo;
mod destroy;
mod plan;

use teardown_core::{Listener, Plan};

use crate::{
    args::{Cli, Command, RunArgs},
    failure::Failure,
    signals::Signals,
};

pub(crate) async fn run(cli: Cli) -> Result<u8, Failure> {
    let (level, signals) = (cli.log_level.into(), Signals::install()?);
    match cli.command {
        Command::Plan(args) => plan::run(&args, plan::Detail::Steps, level, &signals).await,
        Command::Explain(args) => plan::run(&args, plan::Detail::Blockers, level, &signals).await,
        Command::Destroy(args) => destroy::run(args, level, &signals).await,
        Command::Demo => demo::run(level, &signals).await,
    }
}

/// `None` if a signal came first.
async fn make_plan(args: &RunArgs, listener: Listener, signals: &Signals) -> Result<Option<Plan>, Failure> {
    let plan = async { Ok(args.target.add_to(args.builder()).await?.listener(listener).plan().await?) };
    signals.cancel.run_until_cancelled(plan).await.transpose()
}
