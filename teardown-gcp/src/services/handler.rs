//! Reads and deletes a managed resource.

use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use teardown_core::{
    Api, Context, Item, Key, Kind, Resource, Result, Step, async_trait,
    kit::{self, KindHandler},
};

use super::{Ending, Service, table::SQL};
use crate::{
    Gcp,
    cloud::{Cloud, segment, segments, text, texts},
    error,
    operations::{Change, Progress},
};

impl Service {
    async fn poll(&self, cloud: &Cloud, cx: &Context, key: &Key, name: String) -> Result<Progress> {
        let path = match self.ending {
            Ending::Status => format!(
                "{}/operations/{}",
                self.parent(cloud, key.scope()),
                segment(&name)
            ),
            Ending::Done | Ending::AtOnce => format!("{}/{}", self.version, segments(&name)),
        };
        poll(cloud, cx, self.api, &path).await
    }
}

pub(super) async fn poll(cloud: &Cloud, cx: &Context, api: &str, path: &str) -> Result<Progress> {
    let request = || cloud.json(Method::GET, api, path, &[], None);
    let reply = cx
        .call(Api::new(format!("{api}.operations.get")), request)
        .await;
    Ok(error::if_readable(reply)?
        .as_ref()
        .map_or(Progress::Expired, progress))
}

/// A failed operation is done too, and comes with HTTP 200.
fn progress(operation: &Value) -> Progress {
    if operation["done"] != true && operation["status"] != "DONE" {
        return Progress::Running;
    }
    let failure = &operation["error"];
    let error = match failure["code"]
        .as_i64()
        .and_then(|code| i32::try_from(code).ok())
    {
        _ if failure.is_null() => return Progress::Succeeded,
        Some(code) => error::from_rpc(code, text(&failure["message"])),
        None => error::classify(
            500,
            &texts(failure, "errors.code"),
            &texts(failure, "errors.message").join("; "),
        ),
    };
    Progress::Failed(error.with_request_id(text(&operation["name"])))
}

pub(super) fn name_of(operation: &Value) -> Result<String> {
    operation["name"]
        .as_str()
        .map(Into::into)
        .ok_or_else(error::malformed_reply)
}

#[async_trait]
impl KindHandler<Gcp> for Service {
    fn name(&self) -> &str {
        self.kind
    }

    fn kind(&self) -> Kind {
        Kind::default()
            .with_estimate(Duration::from_secs(self.seconds))
            .with_data(self.data)
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        let (host, path) = (self.host(key.scope()), self.path(cloud, key));
        let request = || cloud.json(Method::GET, &host, &path, &[], None);
        let body = cx.call(Api::new(self.permission("get")), request).await?;
        self.describe(cloud, key.scope(), &body).map(Some)
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        let (host, path) = (self.host(item.key.scope()), self.path(cloud, &item.key));
        let request = || async {
            error::or_conflict(cloud.json(Method::DELETE, &host, &path, &[], None).await)
        };
        let reply = cx
            .call(Api::new(self.permission("delete")), request)
            .await?;
        Ok(match (self.ending, reply) {
            // There is no request id. A conflict may be with our own delete, whose reply was lost; observing will tell.
            (_, Err(_)) => Step::Accepted(None),
            (Ending::AtOnce, Ok(_)) => Step::Gone,
            (_, Ok(operation)) => Step::Accepted(Some(name_of(&operation)?)),
        })
    }

    async fn operation(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        token: &str,
    ) -> Result<kit::Operation> {
        Ok(self.poll(cloud, cx, &item.key, token.into()).await?.into())
    }

    async fn apply_remedy(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        _remedy: &str,
    ) -> Result<String> {
        let off = json!({"deletionProtectionEnabled": false});
        let (body, mask) = match self.kind {
            SQL => (json!({"settings": off}), ""),
            _ => (off, "deletion_protection_enabled"),
        };
        let (path, query) = (self.path(cloud, &item.key), [("updateMask", mask)]);
        let request = || async {
            name_of(
                &cloud
                    .json(Method::PATCH, self.api, &path, &query, Some(&body))
                    .await?,
            )
        };
        let start = cx.call(Api::new(self.permission("update")), request);
        let poll = |operation| self.poll(cloud, cx, &item.key, operation);
        cloud
            .pending
            .finish(&Change::new(item, "unprotect"), start, poll)
            .await?;
        Ok(error::UNPROTECTED.into())
    }
}
