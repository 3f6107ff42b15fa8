//! Requests to the API server. Nothing here watches: every answer comes from a request that ends.

mod catalog;
pub(crate) mod config;
mod connection;
mod credentials;
pub(crate) mod errors;
pub(crate) mod kind;
mod list;

use std::{sync::Arc, time::Duration};

use http::{
    Method, Request,
    header::{ACCEPT, CONTENT_TYPE, USER_AGENT},
};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use teardown_core::{Api, Context, Error, ErrorKind, Key, Result};

pub(crate) use catalog::Catalog;
pub(crate) use connection::Connection;
pub(crate) use kind::ApiKind;

use crate::object::{Object, has_details};

const AGENT: &str = concat!("teardown/", env!("CARGO_PKG_VERSION"));
const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// Each request in flight needs a connection of its own.
pub(crate) const LISTS_AT_ONCE: usize = 16;
pub(crate) const DELETES_AT_ONCE: usize = 16;

/// One request.
pub(crate) struct Call {
    name: String,
    method: Method,
    path: String,
    accept: &'static str,
    body: Option<(&'static str, Value)>,
    sensitive: bool,
    unavailable_is_final: bool,
}

impl Call {
    pub(crate) fn get(name: impl Into<String>, path: String) -> Self {
        let (name, method) = (name.into(), Method::GET);
        Self {
            name,
            method,
            path,
            accept: JSON,
            body: None,
            sensitive: false,
            unavailable_is_final: false,
        }
    }

    /// Named by its RBAC verb and resource, so that an error says which permission it took.
    fn on(verb: &str, kind: &ApiKind, path: String) -> Self {
        Self {
            sensitive: kind.name == kind::SECRET,
            ..Self::get(format!("{verb} {}", kind.resource()), path)
        }
    }

    pub(crate) fn sending(self, method: Method, body: Value) -> Self {
        Self {
            method,
            body: Some((JSON, body)),
            ..self
        }
    }

    fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Makes a 503 [`ErrorKind::Stuck`], which is not retried.
    fn unavailable_is_final(self) -> Self {
        Self {
            unavailable_is_final: true,
            ..self
        }
    }

    async fn send(&self, connection: &Connection) -> Result<Vec<u8>> {
        let request = Request::builder()
            .method(&self.method)
            .uri(&self.path)
            .header(USER_AGENT, AGENT)
            .header(ACCEPT, self.accept);
        let request = match &self.body {
            Some((media_type, body)) => request
                .header(CONTENT_TYPE, *media_type)
                .body(body.to_string().into_bytes()),
            None => request.body(Vec::new()),
        };
        let request = request.map_err(|error| Error::new(ErrorKind::Invalid, error.to_string()))?;
        let (head, body) = connection.send(request.map(Into::into)).await?;
        if head.status.is_success() {
            return Ok(body);
        }
        let mut error = errors::from_response(head.status.as_u16(), &body, self.sensitive);
        let header = |name| head.headers.get(name)?.to_str().ok();
        error = error.with_retry_after_header(header("retry-after"));
        if let Some(id) = header("audit-id") {
            error = error.with_request_id(id);
        }
        Err(if self.unavailable_is_final && head.status == 503 {
            error.with_kind(ErrorKind::Stuck)
        } else {
            error
        })
    }
}

/// The server, as one provider method reaches it.
#[derive(Clone, Copy)]
pub(crate) struct Server<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) cx: &'a Context,
}

