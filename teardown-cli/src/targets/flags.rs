//! One built-in provider's target as the flags that name it, so that every source of targets is checked alike.

use std::{fs, path::Path};

use clap::{ArgMatches, Args, Command, FromArgMatches, error::ErrorKind, parser::ValueSource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use teardown_core::{Builder, input};

use super::{METADATA_LIMIT, TargetArgs};
use crate::failure::Failure;

const DIR: &str = "--dir=";
const KUBECONFIG: &str = "--kubeconfig=";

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

impl TargetFlags {
    pub(crate) fn with(
        mut self,
        flag: &str,
        values: impl IntoIterator<Item = impl std::fmt::Display>,
    ) -> Self {
        self.flags
            .extend(values.into_iter().map(|value| format!("--{flag}={value}")));
        self
    }

    pub(crate) fn with_switch(mut self, flag: &str, on: bool) -> Self {
        self.flags.extend(on.then(|| format!("--{flag}")));
        self
    }

    pub(crate) fn first(&self) -> Option<&str> {
        self.flags.first()?.split('=').next()
    }

    pub(crate) fn insist_on_directory(&mut self) -> Result<(), Failure> {
        if !self.flags.iter().any(|flag| flag.starts_with(DIR)) {
            self.flags.push(format!("{DIR}."));
        }
        self.parse()?.insist_on_directory()
    }

    /// Makes the target mean the same from any directory or context, and without the installer's files.
    pub(crate) fn make_portable(&mut self) -> Result<(), Failure> {
        for dir in self.flags.extract_if(.., |flag| flag.starts_with(DIR)) {
            let path = Path::new(&dir[DIR.len()..]).join("metadata.json");
            let mut fields: Map<String, Value> = input::read_json(&path, METADATA_LIMIT)?;
            fields.retain(|name, _| ["infraID", "aws", "gcp"].contains(&name.as_str()));
            self.metadata = Some(fields);
        }
        for flag in self
            .flags
            .iter_mut()
            .filter(|flag| flag.starts_with(KUBECONFIG))
        {
            *flag = format!(
                "{KUBECONFIG}{}",
                std::path::absolute(&flag[KUBECONFIG.len()..])?.display()
            );
        }
        #[cfg(feature = "k8s")]
        self.flags.extend(
            self.parse()?
                .k8s
                .implied_namespace()?
                .map(|name| format!("--context-namespace={name}")),
        );
        Ok(())
    }

    pub(crate) async fn add_to(&self, builder: Builder) -> Result<Builder, Failure> {
        let Some(metadata) = &self.metadata else {
            return self.parse()?.add_to(builder).await;
        };
        let dir = tempfile::Builder::new().prefix("saved-plan-").tempdir()?;
        fs::write(
            dir.path().join("metadata.json"),
            Value::from(metadata.clone()).to_string(),
        )?;
        self.clone()
            .with("dir", [dir.path().display()])
            .parse()?
            .add_to(builder)
            .await
    }

    fn parse(&self) -> Result<TargetArgs, Failure> {
        let matches = command().try_get_matches_from(&self.flags);
        matches
            .and_then(|matches| TargetArgs::from_arg_matches(&matches))
            .map_err(|error| {
                let text = error.to_string();
                let cause: Vec<_> = text
                    .lines()
                    .take_while(|line| !line.is_empty())
                    .map(str::trim)
                    .collect();
                Failure::usage(format!(
                    "this build cannot use the target: {}",
                    cause.join(" ").trim_start_matches("error: ")
                ))
            })
    }
}

fn command() -> Command {
    TargetArgs::augment_args(
        Command::new("target")
            .no_binary_name(true)
            .disable_help_flag(true),
    )
}

impl FromArgMatches for TargetFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut target = Self::default();
        for arg in command().get_arguments() {
            let (id, flag) = (arg.get_id().as_str(), arg.get_long().unwrap_or_default());
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let values: Option<Vec<_>> = matches
                .get_raw(id)
                .into_iter()
                .flatten()
                .map(|it| it.to_str())
                .collect();
            target = match values {
                _ if !arg.get_action().takes_values() => target.with_switch(flag, true),
                Some(values) => target.with(flag, values),
                None => {
                    return Err(clap::Error::raw(
                        ErrorKind::InvalidUtf8,
                        format!("--{flag} is not UTF-8"),
                    ));
                }
            };
        }
        Ok(target)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|mut given| self.flags.append(&mut given.flags))
    }
}

impl Args for TargetFlags {
    fn augment_args(command: Command) -> Command {
        TargetArgs::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        TargetArgs::augment_args_for_update(command)
    }
}
