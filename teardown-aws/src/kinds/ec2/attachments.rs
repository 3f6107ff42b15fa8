//! What holds a VPC or security group without having an interface in it. These are named, and never touched.

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    AttachmentStatus, SecurityGroupVpcAssociationState as GroupState, VpnState,
};
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use super::{
    GROUP_ASSOCIATION, LOCAL_GATEWAY_ASSOCIATION, SECURITY_GROUP, VPC, VPN_GATEWAY, describe,
    filter, filters, found, keys,
};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec},
    session::Session,
};

fn by_hand(service: &str, step: &str) -> Error {
    Error::new(
        ErrorKind::Unsupported,
        format!("it is managed by {service}, and teardown does not remove this kind"),
    )
    .with_hint(format!("{step}, then run again."))
}

pub(crate) struct VpnGateways;

impl VpnGateways {
    fn obstacle() -> Error {
        by_hand(
            "Site-to-Site VPN or Direct Connect",
            "Detach or delete it by hand",
        )
    }
}

#[async_trait]
impl Handler for VpnGateways {
    fn spec(&self) -> Spec {
        Spec::new(VPN_GATEWAY).need(Need::OnSign).vetoes(&[VPC])
    }

    /// The call does not page.
    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let request =
            aws.ec2()
                .describe_vpn_gateways()
                .set_filters(filters(aws, query, "vpn-gateway-id"));
        let reply = aws
            .send("ec2:DescribeVpnGateways", || request.clone().send())
            .await?;
        let live = reply
            .vpn_gateways()
            .iter()
            .filter(|it| it.state() != Some(&VpnState::Deleted));
        let gateways = live.filter_map(|it| {
            let attachment = it
                .vpc_attachments()
                .iter()
                .find(|it| it.state() != Some(&AttachmentStatus::Detached));
            let gateway = found(aws, VPN_GATEWAY, it.vpn_gateway_id(), it.tags())?;
            let is_shared = !aws.cx.shared_marks(&gateway.resource.tags).is_empty();
            Some(
                gateway
                    .holds_vpc(attachment.and_then(|it| it.vpc_id()))
                    .obstacle((!is_shared).then(Self::obstacle)),
            )
        });
        Ok(gateways.collect())
    }

    async fn delete(&self, _aws: &Session<'_>, _item: &Item) -> Result<Step> {
        Err(Self::obstacle())
    }
}

/// Ties between a VPC and the route table of an Outpost's local gateway.
pub(crate) struct LocalGatewayAssociations;

impl LocalGatewayAssociations {
    fn obstacle() -> Error {
        by_hand(
            "Outposts",
            "Delete the VPC's association with the local gateway's route table",
        )
    }
}

#[async_trait]
impl Handler for LocalGatewayAssociations {
    fn spec(&self) -> Spec {
        Spec::new(LOCAL_GATEWAY_ASSOCIATION)
            .untagged()
            .need(Need::OnSign)
            .vetoes(&[VPC])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let all = describe!(
            aws,
            "ec2:DescribeLocalGatewayRouteTableVpcAssociations",
            describe_local_gateway_route_table_vpc_associations,
            filters(aws, query, "local-gateway-route-table-vpc-association-id"),
            1000,
            local_gateway_route_table_vpc_associations
        )?;
        let live = all.iter().filter(|it| it.state() != Some("disassociated"));
        let associations = live.filter_map(|it| {
            let id = it.local_gateway_route_table_vpc_association_id();
            let association =
                found(aws, LOCAL_GATEWAY_ASSOCIATION, id, &[])?.holds_vpc(it.vpc_id());
            Some(association.obstacle(Some(Self::obstacle())))
        });
        Ok(associations.collect())
    }

    async fn delete(&self, _aws: &Session<'_>, _item: &Item) -> Result<Step> {
        Err(Self::obstacle())
    }
}

/// Ties between a security group and a VPC other than its own. The id is group/VPC.
pub(crate) struct GroupAssociations;

impl GroupAssociations {
    fn obstacle() -> Error {
        by_hand("Amazon VPC", "Disassociate the group from that VPC")
    }
}

#[async_trait]
impl Handler for GroupAssociations {
    fn spec(&self) -> Spec {
        Spec::new(GROUP_ASSOCIATION)
            .untagged()
            .need(Need::OnSign)
            .vetoes(&[SECURITY_GROUP])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let groups = query.values().iter().filter_map(|id| id.split('/').next());
        let filters = (!query.values().is_empty()).then(|| vec![filter("group-id", groups)]);
        let all = describe!(
            aws,
            "ec2:DescribeSecurityGroupVpcAssociations",
            describe_security_group_vpc_associations,
            filters,
            1000,
            security_group_vpc_associations
        )?;
        let live = all.iter().filter(|it| {
            !matches!(
                it.state(),
                Some(GroupState::Disassociated | GroupState::AssociationFailed)
            )
        });
        let associations = live.filter_map(|it| {
            let id = format!("{}/{}", it.group_id()?, it.vpc_id()?);
            let association = found(aws, GROUP_ASSOCIATION, Some(&id), &[])?;
            Some(
                association
                    .uses(keys(aws, SECURITY_GROUP, it.group_id()))
                    .obstacle(Some(Self::obstacle())),
            )
        });
        Ok(associations.collect())
    }

    async fn delete(&self, _aws: &Session<'_>, _item: &Item) -> Result<Step> {
        Err(Self::obstacle())
    }
}
