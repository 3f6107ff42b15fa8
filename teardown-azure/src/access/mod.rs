//! Credentials, the subscription, and where requests go.

mod certificate;
mod sources;
mod tokens;

use std::{fmt, net::IpAddr, path::Path, sync::Arc};

use azure_core::credentials::{Secret, TokenCredential};
use reqwest::Url;
use teardown_core::StartError;

use sources::{Source, variable};
pub(crate) use tokens::Tokens;

const ENDPOINT: &str = "TEARDOWN_AZURE_ENDPOINT";
const SUBSCRIPTION: &str = "AZURE_SUBSCRIPTION_ID";

/// How to reach Azure. Making one sends nothing. A ready [`TokenCredential`] converts into one.
#[derive(Clone)]
pub struct Access {
    source: Source,
    pub(crate) endpoint: Option<Url>,
    authority: Option<String>,
    /// Each subscription that has been named, with what named it.
    subscriptions: Vec<(String, String)>,
}

impl Access {
    fn new(source: Source) -> Self {
        Self {
            source,
            endpoint: None,
            authority: None,
            subscriptions: Vec::new(),
        }
    }

    /// Takes the first of these credentials:
    ///
    /// 1. a token in `TEARDOWN_AZURE_TOKEN`;
    /// 2. the installer's file that `AZURE_AUTH_LOCATION` names;
    /// 3. a managed identity, if `AZURE_TOKEN_CREDENTIALS` is `ManagedIdentityCredential`;
    /// 4. `AZURE_TENANT_ID` and `AZURE_CLIENT_ID`, with `AZURE_CLIENT_SECRET`, `AZURE_CLIENT_CERTIFICATE_PATH` or
    ///    `AZURE_FEDERATED_TOKEN_FILE`;
    /// 5. `~/.azure/osServicePrincipal.json`;
    /// 6. the login of `az`.
    ///
    /// It also reads `AZURE_SUBSCRIPTION_ID`, `AZURE_AUTHORITY_HOST` and `TEARDOWN_AZURE_ENDPOINT`.
    pub fn from_env() -> Result<Self, StartError> {
        let mut access = sources::find()?;
        access.authority = variable("AZURE_AUTHORITY_HOST")?;
        access
            .subscriptions
            .extend(variable(SUBSCRIPTION)?.map(|id| (id, SUBSCRIPTION.to_owned())));
        match variable(ENDPOINT)? {
            Some(url) => access
                .with_endpoint(&url)
                .map_err(|error| StartError::Input(format!("{ENDPOINT}: {error}"))),
            None => Ok(access),
        }
    }

    /// Reads the installer's `osServicePrincipal.json`, of up to 1 MiB.
    pub fn file(path: impl AsRef<Path>) -> Result<Self, StartError> {
        sources::from_file(path.as_ref())
    }

    /// Uses an access token, which cannot be refreshed.
    pub fn token(token: &str) -> Result<Self, StartError> {
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|it| it.is_ascii_graphic()) {
            return Err(StartError::Input(
                "an access token must be one word of printable ASCII characters".into(),
            ));
        }
        Ok(Self::new(Source::Token(Secret::new(token.to_owned()))))
    }

    /// Looks in this subscription, whichever the environment names.
    pub fn in_subscription(mut self, id: &str) -> Result<Self, StartError> {
        self.subscriptions = vec![(id.to_owned(), "the subscription".to_owned())];
        self.subscription()?;
        Ok(self)
    }

    /// Sends the requests for Resource Manager and Graph to one base URL. Plain HTTP must stay on this machine.
    pub fn with_endpoint(mut self, url: &str) -> Result<Self, StartError> {
        let is_bare = |it: &Url| it.username().is_empty() && it.query().or(it.password()).is_none();
        let is_safe =
            |it: &Url| it.scheme() == "https" || (it.scheme() == "http" && is_loopback(it));
        let Some(url) = Url::parse(url.trim()).ok().filter(is_bare).filter(is_safe) else {
            let rule = "the endpoint must be an https:// URL, or an http:// one on this machine, with no user name or query";
            return Err(StartError::Input(rule.into()));
        };
        if matches!(self.source, Source::ManagedIdentity(_)) {
            return Err(StartError::Input(
                "the token of a managed identity goes only to Azure's own endpoints".into(),
            ));
        }
        self.endpoint = Some(url);
        Ok(self)
    }

    pub(crate) fn subscription(&self) -> Result<String, StartError> {
        let parse = |(id, origin): &(String, String)| {
            let id = uuid::Uuid::try_parse(id.trim());
            id.map(|it| it.to_string()).map_err(|_| {
                StartError::Input(format!(
                    "{origin} must be a subscription's id, which is a UUID, and not its name"
                ))
            })
        };
        match &self.subscriptions[..] {
            [] => Err(StartError::Input(format!(
                "no Azure subscription is named: give --azure-subscription, or set {SUBSCRIPTION}"
            ))),
            [first, second] if parse(first)? != parse(second)? => Err(StartError::Input(format!(
                "{} and {} name different subscriptions: choose one with --azure-subscription",
                first.1, second.1
            ))),
            [first, ..] => parse(first),
        }
    }
}

impl From<Arc<dyn TokenCredential>> for Access {
    fn from(credential: Arc<dyn TokenCredential>) -> Self {
        Self::new(Source::Given(credential))
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access")
            .field("subscriptions", &self.subscriptions)
            .finish_non_exhaustive()
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host_str().unwrap_or_default().trim_matches(['[', ']']) {
        "localhost" => true,
        host => host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback()),
    }
}
