//! Security groups. Ours that name each other are unlinked; another's rule is a resource of its own.

use async_trait::async_trait;
use teardown_core::{Item, Resource, Result, Step};

use super::{SECURITY_GROUP, describe, filters, found, group_rule, keys, part_of_vpc};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct SecurityGroups;

#[async_trait]
impl Handler for SecurityGroups {
    fn spec(&self) -> Spec {
        Spec::new(SECURITY_GROUP).plumbing()
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "group-id");
        let all = describe!(
            aws,
            "ec2:DescribeSecurityGroups",
            describe_security_groups,
            filters,
            1000,
            security_groups
        )?;
        let groups = all.iter().filter_map(|it| {
            let rules = it.ip_permissions().iter().chain(it.ip_permissions_egress());
            let named = rules
                .flat_map(|rule| rule.user_id_group_pairs())
                .filter_map(|pair| pair.group_id());
            let mut named: Vec<&str> = named.filter(|&id| Some(id) != it.group_id()).collect();
            named.sort_unstable();
            named.dedup();
            let mut group = found(aws, SECURITY_GROUP, it.group_id(), it.tags())?;
            group.resource.name = group.resource.name.or(it.group_name.clone());
            let plain = it.tags().is_empty() && named.is_empty() && !matches!(query, Query::Ids(_));
            let group = match aws.may_be_ours(&group.resource) {
                true => group.each(keys(aws, SECURITY_GROUP, named), |it, other| {
                    it.uses(other).detachable()
                }),
                false => group.data("names", named),
            };
            match it.group_name() {
                Some("default") => (!plain).then(|| part_of_vpc(aws, group, it.vpc_id())),
                _ => Some(group.holds_vpc(it.vpc_id())),
            }
        });
        Ok(groups.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeleteSecurityGroup", || {
            aws.ec2()
                .delete_security_group()
                .group_id(item.key.id())
                .send()
        })
        .await
    }

    async fn detach(&self, aws: &Session<'_>, from: &Item, to: &Resource) -> Result<()> {
        group_rule::revoke_all(aws, from.key.id(), to.key.id()).await
    }
}
