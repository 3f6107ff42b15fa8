//! NAT gateways.

use async_trait::async_trait;
use aws_sdk_ec2::types::NatGatewayState;
use teardown_core::{Item, Result, Step};

use super::{ADDRESS, NAT_GATEWAY, SUBNET, filters, found, keys};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct NatGateways;

#[async_trait]
impl Handler for NatGateways {
    fn spec(&self) -> Spec {
        Spec::new(NAT_GATEWAY).plumbing().takes(60)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "nat-gateway-id");
        let page = |token| {
            aws.ec2()
                .describe_nat_gateways()
                .set_filter(filters.clone())
                .max_results(1000)
                .set_next_token(token)
                .send()
        };
        let all = aws
            .pages("ec2:DescribeNatGateways", page, |page| {
                (page.nat_gateways, page.next_token)
            })
            .await?;
        // One that failed to start holds nothing, and is dropped by AWS.
        let live = all.iter().filter(|it| {
            !matches!(
                it.state(),
                Some(NatGatewayState::Deleted | NatGatewayState::Failed)
            )
        });
        let gateways = live.filter_map(|it| {
            let addresses = keys(
                aws,
                ADDRESS,
                it.nat_gateway_addresses()
                    .iter()
                    .filter_map(|it| it.allocation_id()),
            );
            let gateway = found(aws, NAT_GATEWAY, it.nat_gateway_id(), it.tags())?
                .holds_vpc(it.vpc_id())
                .data("public", !addresses.is_empty())
                .uses(addresses)
                .uses(keys(aws, SUBNET, it.subnet_id()));
            Some(
                gateway
                    .created(it.create_time())
                    .draining(it.state() == Some(&NatGatewayState::Deleting)),
            )
        });
        Ok(gateways.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_nat_gateway()
                .nat_gateway_id(item.key.id())
                .send()
        };
        aws.send("ec2:DeleteNatGateway", request)
            .await
            .map(|_| Step::Accepted(None))
    }
}
