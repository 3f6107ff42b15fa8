//! Classic load balancers.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{Item, Result, Step, Tags};

use super::{CLASSIC_BALANCER, TagsById, read_tags};
use crate::{
    kinds::{
        Found, Handler, Query, Spec,
        ec2::{self, keys},
        tags,
    },
    session::Session,
};

pub(crate) struct ClassicBalancers;

#[async_trait]
impl Handler for ClassicBalancers {
    fn spec(&self) -> Spec {
        // The estimate covers the balancer's network interfaces, which outlast it.
        Spec::new(CLASSIC_BALANCER)
            .endangered_by(Some(&[crate::kinds::dns::ZONE, crate::kinds::dns::RECORD]))
            .arn_type("elasticloadbalancing:loadbalancer")
            .plumbing()
            .takes(30)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let page = |marker| {
            aws.elb()
                .describe_load_balancers()
                .page_size(400)
                .set_marker(marker)
                .send()
        };
        let action = "elasticloadbalancing:DescribeLoadBalancers";
        let all = aws
            .pages(action, page, |page| {
                (page.load_balancer_descriptions, page.next_marker)
            })
            .await?;
        let names = all
            .iter()
            .filter_map(|it| it.load_balancer_name.clone())
            .collect();
        let mut tags = read_tags(query, names, |names| tags_of(aws, names).boxed()).await?;
        let (partition, region, account) =
            (&aws.caller.partition, &aws.region, &aws.caller.account);
        let balancers = all.iter().filter_map(|it| {
            let name = it.load_balancer_name()?;
            let balancer = Found::new(aws.key(CLASSIC_BALANCER, name), tags.remove(name)?)
                .holds_vpc(it.vpc_id())
                .data("arn", format!("arn:{partition}:elasticloadbalancing:{region}:{account}:loadbalancer/{name}"))
                .data("dns", it.dns_name())
                .data("public", it.scheme() != Some("internal"))
                .uses(keys(aws, ec2::SUBNET, it.subnets()))
                .uses(keys(aws, ec2::SECURITY_GROUP, it.security_groups()));
            // A later balancer of the same name gets another DNS name.
            Some(balancer.incarnation(it.dns_name()).created(it.created_time()))
        });
        Ok(balancers.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.elb()
                .delete_load_balancer()
                .load_balancer_name(item.key.id())
                .send()
        };
        aws.remove("elasticloadbalancing:DeleteLoadBalancer", request)
            .await
    }
}

async fn tags_of(aws: &Session<'_>, names: Vec<String>) -> Result<TagsById> {
    let request = || {
        aws.elb()
            .describe_tags()
            .set_load_balancer_names(Some(names.clone()))
            .send()
    };
    let reply = aws
        .send("elasticloadbalancing:DescribeTags", request)
        .await?;
    let tags = |name: &String| {
        let own = reply
            .tag_descriptions()
            .iter()
            .find(|it| it.load_balancer_name() == Some(name));
        own.map_or_else(Tags::default, |it| tags!(it.tags()))
    };
    Ok(names
        .iter()
        .map(|name| (name.clone(), tags(name)))
        .collect())
}
