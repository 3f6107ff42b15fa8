//! Finds out which service account the run acts as, so that it is never deleted.

use std::time::Duration;

use http::{Method, header::AUTHORIZATION};
use teardown_core::{Api, Context, Error, ErrorKind, Result};

use crate::{access::HOW_TO_SIGN_IN, cloud::Cloud};

/// Away from Google Cloud the metadata server never answers, and a private network may not reach the token service.
const PATIENCE: Duration = Duration::from_secs(10);

/// Fails if there is no token to be had. `None` if the caller is not known to be an account of ours.
pub(crate) async fn find(cloud: &Cloud, cx: &Context) -> Result<Option<String>> {
    let headers = cx.call("oauth2.token", || first_headers(cloud)).await?;
    if let Some(email) = cloud.access.account() {
        return Ok(Some(email.into()));
    }
    let bearer = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let Some(token) = bearer else { return Ok(None) };
    let query = [("access_token", token)];
    let request = || async {
        match tokio::time::timeout(PATIENCE, cloud.json(Method::POST, "www", "oauth2/v2/tokeninfo", &query, None)).await
        {
            // Only an answer is worth trying again for, and no answer here may end the run.
            Ok(Err(error)) if error.code().is_some() && error.kind() != ErrorKind::Credentials => Err(error),
            reply => Ok(reply.ok().and_then(Result::ok)),
        }
    };
    let Ok(Some(info)) = cx.call(Api::new("oauth2.tokeninfo"), request).await else { return Ok(None) };
    // A token without the email scope shows only its client id, which for a service account is its unique id.
    let unique_id = info["issued_to"].as_str().filter(|id| id.parse::<u128>().is_ok());
    Ok(match (info["email"].as_str(), unique_id) {
        (Some(email), _) => Some(email.into()),
        (None, Some(id)) => super::get(cloud, cx, id).await.ok().flatten().map(|account| account.key.id().into()),
        (None, None) => None,
    })
}

async fn first_headers(cloud: &Cloud) -> Result<http::HeaderMap> {
    if !cloud.access.uses_metadata_server() {
        return cloud.headers().await;
    }
    tokio::time::timeout(PATIENCE, cloud.headers()).await.ok().and_then(Result::ok).ok_or_else(|| {
        Error::new(ErrorKind::Credentials, "no credentials were found, and no metadata server gave any")
            .with_hint(HOW_TO_SIGN_IN)
    })
}
