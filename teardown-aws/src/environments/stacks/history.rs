//! What deleted stacks retained. It keeps their tags, and so looks like ours to every later run.

use std::{cmp::Reverse, collections::BTreeMap};

use aws_sdk_cloudformation::types::{ResourceStatus, StackStatus};
use teardown_core::{Key, Resource, Result, Sink, Timestamp};

use super::{Member, STACK_TAG, describe_one, members};
use crate::{
    arn::last_segment,
    environments::{
        memory::learnt,
        names::{DB_CLUSTER_SNAPSHOT, DB_SNAPSHOT, STACK},
        service::{READ_IN_FULL, name_of, pages, selector_values},
    },
    errors::{Tolerate, is_out_of_reach},
    session::Session,
};

/// The version of a stack that will never change again.
const FINAL: &str = "deleted";

#[derive(Clone, Debug)]
pub(crate) struct Deleted {
    id: String,
    name: String,
    at: Option<Timestamp>,
}

async fn all_deleted(aws: &Session<'_>) -> Result<Vec<Deleted>> {
    if let Some(known) = learnt(aws).deleted_stacks.get(&aws.region).cloned() {
        return Ok(known);
    }
    let request = aws
        .cloudformation()
        .list_stacks()
        .stack_status_filter(StackStatus::DeleteComplete);
    let listed = pages!(aws, "cloudformation:ListStacks", request, stack_summaries)?.into_iter();
    let listed = listed.filter(|it| it.stack_status() == Some(&StackStatus::DeleteComplete));
    let deleted = listed.filter_map(|it| {
        let at = it
            .deletion_time()
            .and_then(|it| Timestamp::from_second(it.secs()).ok());
        Some(Deleted {
            id: it.stack_id?,
            name: it.stack_name?,
            at,
        })
    });
    let mut deleted: Vec<Deleted> = deleted.collect();
    deleted.sort_by_key(|it| Reverse(it.at));
    learnt(aws)
        .deleted_stacks
        .insert(aws.region.clone(), deleted.clone());
    Ok(deleted)
}

/// A stack that goes during the run is in neither list afterwards.
pub(super) fn remember<'n>(aws: &Session<'_>, names: impl Iterator<Item = &'n str>) {
    learnt(aws).stack_names.extend(names.map(Into::into));
}

/// Each of `ours` that a deleted stack left on purpose, with that stack's name.
pub(super) async fn retained_among(
    aws: &Session<'_>,
    sink: &Sink,
    ours: &[&Resource],
) -> Result<Vec<(Key, String)>> {
    let deleted = all_deleted(aws).await?;
    let values: Vec<&str> = selector_values(aws).collect();
    let is_cited = |it: &Deleted| {
        ours.iter()
            .any(|ours| ours.tags.get(STACK_TAG) == Some(&it.id))
    };
    let has_our_name = |it: &&Deleted| values.iter().any(|value| it.name.contains(value));
    let newest = deleted.iter().take(READ_IN_FULL);
    let namesakes = deleted.iter().filter(has_our_name).take(READ_IN_FULL);
    let chosen = newest
        .chain(namesakes)
        .chain(deleted.iter().filter(|it| is_cited(it)));
    let mut retained = Vec::new();
    for stack in BTreeMap::from_iter(chosen.map(|it| (&it.id, it))).into_values() {
        let members = match members::of(aws, &stack.id, Some(FINAL)).await.if_found() {
            Ok(Some(members)) => members,
            Ok(None) => continue,
            Err(error) if is_out_of_reach(&error) => {
                sink.note(format!(
                    "the deleted stack {} may have retained some of what is selected: {error}",
                    stack.name
                ));
                continue;
            }
            Err(error) => return Err(error),
        };
        let skipped: Vec<&Member> = members
            .iter()
            .filter(|it| it.status == Some(ResourceStatus::DeleteSkipped))
            .collect();
        // What was made after the stack had gone only has the same name.
        let older = ours.iter().filter(|it| {
            it.created
                .zip(stack.at)
                .is_none_or(|(made, gone)| made <= gone)
        });
        let left = older.filter(|it| skipped.iter().any(|member| member.is(it, &stack.id)));
        let let_go = ours
            .iter()
            .filter(|it| members::was_let_go(it, &stack.id, &members));
        retained.extend(
            left.chain(let_go)
                .map(|it| (it.key.clone(), stack.name.clone())),
        );
    }
    remember(aws, deleted.iter().map(|it| it.name.as_str()));
    for name in &learnt(aws).stack_names {
        let finals = ours.iter().filter(|it| is_final_snapshot(it, name));
        retained.extend(finals.map(|it| (it.key.clone(), name.clone())));
    }
    Ok(retained)
}

/// By default a stack takes a snapshot of a database that it deletes, named `STACK-snapshot-...`.
fn is_final_snapshot(resource: &Resource, stack: &str) -> bool {
    [DB_SNAPSHOT, DB_CLUSTER_SNAPSHOT].contains(&resource.key.kind())
        && name_of(resource).starts_with(&format!("{}-snapshot-", stack.to_lowercase()))
}

/// Whether its own stack says that it has deleted a resource, which the tag index goes on listing.
pub(crate) async fn has_deleted(aws: &Session<'_>, resource: &Resource) -> bool {
    let Some(id) = resource.tags.get(STACK_TAG) else {
        return false;
    };
    if !learnt(aws)
        .listed_managers
        .contains(&(STACK, aws.region.clone()))
    {
        return false;
    }
    let status = describe_one(aws, id)
        .await
        .ok()
        .flatten()
        .and_then(|it| it.stack_status);
    if status != Some(StackStatus::DeleteComplete) {
        return false;
    }
    let members = members::of(aws, id, Some(FINAL)).await.unwrap_or_default();
    // An update may have left an earlier resource with the same logical id.
    let has_its_id = |it: &Member| {
        resource
            .key
            .id()
            .split(['/', ':'])
            .any(|part| part == last_segment(&it.physical_id))
    };
    members.iter().any(|it| {
        it.status == Some(ResourceStatus::DeleteComplete) && it.is(resource, id) && has_its_id(it)
    })
}
