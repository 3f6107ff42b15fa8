//! The command line.

mod sweep;

use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};
use teardown_core::Level;

pub(crate) use sweep::{OwnerArgs, SweepArgs};

use crate::{
    choices::{Choices, LimitArgs},
    config,
    failure::Failure,
    recipe::Recipe,
    targets::{PlatformFlags, Platforms, Purpose, TargetFlags},
};

const AFTER_HELP: &str = "\
Examples:
  teardown plan --dir ./install              what would be deleted, and what will block
  teardown destroy cluster --dir ./install   the same syntax as openshift-install
  teardown destroy --aws-region eu-west-1 --tag kubernetes.io/cluster/demo-x7k2p=owned
  teardown plan --config teardown.toml --out plan.json && teardown destroy --plan plan.json
  teardown explain --namespace stuck         why the namespace is stuck

Exit codes:
  0 clean   1 could not start   2 bad usage   3 blocked   4 timed out   5 incomplete
  6 another run holds the target   128 + the signal: interrupted";

const PLAN_EXAMPLES: &str = "\
Examples:
  teardown plan --dir ./install
  teardown plan --config teardown.toml --out plan.json
  teardown plan --dir ./install --output dot | dot -Tsvg >plan.svg";

const DESTROY_EXAMPLES: &str = "\
Examples:
  teardown destroy cluster --dir ./install
  teardown destroy --namespace shop --keep 'secret/db-*'
  teardown destroy --plan plan.json --yes --output json";

const EXPLAIN_EXAMPLES: &str = "\
Examples:
  teardown explain --namespace stuck
  teardown explain --dir ./install --output json";

const STATUS_EXAMPLES: &str = "\
Examples:
  teardown status
  teardown status demo-x7k2p --all
  teardown status --config teardown.toml --output json";

/// Deletes everything that belongs to a cluster, in dependency order, and says why when it cannot.
#[derive(Debug, Parser)]
#[command(name = "teardown", version, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// The installer takes this flag before the command too.
    #[arg(long = "dir", id = "leading_dir", hide = true)]
    dir: Option<String>,
    /// The lowest level of message to log on stderr
    #[arg(
        long,
        overrides_with = "log_level",
        global = true,
        value_enum,
        ignore_case = true,
        default_value = "info",
        help_heading = "Output"
    )]
    pub(crate) log_level: LogLevel,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show what would be deleted, why, in what order, and what will block; changes nothing
    #[command(after_help = PLAN_EXAMPLES)]
    Plan(PlanArgs),
    /// Show the plan, ask for confirmation, delete, and verify
    #[command(after_help = DESTROY_EXAMPLES)]
    Destroy(DestroyArgs),
    /// Show only why the target is stuck; changes nothing
    #[command(after_help = EXPLAIN_EXAMPLES)]
    Explain(ExplainArgs),
    /// Find leaked clusters by their marks, and tear down those that are due
    #[command(after_help = sweep::EXAMPLES)]
    Sweep(Box<SweepArgs>),
    /// Show the runs on this machine: live, ended or died
    #[command(after_help = STATUS_EXAMPLES)]
    Status(StatusArgs),
    /// Check that a config's plugins follow the engine's contract, on test resources that each plugin's `bed` command creates
    Conformance {
        /// A teardown.toml in which a plugin has a `bed`
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Print the JSON Schema of a format
    Schema { document: Document },
    /// Print a shell's completion script
    #[command(
        alias = "completion",
        after_help = "Example:\n  source <(teardown completions bash)"
    )]
    Completions { shell: clap_complete::Shell },
    /// Tear down two clusters in a simulated cloud; needs no credentials
    Demo,
    /// Print the version
    Version,
}

#[derive(Debug, Args)]
pub(crate) struct DestroyArgs {
    /// As in openshift-install: no confirmation is asked for, and --dir defaults to the current directory
    #[arg(value_parser = ["cluster"], value_name = "cluster", hide_possible_values = true)]
    pub(crate) cluster: Option<String>,
    /// Do not ask for confirmation; required without a terminal
    #[arg(long, short, overrides_with = "yes")]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) run: RunArgs,
    /// A file from `plan --out`; only the resources that it lists are deleted
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "cluster",
        help_heading = "Target"
    )]
    pub(crate) plan: Option<PathBuf>,
    /// Give each resource a line in the plan, in order of deletion
    #[arg(long, short, help_heading = "Output")]
    pub(crate) verbose: bool,
    /// The format of stdout; json is one event a line, and then the report
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub(crate) output: Format,
}

