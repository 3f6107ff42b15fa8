//! Security group rules that have our tag, or that name another group and so hold it.

use async_trait::async_trait;
use aws_sdk_ec2::types::SecurityGroupRule;
use teardown_core::{Item, Resource, Result, Step};

use super::{GROUP_RULE, SECURITY_GROUP, describe, filters, found, keys};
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
                .with(|rule| rule.named(format!("rule of {group}")))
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
    let rules = describe_rules(aws, Query::Filter("group-id", &[group.into()])).await?;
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
