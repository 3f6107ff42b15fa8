//! Finds a cluster's records in zones that are not its own: public parents, and shared private zones.
//!
//! A name proves nothing, since a second cluster may have the same name and domain. What a record
//! points at does.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::future::try_join_all;
use google_cloud_dns_v1::model::ResourceRecordSet as Record;
use teardown_core::{Context, Key, Resource, Result};

use super::{
    ZONE, domain, is_private,
    records::{self, name, type_of, values},
};
use crate::{cloud::Cloud, clusters::Clusters, compute::Holder, error};

/// What every cluster has, under its domain.
const USUAL_NAMES: [&str; 3] = ["api", "api-int", "*.apps"];
const COPY: &str = "it is a copy of the record in our private zone";

/// Our private zones with one domain.
#[derive(Default)]
struct Home<'a> {
    owned: Vec<&'a Resource>,
    shared: Vec<&'a Resource>,
    /// The domain is a cluster's, and not merely that of a zone which it shares.
    is_a_clusters: bool,
}

struct Search<'a> {
    cloud: &'a Cloud,
    homes: BTreeMap<&'a str, Home<'a>>,
    by_ip: &'a HashMap<&'a str, Vec<Holder>>,
}

pub(crate) async fn find(
    cloud: &Cloud,
    cx: &Context,
    clusters: &Clusters,
    zones: &[Resource],
    by_ip: &HashMap<&str, Vec<Holder>>,
) -> Result<Vec<Resource>> {
    let search = Search {
        cloud,
        homes: homes(cloud, cx, clusters, zones),
        by_ip,
    };
    let parents: HashSet<_> = search
        .homes
        .keys()
        .flat_map(|home| ancestors(home))
        .collect();
    let is_related = |zone: &&Resource| {
        parents.contains(domain(zone)) || search.above(domain(zone)).next().is_some()
    };
    let public = zones
        .iter()
        .filter(|zone| !is_private(zone))
        .filter(is_related)
        .collect();
    let shared = search
        .homes
        .values()
        .flat_map(|home| home.shared.iter().copied())
        .collect();
    let (public, shared) = futures::try_join!(read(cloud, cx, public), read(cloud, cx, shared))?;

    // Most public records are settled by their address, so many clusters cost no more calls than one.
    let in_doubt = public
        .iter()
        .filter(|(_, record)| !search.is_settled(record));
    let sources: BTreeMap<_, _> = in_doubt
        .flat_map(|(_, record)| search.sources(record))
        .map(|zone| (&zone.key, zone))
        .collect();
    let owned = read(cloud, cx, sources.into_values().collect()).await?;

    let (mut found, mut originals) = (Vec::new(), HashMap::<_, Vec<Key>>::new());
    for (zone, record) in owned
        .iter()
        .filter(|(zone, record)| is_made_by_cluster(record, domain(zone)))
    {
        originals
            .entry(content(record))
            .or_default()
            .push(zone.key.clone());
    }
    for (zone, record) in &shared {
        let Some(entry) = search.in_shared(clusters, zone, record) else {
            continue;
        };
        originals
            .entry(content(record))
            .or_default()
            .push(entry.key.clone());
        found.push(entry);
    }
    for (zone, record) in &public {
        let Some(twin) = search.in_public(zone, record) else {
            continue;
        };
        let originals = originals
            .get(&content(record))
            .filter(|_| !record.rrdatas.is_empty())
            .into_iter()
            .flatten();
        found.push(originals.fold(twin, |twin, original| {
            twin.derived_from([original.clone()], COPY)
        }));
    }
    Ok(found)
}

/// A zone that other labels select is no cluster's, and says nothing about the public records under its domain.
fn homes<'a>(
    cloud: &'a Cloud,
    cx: &Context,
    clusters: &Clusters,
    zones: &'a [Resource],
) -> BTreeMap<&'a str, Home<'a>> {
    let mut homes: BTreeMap<_, Home<'_>> = BTreeMap::new();
    for zone in zones.iter().filter(|zone| is_private(zone)) {
        if !cx.shared_marks(&zone.tags).is_empty() {
            homes.entry(domain(zone)).or_default().shared.push(zone);
        } else if clusters.labelled(&zone.tags).is_some()
            || clusters.installers(ZONE, "", zone.key.id()).is_some()
        {
            let home = homes.entry(domain(zone)).or_default();
            home.owned.push(zone);
            home.is_a_clusters = true;
        }
    }
    if let Some(domain) = cloud.site.domain() {
        homes.entry(domain).or_default().is_a_clusters = true;
    }
    homes
}

