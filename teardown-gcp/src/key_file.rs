//! A credentials file. No error here quotes its content.

use std::path::Path;

use google_cloud_auth::credentials::{
    Credentials, external_account, external_account_authorized_user, impersonated, service_account,
    user_account,
};
use serde_json::Value;
use teardown_core::{Error, ErrorKind, Result, StartError, input::read_text};

use crate::cloud::texts;

const MAX_BYTES: u64 = 1 << 20;

/// Each `type`, and the fields that it cannot do without.
const TYPES: [(&str, &[&str]); 5] = [
    (
        "service_account",
        &[
            "client_email",
            "private_key",
            "private_key_id",
            "project_id",
        ],
    ),
    (
        "authorized_user",
        &["client_id", "client_secret", "refresh_token"],
    ),
    (
        "impersonated_service_account",
        &["service_account_impersonation_url", "source_credentials"],
    ),
    (
        "external_account",
        &[
            "audience",
            "subject_token_type",
            "token_url",
            "credential_source",
        ],
    ),
    (
        "external_account_authorized_user",
        &["client_id", "client_secret", "refresh_token", "token_url"],
    ),
];

#[derive(Clone)]
pub(crate) struct KeyFile {
    json: Value,
    pub(crate) origin: String,
}

impl KeyFile {
    pub(crate) fn read(path: &Path) -> Result<Self, StartError> {
        Self::parse(&read_text(path, MAX_BYTES)?, path.display().to_string())
    }

    pub(crate) fn parse(text: &str, origin: String) -> Result<Self, StartError> {
        let refuse = |cause: String| StartError::Input(format!("{origin}: {cause}"));
        let json: Value = serde_json::from_str(text).map_err(|error| match error.is_eof() {
            true => refuse(format!("is cut short: {error}")),
            false => refuse(format!("is not valid JSON: {error}")),
        })?;
        let Some((name, fields)) = TYPES.iter().find(|(name, _)| json["type"] == *name) else {
            let known = TYPES.map(|(name, _)| name).join(", ");
            return Err(refuse(format!(
                "is not a Google credentials file: its `type` must be one of {known}"
            )));
        };
        let is_given = |value: &Value| {
            value.is_object() || value.as_str().is_some_and(|text| !text.trim().is_empty())
        };
        match fields.iter().find(|field| !is_given(&json[**field])) {
            Some(field) => Err(refuse(format!("credentials of type {name} need `{field}`"))),
            None => Ok(Self { json, origin }),
        }
    }

    /// A field of text, unless it is blank.
    pub(crate) fn field(&self, name: &str) -> Option<&str> {
        self.json[name].as_str().filter(|it| !it.trim().is_empty())
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.json == other.json
    }

    /// Whether it is a login or a federated identity that impersonates no account.
    pub(crate) fn is_no_account(&self) -> bool {
        self.account().is_none() && self.field("service_account_impersonation_url").is_none()
    }

    /// The service account that these credentials act as, if the file says.
    pub(crate) fn account(&self) -> Option<&str> {
        let impersonated = self.json["service_account_impersonation_url"].as_str();
        let impersonated = impersonated
            .and_then(|url| url.rsplit('/').next()?.strip_suffix(":generateAccessToken"));
        impersonated.or(self.json["client_email"].as_str())
    }

    /// The service accounts through which the [`account`](Self::account) is impersonated.
    pub(crate) fn go_betweens(&self) -> Vec<&str> {
        let names =
            ["source_credentials.client_email", "delegates"].map(|field| texts(&self.json, field));
        names
            .into_iter()
            .flatten()
            .filter_map(|name| name.rsplit('/').next())
            .collect()
    }

    /// Needs a Tokio runtime, and starts fetching a token.
    pub(crate) fn credentials(&self) -> Result<Credentials> {
        let json = self.json.clone();
        let built = match self.json["type"].as_str() {
            Some("service_account") => service_account::Builder::new(json).build(),
            Some("authorized_user") => user_account::Builder::new(json).build(),
            Some("impersonated_service_account") => impersonated::Builder::new(json).build(),
            Some("external_account") => external_account::Builder::new(json).build(),
            _ => external_account_authorized_user::Builder::new(json).build(),
        };
        built.map_err(|_| {
            Error::new(
                ErrorKind::Credentials,
                format!("{}: a field is missing or malformed", self.origin),
            )
            .with_hint("Create the credentials file again.")
        })
    }
}
