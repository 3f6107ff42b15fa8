//! VPC endpoint services. Their connections are rejected; the consumers' endpoints are left.

use async_trait::async_trait;
use aws_sdk_ec2::types::ServiceState;
use teardown_core::{Item, Result, Step};

use super::{ENDPOINT_SERVICE, describe, filter, found, keys, refusal};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec, elb},
    session::Session,
};

pub(crate) struct EndpointServices;

#[async_trait]
impl Handler for EndpointServices {
    fn spec(&self) -> Spec {
        Spec::new(ENDPOINT_SERVICE)
            .need(Need::UnlessCluster)
            .takes(2)
            .vetoes(&[elb::BALANCER])
    }

    /// Lists every endpoint service, since anyone's may hold our balancer and no filter finds those.
    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let all = describe!(
            aws,
            "ec2:DescribeVpcEndpointServiceConfigurations",
            describe_vpc_endpoint_service_configurations,
            None,
            1000,
            service_configurations
        )?;
        let services =
            all.iter()
                .filter(|it| it.service_state() != Some(&ServiceState::Deleted))
                .filter_map(|it| {
                    let balancers = it
                        .network_load_balancer_arns()
                        .iter()
                        .chain(it.gateway_load_balancer_arns());
                    let service = found(aws, ENDPOINT_SERVICE, it.service_id(), it.tags())?
                        .uses(keys(aws, elb::BALANCER, balancers));
                    Some(
                        service
                            .data("name", it.service_name())
                            .draining(it.service_state() == Some(&ServiceState::Deleting)),
                    )
                });
        Ok(services.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        const REJECT: &str = "ec2:RejectVpcEndpointConnections";
        const DELETE: &str = "ec2:DeleteVpcEndpointServiceConfigurations";
        let id = item.key.id();
        let filters = Some(vec![filter("service-id", [id])]);
        let connections = describe!(
            aws,
            "ec2:DescribeVpcEndpointConnections",
            describe_vpc_endpoint_connections,
            filters,
            1000,
            vpc_endpoint_connections
        )?;
        let open = connections.into_iter().filter(|it| {
            let state = it
                .vpc_endpoint_state()
                .map(|state| state.as_str().to_lowercase());
            matches!(state.as_deref(), Some("available" | "pendingacceptance"))
        });
        for endpoints in open
            .filter_map(|it| it.vpc_endpoint_id)
            .collect::<Vec<_>>()
            .chunks(25)
        {
            let reject = aws
                .ec2()
                .reject_vpc_endpoint_connections()
                .service_id(id)
                .set_vpc_endpoint_ids(Some(endpoints.into()));
            refusal(
                REJECT,
                aws.send(REJECT, || reject.clone().send())
                    .await?
                    .unsuccessful(),
                None,
            )?;
        }
        let reply = aws
            .send(DELETE, || {
                aws.ec2()
                    .delete_vpc_endpoint_service_configurations()
                    .service_ids(id)
                    .send()
            })
            .await?;
        refusal(DELETE, reply.unsuccessful(), None).map(|()| Step::Accepted(None))
    }
}