impl Server<'_> {
    pub(crate) fn age(self, since: Timestamp) -> Duration {
        self.connection
            .now()
            .duration_since(since)
            .try_into()
            .unwrap_or_default()
    }

    /// How long ago `since` was, if that is past `--stuck-after`.
    pub(crate) fn overdue(self, since: Timestamp) -> Option<Duration> {
        let age = self.connection.now().duration_since(since).try_into().ok();
        age.filter(|&age| age >= self.cx.limits().stuck_after)
    }

    pub(crate) async fn send(self, call: Call) -> Result<()> {
        self.cx
            .call(Api::new(call.name.clone()), || call.send(self.connection))
            .await
            .map(drop)
    }

    pub(crate) async fn json<T: DeserializeOwned>(self, call: Call) -> Result<T> {
        let read = || async {
            serde_json::from_slice(&call.send(self.connection).await?)
                .map_err(|error| errors::unreadable(&error))
        };
        self.cx.call(Api::new(call.name.clone()), read).await
    }

    /// The whole object. Of Secrets, only Helm's records are read so.
    pub(crate) async fn get_whole<T: DeserializeOwned>(
        self,
        kind: &ApiKind,
        key: &Key,
    ) -> Result<Option<T>> {
        unless_missing(self.json(Call::on("get", kind, kind.path(key))).await)
    }

    pub(crate) async fn get(self, kind: &Arc<ApiKind>, key: &Key) -> Result<Option<Object>> {
        let call = Call::on("get", kind, kind.path(key)).accepting(if has_details(kind) {
            JSON
        } else {
            METADATA
        });
        Ok(unless_missing(self.json(call).await)?.map(|raw| Object::new(kind, raw)))
    }

    /// `options` are `DeleteOptions`. Without a propagation policy, a Job would orphan its pods.
    pub(crate) async fn delete(self, kind: &ApiKind, key: &Key, mut options: Value) -> Result<()> {
        options["propagationPolicy"] = json!("Background");
        self.send(
            Call::on("delete", kind, kind.path(key))
                .accepting(METADATA)
                .sending(Method::DELETE, options),
        )
        .await
    }

    /// A list is a JSON Patch and an object is a merge patch. If its guard fails, the error is transient.
    pub(crate) async fn patch(self, kind: &ApiKind, key: &Key, patch: Value) -> Result<()> {
        let guarded_by_test = patch.is_array();
        let media_type = if guarded_by_test {
            "application/json-patch+json"
        } else {
            MERGE_PATCH
        };
        let call = Call::on("patch", kind, kind.path(key)).accepting(METADATA);
        let sent = self
            .send(Call {
                method: Method::PATCH,
                body: Some((media_type, patch)),
                ..call
            })
            .await;
        sent.map_err(|error| match (error.kind(), error.code()) {
            (_, Some(errors::CONFLICT)) => error.with_kind(ErrorKind::Transient),
            (ErrorKind::Invalid, Some(errors::INVALID)) if guarded_by_test => {
                error.with_kind(ErrorKind::Transient)
            }
            _ => error,
        })
    }

    /// Puts a delete, or else an empty patch, through admission as a dry run, which stores nothing.
    ///
    /// A DELETE that has a body ignores `dryRun` in the query, and is real.
    pub(crate) async fn rehearse(self, kind: &ApiKind, key: &Key, delete: bool) -> Result<()> {
        let path = format!("{}?dryRun=All", kind.path(key));
        let (verb, method, body) = match delete {
            true => (
                "delete",
                Method::DELETE,
                Some((JSON, json!({ "dryRun": ["All"] }))),
            ),
            false => ("patch", Method::PATCH, Some((MERGE_PATCH, json!({})))),
        };
        self.send(Call {
            method,
            body,
            ..Call::on(verb, kind, path).accepting(METADATA)
        })
        .await
    }

    /// Removes one entry from a list in `object`'s metadata, if the entry at `index` is still the one that was seen.
    pub(crate) async fn remove_entry(
        self,
        object: &Object,
        list: &str,
        index: usize,
        test: (&str, &str),
    ) -> Result<()> {
        let (entry, (field, value)) = (format!("/metadata/{list}/{index}"), test);
        let patch = json!([
            { "op": "test", "path": "/metadata/uid", "value": object.uid },
            { "op": "test", "path": format!("{entry}{field}"), "value": value },
            { "op": "remove", "path": entry },
        ]);
        self.patch(&object.kind, &object.key, patch).await
    }
}

pub(crate) fn unless_missing<T>(result: Result<T>) -> Result<Option<T>> {
    unless(ErrorKind::NotFound, result)
}

/// Turns a denial into `None`. Use it for a read that only helps to name a blocker, and whose permission is therefore
/// optional.
pub(crate) fn unless_denied<T>(result: Result<T>) -> Result<Option<T>> {
    unless(ErrorKind::Denied, result)
}

fn unless<T>(kind: ErrorKind, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == kind => Ok(None),
        result => result.map(Some),
    }
}
