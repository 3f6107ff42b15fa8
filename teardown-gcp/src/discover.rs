//! Lists all services side by side, then adds the evidence that spans them.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use teardown_core::{Context, Gap, Key, Resource, Result, Sink};

use crate::{
    cloud::Cloud,
    clusters::Clusters,
    compute::{Listing, Witnesses, kinds},
    dns::{self, records::RECORD},
    filestore,
    iam::{self, bindings},
    storage,
};

/// A record left behind must not point at an address that anyone could then reserve.
const HELD_FOR_DNS: &[&str] = &[dns::ZONE, RECORD, kinds::ADDRESS, kinds::RULE];

pub(crate) async fn discover(cloud: &Cloud, cx: &Context, sink: &Sink) {
    let (site, services) = (&cloud.site, Services { cx, sink });
    let zones = BTreeSet::from([site.project(), site.dns_project()])
        .into_iter()
        .map(|project| services.list(dns::ZONE, HELD_FOR_DNS, dns::list(cloud, cx, project)));
    let roles = [site.project()]
        .into_iter()
        .chain(site.host_project())
        .map(|project| {
            services.list(
                bindings::BINDINGS,
                &[iam::ACCOUNT],
                bindings::list(cloud, cx, project),
            )
        });
    let (mut compute, zones, roles, accounts, buckets, shares) = futures::join!(
        Listing::read(cloud, cx, sink),
        join_all(zones.collect::<Vec<_>>()),
        join_all(roles.collect::<Vec<_>>()),
        services.list(iam::ACCOUNT, &[bindings::BINDINGS], iam::list(cloud, cx)),
        services.list(storage::BUCKET, &[], storage::list(cloud, cx)),
        services.list(
            filestore::INSTANCE,
            &[kinds::NETWORK],
            filestore::list(cloud, cx, sink)
        ),
    );
    let zones = zones.concat();

    let mut clusters = Clusters::selected(site, cx.selector());
    let labelled = zones
        .iter()
        .chain(&buckets)
        .chain(&shares)
        .map(|resource| &resource.tags);
    compute
        .labels()
        .chain(labelled)
        .for_each(|labels| clusters.learn(labels));
    compute.read_members(cloud, cx, sink, &clusters).await;
    let by_ip = compute.by_ip(cloud, &clusters);
    let records = services
        .list(
            RECORD,
            HELD_FOR_DNS,
            dns::twins::find(cloud, cx, &clusters, &zones, &by_ip),
        )
        .await;

    let witnesses = witnesses(cloud, &clusters, &compute, &zones, &accounts);
    compute.report(cloud, cx, sink, &clusters, &witnesses);
    // With accounts skipped, every one would look deleted, and lose its roles.
    if !cx.skips(iam::ACCOUNT) {
        let existing: HashSet<_> = accounts.iter().map(|account| account.key.clone()).collect();
        for roles in roles.concat() {
            sink.found(bindings::add_evidence(cloud, &clusters, &existing, roles));
        }
    }
    accounts
        .into_iter()
        .for_each(|account| sink.found(iam::add_evidence(&clusters, account)));
    records.into_iter().for_each(|record| sink.found(record));
    for resource in zones.into_iter().chain(buckets).chain(shares) {
        let (key, place) = (
            resource.key.clone(),
            storage::location(&resource).to_owned(),
        );
        sink.found(if cx.selects(&resource.tags) {
            resource
        } else {
            clusters.by_name(resource, &place, key.id())
        });
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Services<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) sink: &'a Sink,
}

impl Services<'_> {
    /// A failure becomes a gap that holds only the kinds in `holds`.
    pub(crate) async fn list(
        self,
        kind: &str,
        holds: &[&str],
        listing: impl Future<Output = Result<Vec<Resource>>>,
    ) -> Vec<Resource> {
        // A skipped kind may still have the keep mark or the date that spares a whole owner.
        if self.cx.skips(kind) && !self.cx.is_census() {
            return Vec::new();
        }
        listing.await.unwrap_or_else(|error| {
            self.sink
                .gap(Gap::new(kind, error).holding_only(holds.iter().copied()));
            Vec::new()
        })
    }
}

fn witnesses(
    cloud: &Cloud,
    clusters: &Clusters,
    compute: &Listing,
    zones: &[Resource],
    accounts: &[Resource],
) -> Witnesses {
    let accounts: HashMap<_, _> = accounts
        .iter()
        .filter_map(|account| Some((iam::cluster_of(clusters, account)?, &account.key)))
        .collect();
    let zones: HashSet<_> = zones.iter().map(|zone| &zone.key).collect();
    let last_resorts = compute.last_resorts(cloud, clusters);
    let of = |id: &str| {
        // These two are cited even when they are not listed, since the engine remembers what it has deleted.
        let network = Key::new(kinds::NETWORK, "", &format!("{id}-network"));
        let zone = cloud.key(
            dns::ZONE,
            cloud.site.dns_project(),
            "",
            &format!("{id}-private-zone"),
        );
        let last = accounts
            .get(id)
            .or_else(|| last_resorts.get(id).filter(|_| !zones.contains(&zone)));
        (
            id.to_owned(),
            [network, zone]
                .into_iter()
                .chain(last.map(|&key| key.clone()))
                .collect(),
        )
    };
    clusters.ours().map(of).collect()
}
