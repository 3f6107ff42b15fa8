//! Auto Scaling groups. They go before their instances, which they would otherwise replace.

use async_trait::async_trait;
use aws_sdk_autoscaling::types::{DeletionProtection, Tag};
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use super::{
    Found, Handler, Query, Spec, compute,
    ec2::{self, keys},
    tags,
};
use crate::session::Session;

pub(crate) const AUTO_SCALING_GROUP: &str = "autoscaling:group";

pub(super) struct AutoScalingGroups;

#[async_trait]
impl Handler for AutoScalingGroups {
    fn spec(&self) -> Spec {
        Spec::new(AUTO_SCALING_GROUP)
            .arn_type("autoscaling:autoScalingGroup")
            .rare()
            .takes(50)
    }

    /// Lists all, since anyone's may use our template or subnets.
    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let page = |token| {
            aws.autoscaling()
                .describe_auto_scaling_groups()
                .max_records(100)
                .set_next_token(token)
                .send()
        };
        let action = "autoscaling:DescribeAutoScalingGroups";
        let all = aws
            .pages(action, page, |page| {
                (page.auto_scaling_groups, page.next_token)
            })
            .await?;
        let groups = all.iter().filter_map(|it| {
            let mixed = it
                .mixed_instances_policy()
                .and_then(|it| it.launch_template()?.launch_template_specification());
            let templates = [it.launch_template(), mixed]
                .into_iter()
                .filter_map(|it| it?.launch_template_id());
            let instances = keys(
                aws,
                ec2::INSTANCE,
                it.instances().iter().filter_map(|it| it.instance_id()),
            );
            let group = Found::new(
                aws.key(AUTO_SCALING_GROUP, it.auto_scaling_group_name()?),
                tags!(it.tags()),
            )
            .uses(keys(aws, ec2::LAUNCH_TEMPLATE, templates))
            .uses(keys(
                aws,
                ec2::SUBNET,
                it.vpc_zone_identifier()
                    .unwrap_or_default()
                    .split(',')
                    .map(str::trim),
            ))
            .each(instances.clone(), |it, instance| {
                it.uses(instance.clone()).takes_along(instance)
            })
            .with_parts(instances)
            .with(|it| it.goes_before(compute()))
            .incarnation(it.auto_scaling_group_arn())
            .obstacle(
                it.deletion_protection()
                    .filter(|&it| *it != DeletionProtection::None)
                    .map(|_| protected()),
            )
            .created(it.created_time());
            // A group has a status only while it is being deleted.
            Some(group.draining(it.status().is_some_and(|status| !status.is_empty())))
        });
        Ok(groups.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = aws
            .autoscaling()
            .delete_auto_scaling_group()
            .auto_scaling_group_name(item.key.id())
            .force_delete(true);
        aws.send("autoscaling:DeleteAutoScalingGroup", || {
            request.clone().send()
        })
        .await
        .map(|_| Step::Accepted(None))
    }

    async fn untag(&self, aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
        let tag = |key| {
            Tag::builder()
                .resource_id(item.key.id())
                .resource_type("auto-scaling-group")
                .key(key)
                .build()
        };
        let request = aws
            .autoscaling()
            .delete_tags()
            .set_tags(Some(keys.iter().map(tag).collect()));
        aws.send("autoscaling:DeleteTags", || request.clone().send())
            .await
            .map(drop)
    }
}

fn protected() -> Error {
    Error::new(ErrorKind::Protected, "deletion protection is on")
        .with_hint("Turn it off, then run again.")
}