async fn read<'a>(
    cloud: &Cloud,
    cx: &Context,
    zones: Vec<&'a Resource>,
) -> Result<Vec<(&'a Resource, Record)>> {
    let mut listings = Vec::new();
    for zone in &zones {
        listings.push(async { error::optional(records::list(cloud, cx, &zone.key, None).await) });
    }
    let listed = zones.iter().zip(try_join_all(listings).await?);
    Ok(listed
        .flat_map(|(&zone, all)| all.into_iter().flatten().map(move |record| (zone, record)))
        .collect())
}

impl<'a> Search<'a> {
    /// The homes whose domains hold `name`.
    fn above(&self, name: &str) -> impl Iterator<Item = (&'a str, &Home<'a>)> {
        ancestors(name)
            .filter_map(|domain| self.homes.get_key_value(domain))
            .map(|(&domain, home)| (domain, home))
    }

    /// The owned zones in which a cluster would have made this record too.
    fn sources(&self, record: &Record) -> Vec<&'a Resource> {
        let homes = self
            .above(name(record))
            .filter(|(domain, _)| is_made_by_cluster(record, domain));
        homes
            .flat_map(|(_, home)| home.owned.iter().copied())
            .collect()
    }

    fn holders(&self, record: &Record) -> Option<Vec<&'a Holder>> {
        let each: Option<Vec<_>> = record
            .rrdatas
            .iter()
            .map(|ip| self.by_ip.get(ip.as_str()))
            .collect();
        Some(
            each.filter(|each| !each.is_empty())?
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    fn is_settled(&self, record: &Record) -> bool {
        self.holders(record)
            .is_some_and(|holders| holders.iter().all(|holder| holder.is_traceable))
    }

    fn in_shared(&self, clusters: &Clusters, zone: &Resource, record: &Record) -> Option<Resource> {
        if !matches!(type_of(record), "A" | "AAAA") {
            return None;
        }
        let entry =
            || records::describe(self.cloud, &zone.key, record).goes_before(zone.key.clone());
        match self.cloud.site.domain() {
            Some(domain) if !has_usual_name(record, domain) => None,
            Some(_)
                if zone
                    .tags
                    .iter()
                    .all(|(key, _)| clusters.other_in(key).is_none()) =>
            {
                Some(entry().entry_in_shared(
                    zone.key.clone(),
                    "it is the cluster's record in a shared zone",
                ))
            }
            Some(_) => Some(self.by_address(entry(), record, true)),
            // The cluster's domain is unknown, so `api` under the zone's may be anyone's.
            None => starts_like_a_clusters(record)
                .then(|| self.by_address(entry(), record, has_usual_name(record, domain(zone)))),
        }
    }

    fn in_public(&self, zone: &Resource, record: &Record) -> Option<Resource> {
        let homes = self
            .above(name(record))
            .filter(|(_, home)| home.is_a_clusters || starts_like_a_clusters(record));
        let homes: Vec<_> = homes.collect();
        let has_our_name = homes
            .iter()
            .any(|(domain, _)| is_made_by_cluster(record, domain));
        if homes.is_empty() || !(has_our_name || self.holders(record).is_some()) {
            return None;
        }
        // The private zone is how a later run would find this record.
        let private = homes
            .iter()
            .flat_map(|(_, home)| home.owned.iter().chain(&home.shared));
        let twin = records::describe(self.cloud, &zone.key, record);
        Some(self.by_address(
            private.fold(twin, |twin, zone| twin.goes_before(zone.key.clone())),
            record,
            has_our_name,
        ))
    }

    fn by_address(&self, mut resource: Resource, record: &Record, has_our_name: bool) -> Resource {
        let targets = values(record).join(", ");
        if has_our_name {
            resource = resource.resembles_ours(format!(
                "it has our name, but nothing shows that {targets} is ours"
            ));
        }
        match self.holders(record) {
            Some(all) => resource.derived_from(
                all.iter().map(|it| it.key.clone()),
                format!("it points at our {targets}"),
            ),
            None => resource,
        }
    }
}

/// `a.b.`, then `b.`.
fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once('.')?.1))
        .filter(|name| !name.is_empty())
}

fn content(record: &Record) -> (&str, &str, Vec<&str>) {
    (name(record), type_of(record), values(record))
}

fn within<'r>(record: &'r Record, domain: &str) -> Option<&'r str> {
    name(record).strip_suffix(domain)?.strip_suffix('.')
}

fn has_usual_name(record: &Record, domain: &str) -> bool {
    within(record, domain).is_some_and(|name| USUAL_NAMES.contains(&name))
}

/// Each further ingress controller adds a wildcard. Any other record in a private zone is a person's, who may
/// have copied it from the public zone because the private one hides that.
fn is_made_by_cluster(record: &Record, domain: &str) -> bool {
    has_usual_name(record, domain)
        || within(record, domain).is_some_and(|name| name.starts_with("*."))
}

fn starts_like_a_clusters(record: &Record) -> bool {
    matches!(
        name(record).split('.').next(),
        Some("api" | "api-int" | "*")
    )
}
