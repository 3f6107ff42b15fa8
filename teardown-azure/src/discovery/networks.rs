//! The links between a shared network and our resources, and the links that block our own network permanently.

use std::collections::BTreeSet;

use serde_json::Value;
use teardown_core::{Error, ErrorKind, Key, Resource};

use super::{inventory::Inventory, ties};
use crate::{
    client::items,
    id,
    subnets::{self, PROPERTIES},
    types::{NETWORK, ROUTE_TABLE},
};

fn subnets_of(network: &Value) -> impl Iterator<Item = (Key, &Value)> {
    let all = items(&network["properties"]["subnets"]).iter();
    all.filter_map(|it| Some((id::key(it["id"].as_str()?)?, it)))
}

/// The links that have to be cut, each with its subnet and its target.
///
/// They lead from a shared network to what may be ours, or from ours to the route table of an AKS cluster in it.
fn links_of(inventory: &Inventory<'_>, network: &Key) -> Vec<(Key, Resource, Key)> {
    let found = &inventory.found[network];
    if network.kind() != NETWORK {
        return Vec::new();
    }
    let is_shared = !inventory.cx.shared_marks(&found.resource.tags).is_empty();
    let is_a_guests = |target: &Key| {
        let is_managed = inventory
            .found
            .get(target)
            .is_some_and(|it| ties::manager_of(inventory, it).is_some());
        target.kind() == ROUTE_TABLE
            && is_managed
            && target.scope() != network.scope()
            && inventory.is_in_ours(network)
    };
    let mut links = Vec::new();
    for (subnet, body) in subnets_of(&found.body) {
        let all = PROPERTIES
            .iter()
            .filter_map(|it| subnets::link(&subnet, body, it));
        let ours = all.filter(|(_, target)| {
            inventory.is_in_ours(target) && (is_shared || is_a_guests(target))
        });
        links.extend(ours.map(|(link, target)| (subnet.clone(), link, target)));
    }
    links
}

/// Whether a link of its own stands in for the network's use of `target`.
pub(super) fn goes_by_subnet_link(inventory: &Inventory<'_>, source: &Key, target: &Key) -> bool {
    links_of(inventory, source)
        .iter()
        .any(|(_, _, it)| it == target)
}

pub(super) fn add_subnet_links(inventory: &mut Inventory<'_>) {
    let networks: Vec<Key> = inventory
        .of_kind(NETWORK)
        .map(|it| it.resource.key.clone())
        .collect();
    for network in networks {
        let mut last: Option<Key> = None;
        for (subnet, link, target) in links_of(inventory, &network) {
            let mut link = link
                .uses(target.clone())
                .needed_by(target.clone())
                .derived_from([target], "it ties a subnet to something of ours")
                .entry_of(network.clone())
                // The network's mark is how a later run would find it.
                .goes_before(network.clone());
            // Any other user of the subnet would lose its outbound route, or its firewall.
            let linked = inventory
                .found
                .iter()
                .filter(|(_, it)| it.links.iter().any(|it| it.target == subnet));
            let mut users: BTreeSet<Key> = linked.map(|(key, _)| key.clone()).collect();
            let body = subnets_of(&inventory.found[&network].body).find(|(key, _)| *key == subnet);
            for user in body.into_iter().flat_map(|(_, body)| subnets::users(body)) {
                match id::key(user)
                    .and_then(|it| inventory.resolve(&it))
                    .filter(|it| *it != network)
                {
                    Some(listed) => drop(users.insert(listed)),
                    None => link = link.with_obstacle(subnets::has_a_stranger(user)),
                }
            }
            for user in users {
                link = match inventory.ours.contains(&user) {
                    true => link.needed_by(user),
                    false => link.used_by(user),
                };
            }
            // A network takes one change at a time.
            if let Some(earlier) = last.replace(link.key.clone()) {
                link = link.goes_after(earlier);
            }
            inventory.add_entry(link, Value::Null);
        }
    }
}

/// A service can leave its link on a subnet when it goes. Waiting does not clear that.
pub(super) fn find_dead_services(inventory: &mut Inventory<'_>) {
    let subscription = &inventory.azure.client.subscription;
    let is_dead = |link: &&Value| match link["properties"]["link"].as_str().and_then(id::key) {
        Some(user) => {
            id::is_within(user.id(), subscription) && !inventory.index.contains_key(&user)
        }
        None => {
            let of_type = link["properties"]["linkedResourceType"]
                .as_str()
                .unwrap_or_default();
            !inventory.index.values().any(|it| {
                it["type"]
                    .as_str()
                    .is_some_and(|it| it.eq_ignore_ascii_case(of_type))
            })
        }
    };
    let mut stuck = Vec::new();
    for network in inventory
        .of_kind(NETWORK)
        .filter(|it| inventory.ours.contains(&it.resource.key))
    {
        for (subnet, body) in subnets_of(&network.body) {
            if let Some(link) = items(&body["properties"]["serviceAssociationLinks"])
                .iter()
                .find(is_dead)
            {
                let service = link["properties"]["linkedResourceType"]
                    .as_str()
                    .unwrap_or("a service");
                let cause = format!(
                    "its subnet {} is linked to {service}, whose resource is not listed",
                    id::name(&subnet)
                );
                let hint = "If the link does not clear by itself, only that service or Azure Support can remove it.";
                stuck.push((
                    network.resource.key.clone(),
                    Error::new(ErrorKind::Stuck, cause).with_hint(hint),
                ));
            }
        }
    }
    for (network, error) in stuck {
        inventory.bar(&network, error);
    }
}
