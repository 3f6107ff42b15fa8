//! Finds out which service account the run acts as, so that it is never deleted.

use std::time::Duration;

use http::{Method, header::AUTHORIZATION};
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Result};
use tokio::time::timeout;

use crate::{access::HOW_TO_SIGN_IN, cloud::Cloud};

/// Away from Google Cloud the metadata server never answers, and a private network may not reach the token service.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) enum Caller {
    Email(String),
    /// A person, or an account of another project.
    Outsider,
    Unknown,
}

/// Fails only if there is no token to be had.
pub(crate) async fn find(cloud: &Cloud, cx: &Context) -> Result<Caller> {
    let headers = cx.call("oauth2.token", || first_headers(cloud)).await?;
    if let Some(email) = cloud.access.account() {
        return Ok(Caller::Email(email.into()));
    }
    let bearer = headers
        .get(AUTHORIZATION)
        .and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let Some(token) = bearer else {
        return Ok(Caller::Unknown);
    };
    let Ok(Some(info)) = cx
        .call("oauth2.tokeninfo", || token_info(cloud, token))
        .await
    else {
        return Ok(Caller::Unknown);
    };
    // A token without the email scope shows only its client id, which for a service account is its unique id.
    let unique_id = info["issued_to"]
        .as_str()
        .filter(|id| id.parse::<u128>().is_ok());
    Ok(match (info["email"].as_str(), unique_id) {
        (Some(email), _) => Caller::Email(email.into()),
        (None, Some(id)) => match super::get(cloud, cx, id).await {
            Ok(account) => account.map_or(Caller::Outsider, |account| {
                Caller::Email(account.key.id().into())
            }),
            Err(_) => Caller::Unknown,
        },
        (None, None) => Caller::Outsider,
    })
}

async fn token_info(cloud: &Cloud, token: &str) -> Result<Option<Value>> {
    let query = [("access_token", token)];
    match timeout(
        PATIENCE,
        cloud.json(Method::POST, "www", "oauth2/v2/tokeninfo", &query, None),
    )
    .await
    {
        // Silence is not worth trying again, and a refusal here must not end the run.
        Ok(Err(error)) if error.kind() != ErrorKind::Credentials => Err(error),
        reply => Ok(reply.ok().and_then(Result::ok)),
    }
}

async fn first_headers(cloud: &Cloud) -> Result<http::HeaderMap> {
    if !cloud.access.uses_metadata_server() {
        return cloud.headers().await;
    }
    timeout(PATIENCE, cloud.headers())
        .await
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| {
            Error::new(
                ErrorKind::Credentials,
                "no credentials were found, and no metadata server gave any",
            )
            .with_hint(HOW_TO_SIGN_IN)
        })
}
