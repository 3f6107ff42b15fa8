//! Requests to an NSX Manager, within its published limits for one client.

use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use teardown_core::{Api, Context, Error, ErrorKind, Result, StartError};
use teardown_https::{Client, Tls, malformed};
use tokio::sync::{OnceCell, Semaphore};

use super::{errors, types};
use crate::{Access, once::call_once};

const TRUST_HINT: &str = "Put the NSX Manager's certificate, or its CA, in NSXT_CA_FILE.";
/// NSX allows a client 100 requests a second, and 40 at once.
const BURST: u32 = 10;
const PER_SECOND: f64 = 85.0;
const AT_ONCE: usize = 32;
const LAST_CURSOR: &str = "0000";

/// A DELETE, or the POST that stands for one.
pub(super) struct Change<'a> {
    pub(super) kind: &'static str,
    pub(super) path: &'a str,
    pub(super) query: &'a [(&'a str, &'a str)],
    pub(super) body: Option<Value>,
    pub(super) overrides_protection: bool,
}

pub(super) struct Manager {
    http: Client,
    pub(super) tls: Tls,
    password: Option<(String, String)>,
    slots: Semaphore,
    major_version: OnceCell<u32>,
}

fn api(verb: &str, kind: &str) -> Api {
    Api::new(format!("{verb} {kind}"))
        .bucket("nsx")
        .rate(BURST, PER_SECOND)
}

impl Manager {
    pub(super) fn new(access: Access) -> Result<Self, StartError> {
        if access.password.is_none() && !access.has_certificate {
            return Err(StartError::Input(
                "NSX needs a password or a client certificate".into(),
            ));
        }
        Ok(Self {
            http: Client::new(&access.address, 443, &access.tls, TRUST_HINT)?,
            tls: access.tls,
            password: access.password,
            slots: Semaphore::new(AT_ONCE),
            major_version: OnceCell::new(),
        })
    }

    pub(super) fn address(&self) -> &str {
        self.http.address()
    }

    pub(super) fn user(&self) -> Option<&str> {
        self.password.as_ref().map(|(user, _)| user.as_str())
    }

    pub(super) async fn cluster_id(&self, cx: &Context) -> Result<String> {
        let cluster = self
            .get(cx, "cluster", "cluster")
            .await?
            .unwrap_or_default();
        let no_manager = || {
            Error::new(
                ErrorKind::Invalid,
                format!("{} is no NSX Manager", self.address()),
            )
        };
        cluster["cluster_id"]
            .as_str()
            .map(String::from)
            .ok_or_else(no_manager)
    }

    /// NSX 9 has dropped most of the Manager API.
    pub(super) async fn has_manager_objects(&self, cx: &Context) -> Result<bool> {
        let ask = || async {
            let node = self
                .get(cx, "version", "node/version")
                .await?
                .unwrap_or_default();
            let major = node["product_version"]
                .as_str()
                .and_then(|it| it.split('.').next()?.parse().ok());
            major.ok_or_else(|| malformed("has no version"))
        };
        Ok(*self.major_version.get_or_try_init(ask).await? < 9)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let path = match types::is_policy(path) {
            true => format!("/policy/api/v1{path}"),
            false => format!("/api/v1/{path}"),
        };
        let request = self.http.request(method, &path);
        match &self.password {
            Some((user, password)) => request.basic_auth(user, Some(password)),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let reply = self.http.send(request).await?;
        match reply.status.is_success() {
            true => Ok(reply.json()),
            false => Err(errors::from_reply(&reply)),
        }
    }

    /// `None` if it has gone.
    pub(super) async fn get(&self, cx: &Context, kind: &str, path: &str) -> Result<Option<Value>> {
        let _slot = self.slots.acquire().await;
        let ask = || async {
            let body = self.send(self.request(Method::GET, path)).await?;
            body.is_object()
                .then_some(body)
                .ok_or_else(|| malformed("describes no object"))
        };
        match cx.call(api("get", kind), ask).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            body => body.map(Some),
        }
    }

    /// Every page of a collection.
    pub(super) async fn list(
        &self,
        cx: &Context,
        kind: &str,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<Value>> {
        let _slot = self.slots.acquire().await;
        let page = |cursor: Option<String>| async move {
            let request = self
                .request(Method::GET, path)
                .query(query)
                .query(&[("cursor", cursor)]);
            let mut body = self.send(request).await?;
            let next = body["cursor"]
                .as_str()
                .filter(|it| !it.starts_with(LAST_CURSOR))
                .map(String::from);
            let is_empty = body["result_count"] == 0;
            match body.get_mut("results").map(Value::take) {
                Some(Value::Array(items)) => Ok((items, next)),
                None if is_empty => Ok((Vec::new(), None)),
                _ => Err(malformed("has no list")),
            }
        };
        cx.pages(api("list", kind), page).await
    }

    fn change(&self, change: &Change<'_>) -> RequestBuilder {
        let mut request = match &change.body {
            Some(body) => self.request(Method::POST, change.path).json(body),
            None => self.request(Method::DELETE, change.path),
        };
        if change.overrides_protection {
            request = request.header("X-Allow-Overwrite", "true");
        }
        request.query(change.query)
    }

    pub(super) async fn delete(&self, cx: &Context, change: &Change<'_>) -> Result<()> {
        let _slot = self.slots.acquire().await;
        let send = || self.send(self.change(change));
        cx.call(api("delete", change.kind), send).await.map(drop)
    }

    /// `on_send` runs just before each attempt leaves, and `on_refusal` once NSX has said that it did nothing.
    pub(super) async fn release(
        &self,
        cx: &Context,
        change: &Change<'_>,
        on_send: impl Fn(),
        on_refusal: impl Fn(),
    ) -> Result<()> {
        let _slot = self.slots.acquire().await;
        let send = || async {
            on_send();
            let reply = self.http.send(self.change(change)).await?;
            // Any other server error may come after the release, as a proxy's timeout does.
            if reply.status.is_client_error() || reply.status == 503 {
                on_refusal();
            }
            match reply.status.is_success() {
                true => Ok(()),
                false => Err(errors::from_reply(&reply)),
            }
        };
        call_once(cx, api("release", change.kind), send).await
    }
}
