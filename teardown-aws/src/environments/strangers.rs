//! Reads those of other people's resources that may use ours, though their listing does not show it.

use std::collections::{BTreeMap, BTreeSet};

use teardown_core::{Error, Gap, Key, Resource};

use super::{kinds::function::IS_IMAGE, names::*, service::why_unreadable};
use crate::{
    discovery::Inventory,
    errors::is_out_of_reach,
    kinds::{self, Found, Query},
};

pub(super) async fn read_hidden_users(inventory: &mut Inventory<'_>) {
    for key in hidden_users(inventory) {
        let aws = inventory.aws.session(inventory.cx, key.scope());
        let ids = [key.id().to_owned()];
        match kinds::handler(key.kind())
            .list(&aws, Query::Ids(&ids))
            .await
        {
            Ok(found) => drop(inventory.add_all(found)),
            Err(error) if is_out_of_reach(&error) => warn(inventory, &key, &key.to_string(), error),
            Err(error) => inventory.sink.gap(
                Gap::new(key.kind(), error)
                    .within(key.scope())
                    .holding_only(ALL_AND_IDENTITIES.iter().copied()),
            ),
        }
    }
}

fn hidden_users(inventory: &Inventory<'_>) -> Vec<Key> {
    let aws = inventory.aws.session(inventory.cx, "");
    let all = || inventory.found.values().map(|it| &it.resource);
    let ours: BTreeSet<&str> = all()
        .filter(|it| aws.may_be_ours(it))
        .map(|it| it.key.kind())
        .collect();
    let running = all().filter(|it| [ECS_SERVICE, TASK].contains(&it.key.kind()));
    let run: BTreeSet<&Key> = running.flat_map(Resource::used).collect();
    let may_use_ours = |it: &&Resource| match it.key.kind() {
        TABLE | TOPIC => ours.contains(KEY),
        FUNCTION => ours.contains(REPOSITORY) && it.data[IS_IMAGE] == true,
        TASK_DEFINITION => !ours.is_empty() && run.contains(&it.key),
        _ => false,
    };
    let unread = inventory
        .unread
        .iter()
        .filter(|it| !inventory.found.contains_key(&it.key));
    unread
        .filter(may_use_ours)
        .map(|it| it.key.clone())
        .collect()
}

/// One warning for each kind.
pub(super) fn name_the_unreadable(inventory: &Inventory<'_>) {
    let mut by_kind = BTreeMap::new();
    for found in inventory.found.values() {
        if let Some(error) = why_unreadable(found) {
            let key = &found.resource.key;
            by_kind.entry(key.kind()).or_insert((key, error, 0)).2 += 1;
        }
    }
    for (key, error, count) in by_kind.into_values() {
        let which = match count {
            1 => key.to_string(),
            _ => format!("{key} and {} more", count - 1),
        };
        warn(inventory, key, &which, error.clone());
    }
}

/// A table shows its key only when it is read, and without that key its data is lost.
fn warn(inventory: &Inventory<'_>, key: &Key, which: &str, error: Error) {
    let aws = inventory.aws.session(inventory.cx, "");
    let is_ours = |it: &Found| aws.may_be_ours(&it.resource);
    match key.kind() == TABLE && inventory.of_kind(KEY).any(is_ours) {
        true => inventory
            .sink
            .gap(Gap::new(TABLE, error).holding_only([KEY, STACK])),
        false => inventory.sink.note(format!(
            "{which} could not be read, and may be ours or may use one of our resources: {error}"
        )),
    }
}
