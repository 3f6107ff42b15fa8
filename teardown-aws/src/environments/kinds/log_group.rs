//! CloudWatch log groups.

use async_trait::async_trait;
use aws_smithy_types::DateTime;
use teardown_core::{Item, Key, Result, Step, Tags};

use crate::{
    discovery::Inventory,
    environments::{
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec},
    },
    errors::protected,
    kinds::{Found, Spec, iam},
    session::Session,
};

pub(crate) struct LogGroups;

#[async_trait]
impl Service for LogGroups {
    const DELETE: &str = "logs:DeleteLogGroup";

    fn spec(&self) -> Spec {
        spec(LOG_GROUP).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let prefix = only.map(|arn| name_in(arn).to_owned());
        let request = aws
            .logs()
            .describe_log_groups()
            .set_log_group_name_prefix(prefix);
        let all = pages!(aws, "logs:DescribeLogGroups", request, log_groups)?;
        let groups = all.iter().filter_map(|it| {
            let name = it.log_group_name()?;
            let is_protected = it.deletion_protection_enabled() == Some(true);
            let group = named(by_name(aws, LOG_GROUP, name), name)
                .uses(refs::to(aws, KEY, it.kms_key_id()))
                .size(it.stored_bytes())
                .created(it.creation_time().map(DateTime::from_millis).as_ref())
                .obstacle(is_protected.then(|| protected("deletion protection")));
            Some(group.each(writer(aws, name), |it, writer| {
                let reason = format!("it has the logs of our {}", writer.kind());
                it.goes_after(writer.clone()).derived_from([writer], reason)
            }))
        });
        Ok(groups.collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        let request = aws
            .logs()
            .list_tags_for_resource()
            .resource_arn(group.resource.key.id());
        let tags = call!(aws, "logs:ListTagsForResource", request)?.tags;
        Ok(Some(group.tagged(tags.into_iter().flatten().collect())))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.logs().delete_log_group().log_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }

    async fn tag(&self, aws: &Session<'_>, item: &Item, tags: &Tags) -> Result<()> {
        let request = aws.logs().tag_resource().resource_arn(item.key.id());
        let request = tags
            .iter()
            .fold(request, |it, (key, value)| it.tags(key, value));
        call!(aws, "logs:TagResource", request).map(drop)
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws
            .logs()
            .put_log_group_deletion_protection()
            .log_group_identifier(name_of(item));
        call!(
            aws,
            "logs:PutLogGroupDeletionProtection",
            request.deletion_protection_enabled(false)
        )
        .map(drop)
    }
}

/// The resource for which a service makes a group of this whole name, without tags.
fn writer(aws: &Session<'_>, group: &str) -> Option<Key> {
    match group.split('/').collect::<Vec<_>>()[..] {
        ["", "aws", "lambda", function] => Some(by_name(aws, FUNCTION, function)),
        ["", "aws", "eks", cluster, "cluster"] => Some(by_name(aws, EKS_CLUSTER, cluster)),
        _ => None,
    }
}

/// A late write makes a group again, so it goes after its writers' roles too.
pub(crate) fn bind(inventory: &mut Inventory<'_>) {
    let mut orders = Vec::new();
    for writer in inventory
        .of_kind(FUNCTION)
        .chain(inventory.of_kind(FLOW_LOG))
    {
        let linked = |kind| {
            writer
                .resource
                .links()
                .map(|(_, key)| key)
                .filter(move |it| it.kind() == kind)
        };
        for group in linked(LOG_GROUP) {
            orders.extend(linked(iam::ROLE).map(|role| (group.clone(), role.clone())));
        }
    }
    for (group, role) in orders {
        inventory.edit(&group, |it| it.with(|it| it.goes_after(role)));
    }
}
