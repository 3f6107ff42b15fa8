//! The Google Cloud provider for teardown: Compute Engine, Cloud DNS, service accounts and their
//! roles, Cloud Storage, Filestore, and managed services such as GKE and Cloud SQL.
//!
//! Describe what to delete with a [`Target`], say how to reach Google with an [`Access`], and give
//! the engine a [`Gcp`] together with the target's [owner](Target::owner).
//! For many owners in one project, use [`Gcp::in_project`].
//!
//! ```
//! use teardown_core::{CancellationToken, Outcome, Teardown};
//! use teardown_gcp::{Access, Gcp, Metadata, Target};
//!
//! # use std::io::{BufRead, BufReader, Write};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let install_dir = tempfile::tempdir()?;
//! # let json = r#"{"infraID": "demo-x7k2p", "gcp": {"projectID": "acme-dev", "region": "us-east1"}}"#;
//! # std::fs::write(install_dir.path().join("metadata.json"), json)?;
//! # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
//! # let empty_project = format!("http://{}", server.local_addr()?);
//! # std::thread::spawn(move || {
//! #     for mut stream in server.incoming().flatten().map(BufReader::new) {
//! #         (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
//! #         let _ = stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}");
//! #         let _ = std::io::copy(&mut stream, &mut std::io::sink());
//! #     }
//! # });
//! let target = Target::from(Metadata::read(&install_dir)?);
//! // For the real cloud, `Access::from_env()?` or `Access::from(credentials)`.
//! let access = Access::token("dummy")?.with_endpoint(&empty_project)?;
//!
//! let plan = Teardown::builder().provider(Gcp::new(&target, access), target.owner()).plan().await?;
//! println!("{} resources would go", plan.preview().changes());
//! let report = plan.destroy(CancellationToken::new()).await;
//! assert_eq!(report.outcome, Outcome::NothingFound);
//! # Ok(())
//! # }
//! ```

mod access;
mod assets;
mod barriers;
mod census;
mod cloud;
mod clusters;
mod compute;
mod discover;
mod dns;
mod error;
mod filestore;
mod iam;
mod key_file;
mod kops;
mod managers;
mod metadata;
mod names;
mod operations;
mod preflight;
mod provider;
mod remedies;
mod scoped;
mod search;
mod services;
mod site;
mod storage;
mod target;
mod volumes;

/// Google's crate for making [`Credentials`], in the version that this one uses.
pub use google_cloud_auth as auth;
pub use google_cloud_auth::credentials::Credentials;

pub use access::Access;
pub use metadata::Metadata;
pub use provider::Gcp;
pub use target::Target;
