//! Everything that the tag index lists and no handler knows. It is reported by ARN.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_sdk_resourcegroupstagging::types::FailureInfo;
use teardown_core::{Error, ErrorKind, Item, Result, Step, Tags};

use super::{Found, Handler, Query, Spec, tags};
use crate::{
    arn::{Arn, global_index_region},
    errors::from_code,
    session::Session,
};

/// These go with something else, and then linger in the index for hours.
const LINGERING: [&str; 3] = [
    "ec2:fleet",
    "elasticloadbalancing:listener",
    "elasticloadbalancing:listener-rule",
];

pub(crate) struct Unsupported;

#[async_trait]
impl Handler for Unsupported {
    fn spec(&self) -> Spec {
        Spec::new("")
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let arns = match query {
            Query::Ids(arns) if arns.iter().all(|arn| Arn::parse(arn).is_some()) => arns,
            _ => return Err(unsupported()),
        };
        let request = || {
            aws.tagging()
                .get_resources()
                .set_resource_arn_list(Some(arns.into()))
                .send()
        };
        let reply = aws.send("tag:GetResources", request).await?;
        let listed = reply.resource_tag_mapping_list().iter();
        Ok(listed
            .filter_map(|it| from_index(aws, it.resource_arn()?, tags!(it.tags())))
            .collect())
    }

    async fn delete(&self, _aws: &Session<'_>, _item: &Item) -> Result<Step> {
        Err(unsupported())
    }
}

fn unsupported() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "this kind is not supported; only the tag index lists it, so it may already be gone",
    )
    .with_hint("Delete it by hand, or run again with --skip-kind.")
}

pub(crate) fn from_index(aws: &Session<'_>, arn: &str, tags: Tags) -> Option<Found> {
    let kind = Arn::parse(arn)?.kind();
    let shared = !aws.cx.shared_marks(&tags).is_empty();
    let found = Found::new(aws.key(&kind, arn), tags).obstacle((!shared).then(unsupported));
    (!LINGERING.contains(&&*kind)).then_some(found)
}

/// Marks a derived store, which may have to outlast its evidence by a long time.
pub(crate) async fn tag_by_arn(aws: &Session<'_>, item: &Item, tags: &Tags) -> Result<()> {
    const ACTION: &str = "tag:TagResources";
    let tags = tags
        .iter()
        .map(|(key, value)| (key.to_owned(), value.to_owned()));
    let request = aws
        .tagging()
        .tag_resources()
        .resource_arn_list(item.key.id())
        .set_tags(Some(tags.collect()));
    let reply = aws.send(ACTION, || request.clone().send()).await?;
    first_failure(ACTION, reply.failed_resources_map())
}

pub(super) async fn untag_by_arn(aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
    const ACTION: &str = "tag:UntagResources";
    let home = global_index_region(&aws.caller.partition).filter(|_| item.key.scope().is_empty());
    let aws = aws.provider.session(aws.cx, home.unwrap_or(&aws.region));
    let arn = item.data["arn"].as_str().unwrap_or(item.key.id());
    let reply = aws
        .send(ACTION, || {
            aws.tagging()
                .untag_resources()
                .resource_arn_list(arn)
                .set_tag_keys(Some(keys.into()))
                .send()
        })
        .await?;
    first_failure(ACTION, reply.failed_resources_map())
}

fn first_failure(action: &str, failures: Option<&HashMap<String, FailureInfo>>) -> Result<()> {
    let Some(failure) = failures.and_then(|failures| failures.values().next()) else {
        return Ok(());
    };
    let code = failure.error_code().map_or("Unknown", |code| code.as_str());
    Err(from_code(
        action,
        code,
        failure.error_message().unwrap_or("no message"),
        failure.status_code().try_into().ok(),
    ))
}
