//! One platform's target, stored as the flags that name it, so that targets from every source are checked in the same
//! way.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, ValueHint, parser::ValueSource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Platforms, Purpose};
use crate::{Metadata, Target, failure::Failure};

const DIR: &str = "--dir";
const ACCOUNT: &str = "--account";

/// The flags of any platform that the command line has, each as `--NAME` or `--NAME=VALUE`.
#[derive(Debug)]
pub(crate) struct PlatformFlags(Vec<String>);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Target")]
pub(crate) struct TargetFlags {
    /// Target flags of the command line, each as `--NAME` or `--NAME=VALUE`.
    flags: Vec<String>,
    /// What is needed of `metadata.json`, in place of `--dir`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<Map<String, Value>>,
}

pub(super) fn name_of(flag: &str) -> &str {
    flag.split('=').next().unwrap_or(flag)
}

impl PlatformFlags {
    pub(crate) fn all(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }
}

impl TargetFlags {
    pub(crate) fn new(mut flags: Vec<String>, account: Option<&str>) -> Self {
        flags.extend(account.map(|id| format!("{ACCOUNT}={id}")));
        Self {
            flags,
            metadata: None,
        }
    }

    pub(crate) fn first(&self) -> Option<&str> {
        self.flags.first().map(|flag| name_of(flag))
    }

    fn value_of(&self, name: &str) -> Result<Option<&str>, Failure> {
        let mut given = self.flags.iter().filter(|flag| name_of(flag) == name);
        match (given.next().map(|flag| flag.split_once('=')), given.next()) {
            (None, _) => Ok(None),
            (Some(Some((_, value))), None) if !value.is_empty() => Ok(Some(value)),
            _ => Err(Failure::usage(format!("{name} takes exactly one value"))),
        }
    }

    fn platform_flags(&self) -> Vec<&str> {
        let flags = self.flags.iter().map(String::as_str);
        flags
            .filter(|flag| ![DIR, ACCOUNT].contains(&name_of(flag)))
            .collect()
    }

    /// The name of the first flag that names a target, and does not only say how to sign in.
    fn first_naming(&self, platforms: &Platforms) -> Option<&str> {
        let is_access = |name: &str| {
            platforms
                .iter()
                .any(|it| it.access_flag().as_deref() == Some(name))
        };
        self.platform_flags()
            .into_iter()
            .map(name_of)
            .find(|name| !is_access(name))
    }

    async fn open_cluster(
        &self,
        metadata: &Metadata,
        platforms: &Platforms,
    ) -> Result<Target, Failure> {
        let platform = platforms.of_cluster(metadata)?;
        let own = platform.access_flag();
        let mut given = self.platform_flags().into_iter().map(name_of);
        if let Some(other) = given.find(|name| Some(*name) != own.as_deref()) {
            return Err(Failure::usage(format!(
                "{other} does not apply to a cluster on {}",
                platform.name()
            )));
        }
        let access = own.map(|it| self.value_of(&it)).transpose()?.flatten();
        Ok(platform.cluster(metadata, access).await?)
    }

    /// `destroy cluster` asks no question, so it takes no target but a directory.
    pub(crate) fn insist_on_directory(&mut self, platforms: &Platforms) -> Result<(), Failure> {
        if let Some(other) = self.first_naming(platforms) {
            return Err(Failure::usage(format!(
                "`destroy cluster` takes only --dir, not {other}"
            )));
        }
        if self.value_of(DIR)?.is_none() {
            self.flags.push(format!("{DIR}=."));
        }
        Ok(())
    }

    /// The cluster's `metadata.json`, if that is what names the target.
    fn cluster(&self, platforms: &Platforms) -> Result<Option<Metadata>, Failure> {
        let other = self.first_naming(platforms);
        let two_targets =
            |other| Failure::usage(format!("{DIR} and {other} are two targets; give one"));
        match (&self.metadata, self.value_of(DIR)?, other) {
            (None, None, _) => Ok(None),
            (_, _, Some(other)) => Err(two_targets(other)),
            (Some(_), Some(_), _) => Err(two_targets("the saved metadata")),
            (Some(saved), None, _) => {
                let text = Value::from(saved.clone()).to_string();
                Ok(Some(Metadata::parse("the saved plan's metadata", text)?))
            }
            (None, Some(dir), _) => Ok(Some(Metadata::read(dir)?)),
        }
    }

    pub(crate) async fn open(&self, platforms: &Platforms) -> Result<Target, Failure> {
        let mut target = match self.cluster(platforms)? {
            Some(metadata) => self.open_cluster(&metadata, platforms).await?,
            None => {
                let (platform, matches) =
                    platforms.parse(&self.platform_flags(), Purpose::Target)?;
                platform.target(&matches).await?
            }
        };
        if let Some(account) = self.value_of(ACCOUNT)? {
            target.selector = target.selector.in_account(account);
        }
        Ok(target)
    }

    /// Makes the target mean the same from any directory or context. Where possible, it also removes the need for the
    /// installer's files.
    pub(crate) fn make_portable(&mut self, platforms: &Platforms) -> Result<(), Failure> {
        if let Some(metadata) = self.cluster(platforms)? {
            let platform = platforms.of_cluster(&metadata)?;
            if platform.metadata_has_credentials() {
                return make_path_absolute(&mut self.flags, DIR);
            }
            self.metadata = Some(metadata.without_secrets(platform.name()));
            self.flags.retain(|flag| name_of(flag) != DIR);
            return Ok(());
        }
        let (platform, matches) = platforms.parse(&self.platform_flags(), Purpose::Target)?;
        make_paths_absolute(&mut self.flags, &platform.parser(Purpose::Target))?;
        self.flags.extend(platform.flags_to_save(&matches)?);
        Ok(())
    }
}

pub(crate) fn make_paths_absolute(flags: &mut [String], parser: &Command) -> Result<(), Failure> {
    for arg in parser.get_arguments().filter(|arg| is_path(arg)) {
        make_path_absolute(flags, &format!("--{}", arg.get_long().unwrap_or_default()))?;
    }
    Ok(())
}

fn make_path_absolute(flags: &mut [String], name: &str) -> Result<(), Failure> {
    let prefix = format!("{name}=");
    for flag in flags {
        if let Some(path) = flag.strip_prefix(&prefix) {
            *flag = format!("{prefix}{}", std::path::absolute(path)?.display());
        }
    }
    Ok(())
}

pub(crate) fn is_path(arg: &Arg) -> bool {
    matches!(
        arg.get_value_hint(),
        ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath
    )
}

impl FromArgMatches for PlatformFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Vec::new();
        for id in matches
            .ids()
            .map(clap::Id::as_str)
            .filter(|id| id.starts_with("--"))
        {
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            match matches.try_get_many::<String>(id) {
                Ok(values) => flags.extend(
                    values
                        .into_iter()
                        .flatten()
                        .map(|value| format!("{id}={value}")),
                ),
                Err(_) => flags.push(id.into()),
            }
        }
        Ok(Self(flags))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

/// The flags themselves are [added](Platforms::add_flags) once the platforms are known.
impl Args for PlatformFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
