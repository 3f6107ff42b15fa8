//! Requests for spot instances. A one-time request closes with its instance; a persistent one would replace it.

use async_trait::async_trait;
use aws_sdk_ec2::types::{SpotInstanceState as State, SpotInstanceType};
use teardown_core::{Item, Resource, Result, Step};

use super::{INSTANCE, describe, filters, found, keys};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec, compute},
    session::Session,
};

const SPOT_REQUEST: &str = "ec2:spot-instances-request";

pub(crate) struct SpotRequests;

#[async_trait]
impl Handler for SpotRequests {
    fn spec(&self) -> Spec {
        Spec::new(SPOT_REQUEST).rare().need(Need::Never).vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "spot-instance-request-id");
        let all = describe!(
            aws,
            "ec2:DescribeSpotInstanceRequests",
            describe_spot_instance_requests,
            filters,
            1000,
            spot_instance_requests
        )?;
        let can_launch = all.iter().filter(|it| match it.state() {
            Some(State::Open) => true,
            Some(State::Active | State::Disabled) => {
                it.r#type() == Some(&SpotInstanceType::Persistent)
            }
            _ => false,
        });
        let requests = can_launch.filter_map(|it| {
            let instance = keys(aws, INSTANCE, it.instance_id());
            let request = found(aws, SPOT_REQUEST, it.spot_instance_request_id(), it.tags())?
                .each(instance.clone(), Resource::goes_before)
                .with(|it| it.goes_before(compute()));
            // Cancelling terminates an instance that is stopped.
            let stopped = instance
                .iter()
                .filter(|_| it.state() == Some(&State::Disabled));
            let request = request.each(stopped.cloned(), Resource::takes_along);
            Some(request.needed_by(instance).created(it.create_time()))
        });
        Ok(requests.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = aws
            .ec2()
            .cancel_spot_instance_requests()
            .spot_instance_request_ids(item.key.id());
        aws.send("ec2:CancelSpotInstanceRequests", || request.clone().send())
            .await?;
        Ok(Step::Accepted(None))
    }
}
