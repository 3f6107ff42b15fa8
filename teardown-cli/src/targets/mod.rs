//! Turns the target flags into providers and selectors. Each provider's flags have a module and a cargo feature.

#[cfg(feature = "aws")]
mod aws;
mod flags;
#[cfg(feature = "gcp")]
mod gcp;
#[cfg(feature = "k8s")]
mod k8s;
mod sweep;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use clap::Args;
use teardown_core::{Builder, Selector, input};

use crate::failure::Failure;
pub(crate) use flags::TargetFlags;
pub(crate) use sweep::SweepPlace;

const METADATA_LIMIT: u64 = 1 << 20;

#[derive(Debug, Args)]
#[command(next_help_heading = "Target")]
pub(crate) struct TargetArgs {
    /// The directory with a cluster's metadata.json
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Change nothing unless the credentials are for this account, project or server
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    #[cfg(feature = "aws")]
    #[command(flatten)]
    aws: aws::Flags,
    #[cfg(feature = "gcp")]
    #[command(flatten)]
    gcp: gcp::Flags,
    #[cfg(feature = "k8s")]
    #[command(flatten)]
    k8s: k8s::Flags,
}

/// What all providers' flags are given.
pub(crate) struct Run<'a> {
    builder: Builder,
    account: Option<&'a str>,
}

#[cfg_attr(
    not(any(feature = "aws", feature = "gcp", feature = "k8s")),
    expect(dead_code, reason = "no provider")
)]
impl Run<'_> {
    fn with(self, provider: impl teardown_core::Provider, owners: impl Into<Selector>) -> Builder {
        let selector = self
            .account
            .into_iter()
            .fold(owners.into(), Selector::in_account);
        self.builder.provider(provider, selector)
    }
}

impl TargetArgs {
    fn given(&self) -> Vec<&'static str> {
        let targets = [
            ("--dir", self.dir.is_some()),
            #[cfg(feature = "aws")]
            ("--aws-region", self.aws.is_given()),
            #[cfg(feature = "gcp")]
            ("--gcp-project", self.gcp.is_given()),
            #[cfg(feature = "k8s")]
            (
                self.k8s.given().unwrap_or_default(),
                self.k8s.given().is_some(),
            ),
        ];
        targets
            .into_iter()
            .filter(|&(_, given)| given)
            .map(|(flag, _)| flag)
            .collect()
    }

    /// `destroy cluster` asks no question, so it takes no target but a directory.
    pub(crate) fn insist_on_directory(&mut self) -> Result<(), Failure> {
        self.dir.get_or_insert_with(|| ".".into());
        match self.given()[..] {
            [_, other, ..] => Err(Failure::usage(format!(
                "`destroy cluster` takes only --dir, not {other}"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) async fn add_to(&self, builder: Builder) -> Result<Builder, Failure> {
        let run = Run {
            builder,
            account: self.account.as_deref(),
        };
        match (&self.given()[..], &self.dir) {
            ([one, other, ..], _) => Err(Failure::usage(format!(
                "{one} and {other} are two targets; give one"
            ))),
            (_, Some(dir)) => cluster(run, dir).await,
            #[cfg(feature = "aws")]
            (["--aws-region"], _) => self.aws.add_to(run).await,
            #[cfg(feature = "gcp")]
            (["--gcp-project"], _) => self.gcp.add_to(run),
            #[cfg(feature = "k8s")]
            _ if self.k8s.given().is_some() => self.k8s.add_to(run),
            _ => Err(Failure::usage(
                "no target was given; see the Target flags in --help",
            )),
        }
    }
}

#[cfg_attr(
    not(any(feature = "aws", feature = "gcp")),
    expect(unused_variables, reason = "no cloud provider")
)]
async fn cluster(run: Run<'_>, dir: &Path) -> Result<Builder, Failure> {
    let path = dir.join("metadata.json");
    let fields: BTreeMap<String, serde_json::Value> = input::read_json(&path, METADATA_LIMIT)?;
    let sections = fields
        .iter()
        .filter(|(name, value)| value.is_object() && *name != "customFeatureSet");
    let platforms: Vec<&str> = sections.map(|(name, _)| name.as_str()).collect();
    let cause = match (platforms.contains(&"aws"), platforms.contains(&"gcp")) {
        (true, true) => "has both an `aws` and a `gcp` section".to_owned(),
        #[cfg(feature = "aws")]
        (true, _) => return aws::cluster(run, dir).await,
        #[cfg(feature = "gcp")]
        (_, true) => return gcp::cluster(run, dir),
        (false, false) if platforms.is_empty() => "has no `aws` or `gcp` section".to_owned(),
        (false, false) => format!(
            "is for {}; only aws and gcp clusters are supported",
            platforms.join(", ")
        ),
        #[allow(
            unreachable_patterns,
            reason = "reached only when a provider's feature is off"
        )]
        (aws, _) => format!(
            "is for {}, which this build leaves out",
            if aws { "aws" } else { "gcp" }
        ),
    };
    Err(Failure::usage(format!("{}: {cause}", path.display())))
}

/// Parses `K=V` for clap.
#[cfg(any(feature = "aws", feature = "gcp"))]
fn pair(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => {
            Ok((key.into(), value.into()))
        }
        _ => Err("expected KEY=VALUE, with neither empty".into()),
    }
}

/// Collects repeated `K=V` flags, all of which must match.
#[cfg(feature = "aws")]
fn all_of(pairs: &[(String, String)]) -> Result<teardown_core::Tags, Failure> {
    let tags: teardown_core::Tags = pairs.iter().cloned().collect();
    match pairs
        .iter()
        .find(|(key, value)| tags.get(key) != Some(value))
    {
        Some((key, _)) => Err(Failure::usage(format!(
            "{key:?} is given two values, and nothing can have both"
        ))),
        None => Ok(tags),
    }
}
