//! The platforms of one build, and which of them a set of flags is for.

use std::fmt;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use teardown_core::{StartError, async_trait};

use super::flags::name_of;
use crate::{Metadata, Platform, SweepTarget, Target, failure::Failure};

/// Which of a platform's two sets of flags is meant.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Target,
    Sweep,
}

/// A [`Platform`], whatever the types of its flags.
#[async_trait]
pub(crate) trait AnyPlatform: Send + Sync {
    fn name(&self) -> &'static str;

    fn stage(&self) -> &'static str;

    fn metadata_has_credentials(&self) -> bool;

    /// A parser for its flags alone.
    fn parser(&self, purpose: Purpose) -> Command;

    async fn target(&self, matches: &ArgMatches) -> Result<Target, StartError>;

    /// The name of the platform's access flag, with its leading dashes.
    fn access_flag(&self) -> Option<String>;

    async fn cluster(
        &self,
        metadata: &Metadata,
        access: Option<&str>,
    ) -> Result<Target, StartError>;

    async fn sweep(&self, matches: &ArgMatches) -> Result<SweepTarget, StartError>;

    fn flags_to_save(&self, matches: &ArgMatches) -> Result<Vec<String>, StartError>;
}

#[async_trait]
impl<P: Platform> AnyPlatform for P {
    fn name(&self) -> &'static str {
        P::NAME
    }

    fn stage(&self) -> &'static str {
        P::STAGE
    }

    fn metadata_has_credentials(&self) -> bool {
        P::METADATA_HAS_CREDENTIALS
    }

    fn parser(&self, purpose: Purpose) -> Command {
        let parser = Command::new(P::NAME)
            .no_binary_name(true)
            .disable_help_flag(true);
        match purpose {
            Purpose::Target => P::Flags::augment_args(parser),
            Purpose::Sweep => P::SweepFlags::augment_args(parser),
        }
    }

    async fn target(&self, matches: &ArgMatches) -> Result<Target, StartError> {
        let flags = typed(matches)?;
        Platform::target(self, flags).await
    }

    fn access_flag(&self) -> Option<String> {
        P::ACCESS_FLAG.map(|long| format!("--{long}"))
    }

    async fn cluster(
        &self,
        metadata: &Metadata,
        access: Option<&str>,
    ) -> Result<Target, StartError> {
        self.cluster_with_access(metadata, access).await
    }

    async fn sweep(&self, matches: &ArgMatches) -> Result<SweepTarget, StartError> {
        let flags = typed(matches)?;
        Platform::sweep(self, flags).await
    }

    fn flags_to_save(&self, matches: &ArgMatches) -> Result<Vec<String>, StartError> {
        Platform::flags_to_save(self, typed(matches)?)
    }
}

fn typed<F: FromArgMatches>(matches: &ArgMatches) -> Result<F, StartError> {
    F::from_arg_matches(matches).map_err(|error| StartError::Input(cause_of(&error)))
}

/// One line, without clap's advice on usage.
fn cause_of(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines: Vec<&str> = text
        .lines()
        .take_while(|line| !line.is_empty())
        .map(str::trim)
        .collect();
    lines.join(" ").trim_start_matches("error: ").into()
}

#[derive(Default)]
pub(crate) struct Platforms(Vec<Box<dyn AnyPlatform>>);

