//! Credentials that can be fetched afresh when AWS refuses them.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use aws_config::{
    BehaviorVersion, Region, SdkConfig, default_provider::credentials::DefaultCredentialsChain,
    environment::EnvironmentVariableRegionProvider, meta::region::RegionProviderChain,
    profile::ProfileFileRegionProvider, provider_config::ProviderConfig, sts::AssumeRoleProvider,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, SharedCredentialsProvider, error::CredentialsError, future},
};
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use teardown_core::StartError;
use tokio::{sync::Mutex, time::timeout};

use crate::{arn::Arn, trust};

const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(60);
const LONGEST_FETCH: Duration = Duration::from_secs(120);

/// Loads the SDK's usual configuration: environment, profiles, SSO, instance roles and the CA bundle.
///
/// It makes no remote call. When credentials are refused, the files are read again, so that keys renewed during a
/// run are picked up. It fails only if the CA bundle cannot be read.
pub async fn try_load_config(region: &str) -> Result<SdkConfig, StartError> {
    let region = Region::new(region.to_owned());
    let config = load_with(&region, FreshChain(region.clone(), None)).await;
    let Some(client) = trust::client(&config)? else {
        return Ok(config);
    };
    let chain = SharedCredentialsProvider::new(FreshChain(region, Some(client.clone())));
    Ok(config
        .into_builder()
        .http_client(client)
        .credentials_provider(chain)
        .build())
}

/// The region of `AWS_REGION` or of the profile, and otherwise `us-east-1`. It makes no remote call.
pub async fn default_region() -> String {
    let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new());
    chain
        .region()
        .await
        .map_or("us-east-1".into(), |it| it.to_string())
}

/// Like [`try_load_config`], but a CA bundle that cannot be read fails the first call instead.
pub async fn load_config(region: &str) -> SdkConfig {
    match try_load_config(region).await {
        Ok(config) => config,
        Err(error) => load_with(&Region::new(region.to_owned()), Refusal(error.to_string())).await,
    }
}

async fn load_with(region: &Region, credentials: impl ProvideCredentials + 'static) -> SdkConfig {
    let loader = aws_config::defaults(BehaviorVersion::latest()).region(region.clone());
    loader.credentials_provider(credentials).load().await
}

/// The same configuration, acting as `role`. It makes no remote call; the role is assumed when first needed.
pub async fn assume_role(config: &SdkConfig, role: &str) -> Result<SdkConfig, StartError> {
    if Arn::parse(role).is_none_or(|arn| arn.resource_type() != "role") {
        return Err(StartError::Input(format!(
            "{role:?} is not the ARN of a role"
        )));
    }
    Ok(config
        .to_builder()
        .credentials_provider(as_role(config, role).await)
        .build())
}

pub(crate) async fn as_role(config: &SdkConfig, role: &str) -> SharedCredentialsProvider {
    SharedCredentialsProvider::new(
        AssumeRoleProvider::builder(role)
            .session_name("teardown")
            .configure(config)
            .build()
            .await,
    )
}

/// The SDK's chain reads the profile files only once, so a new one is built for each fetch.
#[derive(Debug)]
struct FreshChain(Region, Option<SharedHttpClient>);

impl ProvideCredentials for FreshChain {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            let mut chain = DefaultCredentialsChain::builder().region(self.0.clone());
            if let Some(client) = &self.1 {
                chain = chain.configure(ProviderConfig::default().with_http_client(client.clone()));
            }
            chain.build().await.provide_credentials().await
        })
    }
}

/// Gives no credentials, and says why.
#[derive(Debug)]
struct Refusal(String);

impl ProvideCredentials for Refusal {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::ready(Err(CredentialsError::invalid_configuration(
            self.0.clone(),
        )))
    }
}

/// Stands in for the SDK's cache, which cannot be emptied.
#[derive(Clone, Debug)]
pub(crate) struct Cached {
    source: Option<SharedCredentialsProvider>,
    current: Arc<Mutex<Option<Credentials>>>,
}

impl Cached {
    pub(crate) fn new(source: Option<SharedCredentialsProvider>) -> Self {
        Self {
            source,
            current: Arc::default(),
        }
    }

    pub(crate) async fn forget(&self) {
        self.current.lock().await.take();
    }
}

impl ProvideCredentials for Cached {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            let mut current = self.current.clone().lock_owned().await;
            let lasts = |it: &&Credentials| {
                it.expiry()
                    .is_none_or(|end| end > SystemTime::now() + RENEW_BEFORE_EXPIRY)
            };
            if let Some(credentials) = current.as_ref().filter(lasts) {
                return Ok(credentials.clone());
            }
            let missing =
                || CredentialsError::not_loaded("the SDK configuration has no credentials");
            let source = self.source.clone().ok_or_else(missing)?;
            // The fetch outlives a call that times out, so that the next call waits for it and starts no second helper.
            let fetch = tokio::spawn(async move {
                let fresh = timeout(LONGEST_FETCH, source.provide_credentials()).await;
                let fresh =
                    fresh.map_err(|_| CredentialsError::provider_timed_out(LONGEST_FETCH))??;
                Ok(current.insert(fresh).clone())
            });
            fetch.await.map_err(CredentialsError::unhandled)?
        })
    }
}
