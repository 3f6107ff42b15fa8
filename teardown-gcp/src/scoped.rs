//! Credentials with the quota project and the universe that the environment or their file gives them.

use google_cloud_auth::{
    credentials::{CacheableResource, Credentials, CredentialsProvider},
    errors::CredentialsError,
};
use http::{Extensions, HeaderMap, HeaderValue};

/// Names the project whose quota a request uses, and whose APIs must be enabled.
pub(crate) const QUOTA_HEADER: &str = "x-goog-user-project";
/// The domain of Google's public cloud. A sovereign cloud has another.
pub(crate) const DEFAULT_UNIVERSE: &str = "googleapis.com";

#[derive(Debug)]
pub(crate) struct Scoped {
    pub(crate) inner: Credentials,
    pub(crate) quota_project: Option<HeaderValue>,
    pub(crate) universe: Option<String>,
}

impl CredentialsProvider for Scoped {
    async fn headers(
        &self,
        extensions: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        let mut headers = self.inner.headers(extensions).await?;
        if let (CacheableResource::New { data, .. }, Some(project)) =
            (&mut headers, &self.quota_project)
        {
            data.insert(QUOTA_HEADER, project.clone());
        }
        Ok(headers)
    }

    async fn universe_domain(&self) -> Option<String> {
        match &self.universe {
            Some(universe) => Some(universe.clone()),
            None => self.inner.universe_domain().await,
        }
    }
}
