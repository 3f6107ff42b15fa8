//! Requests to Resource Manager and Graph. A token goes to no other host than the one that it is for.

use std::{collections::HashMap, sync::Arc};

use http_body_util::{BodyExt, Limited};
use reqwest::{Method, StatusCode, Url, header::HeaderMap, redirect};
use serde_json::Value;
use teardown_core::{Api, Context, Error, ErrorKind, Key, Result, StartError, input};
use tokio::sync::{Mutex, OnceCell};

use crate::{
    Access, Cloud,
    access::Tokens,
    errors, id,
    types::{self, RESOURCES_VERSION},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Service {
    ResourceManager,
    Graph,
}

pub(crate) struct Request {
    pub(crate) service: Service,
    pub(crate) method: Method,
    pub(crate) url: Url,
    /// Names the call in errors and counts.
    pub(crate) action: String,
    pub(crate) body: Option<Value>,
    pub(crate) etag: Option<String>,
}

impl Request {
    pub(crate) fn query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub(crate) fn body(mut self, body: Value) -> Self {
        self.body = Some(body);
        self
    }

    pub(crate) fn if_match(mut self, etag: Option<&str>) -> Self {
        self.etag = etag.map(Into::into);
        self
    }

    /// Azure has one rate limit each for reads, writes and deletes.
    fn api(&self) -> Api {
        Api::new(self.action.clone()).bucket(format!("{:?} {}", self.service, self.method))
    }
}

pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

impl Reply {
    fn or_error(self) -> Result<Self> {
        match self.status.is_success() {
            true => Ok(self),
            false => Err(errors::from_reply(self.status, &self.headers, &self.body)),
        }
    }
}

pub(crate) struct Client {
    /// `/subscriptions/ID`.
    pub(crate) subscription: String,
    pub(crate) tokens: Tokens,
    resource_manager: Url,
    graph: Url,
    http: OnceCell<reqwest::Client>,
    /// By namespace, what its provider says of its types.
    providers: Mutex<HashMap<String, Arc<Value>>>,
}

impl Client {
    pub(crate) fn new(cloud: Cloud, access: Access) -> Result<Self, StartError> {
        let base = |own: &str| match &access.endpoint {
            Some(endpoint) => Ok(endpoint.clone()),
            None => Url::parse(own).map_err(|error| StartError::Input(error.to_string())),
        };
        Ok(Self {
            subscription: format!("/subscriptions/{}", access.subscription()?),
            resource_manager: base(cloud.resource_manager())?,
            graph: base(cloud.graph())?,
            tokens: Tokens::new(cloud, access),
            http: OnceCell::new(),
            providers: Mutex::default(),
        })
    }

    fn base(&self, service: Service) -> &Url {
        match service {
            Service::ResourceManager => &self.resource_manager,
            Service::Graph => &self.graph,
        }
    }

    /// Each part of `path` is escaped, since a name may hold any character.
    pub(crate) fn request(
        &self,
        service: Service,
        method: Method,
        path: &str,
        action: impl Into<String>,
    ) -> Request {
        let mut url = self.base(service).clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path.split('/').skip(1));
        }
        Request {
            service,
            method,
            url,
            action: action.into(),
            body: None,
            etag: None,
        }
    }

    pub(crate) fn read(&self, path: &str, version: &str, of_type: &str) -> Request {
        let request = self.request(
            Service::ResourceManager,
            Method::GET,
            path,
            format!("{of_type}/read"),
        );
        request.query("api-version", version)
    }

    /// A request about one resource, at the version of its type.
    pub(crate) async fn about(&self, cx: &Context, method: Method, key: &Key) -> Result<Request> {
        let (namespace, name) = id::type_of(key);
        let version = match types::of(key.kind()).version {
            Some(version) => version.to_owned(),
            None => self.newest_version(cx, &namespace, &name).await?,
        };
        let verb = if method == Method::GET {
            "read"
        } else {
            "delete"
        };
        let request = self.request(
            Service::ResourceManager,
            method,
            key.id(),
            format!("{namespace}/{name}/{verb}"),
        );
        Ok(request.query("api-version", &version))
    }

    /// `None` if it is gone.
    pub(crate) async fn get(&self, cx: &Context, key: &Key) -> Result<Option<Value>> {
        let request = self.about(cx, Method::GET, key).await?;
        match self.call(cx, &request).await {
            Ok(reply) if reply.body.is_object() => Ok(Some(reply.body)),
            Ok(_) => Err(errors::malformed("describes no resource")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn newest_version(&self, cx: &Context, namespace: &str, name: &str) -> Result<String> {
        let mut providers = self.providers.lock().await;
        let provider = match providers.get(namespace) {
            Some(known) => known.clone(),
            None => {
                let path = format!("{}/providers/{namespace}", self.subscription);
                let request = self.read(&path, RESOURCES_VERSION, "microsoft.resources/providers");
                let reply = self
                    .call(cx, &request)
                    .await
                    .map_err(not_about_the_resource)?;
                providers
                    .entry(namespace.into())
                    .or_insert(Arc::new(reply.body))
                    .clone()
            }
        };
        let is_it = |it: &&Value| {
            it["resourceType"]
                .as_str()
                .is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        let entry = items(&provider["resourceTypes"]).iter().find(is_it);
        let versions = entry
            .into_iter()
            .flat_map(|it| items(&it["apiVersions"]))
            .filter_map(Value::as_str);
        // A stable version is a bare date.
        let newest = versions.max_by_key(|it| (it.len() == RESOURCES_VERSION.len(), *it));
        newest.map(Into::into).ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                format!("Azure gives no API version for {namespace}/{name}"),
            )
        })
    }

    pub(crate) async fn call(&self, cx: &Context, request: &Request) -> Result<Reply> {
        cx.call(request.api(), || async {
            self.send(request, &request.url).await?.or_error()
        })
        .await
    }

    /// Like [`call`](Self::call), but an operation's own failure is a reply, and is not asked about again.
    pub(crate) async fn poll(&self, cx: &Context, url: &Url) -> Result<Reply> {
        let request = self.request(Service::ResourceManager, Method::GET, "", "operations/read");
        let ask = || async {
            let reply = self.send(&request, url).await?;
            match reply.status.as_u16() {
                401 | 429 | 502..=504 => reply.or_error(),
                _ => Ok(reply),
            }
        };
        cx.call(request.api(), ask).await
    }

    pub(crate) async fn list(&self, cx: &Context, request: Request) -> Result<Vec<Value>> {
        let request = &request;
        let page = |link: Option<String>| async move {
            let url = link
                .map(|it| self.own_url(request.service, &it))
                .transpose()?;
            let mut reply = self
                .send(request, url.as_ref().unwrap_or(&request.url))
                .await?
                .or_error()?;
            let next = reply.body["nextLink"]
                .as_str()
                .or(reply.body["@odata.nextLink"].as_str())
                .map(Into::into);
            match reply.body.get_mut("value").map(Value::take) {
                Some(Value::Array(items)) => Ok((items, next)),
                _ => Err(errors::malformed("has no list")),
            }
        };
        cx.pages(request.api(), page).await
    }

    /// A URL from a reply, if it leads back to the service.
    pub(crate) fn own_url(&self, service: Service, link: &str) -> Result<Url> {
        let url = Url::parse(link)
            .ok()
            .filter(|it| it.origin() == self.base(service).origin());
        url.ok_or_else(|| {
            Error::new(
                ErrorKind::Invalid,
                "the reply links to another host, and teardown will not send the access \
                 token there",
            )
        })
    }

    async fn send(&self, request: &Request, url: &Url) -> Result<Reply> {
        let build = async || {
            let builder = reqwest::Client::builder().redirect(redirect::Policy::none());
            // Over plain HTTP, a proxy would see the token.
            match self.resource_manager.scheme() {
                "http" => builder.no_proxy().build(),
                _ => builder.build(),
            }
        };
        let no_client = |error| {
            Error::new(
                ErrorKind::Invalid,
                format!("cannot set up HTTP: {}", errors::deepest(&error)),
            )
        };
        let http = self.http.get_or_try_init(build).await.map_err(no_client)?;
        let token = self.tokens.get(request.service).await?;
        let mut builder = http
            .request(request.method.clone(), url.clone())
            .bearer_auth(token.secret());
        if let Some(body) = &request.body {
            builder = builder.json(body);
        }
        if let Some(etag) = &request.etag {
            builder = builder.header("If-Match", etag);
        }
        let reply = builder.send().await.map_err(errors::no_reply)?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let body = Limited::new(reqwest::Body::from(reply), input::LARGEST_REPLY)
            .collect()
            .await;
        let lost = |failure: Box<dyn std::error::Error + Send + Sync>| {
            failure
                .downcast()
                .map_or_else(|_| input::reply_too_large(), |it| errors::no_reply(*it))
        };
        let bytes = body.map_err(lost)?.to_bytes();
        let body = match serde_json::from_slice(&bytes) {
            Err(_) if status.is_success() && !bytes.is_empty() => {
                return Err(errors::malformed("is not JSON"));
            }
            body => body.unwrap_or_default(),
        };
        Ok(Reply {
            status,
            headers,
            body,
        })
    }
}

fn not_about_the_resource(error: Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => error.with_kind(ErrorKind::Unsupported),
        _ => error,
    }
}

/// The elements of an array, and none of anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
