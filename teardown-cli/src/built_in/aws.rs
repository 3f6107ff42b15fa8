//! AWS targets.

use clap::Args;
use teardown_aws::{Aws, SdkConfig};
use teardown_core::{StartError, async_trait};

use crate::{Metadata, Platform, SweepTarget, Target, parse_pair, tags_of};

pub(super) struct AwsPlatform;

/// AWS resources, by their tags.
#[derive(Args)]
pub(super) struct Flags {
    /// An AWS region to search by tag; repeatable
    #[arg(long = "aws-region", value_name = "REGION", required = true)]
    regions: Vec<String>,
    /// A tag that owned resources have; repeatable, and all must match
    #[arg(long = "tag", value_name = "K=V", value_parser = parse_pair, required = true)]
    tags: Vec<(String, String)>,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// An AWS region to sweep; repeatable. An owner with anything in another is skipped
    #[arg(long = "aws-region", value_name = "REGION", required = true)]
    regions: Vec<String>,
    /// A role to assume first
    #[arg(long = "aws-role", value_name = "ARN")]
    role: Option<String>,
}

async fn load_config(regions: &[String]) -> Result<SdkConfig, StartError> {
    teardown_aws::try_load_config(regions.first().map_or("", String::as_str)).await
}

#[async_trait]
impl Platform for AwsPlatform {
    const NAME: &str = "aws";
    type Flags = Flags;
    type SweepFlags = SweepFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        let owner = teardown_aws::owner_of(tags_of(&flags.tags)?);
        let config = load_config(&flags.regions).await?;
        Ok(Target::new(
            Aws::in_regions(&config, &flags.regions)?,
            owner,
        ))
    }

    async fn cluster(&self, metadata: &Metadata) -> Result<Target, StartError> {
        let metadata = teardown_aws::Metadata::try_from(metadata)?;
        let config = teardown_aws::try_load_config(metadata.region()).await?;
        Ok(Target::new(
            Aws::for_cluster(&config, &metadata),
            metadata.owner(),
        ))
    }

    async fn sweep(&self, flags: SweepFlags) -> Result<SweepTarget, StartError> {
        let mut config = load_config(&flags.regions).await?;
        if let Some(role) = &flags.role {
            config = teardown_aws::assume_role(&config, role).await?;
        }
        Ok(SweepTarget::new(Aws::in_regions(&config, &flags.regions)?))
    }
}
