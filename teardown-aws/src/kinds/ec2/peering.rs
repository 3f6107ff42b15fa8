//! VPC peering connections.

use async_trait::async_trait;
use aws_sdk_ec2::types::VpcPeeringConnectionStateReasonCode as State;
use teardown_core::{Item, Result, Step};

use super::{PEERING, VPC, describe, filters, found, keys};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec},
    session::Session,
};

pub(crate) struct Peerings;

#[async_trait]
impl Handler for Peerings {
    fn spec(&self) -> Spec {
        Spec::new(PEERING)
            .need(Need::UnlessCluster)
            .plumbing()
            .takes(2)
            .vetoes(&[VPC])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "vpc-peering-connection-id");
        let all = describe!(
            aws,
            "ec2:DescribeVpcPeeringConnections",
            describe_vpc_peering_connections,
            filters,
            1000,
            vpc_peering_connections
        )?;
        let peerings = all.iter().filter_map(|it| {
            let state = it.status().and_then(|status| status.code());
            // These cannot be deleted, connect nothing, and are dropped by AWS.
            if matches!(
                state,
                Some(State::Deleted | State::Failed | State::Rejected | State::Expired)
            ) {
                return None;
            }
            let ends = [it.requester_vpc_info(), it.accepter_vpc_info()]
                .into_iter()
                .filter_map(|end| end?.vpc_id());
            let peering = found(aws, PEERING, it.vpc_peering_connection_id(), it.tags())?
                .uses(keys(aws, VPC, ends));
            Some(peering.draining(state == Some(&State::Deleting)))
        });
        Ok(peerings.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_vpc_peering_connection()
                .vpc_peering_connection_id(item.key.id())
                .send()
        };
        aws.send("ec2:DeleteVpcPeeringConnection", request)
            .await
            .map(|_| Step::Accepted(None))
    }
}
