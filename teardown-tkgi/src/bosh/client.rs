//! Requests to a Director, with the token from its UAA where it has one.

use std::sync::Arc;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use teardown_core::{Api, Context, Error, ErrorKind, Result, StartError};
use teardown_https::{Client, Reply, Tls, malformed};
use tokio::sync::{Mutex, OnceCell};
use url::form_urlencoded;
use uuid::Uuid;

use crate::{Access, once::call_once};

const PORT: u16 = 25555;
const TRUST_HINT: &str = "Put the Director's CA in BOSH_CA_CERT.";
const NO_DEPLOYMENT: u64 = 70000;
const LACKS_A_SCOPE: u64 = 600000;

pub(super) struct Info {
    pub(super) uuid: String,
    pub(super) name: String,
    uaa: Option<Client>,
}

pub(super) struct Request<'a> {
    name: &'static str,
    method: Method,
    path: String,
    query: &'a [(&'a str, &'a str)],
}

impl<'a> Request<'a> {
    pub(super) fn new(name: &'static str, method: Method, path: impl Into<String>) -> Self {
        Self {
            name,
            method,
            path: path.into(),
            query: &[],
        }
    }

    pub(super) fn get(name: &'static str, path: impl Into<String>) -> Self {
        Self::new(name, Method::GET, path)
    }

    pub(super) fn query(mut self, query: &'a [(&'a str, &'a str)]) -> Self {
        self.query = query;
        self
    }
}

pub(super) struct Director {
    http: Client,
    tls: Tls,
    user: String,
    secret: String,
    /// The Director records this id with each task of this run, so a task whose reply was lost can be found.
    pub(super) context_id: String,
    info: OnceCell<Info>,
    token: Mutex<Option<Arc<str>>>,
}

impl Director {
    pub(super) fn new(access: Access) -> Result<Self, StartError> {
        let Some((user, secret)) = access.password else {
            return Err(StartError::Input(
                "BOSH needs a client and its secret".into(),
            ));
        };
        Ok(Self {
            http: Client::new(&access.address, PORT, &access.tls, TRUST_HINT)?,
            tls: access.tls,
            user,
            secret,
            context_id: format!("teardown-{}", Uuid::new_v4()),
            info: OnceCell::new(),
            token: Mutex::default(),
        })
    }

    pub(super) fn address(&self) -> &str {
        self.http.address()
    }

    pub(super) fn user(&self) -> &str {
        &self.user
    }

    /// Checks the credentials, and says which Director this is.
    pub(super) async fn sign_in(&self, cx: &Context) -> Result<&Info> {
        let newest = Request::get("list tasks", "/tasks").query(&[("limit", "1")]);
        self.call(cx, newest).await?;
        self.info(cx).await
    }

    async fn info(&self, cx: &Context) -> Result<&Info> {
        let ask = || async {
            let reply = self
                .http
                .send(self.http.request(Method::GET, "/info"))
                .await?;
            let body = succeeded(reply)?.json();
            let no_director = || {
                Error::new(
                    ErrorKind::Invalid,
                    format!("{} is no BOSH Director", self.address()),
                )
            };
            let uaa = body["user_authentication"]["options"]["url"].as_str();
            let uaa = uaa
                .map(|url| Client::new(url, 443, &self.tls, TRUST_HINT))
                .transpose();
            Ok(Info {
                uuid: body["uuid"].as_str().ok_or_else(no_director)?.into(),
                name: body["name"].as_str().unwrap_or_default().into(),
                uaa: uaa.map_err(|error| {
                    Error::new(ErrorKind::Invalid, format!("the Director's UAA: {error}"))
                })?,
            })
        };
        self.info.get_or_try_init(|| cx.call("get info", ask)).await
    }

    /// `None` if the Director takes the password itself.
    async fn token(&self, cx: &Context) -> Result<Option<Arc<str>>> {
        let Some(uaa) = &self.info(cx).await?.uaa else {
            return Ok(None);
        };
        let mut token = self.token.lock().await;
        if token.is_none() {
            *token = Some(cx.call("get token", || self.new_token(uaa)).await?);
        }
        Ok(token.clone())
    }

