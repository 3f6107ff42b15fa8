//! EC2's kinds, and what they share. Lookups use filters, since one missing id fails a list of ids.

mod address;
mod attachments;
mod endpoint;
mod endpoint_service;
mod gateways;
mod group_rule;
mod host;
mod image;
mod instance;
mod interface;
mod launch;
mod managers;
mod nat_gateway;
mod peering;
mod route_table;
mod security_group;
mod snapshot;
mod spot_request;
mod subnet;
mod volume;
mod vpc;

use aws_sdk_ec2::types::{Filter, Tag, UnsuccessfulItem};
use teardown_core::{Item, Key, Result};

pub(super) use address::Addresses;
pub(super) use attachments::{GroupAssociations, LocalGatewayAssociations, VpnGateways};
pub(super) use endpoint::Endpoints;
pub(super) use endpoint_service::EndpointServices;
pub(super) use gateways::{CarrierGateways, EgressOnlyGateways, InternetGateways};
pub(super) use group_rule::GroupRules;
pub(super) use host::DedicatedHosts;
pub(super) use image::Images;
pub(super) use instance::Instances;
pub(super) use interface::Interfaces;
pub(super) use launch::{KeyPairs, LaunchTemplates, PlacementGroups};
pub(super) use nat_gateway::NatGateways;
pub(super) use peering::Peerings;
pub(super) use route_table::RouteTables;
pub(super) use security_group::SecurityGroups;
pub(super) use snapshot::Snapshots;
pub(super) use spot_request::SpotRequests;
pub(super) use subnet::{NetworkAcls, Subnets};
pub(super) use volume::Volumes;
pub(super) use vpc::{DhcpOptions, Vpcs};

use super::{Found, Query};
use crate::{errors::from_code, marks, session::Session};

pub(crate) const ADDRESS: &str = "ec2:elastic-ip";
pub(crate) const CARRIER_GATEWAY: &str = "ec2:carrier-gateway";
pub(crate) const DHCP_OPTIONS: &str = "ec2:dhcp-options";
pub(crate) const EGRESS_ONLY_GATEWAY: &str = "ec2:egress-only-internet-gateway";
pub(crate) const ENDPOINT: &str = "ec2:vpc-endpoint";
pub(crate) const ENDPOINT_SERVICE: &str = "ec2:vpc-endpoint-service";
pub(crate) const GROUP_ASSOCIATION: &str = "ec2:security-group-vpc-association";
pub(crate) const GROUP_RULE: &str = "ec2:security-group-rule";
pub(crate) const HOST: &str = "ec2:dedicated-host";
pub(crate) const IMAGE: &str = "ec2:image";
pub(crate) const INSTANCE: &str = "ec2:instance";
pub(crate) const INTERFACE: &str = "ec2:network-interface";
pub(crate) const INTERNET_GATEWAY: &str = "ec2:internet-gateway";
pub(crate) const KEY_PAIR: &str = "ec2:key-pair";
pub(crate) const LAUNCH_TEMPLATE: &str = "ec2:launch-template";
pub(crate) const LOCAL_GATEWAY_ASSOCIATION: &str = "ec2:local-gateway-association";
pub(crate) const NAT_GATEWAY: &str = "ec2:natgateway";
pub(crate) const NETWORK_ACL: &str = "ec2:network-acl";
pub(crate) const PEERING: &str = "ec2:vpc-peering-connection";
pub(crate) const PLACEMENT_GROUP: &str = "ec2:placement-group";
pub(crate) const ROUTE_TABLE: &str = "ec2:route-table";
pub(crate) const SECURITY_GROUP: &str = "ec2:security-group";
pub(crate) const SNAPSHOT: &str = "ec2:snapshot";
pub(crate) const SUBNET: &str = "ec2:subnet";
pub(crate) const VOLUME: &str = "ec2:volume";
pub(crate) const VPC: &str = "ec2:vpc";
pub(crate) const VPN_GATEWAY: &str = "ec2:vpn-gateway";

/// The most values that one call's filters may have, less a few for the kind's own.
pub(crate) const FILTER_VALUES: usize = 190;

/// Gets every page of a Describe call: `describe!(aws, action, method, filters, page size, field)`.
///
/// Any further names are switches to turn on.
macro_rules! describe {
    ($aws:expr, $action:literal, $method:ident, $filters:expr, $size:literal, $field:ident $(, $switch:ident)*) => {{
        let filters: Option<Vec<aws_sdk_ec2::types::Filter>> = $filters;
        let request = $aws.ec2().$method()$(.$switch(true))*.set_filters(filters).max_results($size);
        let page = |token| request.clone().set_next_token(token).send();
        $aws.pages($action, page, |page| (page.$field, page.next_token)).await
    }};
}
use describe;

