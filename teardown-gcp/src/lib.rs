//! The Google Cloud provider for teardown: Compute Engine, Cloud DNS, service accounts and their
//! roles, Cloud Storage and Filestore.
//!
//! Describe what to delete with a [`Target`], say how to reach Google with an [`Access`], and give
//! the engine a [`Gcp`] together with the target's [owner](Target::owner).
//!
//! ```
//! use teardown_core::Teardown;
//! use teardown_gcp::{Access, Gcp, Metadata, Target};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! # let dir = dir.path();
//! # let json = r#"{"infraID": "demo-x7k2p", "gcp": {"projectID": "acme-dev", "region": "us-east1"}}"#;
//! # std::fs::write(dir.join("metadata.json"), json)?;
//! let target = Target::from(Metadata::read(dir)?);
//! assert_eq!(target.owner().id(), "demo-x7k2p");
//!
//! // Or `Access::from_env()`, or `Access::from(credentials)`.
//! let access = Access::token("dummy")?.with_endpoint("http://127.0.0.1:5001")?;
//! let run = Teardown::builder().provider(Gcp::new(&target, access), target.owner());
//! // `run.plan().await?` makes the first call.
//! # drop(run);
//! # Ok(())
//! # }
//! ```

mod access;
mod cloud;
mod clusters;
mod compute;
mod discover;
mod dns;
mod error;
mod filestore;
mod iam;
mod key_file;
mod metadata;
mod operations;
mod provider;
mod storage;
mod suffixes;
mod target;

pub use google_cloud_auth as auth;
pub use google_cloud_auth::credentials::Credentials;

pub use access::Access;
pub use metadata::Metadata;
pub use provider::Gcp;
pub use target::Target;
