//! Microsoft Azure targets.

use clap::Args;
use teardown_azure::{Access, Azure, Cloud};
use teardown_core::{StartError, async_trait};

use crate::{Metadata, Platform, SweepTarget, Target, parse_pair};

pub(super) struct AzurePlatform;

/// Azure resources, by their tags.
#[derive(Args)]
pub(super) struct Flags {
    /// An Azure subscription to search
    #[arg(long = "azure-subscription", value_name = "ID")]
    subscription: String,
    /// AzureUSGovernmentCloud or AzureChinaCloud, if the subscription is not in AzurePublicCloud
    #[arg(long = "azure-cloud", value_name = "NAME")]
    cloud: Option<String>,
    /// A tag that owned resources have; repeatable, and all must match
    #[arg(long = "tag", value_name = "K=V", value_parser = parse_pair, required = true)]
    tags: Vec<(String, String)>,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// An Azure subscription to sweep
    #[arg(long = "azure-subscription", value_name = "ID")]
    subscription: String,
    /// AzureUSGovernmentCloud or AzureChinaCloud, if the subscription is not in AzurePublicCloud
    #[arg(long = "azure-cloud", value_name = "NAME")]
    cloud: Option<String>,
}

fn connect(subscription: &str, cloud: Option<&str>) -> Result<Azure, StartError> {
    let cloud: Option<Cloud> = cloud.map(str::parse).transpose()?;
    Azure::new(
        cloud.unwrap_or_default(),
        Access::from_env()?.in_subscription(subscription)?,
    )
}

#[async_trait]
impl Platform for AzurePlatform {
    const NAME: &str = "azure";
    const ACCESS_FLAG: Option<&str> = Some("azure-subscription");
    type Flags = Flags;
    type SweepFlags = SweepFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        let azure = connect(&flags.subscription, flags.cloud.as_deref())?;
        Ok(Target::new(azure, teardown_azure::owner_of(flags.tags)))
    }

    async fn cluster_with_access(
        &self,
        metadata: &Metadata,
        subscription: Option<&str>,
    ) -> Result<Target, StartError> {
        let cluster = teardown_azure::Metadata::try_from(metadata)?;
        let mut access = Access::from_env()?;
        if let Some(id) = subscription {
            access = access.in_subscription(id)?;
        }
        Ok(Target::new(
            Azure::for_cluster(&cluster, access)?,
            cluster.owner(),
        ))
    }

    async fn sweep(&self, flags: SweepFlags) -> Result<SweepTarget, StartError> {
        Ok(SweepTarget::new(connect(
            &flags.subscription,
            flags.cloud.as_deref(),
        )?))
    }
}
