//! Hosted zones, private and public.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_sdk_route53::types::{HostedZone, ResourceRecordSet, TagResourceType};
use futures::FutureExt;
use teardown_core::{Error, ErrorKind, Item, Key, Result, Step, Tags};
use teardown_openshift::names::is_own_domain;

use super::{RECORD, ZONE, delete_records, is_apex, plain, records_within};
use crate::{
    arn::last_segment,
    errors::{Tolerate, is_out_of_reach},
    kinds::{Found, Handler, Query, Spec, compute, elb, gather, tags},
    session::Session,
};

/// Route 53 takes five calls a second. If all zones' tags cost more than this, the tag index narrows them.
const FEW_CALLS: usize = 5;
const ZONES_A_CALL: usize = 10;
const MOST_VALUES: usize = 1000;
const MOST_CHARACTERS: usize = 32_000;

pub(crate) struct Zones;

#[async_trait]
impl Handler for Zones {
    fn spec(&self) -> Spec {
        // If zones cannot be listed, balancers are held: they are the evidence for records in those zones.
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
        let wanted = |few: usize| -> Vec<String> {
            let may_be_ours = |zone: &&HostedZone| match query {
                Query::Ours(indexed) => {
                    all.len() <= few
                        || may_have_the_clusters_domain(aws, zone)
                        || indexed
                            .iter()
                            .any(|arn| last_segment(arn) == last_segment(zone.id()))
                }
                _ => true,
            };
            all.iter()
                .filter(may_be_ours)
                .map(|zone| last_segment(zone.id()).into())
                .collect()
        };
        let ids = wanted(FEW_CALLS * ZONES_A_CALL);
        let in_bulk = gather(
            ids.chunks(ZONES_A_CALL)
                .map(|ids| read_tags(aws, ids).boxed())
                .collect(),
        );
        let tags = match in_bulk.await {
            // The installer's policy has only the call for one zone, and so have some imitations of Route 53.
            Err(error) if is_out_of_reach(&error) || error.kind() == ErrorKind::Invalid => {
                gather(
                    wanted(FEW_CALLS)
                        .iter()
                        .map(|id| read_tags_of_one(aws, id).boxed())
                        .collect(),
                )
                .await?
            }
            result => result?,
        };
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
                .data("records", it.resource_record_set_count())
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
        // One id that has just gone fails the whole call, so each id is then read by itself.
        None => gather(ids.chunks(1).map(|id| read_again(aws, id)).collect()).await,
    }
}

/// Where `metadata.json` gives no domain, a zone may still be named after the cluster.
fn may_have_the_clusters_domain(aws: &Session<'_>, zone: &HostedZone) -> bool {
    let name = plain(zone.name());
    match (aws.domain(), &aws.provider.cluster) {
        (Some(domain), _) => super::is_within(domain, &name),
        (None, Some(cluster)) => is_own_domain(&name, None, &cluster.infra_id),
        (None, None) => false,
    }
}

async fn read_tags_of_one(aws: &Session<'_>, id: &str) -> Result<Option<(String, Tags)>> {
    let request = aws
        .route53()
        .list_tags_for_resource()
        .resource_type(TagResourceType::Hostedzone)
        .resource_id(id);
    let reply = aws
        .send("route53:ListTagsForResource", || request.clone().send())
        .await
        .if_found()?;
    Ok(reply
        .and_then(|it| it.resource_tag_set)
        .map(|it| (id.into(), tags!(it.tags()))))
}

fn read_again<'a>(
    aws: &'a Session<'_>,
    ids: &'a [String],
) -> futures::future::BoxFuture<'a, Result<Vec<(String, Tags)>>> {
    read_tags(aws, ids).boxed()
}
