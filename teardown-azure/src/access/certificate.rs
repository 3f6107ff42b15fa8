//! Signs in with a certificate. `azure_identity` can too, but only through OpenSSL.

use std::{fmt, path::Path, sync::Arc};

use aws_lc_rs::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    rsa::KeyPair,
    signature::RSA_PSS_SHA256,
};
use azure_core::{error::ErrorKind, http::ClientMethodOptions};
use azure_identity::ClientAssertion;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;
use teardown_core::{StartError, Timestamp, async_trait, input::read_text};

const LARGEST_FILE: u64 = 1 << 20;
const LIFETIME_SECONDS: i64 = 600;

pub(super) struct Certificate {
    key: KeyPair,
    thumbprint: String,
}

impl Certificate {
    pub(super) fn read(path: &Path) -> Result<Self, StartError> {
        let refusal = |cause: String| {
            StartError::Input(format!(
                "{cause}. A certificate must be PEM, with its RSA key and no password, \
                 as from `openssl pkcs12 -nodes -in FILE.pfx -out FILE.pem`"
            ))
        };
        let lacks = |what: &str| refusal(format!("{} has no {what}", path.display()));
        let text = read_text(path, LARGEST_FILE).map_err(|error| refusal(error.to_string()))?;
        let certificate =
            CertificateDer::from_pem_slice(text.as_bytes()).map_err(|_| lacks("certificate"))?;
        let key = match PrivateKeyDer::from_pem_slice(text.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(key)) => KeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(key)) => KeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        Ok(Self {
            key: key.ok_or_else(|| lacks("key that can be used"))?,
            thumbprint: BASE64.encode(digest(&SHA256, &certificate)),
        })
    }
}

/// The token that Microsoft's "certificate credentials" page describes.
pub(super) struct Assertion {
    pub(super) certificate: Arc<Certificate>,
    pub(super) client: String,
    /// The URL to which it is sent.
    pub(super) audience: String,
}

impl fmt::Debug for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assertion").finish_non_exhaustive()
    }
}

#[async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        let (key, now) = (&self.certificate.key, Timestamp::now().as_second());
        let header = json!({"alg": "PS256", "typ": "JWT", "x5t#S256": self.certificate.thumbprint});
        let claims = json!({
            "aud": self.audience, "iss": self.client, "sub": self.client, "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now, "iat": now, "exp": now + LIFETIME_SECONDS,
        });
        let signed = [header, claims]
            .map(|it| BASE64.encode(it.to_string()))
            .join(".");
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(
            &RSA_PSS_SHA256,
            &SystemRandom::new(),
            signed.as_bytes(),
            &mut signature,
        )
        .map_err(|_| {
            azure_core::Error::with_message(
                ErrorKind::Credential,
                "the certificate's key cannot sign",
            )
        })?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }
}
