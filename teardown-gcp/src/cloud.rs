//! The way to Google: SDK clients made on first use, and plain JSON requests.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
};

use google_cloud_auth::credentials::{CacheableResource, Credentials};
use google_cloud_gax::error::rpc::Status;
use http::{Extensions, HeaderMap, Method};
use http_body_util::{BodyExt, Limited};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use teardown_core::{Error, ErrorKind, Key, Resource, Result, input};
use teardown_gcp_clients::Client;
use tokio::sync::{Mutex, OnceCell};

use crate::{Access, compute::kinds, error, operations::Pending, site::Site};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(crate) struct Cloud {
    pub(crate) site: Site,
    pub(crate) access: Access,
    pub(crate) pending: Pending,
    credentials: OnceCell<Credentials>,
    http: OnceCell<reqwest::Client>,
    clients: Mutex<HashMap<TypeId, Box<dyn Any + Send>>>,
}

impl Cloud {
    pub(crate) fn new(site: Site, access: Access) -> Self {
        let (pending, credentials, http, clients) = Default::default();
        Self {
            site,
            access,
            pending,
            credentials,
            http,
            clients,
        }
    }

    pub(crate) fn key(&self, kind: &str, project: &str, place: &str, id: &str) -> Key {
        Key::new(kind, &self.site.scope(project, place), id)
    }

    pub(crate) fn project_of<'a>(&'a self, key: &'a Key) -> &'a str {
        self.site.locate(key.scope()).0
    }

    /// A bare resource. One in a project that the user did not name is never deleted.
    pub(crate) fn resource(&self, key: Key) -> Resource {
        let project = self.project_of(&key).to_owned();
        let mut resource = Resource::new(key);
        if !self.site.covers(&project) {
            let error = Error::new(
                ErrorKind::Protected,
                format!("it is in project {project}, outside the target"),
            );
            resource.obstacle = Some(error.with_hint("Delete it there, then run again."));
        }
        resource.account = (project != self.site.project).then_some(project);
        resource
    }

    /// A blocker that we may not read stands as the refusal described it; the view is not incomplete.
    pub(crate) fn excuse_denial(&self, key: &Key, error: Error) -> Error {
        let is_beyond_us = !self.site.covers(self.project_of(key))
            || kinds::by_kind(key.kind()).is_some_and(|it| it.exotic);
        match error.kind() {
            ErrorKind::Denied if is_beyond_us => error.with_kind(ErrorKind::Unsupported),
            _ => error,
        }
    }

    pub(crate) fn endpoint(&self, service: &str) -> String {
        let private = self
            .site
            .metadata
            .as_ref()
            .and_then(|metadata| metadata.private_endpoint.as_ref());
        match (&self.access.endpoint, private) {
            (Some(endpoint), _) => endpoint.clone(),
            (None, Some(name)) => format!("https://{service}-{name}.p.googleapis.com"),
            (None, None) => format!("https://{service}.googleapis.com"),
        }
    }

    async fn credentials(&self) -> Result<&Credentials> {
        self.credentials
            .get_or_try_init(async || self.access.credentials())
            .await
    }

    pub(crate) async fn headers(&self) -> Result<HeaderMap> {
        match self.credentials().await?.headers(Extensions::new()).await {
            Ok(CacheableResource::New { data, .. }) => Ok(data),
            Ok(CacheableResource::NotModified) => {
                Err(Error::new(ErrorKind::Credentials, "no token was given"))
            }
            Err(failure) => Err(error::from_credentials(&failure)),
        }
    }

    /// The SDK's client of this type, which is made on first use.
    pub(crate) async fn client<C: Client>(&self) -> Result<C> {
        let mut clients = self.clients.lock().await;
        if let Some(client) = clients
            .get(&TypeId::of::<C>())
            .and_then(|client| client.downcast_ref::<C>())
        {
            return Ok(client.clone());
        }
        let credentials = self.credentials().await?.clone();
        let client = C::connect(self.endpoint(C::SERVICE), credentials)
            .await
            .map_err(no_client)?;
        clients.insert(TypeId::of::<C>(), Box::new(client.clone()));
        Ok(client)
    }

