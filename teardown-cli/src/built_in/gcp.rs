//! Google Cloud targets.

use clap::Args;
use teardown_core::{StartError, async_trait};
use teardown_gcp::{Access, Gcp};

use crate::{Metadata, Platform, SweepTarget, Target, parse_pair};

pub(super) struct GcpPlatform;

/// Google Cloud resources, by their labels.
#[derive(Args)]
pub(super) struct Flags {
    /// A Google Cloud project to search by label
    #[arg(long = "gcp-project", value_name = "PROJECT")]
    project: String,
    /// A label that owned resources have; repeatable, and all must match
    #[arg(long = "label", value_name = "K=V", value_parser = parse_pair, required = true)]
    labels: Vec<(String, String)>,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// A Google Cloud project to sweep
    #[arg(long = "gcp-project", value_name = "PROJECT")]
    project: String,
}

fn connect(target: &teardown_gcp::Target) -> Result<Target, StartError> {
    Ok(Target::new(
        Gcp::new(target, Access::from_env()?),
        target.owner(),
    ))
}

#[async_trait]
impl Platform for GcpPlatform {
    const NAME: &str = "gcp";
    type Flags = Flags;
    type SweepFlags = SweepFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        connect(&teardown_gcp::Target::labelled(
            &flags.project,
            flags.labels,
        )?)
    }

    async fn cluster(&self, metadata: &Metadata) -> Result<Target, StartError> {
        connect(&teardown_gcp::Metadata::try_from(metadata)?.into())
    }

    async fn sweep(&self, flags: SweepFlags) -> Result<SweepTarget, StartError> {
        Ok(SweepTarget::new(Gcp::in_project(
            &flags.project,
            Access::from_env()?,
        )?))
    }
}
