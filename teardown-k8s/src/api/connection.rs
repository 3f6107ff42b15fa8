//! The connection to one server.

use std::sync::atomic::{AtomicI64, Ordering};

use http::{Request, header::DATE};
use http_body_util::{BodyExt, Limited};
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use kube::{Client, Config, client::Body};
use teardown_core::{Error, ErrorKind, Result, input};
use tokio::sync::Mutex;

use super::{config::add_scheme, credentials, errors::from_transport};

/// A `Date` header has whole seconds and takes time to arrive, so a smaller difference means nothing.
const LEAST_SKEW: i64 = 10;

pub(crate) struct Connection {
    config: Option<Config>,
    /// With the time at which its credentials expire.
    client: Mutex<Option<(Client, Option<Timestamp>)>>,
    /// Seconds by which the server's clock is ahead of ours.
    skew: AtomicI64,
    pub(crate) default_namespace: String,
}

impl Connection {
    pub(crate) fn from_config(mut config: Config) -> Self {
        config.default_retry = false;
        add_scheme(&mut config);
        let default_namespace = config.default_namespace.clone();
        Self {
            config: Some(config),
            client: Mutex::default(),
            skew: 0.into(),
            default_namespace,
        }
    }

    pub(crate) fn from_client(client: Client) -> Self {
        let default_namespace = client.default_namespace().to_owned();
        Self {
            config: None,
            client: Some((client, None)).into(),
            skew: 0.into(),
            default_namespace,
        }
    }

    /// Without any user name and password.
    pub(crate) fn url(&self) -> Option<String> {
        let url = &self.config.as_ref()?.cluster_url;
        let host = url.authority()?.as_str().rsplit('@').next()?;
        Some(format!(
            "{}://{host}{}",
            url.scheme_str()?,
            url.path().trim_end_matches('/')
        ))
    }

    /// By the server's clock, so that a fast clock here cannot make a finalizer look overdue.
    pub(crate) fn now(&self) -> Timestamp {
        let here = Timestamp::now();
        here.checked_add(SignedDuration::from_secs(self.skew.load(Ordering::Relaxed)))
            .unwrap_or(here)
    }

    pub(crate) async fn forget_credentials(&self) {
        if self.config.is_some() {
            *self.client.lock().await = None;
        }
    }

    /// Reads the answer here, since kube's own methods log bodies that they cannot parse.
    pub(super) async fn send(
        &self,
        request: Request<Body>,
    ) -> Result<(http::response::Parts, Vec<u8>)> {
        let response = self
            .client()
            .await?
            .send(request)
            .await
            .map_err(|error| from_transport(&error))?;
        let (head, body) = response.into_parts();
        if let Some(date) = head
            .headers
            .get(DATE)
            .and_then(|date| DateTimeParser::new().parse_timestamp(date).ok())
        {
            let skew = date.as_second() - Timestamp::now().as_second();
            self.skew.store(
                if skew.abs() < LEAST_SKEW { 0 } else { skew },
                Ordering::Relaxed,
            );
        }
        match Limited::new(body, input::LARGEST_REPLY).collect().await {
            Ok(body) => Ok((head, body.to_bytes().into())),
            Err(failure) => Err(failure
                .downcast()
                .map_or_else(|_| input::reply_too_large(), |it| from_transport(&it))),
        }
    }

    /// Making a client may run a program, so it is done under a call's timeout.
    async fn client(&self) -> Result<Client> {
        let mut slot = self.client.lock().await;
        slot.take_if(|(_, expiry)| expiry.is_some_and(|it| it <= Timestamp::now()));
        if let (None, Some(config)) = (&*slot, &self.config) {
            let mut config = config.clone();
            let expiry = credentials::resolve(&mut config.auth_info).await?;
            let made = tokio::task::spawn_blocking(|| {
                Client::try_from(config).map_err(|it| from_transport(&it))
            });
            *slot = made.await.ok().transpose()?.map(|client| (client, expiry));
        }
        slot.as_ref()
            .map(|(client, _)| client.clone())
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::Invalid,
                    "no client could be made from the kubeconfig",
                )
            })
    }
}
