//! Whether a Service has a live backend.

use k8s_openapi::api::{core::v1::Service, discovery::v1::EndpointSlice};
use kube::core::ObjectList;
use serde_json::Value;
use teardown_core::{Key, Result};

use crate::api::{ApiKind, Call, Server, kind::escape, unless_denied};

/// Completes "whose ...", if the Service is known to be dead.
pub(crate) async fn fault(server: Server<'_>, service: &Key) -> Result<Option<String>> {
    match unless_denied(
        server
            .get_whole::<Value>(&ApiKind::of::<Service>(), service)
            .await,
    )? {
        Some(None) => return Ok(Some(format!("{service} does not exist"))),
        Some(Some(found)) if found["spec"]["type"] != "ExternalName" => {}
        _ => return Ok(None),
    }
    let kind = ApiKind::of::<EndpointSlice>();
    let selector = format!("kubernetes.io/service-name={}", service.id());
    let path = format!(
        "{}?labelSelector={}",
        kind.collection(service.scope()),
        escape(&selector)
    );
    let slices = server.json::<ObjectList<kube::core::DynamicObject>>(Call::get(
        format!("list {}", kind.resource()),
        path,
    ));
    let Some(slices) = unless_denied(slices.await)? else {
        return Ok(None);
    };
    let mut endpoints = slices
        .iter()
        .filter_map(|slice| slice.data["endpoints"].as_array())
        .flatten();
    let ready = endpoints.any(|endpoint| endpoint["conditions"]["ready"] != false);
    Ok((!ready).then(|| format!("{service} has no ready endpoints")))
}
