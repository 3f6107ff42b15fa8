//! Which servers to trust, and the certificate to show them.

use std::{fmt, sync::Arc};

use aws_lc_rs::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, OtherError, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use teardown_core::StartError;

/// What a client trusts beside the system's roots, and how it names itself.
#[derive(Clone, Default)]
pub struct Tls {
    roots: Vec<CertificateDer<'static>>,
    thumbprints: Vec<Vec<u8>>,
    identity: Option<Arc<CertifiedKey>>,
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::aws_lc_rs::default_provider())
}

fn certificates(pem: &str, what: &str) -> Result<Vec<CertificateDer<'static>>, StartError> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    all.ok()
        .filter(|it| !it.is_empty())
        .ok_or_else(|| StartError::Input(format!("{what} is no certificate in PEM form")))
}

impl Tls {
    /// Trusts what these certificates have signed, and a server that shows one of them itself.
    pub fn with_ca(mut self, pem: &str) -> Result<Self, StartError> {
        for root in certificates(pem, "the CA")? {
            // The verifier refuses a server's own certificate if it is flagged as a CA, as an appliance's can be.
            self.thumbprints
                .push(digest::digest(&SHA256, &root).as_ref().into());
            self.roots.push(root);
        }
        Ok(self)
    }

    /// Trusts the certificate with this SHA-1 or SHA-256 digest, in hexadecimal with or without colons.
    pub fn with_thumbprint(mut self, text: &str) -> Result<Self, StartError> {
        let lengths = [SHA1_FOR_LEGACY_USE_ONLY.output_len(), SHA256.output_len()];
        let bytes = hex::decode(text.trim().replace(':', "")).ok();
        let bytes = bytes
            .filter(|it| lengths.contains(&it.len()))
            .ok_or_else(|| {
                StartError::Input(
                    "a thumbprint is 40 or 64 hexadecimal digits, with or without colons".into(),
                )
            })?;
        self.thumbprints.push(bytes);
        Ok(self)
    }

    /// Shows this client certificate to a server that asks for one.
    pub fn with_identity(mut self, certificate: &str, key: &str) -> Result<Self, StartError> {
        let chain = certificates(certificate, "the client certificate")?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok();
        let key = key.and_then(|it| provider().key_provider.load_private_key(it).ok());
        let key = key.ok_or_else(|| {
            StartError::Input(
                "the client key is no unencrypted RSA or elliptic-curve key in PEM form".into(),
            )
        })?;
        // Only the server needs to parse the certificate, so one of X.509 version 1 serves too.
        let identity = CertifiedKey::new(chain, key);
        if identity.keys_match() == Err(rustls::InconsistentKeys::KeyMismatch.into()) {
            return Err(StartError::Input(
                "the client key is not that of the client certificate".into(),
            ));
        }
        self.identity = Some(Arc::new(identity));
        Ok(self)
    }

    /// Whether `pem` holds the client certificate.
    pub fn is_identity(&self, pem: &str) -> bool {
        let own = self.identity.as_ref().and_then(|it| it.cert.first());
        CertificateDer::pem_slice_iter(pem.as_bytes()).any(|it| it.is_ok_and(|it| Some(&it) == own))
    }

    pub(crate) fn config(&self) -> Result<ClientConfig, StartError> {
        let usual = rustls_platform_verifier::Verifier::new_with_extra_roots(
            self.roots.clone(),
            provider(),
        );
        let verifier = Verifier {
            usual,
            thumbprints: self.thumbprints.clone(),
            provider: provider(),
        };
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| StartError::Input(format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match self.identity.clone() {
            Some(identity) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            None => builder.with_no_client_auth(),
        })
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

/// Accepts a pinned certificate, and leaves any other to the usual rules.
#[derive(Debug)]
struct Verifier {
    /// The system's verifier. It cannot be built on a machine without root certificates, where a thumbprint still
    /// works.
    usual: Result<rustls_platform_verifier::Verifier, rustls::Error>,
    thumbprints: Vec<Vec<u8>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let digests =
            [&SHA1_FOR_LEGACY_USE_ONLY, &SHA256].map(|it| digest::digest(it, certificate));
        let is_pinned =
            |digest: &digest::Digest| self.thumbprints.iter().any(|it| it == digest.as_ref());
        if digests.iter().any(is_pinned) {
            return Ok(ServerCertVerified::assertion());
        }
        match &self.usual {
            Ok(usual) => usual.verify_server_cert(certificate, intermediates, name, ocsp, now),
            Err(cause) => Err(CertificateError::Other(OtherError(Arc::new(cause.clone()))).into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
