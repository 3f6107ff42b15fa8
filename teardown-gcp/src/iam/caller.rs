//! Finds out which service account the run acts as, so that it is never deleted.

use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use http::{Method, header::AUTHORIZATION};
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Resource, Result};
use tokio::time::timeout;

use crate::{access::HOW_TO_SIGN_IN, cloud::Cloud, remedies::UNKNOWN_CALLER};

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
    // A file may give an account by its unique id, which no account's key would match.
    let mut named = cloud
        .access
        .go_betweens()
        .into_iter()
        .chain(cloud.access.account());
    if named.any(|it| !it.contains('@')) {
        return Ok(Caller::Unknown);
    }
    if let Some(email) = cloud.access.account() {
        return Ok(Caller::Email(email.into()));
    }
    let bearer = headers
        .get(AUTHORIZATION)
        .and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let caller = match bearer {
        Some(token) => behind(cloud, cx, token).await,
        None => Caller::Unknown,
    };
    Ok(match caller {
        Caller::Unknown if cloud.access.is_no_account() => Caller::Outsider,
        caller => caller,
    })
}

/// Protects every account while the caller is unknown, since any of them may be the caller.
pub(crate) fn guard(caller: Option<&Caller>, account: Resource) -> Resource {
    if !matches!(caller, None | Some(Caller::Unknown)) {
        return account;
    }
    let cause = "Google did not say whose token this is, so the run may be acting as this account";
    account.with_obstacle(
        Error::new(ErrorKind::Protected, cause)
            .with_hint("Run again, or sign in with a credentials file.")
            .with_remedy(UNKNOWN_CALLER),
    )
}

async fn behind(cloud: &Cloud, cx: &Context, token: &str) -> Caller {
    if let Some(email) = signer_of(token) {
        return Caller::Email(email);
    }
    let Ok(Some(info)) = cx
        .call("oauth2.tokeninfo", || token_info(cloud, token))
        .await
    else {
        return Caller::Unknown;
    };
    // A token without the email scope shows only its client id, which for a service account is its unique id.
    match (info["email"].as_str(), info["issued_to"].as_str()) {
        (Some(email), _) => Caller::Email(email.into()),
        (None, Some(id)) if id.parse::<u128>().is_ok() => match super::get(cloud, cx, id).await {
            Ok(Some(account)) => Caller::Email(account.key.id().into()),
            Ok(None) => Caller::Outsider,
            Err(_) => Caller::Unknown,
        },
        (None, Some(id)) if id.ends_with(".apps.googleusercontent.com") => Caller::Outsider,
        (None, _) => Caller::Unknown,
    }
}

/// Credentials that are made from an account's key sign their own tokens, which `tokeninfo` does not know.
fn signer_of(token: &str) -> Option<String> {
    let claims = BASE64URL_NOPAD
        .decode(token.split('.').nth(1)?.as_bytes())
        .ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    claims["iss"]
        .as_str()
        .filter(|it| it.ends_with(".gserviceaccount.com"))
        .map(Into::into)
}

async fn token_info(cloud: &Cloud, token: &str) -> Result<Option<Value>> {
    let query = [("access_token", token)];
    match timeout(
        PATIENCE,
        cloud.json(Method::POST, "www", "oauth2/v2/tokeninfo", &query, None),
    )
    .await
    {
        // A request that gets no answer is not worth retrying, and a refusal here must not end the run.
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
