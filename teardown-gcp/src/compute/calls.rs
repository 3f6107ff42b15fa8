//! Single requests. The SDK has a client and a model for each collection and level; here they all give JSON.

use futures::{FutureExt, future::BoxFuture};
use google_cloud_compute_v1::{client as sdk, model::NetworksRemovePeeringRequest};
use http::Method;
use serde::Serialize;
use serde_json::Value;
use teardown_core::{Error, ErrorKind, Result};

use super::path::{Level, Path};
use crate::{
    cloud::{Cloud, client},
    error,
};

const PAGE_SIZE: u32 = 500;

pub(super) type Reply<'a> = BoxFuture<'a, Result<Value>>;

fn json(reply: google_cloud_gax::Result<impl Serialize>) -> Result<Value> {
    serde_json::to_value(reply.map_err(error::from_sdk)?).map_err(|_| error::malformed_reply())
}

/// Sends what the setters make of a client's request.
macro_rules! send {
    ($cloud:ident, $client:ident $(.$method:ident($($argument:expr)?))+) => {
        async move { json(client!($cloud, "compute", sdk::$client)$(.$method($($argument)?))+.send().await) }.boxed()
    };
}

macro_rules! listings {
    ($($collection:literal => $client:ident.$list:ident,)*) => {
        pub(super) fn list<'a>(cloud: &'a Cloud, project: &'a str, what: &str, token: Option<String>) -> Reply<'a> {
            match what {
                $($collection => send!(
                    cloud,
                    $client.$list().set_project(project).set_max_results(PAGE_SIZE).set_or_clear_page_token(token)
                ),)*
                _ => std::future::ready(Err(Error::new(ErrorKind::Unsupported, "it cannot be listed"))).boxed(),
            }
        }

        pub(super) fn list_method(collection: &str) -> &'static str {
            match collection {
                $($collection if stringify!($list) == "list" => "list",)*
                _ => "aggregatedList",
            }
        }
    };
}

/// Each SDK client costs build time, so the rarely met levels, such as a regional template, go as plain JSON.
macro_rules! resources {
    ($($collection:literal $level:ident => $client:ident.$name:ident$(.$place:ident)?,)*) => {
        pub(super) fn get<'a>(cloud: &'a Cloud, path: Path<'a>) -> Reply<'a> {
            match (path.collection, path.level()) {
                $(($collection, Level::$level) => {
                    send!(cloud, $client.get().set_project(path.project)$(.$place(path.place))?.$name(path.name))
                })*
                _ => async move { cloud.json(Method::GET, "compute", &path.url(), &[], None).await }.boxed(),
            }
        }

        pub(super) fn delete<'a>(cloud: &'a Cloud, path: Path<'a>, id: String) -> Reply<'a> {
            match (path.collection, path.level()) {
                $(($collection, Level::$level) => send!(
                    cloud,
                    $client.delete().set_project(path.project)$(.$place(path.place))?.$name(path.name)
                        .set_request_id(id)
                ),)*
                _ => async move {
                    cloud.json(Method::DELETE, "compute", &path.url(), &[("requestId", &id)], None).await
                }
                .boxed(),
            }
        }
    };
}

listings! {
    "instances" => Instances.aggregated_list,
    "disks" => Disks.aggregated_list,
    "images" => Images.list,
    "instanceGroups" => InstanceGroups.aggregated_list,
    "instanceGroupManagers" => InstanceGroupManagers.aggregated_list,
    "instanceTemplates" => InstanceTemplates.aggregated_list,
    "forwardingRules" => ForwardingRules.aggregated_list,
    "addresses" => Addresses.aggregated_list,
    "targetTcpProxies" => TargetTcpProxies.aggregated_list,
    "backendServices" => BackendServices.aggregated_list,
    "targetPools" => TargetPools.aggregated_list,
    "healthChecks" => HealthChecks.aggregated_list,
    "httpHealthChecks" => HttpHealthChecks.list,
    "firewalls" => Firewalls.list,
    "routes" => Routes.list,
    "routers" => Routers.aggregated_list,
    "subnetworks" => Subnetworks.aggregated_list,
    "networks" => Networks.list,
    "networkEndpointGroups" => NetworkEndpointGroups.aggregated_list,
    "vpnGateways" => VpnGateways.aggregated_list,
    "targetVpnGateways" => TargetVpnGateways.aggregated_list,
}

