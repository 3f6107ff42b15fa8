//! What instances are launched from and into: templates, key pairs and placement groups.

use async_trait::async_trait;
use aws_sdk_ec2::types::PlacementGroupState;
use teardown_core::{Item, Result, Step};

use super::{KEY_PAIR, LAUNCH_TEMPLATE, PLACEMENT_GROUP, describe, filters, found};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec},
    session::Session,
};

pub(crate) struct LaunchTemplates;

#[async_trait]
impl Handler for LaunchTemplates {
    fn spec(&self) -> Spec {
        Spec::new(LAUNCH_TEMPLATE).rare().vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        // There is no filter by id.
        let filters = filters(aws, query, "").filter(|_| matches!(query, Query::Ours(_)));
        let all = describe!(
            aws,
            "ec2:DescribeLaunchTemplates",
            describe_launch_templates,
            filters,
            200,
            launch_templates
        )?;
        let templates = all.iter().filter_map(|it| {
            let mut template = found(aws, LAUNCH_TEMPLATE, it.launch_template_id(), it.tags())?;
            template.resource.name.clone_from(&it.launch_template_name);
            Some(template.created(it.create_time()))
        });
        Ok(templates.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_launch_template()
                .launch_template_id(item.key.id())
                .send()
        };
        aws.remove("ec2:DeleteLaunchTemplate", request).await
    }
}

pub(crate) struct KeyPairs;

#[async_trait]
impl Handler for KeyPairs {
    fn spec(&self) -> Spec {
        Spec::new(KEY_PAIR).rare().vetoes(&[])
    }

    /// Lists all, to report those that only have kops's name for one. The call does not page.
    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let reply = aws
            .send("ec2:DescribeKeyPairs", || {
                aws.ec2().describe_key_pairs().send()
            })
            .await?;
        let pairs = reply.key_pairs().iter().filter_map(|it| {
            let name = it.key_name()?;
            let pair = found(aws, KEY_PAIR, it.key_pair_id(), it.tags())?
                .with(|it| it.named(name))
                .created(it.create_time());
            let cluster = name.strip_prefix("kubernetes.").unwrap_or_default();
            Some(
                match aws
                    .cx
                    .selector()
                    .owners()
                    .any(|owner| cluster.starts_with(owner.id()))
                {
                    true => pair
                        .with(|it| it.resembles_ours("it has the cluster's name, but not its tag")),
                    false => pair,
                },
            )
        });
        Ok(pairs.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeleteKeyPair", || {
            aws.ec2()
                .delete_key_pair()
                .key_pair_id(item.key.id())
                .send()
        })
        .await
    }
}

pub(crate) struct PlacementGroups;

#[async_trait]
impl Handler for PlacementGroups {
    fn spec(&self) -> Spec {
        Spec::new(PLACEMENT_GROUP)
            .need(Need::UnlessCluster)
            .vetoes(&[])
    }

    /// Instances and the delete call know a group by name, so that is its id here. The call does not page.
    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "group-name");
        let request = || {
            aws.ec2()
                .describe_placement_groups()
                .set_filters(filters.clone())
                .send()
        };
        let reply = aws.send("ec2:DescribePlacementGroups", request).await?;
        let live = reply
            .placement_groups()
            .iter()
            .filter(|it| it.state() != Some(&PlacementGroupState::Deleted));
        let groups = live.filter_map(|it| {
            let group =
                found(aws, PLACEMENT_GROUP, it.group_name(), it.tags())?.data("id", it.group_id());
            Some(
                group
                    .incarnation(it.group_id())
                    .draining(it.state() == Some(&PlacementGroupState::Deleting)),
            )
        });
        Ok(groups.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeletePlacementGroup", || {
            aws.ec2()
                .delete_placement_group()
                .group_name(item.key.id())
                .send()
        })
        .await
    }
}
