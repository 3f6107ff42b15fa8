//! AWS targets.

use clap::{ArgGroup, Args};
use teardown_aws::{Aws, SdkConfig};
use teardown_core::{Owner, Selector, StartError, async_trait};

use crate::{Metadata, Platform, SweepTarget, Target, parse_pair, tags_of};

const ALL_REGIONS: &str = "all";

pub(super) struct AwsPlatform;

/// AWS resources, by their tags, their stack or their EKS cluster.
#[derive(Args)]
#[command(group = ArgGroup::new("selector").required(true).multiple(true))]
pub(super) struct Flags {
    /// An AWS region to search, or `all`; repeatable
    #[arg(long = "aws-region", value_name = "REGION", required = true)]
    regions: Vec<String>,
    /// A role to assume first
    #[arg(long = "aws-role", value_name = "ARN")]
    role: Option<String>,
    /// A tag that owned resources have; repeatable, and all must match
    #[arg(long = "tag", value_name = "K=V", value_parser = parse_pair, group = "selector")]
    tags: Vec<(String, String)>,
    /// A tag that owned resources may have; repeatable, and one must match
    #[arg(long = "any-tag", value_name = "K=V", value_parser = parse_pair, group = "selector")]
    any_tags: Vec<(String, String)>,
    /// A CloudFormation stack, with its members; repeatable
    #[cfg(feature = "aws-environments")]
    #[arg(long, value_name = "NAME", value_parser = parse_name, group = "selector", conflicts_with_all = ["tags", "any_tags"])]
    stack: Vec<String>,
    /// An EKS cluster, with what its controllers made; repeatable
    #[cfg(feature = "aws-environments")]
    #[arg(long, value_name = "NAME", value_parser = parse_name, group = "selector", conflicts_with_all = ["tags", "any_tags"])]
    eks_cluster: Vec<String>,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// An AWS region to sweep, or `all`; repeatable. An owner with resources in another region is skipped
    #[arg(long = "aws-region", value_name = "REGION", required = true)]
    regions: Vec<String>,
    /// A role to assume first
    #[arg(long = "aws-role", value_name = "ARN")]
    role: Option<String>,
    /// Consider only owners that have one of these tags on one of their resources; repeatable
    #[arg(long = "any-tag", value_name = "K=V", value_parser = parse_pair)]
    any_tags: Vec<(String, String)>,
}

#[cfg(feature = "aws-environments")]
fn parse_name(text: &str) -> Result<String, StartError> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    match text.trim() {
        name if !name.is_empty() && name.chars().all(is_plain) => Ok(name.into()),
        _ => Err(StartError::Input(
            "expected a name of letters, digits, - and _".into(),
        )),
    }
}

impl Flags {
    fn owners(&self) -> Result<Vec<Owner>, StartError> {
        #[cfg(feature = "aws-environments")]
        if !self.stack.is_empty() || !self.eks_cluster.is_empty() {
            let stacks = self.stack.iter().map(|it| teardown_aws::stack(it));
            return Ok(stacks
                .chain(
                    self.eks_cluster
                        .iter()
                        .map(|it| teardown_aws::eks_cluster(it)),
                )
                .collect());
        }
        let all = tags_of(&self.tags)?;
        for any in &self.any_tags {
            tags_of(&[&self.tags[..], std::slice::from_ref(any)].concat())?;
        }
        Ok(vec![match self.any_tags.is_empty() {
            true => teardown_aws::owner_of(all),
            false => teardown_aws::owner_of_any(all, self.any_tags.clone()),
        }])
    }
}

async fn load_config(region: &str, role: Option<&str>) -> Result<SdkConfig, StartError> {
    let config = teardown_aws::try_load_config(region).await?;
    match role {
        Some(role) => teardown_aws::assume_role(&config, role).await,
        None => Ok(config),
    }
}

/// A region that is given along with `all` is where the list of regions is requested, and so selects the partition.
async fn connect(regions: &[String], role: Option<&str>) -> Result<Aws, StartError> {
    let home = match regions.iter().find(|it| *it != ALL_REGIONS) {
        Some(region) => region.clone(),
        None => teardown_aws::default_region().await,
    };
    let config = load_config(&home, role).await?;
    match regions.iter().any(|it| it == ALL_REGIONS) {
        true => Aws::in_all_regions(&config),
        false => Aws::in_regions(&config, regions),
    }
}

#[async_trait]
impl Platform for AwsPlatform {
    const NAME: &str = "aws";
    const ACCESS_FLAG: Option<&str> = Some("aws-role");
    type Flags = Flags;
    type SweepFlags = SweepFlags;

    async fn target(&self, flags: Flags) -> Result<Target, StartError> {
        let selector = Selector::new(flags.owners()?);
        Ok(Target::new(
            connect(&flags.regions, flags.role.as_deref()).await?,
            selector,
        ))
    }

    async fn cluster_with_access(
        &self,
        metadata: &Metadata,
        role: Option<&str>,
    ) -> Result<Target, StartError> {
        let metadata = teardown_aws::Metadata::try_from(metadata)?;
        let config = load_config(metadata.region(), role).await?;
        Ok(Target::new(
            Aws::for_cluster(&config, &metadata),
            metadata.owner(),
        ))
    }

    async fn sweep(&self, flags: SweepFlags) -> Result<SweepTarget, StartError> {
        let target = SweepTarget::new(connect(&flags.regions, flags.role.as_deref()).await?);
        Ok(flags
            .any_tags
            .into_iter()
            .fold(target, |target, (key, value)| target.any_tag(key, value)))
    }
}
