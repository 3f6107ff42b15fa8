//! Network, application and gateway load balancers.

use async_trait::async_trait;
use aws_sdk_elasticloadbalancingv2::types::{LoadBalancerAttribute, LoadBalancerSchemeEnum};
use futures::FutureExt;
use teardown_core::{ErrorKind, Item, Result, Step};

use super::{BALANCER, read_tags, v2_tags};
use crate::{
    errors::{Tolerate, protected},
    kinds::{
        Found, Handler, Query, Spec,
        ec2::{self, keys},
        gather,
    },
    session::Session,
};

const PROTECTION: &str = "deletion_protection.enabled";

pub(crate) struct Balancers;

#[async_trait]
impl Handler for Balancers {
    fn spec(&self) -> Spec {
        // The estimate covers the balancer's network interfaces, which outlast it.
        Spec::new(BALANCER)
            .endangered_by(Some(&[crate::kinds::dns::ZONE, crate::kinds::dns::RECORD]))
            .arn_type("elasticloadbalancing:loadbalancer")
            .plumbing()
            .takes(30)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let page = |marker| {
            aws.elbv2()
                .describe_load_balancers()
                .page_size(400)
                .set_marker(marker)
                .send()
        };
        let action = "elasticloadbalancing:DescribeLoadBalancers";
        let all = aws
            .pages(action, page, |page| (page.load_balancers, page.next_marker))
            .await?;
        let arns = all
            .iter()
            .filter_map(|it| it.load_balancer_arn.clone())
            .collect();
        let mut tags = read_tags(query, arns, |arns| v2_tags(aws, arns)).await?;
        let balancers = all.iter().filter_map(|it| {
            let (arn, zones) = (it.load_balancer_arn()?, it.availability_zones());
            let addresses = zones
                .iter()
                .flat_map(|zone| zone.load_balancer_addresses())
                .filter_map(|it| it.allocation_id());
            let mut balancer = Found::new(aws.key(BALANCER, arn), tags.remove(arn)?)
                .holds_vpc(it.vpc_id())
                .data("dns", it.dns_name())
                .data(
                    "public",
                    it.scheme() == Some(&LoadBalancerSchemeEnum::InternetFacing),
                )
                .uses(keys(
                    aws,
                    ec2::SUBNET,
                    zones.iter().filter_map(|zone| zone.subnet_id()),
                ))
                .uses(keys(aws, ec2::SECURITY_GROUP, it.security_groups()))
                .uses(keys(aws, ec2::ADDRESS, addresses))
                .created(it.created_time());
            balancer.resource.name.clone_from(&it.load_balancer_name);
            Some(with_protection(aws, balancer).boxed())
        });
        gather(balancers.collect()).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.elbv2()
                .delete_load_balancer()
                .load_balancer_arn(item.key.id())
                .send()
        };
        aws.remove("elasticloadbalancing:DeleteLoadBalancer", request)
            .await
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let off = LoadBalancerAttribute::builder()
            .key(PROTECTION)
            .value("false")
            .build();
        let request = aws
            .elbv2()
            .modify_load_balancer_attributes()
            .load_balancer_arn(item.key.id())
            .attributes(off);
        aws.send("elasticloadbalancing:ModifyLoadBalancerAttributes", || {
            request.clone().send()
        })
        .await
        .map(drop)
    }
}

/// Without permission to read the attributes, protection shows when the balancer is deleted.
async fn with_protection(aws: &Session<'_>, balancer: Found) -> Result<Option<Found>> {
    if !aws.may_be_ours(&balancer.resource) || aws.cx.is_census() {
        return Ok(Some(balancer));
    }
    let request = || {
        aws.elbv2()
            .describe_load_balancer_attributes()
            .load_balancer_arn(balancer.resource.key.id())
            .send()
    };
    let reply = aws
        .send(
            "elasticloadbalancing:DescribeLoadBalancerAttributes",
            request,
        )
        .await;
    let attributes = reply
        .if_found()
        .unless(ErrorKind::Denied)?
        .flatten()
        .and_then(|it| it.attributes);
    let on = attributes
        .iter()
        .flatten()
        .any(|it| it.key() == Some(PROTECTION) && it.value() == Some("true"));
    Ok(Some(
        balancer.obstacle(on.then(|| protected("deletion protection"))),
    ))
}
