//! Lists whatever has labels, so that the engine can find the owners in a project.

use std::collections::BTreeMap;

use teardown_core::Resource;

use crate::{
    Gcp,
    clusters::{GKE_LABEL, id_in},
    compute::{Listing, kinds::DISK},
    dns, filestore,
    search::Search,
    services, storage,
    volumes::{Volumes, looks_like_prefix},
};

pub(crate) async fn take(gcp: &Gcp, search: &Search<'_>) {
    let &Search {
        cloud, cx, sink, ..
    } = search;
    let (compute, zones, buckets, shares, managed) = futures::join!(
        Listing::read(search),
        search.list(
            dns::ZONE,
            &[],
            dns::list(cloud, cx, cloud.site.dns_project())
        ),
        search.list(storage::BUCKET, &[], storage::list(cloud, cx)),
        search.list(filestore::INSTANCE, &[], filestore::list(search)),
        services::Listing::read(search, &gcp.locations),
    );
    search.settle(|_, _| false);
    let all = compute
        .describe(cloud)
        .chain(zones)
        .chain(buckets)
        .chain(shares)
        .chain(managed.into_resources());
    let labelled: Vec<_> = all.filter(|resource| !resource.tags.is_empty()).collect();
    let volumes = volumes(&labelled);
    for resource in labelled {
        sink.found(match resource.tags.get(GKE_LABEL) {
            Some(_) => resource.kept_because("GKE manages it, so delete its cluster there"),
            None => volumes.read_label(resource),
        });
    }
}

/// Maps old volume labels to their clusters. Taken literally, the labels on a live cluster's old volumes would look
/// like a separate owner that is old and idle.
fn volumes(labelled: &[Resource]) -> Volumes {
    let keys = labelled
        .iter()
        .flat_map(|resource| resource.tags.iter().map(move |(key, _)| (key, resource)));
    let mut clusters: BTreeMap<&str, (&str, bool)> = BTreeMap::new();
    for (id, key, resource) in keys.filter_map(|(key, resource)| Some((id_in(key)?, key, resource)))
    {
        clusters.entry(id).or_insert((key, false)).1 |= resource.key.kind() != DISK;
    }
    let mut volumes = Volumes::default();
    for (id, (label, has_more_than_disks)) in clusters {
        if has_more_than_disks || !looks_like_prefix(id) {
            volumes.add(id, label);
        }
    }
    volumes
}
