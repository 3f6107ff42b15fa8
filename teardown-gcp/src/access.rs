//! Credentials, and where requests go.

use std::{
    env, fmt,
    net::IpAddr,
    path::{Path, PathBuf},
};

use google_cloud_auth::{
    credentials::{CacheableResource, Credentials, CredentialsProvider, EntityTag, mds},
    errors::CredentialsError,
};
use http::{Extensions, HeaderMap, HeaderValue, header::AUTHORIZATION};
use reqwest::Url;
use teardown_core::{Error, ErrorKind, Result, StartError};

use crate::{
    key_file::KeyFile,
    names::check_domain,
    scoped::{DEFAULT_UNIVERSE, Scoped},
};

const TOKEN: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";
const ENDPOINT: &str = "TEARDOWN_GCP_ENDPOINT";
const QUOTA_PROJECT: &str = "GOOGLE_CLOUD_QUOTA_PROJECT";
const UNIVERSE: &str = "GOOGLE_CLOUD_UNIVERSE_DOMAIN";
/// Each holds a path, or the JSON itself.
const KEY_VARIABLES: [&str; 4] = [
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
    "GOOGLE_APPLICATION_CREDENTIALS",
];
pub(crate) const HOW_TO_SIGN_IN: &str = "Set GOOGLE_APPLICATION_CREDENTIALS or CLOUDSDK_AUTH_ACCESS_TOKEN, \
    or run `gcloud auth application-default login`.";

/// How to reach Google Cloud. Making one sends nothing. Ready [`Credentials`] convert into one.
#[derive(Clone)]
pub struct Access {
    source: Source,
    /// Without a final slash.
    pub(crate) endpoint: Option<String>,
    quota_project: Option<HeaderValue>,
    universe: Option<String>,
    /// Says which variables name different credentials.
    pub(crate) disagreement: Option<String>,
}

#[derive(Clone)]
enum Source {
    Ready(Credentials),
    File(KeyFile),
    MetadataServer,
}

impl Access {
    /// Takes the endpoint from `TEARDOWN_GCP_ENDPOINT`, and the first of these credentials:
    ///
    /// 1. a token in `CLOUDSDK_AUTH_ACCESS_TOKEN`;
    /// 2. a path or JSON in `GOOGLE_CREDENTIALS`, `GOOGLE_CLOUD_KEYFILE_JSON`, `GCLOUD_KEYFILE_JSON` or
    ///    `GOOGLE_APPLICATION_CREDENTIALS`;
    /// 3. `~/.gcp/osServiceAccount.json`, then gcloud's application default credentials;
    /// 4. the metadata server, unless the endpoint is plain HTTP.
    ///
    /// `GOOGLE_CLOUD_QUOTA_PROJECT` and `GOOGLE_CLOUD_UNIVERSE_DOMAIN` count as in Google's libraries.
    pub fn from_env() -> Result<Self, StartError> {
        let mut access = Self::find()?;
        access.disagreement = access.find_disagreement();
        if let Some(project) = variable(QUOTA_PROJECT)? {
            access.quota_project = Some(quota_header(QUOTA_PROJECT, &project)?);
        }
        if let Some(universe) = variable(UNIVERSE)? {
            access = access.in_universe(&universe)?;
        }
        if let Some(endpoint) = variable(ENDPOINT)? {
            access = access
                .with_endpoint(&endpoint)
                .map_err(|error| blame(ENDPOINT, &error))?;
        }
        if access.uses_metadata_server()
            && access
                .endpoint
                .as_ref()
                .is_some_and(|url| url.starts_with("http:"))
        {
            return Err(StartError::Input(format!(
                "no Google credentials were found. {HOW_TO_SIGN_IN}"
            )));
        }
        Ok(access)
    }

    /// Reads a credentials file of up to 1 MiB: a service account's key, a user's login, or a federated identity.
    pub fn file(path: impl AsRef<Path>) -> Result<Self, StartError> {
        Self::from_key(KeyFile::read(path.as_ref())?)
    }

