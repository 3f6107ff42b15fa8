//! HTTPS to appliances, for teardown's VMware providers. It has no API for others.
//!
//! An appliance often has a certificate that it signed itself. TLS is always verified all the same: by the
//! system's roots or `SSL_CERT_FILE`, by a CA that the user names, or by the certificate's thumbprint.

mod client;
mod tls;

pub use client::{Client, Reply, malformed};
pub use tls::Tls;
