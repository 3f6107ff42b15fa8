//! Target groups.

use async_trait::async_trait;
use teardown_core::{Item, Result, Step};

use super::{BALANCER, TARGET_GROUP, read_tags, v2_tags};
use crate::{
    kinds::{Found, Handler, Query, Spec, ec2::keys},
    session::Session,
};

pub(crate) struct TargetGroups;

#[async_trait]
impl Handler for TargetGroups {
    fn spec(&self) -> Spec {
        Spec::new(TARGET_GROUP)
            .arn_type("elasticloadbalancing:targetgroup")
            .vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let page = |marker| {
            aws.elbv2()
                .describe_target_groups()
                .page_size(400)
                .set_marker(marker)
                .send()
        };
        let action = "elasticloadbalancing:DescribeTargetGroups";
        let all = aws
            .pages(action, page, |page| (page.target_groups, page.next_marker))
            .await?;
        let arns = all
            .iter()
            .filter_map(|it| it.target_group_arn.clone())
            .collect();
        let mut tags = read_tags(query, arns, |arns| v2_tags(aws, arns)).await?;
        let groups = all.iter().filter_map(|it| {
            let arn = it.target_group_arn()?;
            let mut group = Found::new(aws.key(TARGET_GROUP, arn), tags.remove(arn)?);
            group.resource.name.clone_from(&it.target_group_name);
            Some(group.used_by(keys(aws, BALANCER, it.load_balancer_arns())))
        });
        Ok(groups.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.elbv2()
                .delete_target_group()
                .target_group_arn(item.key.id())
                .send()
        };
        aws.remove("elasticloadbalancing:DeleteTargetGroup", request)
            .await
    }
}
