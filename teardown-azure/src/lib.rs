//! The Microsoft Azure provider for teardown. It has run only against a simulator.
//!
//! Resource Manager treats all types alike, so one client deletes them all. `docs/azure.md` has the rules.
//!
//! ```no_run
//! use teardown_azure::{Access, Azure, Cloud};
//! use teardown_core::Teardown;
//!
//! # async fn destroy() -> Result<(), Box<dyn std::error::Error>> {
//! let access = Access::from_env()?.in_subscription("11111111-1111-4111-8111-111111111111")?;
//! let azure = Azure::new(Cloud::Public, access)?;
//! let owner = teardown_azure::owner_of([("env", "pr-123")]);
//! let plan = Teardown::builder().provider(azure, owner).plan().await?;
//! # Ok(())
//! # }
//! ```

mod access;
mod applications;
mod client;
mod cloud;
mod discovery;
mod errors;
mod groups;
mod handler;
mod id;
mod links;
mod marks;
mod metadata;
mod operations;
mod provider;
mod reading;
mod rights;
mod subnets;
mod types;

pub use access::Access;
pub use azure_core::credentials::TokenCredential;
pub use cloud::Cloud;
pub use marks::owner_of;
pub use metadata::Metadata;
pub use provider::Azure;
