//! Requests to one server, which follow no redirect and read a bounded reply.

use std::error::Error as StdError;

use http_body_util::{BodyExt, Limited};
use reqwest::{Method, RequestBuilder, StatusCode, Url, header::HeaderMap, redirect};
use teardown_core::{
    Error, ErrorKind, Result, StartError, input,
    serde_json::{self, Value},
};

use crate::Tls;

/// A client for one server.
#[derive(Clone, Debug)]
pub struct Client {
    base: Url,
    http: reqwest::Client,
    trust_hint: &'static str,
}

/// A whole reply, whatever its status.
#[derive(Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Vec<u8>,
}

impl Reply {
    /// One header's value, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body as JSON, or null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The error for a reply that is not in the service's own form, as from a proxy. It never means "gone".
    pub fn foreign_error(&self) -> Error {
        let reason = self.status.canonical_reason().unwrap_or("no reason given");
        let error = Error::from_http(self.status.as_u16(), self.header("retry-after"), reason);
        match error.kind() {
            ErrorKind::NotFound => error.with_kind(ErrorKind::Invalid),
            _ => error,
        }
    }
}

impl Client {
    /// `address` is `HOST`, `HOST:PORT` or an `https` URL. `trust_hint` says how to have a certificate trusted.
    pub fn new(
        address: &str,
        default_port: u16,
        tls: &Tls,
        trust_hint: &'static str,
    ) -> Result<Self, StartError> {
        let http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .tls_backend_preconfigured(tls.config()?)
            .build()
            .map_err(|error| {
                StartError::Input(format!("cannot set up HTTP: {}", deepest(&error)))
            })?;
        Ok(Self {
            base: base_url(address, default_port)?,
            http,
            trust_hint,
        })
    }

    /// The server's host, with its port unless that is 443.
    pub fn address(&self) -> &str {
        self.base.authority()
    }

    /// A request for a path on the server. Each part of `path` is escaped, since a name may hold any character.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.request_with_query(method, path, None)
    }

    /// Like [`request`](Self::request), with a query that is sent exactly as it is written.
    pub fn request_with_query(
        &self,
        method: Method,
        path: &str,
        query: Option<&str>,
    ) -> RequestBuilder {
        let mut url = self.base.clone();
        url.set_query(query);
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path.split('/').skip(1));
        }
        self.http.request(method, url)
    }

    /// Sends a request once.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let reply = request.send().await.map_err(|it| self.no_reply(it))?;
        let status = reply.status();
        let headers = reply.headers().clone();
        let body = Limited::new(reqwest::Body::from(reply), input::LARGEST_REPLY);
        let body = body
            .collect()
            .await
            .map_err(|failure| match failure.downcast() {
                Ok(failure) => self.no_reply(*failure),
                Err(_) => input::reply_too_large(),
            })?;
        Ok(Reply {
            status,
            headers,
            body: body.to_bytes().into(),
        })
    }

    fn no_reply(&self, failure: reqwest::Error) -> Error {
        let cause = deepest(&failure.without_url());
        // The TLS error lies inside an I/O error, which shows only its text.
        if cause.contains("invalid peer certificate") {
            let message = format!(
                "the certificate of {} is not trusted: {cause}",
                self.address()
            );
            return Error::new(ErrorKind::Credentials, message).with_hint(self.trust_hint);
        }
        Error::new(
            ErrorKind::Transient,
            format!("no reply from {}: {cause}", self.address()),
        )
    }
}

/// The error for a successful reply that lacks what it should have. `what` completes "the reply ...".
pub fn malformed(what: &str) -> Error {
    Error::new(ErrorKind::Transient, format!("the reply {what}"))
}

fn deepest(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&it| it.source());
    causes.last().unwrap_or(error).to_string()
}

/// An error does not quote the address, since that may hold a password.
fn base_url(address: &str, default_port: u16) -> Result<Url, StartError> {
    let refuse = |cause: &str| StartError::Input(format!("the address {cause}"));
    let address = address.trim();
    let rest = match address.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => rest,
        Some(_) => return Err(refuse("must begin with https://, or have no scheme")),
        None => address,
    };
    let parse = |scheme: &str| {
        Url::parse(&format!("{scheme}://{rest}"))
            .map_err(|error| refuse(&format!("is no host or URL: {error}")))
    };
    let mut url = parse("https")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(refuse("must not hold a user or password"));
    }
    // A parsed URL drops its scheme's default port, so parse with a scheme that has no default.
    let port = parse("any")?.port().unwrap_or(default_port);
    url.set_port(Some(port))
        .map_err(|()| refuse("has no host"))?;
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::base_url;

    #[test]
    fn an_address_is_a_host_or_an_https_url() {
        for (address, url) in [
            (" 10.0.0.6\n", "https://10.0.0.6:25555/"),
            ("Director.test:443", "https://director.test/"),
            ("HTTPS://[::1]:8443/", "https://[::1]:8443/"),
        ] {
            assert_eq!(base_url(address, 25555).unwrap().as_str(), url);
        }
        for address in ["", "http://host", "admin:hunter2@host", "host:port", "a b"] {
            let error = base_url(address, 443).unwrap_err().to_string();
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
