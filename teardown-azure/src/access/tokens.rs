//! Gets tokens through `azure_identity`, and caches each until it nearly expires.

use std::{collections::HashMap, sync::Arc};

use azure_core::{
    cloud::{CloudConfiguration, CustomConfiguration},
    credentials::{AccessToken, Secret, TokenCredential},
    error::ErrorKind as Failure,
    http::{ClientOptions, RetryOptions},
};
use azure_identity::*;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use serde_json::Value;
use teardown_core::{Error, ErrorKind, Result, Timestamp};
use tokio::sync::Mutex;

use super::{
    Access,
    certificate::Assertion,
    sources::{Proof, Source},
};
use crate::{Cloud, client::Service, errors};

const MARGIN_SECONDS: i64 = 120;
const HOW_TO_SIGN_IN: &str =
    "Check ~/.azure/osServicePrincipal.json or the AZURE_* variables, or run `az login`.";

pub(crate) struct Tokens {
    cloud: Cloud,
    access: Access,
    kept: Mutex<HashMap<Service, AccessToken>>,
}

impl Tokens {
    pub(crate) fn new(cloud: Cloud, access: Access) -> Self {
        Self {
            cloud,
            access,
            kept: Mutex::default(),
        }
    }

    pub(crate) async fn get(&self, service: Service) -> Result<Secret> {
        let mut kept = self.kept.lock().await;
        let is_fresh = |it: &&AccessToken| {
            it.expires_on.unix_timestamp() > Timestamp::now().as_second() + MARGIN_SECONDS
        };
        if let Some(known) = kept.get(&service).filter(is_fresh) {
            return Ok(known.token.clone());
        }
        // Make a new credential each time, since a reused one would return the same token after a refusal.
        let credential: azure_core::Result<Arc<dyn TokenCredential>> = match &self.access.source {
            Source::Token(token) => return Ok(token.clone()),
            Source::Given(credential) => Ok(credential.clone()),
            Source::Application {
                tenant,
                client,
                proof,
            } => self.application(tenant, client, proof),
            Source::ManagedIdentity(client) => managed_identity(client.clone()),
            Source::Cli => {
                let options = AzureCliCredentialOptions {
                    subscription: self.access.subscription().ok(),
                    ..Default::default()
                };
                AzureCliCredential::new(Some(options)).map(|it| it as _)
            }
        };
        let audience = match service {
            Service::ResourceManager => self.cloud.resource_manager(),
            Service::Graph => self.cloud.graph(),
        };
        let scope = format!("{audience}/.default");
        let token = credential
            .map_err(classify)?
            .get_token(&[&scope], None)
            .await
            .map_err(classify)?;
        kept.insert(service, token.clone());
        Ok(token.token)
    }

    pub(crate) async fn forget(&self) {
        self.kept.lock().await.clear();
    }

    /// The object id of the caller, if its token says.
    pub(crate) async fn principal(&self) -> Option<String> {
        let token = self.get(Service::ResourceManager).await.ok()?;
        let claims = BASE64.decode(token.secret().split('.').nth(1)?).ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        claims["oid"].as_str().map(str::to_lowercase)
    }

    fn application(
        &self,
        tenant: &str,
        client: &str,
        proof: &Proof,
    ) -> azure_core::Result<Arc<dyn TokenCredential>> {
        let login = self
            .access
            .authority
            .as_deref()
            .unwrap_or(self.cloud.login())
            .trim_end_matches('/');
        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = login.to_owned();
        let client_options = ClientOptions {
            cloud: Some(Arc::new(CloudConfiguration::Custom(cloud))),
            // The engine retries.
            retry: RetryOptions::none(),
            ..ClientOptions::default()
        };
        Ok(match proof {
            Proof::Secret(secret) => {
                let options = ClientSecretCredentialOptions { client_options };
                ClientSecretCredential::new(tenant, client.into(), secret.clone(), Some(options))?
            }
            Proof::Certificate(certificate) => {
                let audience = format!("{login}/{tenant}/oauth2/v2.0/token");
                let assertion = Assertion {
                    certificate: certificate.clone(),
                    client: client.into(),
                    audience,
                };
                let options = ClientAssertionCredentialOptions { client_options };
                ClientAssertionCredential::new(
                    tenant.into(),
                    client.into(),
                    assertion,
                    Some(options),
                )?
            }
            Proof::TokenFile(path) => {
                WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                    credential_options: ClientAssertionCredentialOptions { client_options },
                    client_id: Some(client.into()),
                    tenant_id: Some(tenant.into()),
                    token_file_path: Some(path.clone()),
                }))?
            }
        })
    }
}

fn managed_identity(client: Option<String>) -> azure_core::Result<Arc<dyn TokenCredential>> {
    let options = ManagedIdentityCredentialOptions {
        user_assigned_id: client.map(UserAssignedId::ClientId),
        ..Default::default()
    };
    Ok(ManagedIdentityCredential::new(Some(options))?)
}

fn classify(failure: azure_core::Error) -> Error {
    let causes = std::iter::successors(Some(&failure), |it| it.downcast_ref());
    let may_pass = causes.into_iter().any(|it| match it.kind() {
        Failure::HttpResponse { status, .. } => {
            status.is_server_error() || u16::from(*status) == 429
        }
        kind => *kind == Failure::Connection,
    });
    let cause = format!(
        "cannot sign in to Azure: {}",
        errors::deepest(&failure).lines().next().unwrap_or_default()
    );
    match may_pass {
        true => Error::new(ErrorKind::Transient, cause),
        false => Error::new(ErrorKind::Credentials, cause).with_hint(HOW_TO_SIGN_IN),
    }
}
