//! States the links between resources, and the evidence by which an untagged one may be ours.

use std::collections::{HashMap, HashSet};

use teardown_core::{Data, Key, Resource};

use super::{
    inventory::{Found, Inventory},
    networks,
};
use crate::{
    id,
    links::{self, Hold},
    marks,
    provider::DELETE_MANAGED,
    types::{
        self, ADDRESS, AKS, ARO, DISK, INTERFACE, MACHINE, SCALE_SET, STORAGE_ACCOUNT, VAULT,
        ZONE_LINK,
    },
};

/// Each link as its source, its hold, and the listed resource at its other end.
fn all(inventory: &Inventory<'_>) -> Vec<(Key, Hold, Key)> {
    let mut all = Vec::new();
    for (key, found) in &inventory.found {
        for link in &found.links {
            // A child's link to its parent adds nothing to what its id already says.
            let target = inventory
                .resolve(&link.target)
                .filter(|it| !id::is_within(key.id(), it.id()));
            let hold = |target: &Key| {
                if *target == link.target {
                    link.hold
                } else {
                    link.hold.max(Hold::Uses)
                }
            };
            all.extend(target.map(|target| (key.clone(), hold(&target), target)));
        }
    }
    all.dedup();
    all
}

/// Its own manager, or else its group's.
pub(super) fn manager_of(inventory: &Inventory<'_>, found: &Found) -> Option<Key> {
    let group = id::group_of(&found.resource.key).and_then(|it| inventory.found.get(&it));
    let manager = found.manager().or_else(|| group?.manager())?;
    Some(inventory.resolve(&manager).unwrap_or(manager)).filter(|it| *it != found.resource.key)
}

/// Whether `user` keeps a part of it by staying. A part with our tag was only lent to what is shared or someone else's.
fn may_need(inventory: &Inventory<'_>, user: &Key, part: &Key) -> bool {
    let (cx, tags) = (inventory.cx, |key: &Key| {
        &inventory.found[key].resource.tags
    });
    let is_lent = marks::selects_as_owned(cx, tags(part)) && marks::name_another(cx, tags(user));
    cx.shared_marks(tags(user)).is_empty() && !is_lent
}

pub(super) fn add_links(inventory: &mut Inventory<'_>) {
    for (source, hold, target) in all(inventory) {
        if networks::goes_by_subnet_link(inventory, &source, &target) {
            continue;
        }
        // A network that stays goes on needing the names in a zone that is linked to it.
        if source.kind() == ZONE_LINK && may_need(inventory, &target, &source) {
            inventory.edit(&source, |it| it.needed_by(target.clone()));
        }
        inventory.edit(&source, |it| match hold {
            Hold::TakesAlong => it.takes_along(target),
            Hold::Uses => it.uses(target),
            Hold::Needs => it.needs(target.clone()).goes_before(target),
        });
    }
    let keys: Vec<Key> = inventory.found.keys().cloned().collect();
    let with_a_host = keys
        .iter()
        .filter(|it| [VAULT, STORAGE_ACCOUNT].contains(&it.kind()));
    let by_host: HashMap<_, _> = with_a_host
        .map(|it| ((it.kind(), id::name(it).to_owned()), it))
        .collect();
    for key in &keys {
        let named = links::hosts(&inventory.found[key].body["properties"]);
        for &target in named
            .iter()
            .filter_map(|it| by_host.get(it))
            .filter(|it| **it != key)
        {
            // Azure would not refuse, but data that a vault's key encrypts is lost with it.
            inventory.edit(key, |it| match target.kind() {
                VAULT if types::of(key.kind()).version.is_some() => it.uses(target.clone()),
                _ => it.needs(target.clone()),
            });
        }
    }
    for key in keys {
        if let Some(manager) = manager_of(inventory, &inventory.found[&key]) {
            let is_its_own = inventory.found[&key].manager().is_some();
            inventory.edit(&key, |it| match is_its_own {
                true => it
                    .managed_by(manager.clone(), DELETE_MANAGED)
                    .goes_with(manager),
                false => it.managed_by(manager, DELETE_MANAGED),
            });
        }
        if let Some(parent) = id::parent(&key).and_then(|it| inventory.resolve(&it)) {
            let is_needed = may_need(inventory, &parent, &key);
            inventory.edit(&key, |it| match types::holds_its_parent(key.kind()) {
                true if is_needed => it.uses(parent.clone()).needed_by(parent),
                true => it.uses(parent),
                false => it.goes_with(parent),
            });
        }
    }
}

struct Claim {
    derived: Key,
    evidence: Key,
    reason: String,
    /// It holds only while listings say so, since what outlives its evidence may have been rescued.
    is_passing: bool,
}

impl Claim {
    fn new(derived: &Key, evidence: &Key, reason: &str) -> Self {
        Self {
            derived: derived.clone(),
            evidence: evidence.clone(),
            reason: reason.replace("{}", evidence.kind()),
            is_passing: false,
        }
    }

    fn passing(self) -> Self {
        Self {
            is_passing: true,
            ..self
        }
    }
}

