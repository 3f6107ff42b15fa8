//! Hosted zones, private and public.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_sdk_route53::types::{HostedZone, ResourceRecordSet, TagResourceType};
use futures::FutureExt;
use teardown_core::{Error, ErrorKind, Item, Key, Result, Step, Tags};

use super::{RECORD, ZONE, delete_records, is_apex, plain, records_within};
use crate::{
    arn::last_segment,
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, compute, elb, gather, tags},
    session::Session,
};

/// Tags cost a call for every ten zones, at five calls a second. Past this many, the tag index narrows them.
const FEW_ZONES: usize = 50;
const MOST_VALUES: usize = 1000;
const MOST_CHARACTERS: usize = 32_000;

pub(crate) struct Zones;

#[async_trait]
impl Handler for Zones {
    fn spec(&self) -> Spec {
        // Balancers are the proof of the records that an unseen zone may have.
        Spec::new(ZONE)
            .global()
            .takes(1)
            .vetoes(&[RECORD, elb::BALANCER, elb::CLASSIC_BALANCER])
    }

    /// For a search it gives all zones, since any may hold our records, but reads tags only where they may be ours.
    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let all = match query {
            Query::Ids(ids) => gather(ids.iter().map(|id| read(aws, id).boxed()).collect()).await?,
            _ => {
                let page = |marker| {
                    aws.route53()
                        .list_hosted_zones()
                        .max_items(100)
                        .set_marker(marker)
                        .send()
                };
                aws.pages("route53:ListHostedZones", page, |page| {
                    (Some(page.hosted_zones), page.next_marker)
                })
                .await?
            }
        };
        let domain = aws
            .provider
            .cluster
            .as_ref()
            .and_then(|cluster| cluster.platform.domain())
            .map(plain);
        let wanted = |zone: &&HostedZone| match query {
            Query::Ours(indexed) => {
                all.len() <= FEW_ZONES
                    || domain
                        .as_ref()
                        .is_some_and(|domain| super::is_within(domain, &plain(zone.name())))
                    || indexed
                        .iter()
                        .any(|arn| last_segment(arn) == last_segment(zone.id()))
            }
            _ => true,
        };
        let ids: Vec<String> = all
            .iter()
            .filter(wanted)
            .map(|zone| last_segment(zone.id()).into())
            .collect();
        let tags = gather(
            ids.chunks(10)
                .map(|ids| read_tags(aws, ids).boxed())
                .collect(),
        )
        .await?;
        let mut tags: HashMap<String, Tags> = tags.into_iter().collect();
        let zones = all.iter().map(|it| {
            let id = last_segment(it.id());
            let linked = it
                .linked_service()
                .and_then(|service| service.service_principal())
                .map(|service| {
                    Error::new(ErrorKind::Unsupported, format!("{service} manages it"))
                        .with_hint("Remove it through that service.")
                });
            Found::new(Key::new(ZONE, "", id), tags.remove(id).unwrap_or_default())
                .obstacle(linked)
                .data(
                    "private",
                    it.config().is_some_and(|config| config.private_zone()),
                )
                .with(|zone| zone.named(plain(it.name())).goes_after(compute()))
        });
        Ok(zones.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let (id, name) = (item.key.id(), item.name.as_deref().unwrap_or_default());
        let mut records = records_within(aws, id, name).await?;
        records.retain(|record| !is_apex(record, name));
        // An alias goes before the record that it points at.
        records.sort_by_key(|record| record.alias_target.is_none());
        let mut rest = &records[..];
        while !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(fitting(rest));
            delete_records(aws, id, batch).await?;
        }
        aws.remove("route53:DeleteHostedZone", || {
            aws.route53().delete_hosted_zone().id(id).send()
        })
        .await
    }

    async fn untag(&self, aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
        let request = aws
            .route53()
            .change_tags_for_resource()
            .resource_type(TagResourceType::Hostedzone);
        let request = request
            .resource_id(item.key.id())
            .set_remove_tag_keys(Some(keys.into()));
        aws.send("route53:ChangeTagsForResource", || request.clone().send())
            .await
            .map(drop)
    }
}

/// How many of `records` fit in one change batch; at least one.
fn fitting(records: &[ResourceRecordSet]) -> usize {
    let (mut values, mut characters) = (0, 0);
    let fits = |record: &&ResourceRecordSet| {
        values += record.resource_records().len().max(1);
        characters += record
            .resource_records()
            .iter()
            .map(|it| it.value.len())
            .sum::<usize>();
        values <= MOST_VALUES && characters <= MOST_CHARACTERS
    };
    records.iter().take_while(fits).count().max(1)
}

async fn read(aws: &Session<'_>, id: &str) -> Result<Option<HostedZone>> {
    let reply = aws
        .send("route53:GetHostedZone", || {
            aws.route53().get_hosted_zone().id(id).send()
        })
        .await;
    Ok(reply.if_found()?.and_then(|reply| reply.hosted_zone))
}

async fn read_tags(aws: &Session<'_>, ids: &[String]) -> Result<Vec<(String, Tags)>> {
    let request = aws
        .route53()
        .list_tags_for_resources()
        .resource_type(TagResourceType::Hostedzone)
        .set_resource_ids(Some(ids.into()));
    match aws
        .send("route53:ListTagsForResources", || request.clone().send())
        .await
        .if_found()?
    {
        Some(reply) => Ok(reply
            .resource_tag_sets()
            .iter()
            .filter_map(|it| Some((last_segment(it.resource_id()?).into(), tags!(it.tags()))))
            .collect()),
        None if ids.len() == 1 => Ok(Vec::new()),
        // One that has just gone fails the whole call.
        None => gather(ids.chunks(1).map(|id| read_again(aws, id)).collect()).await,
    }
}

fn read_again<'a>(
    aws: &'a Session<'_>,
    ids: &'a [String],
) -> futures::future::BoxFuture<'a, Result<Vec<(String, Tags)>>> {
    read_tags(aws, ids).boxed()
}
