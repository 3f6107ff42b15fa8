//! Security group rules that have our tag, or that name another group and so hold it.

use async_trait::async_trait;
use aws_sdk_ec2::types::{IpPermission, SecurityGroupRule, UserIdGroupPair};
use teardown_core::{ErrorKind, Item, Resource, Result, Step};

use super::{GROUP_RULE, SECURITY_GROUP, describe, filter, filters, found, keys};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, tags},
    session::Session,
};

pub(crate) struct GroupRules;

#[async_trait]
impl Handler for GroupRules {
    fn spec(&self) -> Spec {
        Spec::new(GROUP_RULE)
            .untagged()
            .plumbing()
            .vetoes(&[SECURITY_GROUP])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let rules = describe_rules(aws, query).await?;
        let rules = rules.iter().filter_map(|it| {
            let (group, is_ours) = (it.group_id()?, aws.cx.selects(&tags!(it.tags())));
            let named = named_group(it).filter(|&named| named != group);
            let rule = found(aws, GROUP_RULE, it.security_group_rule_id(), it.tags())?
                .with(|rule| {
                    rule.named(format!("rule of {group}"))
                        .entry_of(aws.key(SECURITY_GROUP, group))
                })
                .data("group", group)
                .data("egress", it.is_egress())
                .uses(keys(aws, SECURITY_GROUP, named))
                .each(
                    keys(aws, SECURITY_GROUP, (!is_ours).then_some(group)),
                    Resource::needed_by,
                );
            (is_ours || named.is_some()).then_some(rule)
        });
        Ok(rules.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let group = item.data["group"].as_str().unwrap_or_default();
        revoke(
            aws,
            group,
            item.data["egress"] == true,
            vec![item.key.id().into()],
        )
        .await
        .if_found()
        .map(|_| Step::Gone)
    }
}

async fn describe_rules(aws: &Session<'_>, query: Query<'_>) -> Result<Vec<SecurityGroupRule>> {
    let filters = filters(aws, query, "security-group-rule-id");
    describe!(
        aws,
        "ec2:DescribeSecurityGroupRules",
        describe_security_group_rules,
        filters,
        1000,
        security_group_rules
    )
}

fn named_group(rule: &SecurityGroupRule) -> Option<&str> {
    rule.referenced_group_info()?.group_id()
}

/// Revokes the rules of `group` that name `other`.
pub(super) async fn revoke_all(aws: &Session<'_>, group: &str, other: &str) -> Result<()> {
    let ids = [group.into()];
    let rules = describe_rules(aws, Query::Filter("group-id", &ids)).await;
    let Some(rules) = rules.unless(ErrorKind::Denied)? else {
        return revoke_by_value(aws, group, other).await;
    };
    for egress in [false, true] {
        let naming = rules.iter().filter(|it| {
            named_group(it) == Some(other) && it.is_egress().unwrap_or(false) == egress
        });
        let ids: Vec<String> = naming
            .filter_map(|it| it.security_group_rule_id.clone())
            .collect();
        if !ids.is_empty() {
            revoke(aws, group, egress, ids).await.if_found()?;
        }
    }
    Ok(())
}

/// The policies of older installers cannot read a rule's id, so it is named by its ports and its group.
async fn revoke_by_value(aws: &Session<'_>, id: &str, other: &str) -> Result<()> {
    let filters = Some(vec![filter("group-id", [id])]);
    let groups = describe!(
        aws,
        "ec2:DescribeSecurityGroups",
        describe_security_groups,
        filters,
        1000,
        security_groups
    )?;
    let naming = |rule: &IpPermission| {
        let pair = rule
            .user_id_group_pairs()
            .iter()
            .find(|it| it.group_id() == Some(other))?;
        let pair = UserIdGroupPair::builder()
            .group_id(other)
            .set_user_id(pair.user_id.clone());
        let only = IpPermission::builder()
            .set_ip_protocol(rule.ip_protocol.clone())
            .set_from_port(rule.from_port)
            .set_to_port(rule.to_port);
        Some(only.user_id_group_pairs(pair.build()).build())
    };
    for group in groups.iter().filter(|it| it.group_id() == Some(id)) {
        let ingress: Vec<_> = group.ip_permissions().iter().filter_map(naming).collect();
        if !ingress.is_empty() {
            let request = aws
                .ec2()
                .revoke_security_group_ingress()
                .group_id(id)
                .set_ip_permissions(Some(ingress));
            aws.unlink("ec2:RevokeSecurityGroupIngress", || request.clone().send())
                .await?;
        }
        let egress: Vec<_> = group
            .ip_permissions_egress()
            .iter()
            .filter_map(naming)
            .collect();
        if !egress.is_empty() {
            let request = aws
                .ec2()
                .revoke_security_group_egress()
                .group_id(id)
                .set_ip_permissions(Some(egress));
            aws.unlink("ec2:RevokeSecurityGroupEgress", || request.clone().send())
                .await?;
        }
    }
    Ok(())
}

async fn revoke(aws: &Session<'_>, group: &str, egress: bool, ids: Vec<String>) -> Result<()> {
    if egress {
        let request = aws
            .ec2()
            .revoke_security_group_egress()
            .group_id(group)
            .set_security_group_rule_ids(Some(ids));
        aws.send("ec2:RevokeSecurityGroupEgress", || request.clone().send())
            .await
            .map(drop)
    } else {
        let request = aws
            .ec2()
            .revoke_security_group_ingress()
            .group_id(group)
            .set_security_group_rule_ids(Some(ids));
        aws.send("ec2:RevokeSecurityGroupIngress", || request.clone().send())
            .await
            .map(drop)
    }
}
