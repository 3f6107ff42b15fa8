//! Finds a cluster's records in zones that are not its own: public parents, and shared private zones.
//!
//! A name proves nothing, since a second cluster may have the same name and domain. What a record
//! points at does.

use std::collections::{BTreeSet, HashMap};

use futures::future::try_join_all;
use google_cloud_dns_v1::model::ResourceRecordSet as Record;
use teardown_core::{Context, Key, Resource, Result};

use super::{
    ZONE, domain, is_private,
    records::{self, name, type_of, values},
};
use crate::{cloud::Cloud, clusters::Clusters, error};

/// What every cluster has, under its domain.
const USUAL_NAMES: [&str; 3] = ["api", "api-int", "*.apps"];

/// A record in a private zone that is ours or is shared with us.
struct Private<'a> {
    zone: &'a Resource,
    shared: bool,
    record: Record,
}

pub(crate) async fn find(
    cloud: &Cloud,
    cx: &Context,
    clusters: &Clusters,
    zones: &[Resource],
    by_ip: &HashMap<&str, Vec<Key>>,
) -> Result<Vec<Resource>> {
    let is_ours = |zone: &&Resource| cx.selects(&zone.tags) || clusters.installers(ZONE, "", zone.key.id()).is_some();
    let ours = zones.iter().filter(|zone| is_private(zone)).filter(is_ours);
    let private: Vec<_> =
        try_join_all(ours.map(|zone| read_private(cloud, cx, zone))).await?.into_iter().flatten().collect();

    let mut names: BTreeSet<String> = private.iter().map(|it| name(&it.record).to_owned()).collect();
    names.extend(cloud.target.domain().into_iter().flat_map(usual_names));
    let public = zones.iter().filter(|zone| !is_private(zone));
    let lookups = public.flat_map(|zone| {
        let within = names.iter().filter(|name| name.ends_with(&format!(".{}", domain(zone))));
        within.map(move |name| async move {
            let found = error::optional(records::list(cloud, cx, &zone.key, Some(name)).await)?;
            Ok((zone, found.unwrap_or_default()))
        })
    });
    let lookups: Result<Vec<_>> = try_join_all(lookups.collect::<Vec<_>>()).await;

    let mut found = Vec::new();
    for entry in private.iter().filter(|entry| entry.shared) {
        let resource = records::describe(cloud, &entry.zone.key, &entry.record).goes_before(entry.zone.key.clone());
        found.push(match entry.zone.tags.iter().any(|(key, _)| clusters.other_in(key).is_some()) {
            true => by_address(resource, &entry.record, by_ip),
            false => resource.entry_in_shared(entry.zone.key.clone(), "it is the cluster's record in a shared zone"),
        });
    }
    for (zone, records) in lookups? {
        found.extend(records.iter().map(|record| twin(cloud, zone, record, &private, by_ip)));
    }
    Ok(found)
}

fn usual_names(domain: &str) -> impl Iterator<Item = String> {
    USUAL_NAMES.into_iter().map(move |name| format!("{name}.{domain}"))
}

async fn read_private<'a>(cloud: &Cloud, cx: &Context, zone: &'a Resource) -> Result<Vec<Private<'a>>> {
    let shared = !cx.shared_marks(&zone.tags).is_empty();
    let usual: Vec<_> = usual_names(cloud.target.domain().unwrap_or(domain(zone))).collect();
    let is_the_clusters = |record: &Record| match shared {
        true => matches!(type_of(record), "A" | "AAAA") && usual.iter().any(|usual| usual == name(record)),
        false => !records::is_apex(record, domain(zone)),
    };
    let all = error::optional(records::list(cloud, cx, &zone.key, None).await)?.unwrap_or_default();
    Ok(all.into_iter().filter(is_the_clusters).map(|record| Private { zone, shared, record }).collect())
}

fn twin(
    cloud: &Cloud,
    zone: &Resource,
    record: &Record,
    private: &[Private<'_>],
    by_ip: &HashMap<&str, Vec<Key>>,
) -> Resource {
    let mut resource = records::describe(cloud, &zone.key, record);
    let mut is_copy = false;
    for twin in private.iter().filter(|it| (name(&it.record), type_of(&it.record)) == (name(record), type_of(record))) {
        // The private record is how a later run would find this one.
        let source = if twin.shared {
            records::describe(cloud, &twin.zone.key, &twin.record).key
        } else {
            twin.zone.key.clone()
        };
        resource = resource.goes_before(source.clone());
        if !record.rrdatas.is_empty() && values(&twin.record) == values(record) {
            resource = resource.derived_from([source], "it is a copy of the record in our private zone");
            is_copy = true;
        }
    }
    if is_copy { resource } else { by_address(resource, record, by_ip) }
}

fn by_address(resource: Resource, record: &Record, by_ip: &HashMap<&str, Vec<Key>>) -> Resource {
    let values = values(record);
    let targets = values.join(", ");
    let resource = resource.resembles_ours(format!("it has our name, but nothing shows that {targets} is ours"));
    match values.iter().map(|ip| by_ip.get(ip)).collect::<Option<Vec<_>>>() {
        Some(holders) => {
            resource.derived_from(holders.into_iter().flatten().cloned(), format!("it points at our {targets}"))
        }
        None => resource,
    }
}
