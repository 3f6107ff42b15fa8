//! CloudFormation stacks. A stack's members go through it, and what it retains is kept.

mod bind;
mod deletion;
mod history;
mod members;
mod template;

use async_trait::async_trait;
use aws_sdk_cloudformation::types::{Stack, StackStatus};
use teardown_core::{Item, Key, Result, Step, kit::Operation};

pub(super) use bind::{bind, is_member, learn, spare_if_retained};
pub(super) use history::{Deleted, has_deleted};
pub(super) use members::Member;
pub(super) use template::Policies;

use super::{
    DELETE_MANAGED,
    names::STACK,
    refs,
    service::{Service, call, named, pages, spec_with_role},
    targets::target,
};
use crate::{
    errors::{Tolerate, managed_by_service, protected},
    kinds::{Found, Spec, tags},
    session::Session,
};

/// CloudFormation's tags on a member. Many types, IAM's among them, do not get them.
pub(super) const STACK_TAG: &str = "aws:cloudformation:stack-id";
const LOGICAL_ID_TAG: &str = "aws:cloudformation:logical-id";

/// The tags of services that make stacks, and would break without them.
const MAKERS: [(&str, &str); 2] = [
    (
        "aws:servicecatalog:provisionedProductArn",
        "Service Catalog",
    ),
    ("elasticbeanstalk:environment-id", "Elastic Beanstalk"),
];

pub(super) struct Stacks;

#[async_trait]
impl Service for Stacks {
    const DELETE: &str = "cloudformation:DeleteStack";
    const LISTS_NO_TAGS: bool = false;

    /// A stack is a store only for the sake of members that are not listed themselves.
    fn spec(&self) -> Spec {
        spec_with_role(STACK).store().container().takes(60)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for stack in describe(aws, only).await? {
            let Some(listed) = translate(aws, &stack) else {
                continue;
            };
            if aws.cx.is_census()
                || !(aws.may_be_ours(&listed.resource) || stack.parent_id().is_some())
            {
                found.push(listed);
                continue;
            }
            // Only the description of one stack says whether it is protected.
            let whole = match only {
                Some(_) => Some(stack),
                None => describe_one(aws, listed.resource.key.id()).await?,
            };
            if let Some((whole, listed)) =
                whole.and_then(|it| translate(aws, &it).map(|found| (it, found)))
            {
                found.push(listed.used_by(importers(aws, &whole).await?));
            }
        }
        Ok(found)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        if deletion::clear_the_way(aws, item.key.id()).await? {
            return Ok(Step::Progress);
        }
        call!(
            aws,
            Self::DELETE,
            aws.cloudformation()
                .delete_stack()
                .stack_name(item.key.id())
        )?;
        Ok(Step::Accepted(Some(item.key.id().into())))
    }

    async fn operation(&self, aws: &Session<'_>, item: &Item) -> Result<Operation> {
        deletion::progress(aws, item.key.id()).await
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws
            .cloudformation()
            .update_termination_protection()
            .stack_name(item.key.id());
        call!(
            aws,
            "cloudformation:UpdateTerminationProtection",
            request.enable_termination_protection(false)
        )
        .map(drop)
    }
}

async fn describe(aws: &Session<'_>, name: Option<&str>) -> Result<Vec<Stack>> {
    let request = aws
        .cloudformation()
        .describe_stacks()
        .set_stack_name(name.map(Into::into));
    pages!(aws, "cloudformation:DescribeStacks", request, stacks)
}

/// By its id, a deleted stack is still described for 90 days.
async fn describe_one(aws: &Session<'_>, name: &str) -> Result<Option<Stack>> {
    Ok(describe(aws, Some(name))
        .await
        .if_found()?
        .and_then(|mut it| it.pop()))
}

/// Changes whenever the stack's members may have. `None` while they are changing.
fn version_of(stack: &Stack) -> Option<String> {
    let status = stack.stack_status()?.as_str();
    let is_settled = status.ends_with("_COMPLETE");
    is_settled.then(|| format!("{status} {:?}", stack.last_updated_time()))
}

fn translate(aws: &Session<'_>, it: &Stack) -> Option<Found> {
    let (id, name) = (it.stack_id()?, it.stack_name()?);
    if it.stack_status() == Some(&StackStatus::DeleteComplete) {
        return None;
    }
    let tags = tags!(it.tags());
    let maker = MAKERS
        .iter()
        .find(|(tag, _)| tags.get(tag).is_some())
        .map(|&(_, maker)| maker);
    let maker = maker.or(name.starts_with("StackSet-").then_some("A stack set"));
    // A nested stack shows the protection of its root.
    let is_protected = it.enable_termination_protection() == Some(true) && it.parent_id().is_none();
    Some(
        named(aws.key(STACK, id), name)
            .tagged(tags)
            .with(|it| it.named_as(target(STACK, name)).named_as(target(STACK, id)))
            .uses(refs::to_arns(aws, it.role_arn()))
            .each(refs::to_arns(aws, it.parent_id()), |it, parent| {
                it.managed_by(parent, DELETE_MANAGED)
            })
            .data("version", version_of(it))
            .created(it.creation_time())
            .obstacle(maker.map(managed_by_service))
            .obstacle(is_protected.then(|| protected("termination protection")))
            .draining(it.stack_status() == Some(&StackStatus::DeleteInProgress)),
    )
}

/// The stacks that use its exports. CloudFormation accepts its delete all the same, and then calls it off.
async fn importers(aws: &Session<'_>, stack: &Stack) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for export in stack.outputs().iter().filter_map(|it| it.export_name()) {
        let request = aws.cloudformation().list_imports().export_name(export);
        for name in pages!(aws, "cloudformation:ListImports", request, imports)
            .if_found()?
            .unwrap_or_default()
        {
            let importer = describe_one(aws, &name).await?.and_then(|it| it.stack_id);
            keys.extend(importer.map(|id| aws.key(STACK, &id)));
        }
    }
    Ok(keys)
}
