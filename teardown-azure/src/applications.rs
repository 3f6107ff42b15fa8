//! The applications that older installers register in Microsoft Graph. Only their service principals are marked.

use reqwest::Method;
use serde_json::{Map, Value, json};
use teardown_core::{Context, Item, Key, Resource, Result, Step};

use crate::{
    client::{Client, Request, Service, items},
    marks::{self, INSTALLER},
    types::APPLICATION,
};

fn request(client: &Client, method: Method, collection: &str, id: Option<&str>) -> Request {
    let path = format!(
        "/v1.0/{collection}{}",
        id.map(|it| format!("/{it}")).unwrap_or_default()
    );
    let action = format!(
        "graph/{collection}/{}",
        if method == Method::GET {
            "read"
        } else {
            "delete"
        }
    );
    client.request(Service::Graph, method, &path, action)
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

async fn search(
    client: &Client,
    cx: &Context,
    collection: &str,
    filter: &str,
) -> Result<Vec<Value>> {
    client
        .list(
            cx,
            request(client, Method::GET, collection, None).query("$filter", filter),
        )
        .await
}

/// Its counterpart in the other collection.
async fn twin(
    client: &Client,
    cx: &Context,
    collection: &str,
    of: &Value,
) -> Result<Option<Value>> {
    let filter = format!(
        "appId eq {}",
        quoted(of["appId"].as_str().unwrap_or_default())
    );
    let found = search(client, cx, collection, &filter).await?;
    Ok(found.into_iter().find(|it| it["appId"] == of["appId"]))
}

fn translate(cx: &Context, application: &Value, principal: &Value) -> Option<Resource> {
    let tags = items(&principal["tags"])
        .iter()
        .chain(items(&application["tags"]))
        .filter_map(Value::as_str);
    let pairs = tags.map(|it| it.split_once('=').unwrap_or((it, "")));
    let tags: Map<String, Value> = pairs
        .map(|(key, value)| (key.into(), value.into()))
        .collect();
    let resource = Resource::new(Key::new(APPLICATION, "", application["id"].as_str()?));
    Some(
        resource
            .named(application["displayName"].as_str()?)
            .tagged(marks::read(cx, &tags.into())),
    )
}

/// Those of one cluster, each with a body that names its principal as an identity's does.
pub(crate) async fn list(
    client: &Client,
    cx: &Context,
    infra_id: &str,
) -> Result<Vec<(Resource, Value)>> {
    let mark = quoted(&format!("{INSTALLER}{infra_id}=owned"));
    let filter = format!(
        "startswith(displayName,{}) and tags/any(s:s eq {mark})",
        quoted(infra_id)
    );
    let mut found = Vec::new();
    for principal in search(client, cx, "servicePrincipals", &filter).await? {
        let application = twin(client, cx, "applications", &principal).await?;
        let resource = application.and_then(|it| translate(cx, &it, &principal));
        found.extend(
            resource.map(|it| (it, json!({"properties": {"principalId": principal["id"]}}))),
        );
    }
    Ok(found)
}

pub(crate) async fn get(client: &Client, cx: &Context, key: &Key) -> Result<Option<Resource>> {
    let application = client
        .call(
            cx,
            &request(client, Method::GET, "applications", Some(key.id())),
        )
        .await?
        .body;
    let principal = twin(client, cx, "servicePrincipals", &application)
        .await?
        .unwrap_or_default();
    let resource = translate(cx, &application, &principal);
    resource
        .map(Some)
        .ok_or_else(|| crate::errors::malformed("describes no application"))
}

/// Its service principal goes with it, and both can be restored for 30 days.
pub(crate) async fn delete(client: &Client, cx: &Context, item: &Item) -> Result<Step> {
    client
        .call(
            cx,
            &request(client, Method::DELETE, "applications", Some(item.key.id())),
        )
        .await?;
    Ok(Step::Gone)
}
