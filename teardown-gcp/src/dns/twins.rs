//! Reads the records in shared zones, and in the public zones near ours. `teardown_openshift::dns` says whose each is.

use std::collections::{BTreeSet, HashMap};

use futures::future::try_join_all;
use google_cloud_dns_v1::model::ResourceRecordSet;
use teardown_core::{Context, Key, Resource, Result};
use teardown_openshift::dns::{Aim, Domains, Record, Tie, Zone, is_within, plain};

use super::{ZONE, domain, is_private, records};
use crate::{
    cloud::{Cloud, texts},
    clusters::{Clusters, Sign},
    compute::{self, Holder, Listing},
    error,
};

/// Who has each IP address.
type Holders<'a> = HashMap<&'a str, Vec<Holder>>;

pub(crate) async fn find(
    cloud: &Cloud,
    cx: &Context,
    clusters: &Clusters,
    zones: &[Resource],
    compute: &Listing,
) -> Result<Vec<Resource>> {
    let by_ip = &compute.by_ip(cloud, clusters);
    let networks = compute.networks_in_use(cloud, clusters);
    let mut domains = Domains::new(cloud.site.domain());
    let mut ours = HashMap::new();
    for listed in zones {
        let as_the_users = || {
            was_made_beforehand(cloud, clusters, &networks, listed).then_some(Tie::SharedWithOthers)
        };
        if let Some(tie) = tie(cx, clusters, listed).or_else(as_the_users) {
            let zone = Zone::new(listed.key.clone(), domain(listed), tie);
            domains.add_zone(zone.clone());
            ours.insert(&listed.key, zone);
        }
    }
    let is_near = |zone: &Resource| {
        let public = plain(domain(zone));
        domains
            .iter()
            .any(|it| is_within(it, &public) || is_within(&public, it))
    };
    let public = read(cloud, cx, zones, |zone| !is_private(zone) && is_near(zone));
    let shared = read(cloud, cx, zones, |zone| {
        ours.get(&zone.key).is_some_and(Zone::is_shared)
    });
    let (public, shared) = futures::try_join!(public, shared)?;

    // Most public records are settled by their address, so many clusters cost no more calls than one.
    let sources = public
        .iter()
        .flat_map(|(_, set)| domains.zones_to_read_for(&record(set, by_ip)));
    let sources: BTreeSet<Key> = sources.map(|zone| zone.key().clone()).collect();
    for (zone, set) in read(cloud, cx, zones, |zone| sources.contains(&zone.key)).await? {
        domains.add_original(&ours[&zone.key], &record(&set, by_ip));
    }

    let mut found = Vec::new();
    for (zone, set) in shared {
        let resource = records::describe(cloud, &zone.key, &set);
        found.extend(domains.in_shared_zone(&ours[&zone.key], &record(&set, by_ip), resource));
    }
    for (zone, set) in public {
        let resource = records::describe(cloud, &zone.key, &set);
        found.extend(domains.in_public_zone(domain(zone), &record(&set, by_ip), resource));
    }
    Ok(found)
}

/// `None` for a public zone, which always stays, and for one that is no cluster's and so proves nothing about addresses.
fn tie(cx: &Context, clusters: &Clusters, zone: &Resource) -> Option<Tie> {
    let is_a_clusters = clusters.labelled(&zone.tags).is_some()
        || clusters.installers(ZONE, "", zone.key.id()).is_some();
    if !is_private(zone) {
        None
    } else if cx.shared_marks(&zone.tags).is_empty() {
        is_a_clusters.then_some(Tie::Cluster)
    } else if zone
        .tags
        .iter()
        .any(|(key, _)| clusters.other_in(key).is_some())
    {
        Some(Tie::SharedWithOthers)
    } else {
        Some(Tie::Shared)
    }
}

/// On a shared VPC the installer may write into the user's own zone, and notes only its domain.
///
/// Such a zone has no label of ours, so only where a record points can show that it is ours.
fn was_made_beforehand(
    cloud: &Cloud,
    clusters: &Clusters,
    networks: &BTreeSet<Key>,
    zone: &Resource,
) -> bool {
    let has_our_domain = cloud
        .site
        .domain()
        .is_some_and(|ours| is_within(&plain(ours), &plain(domain(zone))));
    let is_anothers = zone
        .tags
        .iter()
        .any(|(key, value)| value == "owned" && clusters.other_in(key).is_some())
        || matches!(clusters.sign(zone.key.id()), Sign::Other(_));
    // In another network, our private addresses mean something else.
    let bound: BTreeSet<Key> = texts(&zone.data, "networks")
        .into_iter()
        .filter_map(|url| compute::key_of(cloud, url))
        .collect();
    let serves_us = bound.is_empty() || networks.is_empty() || !bound.is_disjoint(networks);
    is_private(zone) && has_our_domain && !is_anothers && serves_us
}

/// The records of the wanted zones, apart from each zone's own NS and SOA.
pub(super) async fn read<'a>(
    cloud: &Cloud,
    cx: &Context,
    zones: &'a [Resource],
    is_wanted: impl Fn(&Resource) -> bool,
) -> Result<Vec<(&'a Resource, ResourceRecordSet)>> {
    let zones: Vec<&Resource> = zones.iter().filter(|zone| is_wanted(zone)).collect();
    let mut listings = Vec::new();
    for zone in &zones {
        listings.push(async { error::optional(records::list(cloud, cx, &zone.key, None).await) });
    }
    let listed = zones.iter().zip(try_join_all(listings).await?);
    let all =
        listed.flat_map(|(&zone, sets)| sets.into_iter().flatten().map(move |set| (zone, set)));
    Ok(all
        .filter(|(zone, set)| !records::is_apex(set, domain(zone)))
        .collect())
}

fn record(set: &ResourceRecordSet, by_ip: &Holders<'_>) -> Record {
    let each: Option<Vec<_>> = set
        .rrdatas
        .iter()
        .map(|ip| by_ip.get(ip.as_str()))
        .collect();
    let holders: Vec<&Holder> = each.into_iter().flatten().flatten().collect();
    let keys = holders.iter().map(|it| it.key.clone()).collect();
    let aim = if holders.is_empty() {
        Aim::Unknown
    } else if holders.iter().any(|it| it.is_a_clusters) {
        Aim::Listed(keys)
    } else {
        Aim::Unmarked(keys)
    };
    Record::new(
        records::name(set),
        records::type_of(set),
        set.rrdatas.clone(),
        aim,
    )
}
