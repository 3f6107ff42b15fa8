//! The records that kops and its DNS controller make in the user's zone.

use teardown_core::{Context, Key, Resource, Result};
use teardown_openshift::dns::plain;

use super::{domain, records, twins};
use crate::{
    cloud::Cloud,
    clusters::Clusters,
    compute::{Listing, Witnesses},
};

/// What comes before the cluster's name, with dashes for dots.
const PREFIXES: [&str; 4] = [
    "api-",
    "api-internal-",
    "bastion-",
    "kops-controller-internal-",
];
/// What a record points at until the cluster first runs.
const PLACEHOLDER: &str = "203.0.113.123";

/// As in a cluster's label.
fn dashed(name: &str) -> String {
    plain(name).replace('.', "-")
}

pub(crate) async fn find(
    cloud: &Cloud,
    cx: &Context,
    clusters: &Clusters,
    zones: &[Resource],
    compute: &Listing,
    witnesses: &Witnesses,
) -> Result<Vec<Resource>> {
    let kops = clusters.kops();
    let has_a_cluster = |zone: &Resource| {
        let domain = dashed(domain(zone));
        kops.ours().any(|cluster| cluster.ends_with(&domain))
    };
    let holders = compute.kops_addresses(cloud, clusters);
    let mut found = Vec::new();
    for (zone, set) in twins::read(cloud, cx, zones, has_a_cluster).await? {
        let name = dashed(records::name(&set));
        let mut named = PREFIXES
            .iter()
            .filter_map(|prefix| name.strip_prefix(prefix));
        let Some(cluster) = named.find(|it| kops.is_ours(it) && records::type_of(&set) == "A")
        else {
            continue;
        };
        let record = records::describe(cloud, &zone.key, &set)
            .resembles_ours("it has the name of one of our records, but points elsewhere");
        let values = records::values(&set);
        let ours: Option<Vec<Key>> = values
            .iter()
            .map(|&ip| holders.get(&(cluster, ip)).map(|&it| it.clone()))
            .collect();
        found.push(match ours {
            _ if values == [PLACEHOLDER] => {
                witnesses.cite_kops(record, cluster, "it is kops's placeholder for the cluster")
            }
            Some(ours) => {
                let record = ours.iter().cloned().fold(record, Resource::needed_by);
                record.derived_from(ours, "it has the cluster's name, and points at the cluster")
            }
            None => record,
        });
    }
    Ok(found)
}
