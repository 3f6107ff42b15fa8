//! Subnets and their network ACLs.

use async_trait::async_trait;
use teardown_core::{Item, Result, Step};

use super::{NETWORK_ACL, SUBNET, describe, filters, found, keys, part_of_vpc};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct Subnets;

#[async_trait]
impl Handler for Subnets {
    fn spec(&self) -> Spec {
        Spec::new(SUBNET).plumbing()
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let all = describe!(
            aws,
            "ec2:DescribeSubnets",
            describe_subnets,
            filters(aws, query, "subnet-id"),
            1000,
            subnets
        )?;
        Ok(all
            .iter()
            .filter_map(|it| {
                Some(found(aws, SUBNET, it.subnet_id(), it.tags())?.holds_vpc(it.vpc_id()))
            })
            .collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeleteSubnet", || {
            aws.ec2().delete_subnet().subnet_id(item.key.id()).send()
        })
        .await
    }
}

pub(crate) struct NetworkAcls;

#[async_trait]
impl Handler for NetworkAcls {
    fn spec(&self) -> Spec {
        Spec::new(NETWORK_ACL).plumbing().vetoes(&[super::VPC])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "network-acl-id");
        let all = describe!(
            aws,
            "ec2:DescribeNetworkAcls",
            describe_network_acls,
            filters,
            1000,
            network_acls
        )?;
        let acls = all.iter().filter_map(|it| {
            let acl = found(aws, NETWORK_ACL, it.network_acl_id(), it.tags())?;
            if it.is_default() == Some(true) {
                let plain = it.tags().is_empty() && !matches!(query, Query::Ids(_));
                return (!plain).then(|| part_of_vpc(aws, acl, it.vpc_id()));
            }
            let subnets = it
                .associations()
                .iter()
                .filter_map(|association| association.subnet_id());
            Some(
                acl.holds_vpc(it.vpc_id())
                    .used_by(keys(aws, SUBNET, subnets)),
            )
        });
        Ok(acls.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeleteNetworkAcl", || {
            aws.ec2()
                .delete_network_acl()
                .network_acl_id(item.key.id())
                .send()
        })
        .await
    }
}
