//! Instances.

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    AttributeBooleanValue, EbsInstanceBlockDeviceSpecification, Instance, InstanceAttributeName,
    InstanceBlockDeviceMappingSpecification, InstanceStateName, NetworkInterfaceAttachmentChanges,
};
use futures::FutureExt;
use teardown_core::{ErrorKind, Item, Resource, Result, Step};

use super::{self as ec2, INSTANCE, describe, filters, found, keys};
use crate::{
    arn::last_segment,
    errors::{Tolerate, protected},
    kinds::{Found, Handler, Query, Spec, compute, gather, iam},
    session::Session,
};

pub(crate) struct Instances;

#[async_trait]
impl Handler for Instances {
    fn spec(&self) -> Spec {
        Spec::new(INSTANCE)
            .endangered_by(None)
            .takes(50)
            .deleted_in_batches(100)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "instance-id");
        let all = describe!(
            aws,
            "ec2:DescribeInstances",
            describe_instances,
            filters,
            1000,
            reservations,
            include_managed_resources
        )?;
        let instances = all
            .iter()
            .flat_map(|it| it.instances())
            .filter_map(|it| translate(aws, it));
        // An instance that a filter finds is already listed or is someone else's, so its protection is not read.
        let checked = |it: &Found| match query {
            Query::Ours(_) => aws.may_be_ours(&it.resource) && !aws.cx.is_census(),
            Query::Ids(_) => true,
            Query::Filter(..) | Query::All => false,
        };
        gather(
            instances
                .map(|it| with_protection(aws, checked(&it), it).boxed())
                .collect(),
        )
        .await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        self.delete_batch(aws, std::slice::from_ref(item))
            .await
            .map(|_| Step::Accepted(None))
    }

    async fn delete_batch(&self, aws: &Session<'_>, items: &[Item]) -> Result<Vec<Result<Step>>> {
        let ids: Vec<String> = items.iter().map(|item| item.key.id().into()).collect();
        let request = || {
            aws.ec2()
                .terminate_instances()
                .set_instance_ids(Some(ids.clone()))
                .send()
        };
        aws.send("ec2:TerminateInstances", request).await?;
        Ok(vec![Ok(Step::Accepted(None)); items.len()])
    }

    async fn detach(&self, aws: &Session<'_>, from: &Item, to: &Resource) -> Result<()> {
        if to.key.kind() == ec2::INTERFACE {
            let attachment = to.data["attachment"].as_str().unwrap_or_default();
            let spare = NetworkInterfaceAttachmentChanges::builder()
                .attachment_id(attachment)
                .delete_on_termination(false);
            let request = aws
                .ec2()
                .modify_network_interface_attribute()
                .network_interface_id(to.key.id());
            let request = request.attachment(spare.build());
            return aws
                .send("ec2:ModifyNetworkInterfaceAttribute", || {
                    request.clone().send()
                })
                .await
                .map(drop);
        }
        let spare = EbsInstanceBlockDeviceSpecification::builder()
            .volume_id(to.key.id())
            .delete_on_termination(false);
        let device = from.data["ephemeral"][to.key.id()]
            .as_str()
            .unwrap_or_default();
        let mapping = InstanceBlockDeviceMappingSpecification::builder()
            .device_name(device)
            .ebs(spare.build());
        let request = aws
            .ec2()
            .modify_instance_attribute()
            .instance_id(from.key.id())
            .block_device_mappings(mapping.build());
        aws.send("ec2:ModifyInstanceAttribute", || request.clone().send())
            .await
            .map(drop)
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let off = AttributeBooleanValue::builder().value(false).build();
        let modify = aws
            .ec2()
            .modify_instance_attribute()
            .instance_id(item.key.id());
        let mut requests = vec![modify.clone().disable_api_termination(off.clone())];
        // Spot instances refuse this attribute, so it is sent only where it is on.
        requests
            .extend((item.data["stop_protected"] == true).then(|| modify.disable_api_stop(off)));
        for request in requests {
            aws.send("ec2:ModifyInstanceAttribute", || request.clone().send())
                .await?;
        }
        Ok(())
    }
}

