//! Dedicated hosts.

use async_trait::async_trait;
use aws_sdk_ec2::types::AllocationState;
use teardown_core::{Item, Result, Step};

use super::{HOST, INSTANCE, found, keys, refusal};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec},
    session::Session,
};

pub(crate) struct DedicatedHosts;

#[async_trait]
impl Handler for DedicatedHosts {
    fn spec(&self) -> Spec {
        Spec::new(HOST).need(Need::OnSign).vetoes(&[])
    }

    /// Lists all: there is no filter by id or by a tag's value.
    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let page = |token| {
            aws.ec2()
                .describe_hosts()
                .max_results(500)
                .set_next_token(token)
                .send()
        };
        let all = aws
            .pages("ec2:DescribeHosts", page, |page| {
                (page.hosts, page.next_token)
            })
            .await?;
        let held = all.iter().filter(|it| {
            !matches!(
                it.state(),
                Some(AllocationState::Released | AllocationState::ReleasedPermanentFailure)
            )
        });
        let hosts = held.filter_map(|it| {
            let instances = it
                .instances()
                .iter()
                .filter_map(|instance| instance.instance_id());
            let host = found(aws, HOST, it.host_id(), it.tags())?;
            Some(
                host.used_by(keys(aws, INSTANCE, instances))
                    .created(it.allocation_time()),
            )
        });
        Ok(hosts.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        const ACTION: &str = "ec2:ReleaseHosts";
        let request = || aws.ec2().release_hosts().host_ids(item.key.id()).send();
        let reply = aws.send(ACTION, request).await?;
        refusal(ACTION, reply.unsuccessful(), None).map(|()| Step::Accepted(None))
    }
}
