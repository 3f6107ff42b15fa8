//! Ties a group to what is in it, and chooses between one delete and many.
//!
//! The choice is about speed alone. Either way, the engine holds a group unless all that it takes along may go.

use teardown_core::{Data, DataPolicy, Error, Key, LinkKind, Resource};

use super::inventory::Inventory;
use crate::{
    id, marks,
    provider::DELETE_CONTENTS,
    rights,
    types::{self, ASSIGNMENT, GROUP, SUBNET_LINK},
};

const MOST_NAMED: usize = 10;

/// Holds a group in which the caller may not see everything, unless the user has let its contents go unproven.
pub(super) fn hold_unseen(inventory: &mut Inventory<'_>, group: &Key, error: Error) {
    match inventory.cx.allows(DELETE_CONTENTS) {
        true => inventory.sink.note(format!(
            "deleting {group} may also delete resources that are not shown: {error}"
        )),
        false => inventory.bar(group, error.with_remedy(DELETE_CONTENTS)),
    }
}

/// Each group that may be ours, with what is in it.
fn our_groups(inventory: &Inventory<'_>) -> Vec<(Key, Vec<Key>)> {
    let with_members = |group: &Key| {
        let is_member = |key: &&Key| {
            key.scope() == group.scope() && ![GROUP, ASSIGNMENT, SUBNET_LINK].contains(&key.kind())
        };
        (
            group.clone(),
            inventory.found.keys().filter(is_member).cloned().collect(),
        )
    };
    let groups = inventory.of_kind(GROUP).map(|it| &it.resource.key);
    groups
        .filter(|it| inventory.ours.contains(it))
        .map(with_members)
        .collect()
}

/// What has no other evidence is named, or else is ours by the remedy.
pub(super) fn explain_the_rest(inventory: &mut Inventory<'_>) {
    for (group, members) in our_groups(inventory) {
        claim_the_rest(inventory, &group, &members);
    }
}

pub(super) async fn tie_to_groups(inventory: &mut Inventory<'_>) {
    for (group, members) in our_groups(inventory) {
        let leads_into_it = |it: &&Resource| {
            let mut others = it.cited().chain(it.links().map(|(_, other)| other));
            it.key.scope() != group.scope() && others.any(|other| other.scope() == group.scope())
        };
        let outsiders = inventory
            .found
            .values()
            .map(|it| &it.resource)
            .filter(leads_into_it)
            .map(|it| &it.key);
        let goes_whole = members
            .iter()
            .chain(outsiders)
            .chain([&group])
            .all(|it| looks_free(inventory, it))
            && may_delete(inventory, &group).await;
        let has_manager = inventory.found[&group].manager().is_some();
        for member in members {
            inventory.edit(&member, |it| match goes_whole || has_manager {
                true => it.goes_with(group.clone()),
                false => it.goes_with(group.clone()).goes_before(group.clone()),
            });
        }
    }
}

/// With the remedy, being in our group is enough evidence. A kept or foreign resource keeps its verdict.
fn claim_the_rest(inventory: &mut Inventory<'_>, group: &Key, members: &[Key]) {
    let is_unexplained = |key: &&Key| {
        let (cx, resource) = (inventory.cx, &inventory.found[*key].resource);
        let is_spoken_for = cx.selects(&resource.tags)
            || marks::name_another(cx, &resource.tags)
            || cx.keeps(resource);
        !is_spoken_for && !inventory.ours.contains(key)
    };
    let rest: Vec<&Key> = members.iter().filter(is_unexplained).collect();
    if inventory.cx.allows(DELETE_CONTENTS) {
        for member in rest {
            let reason = format!("it is in our group, and {DELETE_CONTENTS} is allowed");
            inventory.edit(member, |it: Resource| {
                it.derived_while([group.clone()], reason)
            });
            inventory.ours.insert(member.clone());
        }
    } else if !rest.is_empty() && !inventory.cx.keeps(&inventory.found[group].resource) {
        let mut names: Vec<String> = rest
            .iter()
            .take(MOST_NAMED)
            .map(|it| format!("{} {}", it.kind(), id::name(it)))
            .collect();
        names
            .extend((rest.len() > MOST_NAMED).then(|| format!("{} more", rest.len() - MOST_NAMED)));
        inventory.sink.foresee(DELETE_CONTENTS);
        inventory.sink.note(format!(
            "the group {} also holds {}. Nothing shows them to be ours; --allow {DELETE_CONTENTS} deletes them too",
            group.scope(),
            names.join(", ")
        ));
    }
}

fn looks_free(inventory: &Inventory<'_>, key: &Key) -> bool {
    let (cx, resource) = (inventory.cx, &inventory.found[key].resource);
    let data_may_go = matches!(
        (types::of(key.kind()).data(), cx.data_policy()),
        (Data::None, _) | (_, Some(DataPolicy::Delete)) | (Data::Storage, None)
    );
    inventory.ours.contains(key)
        && resource
            .links()
            .all(|(link, user)| link != LinkKind::UsedBy || inventory.ours.contains(user))
        && data_may_go
        && resource.obstacle.is_none()
        && !cx.keeps(resource)
        && !cx.skips(key.kind())
        && !marks::name_another(cx, &resource.tags)
}

async fn may_delete(inventory: &Inventory<'_>, group: &Key) -> bool {
    let azure = inventory.azure;
    let action = rights::action(group, "delete");
    for scope in [&azure.client.subscription, group.id()] {
        if azure
            .rights
            .at(&azure.client, inventory.cx, scope)
            .await
            .is_ok_and(|it| it.cover(&action))
        {
            return true;
        }
    }
    false
}