    /// Uses an OAuth access token, which cannot be refreshed.
    pub fn token(token: &str) -> Result<Self, StartError> {
        let token = Some(token.trim())
            .filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic()));
        let mut header = token
            .and_then(|it| HeaderValue::try_from(format!("Bearer {it}")).ok())
            .ok_or_else(|| {
                StartError::Input(
                    "an access token must be one word of printable ASCII characters".into(),
                )
            })?;
        header.set_sensitive(true);
        Ok(Credentials::from(Bearer(header)).into())
    }

    /// Sends the requests for every service to one base URL.
    ///
    /// Plain HTTP may leave this machine only with a token or [`Credentials`] that were given outright.
    pub fn with_endpoint(mut self, url: &str) -> Result<Self, StartError> {
        let is_plain = |url: &Url| {
            let extras = url.query().or(url.fragment()).or(url.password());
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && extras.is_none()
        };
        let url = Url::parse(url.trim())
            .ok()
            .filter(is_plain)
            .ok_or_else(|| {
                StartError::Input(
                    "the endpoint must be an http:// or https:// URL with no user name or query"
                        .into(),
                )
            })?;
        if url.scheme() == "http" && !is_loopback(&url) && !matches!(self.source, Source::Ready(_))
        {
            let cause = "plain HTTP to another machine would expose these credentials";
            return Err(StartError::Input(format!(
                "{cause}; use https://, or a dummy token in {TOKEN}"
            )));
        }
        self.endpoint = Some(url.as_str().trim_end_matches('/').into());
        Ok(self)
    }

    fn new(source: Source) -> Self {
        Self {
            source,
            endpoint: None,
            quota_project: None,
            universe: None,
            disagreement: None,
        }
    }

    fn from_key(file: KeyFile) -> Result<Self, StartError> {
        let field = |name| format!("{}: `{name}`", file.origin);
        let quota_project = file
            .field("quota_project_id")
            .map(|it| quota_header(&field("quota_project_id"), it));
        let universe = file
            .field("universe_domain")
            .map(|it| check_domain(&field("universe_domain"), it));
        Ok(Self {
            quota_project: quota_project.transpose()?,
            universe: universe.transpose().map_err(StartError::Input)?,
            ..Self::new(Source::File(file))
        })
    }

    /// A file's credentials are good in one universe only, and must not be sent to another.
    fn in_universe(mut self, universe: &str) -> Result<Self, StartError> {
        let wanted = check_domain(UNIVERSE, universe).map_err(StartError::Input)?;
        let own = self.universe.as_deref().unwrap_or(DEFAULT_UNIVERSE);
        match &self.source {
            Source::File(file) if own != wanted => Err(StartError::Input(format!(
                "{UNIVERSE} is {wanted}, but {} is for {own}",
                file.origin
            ))),
            _ => {
                self.universe = Some(wanted);
                Ok(self)
            }
        }
    }

    /// Finds variables that name different credentials. This matters because the installer and Google's libraries read
    /// the variables in different orders.
    fn find_disagreement(&self) -> Option<String> {
        let all = [TOKEN].into_iter().chain(KEY_VARIABLES);
        let mut given = all.filter_map(|name| Some((name, variable(name).ok()??)));
        let (used, _) = given.next()?;
        let differs = |(name, value): &(&str, String)| match (&self.source, key_in(name, value)) {
            (Source::File(ours), Ok(theirs)) => !ours.is_same_as(&theirs),
            _ => true,
        };
        let ignored: Vec<_> = given.filter(differs).map(|(name, _)| name).collect();
        (!ignored.is_empty()).then(|| {
            format!(
                "the credentials in {used} are used, and not the different ones in {}, which other tools may prefer",
                ignored.join(" and ")
            )
        })
    }

    fn find() -> Result<Self, StartError> {
        if let Some(token) = variable(TOKEN)? {
            return Self::token(&token).map_err(|error| blame(TOKEN, &error));
        }
        for name in KEY_VARIABLES {
            if let Some(value) = variable(name)? {
                return Self::from_key(key_in(name, &value)?);
            }
        }
        default_files()
            .find(|path| path.exists())
            .map_or(Ok(Self::new(Source::MetadataServer)), Self::file)
    }

    pub(crate) fn uses_metadata_server(&self) -> bool {
        matches!(self.source, Source::MetadataServer)
    }

    /// The service account that the credentials act as, where that is known without asking.
    pub(crate) fn account(&self) -> Option<&str> {
        match &self.source {
            Source::File(file) => file.account(),
            Source::Ready(_) | Source::MetadataServer => None,
        }
    }

    /// The service accounts through which the [`account`](Self::account) is impersonated.
    pub(crate) fn go_betweens(&self) -> Vec<&str> {
        match &self.source {
            Source::File(file) => file.go_betweens(),
            Source::Ready(_) | Source::MetadataServer => Vec::new(),
        }
    }

    /// Whether the credentials are known to be a person's or a federated identity's.
    pub(crate) fn is_no_account(&self) -> bool {
        matches!(&self.source, Source::File(file) if file.is_no_account())
    }

    pub(crate) fn credentials(&self) -> Result<Credentials> {
        let inner = match &self.source {
            Source::Ready(credentials) => credentials.clone(),
            Source::File(file) => file.credentials()?,
            Source::MetadataServer => mds::Builder::default()
                .build()
                .map_err(|error| Error::new(ErrorKind::Credentials, error.to_string()))?,
        };
        Ok(Credentials::from(Scoped {
            inner,
            quota_project: self.quota_project.clone(),
            universe: self.universe.clone(),
        }))
    }
}