pub(crate) fn filter<V: AsRef<str>>(name: &str, values: impl IntoIterator<Item = V>) -> Filter {
    // Each wildcard or escape in a value becomes "any one character", so the value still matches itself.
    let values = values
        .into_iter()
        .map(|value| value.as_ref().replace(['*', '\\'], "?"));
    Filter::builder()
        .name(name)
        .set_values(Some(values.collect()))
        .build()
}

/// The filters for `query`. `None` lists everything.
pub(crate) fn filters(aws: &Session<'_>, query: Query<'_>, id_filter: &str) -> Option<Vec<Filter>> {
    let chosen = match query {
        Query::All => return None,
        Query::Ids(ids) => filter(id_filter, ids),
        Query::Filter(name, values) => filter(name, values),
        Query::Ours(_) => match &marks::search_terms(aws).into_iter().collect::<Vec<_>>()[..] {
            [(key, values)] if values.len() <= FILTER_VALUES => {
                filter(&format!("tag:{key}"), values)
            }
            terms if (1..=FILTER_VALUES).contains(&terms.len()) => {
                filter("tag-key", terms.iter().map(|(key, _)| key))
            }
            _ => return None,
        },
    };
    Some(vec![chosen])
}

/// Like [`filters`], but limited to this account, for a kind whose listing includes other accounts' resources.
fn own_filters(aws: &Session<'_>, query: Query<'_>, id_filter: &str) -> Option<Vec<Filter>> {
    let asked = filters(aws, query, id_filter).into_iter().flatten();
    Some(
        asked
            .chain([filter("owner-id", [&aws.caller.account])])
            .collect(),
    )
}

/// A resource with an id and tags, unless the reply lacks the id.
fn found(aws: &Session<'_>, kind: &str, id: Option<&str>, tags: &[Tag]) -> Option<Found> {
    Some(Found::new(aws.key(kind, id?), super::tags!(tags)))
}

/// The keys for a list of ids, or for an optional one.
pub(crate) fn keys<I: AsRef<str>>(
    aws: &Session<'_>,
    kind: &str,
    ids: impl IntoIterator<Item = I>,
) -> Vec<Key> {
    ids.into_iter()
        .filter(|id| !id.as_ref().is_empty())
        .map(|id| aws.key(kind, id.as_ref()))
        .collect()
}

/// What a VPC is born with cannot be deleted by itself.
fn part_of_vpc(aws: &Session<'_>, found: Found, vpc: Option<&str>) -> Found {
    let goes_with = |it: teardown_core::Resource, vpc: Key| {
        it.goes_with(vpc.clone())
            .derived_from([vpc], "is a default of our VPC")
    };
    found
        .in_vpc(vpc)
        .data("default", true)
        .each(keys(aws, VPC, vpc), goes_with)
}

/// The failure for `id`, if any, inside a successful reply.
pub(crate) fn refusal(
    action: &str,
    unsuccessful: &[UnsuccessfulItem],
    id: Option<&str>,
) -> Result<()> {
    let about = |item: &&UnsuccessfulItem| {
        id.is_none() || item.resource_id().is_none_or(|own| Some(own) == id)
    };
    let Some(item) = unsuccessful.iter().find(about) else {
        return Ok(());
    };
    let (code, message) = item
        .error()
        .map(|error| (error.code(), error.message()))
        .unwrap_or_default();
    Err(from_code(
        action,
        code.unwrap_or("Unknown"),
        message.unwrap_or("no message"),
        None,
    ))
}

pub(crate) async fn tag(aws: &Session<'_>, item: &Item, tags: &teardown_core::Tags) -> Result<()> {
    let tags: Vec<_> = tags
        .iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    let request = || {
        aws.ec2()
            .create_tags()
            .resources(item.key.id())
            .set_tags(Some(tags.clone()))
            .send()
    };
    aws.send("ec2:CreateTags", request).await.map(drop)
}

/// Giving the value makes EC2 remove a tag only if it still says "shared".
pub(super) async fn untag(aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
    let tags: Vec<_> = keys
        .iter()
        .map(|key| Tag::builder().key(key).value("shared").build())
        .collect();
    let id = item.data["id"].as_str().unwrap_or(item.key.id());
    aws.send("ec2:DeleteTags", || {
        aws.ec2()
            .delete_tags()
            .resources(id)
            .set_tags(Some(tags.clone()))
            .send()
    })
    .await
    .map(drop)
}
