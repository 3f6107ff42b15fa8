//! What outlives a cluster in the directory and at other scopes: applications and role assignments.

use std::collections::HashMap;

use serde_json::Value;
use teardown_core::{Error, ErrorKind, Gap, Key, Owner, Result, Tags};

use super::inventory::Inventory;
use crate::{
    applications, id,
    marks::INSTALLER,
    reading, rights,
    types::{APPLICATION, ASSIGNMENT, GROUP, ROLES_VERSION},
};

const ASSIGNMENTS: &str = "microsoft.authorization/roleassignments";

pub(super) async fn add_applications(inventory: &mut Inventory<'_>) {
    let terms = inventory
        .cx
        .selector()
        .owners()
        .flat_map(Owner::terms)
        .flat_map(Tags::iter);
    for infra_id in terms.filter_map(|(key, _)| key.strip_prefix(INSTALLER)) {
        match applications::list(&inventory.azure.client, inventory.cx, infra_id).await {
            Ok(found) => found
                .into_iter()
                .for_each(|(resource, body)| inventory.add_entry(resource, body)),
            // Today's installer makes none, and so needs no right in the directory.
            Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Credentials) => {
                return inventory.sink.note(format!(
                    "applications in Microsoft Graph were not searched: {error}"
                ));
            }
            Err(error) => {
                return inventory
                    .sink
                    .gap(Gap::new(APPLICATION, error).holding_only::<&str>([]));
            }
        }
    }
}

/// Those of our resources that are or have a principal, by its id.
fn principals(inventory: &Inventory<'_>) -> HashMap<String, Key> {
    let ours = inventory
        .found
        .iter()
        .filter(|(key, _)| inventory.ours.contains(key));
    ours.filter_map(|(key, found)| Some((reading::principal(key, &found.body)?, key.clone())))
        .collect()
}

/// Without the right to read them all, those in the groups that the caller sees.
async fn list_assignments(inventory: &Inventory<'_>) -> Result<Vec<Value>> {
    let (client, cx) = (&inventory.azure.client, inventory.cx);
    let mut scopes = vec![client.subscription.as_str()];
    let grants = inventory
        .azure
        .rights
        .at(client, cx, &client.subscription)
        .await;
    if !grants.is_ok_and(|it| it.cover(&format!("{ASSIGNMENTS}/read"))) {
        inventory
            .sink
            .note("role assignments were searched only where the caller may read them");
        scopes = inventory
            .of_kind(GROUP)
            .map(|it| it.resource.key.id())
            .collect();
    }
    let mut all = Vec::new();
    for scope in scopes {
        let request = client.read(
            &format!("{scope}/providers/{ASSIGNMENTS}"),
            ROLES_VERSION,
            ASSIGNMENTS,
        );
        match client.list(cx, request).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.kind() == ErrorKind::Denied => {
                inventory.sink.note(format!(
                    "the role assignments in {scope} were not searched: {error}"
                ));
            }
            listed => all.extend(listed?),
        }
    }
    Ok(all)
}

pub(super) async fn add_assignments(inventory: &mut Inventory<'_>) {
    let principals = principals(inventory);
    if principals.is_empty() {
        return;
    }
    let listed = list_assignments(inventory).await.unwrap_or_else(|error| {
        let evidence = principals.values().map(Key::kind);
        inventory
            .sink
            .gap(Gap::new(ASSIGNMENT, error).holding_only(evidence));
        Vec::new()
    });
    for body in listed {
        let principal = body["properties"]["principalId"]
            .as_str()
            .unwrap_or_default();
        if let Some(holder) = principals.get(&principal.to_lowercase()) {
            add_assignment(inventory, holder, body).await;
        }
    }
}

async fn add_assignment(inventory: &mut Inventory<'_>, holder: &Key, body: Value) {
    let (azure, cx) = (inventory.azure, inventory.cx);
    let Some(key) = body["id"].as_str().and_then(id::key) else {
        return inventory.sink.note(format!(
            "{holder} has a role assignment at a scope above the subscription. teardown \
             leaves that assignment: {}",
            body["id"]
        ));
    };
    // Azure removes an assignment with its scope, and a manager may forbid any other way.
    let group = id::group_of(&key).filter(|it| inventory.ours.contains(it));
    let group = group.and_then(|it| inventory.found.get(&it));
    let manager = group.and_then(|it| inventory.found.get(&it.manager()?));
    if manager.is_some_and(|it| {
        inventory.ours.contains(&it.resource.key)
            && !cx.keeps(&it.resource)
            && !cx.skips(it.resource.key.kind())
    }) {
        return;
    }
    let grants = azure
        .rights
        .at(&azure.client, cx, &id::scope_of(key.id()))
        .await;
    if grants.is_ok_and(|it| !it.cover(&rights::action(&key, "delete"))) {
        let fate = if group.is_some() {
            "stays until its resource group is deleted"
        } else {
            "is left"
        };
        return inventory.sink.note(format!(
            "the role assignment {} of {} {fate}, since the caller may not delete it",
            key.id(),
            id::name(holder)
        ));
    }
    let resource = reading::resource(cx, &key, &body).needed_by(holder.clone());
    let reason = format!("it gives a role to our {}", holder.kind());
    inventory.add_entry(resource.derived_from([holder.clone()], reason), body);
}

pub(super) async fn spare_the_caller(inventory: &mut Inventory<'_>) {
    let Some(caller) = inventory.azure.client.tokens.principal().await else {
        return;
    };
    let mut all = inventory.found.iter();
    let own = all.find(|(key, it)| reading::principal(key, &it.body).as_ref() == Some(&caller));
    if let Some(key) = own.map(|(key, _)| key.clone()) {
        let error = Error::new(ErrorKind::Protected, "this run is signed in as it");
        inventory.bar(&key, error.with_hint("Run again as another principal."));
    }
}
