//! Follows a stack's deletion, names the members on which it failed, and empties those that were only full.

use aws_sdk_cloudformation::types::{ResourceStatus, StackStatus};
use teardown_core::{Error, ErrorKind, Key, Result, kit::Operation};

use super::{Member, describe_one, members};
use crate::{
    environments::{
        kinds::repository,
        memory::learnt,
        names::{REPOSITORY, STACK},
        refs::name_in,
    },
    errors::Tolerate,
    kinds::{BUCKET, empty_bucket_in_part},
    session::Session,
};

const MOST_NAMED: usize = 5;

pub(super) async fn progress(aws: &Session<'_>, id: &str) -> Result<Operation> {
    let Some(stack) = describe_one(aws, id).await? else {
        return Ok(Operation::Succeeded);
    };
    let reason = stack.stack_status_reason().unwrap_or("no reason is given");
    Ok(match stack.stack_status() {
        Some(StackStatus::DeleteInProgress) => Operation::Running,
        Some(StackStatus::DeleteComplete) => Operation::Succeeded,
        Some(StackStatus::DeleteFailed) => {
            Operation::Failed(failure(aws, &failed_members(aws, id).await?, reason))
        }
        _ => Operation::Failed(Error::new(
            ErrorKind::InUse,
            format!("its deletion was called off: {reason}"),
        )),
    })
}

/// The members that a stack failed to delete. A nested stack is replaced by its own failed members.
async fn failed_members(aws: &Session<'_>, id: &str) -> Result<Vec<Member>> {
    let (mut failed, mut stacks) = (Vec::new(), vec![id.to_owned()]);
    while let Some(stack) = stacks.pop() {
        for member in members::of(aws, &stack, None).await? {
            match &member.key {
                _ if member.status != Some(ResourceStatus::DeleteFailed) => {}
                Some(key) if key.kind() == STACK && key.id() != stack => {
                    stacks.push(key.id().into())
                }
                _ => failed.push(member),
            }
        }
    }
    Ok(failed)
}

fn failure(aws: &Session<'_>, failed: &[Member], reason: &str) -> Error {
    let describe = |it: &Member| {
        let reason = it.reason.as_deref().unwrap_or("no reason is given");
        format!(
            "{} ({} {}): {reason}",
            it.logical_id, it.type_name, it.physical_id
        )
    };
    let cause = match failed {
        [] => format!("its deletion failed: {reason}"),
        _ => format!(
            "its deletion failed on {}",
            Vec::from_iter(failed.iter().take(MOST_NAMED).map(describe)).join("; ")
        ),
    };
    match failed.iter().any(|it| full(aws, it).is_some()) {
        true => Error::new(ErrorKind::Transient, cause),
        false => Error::new(ErrorKind::Stuck, cause)
            .with_hint("Fix the cause of that failure, then run again."),
    }
}

/// The key of a member that is only full. The engine has judged it as part of the stack's delete.
fn full<'m>(aws: &Session<'_>, member: &'m Member) -> Option<&'m Key> {
    let key = member
        .key
        .as_ref()
        .filter(|it| learnt(aws).members.contains(it))?;
    let says = |text| member.reason.as_ref().is_some_and(|it| it.contains(text));
    let is_full = match key.kind() {
        BUCKET => says("not empty"),
        REPOSITORY => says("contains images"),
        _ => false,
    };
    is_full.then_some(key)
}

/// CloudFormation empties neither a bucket nor a repository. Says whether more is left to empty.
pub(super) async fn clear_the_way(aws: &Session<'_>, id: &str) -> Result<bool> {
    let status = describe_one(aws, id).await?.and_then(|it| it.stack_status);
    if status != Some(StackStatus::DeleteFailed) {
        return Ok(false);
    }
    for key in failed_members(aws, id)
        .await?
        .iter()
        .filter_map(|it| full(aws, it))
    {
        if key.kind() == REPOSITORY {
            repository::delete_with_images(aws, name_in(key.id()))
                .await
                .if_found()?;
        } else if empty_bucket_in_part(aws, key.id()).await.if_found()? == Some(true) {
            return Ok(true);
        }
    }
    Ok(false)
}
