//! The certificates in `AWS_CA_BUNDLE`, or in a profile's `ca_bundle`. The SDK for Rust reads neither.

use std::path::Path;

use aws_config::SdkConfig;
use aws_smithy_http_client::{
    Connector,
    proxy::ProxyConfig,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::http::{SharedHttpClient, SharedHttpConnector, http_client_fn};
use aws_types::service_config::ServiceConfigKey;
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use teardown_core::{StartError, input};

const SIZE_LIMIT: u64 = 16 << 20;

/// A client that trusts the bundle and nothing else, as the AWS CLI does. `None` if no bundle is set.
pub(crate) fn client(config: &SdkConfig) -> Result<Option<SharedHttpClient>, StartError> {
    let Some(path) = bundle_path(config) else {
        return Ok(None);
    };
    let refusal = |cause: String| StartError::Input(format!("the AWS CA bundle: {cause}"));
    let pem =
        input::read_text(Path::new(&path), SIZE_LIMIT).map_err(|it| refusal(it.to_string()))?;
    check(&pem).map_err(|cause| refusal(format!("{path}: {cause}")))?;
    let trust = TrustStore::empty().with_pem_certificate(pem);
    let context = TlsContext::builder().with_trust_store(trust).build();
    let connector = Connector::builder()
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(context.map_err(|it| refusal(it.to_string()))?)
        .build();
    let connector = SharedHttpConnector::new(connector);
    Ok(Some(http_client_fn(move |_, _| connector.clone())))
}

fn bundle_path(config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder()
        .service_id("teardown")
        .env("AWS_CA_BUNDLE")
        .profile("ca_bundle");
    let path = config.service_config()?.load_config(key.build().ok()?)?;
    (!path.is_empty()).then_some(path)
}

/// The SDK panics on a certificate that it cannot read.
fn check(pem: &str) -> Result<(), String> {
    let mut roots = RootCertStore::empty();
    for (at, certificate) in CertificateDer::pem_slice_iter(pem.as_bytes()).enumerate() {
        let added = match certificate {
            Ok(certificate) => roots.add(certificate).map_err(|it| it.to_string()),
            Err(error) => Err(error.to_string()),
        };
        added.map_err(|cause| format!("certificate {} cannot be read: {cause}", at + 1))?;
    }
    if roots.is_empty() {
        return Err("it has no certificate in PEM form".into());
    }
    Ok(())
}