impl From<Credentials> for Access {
    fn from(credentials: Credentials) -> Self {
        Self::new(Source::Ready(credentials))
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match &self.source {
            Source::Ready(_) => "given",
            Source::File(file) => &file.origin,
            Source::MetadataServer => "metadata server",
        };
        f.debug_struct("Access")
            .field("credentials", &source)
            .field("endpoint", &self.endpoint)
            .finish()
    }
}

/// The credentials that the variable `name` holds, or points at.
fn key_in(name: &str, value: &str) -> Result<KeyFile, StartError> {
    match value.trim_start_matches('\u{feff}').trim() {
        json if json.starts_with('{') => KeyFile::parse(json, name.into()),
        path if Path::new(path).exists() => {
            KeyFile::read(Path::new(path)).map_err(|error| blame(name, &error))
        }
        // It may be a mangled key, so it is not shown.
        _ => Err(StartError::Input(format!(
            "{name} holds neither JSON nor the path of a file that exists"
        ))),
    }
}

fn quota_header(origin: &str, project: &str) -> Result<HeaderValue, StartError> {
    HeaderValue::try_from(project.trim())
        .map_err(|_| StartError::Input(format!("{origin} is not a project's id")))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn variable(name: &str) -> Result<Option<String>, StartError> {
    match env::var(name) {
        Ok(value) => Ok(Some(value).filter(|value| !value.trim().is_empty())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => {
            Err(StartError::Input(format!("{name} is not valid Unicode")))
        }
    }
}

fn blame(variable: &str, error: &StartError) -> StartError {
    StartError::Input(format!("{variable}: {error}"))
}

fn default_files() -> impl Iterator<Item = PathBuf> {
    let directory = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let home = env::home_dir();
    let config = if cfg!(windows) {
        directory("APPDATA")
    } else {
        home.as_ref().map(|home| home.join(".config"))
    };
    let gcloud = directory("CLOUDSDK_CONFIG").or(config.map(|config| config.join("gcloud")));
    let installer = home.map(|home| home.join(".gcp/osServiceAccount.json"));
    installer
        .into_iter()
        .chain(gcloud.map(|gcloud| gcloud.join("application_default_credentials.json")))
}

/// The header is marked sensitive, which keeps it out of `Debug`.
#[derive(Debug)]
struct Bearer(HeaderValue);

impl CredentialsProvider for Bearer {
    async fn headers(
        &self,
        _: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        let data = HeaderMap::from_iter([(AUTHORIZATION, self.0.clone())]);
        Ok(CacheableResource::New {
            entity_tag: EntityTag::default(),
            data,
        })
    }

    async fn universe_domain(&self) -> Option<String> {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn from_json(json: &Value) -> Access {
        Access::new(Source::File(
            KeyFile::parse(&json.to_string(), "test".into()).unwrap(),
        ))
    }

    #[test]
    fn found_credentials_never_cross_a_network_in_the_clear() {
        let login = json!({"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"});
        for (url, allowed) in [
            ("http://127.0.0.1:1", true),
            ("http://[::1]:1", true),
            ("http://localhost:1", true),
            ("https://proxy.invalid", true),
            ("http://proxy.invalid", false),
            ("http://localhost.invalid", false),
        ] {
            assert_eq!(
                from_json(&login).with_endpoint(url).is_ok(),
                allowed,
                "{url}"
            );
            assert!(
                Access::token("dummy").unwrap().with_endpoint(url).is_ok(),
                "{url}"
            );
        }
    }

    #[test]
    fn every_account_in_a_chain_of_impersonation_is_known() {
        let access = from_json(&json!({
            "type": "impersonated_service_account",
            "service_account_impersonation_url": "/v1/projects/-/serviceAccounts/last@p:generateAccessToken",
            "source_credentials": {"type": "service_account", "client_email": "first@p"},
            "delegates": ["projects/-/serviceAccounts/second@p", "third@p"],
        }));
        assert_eq!(
            (access.account(), access.go_betweens()),
            (Some("last@p"), vec!["first@p", "second@p", "third@p"])
        );
    }
}