    async fn new_token(&self, uaa: &Client) -> Result<Arc<str>> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .append_pair("client_id", &self.user)
            .append_pair("client_secret", &self.secret)
            .finish();
        let request = uaa
            .request(Method::POST, "/oauth/token")
            .header("Content-Type", "application/x-www-form-urlencoded")
            .header("Accept", "application/json");
        let reply = uaa.send(request.body(form)).await?;
        match reply.status.as_u16() {
            200 => reply.json()["access_token"]
                .as_str()
                .map(Arc::from)
                .ok_or_else(|| malformed("has no token")),
            400 | 401 => Err(self.refused()),
            _ => Err(reply.foreign_error()),
        }
    }

    fn refused(&self) -> Error {
        Error::new(
            ErrorKind::Credentials,
            format!("BOSH refused the credentials of {}", self.user),
        )
        .with_hint("Check BOSH_CLIENT and BOSH_CLIENT_SECRET.")
    }

    fn build(&self, request: &Request<'_>, token: Option<&str>) -> RequestBuilder {
        let mut builder = self
            .http
            .request(request.method.clone(), &request.path)
            .query(request.query)
            .header("X-Bosh-Context-Id", &self.context_id);
        if request.method == Method::POST {
            builder = builder.json(&serde_json::json!({}));
        }
        match token {
            Some(token) => builder.bearer_auth(token),
            None => builder.basic_auth(&self.user, Some(&self.secret)),
        }
    }

    /// Every repeated write would queue another task, so only a read is repeated here.
    pub(super) async fn call(&self, cx: &Context, request: Request<'_>) -> Result<Reply> {
        let api = || Api::new(request.name).bucket("director");
        // The token may have expired, so allow one more attempt.
        for _ in 0..2 {
            let token = self.token(cx).await?;
            let send = || async {
                let reply = self
                    .http
                    .send(self.build(&request, token.as_deref()))
                    .await?;
                if reply.status == StatusCode::UNAUTHORIZED && reply.json()["code"] != LACKS_A_SCOPE
                {
                    return Ok(None);
                }
                succeeded(reply).map(Some)
            };
            let reply = match request.method {
                Method::GET => cx.call(api(), send).await?,
                _ => call_once(cx, api(), send)
                    .await
                    .map_err(|it| it.with_operation(request.name))?,
            };
            if let Some(reply) = reply {
                return Ok(reply);
            }
            self.token
                .lock()
                .await
                .take_if(|it| Some(&*it) == token.as_ref());
        }
        Err(self.refused())
    }

    pub(super) async fn read<T: DeserializeOwned>(
        &self,
        cx: &Context,
        request: Request<'_>,
    ) -> Result<T> {
        let name = request.name;
        let reply = self.call(cx, request).await?;
        serde_json::from_slice(&reply.body).map_err(|error| Error::from(error).with_operation(name))
    }

    /// For a path below a deployment. `None` if there is no such deployment.
    pub(super) async fn read_if_deployed<T: DeserializeOwned>(
        &self,
        cx: &Context,
        request: Request<'_>,
    ) -> Result<Option<T>> {
        match self.read(cx, request).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Sends a write, and gives the id of the task to which it redirects.
    pub(super) async fn start(&self, cx: &Context, request: Request<'_>) -> Result<u64> {
        let reply = self.call(cx, request).await?;
        let id = reply
            .header("location")
            .and_then(|it| it.rsplit_once("/tasks/")?.1.parse().ok());
        id.ok_or_else(|| malformed("names no task"))
    }
}

/// Only a missing deployment is "not found". Any other 404 may be a proxy's, or an older Director's.
fn succeeded(reply: Reply) -> Result<Reply> {
    if reply.status.is_success()
        || matches!(reply.status, StatusCode::FOUND | StatusCode::SEE_OTHER)
    {
        return Ok(reply);
    }
    let body = reply.json();
    let (Some(code), Some(description)) = (body["code"].as_u64(), body["description"].as_str())
    else {
        return Err(reply.foreign_error());
    };
    let kind = match code {
        NO_DEPLOYMENT => ErrorKind::NotFound,
        LACKS_A_SCOPE => ErrorKind::Denied,
        _ => reply.foreign_error().kind(),
    };
    Err(Error::new(kind, description)
        .with_code(code.to_string())
        .with_retry_after_header(reply.header("retry-after")))
}
