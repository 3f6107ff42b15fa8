//! The flags of `sweep`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use teardown_core::Sweep;

use super::Format;
use crate::{
    choices::{Choices, LimitArgs, Time},
    targets::PlatformFlags,
};

pub(super) const EXAMPLES: &str = "\
Examples:
  teardown sweep --aws-region us-east-1                                     only lists
  teardown sweep --aws-region us-east-1 --account 123456789012 --yes        deletes what has expired
  teardown sweep --gcp-project ci --account ci --include 'ci-*' --older-than 1d --yes
  teardown sweep --aws-region us-east-1 --out due.json && teardown sweep --plan due.json --yes
  teardown sweep --selector purpose=e2e --include 'e2e-*' --older-than 6h";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("approval").multiple(true))]
pub(crate) struct SweepArgs {
    /// Tear down the owners that are due; without it, they are only listed
    #[arg(long, short, requires = "approval")]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) place: PlatformFlags,
    /// A teardown.toml whose only target is a plugin to sweep
    #[arg(long, value_name = "FILE", help_heading = "Target")]
    pub(crate) config: Option<PathBuf>,
    /// Change nothing unless the credentials are for this account, project or server
    #[arg(long, value_name = "ID", group = "approval", help_heading = "Target")]
    pub(crate) account: Option<String>,
    /// A file from `sweep --out`, whose saved flags apply; only the resources that it lists are deleted
    #[arg(long, value_name = "FILE", group = "approval", help_heading = "Target")]
    pub(crate) plan: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) owners: OwnerArgs,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
    #[command(flatten)]
    pub(crate) choices: Choices,
    /// The format of stdout; json is one event a line, and then the report
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    pub(crate) output: Format,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(crate) report: Option<PathBuf>,
    /// Save the list, for approval and `sweep --plan`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["yes", "plan"], help_heading = "Output")]
    pub(crate) out: Option<PathBuf>,
    /// Append the log to this file, at DEBUG whatever --log-level is
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(crate) log_file: Option<PathBuf>,
    /// Write Prometheus text to this file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub(crate) metrics_file: Option<PathBuf>,
}

/// Which owners are due.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Owners")]
pub(crate) struct OwnerArgs {
    /// Treat each value of this tag or label as an owner [default: the clusters' own marks]
    #[arg(long, value_name = "KEY", help_heading = "Owners")]
    pub(crate) owner_tag: Option<String>,
    /// Consider only these owners; needed to delete by age; repeatable
    #[arg(long, value_name = "GLOB", help_heading = "Owners")]
    include: Vec<String>,
    /// Never delete these owners; repeatable
    #[arg(long, value_name = "GLOB", help_heading = "Owners")]
    exclude: Vec<String>,
    /// An included owner is due once its newest resource is this old
    #[arg(long, value_name = "TIME", help_heading = "Owners")]
    older_than: Option<Time>,
    /// The tag that says when an owner expires [default: teardown-expires, expirationDate]
    #[arg(long, value_name = "KEY", help_heading = "Owners")]
    expiry_tag: Option<String>,
    /// Delete nothing if more owners than this are due [default: 100]
    #[arg(long, value_name = "N", help_heading = "Owners")]
    pub(crate) max_owners: Option<usize>,
    /// How long the sweep may wait for one owner's resources [default: 30m]
    #[arg(long, value_name = "TIME", help_heading = "Limits")]
    owner_deadline: Option<Time>,
}

impl OwnerArgs {
    pub(crate) fn override_with(&mut self, given: &Self) {
        self.owner_tag = given.owner_tag.clone().or(self.owner_tag.take());
        self.expiry_tag = given.expiry_tag.clone().or(self.expiry_tag.take());
        self.older_than = given.older_than.or(self.older_than);
        self.max_owners = given.max_owners.or(self.max_owners);
        self.owner_deadline = given.owner_deadline.or(self.owner_deadline);
        self.exclude.extend_from_slice(&given.exclude);
        if !given.include.is_empty() {
            self.include.clone_from(&given.include);
        }
    }

    pub(crate) fn rules(&self) -> Sweep {
        let mut rules = self
            .owner_tag
            .iter()
            .fold(Sweep::new(), Sweep::owners_by_tag);
        rules = self.include.iter().fold(rules, Sweep::include);
        rules = self.exclude.iter().fold(rules, Sweep::exclude);
        rules = self
            .older_than
            .iter()
            .map(|time| time.0)
            .fold(rules, Sweep::older_than);
        rules = self.expiry_tag.iter().fold(rules, Sweep::expiry_tag);
        rules = self.max_owners.into_iter().fold(rules, Sweep::max_owners);
        self.owner_deadline
            .iter()
            .map(|time| time.0)
            .fold(rules, Sweep::owner_deadline)
    }
}
