//! Finds credentials in the environment and in the installer's file.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use azure_core::credentials::{Secret, TokenCredential};
use serde_json::{Map, Value};
use teardown_core::{StartError, input::read_json};

use super::{Access, certificate::Certificate};

const TOKEN: &str = "TEARDOWN_AZURE_TOKEN";
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub(super) enum Source {
    Token(Secret),
    Given(Arc<dyn TokenCredential>),
    Application {
        tenant: String,
        client: String,
        proof: Proof,
    },
    /// With the client id of one that is assigned by a user.
    ManagedIdentity(Option<String>),
    Cli,
}

#[derive(Clone)]
pub(super) enum Proof {
    Secret(Secret),
    Certificate(Arc<Certificate>),
    TokenFile(PathBuf),
}

pub(super) fn variable(name: &str) -> Result<Option<String>, StartError> {
    match env::var(name) {
        Err(env::VarError::NotUnicode(_)) => {
            Err(StartError::Input(format!("{name} is not valid Unicode")))
        }
        value => Ok(value
            .ok()
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty())),
    }
}

pub(super) fn find() -> Result<Access, StartError> {
    if let Some(token) = variable(TOKEN)? {
        return Access::token(&token)
            .map_err(|error| StartError::Input(format!("{TOKEN}: {error}")));
    }
    if let Some(path) = variable("AZURE_AUTH_LOCATION")? {
        return from_file(Path::new(&path));
    }
    if let Some(source) = from_variables()? {
        return Ok(Access::new(source));
    }
    let installers = env::home_dir().map(|home| home.join(".azure/osServicePrincipal.json"));
    match installers.filter(|it| it.exists()) {
        Some(path) => from_file(&path),
        None => Ok(Access::new(Source::Cli)),
    }
}

fn from_variables() -> Result<Option<Source>, StartError> {
    if variable("AZURE_TOKEN_CREDENTIALS")?
        .is_some_and(|it| it.eq_ignore_ascii_case("ManagedIdentityCredential"))
    {
        return Ok(Some(Source::ManagedIdentity(variable("AZURE_CLIENT_ID")?)));
    }
    let proof = if let Some(secret) = variable("AZURE_CLIENT_SECRET")? {
        Proof::Secret(secret.into())
    } else if let Some(path) = variable("AZURE_CLIENT_CERTIFICATE_PATH")? {
        Proof::Certificate(Certificate::read(Path::new(&path))?.into())
    } else if let Some(path) = variable("AZURE_FEDERATED_TOKEN_FILE")? {
        Proof::TokenFile(path.into())
    } else {
        return Ok(None);
    };
    let required = |name: &str| {
        variable(name)?.ok_or_else(|| {
            StartError::Input(format!("{name} must be set too, to sign in to Azure"))
        })
    };
    Ok(Some(Source::Application {
        tenant: required("AZURE_TENANT_ID")?,
        client: required("AZURE_CLIENT_ID")?,
        proof,
    }))
}

/// As for the installer, a certificate wins over a secret, and with neither a managed identity is meant.
pub(super) fn from_file(path: &Path) -> Result<Access, StartError> {
    // It is read untyped, since an error about a type would quote the value.
    let file: Value = read_json(path, LARGEST_FILE)?;
    let refusal = |cause: String| StartError::Input(format!("{} {cause}", path.display()));
    let file: &Map<String, Value> = file
        .as_object()
        .ok_or_else(|| refusal("must hold a JSON object".into()))?;
    // The installer's JSON reader ignores the case of a key.
    let field = |name: &str| match file.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)) {
        None | Some((_, Value::Null)) => Ok(None),
        Some((_, Value::String(text))) => {
            Ok(Some(text.trim().to_owned()).filter(|it| !it.is_empty()))
        }
        Some(_) => Err(refusal(format!("has a `{name}` that is not a string"))),
    };
    let required = |name: &str| field(name)?.ok_or_else(|| refusal(format!("has no `{name}`")));
    let (subscription, tenant) = (required("subscriptionId")?, required("tenantId")?);
    let proof = match (field("clientCertificate")?, field("clientSecret")?) {
        (Some(path), _) => Some(Proof::Certificate(
            Certificate::read(Path::new(&path))?.into(),
        )),
        (None, secret) => secret.map(|it| Proof::Secret(it.into())),
    };
    let mut access = Access::new(match proof {
        Some(proof) => Source::Application {
            tenant,
            client: required("clientId")?,
            proof,
        },
        None => Source::ManagedIdentity(field("clientId")?),
    });
    access.subscriptions.push((
        subscription,
        format!("`subscriptionId` in {}", path.display()),
    ));
    Ok(access)
}
