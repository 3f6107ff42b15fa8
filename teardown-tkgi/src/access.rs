//! Where a Director or an NSX Manager is, and how to sign in to it.

use std::{env, fmt, path::Path};

use teardown_core::{StartError, input};
use teardown_https::Tls;

const PEM_LIMIT: u64 = 1 << 20;

/// A server's address, and the credentials for it. The system's roots and `SSL_CERT_FILE` are always trusted.
#[derive(Clone)]
pub struct Access {
    pub(crate) address: String,
    pub(crate) tls: Tls,
    pub(crate) password: Option<(String, String)>,
    pub(crate) has_certificate: bool,
}

impl Access {
    /// `address` is `HOST`, `HOST:PORT` or an `https` URL.
    pub fn new(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            tls: Tls::default(),
            password: None,
            has_certificate: false,
        }
    }

    /// Trusts these certificates, in PEM form, as well.
    pub fn with_ca(mut self, pem: &str) -> Result<Self, StartError> {
        self.tls = self.tls.with_ca(pem)?;
        Ok(self)
    }

    /// Signs in as a user, or as a client of BOSH's UAA.
    #[must_use]
    pub fn with_password(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        self.password = Some((user.into(), password.into()));
        self
    }

    /// Signs in to NSX as a principal identity. Both are in PEM form.
    pub fn with_certificate(mut self, certificate: &str, key: &str) -> Result<Self, StartError> {
        self.tls = self.tls.with_identity(certificate, key)?;
        self.has_certificate = true;
        Ok(self)
    }

    /// Adds the CA that the first of these variables gives, if any does.
    pub(crate) fn with_ca_from(self, names: &[&str]) -> Result<Self, StartError> {
        match pem_from(names)? {
            Some(pem) => self.with_ca(&pem).map_err(|error| about(names[0], &error)),
            None => Ok(self),
        }
    }
}

pub(crate) fn about(variable: &str, error: &StartError) -> StartError {
    StartError::Input(format!("{variable}: {error}"))
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|it| !it.trim().is_empty())
}

pub(crate) fn required(name: &str) -> Result<String, StartError> {
    variable(name).ok_or_else(|| StartError::Input(format!("{name} is not set")))
}

/// Each variable may hold the PEM text itself, or the path of a file.
pub(crate) fn pem_from(names: &[&str]) -> Result<Option<String>, StartError> {
    let Some((name, value)) = names.iter().find_map(|name| Some((name, variable(name)?))) else {
        return Ok(None);
    };
    // Never treat PEM text as a path, because an error would quote the path and a key is a secret.
    if value.contains("-----") || value.trim().contains('\n') {
        return Ok(Some(value));
    }
    let path = Path::new(value.trim());
    if !path.exists() {
        return Err(StartError::Input(format!(
            "{name} is neither PEM text nor the path of a file"
        )));
    }
    input::read_text(path, PEM_LIMIT)
        .map(Some)
        .map_err(|error| about(name, &error))
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}
