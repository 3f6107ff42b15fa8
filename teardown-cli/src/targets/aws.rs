//! AWS targets.

use std::path::Path;

use clap::Args;
use teardown_aws::{Aws, Metadata};
use teardown_core::Builder;

use super::{Run, all_of, pair};
use crate::failure::Failure;

#[derive(Debug, Args)]
#[group(id = "aws")]
pub(super) struct Flags {
    /// An AWS region to search by --tag; repeatable
    #[arg(long, value_name = "REGION", requires = "tag")]
    aws_region: Vec<String>,
    /// A tag that owned resources have; repeatable, and all must match
    #[arg(long, value_name = "K=V", value_parser = pair, requires = "aws_region")]
    tag: Vec<(String, String)>,
}

impl Flags {
    pub(super) fn is_given(&self) -> bool {
        !self.aws_region.is_empty()
    }

    pub(super) async fn add_to(&self, run: Run<'_>) -> Result<Builder, Failure> {
        let owner = teardown_aws::owner_of(all_of(&self.tag)?);
        let config =
            teardown_aws::load_config(self.aws_region.first().map_or("", String::as_str)).await;
        Ok(run.with(Aws::in_regions(&config, &self.aws_region)?, owner))
    }
}

pub(super) async fn cluster(run: Run<'_>, dir: &Path) -> Result<Builder, Failure> {
    let metadata = Metadata::read(dir)?;
    let config = teardown_aws::load_config(metadata.region()).await;
    Ok(run.with(Aws::for_cluster(&config, &metadata), metadata.owner()))
}
