//! S3 buckets. A live registry operator would recreate one without its tag, so they go after the instances.

pub(super) mod contents;

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{ErrorKind, Item, Result, Step, Tags};

use super::{Found, Handler, Query, Spec, compute, gather, tags};
use crate::{arn::last_segment, errors::Tolerate, marks::spare_backup, session::Session};

pub(crate) const BUCKET: &str = "s3:bucket";
const BOOTSTRAP: &str = "openshift-bootstrap-data-";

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
        let mut guesses = Vec::new();
        if matches!(query, Query::Ours(_)) {
            guesses.extend(
                bootstrap_names(aws)
                    .into_iter()
                    .filter(|name| !names.contains(name)),
            );
        }
        let mut reads: Vec<_> = names.iter().map(|name| read(aws, name).boxed()).collect();
        reads.extend(guesses.iter().map(|name| read_if_ours(aws, name).boxed()));
        gather(reads).await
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
    aws.cx.selector().owners().any(|owner| {
        name.starts_with(owner.id()) || name.strip_prefix(BOOTSTRAP) == Some(owner.id())
    })
}

/// The buckets for the bootstrap machine. A failed install leaves one, which may be too new for the index.
fn bootstrap_names(aws: &Session<'_>) -> Vec<String> {
    let ids = aws.provider.cluster.iter().map(|cluster| &cluster.infra_id);
    ids.flat_map(|id| [format!("{id}-bootstrap"), format!("{BOOTSTRAP}{id}")])
        .collect()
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
            .map_or(aws.provider.regions().len() == 1, |region| {
                region == aws.region
            })
    });
    Ok(here
        .filter_map(|it| it.name)
        .filter(|name| has_owners_id(aws, name))
        .collect())
}

/// Anyone may have a bucket of a name that we guess, in any account or region.
async fn read_if_ours(aws: &Session<'_>, name: &str) -> Result<Option<Found>> {
    const NOT_OURS: [&str; 5] = [
        "InvalidBucketName",
        "TemporaryRedirect",
        "PermanentRedirect",
        "AuthorizationHeaderMalformed",
        "IllegalLocationConstraintException",
    ];
    match read(aws, name).await {
        Err(error) if error.code().is_some_and(|code| NOT_OURS.contains(&code)) => Ok(None),
        found => Ok(found.unless(ErrorKind::Denied)?.flatten()),
    }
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
        .with(spare_backup)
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
