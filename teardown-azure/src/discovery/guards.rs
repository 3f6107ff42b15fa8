//! Finds locks and deny assignments at plan time, so that nothing is half deleted before one refuses.

use serde_json::Value;
use teardown_core::{Error, ErrorKind, Gap, Key};

use super::inventory::Inventory;
use crate::{
    client::items,
    errors::HOW_TO_UNLOCK,
    id,
    rights::{self, Grants},
    types::{APPLICATION, GROUP, ROLES_VERSION, SUBNET_LINK},
};

const EVERYONE: &str = "00000000-0000-0000-0000-000000000000";

async fn list(inventory: &Inventory<'_>, name: &str, version: &str) -> Vec<Value> {
    let client = &inventory.azure.client;
    let of_type = format!("microsoft.authorization/{name}");
    let request = client.read(
        &format!("{}/providers/{of_type}", client.subscription),
        version,
        &of_type,
    );
    client
        .list(inventory.cx, request)
        .await
        .unwrap_or_else(|error| {
            match error.kind() {
                ErrorKind::Denied => inventory.sink.note(format!(
                    "{name} could not be read, so teardown will learn of one only if Azure \
                     refuses a delete: {error}"
                )),
                _ => inventory
                    .sink
                    .gap(Gap::new(format!("authorization:{name}"), error)),
            }
            Vec::new()
        })
}

pub(super) async fn apply(inventory: &mut Inventory<'_>) {
    let is_due = |key: &Key, tags| inventory.is_in_ours(key) || inventory.cx.selects(tags);
    let due = inventory
        .found
        .iter()
        .filter(|(key, it)| key.kind() != APPLICATION && is_due(key, &it.resource.tags));
    let due: Vec<Key> = due.map(|(key, _)| key.clone()).collect();
    if due.is_empty() {
        return;
    }
    let (locks, denials) = futures::join!(
        list(inventory, "locks", "2016-09-01"),
        list(inventory, "denyassignments", ROLES_VERSION)
    );
    let caller = inventory.azure.client.tokens.principal().await;
    for key in due {
        let found = &inventory.found[&key];
        let is_only_edited = key.kind() == SUBNET_LINK
            || !inventory.cx.shared_marks(&found.resource.tags).is_empty();
        let lock = locks
            .iter()
            .find_map(|it| lock_on(&key, is_only_edited, it));
        // A deny assignment keeps users out of a managed group, but not its manager.
        let mut holders = [id::group_of(&key), Some(key.clone())]
            .into_iter()
            .flatten();
        let goes_by_manager = holders.any(|it| {
            inventory
                .found
                .get(&it)
                .and_then(|it| it.manager())
                .is_some_and(|it| inventory.ours.contains(&it))
        });
        let denial = denials
            .iter()
            .filter(|_| !goes_by_manager && !is_only_edited)
            .find_map(|it| denial_on(&key, caller.as_deref(), it));
        if let Some(obstacle) = lock.or(denial) {
            inventory.bar(&key, obstacle);
        }
    }
}

fn lock_on(key: &Key, is_only_edited: bool, lock: &Value) -> Option<Error> {
    let (lock_id, level) = (lock["id"].as_str()?, lock["properties"]["level"].as_str()?);
    let scope = id::scope_of(lock_id);
    // A lock on a member holds a group through that member.
    let is_on_a_part = key.kind() != GROUP && !is_only_edited && id::is_within(&scope, key.id());
    let binds = (id::is_within(key.id(), &scope) || is_on_a_part)
        && (!is_only_edited || level.eq_ignore_ascii_case("readonly"));
    binds.then(|| {
        Error::new(
            ErrorKind::Protected,
            format!("it is under the {level} lock {lock_id}"),
        )
        .with_hint(HOW_TO_UNLOCK)
    })
}

fn denial_on(key: &Key, caller: Option<&str>, denial: &Value) -> Option<Error> {
    let (terms, scope) = (&denial["properties"], id::scope_of(denial["id"].as_str()?));
    let reaches = match terms["doNotApplyToChildScopes"] == true {
        true => key.id() == scope,
        false => id::is_within(key.id(), &scope),
    };
    let is_caller = |it: &Value| {
        it["id"]
            .as_str()
            .zip(caller)
            .is_some_and(|(id, caller)| id.eq_ignore_ascii_case(caller))
    };
    let is_named = items(&terms["principals"])
        .iter()
        .any(|it| it["id"] == EVERYONE || is_caller(it));
    // The caller may be in a group that is excepted. A refusal then tells.
    let may_be_excepted = items(&terms["excludePrincipals"])
        .iter()
        .any(|it| is_caller(it) || it["type"] == "Group");
    let forbids =
        Grants(items(&terms["permissions"]).to_vec()).cover(&rights::action(key, "delete"));
    (reaches && is_named && !may_be_excepted && forbids).then(|| {
        let name = terms["denyAssignmentName"].as_str().unwrap_or_default();
        Error::new(
            ErrorKind::Protected,
            format!("the deny assignment {name:?} on {scope} forbids its delete"),
        )
        .with_hint("Delete it through the service or deployment stack that made that assignment.")
    })
}