    /// One request to a JSON API, for what the SDK lacks. An empty reply is `null`.
    pub(crate) async fn json(
        &self,
        method: Method,
        service: &str,
        path: &str,
        query: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Value> {
        // A redirect would pass the URL on as a referrer, and the one for `tokeninfo` holds the token.
        let build = async || {
            reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .build()
        };
        let http = self.http.get_or_try_init(build).await.map_err(no_client)?;
        let query: Vec<_> = query
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let mut request = http
            .request(method, format!("{}/{path}", self.endpoint(service)))
            .query(&query);
        if let Some(body) = body {
            request = request.json(body);
        }
        let lost = |failure: reqwest::Error| error::no_reply(&failure.without_url());
        let reply = request
            .headers(self.headers().await?)
            .send()
            .await
            .map_err(lost)?;
        let id = reply
            .headers()
            .get("x-guploader-uploadid")
            .and_then(|id| id.to_str().ok())
            .map(str::to_owned);
        let retry_after = error::retry_after(reply.headers()).map(str::to_owned);
        let status = reply.status();
        let bytes = match Limited::new(reqwest::Body::from(reply), input::LARGEST_REPLY)
            .collect()
            .await
        {
            Ok(body) => body.to_bytes(),
            Err(failure) => {
                return Err(failure
                    .downcast()
                    .map_or_else(|_| input::reply_too_large(), |it| lost(*it)));
            }
        };
        if status == http::StatusCode::NO_CONTENT {
            return Ok(Value::Null);
        }
        if status.is_success() {
            return serde_json::from_slice(&bytes).map_err(|_| error::malformed_reply());
        }
        let failure = match Status::try_from(&bytes) {
            Ok(details) => error::from_status(status.as_u16(), &details),
            Err(_) => error::without_status(status.as_u16()),
        };
        let failure = failure.with_retry_after_header(retry_after.as_deref());
        Err(id.into_iter().fold(failure, Error::with_request_id))
    }
}

fn no_client(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Invalid,
        format!("no client could be made: {cause}"),
    )
}

/// Makes a name safe as one segment of a path.
pub(crate) fn segment(name: &str) -> String {
    utf8_percent_encode(name, RESERVED).to_string()
}

/// Every string at a dotted path, looking through arrays.
pub(crate) fn texts<'a>(value: &'a Value, path: &str) -> Vec<&'a str> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| texts(item, path)).collect(),
        Value::String(text) if path.is_empty() => vec![text],
        Value::Object(_) if !path.is_empty() => {
            let (first, rest) = path.split_once('.').unwrap_or((path, ""));
            texts(&value[first], rest)
        }
        _ => Vec::new(),
    }
}

pub(crate) fn next_token(page: &Value) -> Option<String> {
    page["nextPageToken"].as_str().map(Into::into)
}

/// A string, or nothing.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array's items, or none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn labels(value: &Value) -> teardown_core::Tags {
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key, text(value)))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader, Write},
        net::{TcpListener, TcpStream},
    };

    use super::*;

    fn cloud_at(server: &TcpListener) -> Cloud {
        let access = Access::token("dummy")
            .unwrap()
            .with_endpoint(&format!("http://{}", server.local_addr().unwrap()));
        Cloud::new(
            Site {
                project: "acme-dev".into(),
                metadata: None,
            },
            access.unwrap(),
        )
    }

    fn read_request(stream: &TcpStream) {
        BufReader::new(stream)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .for_each(drop);
    }

    #[tokio::test]
    async fn a_reply_that_does_not_end_is_refused() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let cloud = cloud_at(&server);
        std::thread::spawn(move || {
            let (mut stream, _) = server.accept()?;
            read_request(&stream);
            stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
            std::io::copy(&mut std::io::repeat(b' '), &mut stream)
        });
        let reply = cloud
            .json(Method::GET, "storage", "storage/v1/b", &[], None)
            .await;
        assert_eq!(reply, Err(input::reply_too_large()));
    }

    #[tokio::test]
    async fn a_redirect_is_not_followed() {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let cloud = cloud_at(&server);
        std::thread::spawn(move || {
            for (stream, status) in server.incoming().zip(["303 See Other", "200 OK"]) {
                let mut stream = stream.unwrap();
                read_request(&stream);
                let head = "Location: /login\r\nConnection: close\r\nContent-Length: 2";
                write!(stream, "HTTP/1.1 {status}\r\n{head}\r\n\r\n{{}}").unwrap();
            }
        });
        let error = cloud
            .json(Method::DELETE, "storage", "storage/v1/b/data", &[], None)
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.code()),
            (ErrorKind::Invalid, Some("HTTP 303"))
        );
    }
}
