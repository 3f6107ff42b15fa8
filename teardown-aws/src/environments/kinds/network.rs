//! Flow logs, and the attachments of transit gateways.

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    Filter, Tag, TransitGatewayAttachmentResourceType as Attached,
    TransitGatewayAttachmentState as State,
};
use teardown_core::{Error, ErrorKind, Item, Resource, Result, Step};

use crate::{
    environments::{
        interfaces::Maker,
        names::*,
        refs::{self, by_name},
        service::{Service, call, pages, spec, spec_with_role},
    },
    kinds::{Found, Spec, ec2, tags},
    session::Session,
};

/// These have EC2's ids. Version 0.1 reported them by ARN, so a keep rule may use that too.
fn found(aws: &Session<'_>, kind: &str, id: &str, tags: &[Tag]) -> Found {
    Found::new(aws.key(kind, id), tags!(tags))
        .with(|it| it.also_called(by_name(aws, kind, id).id()))
}

fn by_id(filter: &str, id: Option<&str>) -> Option<Vec<Filter>> {
    id.map(|id| vec![ec2::filter(filter, [id])])
}

pub(crate) struct FlowLogs;

#[async_trait]
impl Service for FlowLogs {
    const DELETE: &str = "ec2:DeleteFlowLogs";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(FLOW_LOG)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .ec2()
            .describe_flow_logs()
            .set_filter(by_id("flow-log-id", only))
            .max_results(1000);
        let all = pages!(aws, "ec2:DescribeFlowLogs", request, flow_logs)?;
        let logs = all.iter().filter_map(|it| {
            let arns = [it.deliver_logs_permission_arn(), it.log_destination()];
            let log = found(aws, FLOW_LOG, it.flow_log_id()?, it.tags())
                .relies_on(refs::to_arns(aws, arns.into_iter().flatten()))
                .relies_on(refs::to(aws, LOG_GROUP, it.log_group_name()))
                .each(
                    refs::to_network(aws, it.resource_id()),
                    Resource::goes_before,
                );
            Some(log.created(it.creation_time()))
        });
        Ok(logs.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let reply = call!(
            aws,
            Self::DELETE,
            aws.ec2().delete_flow_logs().flow_log_ids(item.key.id())
        )?;
        ec2::refusal(Self::DELETE, reply.unsuccessful(), None)?;
        Ok(Step::Gone)
    }
}

pub(crate) struct TransitAttachments;

#[async_trait]
impl Service for TransitAttachments {
    const DELETE: &str = "ec2:DeleteTransitGatewayVpcAttachment";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec(TRANSIT_ATTACHMENT).takes(60)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let filters = by_id("transit-gateway-attachment-id", only);
        let request = aws
            .ec2()
            .describe_transit_gateway_vpc_attachments()
            .set_filters(filters.clone());
        let of_vpcs = pages!(
            aws,
            "ec2:DescribeTransitGatewayVpcAttachments",
            request,
            transit_gateway_vpc_attachments
        )?;
        let of_vpcs = of_vpcs
            .iter()
            .filter(|it| is_live(it.state()))
            .filter_map(|it| {
                let id = it.transit_gateway_attachment_id()?;
                let attachment = found(aws, TRANSIT_ATTACHMENT, id, it.tags())
                    .uses(refs::to_network(
                        aws,
                        it.subnet_ids()
                            .iter()
                            .map(String::as_str)
                            .chain(it.vpc_id()),
                    ))
                    .each(
                        refs::to(aws, "ec2:transit-gateway", it.transit_gateway_id()),
                        Resource::uses,
                    )
                    .makes_interfaces(Maker::Named("Transit Gateway", id));
                Some(
                    attachment
                        .created(it.creation_time())
                        .draining(it.state() == Some(&State::Deleting)),
                )
            });
        let request = aws
            .ec2()
            .describe_transit_gateway_attachments()
            .set_filters(filters);
        let all = pages!(
            aws,
            "ec2:DescribeTransitGatewayAttachments",
            request,
            transit_gateway_attachments
        )?;
        let others = all
            .iter()
            .filter(|it| is_live(it.state()) && it.resource_type() != Some(&Attached::Vpc));
        let others = others.filter_map(|it| {
            let cause = format!(
                "it attaches {} to a transit gateway, and is deleted only with the attached \
                 resource",
                it.resource_id().unwrap_or("no VPC")
            );
            let obstacle = Error::new(ErrorKind::Unsupported, cause)
                .with_hint("Delete it by hand, then run again.");
            Some(
                found(
                    aws,
                    TRANSIT_ATTACHMENT,
                    it.transit_gateway_attachment_id()?,
                    it.tags(),
                )
                .obstacle(Some(obstacle)),
            )
        });
        Ok(of_vpcs.chain(others).collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = aws.ec2().delete_transit_gateway_vpc_attachment();
        call!(
            aws,
            Self::DELETE,
            request.transit_gateway_attachment_id(item.key.id())
        )?;
        Ok(Step::Accepted(None))
    }
}

fn is_live(state: Option<&State>) -> bool {
    !matches!(
        state,
        Some(State::Deleted | State::Failed | State::Rejected)
    )
}
