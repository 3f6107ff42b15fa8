//! Lists all services side by side, then adds the evidence that spans them.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use teardown_core::{Gap, Key, Resource};

use crate::{
    Gcp,
    assets::Assets,
    cloud::Cloud,
    clusters::Clusters,
    compute::{Listing, Witnesses, kinds, peerings},
    dns::{self, records::RECORD},
    filestore,
    iam::{self, bindings, caller::Caller},
    kops::Kops,
    managers::{self, Managers},
    search::Search,
    services, storage,
};

/// A record left behind must not point at an address that anyone could then reserve.
const HELD_FOR_DNS: &[&str] = &[dns::ZONE, RECORD, kinds::ADDRESS, kinds::RULE];

pub(crate) async fn discover(gcp: &Gcp, search: &Search<'_>, caller: Option<&Caller>) {
    let &Search {
        cloud, cx, sink, ..
    } = search;
    let site = &cloud.site;
    let held_for_accounts = held_for_iam(search, bindings::BINDINGS);
    let zones = BTreeSet::from([site.project(), site.dns_project()])
        .into_iter()
        .map(|project| search.list(dns::ZONE, HELD_FOR_DNS, dns::list(cloud, cx, project)));
    let (mut compute, zones, roles, accounts, buckets, shares, mut managed, assets) = futures::join!(
        Listing::read(search),
        join_all(zones.collect::<Vec<_>>()),
        list_roles(search),
        search.list(iam::ACCOUNT, &held_for_accounts, iam::list(cloud, cx)),
        search.list(storage::BUCKET, &[], storage::list(cloud, cx)),
        search.list(
            filestore::INSTANCE,
            &[kinds::NETWORK, kinds::PEERING],
            filestore::list(search)
        ),
        services::Listing::read(search, &gcp.locations),
        Assets::read(search),
    );
    let zones = zones.concat();
    managed
        .add_dataproc(
            search,
            &gcp.locations,
            compute.labels(),
            assets.regions_of(services::DATAPROC),
        )
        .await;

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
    let managers = gcp.remember(Managers::new(search, &managed, &compute));
    compute.read_members(search, &clusters, &managers).await;
    let witnesses = Witnesses {
        by_id: witnesses(cloud, &clusters, &compute, &zones, &accounts),
        kops: compute.kops_witnesses(&clusters),
    };
    let records = async {
        let twins = dns::twins::find(cloud, cx, &clusters, &zones, &compute).await?;
        let of_kops = dns::kops::find(cloud, cx, &clusters, &zones, &compute, &witnesses).await?;
        Ok([twins, of_kops].concat())
    };
    search
        .list(RECORD, HELD_FOR_DNS, records)
        .await
        .into_iter()
        .for_each(|record| sink.found(record));

    let managed: Vec<Resource> = managed.into_resources().chain(shares).collect();
    let on_networks = compute
        .report(search, &clusters, &witnesses)
        .into_iter()
        .map(|it| peerings::add_users(search, &managed, it));
    managers
        .bind_all(cx, on_networks.collect())
        .into_iter()
        .for_each(|it| sink.found(it));

    let has_account = |part: &str| {
        let mut ours = accounts
            .iter()
            .filter(|it| iam::cluster_of(&clusters, it).is_some());
        ours.any(|it| it.name.as_deref().is_some_and(|name| name.contains(part)))
    };
    let has_sign = |kind: &str, place: Option<&str>| match kind {
        _ if assets.has(kind, place) => true,
        // The installer gives the accounts that it makes for nodes a role in the host project.
        bindings::BINDINGS => has_account("-master-node") || has_account("-worker-node"),
        filestore::INSTANCE => {
            has_account("-filestore") || compute.has_filestore_peering(&clusters)
        }
        _ => compute.refers_to_unlisted(search, &clusters, kind),
    };
    search.settle(has_sign);
    assets.report(search).await;

    // With accounts skipped, every one would look deleted, and lose its roles.
    if !cx.skips(iam::ACCOUNT) {
        let existing: HashSet<_> = accounts.iter().map(|account| account.key.clone()).collect();
        for roles in roles {
            sink.found(bindings::add_evidence(
                cloud, &clusters, &witnesses, &existing, roles,
            ));
        }
    }
    for account in accounts {
        let account = iam::add_evidence(&clusters, &witnesses, account);
        sink.found(iam::caller::guard(caller, account));
    }
    buckets
        .iter()
        .for_each(|bucket| managers::warn_of_manager(cx, sink, bucket));
    for resource in zones.into_iter().chain(buckets).chain(managed) {
        let (key, place) = (
            resource.key.clone(),
            storage::location(&resource).to_owned(),
        );
        let has_only_labels = services::by_kind(key.kind()).is_some();
        sink.found(if has_only_labels || cx.selects(&resource.tags) {
            resource
        } else {
            clusters.by_name(resource, &place, key.id())
        });
    }
}

/// What a gap in the accounts or the roles holds, besides the `other` of those two.
fn held_for_iam(search: &Search<'_>, other: &'static str) -> Vec<&'static str> {
    match Kops::selected(search.cx.selector()).ours().next() {
        // kops's names prove nothing once every resource with its label is gone.
        Some(_) => vec![other, kinds::TEMPLATE, kinds::DISK],
        None => vec![other],
    }
}

/// With accounts of the user's own, OpenShift asks for no access to the policy of a shared VPC's host.
async fn list_roles(search: &Search<'_>) -> Vec<Resource> {
    let &Search { cloud, cx, .. } = search;
    let in_host = async {
        let Some(host) = cloud.site.host_project() else {
            return Ok(Vec::new());
        };
        match bindings::list(cloud, cx, host).await {
            Err(error) if search.is_beyond_the_installer(&error) => {
                let gap = Gap::new(bindings::BINDINGS, error).holding_only([iam::ACCOUNT]);
                search.pass_over(format!("the roles in project {host}"), gap);
                Ok(Vec::new())
            }
            listed => listed,
        }
    };
    let held = held_for_iam(search, iam::ACCOUNT);
    let at_home = bindings::list(cloud, cx, cloud.site.project());
    let (at_home, in_host) = futures::join!(
        search.list(bindings::BINDINGS, &held, at_home),
        search.list(bindings::BINDINGS, &held, in_host),
    );
    [at_home, in_host].concat()
}

fn witnesses(
    cloud: &Cloud,
    clusters: &Clusters,
    compute: &Listing,
    zones: &[Resource],
    accounts: &[Resource],
) -> HashMap<String, Vec<Key>> {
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
