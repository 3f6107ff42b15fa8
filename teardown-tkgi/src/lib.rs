//! The BOSH and NSX-T providers for teardown, which delete a TKGI cluster.
//!
//! Both are experimental: they have run only against servers written for their tests. Each can be used alone.
//! `docs/tkgi.md` has the rules.
//!
//! ```no_run
//! use teardown_core::Teardown;
//! use teardown_tkgi::{Bosh, Cluster, Nsx};
//!
//! # async fn destroy() -> Result<(), Box<dyn std::error::Error>> {
//! let cluster: Cluster = "8de000ff-a87a-4930-81ba-106d42c2471e".parse()?;
//! let bosh = Bosh::from_env()?;
//! let nsx = Nsx::from_env()?.after(&bosh);
//! let plan = Teardown::builder()
//!     .provider(bosh, cluster.in_bosh())
//!     .then()
//!     .provider(nsx, cluster.in_nsx())
//!     .plan()
//!     .await?;
//! # Ok(())
//! # }
//! ```

mod access;
mod bosh;
mod cluster;
mod memory;
mod nsx;
mod once;

pub use access::Access;
pub use bosh::Bosh;
pub use cluster::Cluster;
pub use nsx::Nsx;
