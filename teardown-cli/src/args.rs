//! The command line.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum};
use teardown_core::{Builder, Keep, Level, Limits, Teardown};

use crate::targets::TargetArgs;

const AFTER_HELP: &str = "\
Examples:
  teardown plan --dir ./install              what would go, and what will block
  teardown destroy cluster --dir ./install   as openshift-install spells it
  teardown destroy --aws-region eu-west-1 --tag kubernetes.io/cluster/demo-x7k2p=owned
  teardown explain --namespace stuck         why it will not go

Exit codes:
  0 clean   1 could not start   2 bad usage   3 blocked   4 timed out   5 incomplete
  130 and 143 interrupted";

/// Deletes everything that belongs to a cluster, in dependency order, and says why when it cannot.
#[derive(Debug, Parser)]
#[command(name = "teardown", version, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// The least level of the log on stderr
    #[arg(long, global = true, value_enum, ignore_case = true, default_value = "info", help_heading = "Output")]
    pub(crate) log_level: LogLevel,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show what would go, why, in what order, and what will block; changes nothing
    Plan(RunArgs),
    /// Show the plan, ask, delete, and verify
    Destroy(DestroyArgs),
    /// Show only why the target is stuck; changes nothing
    Explain(RunArgs),
    /// Tear down two clusters in a simulated cloud; needs no credentials
    Demo,
}

#[derive(Debug, Args)]
pub(crate) struct DestroyArgs {
    /// The installer's spelling: asks no question, and --dir defaults to the current directory
    #[arg(value_parser = ["cluster"], value_name = "cluster", hide_possible_values = true)]
    pub(crate) cluster: Option<String>,
    /// Do not ask; required without a terminal
    #[arg(long, short)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) run: RunArgs,
}

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) target: TargetArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    choices: ChoiceArgs,
    /// The format of stdout
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub(crate) output: Format,
    /// Also write the result to this file, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(crate) report: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// For the whole run [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    deadline: Option<Duration>,
    /// For one resource, from its first attempt or last progress [default: 20m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    resource_deadline: Option<Duration>,
    /// How long a retried error stays at DEBUG before it is logged at WARN [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    warn_after: Option<Duration>,
    /// For one request [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    call_timeout: Option<Duration>,
    /// How long a finalizer or pod may overstay before it counts as a blocker [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    stuck_after: Option<Duration>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Choices")]
struct ChoiceArgs {
    /// Leave this, and what it needs in order to work; repeatable
    #[arg(long, value_name = "KIND/NAME-GLOB|K=V")]
    keep: Vec<Keep>,
    /// Leave every resource of these kinds; repeatable
    #[arg(long, value_name = "GLOB")]
    skip_kind: Vec<String>,
    /// Also delete unmarked network plumbing that blocks the target; never anything that holds data
    #[arg(long)]
    remove_blockers: bool,
    /// Keep looking until someone clears the blockers; only --deadline then applies
    #[arg(long)]
    wait_for_blockers: bool,
    /// Allow a risky fix, such as aws.disable-protection; repeatable
    #[arg(long, value_name = "REMEDY[=ARG]")]
    allow: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum LogLevel {
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    Error,
}

impl From<LogLevel> for Level {
    fn from(level: LogLevel) -> Self {
        match level {
            LogLevel::Debug => Self::Debug,
            LogLevel::Info => Self::Info,
            LogLevel::Warn => Self::Warn,
            LogLevel::Error => Self::Error,
        }
    }
}

impl RunArgs {
    pub(crate) fn waits_for_blockers(&self) -> bool {
        self.choices.wait_for_blockers
    }

    /// A run with these limits and choices, and as yet no provider.
    pub(crate) fn builder(&self) -> Builder {
        let choices = &self.choices;
        let builder = Teardown::builder()
            .limits(self.limits.over(Limits::default()))
            .remove_blockers(choices.remove_blockers)
            .wait_for_blockers(choices.wait_for_blockers);
        let builder = choices.keep.iter().cloned().fold(builder, Builder::keep);
        let builder = choices.skip_kind.iter().fold(builder, Builder::skip_kind);
        choices.allow.iter().fold(builder, Builder::allow)
    }
}

impl LimitArgs {
    fn over(&self, mut limits: Limits) -> Limits {
        for (limit, given) in [
            (&mut limits.deadline, self.deadline),
            (&mut limits.resource_deadline, self.resource_deadline),
            (&mut limits.warn_after, self.warn_after),
            (&mut limits.call_timeout, self.call_timeout),
            (&mut limits.stuck_after, self.stuck_after),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        limits
    }
}