#[derive(Debug, Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    pub(crate) run: RunArgs,
    /// Give each resource a line in the plan, in order of deletion
    #[arg(long, short, help_heading = "Output")]
    pub(crate) verbose: bool,
    /// The format of stdout; dot and mermaid draw the graph
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub(crate) output: PlanFormat,
    /// Save the plan for `destroy --plan`
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct ExplainArgs {
    #[command(flatten)]
    pub(crate) run: RunArgs,
    /// The format of stdout
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub(crate) output: Format,
}

#[derive(Debug, Args)]
pub(crate) struct StatusArgs {
    /// Only runs for this owner, such as an infra id or a config's name
    pub(crate) owner: Option<String>,
    /// Every run on record, not only the latest for each target
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) source: Source,
    /// The format of stdout
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub(crate) output: Format,
}

#[derive(Debug, Args)]
pub(crate) struct Source {
    /// A teardown.toml, for one target across several providers
    #[arg(long, value_name = "FILE", help_heading = "Target")]
    pub(crate) config: Option<PathBuf>,
    /// The directory with a cluster's metadata.json
    #[arg(long, value_hint = ValueHint::DirPath, help_heading = "Target")]
    dir: Option<String>,
    /// Change nothing unless the credentials are for this account, project or server
    #[arg(long, value_name = "ID", help_heading = "Target")]
    account: Option<String>,
    #[command(flatten)]
    flags: PlatformFlags,
}

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) source: Source,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    pub(crate) choices: Choices,
    /// Also write the result to this file, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(crate) report: Option<PathBuf>,
    /// Append the log to this file, at DEBUG whatever --log-level is
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    log_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Document {
    Config,
    Plan,
    SavedPlan,
    Events,
    Report,
    SweepReport,
    SavedSweep,
    Status,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum PlanFormat {
    Text,
    Json,
    Markdown,
    Dot,
    Mermaid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum LogLevel {
    #[value(alias = "trace")]
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    #[value(aliases = ["fatal", "panic"])]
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

impl Cli {
    /// The parser, with these platforms' flags.
    pub(crate) fn with(platforms: &Platforms) -> Result<clap::Command, Failure> {
        config::check_names(platforms)?;
        let mut cli = Self::command();
        for subcommand in cli.get_subcommands_mut() {
            let purpose = match subcommand.get_name() {
                "plan" | "destroy" | "explain" | "status" => Purpose::Target,
                "sweep" => Purpose::Sweep,
                _ => continue,
            };
            *subcommand = platforms.add_flags(subcommand.clone(), purpose)?;
        }
        Ok(cli)
    }

    /// Hands a `--dir` that came before the command to that command.
    pub(crate) fn pass_on_dir(&mut self) -> Result<(), Failure> {
        let Some(dir) = self.dir.take() else {
            return Ok(());
        };
        let source = match &mut self.command {
            Command::Plan(args) => &mut args.run.source,
            Command::Destroy(args) => &mut args.run.source,
            Command::Explain(args) => &mut args.run.source,
            Command::Status(args) => &mut args.source,
            Command::Version | Command::Completions { .. } => return Ok(()),
            _ => return Err(Failure::usage("this command takes no --dir")),
        };
        if *source.dir.get_or_insert_with(|| dir.clone()) != dir {
            return Err(Failure::usage("--dir is given twice, with two directories"));
        }
        Ok(())
    }
}

impl Source {
    pub(crate) fn target(&self) -> TargetFlags {
        let dir = self.dir.iter().map(|dir| format!("--dir={dir}"));
        let flags = dir.chain(self.flags.all().into_iter().map(Into::into));
        TargetFlags::new(flags.collect(), self.account.as_deref())
    }

    /// The first of these flags that was given.
    pub(crate) fn first(&self) -> Option<String> {
        let config = self.config.as_ref().map(|_| "--config");
        config.or(self.target().first()).map(Into::into)
    }

    pub(crate) fn recipe(&self, platforms: &Platforms) -> Result<Recipe, Failure> {
        let target = self.target();
        match (&self.config, target.first()) {
            (Some(_), Some(flag)) => Err(Failure::usage(format!(
                "{flag} cannot go with --config; put it in the file"
            ))),
            (Some(path), None) => config::read(path, platforms),
            (None, _) => Ok(Recipe::for_target(target)),
        }
    }
}

impl RunArgs {
    /// Flags replace a recipe's limits, and add to its choices.
    pub(crate) fn applied_to(&self, mut recipe: Recipe) -> Recipe {
        recipe.limits.override_with(&self.limits);
        recipe.choices.add(&self.choices);
        recipe.log_file = self.log_file.clone().or(recipe.log_file);
        recipe
    }
}