fn translate(aws: &Session<'_>, it: &Instance) -> Option<Found> {
    let state = it.state().and_then(|state| state.name());
    let volumes = keys(
        aws,
        ec2::VOLUME,
        it.block_device_mappings()
            .iter()
            .filter_map(|device| device.ebs()?.volume_id()),
    );
    let ephemeral = it.block_device_mappings().iter().filter_map(|device| {
        let disk = device
            .ebs()
            .filter(|disk| disk.delete_on_termination() == Some(true))?;
        Some((disk.volume_id()?.to_owned(), device.device_name().into()))
    });
    let ephemeral: serde_json::Map<String, serde_json::Value> = ephemeral.collect();
    let profile = it.iam_instance_profile().and_then(|profile| profile.arn());
    let instance = found(aws, INSTANCE, it.instance_id(), it.tags())?
        .holds_vpc(it.vpc_id())
        .data("public", it.public_ip_address().is_some())
        .data("addresses", own_public_addresses(it))
        .data(
            "node_addresses",
            [
                it.private_ip_address(),
                it.public_ip_address(),
                it.ipv6_address(),
            ]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>(),
        )
        .uses(keys(aws, ec2::SUBNET, it.subnet_id()))
        .uses(keys(
            aws,
            ec2::SECURITY_GROUP,
            it.security_groups()
                .iter()
                .filter_map(|group| group.group_id()),
        ))
        .uses(keys(
            aws,
            ec2::PLACEMENT_GROUP,
            it.placement().and_then(|placement| placement.group_name()),
        ))
        .uses(profile.map(|arn| iam::key(iam::PROFILE, last_segment(arn))))
        .uses(volumes.clone())
        .with_parts(volumes)
        .each(keys(aws, ec2::VOLUME, ephemeral.keys()), |it, volume| {
            it.takes_along(volume).detachable()
        })
        .data("ephemeral", ephemeral)
        .with(|instance| instance.goes_before(compute()))
        .created(it.launch_time())
        .draining(state == Some(&InstanceStateName::ShuttingDown));
    (state != Some(&InstanceStateName::Terminated)).then_some(instance)
}

/// The public addresses that end with the instance. An Elastic IP address is not one of them.
fn own_public_addresses(instance: &Instance) -> Vec<&str> {
    let associations = instance
        .network_interfaces()
        .iter()
        .filter_map(|it| it.association());
    let lent = associations.filter(|it| it.ip_owner_id() == Some("amazon"));
    lent.filter_map(|it| it.public_ip()).collect()
}

/// Without permission to read the attributes, protection shows when the instance is terminated.
async fn with_protection(
    aws: &Session<'_>,
    checked: bool,
    instance: Found,
) -> Result<Option<Found>> {
    if !checked || instance.resource.draining {
        return Ok(Some(instance));
    }
    let read = |attribute: InstanceAttributeName| {
        let request = aws
            .ec2()
            .describe_instance_attribute()
            .instance_id(instance.resource.key.id())
            .attribute(attribute);
        async move {
            let reply = aws
                .send("ec2:DescribeInstanceAttribute", || request.clone().send())
                .await;
            let reply = reply.if_found().unless(ErrorKind::Denied)?.flatten();
            let value =
                reply.and_then(|it| it.disable_api_termination.or(it.disable_api_stop)?.value);
            Result::<_>::Ok(value == Some(true))
        }
    };
    let (termination, stop) = futures::try_join!(
        read(InstanceAttributeName::DisableApiTermination),
        read(InstanceAttributeName::DisableApiStop)
    )?;
    let obstacle = (termination || stop).then(|| {
        protected(if termination {
            "termination protection"
        } else {
            "stop protection"
        })
    });
    Ok(Some(
        instance.data("stop_protected", stop).obstacle(obstacle),
    ))
}
