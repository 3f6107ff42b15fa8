//! Reports the places where an empty list may be caused by missing rights.

use teardown_core::{Error, ErrorKind, Gap, Key, Owner, Result};

use super::inventory::Inventory;
use crate::{
    Metadata, id, links, marks,
    rights::Grants,
    types::{ADDRESS, APPLICATION, GROUP, IDENTITY, PRIVATE_ZONE},
};

/// The kind of the gap for what the caller has no right to see.
pub(crate) const UNREADABLE: &str = "unreadable";

/// What a cluster has in other groups can be found again only through these.
const PROOFS: [&str; 4] = [ADDRESS, PRIVATE_ZONE, IDENTITY, GROUP];

/// What a cluster has in its own group.
const OF_A_CLUSTER: [&str; 10] = [
    "Microsoft.Resources/subscriptions/resourceGroups",
    "Microsoft.Compute/virtualMachines",
    "Microsoft.Compute/disks",
    "Microsoft.Network/networkInterfaces",
    "Microsoft.Network/loadBalancers",
    "Microsoft.Network/publicIPAddresses",
    "Microsoft.Network/virtualNetworks",
    "Microsoft.Network/networkSecurityGroups",
    "Microsoft.Network/privateDnsZones",
    "Microsoft.Storage/storageAccounts",
];
const OF_A_DOMAIN: [&str; 3] = [
    "Microsoft.Network/dnszones",
    "Microsoft.Network/dnszones/A",
    "Microsoft.Network/dnszones/CNAME",
];
const OF_A_NETWORK: [&str; 1] = ["Microsoft.Network/virtualNetworks"];

async fn grants_at(inventory: &Inventory<'_>, scope: &str) -> Result<Grants> {
    inventory
        .azure
        .rights
        .at(&inventory.azure.client, inventory.cx, scope)
        .await
}

fn hidden(what: &str, place: &str) -> Error {
    Error::new(
        ErrorKind::Denied,
        format!(
            "the caller may not read {what} in {place}, and Azure lists only what the \
             caller may read"
        ),
    )
    .with_hint("Give the caller the Reader role there, then run again.")
}

pub(super) async fn check(inventory: &mut Inventory<'_>) {
    let everywhere = grants_at(inventory, &inventory.azure.client.subscription).await;
    let sees_all = everywhere.as_ref().is_ok_and(Grants::read_everything);
    match &inventory.azure.cluster {
        Some(cluster) if sees_all => warn_if_absent(inventory, cluster),
        Some(cluster) => {
            inventory.sink.note(
                "the caller may not read the whole subscription, so teardown searched for \
                 the cluster's tags and DNS records only where the caller has read access",
            );
            check_cluster(inventory, cluster).await;
            warn_if_absent(inventory, cluster);
        }
        None if sees_all => {}
        None => {
            let error = everywhere
                .err()
                .unwrap_or_else(|| hidden("every type", "the whole subscription"));
            let mut terms = inventory.cx.selector().owners().flat_map(Owner::terms);
            let held = if terms.any(marks::is_a_clusters) {
                &PROOFS[..]
            } else {
                &[]
            };
            inventory
                .sink
                .gap(Gap::new(UNREADABLE, error).holding_only(held.iter().copied()));
        }
    }
    if sees_all {
        return;
    }
    hold_managers_of_unseen_groups(inventory).await;
    let groups = inventory.of_kind(GROUP).map(|it| it.resource.key.clone());
    let groups: Vec<Key> = groups.filter(|it| inventory.ours.contains(it)).collect();
    for group in groups {
        let error = match grants_at(inventory, group.id()).await {
            Ok(grants) if grants.read_everything() => continue,
            Ok(_) => hidden("every type", "it"),
            Err(error) => error,
        };
        super::contents::hold_unseen(inventory, &group, error);
    }
}

async fn hold_managers_of_unseen_groups(inventory: &mut Inventory<'_>) {
    let ours = inventory
        .found
        .iter()
        .filter(|(key, _)| inventory.ours.contains(key));
    let managed =
        ours.filter_map(|(key, it)| Some((key.clone(), links::managed_group(key, &it.body)?)));
    let unseen: Vec<(Key, Key)> = managed
        .filter(|(_, group)| !inventory.found.contains_key(group))
        .collect();
    for (manager, group) in unseen {
        let error = match inventory.azure.client.get(inventory.cx, &group).await {
            Ok(None) => continue,
            _ => hidden(
                "what it would take along",
                &format!("the group {}", group.scope()),
            ),
        };
        super::contents::hold_unseen(inventory, &manager, error);
    }
}

/// The rights that made a cluster may reach no further than its groups.
async fn check_cluster(inventory: &Inventory<'_>, cluster: &Metadata) {
    let subscription = &inventory.azure.client.subscription;
    let group_id = |name: &str| format!("{subscription}/resourcegroups/{name}");
    let own = id::key(&group_id(&cluster.group)).and_then(|it| inventory.found.get(&it));
    let tagged = |key: &str| {
        own.and_then(|it| it.resource.tags.get(key))
            .filter(|it| id::is_group_name(it))
            .map(str::to_lowercase)
    };
    let dns_group = cluster
        .dns_group
        .clone()
        .or_else(|| tagged("openshift_basedomainRG"));
    let places: [(Option<String>, &[&str]); 3] = [
        (Some(cluster.group.clone()), &OF_A_CLUSTER),
        (dns_group, &OF_A_DOMAIN),
        (tagged("openshift_networkRG"), &OF_A_NETWORK),
    ];
    for (name, types) in places {
        let Some(name) = name
            .filter(|it| !it.is_empty() && !inventory.azure.groups.learnt().deleted.contains(it))
        else {
            continue;
        };
        let error = match grants_at(inventory, &group_id(&name)).await {
            Ok(grants) => types
                .iter()
                .find(|it| !grants.cover(&format!("{it}/read")))
                .map(|it| hidden(it, &format!("the group {name}"))),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => Some(error),
        };
        match error.map(|it| Gap::new(UNREADABLE, it)) {
            Some(gap) if name == cluster.group => inventory.sink.gap(gap),
            Some(gap) => inventory.sink.gap(gap.holding_only(PROOFS)),
            None => {}
        }
    }
}

/// `metadata.json` names no subscription, so the wrong one looks like a cluster that is gone.
fn warn_if_absent(inventory: &Inventory<'_>, cluster: &Metadata) {
    let has_sign = inventory.found.iter().any(|(key, it)| {
        key.scope() == cluster.group
            || inventory.cx.selects(&it.resource.tags) && key.kind() != APPLICATION
    });
    if !has_sign && !inventory.azure.groups.learnt().has_listed {
        inventory.sink.note(format!(
            "the subscription {} has no group {}. Either the cluster is gone, or it is in another subscription, which metadata.json does not record",
            inventory.azure.client.subscription.trim_start_matches("/subscriptions/"),
            cluster.group
        ));
    }
}
