//! Google Cloud targets.

use std::path::Path;

use clap::Args;
use teardown_core::Builder;
use teardown_gcp::{Access, Gcp, Metadata, Target};

use super::{Run, pair};
use crate::failure::Failure;

#[derive(Debug, Args)]
#[group(id = "gcp")]
pub(super) struct Flags {
    /// A Google Cloud project to search by --label
    #[arg(long, value_name = "PROJECT", requires = "label")]
    gcp_project: Option<String>,
    /// A label that owned resources have; repeatable, and all must match
    #[arg(long, value_name = "K=V", value_parser = pair, requires = "gcp_project")]
    label: Vec<(String, String)>,
}

impl Flags {
    pub(super) fn is_given(&self) -> bool {
        self.gcp_project.is_some()
    }

    pub(super) fn add_to(&self, run: Run<'_>) -> Result<Builder, Failure> {
        let target = Target::labelled(
            self.gcp_project.as_deref().unwrap_or_default(),
            self.label.clone(),
        )?;
        Ok(run.with(provider(target.project())?, target.owner()))
    }
}

pub(super) fn cluster(run: Run<'_>, dir: &Path) -> Result<Builder, Failure> {
    let target = Target::from(Metadata::read(dir)?);
    Ok(run.with(Gcp::new(&target, Access::from_env()?), target.owner()))
}

/// The provider for a whole project, whoever the owners are.
pub(crate) fn provider(project: &str) -> Result<Gcp, Failure> {
    Ok(Gcp::in_project(project, Access::from_env()?)?)
}
