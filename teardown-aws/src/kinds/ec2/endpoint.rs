//! VPC endpoints.

use async_trait::async_trait;
use teardown_core::{Item, Resource, Result, Step};

use super::{self as ec2, ENDPOINT, describe, filters, found, keys, refusal};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct Endpoints;

#[async_trait]
impl Handler for Endpoints {
    fn spec(&self) -> Spec {
        // Its delete call has EC2's lowest rate limit.
        Spec::new(ENDPOINT)
            .plumbing()
            .takes(30)
            .deleted_in_batches(25)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "vpc-endpoint-id");
        let all = describe!(
            aws,
            "ec2:DescribeVpcEndpoints",
            describe_vpc_endpoints,
            filters,
            1000,
            vpc_endpoints
        )?;
        let endpoints = all.iter().filter_map(|it| {
            // The service answers in lower case, while the SDK's enum is capitalised.
            let is = |state: &str| {
                it.state()
                    .is_some_and(|own| own.as_str().eq_ignore_ascii_case(state))
            };
            let service = it.service_name().and_then(|name| name.rsplit('.').next());
            let endpoint = found(aws, ENDPOINT, it.vpc_endpoint_id(), it.tags())?
                .holds_vpc(it.vpc_id())
                .uses(keys(aws, ec2::SUBNET, it.subnet_ids()))
                .uses(keys(
                    aws,
                    ec2::SECURITY_GROUP,
                    it.groups().iter().filter_map(|group| group.group_id()),
                ))
                .each(
                    keys(aws, ec2::ROUTE_TABLE, it.route_table_ids()),
                    Resource::needed_by,
                )
                .each(keys(aws, ec2::ENDPOINT_SERVICE, service), |it, service| {
                    it.needs(service.clone()).goes_before(service)
                });
            (!is("deleted")).then(|| {
                endpoint
                    .created(it.creation_timestamp())
                    .draining(is("deleting"))
            })
        });
        Ok(endpoints.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        self.delete_batch(aws, std::slice::from_ref(item))
            .await?
            .pop()
            .unwrap_or(Ok(Step::Accepted(None)))
    }

    async fn delete_batch(&self, aws: &Session<'_>, items: &[Item]) -> Result<Vec<Result<Step>>> {
        const ACTION: &str = "ec2:DeleteVpcEndpoints";
        let ids: Vec<String> = items.iter().map(|item| item.key.id().into()).collect();
        let reply = aws
            .send(ACTION, || {
                aws.ec2()
                    .delete_vpc_endpoints()
                    .set_vpc_endpoint_ids(Some(ids.clone()))
                    .send()
            })
            .await?;
        Ok(ids
            .iter()
            .map(|id| {
                refusal(ACTION, reply.unsuccessful(), Some(id)).map(|()| Step::Accepted(None))
            })
            .collect())
    }
}
