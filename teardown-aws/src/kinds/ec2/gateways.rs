//! Internet, egress-only and carrier gateways.

use async_trait::async_trait;
use aws_sdk_ec2::types::CarrierGatewayState;
use teardown_core::{ErrorKind, Item, Resource, Result, Step};

use super::{
    CARRIER_GATEWAY, EGRESS_ONLY_GATEWAY, INTERNET_GATEWAY, describe, filters, found, keys,
};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Need, Query, Spec},
    session::Session,
};

pub(crate) struct InternetGateways;

#[async_trait]
impl Handler for InternetGateways {
    fn spec(&self) -> Spec {
        Spec::new(INTERNET_GATEWAY).plumbing()
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "internet-gateway-id");
        let all = describe!(
            aws,
            "ec2:DescribeInternetGateways",
            describe_internet_gateways,
            filters,
            1000,
            internet_gateways
        )?;
        let gateways = all.iter().filter_map(|it| {
            let vpc = it
                .attachments()
                .iter()
                .find_map(|attachment| attachment.vpc_id());
            Some(
                found(aws, INTERNET_GATEWAY, it.internet_gateway_id(), it.tags())?
                    .holds_vpc(vpc)
                    .each(keys(aws, super::VPC, vpc), Resource::detaches)
                    .data("vpc", vpc),
            )
        });
        Ok(gateways.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let id = item.key.id();
        if let Some(vpc) = item.data["vpc"].as_str() {
            let request = || {
                aws.ec2()
                    .detach_internet_gateway()
                    .internet_gateway_id(id)
                    .vpc_id(vpc)
                    .send()
            };
            aws.send("ec2:DetachInternetGateway", request)
                .await
                .if_found()?;
        }
        aws.remove("ec2:DeleteInternetGateway", || {
            aws.ec2()
                .delete_internet_gateway()
                .internet_gateway_id(id)
                .send()
        })
        .await
    }
}

pub(crate) struct EgressOnlyGateways;

#[async_trait]
impl Handler for EgressOnlyGateways {
    fn spec(&self) -> Spec {
        Spec::new(EGRESS_ONLY_GATEWAY)
            .need(Need::UnlessCluster)
            .plumbing()
            .vetoes(&[super::VPC])
    }

    /// Lists all: there is no filter by id or VPC.
    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let all = describe!(
            aws,
            "ec2:DescribeEgressOnlyInternetGateways",
            describe_egress_only_internet_gateways,
            None,
            255,
            egress_only_internet_gateways
        )?;
        let gateways = all.iter().filter_map(|it| {
            let vpc = it
                .attachments()
                .iter()
                .find_map(|attachment| attachment.vpc_id());
            Some(
                found(
                    aws,
                    EGRESS_ONLY_GATEWAY,
                    it.egress_only_internet_gateway_id(),
                    it.tags(),
                )?
                .holds_vpc(vpc),
            )
        });
        Ok(gateways.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let id = item.key.id();
        let request = || {
            aws.ec2()
                .delete_egress_only_internet_gateway()
                .egress_only_internet_gateway_id(id)
                .send()
        };
        aws.remove("ec2:DeleteEgressOnlyInternetGateway", request)
            .await
    }
}

pub(crate) struct CarrierGateways;

#[async_trait]
impl Handler for CarrierGateways {
    fn spec(&self) -> Spec {
        Spec::new(CARRIER_GATEWAY)
            .need(Need::UnlessCluster)
            .plumbing()
            .vetoes(&[super::VPC])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "carrier-gateway-id");
        let all = describe!(
            aws,
            "ec2:DescribeCarrierGateways",
            describe_carrier_gateways,
            filters,
            1000,
            carrier_gateways
        );
        // Regions without Wavelength zones do not have the call.
        let all = all.unless(ErrorKind::Unsupported)?.unwrap_or_default();
        let gateways = all
            .iter()
            .filter(|it| it.state() != Some(&CarrierGatewayState::Deleted))
            .filter_map(|it| {
                let gateway = found(aws, CARRIER_GATEWAY, it.carrier_gateway_id(), it.tags())?
                    .holds_vpc(it.vpc_id());
                Some(gateway.draining(it.state() == Some(&CarrierGatewayState::Deleting)))
            });
        Ok(gateways.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_carrier_gateway()
                .carrier_gateway_id(item.key.id())
                .send()
        };
        aws.send("ec2:DeleteCarrierGateway", request)
            .await
            .map(|_| Step::Accepted(None))
    }
}
