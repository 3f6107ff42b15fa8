//! Our records in zones that are not ours. The id is zone/name/type, and then any set identifier.

use async_trait::async_trait;
use aws_sdk_route53::types::ResourceRecordSet;
use futures::FutureExt;
use sha2::{Digest, Sha256};
use teardown_core::{Error, ErrorKind, Item, Key, Result, Step};

use super::{RECORD, ZONE, delete_records, plain, records_within};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, elb, gather},
    session::Session,
};

pub(crate) struct Records;

#[async_trait]
impl Handler for Records {
    fn spec(&self) -> Spec {
        Spec::new(RECORD)
            .global()
            .untagged()
            .vetoes(&[ZONE, elb::BALANCER, elb::CLASSIC_BALANCER])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let Query::Ids(ids) = query else {
            return Ok(Vec::new());
        };
        let reads = ids.iter().map(|id| {
            read(aws, id)
                .map(|it| Ok(it?.map(|(zone, record)| translate(zone, &record))))
                .boxed()
        });
        gather(reads.collect()).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        match read(aws, item.key.id()).await? {
            Some((zone, record)) if item.incarnation == Some(fingerprint(&record)) => {
                delete_records(aws, zone, &[record])
                    .await
                    .map(|()| Step::Gone)
            }
            _ => Err(Error::new(
                ErrorKind::NotFound,
                "the record has gone, or now points elsewhere",
            )),
        }
    }
}

pub(super) fn translate(zone: &str, record: &ResourceRecordSet) -> Found {
    let name = format!("{} {}", plain(&record.name), record.r#type.as_str());
    Found::new(Key::new(RECORD, "", &id(zone, record)), Default::default())
        .incarnation(Some(&fingerprint(record)))
        .with(|it| {
            it.named(name)
                .entry_of(Key::new(ZONE, "", zone))
                .goes_before(Key::new(ZONE, "", zone))
        })
}

/// Where it points, sorted.
pub(super) fn targets(record: &ResourceRecordSet) -> Vec<String> {
    let alias = record.alias_target().map(|alias| alias.dns_name());
    let values = alias
        .into_iter()
        .chain(record.resource_records().iter().map(|it| it.value()));
    let mut targets: Vec<_> = values
        .map(|value| plain(value).trim_start_matches("dualstack.").to_owned())
        .collect();
    targets.sort();
    targets
}

fn id(zone: &str, record: &ResourceRecordSet) -> String {
    let name = format!("{}.", plain(&record.name));
    let parts = [
        Some(zone),
        Some(&name),
        Some(record.r#type.as_str()),
        record.set_identifier(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

/// A record that points elsewhere is another record. It is hashed because a TXT value can be a secret.
fn fingerprint(record: &ResourceRecordSet) -> String {
    hex::encode(&Sha256::digest(targets(record).join("\n"))[..12])
}

async fn read<'i>(
    aws: &Session<'_>,
    wanted: &'i str,
) -> Result<Option<(&'i str, ResourceRecordSet)>> {
    let (zone, rest) = wanted.split_once('/').unwrap_or_default();
    let name = rest.split_once("./").map_or(rest, |(name, _)| name);
    let records = records_within(aws, zone, name)
        .await
        .if_found()?
        .unwrap_or_default();
    Ok(records
        .into_iter()
        .find(|record| id(zone, record) == wanted)
        .map(|record| (zone, record)))
}
