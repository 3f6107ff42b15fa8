//! Links and evidence that need two listings to see.

use std::collections::{HashMap, HashSet};

use teardown_core::{Key, Resource};

use super::Inventory;
use crate::kinds::{AUTO_SCALING_GROUP, Found, ec2::*, efs};

pub(super) fn link(inventory: &mut Inventory<'_>) {
    link_access_points(inventory);
    link_main_route_tables(inventory);
    let mut gateways = HashMap::new();
    let mut default_groups = HashMap::new();
    let mut proofs: HashMap<Key, Vec<(Key, &str)>> = HashMap::new();
    for found in inventory.found.values() {
        let key = &found.resource.key;
        let reason = match (key.kind(), &found.vpc) {
            (INTERNET_GATEWAY, Some(vpc)) => {
                gateways.insert(vpc.clone(), key.clone());
                continue;
            }
            (SECURITY_GROUP, Some(vpc)) if found.resource.data["default"] == true => {
                default_groups.insert(key.id().to_owned(), Key::new(VPC, key.scope(), vpc));
                continue;
            }
            (INSTANCE, _) => "is deleted when our instance ends",
            (IMAGE, _) => "is the snapshot behind our image",
            (AUTO_SCALING_GROUP, _) => "belongs to our Auto Scaling group",
            _ => continue,
        };
        let is_proven = |part: &&Key| {
            key.kind() != INSTANCE || found.resource.data["ephemeral"].get(part.id()).is_some()
        };
        found.parts.iter().filter(is_proven).for_each(|part| {
            proofs
                .entry(part.clone())
                .or_default()
                .push((key.clone(), reason))
        });
    }
    let weave = |(key, found): (Key, Found)| {
        // A gateway cannot be detached while any public address in its VPC is mapped.
        let gateway = found
            .vpc
            .as_ref()
            .and_then(|vpc| gateways.get(vpc))
            .filter(|_| found.resource.data["public"] == true);
        let vpc = found.resource.data["group"]
            .as_str()
            .and_then(|group| default_groups.get(group));
        let mut proofs = proofs.remove(&key).unwrap_or_default();
        proofs.extend(vpc.map(|vpc| (vpc.clone(), "is a rule of our VPC's default group")));
        let cite = |it: Resource, (by, reason): (Key, &str)| match by.kind() {
            INSTANCE => it.derived_while([by], reason),
            _ => it.derived_from([by], reason),
        };
        let proven = |it| proofs.into_iter().fold(it, cite);
        (key, found.uses(gateway.cloned()).with(proven))
    };
    inventory.found = std::mem::take(&mut inventory.found)
        .into_iter()
        .map(weave)
        .collect();
}

/// A file system that stays keeps its access points, apart from ours on someone else's.
fn link_access_points(inventory: &mut Inventory<'_>) {
    let cx = inventory.cx;
    let is_ours =
        |it: &Found| cx.selects(&it.resource.tags) && cx.shared_marks(&it.resource.tags).is_empty();
    for point in inventory
        .found
        .values()
        .filter(|it| it.resource.key.kind() == efs::ACCESS_POINT)
    {
        let systems = point
            .resource
            .used()
            .filter_map(|system| inventory.found.get(system));
        let needing = systems
            .filter(|system| !is_ours(point) || is_ours(system))
            .map(|it| it.resource.key.clone());
        inventory.more_links.push(
            Found::new(point.resource.key.clone(), Default::default())
                .each(needing, Resource::needed_by),
        );
    }
}

/// A subnet with no table of its own needs its VPC's main one.
fn link_main_route_tables(inventory: &mut Inventory<'_>) {
    let of_kind = |kind| {
        inventory
            .found
            .values()
            .filter(move |it| it.resource.key.kind() == kind)
    };
    let associated: HashSet<&str> = of_kind(ROUTE_TABLE)
        .flat_map(|it| Found::strings(&it.resource, "subnets"))
        .collect();
    let mains = of_kind(ROUTE_TABLE).filter(|it| it.resource.data["default"] == true);
    let mains: HashMap<_, _> = mains.map(|it| (&it.vpc, &it.resource.key)).collect();
    for subnet in of_kind(SUBNET).filter(|it| !associated.contains(it.resource.key.id())) {
        let link = |&main: &&Key| {
            Found::new(subnet.resource.key.clone(), Default::default())
                .with(|it| it.needs(main.clone()))
        };
        inventory
            .more_links
            .extend(mains.get(&subnet.vpc).map(link));
    }
}
