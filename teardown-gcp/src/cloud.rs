//! The connection to Google: SDK clients that are made on first use, and plain JSON requests.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
};

use google_cloud_auth::credentials::{CacheableResource, Credentials};
use google_cloud_gax::error::rpc::Status;
use http::{Extensions, HeaderMap, Method, header::CONTENT_LENGTH};
use http_body_util::{BodyExt, Limited};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Key, Resource, Result, input};
use teardown_gcp_clients::Client;
use tokio::sync::{Mutex, OnceCell};

use crate::{
    Access,
    compute::kinds,
    error,
    operations::Pending,
    scoped::{DEFAULT_UNIVERSE, QUOTA_HEADER},
    site::Site,
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// One base URL serves these by their own paths. The paths of other services clash, so there they get a prefix.
const WITHOUT_PREFIX: [&str; 7] = [
    "cloudresourcemanager",
    "compute",
    "dns",
    "file",
    "iam",
    "storage",
    "www",
];

pub(crate) struct Cloud {
    pub(crate) site: Site,
    pub(crate) access: Access,
    pub(crate) pending: Pending,
    credentials: OnceCell<Credentials>,
    universe: OnceCell<String>,
    project_number: OnceCell<String>,
    http: OnceCell<reqwest::Client>,
    clients: Mutex<HashMap<TypeId, Box<dyn Any + Send>>>,
}

impl Cloud {
    pub(crate) fn new(site: Site, access: Access) -> Self {
        Self {
            site,
            access,
            pending: Pending::default(),
            credentials: OnceCell::new(),
            universe: OnceCell::new(),
            project_number: OnceCell::new(),
            http: OnceCell::new(),
            clients: Mutex::default(),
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

    /// If we may not read a blocker, the refusal's description of it is used, and the denial is not a gap.
    pub(crate) fn excuse_denial(&self, key: &Key, error: Error) -> Error {
        let is_beyond_us = !self.site.covers(self.project_of(key))
            || kinds::by_kind(key.kind()).is_some_and(|it| it.rights != kinds::Rights::Needed);
        match error.kind() {
            ErrorKind::Denied if is_beyond_us => error.with_kind(ErrorKind::Unsupported),
            _ => error,
        }
    }

    /// `service` is a host name without the universe: `compute`, or `secretmanager.us-east1.rep` for a region's own.
    async fn endpoint(&self, service: &str) -> Result<String> {
        let universe = self.universe().await?;
        let api = service.split('.').next().unwrap_or(service);
        let private = self
            .site
            .metadata
            .as_ref()
            .and_then(|metadata| metadata.private_endpoint.as_ref());
        Ok(match (&self.access.endpoint, private) {
            (Some(endpoint), _) if WITHOUT_PREFIX.contains(&api) => endpoint.clone(),
            (Some(endpoint), _) => format!("{endpoint}/{api}"),
            (None, Some(name)) if api == service => {
                format!("https://{service}-{name}.p.{universe}")
            }
            (None, _) => format!("https://{service}.{universe}"),
        })
    }

    pub(crate) async fn universe(&self) -> Result<&str> {
        let credentials = self.credentials().await?;
        let ask = async || {
            credentials
                .universe_domain()
                .await
                .unwrap_or_else(|| DEFAULT_UNIVERSE.into())
        };
        Ok(self.universe.get_or_init(ask).await)
    }

    pub(crate) async fn project_number(&self, cx: &Context) -> Result<&str> {
        let ask = async || {
            let path = format!("v3/projects/{}", segment(self.site.project()));
            let request = || self.json(Method::GET, "cloudresourcemanager", &path, &[], None);
            let project = cx.call("resourcemanager.projects.get", request).await?;
            let number = text(&project["name"]).strip_prefix("projects/");
            number.map(str::to_owned).ok_or_else(error::malformed_reply)
        };
        Ok(self.project_number.get_or_try_init(ask).await?)
    }

    pub(crate) async fn has_quota_project(&self) -> bool {
        self.headers()
            .await
            .is_ok_and(|it| it.contains_key(QUOTA_HEADER))
    }

    /// Whether a disabled API is off in the target's own project, if that can be told.
    ///
    /// Google checks the quota project, which may be another.
    pub(crate) async fn is_disabled_here(&self, cx: &Context, disabled: &Error) -> Option<bool> {
        match error::disabled_in(disabled) {
            Some(number) if number.parse::<u64>().is_ok() => {
                Some(self.project_number(cx).await.ok()? == number)
            }
            Some(project) => Some(project == self.site.project()),
            None => (!self.has_quota_project().await).then_some(true),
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
        let endpoint = self.endpoint(C::SERVICE).await?;
        let client = C::connect(endpoint, self.universe().await?.into(), credentials)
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
        let has_length = method == Method::POST;
        let request = self.request(method, service, path, query).await?;
        send(match body {
            Some(body) => request.json(body),
            // Google's front end answers 411 to a POST without a length.
            None if has_length => request.header(CONTENT_LENGTH, 0),
            None => request,
        })
        .await
    }

    /// A request with credentials, for [`send`]. Empty parameters are left out.
    pub(crate) async fn request(
        &self,
        method: Method,
        service: &str,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<reqwest::RequestBuilder> {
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
        let url = format!("{}/{path}", self.endpoint(service).await?);
        Ok(http
            .request(method, url)
            .query(&query)
            .headers(self.headers().await?))
    }
}

pub(crate) async fn send(request: reqwest::RequestBuilder) -> Result<Value> {
    let lost = |failure: reqwest::Error| error::no_reply(&failure.without_url());
    let reply = request.send().await.map_err(lost)?;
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

/// Makes a name from a reply, such as `projects/p/operations/o`, safe as a path.
pub(crate) fn segments(name: &str) -> String {
    let all: Vec<_> = name
        .split('/')
        .filter(|it| *it != "..")
        .map(segment)
        .collect();
    all.join("/")
}

/// What follows the last slash.
pub(crate) fn last_segment(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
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
    async fn hosts_follow_the_universe_of_the_credentials() {
        let login = r#"{"type": "external_account_authorized_user", "client_id": "a", "client_secret": "b",
            "refresh_token": "c", "token_url": "http://127.0.0.1:9/token", "universe_domain": "Cloud.invalid"}"#;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, login).unwrap();
        let site = Site {
            project: "eu0:acme".into(),
            metadata: None,
        };
        assert_eq!(site.account_domain(), "acme.eu0.iam.gserviceaccount.com");
        let cloud = Cloud::new(site, Access::file(&file).unwrap());
        assert_eq!(
            cloud.endpoint("compute").await.unwrap(),
            "https://compute.cloud.invalid"
        );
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
