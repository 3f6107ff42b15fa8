//! Route tables. Their routes say what a subnet needs in order to work.

use async_trait::async_trait;
use aws_sdk_ec2::types::{Route, RouteState, RouteTable};
use teardown_core::{Item, Key, Resource, Result, Step};

use super::{self as ec2, ROUTE_TABLE, describe, filters, found, keys, part_of_vpc};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct RouteTables;

#[async_trait]
impl Handler for RouteTables {
    fn spec(&self) -> Spec {
        Spec::new(ROUTE_TABLE).plumbing()
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = filters(aws, query, "route-table-id");
        let all = describe!(
            aws,
            "ec2:DescribeRouteTables",
            describe_route_tables,
            filters,
            100,
            route_tables
        )?;
        let tables = all.iter().filter_map(|it| {
            let hops: Vec<Key> = it
                .routes()
                .iter()
                .filter(|route| route.state() != Some(&RouteState::Blackhole))
                .flat_map(|route| next_hops(aws, route))
                .chain(keys(
                    aws,
                    ec2::VPN_GATEWAY,
                    it.propagating_vgws()
                        .iter()
                        .filter_map(|it| it.gateway_id()),
                ))
                .collect();
            let plain = it.tags().is_empty() && hops.is_empty() && !matches!(query, Query::Ids(_));
            let subnets = keys(
                aws,
                ec2::SUBNET,
                it.associations().iter().filter_map(|link| link.subnet_id()),
            );
            let table = found(aws, ROUTE_TABLE, it.route_table_id(), it.tags())?
                .each(hops, Resource::needs)
                .data("subnets", subnets.iter().map(Key::id).collect::<Vec<_>>())
                .each(subnets, |table, subnet| {
                    table.needed_by(subnet.clone()).detaches(subnet)
                });
            if it
                .associations()
                .iter()
                .any(|link| link.main() == Some(true))
            {
                // Any subnet without a table of its own uses the main one.
                let table = table.each(keys(aws, ec2::VPC, it.vpc_id()), Resource::needed_by);
                return (!plain).then(|| part_of_vpc(aws, table, it.vpc_id()));
            }
            let links: Vec<_> = it
                .associations()
                .iter()
                .filter_map(|link| link.route_table_association_id())
                .collect();
            let first_of = keys(aws, ec2::VPC, it.vpc_id().filter(|_| is_as_born(it)));
            let table = table.each(first_of, |it, vpc| {
                it.needed_by(vpc.clone())
                    .derived_from([vpc], "is a default of our VPC")
            });
            Some(table.holds_vpc(it.vpc_id()).data("associations", links))
        });
        Ok(tables.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let disassociate = |id| async move {
            let request = || {
                aws.ec2()
                    .disassociate_route_table()
                    .association_id(id)
                    .send()
            };
            aws.send("ec2:DisassociateRouteTable", request)
                .await
                .if_found()
        };
        futures::future::try_join_all(Found::strings(item, "associations").map(disassociate))
            .await?;
        aws.remove("ec2:DeleteRouteTable", || {
            aws.ec2()
                .delete_route_table()
                .route_table_id(item.key.id())
                .send()
        })
        .await
    }
}

/// A VPC's first table stays behind like this when another is made the main one.
fn is_as_born(table: &RouteTable) -> bool {
    table.tags().is_empty()
        && table.associations().is_empty()
        && table.propagating_vgws().is_empty()
        && table
            .routes()
            .iter()
            .all(|route| route.gateway_id() == Some("local"))
}

fn next_hops(aws: &Session<'_>, route: &Route) -> Vec<Key> {
    let gateway = |prefix| route.gateway_id().filter(|id| id.starts_with(prefix));
    let hops = [
        (ec2::INTERNET_GATEWAY, gateway("igw-")),
        (ec2::VPN_GATEWAY, gateway("vgw-")),
        (ec2::ENDPOINT, gateway("vpce-")),
        (ec2::NAT_GATEWAY, route.nat_gateway_id()),
        (
            ec2::EGRESS_ONLY_GATEWAY,
            route.egress_only_internet_gateway_id(),
        ),
        (ec2::CARRIER_GATEWAY, route.carrier_gateway_id()),
        (ec2::PEERING, route.vpc_peering_connection_id()),
        (ec2::INTERFACE, route.network_interface_id()),
        (ec2::INSTANCE, route.instance_id()),
    ];
    hops.into_iter()
        .flat_map(|(kind, id)| keys(aws, kind, id))
        .collect()
}
