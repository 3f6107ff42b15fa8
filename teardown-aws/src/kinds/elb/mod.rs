//! Load balancers and target groups. Listeners and their rules go with their balancer.
//!
//! These services cannot filter by tag, so everything is listed, and tags are read 20 at a time.

mod balancer;
mod classic;
mod target_group;

use std::collections::HashMap;

use futures::{FutureExt, future::BoxFuture};
use teardown_core::{Result, Tags};

pub(super) use balancer::Balancers;
pub(super) use classic::ClassicBalancers;
pub(super) use target_group::TargetGroups;

use super::{Query, gather, tags};
use crate::{errors::Tolerate, session::Session};

pub(crate) const BALANCER: &str = "elbv2:loadbalancer";
pub(crate) const CLASSIC_BALANCER: &str = "elb:loadbalancer";
pub(crate) const TARGET_GROUP: &str = "elbv2:targetgroup";

type TagsById = Vec<(String, Tags)>;

/// The tags of those of `ids` that `query` asks for and that still exist.
async fn read_tags<'a>(
    query: Query<'_>,
    mut ids: Vec<String>,
    read: impl Fn(Vec<String>) -> BoxFuture<'a, Result<TagsById>> + Sync,
) -> Result<HashMap<String, Tags>> {
    if let Query::Ids(wanted) = query {
        ids.retain(|id| wanted.contains(id));
    }
    let read = &read;
    let chunks = ids.chunks(20).map(|chunk| {
        async move {
            match read(chunk.into()).await.if_found()? {
                Some(tags) => Ok(tags),
                // One id that has just gone fails the whole call, so each id is then read by itself.
                None => {
                    let singles = chunk.iter().map(|id| {
                        read(vec![id.clone()]).map(|it| Ok(it.if_found()?.unwrap_or_default()))
                    });
                    gather(singles.map(FutureExt::boxed).collect()).await
                }
            }
        }
        .boxed()
    });
    Ok(gather(chunks.collect()).await?.into_iter().collect())
}

fn v2_tags<'a>(aws: &'a Session<'_>, arns: Vec<String>) -> BoxFuture<'a, Result<TagsById>> {
    async move {
        let request = || {
            aws.elbv2()
                .describe_tags()
                .set_resource_arns(Some(arns.clone()))
                .send()
        };
        let reply = aws
            .send("elasticloadbalancing:DescribeTags", request)
            .await?;
        let found = reply
            .tag_descriptions()
            .iter()
            .filter_map(|it| Some((it.resource_arn.clone()?, tags!(it.tags()))));
        let mut all: HashMap<_, _> = arns
            .iter()
            .map(|arn| (arn.clone(), Tags::default()))
            .collect();
        all.extend(found);
        Ok(all.into_iter().collect())
    }
    .boxed()
}
