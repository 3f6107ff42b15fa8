//! The shape of `teardown.toml`, apart from the platforms' tables. The comments here become its schema's descriptions.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    choices::{DataChoice, LimitArgs},
    recipe::{PluginSpec, StepSpec},
    version::Version,
};

/// One target across several providers. Paths are relative to this file.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    #[serde(default, rename = "version")]
    _version: Version,
    /// The owner of the steps and of the plugins' resources. It is required if there are any. Two runs with the same
    /// name cannot run at once.
    pub(super) name: Option<String>,
    pub(super) cluster: Option<Cluster>,
    #[serde(default)]
    pub(super) step: Vec<StepSpec>,
    #[serde(default)]
    pub(super) plugin: Vec<PluginSpec>,
    /// In order. They replace the default stages: `kubernetes`, `steps`, `cloud` and `credentials`.
    #[serde(default)]
    pub(super) stage: Vec<Stage>,
    #[serde(default)]
    pub(super) keep: Vec<Keep>,
    pub(super) limits: Option<LimitArgs>,
    /// Leaves every resource of the kinds that match these globs.
    #[serde(default)]
    pub(super) skip_kinds: Vec<String>,
    /// Leaves every resource but those of the kinds that match these globs.
    #[serde(default)]
    pub(super) only_kinds: Vec<String>,
    /// First asks whether each delete would be allowed, and changes nothing if any is refused.
    #[serde(default)]
    pub(super) preflight: bool,
    /// The file to which the DEBUG log is appended.
    pub(super) log_file: Option<PathBuf>,
    /// The risky fixes that are allowed, each as `REMEDY` or `REMEDY=ARGUMENT`.
    #[serde(default)]
    pub(super) allow: Vec<String>,
    /// What to do with resources that hold data.
    pub(super) data: Option<DataChoice>,
    /// Also deletes unmarked network plumbing that blocks the target.
    #[serde(default)]
    pub(super) remove_blockers: bool,
    /// Keeps listing until someone clears the blockers.
    #[serde(default)]
    pub(super) wait_for_blockers: bool,
}

/// A cluster, by the installer's `metadata.json`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [cluster] table")]
pub(super) struct Cluster {
    /// The directory with `metadata.json`.
    pub(super) dir: PathBuf,
    /// For a cluster on AWS, a role to assume first.
    #[serde(rename = "aws-role")]
    pub(super) aws_role: Option<String>,
    /// Nothing is changed unless this is the account or project.
    pub(super) account: Option<String>,
    /// Default: `cloud`.
    pub(super) stage: Option<String>,
}

/// Each stage is verified before the next starts, and is never listed again.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [[stage]] table")]
pub(super) struct Stage {
    pub(super) name: String,
    /// Later stages run even if this one does not end clean.
    #[serde(default)]
    pub(super) optional: bool,
}

/// Something to leave, with what it needs in order to work: either `kind` and `name`, or `tag`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [[keep]] table")]
pub(super) struct Keep {
    /// A glob such as `secret` or `s3:*`.
    pub(super) kind: Option<String>,
    /// A glob for the id or name.
    pub(super) name: Option<String>,
    /// `KEY=VALUE`.
    pub(super) tag: Option<String>,
}
