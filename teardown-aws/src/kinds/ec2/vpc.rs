//! VPCs and their DHCP options.

use async_trait::async_trait;
use teardown_core::{Item, Result, Step};

use super::{DHCP_OPTIONS, VPC, describe, filters, found, keys};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct Vpcs;

#[async_trait]
impl Handler for Vpcs {
    fn spec(&self) -> Spec {
        Spec::new(VPC).foundation()
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let all = describe!(
            aws,
            "ec2:DescribeVpcs",
            describe_vpcs,
            filters(aws, query, "vpc-id"),
            1000,
            vpcs
        )?;
        let vpcs = all.iter().filter_map(|it| {
            let vpc = found(aws, VPC, it.vpc_id(), it.tags())?;
            Some(
                vpc.in_vpc(it.vpc_id())
                    .uses(keys(aws, DHCP_OPTIONS, it.dhcp_options_id())),
            )
        });
        Ok(vpcs.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeleteVpc", || {
            aws.ec2().delete_vpc().vpc_id(item.key.id()).send()
        })
        .await
    }
}

pub(crate) struct DhcpOptions;

#[async_trait]
impl Handler for DhcpOptions {
    fn spec(&self) -> Spec {
        Spec::new(DHCP_OPTIONS).vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "dhcp-options-id");
        let all = describe!(
            aws,
            "ec2:DescribeDhcpOptions",
            describe_dhcp_options,
            filters,
            1000,
            dhcp_options
        )?;
        Ok(all
            .iter()
            .filter_map(|it| found(aws, DHCP_OPTIONS, it.dhcp_options_id(), it.tags()))
            .collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_dhcp_options()
                .dhcp_options_id(item.key.id())
                .send()
        };
        aws.remove("ec2:DeleteDhcpOptions", request).await
    }
}
