//! The AWS provider for teardown, on the official SDK.
//!
//! ```no_run
//! use teardown_aws::{Aws, Metadata, load_config};
//! use teardown_core::{CancellationToken, Teardown};
//!
//! # async fn destroy() -> Result<(), teardown_core::StartError> {
//! let metadata = Metadata::read("install".as_ref())?;
//! let aws = Aws::for_cluster(&load_config(metadata.region()).await, &metadata);
//! let plan = Teardown::builder().provider(aws, metadata.owner()).plan().await?;
//! println!("{}", plan.destroy(CancellationToken::new()).await);
//! # Ok(())
//! # }
//! ```
//!
//! Without a `metadata.json`, a tag does the same job:
//!
//! ```
//! let owner = teardown_aws::owner_of([("kubernetes.io/cluster/demo-x7k2p", "owned")].into());
//! assert_eq!(owner.id(), "demo-x7k2p");
//! ```

mod arn;
mod clients;
mod credentials;
mod discovery;
mod errors;
mod kinds;
mod marks;
mod metadata;
mod provider;
mod session;

pub use aws_config::{BehaviorVersion, Region, SdkConfig};
pub use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};

pub use credentials::{assume_role, load_config};
pub use marks::owner_of;
pub use metadata::Metadata;
pub use provider::Aws;
