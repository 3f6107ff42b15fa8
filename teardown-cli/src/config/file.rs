//! The shape of `teardown.toml`. The comments here become its schema's descriptions.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    choices::LimitArgs,
    recipe::{PluginSpec, StepSpec},
    version::Version,
};

/// One target across several providers. Paths are relative to this file.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Config {
    #[serde(default, rename = "version")]
    _version: Version,
    /// The owner of the steps and of the plugins' resources, which need one. Runs with one name exclude each other.
    pub(super) name: Option<String>,
    pub(super) kubernetes: Option<Kubernetes>,
    pub(super) cluster: Option<Cluster>,
    pub(super) aws: Option<Aws>,
    pub(super) gcp: Option<Gcp>,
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
    /// The risky fixes that are allowed, each as `REMEDY` or `REMEDY=ARGUMENT`.
    #[serde(default)]
    pub(super) allow: Vec<String>,
    /// Also deletes unmarked network plumbing that blocks the target.
    #[serde(default)]
    pub(super) remove_blockers: bool,
    /// Keeps looking until someone clears the blockers.
    #[serde(default)]
    pub(super) wait_for_blockers: bool,
}

/// Kubernetes objects. The namespaces, the selector and the resources add up; the first two together need `in-namespace`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a [kubernetes] table"
)]
pub(super) struct Kubernetes {
    /// Namespaces to delete, with all their content.
    pub(super) namespaces: Vec<String>,
    /// `KEY=VALUE[,KEY=VALUE...]`: objects that have all of these labels.
    pub(super) selector: Option<String>,
    /// Single objects, as `KIND/NAME`.
    pub(super) resources: Vec<String>,
    /// Where the selector and the resources apply.
    pub(super) in_namespace: Option<String>,
    /// Finishes deletions that have begun, and starts no others.
    pub(super) only_terminating: bool,
    /// Default: as kubectl finds it.
    pub(super) kubeconfig: Option<PathBuf>,
    /// Default: the kubeconfig's current one.
    pub(super) context: Option<String>,
    /// Nothing is changed unless the server has this URL.
    pub(super) account: Option<String>,
    /// Default: `kubernetes`.
    pub(super) stage: Option<String>,
}

/// A cluster on AWS or Google Cloud, by the installer's `metadata.json`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [cluster] table")]
pub(super) struct Cluster {
    /// The directory with `metadata.json`.
    pub(super) dir: PathBuf,
    /// Nothing is changed unless this is the account or project.
    pub(super) account: Option<String>,
    /// Default: `cloud`.
    pub(super) stage: Option<String>,
}

/// AWS resources, by their tags.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an [aws] table")]
pub(super) struct Aws {
    /// Where to look.
    pub(super) regions: Vec<String>,
    /// What owned resources have; all must match.
    pub(super) tags: BTreeMap<String, String>,
    /// Nothing is changed unless the credentials are for this account.
    pub(super) account: Option<String>,
    /// Default: `cloud`.
    pub(super) stage: Option<String>,
}

/// Google Cloud resources, by their labels.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [gcp] table")]
pub(super) struct Gcp {
    /// The project's id.
    pub(super) project: String,
    /// What owned resources have; all must match.
    pub(super) labels: BTreeMap<String, String>,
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
