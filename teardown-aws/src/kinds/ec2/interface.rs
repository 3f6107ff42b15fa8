//! Network interfaces. None is ever detached by force: its owner goes, and then it is awaited.

use async_trait::async_trait;
use aws_sdk_ec2::types::{NetworkInterface, NetworkInterfaceStatus};
use teardown_core::{Error, ErrorKind, Item, Key, Resource, Result, Step};

use super::{self as ec2, INTERFACE, describe, filters, found, keys, managers::service_behind};
use crate::{
    kinds::{Found, Handler, Query, Spec, efs, elb},
    session::Session,
};

/// The VPC CNI names the node for which it made an interface.
const NODE_TAG: &str = "node.k8s.amazonaws.com/instance_id";

pub(crate) struct Interfaces;

#[async_trait]
impl Handler for Interfaces {
    fn spec(&self) -> Spec {
        Spec::new(INTERFACE)
            .endangered_by(Some(&[super::INSTANCE, crate::kinds::AUTO_SCALING_GROUP]))
            .plumbing()
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "network-interface-id");
        let all = describe!(
            aws,
            "ec2:DescribeNetworkInterfaces",
            describe_network_interfaces,
            filters,
            1000,
            network_interfaces,
            include_managed_resources
        )?;
        Ok(all.iter().filter_map(|it| translate(aws, it)).collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_network_interface()
                .network_interface_id(item.key.id())
                .send()
        };
        aws.remove("ec2:DeleteNetworkInterface", request).await
    }
}

fn translate(aws: &Session<'_>, it: &NetworkInterface) -> Option<Found> {
    let public = it.association().is_some()
        || it
            .private_ip_addresses()
            .iter()
            .any(|ip| ip.association().is_some());
    let mut interface = found(aws, INTERFACE, it.network_interface_id(), it.tag_set())?
        .holds_vpc(it.vpc_id())
        .data("public", public)
        .uses(keys(aws, ec2::SUBNET, it.subnet_id()))
        .uses(keys(
            aws,
            ec2::SECURITY_GROUP,
            it.groups().iter().filter_map(|group| group.group_id()),
        ));
    let description = it.description().unwrap_or_default();
    interface.resource.name = interface
        .resource
        .name
        .or((!description.is_empty()).then(|| description.into()));
    let goes_with = |it: Resource, owner: Key| {
        let reason = format!("goes with {} {}", owner.kind(), owner.id());
        it.goes_with(owner.clone()).derived_from([owner], reason)
    };
    if let Some(attachment) = it.attachment()
        && let Some(instance) = attachment
            .instance_id()
            .map(|id| aws.key(ec2::INSTANCE, id))
    {
        let interface = interface
            .data("attachment", attachment.attachment_id())
            .used_by([instance.clone()]);
        let along = (attachment.delete_on_termination() == Some(true)).then_some(instance);
        return Some(interface.each(along, |it, instance| {
            it.goes_with(instance.clone())
                .detachable()
                .derived_from([instance], "is deleted when our instance ends")
        }));
    }
    let kind = it
        .interface_type()
        .map_or("interface", |kind| kind.as_str());
    let attached = it.status() != Some(&NetworkInterfaceStatus::Available);
    if it.requester_managed() != Some(true) && kind == "interface" && !attached {
        let node = keys(aws, ec2::INSTANCE, interface.resource.tags.get(NODE_TAG));
        let made_for =
            |it: Resource, node| it.derived_from([node], "the CNI made it for our instance");
        return Some(interface.each(node.clone(), made_for).needed_by(node));
    }
    // In a subnet that is shared with another account, what has the interface cannot be seen.
    if let Some(account) = it.owner_id().filter(|&id| id != aws.caller.account) {
        let cause = format!("it belongs to the account {account}: {description}");
        let obstacle = Error::new(ErrorKind::Unsupported, cause)
            .with_hint("Have it deleted there, then run again.");
        return Some(interface.obstacle(Some(obstacle)));
    }
    let interface = interface
        .data("service", service_behind(it))
        .data("description", description)
        .data("attached", attached);
    Some(match owner(aws, description) {
        Some(owner) => interface
            .used_by([owner.clone()])
            .each([owner], goes_with)
            .draining(attached),
        None if kind == "lambda" || description.starts_with("AWS Lambda VPC ENI") => {
            let waiting =
                "Lambda holds it until no function uses its subnet and groups; waiting helps";
            interface.data("waiting", waiting).draining(attached)
        }
        None => interface.obstacle(attached.then(|| {
            let cause = format!("it is managed by {}: {description}", service_behind(it));
            Error::new(ErrorKind::Unsupported, cause)
                .with_hint("Delete what it was made for, then run again.")
        })),
    })
}

/// A service names the resource behind its interface only in the description.
fn owner(aws: &Session<'_>, description: &str) -> Option<Key> {
    let id = |prefix| {
        description
            .split([' ', '(', ')'])
            .find(|word| word.starts_with(prefix))
    };
    match description.strip_prefix("ELB ") {
        Some(path) if path.contains('/') => {
            let (partition, region, account) =
                (&aws.caller.partition, &aws.region, &aws.caller.account);
            Some(aws.key(
                elb::BALANCER,
                &format!(
                    "arn:{partition}:elasticloadbalancing:{region}:{account}:loadbalancer/{path}"
                ),
            ))
        }
        Some(name) => Some(aws.key(elb::CLASSIC_BALANCER, name)),
        None if description.starts_with("Interface for NAT Gateway") => {
            Some(aws.key(ec2::NAT_GATEWAY, id("nat-")?))
        }
        None if description.starts_with("VPC Endpoint Interface") => {
            Some(aws.key(ec2::ENDPOINT, id("vpce-")?))
        }
        None if description.starts_with("EFS mount target") => {
            Some(aws.key(efs::MOUNT_TARGET, id("fsmt-")?))
        }
        None => None,
    }
}
