//! Lists stacks and EKS clusters, which say what else is ours and what has to stay.

use teardown_core::{Error, Gap, Resource};

use super::{eks, memory::learnt, names::*, stacks, targets};
use crate::{
    discovery::{Inventory, Listed},
    errors::is_out_of_reach,
};

/// Each manager, with the tags that it puts on its members.
const MANAGERS: [(&str, &[&str]); 2] = [
    (STACK, &[stacks::STACK_TAG]),
    (EKS_CLUSTER, &eks::CLUSTER_TAGS),
];

pub(crate) async fn list_managers(inventory: &mut Inventory<'_>) {
    let aws = inventory.aws.session(inventory.cx, "");
    let is_first_listing = learnt(&aws).listed_managers.is_empty();
    list_where(inventory, |inventory, kind, region| {
        inventory.wants(kind, region)
    })
    .await;
    for (kind, _) in MANAGERS {
        for name in targets::names_of(&aws, kind) {
            let is_listed = inventory
                .of_kind(kind)
                .any(|it| targets::has_name(&it.resource, name));
            if !is_listed && is_first_listing && !inventory.has_failed_anywhere(kind) {
                inventory.sink.note(format!(
                    "there is no {kind} named {name} in {}",
                    inventory.aws.regions().join(", ")
                ));
            }
        }
    }
}

/// For a cluster, a manager is asked only if one of our resources has its tag.
pub(crate) async fn list_managers_on_sign(inventory: &mut Inventory<'_>) {
    let wanted = |inventory: &Inventory<'_>, kind, region: &str| {
        !inventory.has_asked(kind, region) && member_of(inventory, kind, region).is_some()
    };
    list_where(inventory, wanted).await;
    for (kind, _) in MANAGERS {
        for region in inventory
            .aws
            .regions()
            .iter()
            .filter(|it| inventory.has_failed(kind, it))
        {
            if let Some(member) = member_of(inventory, kind, region) {
                let member = &member.key;
                inventory.sink.note(format!("{member} has the tag of a {kind}, which could not be read and may still manage it"));
            }
        }
    }
}

fn member_of<'i>(inventory: &'i Inventory<'_>, kind: &str, region: &str) -> Option<&'i Resource> {
    let (_, tags) = MANAGERS.iter().find(|(manager, _)| *manager == kind)?;
    let mut selected = inventory.selected().map(|it| &it.resource);
    selected
        .find(|it| it.key.scope() == region && tags.iter().any(|tag| it.tags.get(tag).is_some()))
}

async fn list_where(
    inventory: &mut Inventory<'_>,
    wanted: impl Fn(&Inventory<'_>, &'static str, &str) -> bool,
) {
    let pairs = MANAGERS.iter().flat_map(|&(kind, _)| {
        inventory
            .aws
            .regions()
            .iter()
            .map(move |it| (kind, it.as_str()))
    });
    let pairs: Vec<_> = pairs
        .filter(|&(kind, region)| wanted(inventory, kind, region))
        .collect();
    if pairs.is_empty() {
        return;
    }
    for Listed {
        kind,
        region,
        result,
    } in inventory.ask(pairs).await
    {
        match result {
            Ok(found) => {
                learnt(&inventory.aws.session(inventory.cx, ""))
                    .listed_managers
                    .insert((kind, region));
                inventory.add_all(found);
            }
            Err(error) => could_not_read(inventory, kind, &region, error),
        }
    }
    if !inventory.cx.is_census() {
        stacks::learn(inventory).await;
        eks::learn(inventory).await;
    }
}

/// A kind of manager that was never readable holds nothing that version 0.1 deleted. One that was readable earlier in
/// the run may hold anything.
fn could_not_read(inventory: &mut Inventory<'_>, kind: &'static str, region: &str, error: Error) {
    let aws = inventory.aws.session(inventory.cx, region);
    let was_read = learnt(&aws)
        .listed_managers
        .contains(&(kind, region.into()));
    // A cluster in a closed network may have no route to the service.
    if !was_read && (is_out_of_reach(&error) || aws.is_for_clusters()) {
        return inventory.excuse(kind, region.into(), error);
    }
    hold_everything(inventory, kind, region, error);
}

pub(super) fn hold_everything(
    inventory: &mut Inventory<'_>,
    kind: &'static str,
    region: &str,
    error: Error,
) {
    inventory.unlisted.push((kind, region.into()));
    let error = inventory.aws.in_region(region, error);
    inventory
        .sink
        .gap(Gap::new(kind, error).within(region).even_if_skipped());
}
