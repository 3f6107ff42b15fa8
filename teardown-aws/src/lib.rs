//! The AWS provider for teardown, on the official SDK.
//!
//! Read a cluster's [`Metadata`], and give the engine an [`Aws`] together with the cluster's [owner](Metadata::owner).
//!
//! ```
//! use teardown_aws::{Aws, Credentials, Metadata, SdkConfig, SharedCredentialsProvider};
//! use teardown_core::{CancellationToken, ErrorKind, Outcome, Teardown};
//!
//! # use std::io::{BufRead, BufReader, Write};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
//! # let url = format!("http://{}", server.local_addr()?);
//! # let body = "<ErrorResponse><Error><Code>InvalidClientTokenId</Code></Error></ErrorResponse>";
//! # let reply = format!("HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
//! # std::thread::spawn(move || {
//! #     for mut stream in server.incoming().flatten().map(BufReader::new) {
//! #         (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
//! #         let _ = stream.get_mut().write_all(reply.as_bytes());
//! #         let _ = std::io::copy(&mut stream, &mut std::io::sink());
//! #     }
//! # });
//! # let install_dir = tempfile::tempdir()?;
//! # let json = r#"{"infraID": "demo-x7k2p", "aws": {"region": "us-east-1",
//! #     "identifier": [{"kubernetes.io/cluster/demo-x7k2p": "owned"}]}}"#;
//! # std::fs::write(install_dir.path().join("metadata.json"), json)?;
//! let metadata = Metadata::read(&install_dir)?;
//! // For the real cloud, `teardown_aws::load_config(metadata.region()).await`.
//! let keys = SharedCredentialsProvider::new(Credentials::new("dummy", "dummy", None, None, "example"));
//! let config = SdkConfig::builder().credentials_provider(keys).endpoint_url(url).build();
//!
//! let plan = Teardown::builder().provider(Aws::for_cluster(&config, &metadata), metadata.owner()).plan().await?;
//! println!("{}", plan.preview());
//! let report = plan.destroy(CancellationToken::new()).await;
//!
//! // This server refuses the credentials, and a run that could not look is never clean.
//! assert_eq!(report.outcome, Outcome::Incomplete);
//! assert_eq!(report.gaps[0].error.kind(), ErrorKind::Credentials);
//! # Ok(())
//! # }
//! ```
//!
//! Without a `metadata.json`, a tag does the same job:
//!
//! ```
//! let owner = teardown_aws::owner_of([("kubernetes.io/cluster/demo-x7k2p", "owned")]);
//! assert_eq!(owner.id(), "demo-x7k2p");
//! ```

// Without the feature, the helpers that only its kinds use are left over.
#![cfg_attr(not(feature = "environments"), allow(dead_code, unused_imports))]

mod arn;
mod clients;
mod copies;
mod credentials;
mod discovery;
#[cfg_attr(not(feature = "environments"), path = "environments/absent.rs")]
mod environments;
mod errors;
mod kinds;
mod marks;
mod metadata;
mod preflight;
mod provider;
mod reply_limit;
mod session;
mod trust;

pub use aws_config::{BehaviorVersion, Region, SdkConfig};
pub use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};

pub use credentials::{assume_role, default_region, load_config, try_load_config};
#[cfg(feature = "environments")]
pub use environments::{eks_cluster, stack};
pub use marks::{owner_of, owner_of_any};
pub use metadata::Metadata;
pub use provider::Aws;
