//! S3 buckets. A live registry operator would recreate one without its tag, so they go after the instances.

mod contents;

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{ErrorKind, Item, Result, Step, Tags};

use super::{Found, Handler, Query, Spec, compute, gather, tags};
use crate::{arn::last_segment, errors::Tolerate, session::Session};

const BUCKET: &str = "s3:bucket";

pub(super) struct Buckets;

#[async_trait]
impl Handler for Buckets {
    fn spec(&self) -> Spec {
        Spec::new(BUCKET)
            .storage()
            .arn_type("s3:")
            .one_by_one()
            .takes(2)
            .vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let mut names: Vec<String> = match query {
            Query::Ours(indexed) => indexed
                .iter()
                .map(|arn| last_segment(arn).into())
                .chain(namesakes(aws).await?)
                .collect(),
            other => other.values().into(),
        };
        names.sort();
        names.dedup();
        gather(names.iter().map(|name| read(aws, name).boxed()).collect()).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let name = item.key.id();
        if contents::delete_some(aws, name).await? {
            return Ok(Step::Progress);
        }
        let request = || {
            aws.s3()
                .delete_bucket()
                .bucket(name)
                .expected_bucket_owner(&aws.caller.account)
                .send()
        };
        aws.remove("s3:DeleteBucket", request).await
    }
}

fn has_owners_id(aws: &Session<'_>, name: &str) -> bool {
    aws.cx
        .selector()
        .owners()
        .any(|owner| name.starts_with(owner.id()))
}

/// Buckets named after an owner, which the tag index may not have caught up with.
async fn namesakes(aws: &Session<'_>) -> Result<Vec<String>> {
    let page = |token| {
        aws.s3()
            .list_buckets()
            .bucket_region(&aws.region)
            .max_buckets(10_000)
            .set_continuation_token(token)
            .send()
    };
    let all = aws
        .pages("s3:ListAllMyBuckets", page, |page| {
            (page.buckets, page.continuation_token)
        })
        .await;
    let all = all
        .unless(ErrorKind::Denied)?
        .unwrap_or_default()
        .into_iter();
    let here = all.filter(|it| {
        it.bucket_region()
            .map_or(aws.provider.regions.len() == 1, |region| {
                region == aws.region
            })
    });
    Ok(here
        .filter_map(|it| it.name)
        .filter(|name| has_owners_id(aws, name))
        .collect())
}

async fn read(aws: &Session<'_>, name: &str) -> Result<Option<Found>> {
    let request = || {
        aws.s3()
            .get_bucket_tagging()
            .bucket(name)
            .expected_bucket_owner(&aws.caller.account)
            .send()
    };
    let tags = match aws.send("s3:GetBucketTagging", request).await {
        Ok(reply) => tags!(reply.tag_set()),
        Err(error) if error.code() == Some("NoSuchTagSet") => Tags::default(),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    let bucket = Found::new(aws.key(BUCKET, name), tags)
        .data("arn", format!("arn:{}:s3:::{name}", aws.caller.partition));
    Ok(Some(bucket.with(|it| {
        match has_owners_id(aws, name) {
            true => it
                .goes_after(compute())
                .resembles_ours("it has the cluster's name, but not its tag"),
            false => it.goes_after(compute()),
        }
    })))
}
