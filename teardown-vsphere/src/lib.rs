//! The VMware vSphere provider for teardown. It has run only against VMware's simulator.
//!
//! It deletes an OpenShift cluster from each vCenter in its `metadata.json`. `docs/vsphere.md` has the rules.
//!
//! ```no_run
//! use teardown_core::Teardown;
//! use teardown_vsphere::{Metadata, VSphere};
//!
//! # async fn destroy() -> Result<(), Box<dyn std::error::Error>> {
//! let cluster = Metadata::read("install")?;
//! let plan = Teardown::builder().provider(VSphere::new(&cluster)?, cluster.owner()).plan().await?;
//! # Ok(())
//! # }
//! ```

mod api;
mod discovery;
mod kinds;
mod marks;
mod metadata;
mod provider;

pub use metadata::Metadata;
pub use provider::VSphere;
