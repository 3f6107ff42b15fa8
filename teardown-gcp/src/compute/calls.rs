//! Single requests, each of which gives JSON.
//!
//! Changes to machines, disks, networks and groups go through the SDK, as do operations. An SDK client puts all of its
//! methods into the command, so other collections go as plain requests. So does every read, since the SDK refuses a
//! whole page for one field that it cannot parse.

use futures::{FutureExt, future::BoxFuture};
use google_cloud_compute_v1::{client as sdk, model::NetworksRemovePeeringRequest};
use http::Method;
use serde::Serialize;
use serde_json::Value;
use teardown_core::Result;

use super::path::{Level, Path};
use crate::{
    cloud::{Cloud, segment},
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
        async move { json($cloud.client::<sdk::$client>().await?$(.$method($($argument)?))+.send().await) }.boxed()
    };
}

/// The API version that the SDK's requests name. From this version on, an aggregated list reports a location that is
/// down, and does not fail.
const API_VERSION: &str = "2026-09-01";

/// The collections that have no regional or zonal members, and so no aggregated list.
const GLOBAL_ONLY: [&str; 6] = [
    "firewalls",
    "httpHealthChecks",
    "images",
    "networks",
    "routes",
    "snapshots",
];

pub(super) fn list_method(collection: &str) -> &'static str {
    if GLOBAL_ONLY.contains(&collection) {
        "list"
    } else {
        "aggregatedList"
    }
}

pub(super) async fn list(
    cloud: &Cloud,
    project: &str,
    collection: &str,
    token: String,
) -> Result<Value> {
    let scope = if GLOBAL_ONLY.contains(&collection) {
        "global"
    } else {
        "aggregated"
    };
    let url = format!(
        "compute/v1/projects/{}/{scope}/{collection}",
        segment(project)
    );
    let query = [
        ("maxResults", &*PAGE_SIZE.to_string()),
        ("pageToken", &token),
    ];
    let page = plain(cloud, Method::GET, &url, &query, None).await?;
    if !is_page_of(collection, &page) {
        return Err(error::malformed_reply());
    }
    Ok(page)
}

/// A page of the collection in one zone or region: all of it, or only the resource that `path` names.
pub(super) async fn list_at(cloud: &Cloud, path: Path<'_>, token: String) -> Result<Value> {
    let filter = match path.name {
        "" => String::new(),
        name => format!("name = {name:?}"),
    };
    let query = [("filter", &*filter), ("pageToken", &token)];
    let page = plain(cloud, Method::GET, &path.collection_url(), &query, None).await?;
    if !page.is_object() || !(page["items"].is_array() || page["items"].is_null()) {
        return Err(error::malformed_reply());
    }
    Ok(page)
}

pub(super) async fn get(cloud: &Cloud, path: Path<'_>) -> Result<Value> {
    plain(cloud, Method::GET, &path.url(), &[], None).await
}

/// A page of a listing that belongs to one resource, such as `listNetworkEndpoints`.
pub(super) async fn list_within(
    cloud: &Cloud,
    path: Path<'_>,
    method: &str,
    token: String,
) -> Result<Value> {
    let url = format!("{}/{method}", path.url());
    plain(cloud, Method::POST, &url, &[("pageToken", &token)], None).await
}

async fn plain(
    cloud: &Cloud,
    method: Method,
    url: &str,
    query: &[(&str, &str)],
    body: Option<&Value>,
) -> Result<Value> {
    let query = [query, &[("$apiVersion", API_VERSION)]].concat();
    cloud.json(method, "compute", url, &query, body).await
}

/// A reply of another shape must not pass for an empty or a complete list.
fn is_page_of(collection: &str, page: &Value) -> bool {
    let is_absent_or = |value: &Value, test: fn(&Value) -> bool| value.is_null() || test(value);
    let is_part = |part: &Value, list: &str| {
        part.is_object()
            && is_absent_or(&part[list], Value::is_array)
            && is_absent_or(&part["warning"], Value::is_object)
    };
    let has_lists = match &page["items"] {
        _ if GLOBAL_ONLY.contains(&collection) => is_part(page, "items"),
        Value::Object(scopes) => scopes.values().all(|scope| is_part(scope, collection)),
        items => items.is_null(),
    };
    has_lists
        && page["error"].is_null()
        && is_part(page, "unreachables")
        && is_absent_or(&page["nextPageToken"], Value::is_string)
}

macro_rules! resources {
    ($($collection:literal $level:ident => $client:ident.$name:ident$(.$place:ident)?,)*) => {
        pub(super) fn delete<'a>(cloud: &'a Cloud, path: Path<'a>, id: String) -> Reply<'a> {
            match (path.collection, path.level()) {
                $(($collection, Level::$level) => send!(
                    cloud,
                    $client.delete().set_project(path.project)$(.$place(path.place))?.$name(path.name)
                        .set_request_id(id)
                ),)*
                _ => async move {
                    plain(cloud, Method::DELETE, &path.url(), &[("requestId", &id)], None).await
                }
                .boxed(),
            }
        }
    };
}

resources! {
    "instances" Zone => Instances.set_instance.set_zone,
    "disks" Zone => Disks.set_disk.set_zone,
    "instanceGroups" Zone => InstanceGroups.set_instance_group.set_zone,
    "networks" Global => Networks.set_network,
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
    let url = format!("{}/setLabels", path.url());
    plain(cloud, Method::POST, &url, &[], Some(body)).await
}

pub(super) async fn insert(
    cloud: &Cloud,
    path: Path<'_>,
    body: &Value,
    id: String,
) -> Result<Value> {
    plain(
        cloud,
        Method::POST,
        &path.collection_url(),
        &[("requestId", &id)],
        Some(body),
    )
    .await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::is_page_of;

    #[test]
    fn a_reply_of_another_shape_is_no_empty_page() {
        for page in [
            json!({}),
            json!({"items": {"global": {"routers": []}}, "unreachables": []}),
        ] {
            assert!(is_page_of("routers", &page), "{page}");
        }
        for page in [
            json!(null),
            json!([]),
            json!({"items": "none"}),
            json!({"items": {"global": []}}),
            json!({"items": {"global": {"routers": {}}}}),
            json!({"items": []}),
            json!({"items": {"global": {"warning": "UNREACHABLE"}}}),
            json!({"unreachables": "zones/a"}),
            json!({"warning": "UNREACHABLE"}),
            json!({"nextPageToken": 2}),
        ] {
            assert!(!is_page_of("routers", &page), "{page}");
        }
        assert!(is_page_of("firewalls", &json!({"items": []})));
        assert!(!is_page_of("firewalls", &json!({"items": {}})));
    }
}