resources! {
    "instances" Zone => Instances.set_instance.set_zone,
    "disks" Zone => Disks.set_disk.set_zone,
    "disks" Region => RegionDisks.set_disk.set_region,
    "images" Global => Images.set_image,
    "instanceGroups" Zone => InstanceGroups.set_instance_group.set_zone,
    "instanceGroupManagers" Zone => InstanceGroupManagers.set_instance_group_manager.set_zone,
    "instanceTemplates" Global => InstanceTemplates.set_instance_template,
    "forwardingRules" Region => ForwardingRules.set_forwarding_rule.set_region,
    "forwardingRules" Global => GlobalForwardingRules.set_forwarding_rule,
    "addresses" Region => Addresses.set_address.set_region,
    "addresses" Global => GlobalAddresses.set_address,
    "targetTcpProxies" Global => TargetTcpProxies.set_target_tcp_proxy,
    "backendServices" Region => RegionBackendServices.set_backend_service.set_region,
    "backendServices" Global => BackendServices.set_backend_service,
    "targetPools" Region => TargetPools.set_target_pool.set_region,
    "healthChecks" Region => RegionHealthChecks.set_health_check.set_region,
    "healthChecks" Global => HealthChecks.set_health_check,
    "httpHealthChecks" Global => HttpHealthChecks.set_http_health_check,
    "firewalls" Global => Firewalls.set_firewall,
    "routes" Global => Routes.set_route,
    "routers" Region => Routers.set_router.set_region,
    "subnetworks" Region => Subnetworks.set_subnetwork.set_region,
    "networks" Global => Networks.set_network,
    "networkEndpointGroups" Zone => NetworkEndpointGroups.set_network_endpoint_group.set_zone,
    "vpnGateways" Region => VpnGateways.set_vpn_gateway.set_region,
    "targetVpnGateways" Region => TargetVpnGateways.set_target_vpn_gateway.set_region,
}

/// An operation on the resource at `path`.
pub(super) fn operation<'a>(cloud: &'a Cloud, path: Path<'a>, name: &'a str) -> Reply<'a> {
    let Path { project, place, .. } = path;
    match path.level() {
        Level::Global => send!(
            cloud,
            GlobalOperations
                .get()
                .set_project(project)
                .set_operation(name)
        ),
        Level::Region => {
            send!(
                cloud,
                RegionOperations
                    .get()
                    .set_project(project)
                    .set_region(place)
                    .set_operation(name)
            )
        }
        Level::Zone => send!(
            cloud,
            ZoneOperations
                .get()
                .set_project(project)
                .set_zone(place)
                .set_operation(name)
        ),
    }
}

pub(super) fn members<'a>(cloud: &'a Cloud, group: Path<'a>, token: Option<String>) -> Reply<'a> {
    let Path {
        project,
        place,
        name,
        ..
    } = group;
    send!(
        cloud,
        InstanceGroups
            .list_instances()
            .set_project(project)
            .set_zone(place)
            .set_instance_group(name)
            .set_or_clear_page_token(token)
    )
}

pub(super) fn remove_peering<'a>(
    cloud: &'a Cloud,
    network: Path<'a>,
    peering: &str,
    id: String,
) -> Reply<'a> {
    let (Path { project, name, .. }, body) = (
        network,
        NetworksRemovePeeringRequest::new().set_name(peering),
    );
    send!(
        cloud,
        Networks
            .remove_peering()
            .set_project(project)
            .set_network(name)
            .set_body(body)
            .set_request_id(id)
    )
}

pub(super) fn unprotect<'a>(cloud: &'a Cloud, instance: Path<'a>, id: String) -> Reply<'a> {
    let Path {
        project,
        place,
        name,
        ..
    } = instance;
    send!(
        cloud,
        Instances
            .set_deletion_protection()
            .set_project(project)
            .set_zone(place)
            .set_resource(name)
            .set_deletion_protection(false)
            .set_request_id(id)
    )
}

pub(super) fn spare_disk<'a>(
    cloud: &'a Cloud,
    instance: Path<'a>,
    device: &'a str,
    id: String,
) -> Reply<'a> {
    let Path {
        project,
        place,
        name,
        ..
    } = instance;
    send!(
        cloud,
        Instances
            .set_disk_auto_delete()
            .set_project(project)
            .set_zone(place)
            .set_instance(name)
            .set_device_name(device)
            .set_auto_delete(false)
            .set_request_id(id)
    )
}

/// The request is the same for every collection, though the SDK's types are not.
pub(super) async fn set_labels(cloud: &Cloud, path: Path<'_>, body: &Value) -> Result<Value> {
    cloud
        .json(
            Method::POST,
            "compute",
            &format!("{}/setLabels", path.url()),
            &[],
            Some(body),
        )
        .await
}
