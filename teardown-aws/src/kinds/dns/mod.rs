//! Route 53. Records of an owned zone are its parts; our records in any other zone are resources.

mod dangling;
mod evidence;
mod kops;
mod record;
mod targets;
mod zone;

use std::collections::HashSet;

use aws_sdk_route53::types::{Change, ChangeAction, ChangeBatch, ResourceRecordSet, RrType};
use teardown_core::{Error, ErrorKind, Key, Resource, Result, Sink};
use teardown_openshift::dns::{is_within, plain};

pub(super) use record::Records;
pub(super) use zone::Zones;

use crate::{kinds::Found, session::Session};
use targets::Targets;

pub(crate) const RECORD: &str = "route53:record";
pub(crate) const ZONE: &str = "route53:hostedzone";

const PAGE: i32 = 300;

/// The records outside our own zones that concern us, and second sightings of the zones that balancers need.
///
/// `listed` must have every zone, and every balancer of the target's regions.
pub(crate) async fn our_records(
    aws: &Session<'_>,
    sink: &Sink,
    listed: &[&Resource],
) -> Result<Vec<Found>> {
    let zones: Vec<&Resource> = listed
        .iter()
        .copied()
        .filter(|it| it.key.kind() == ZONE)
        .collect();
    let targets = Targets::new(aws, listed);
    let mut found = kops::records(aws, &zones, &targets).await?;
    found.extend(evidence::records(aws, &zones, &targets).await?);
    found.extend(dangling::records(aws, sink, &zones, &targets).await);
    // If several rules found a record, the first one decides.
    let mut seen: HashSet<Key> = HashSet::new();
    found.retain(|it| seen.insert(it.key.clone()));
    Ok(found.into_iter().map(Found::from).collect())
}

fn zone_name(zone: &Resource) -> &str {
    zone.name.as_deref().unwrap_or_default()
}

/// The two records that a zone cannot be without.
fn is_apex(record: &ResourceRecordSet, zone_name: &str) -> bool {
    matches!(record.r#type, RrType::Soa | RrType::Ns) && plain(&record.name) == zone_name
}

/// The records at and below `domain`. Route 53 sorts by reversed name, so they are listed together.
async fn records_within(
    aws: &Session<'_>,
    zone: &str,
    domain: &str,
) -> Result<Vec<ResourceRecordSet>> {
    // The next page is named by three fields, which travel as one token.
    let first = format!("{}.", domain.replace('*', "\\052"));
    let request = |token: Option<String>| {
        let next = token.and_then(|it| serde_json::from_str::<[Option<String>; 3]>(&it).ok());
        let [name, record_type, identifier] = next.unwrap_or([Some(first.clone()), None, None]);
        aws.route53()
            .list_resource_record_sets()
            .hosted_zone_id(zone)
            .max_items(PAGE)
            .set_start_record_name(name)
            .set_start_record_type(record_type.as_deref().map(Into::into))
            .set_start_record_identifier(identifier)
            .send()
    };
    let is_wanted = |name: &str| is_within(&plain(name), domain);
    aws.pages("route53:ListResourceRecordSets", request, |mut page| {
        let name = page
            .next_record_name
            .as_deref()
            .filter(|it| page.is_truncated && is_wanted(it));
        let record_type = page.next_record_type.as_ref().map(|it| it.as_str());
        let next = name.map(|name| {
            serde_json::json!([name, record_type, page.next_record_identifier]).to_string()
        });
        page.resource_record_sets
            .retain(|record| is_wanted(&record.name));
        (Some(page.resource_record_sets), next)
    })
    .await
}

/// Route 53 deletes a record only if it is sent back exactly, which guards against a change since it was read.
async fn delete_records(
    aws: &Session<'_>,
    zone: &str,
    records: &[ResourceRecordSet],
) -> Result<()> {
    let invalid = |error: aws_sdk_route53::error::BuildError| {
        Error::new(ErrorKind::Invalid, error.to_string())
    };
    let change = |record: &ResourceRecordSet| {
        Change::builder()
            .action(ChangeAction::Delete)
            .resource_record_set(record.clone())
            .build()
    };
    let changes = records
        .iter()
        .map(change)
        .collect::<Result<_, _>>()
        .map_err(invalid)?;
    let batch = ChangeBatch::builder()
        .set_changes(Some(changes))
        .build()
        .map_err(invalid)?;
    let request = aws
        .route53()
        .change_resource_record_sets()
        .hosted_zone_id(zone)
        .change_batch(batch);
    aws.send("route53:ChangeResourceRecordSets", || {
        request.clone().send()
    })
    .await
    .map(drop)
}