fn claims_by_links(inventory: &Inventory<'_>) -> Vec<Claim> {
    let is_in_our_group = |key: &Key| {
        let group = id::group_of(key).filter(|it| inventory.ours.contains(it));
        group
            .and_then(|it| inventory.found.get(&it))
            .is_some_and(|it| {
                !inventory.cx.keeps(&it.resource)
                    && !marks::name_another(inventory.cx, &it.resource.tags)
            })
    };
    let is_tagged =
        |key: &Key| marks::selects_as_owned(inventory.cx, &inventory.found[key].resource.tags);
    let data = |key: &Key| types::of(key.kind()).data();
    let mut claims = Vec::new();
    for (source, hold, target) in all(inventory) {
        if hold == Hold::TakesAlong {
            claims.push(Claim::new(&target, &source, "it goes with our {}").passing());
        } else if hold == Hold::Uses
            && is_in_our_group(&target)
            && (data(&target) == Data::None || target.kind() == DISK)
        {
            claims.push(Claim::new(
                &target,
                &source,
                "it is in our group, and our {} uses it",
            ));
        }
        // A resource with data or disks is not ours merely because it points at one of ours, since someone else's can
        // do that too.
        let has_data =
            data(&source) != Data::None || [MACHINE, SCALE_SET, AKS, ARO].contains(&source.kind());
        if hold == Hold::Uses && is_in_our_group(&source) && is_tagged(&target) && !has_data {
            claims.push(Claim::new(
                &source,
                &target,
                "it is in our group, and uses our {}",
            ));
        }
    }
    claims
}

fn claims_by_place(inventory: &Inventory<'_>) -> Vec<Claim> {
    let is_a_clusters = |group: &Key| {
        let is_marked = inventory
            .found
            .get(group)
            .is_some_and(|it| marks::is_a_clusters(&it.resource.tags));
        is_marked || is_installers(inventory, group)
    };
    let mut claims = Vec::new();
    for (key, found) in &inventory.found {
        if let Some(parent) = id::parent(key).and_then(|it| inventory.resolve(&it)) {
            claims.push(Claim::new(key, &parent, "it is part of our {}"));
        }
        let is_managers_work =
            found.manager().is_some() || types::of(key.kind()).data() != Data::Store;
        if let Some(manager) = manager_of(inventory, found).filter(|_| is_managers_work) {
            claims.push(Claim::new(key, &manager, "our {} manages it").passing());
        }
        let group = id::group_of(key).filter(|_| marks::is_by_a_controller(&found.resource.tags));
        if let Some(group) = group.filter(is_a_clusters) {
            claims.push(Claim::new(
                key,
                &group,
                "a controller made it in our cluster's group",
            ));
        }
    }
    claims
}

fn is_installers(inventory: &Inventory<'_>, group: &Key) -> bool {
    inventory
        .azure
        .cluster
        .as_ref()
        .is_some_and(|it| it.group == group.scope())
}

/// Cites evidence outwards from what has our tags, so that no two resources vouch for each other.
pub(super) fn derive(inventory: &mut Inventory<'_>) {
    let mut open = claims_by_links(inventory);
    open.extend(claims_by_place(inventory));
    open.retain(|it| {
        let resource = &inventory.found[&it.derived].resource;
        !inventory.cx.selects(&resource.tags) && resource.cited().next().is_none()
    });
    loop {
        let (due, rest): (Vec<_>, Vec<_>) = open
            .into_iter()
            .partition(|it| inventory.ours.contains(&it.evidence));
        open = rest;
        if due.is_empty() {
            return;
        }
        let settled: HashSet<&Key> = due.iter().map(|it| &it.derived).collect();
        open.retain(|it| !settled.contains(&it.derived));
        for Claim {
            derived,
            evidence,
            reason,
            is_passing,
        } in due
        {
            inventory.edit(&derived, |it| match is_passing {
                true => it.derived_while([evidence], reason),
                false => it.derived_from([evidence], reason),
            });
            if !marks::name_another(inventory.cx, &inventory.found[&derived].resource.tags) {
                inventory.ours.insert(derived);
            }
        }
    }
}

/// Outside our groups, being used by our resources proves nothing. The resources that would be left unused are
/// reported.
pub(super) fn name_what_is_left(inventory: &mut Inventory<'_>) {
    let mut doubts: Vec<(Key, String)> = Vec::new();
    for (source, _, target) in all(inventory) {
        if inventory.ours.contains(&source) && [DISK, INTERFACE, ADDRESS].contains(&target.kind()) {
            doubts.push((
                target,
                format!("our {} uses it, but it has no tag of ours", source.kind()),
            ));
        }
    }
    for (key, found) in &inventory.found {
        let group = id::group_of(key).filter(|it| is_installers(inventory, it));
        if group.is_some() && marks::is_by_a_controller(&found.resource.tags) {
            doubts.push((key.clone(), "a controller made it in the cluster's group, which is not marked as the cluster's own".into()));
        }
    }
    for (key, doubt) in doubts {
        if !inventory.ours.contains(&key) {
            inventory.edit(&key, |it: Resource| it.resembles_ours(doubt));
        }
    }
}