impl Platforms {
    pub(crate) fn add(&mut self, platform: impl Platform) {
        self.0.push(Box::new(platform));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &dyn AnyPlatform> {
        self.0.iter().map(|platform| &**platform)
    }

    /// Adds every platform's flags to a subcommand, which only collects them. Each platform checks its own later.
    pub(crate) fn add_flags(
        &self,
        mut command: Command,
        purpose: Purpose,
    ) -> Result<Command, Failure> {
        for platform in self.iter() {
            for arg in platform.parser(purpose).get_arguments() {
                let fault = |fault| {
                    Failure::other(format!(
                        "the flag `{}` of the platform {} {fault}",
                        arg.get_id(),
                        platform.name()
                    ))
                };
                let long = arg.get_long().ok_or_else(|| fault("has no long name"))?;
                let collector = collector(arg, long);
                let namesake = command
                    .get_arguments()
                    .find(|it| it.get_long() == Some(long));
                match namesake {
                    None if !GLOBAL_FLAGS.contains(&long) => command = command.arg(collector),
                    Some(it)
                        if it.get_id() == collector.get_id()
                            && takes_values(it) == takes_values(arg) => {}
                    _ => return Err(fault("has the name of a flag that means something else")),
                }
            }
        }
        Ok(command)
    }

    /// The one platform that accepts all of `flags`, and the flags as that platform parses them.
    pub(crate) fn parse(
        &self,
        flags: &[&str],
        purpose: Purpose,
    ) -> Result<(&dyn AnyPlatform, ArgMatches), Failure> {
        let knows = |platform: &dyn AnyPlatform, flag: &str| {
            let long = name_of(flag).strip_prefix("--");
            platform
                .parser(purpose)
                .get_arguments()
                .any(|arg| arg.get_long() == long)
        };
        let Some(first) = flags.first().map(|flag| name_of(flag)) else {
            return Err(Failure::usage(
                "no target was given; see the Target flags in --help",
            ));
        };
        let mut candidates: Vec<&dyn AnyPlatform> = self.iter().collect();
        for flag in flags.iter().map(|flag| name_of(flag)) {
            candidates.retain(|&platform| knows(platform, flag));
            if !self.iter().any(|platform| knows(platform, flag)) {
                return Err(Failure::usage(format!(
                    "this build cannot use the target: it has no flag {flag}"
                )));
            } else if candidates.is_empty() {
                return Err(Failure::usage(format!(
                    "{first} and {flag} are two targets; give one"
                )));
            }
        }
        let mut parsed = Vec::new();
        let mut causes = Vec::new();
        for platform in candidates {
            match platform.parser(purpose).try_get_matches_from(flags) {
                Ok(matches) => parsed.push((platform, matches)),
                Err(error) => causes.push(format!("for {}, {}", platform.name(), cause_of(&error))),
            }
        }
        match (parsed.pop(), parsed.pop()) {
            (Some(only), None) => Ok(only),
            (Some((one, _)), Some((other, _))) => Err(Failure::usage(format!(
                "these flags name a target on both {} and {}",
                other.name(),
                one.name()
            ))),
            (None, _) => Err(Failure::usage(causes.join("; "))),
        }
    }

    /// The platform whose section the file has.
    pub(crate) fn of_cluster(&self, metadata: &Metadata) -> Result<&dyn AnyPlatform, StartError> {
        let sections: Vec<&str> = metadata.platforms().collect();
        let mut known = self.iter().filter(|it| sections.contains(&it.name()));
        let cause = match (known.next(), known.next()) {
            (Some(platform), None) => return Ok(platform),
            (Some(one), Some(other)) => format!(
                "has sections for both `{}` and `{}`",
                one.name(),
                other.name()
            ),
            (None, _) if sections.is_empty() => {
                "has no section for a platform, such as `aws`".into()
            }
            (None, _) => format!(
                "is for {}, which this build does not support",
                sections.join(", ")
            ),
        };
        Err(metadata.refusal(cause))
    }
}

const GLOBAL_FLAGS: [&str; 2] = ["help", "log-level"];

fn takes_values(arg: &Arg) -> bool {
    arg.get_action().takes_values()
}

/// A flag that looks like `arg` in the help, and takes any text. Its id is its whole name.
fn collector(arg: &Arg, long: &str) -> Arg {
    let collector = Arg::new(format!("--{long}"))
        .long(long.to_owned())
        .help(arg.get_help().cloned().unwrap_or_default())
        .hide(arg.is_hide_set())
        .help_heading("Target");
    if !takes_values(arg) {
        return collector.action(ArgAction::SetTrue);
    }
    collector
        .action(ArgAction::Append)
        .value_names(arg.get_value_names().unwrap_or_default())
        .value_hint(arg.get_value_hint())
}

impl fmt::Debug for Platforms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.iter().map(AnyPlatform::name))
            .finish()
    }
}
