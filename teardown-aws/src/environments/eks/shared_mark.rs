//! The `shared` mark of an EKS cluster that goes with an environment. The id is `RESOURCE/CLUSTER`.
//!
//! Left behind, it would make a subnet look like another cluster's to the next run.

use async_trait::async_trait;
use aws_sdk_ec2::types::Tag;
use teardown_core::{Item, Key, Resource, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, by_name},
        service::{Service, call, named, spec},
    },
    kinds::{self, Found, Query, Spec},
    marks,
    session::Session,
};

pub(crate) struct SharedMarks;

pub(super) fn on(aws: &Session<'_>, resource: &str, cluster: &str) -> Found {
    let key = Key::new(SHARED_MARK, &aws.region, &format!("{resource}/{cluster}"));
    let cluster = by_name(aws, EKS_CLUSTER, cluster);
    named(key, &format!("the mark on {resource}"))
        .with(|it| {
            it.goes_after(cluster.clone())
                .needed_by(cluster.clone())
                .derived_from([cluster], "it shares a resource with our EKS cluster")
        })
        .each(refs::to_network(aws, [resource]), Resource::goes_before)
}

#[async_trait]
impl Service for SharedMarks {
    const DELETE: &str = "ec2:DeleteTags";

    fn spec(&self) -> Spec {
        spec(SHARED_MARK).untagged()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let Some((resource, cluster)) = only.and_then(|it| it.split_once('/')) else {
            return Ok(Vec::new());
        };
        let mut marked = Vec::new();
        for key in refs::to_network(aws, [resource]) {
            marked.extend(kinds::list(aws, key.kind(), Query::Ids(&[resource.into()])).await?);
        }
        let has_it =
            |it: &Found| it.resource.tags.get(&marks::cluster_key(cluster)) == Some("shared");
        let is_there = marked
            .iter()
            .any(|it| it.resource.key.id() == resource && has_it(it));
        Ok(Vec::from_iter(is_there.then(|| on(aws, resource, cluster))))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let (resource, cluster) = item.key.id().split_once('/').unwrap_or_default();
        let mark = Tag::builder()
            .key(marks::cluster_key(cluster))
            .value("shared")
            .build();
        call!(
            aws,
            Self::DELETE,
            aws.ec2().delete_tags().resources(resource).tags(mark)
        )?;
        Ok(Step::Gone)
    }
}
