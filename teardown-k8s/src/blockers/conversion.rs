//! A CRD whose conversion webhook is dead, so that its objects cannot be listed.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;
use teardown_core::{Error, Key, Result};

use super::{Causes, DISABLE_CONVERSION, backend};
use crate::{
    api::{ApiKind, Server, errors::CONVERSION_FAILED, kind::DEFINITION, unless_denied},
    object::service_of,
};

pub(crate) fn definition_kind() -> ApiKind {
    ApiKind::of::<CustomResourceDefinition>()
}

pub(crate) fn definition_key(kind: &ApiKind) -> Key {
    Key::new(DEFINITION, "", &kind.resource())
}

/// The Service behind a CRD's conversion webhook.
pub(crate) async fn service(server: Server<'_>, definition: &Key) -> Result<Option<Key>> {
    let found = unless_denied(
        server
            .get_whole::<Value>(&definition_kind(), definition)
            .await,
    )?;
    Ok(found
        .flatten()
        .and_then(|it| service_of(&it["spec"]["conversion"]["webhook"]["clientConfig"])))
}

/// Explains why listing `kind` failed with `error`, if conversion is to blame.
pub(crate) async fn diagnose(
    server: Server<'_>,
    kind: &ApiKind,
    error: &Error,
) -> Result<Option<Causes>> {
    if error.code() != Some(CONVERSION_FAILED) {
        return Ok(None);
    }
    let key = definition_key(kind);
    let fault = match service(server, &key).await? {
        Some(service) => backend::fault(server, &service).await?,
        None => None,
    };
    let (name, fault) = (key.id(), fault.as_deref().unwrap_or(error.message()));
    let cause = format!(
        "{name} cannot be listed, because the conversion webhook of that CRD is dead: {fault}"
    );
    Ok(Some(Causes::one(
        cause,
        "Restore the webhook's backend.",
        Some(format!("{DISABLE_CONVERSION}={name}")),
    )))
}
