//! The Kubernetes provider for teardown: deletes namespaces, labelled objects or single objects of any kind, in an
//! order that lets operators clean up, and names what is stuck.
//!
//! Describe a [`Target`], make a [`Kubernetes`] for it, and give that to the engine.
//!
//! ```
//! use teardown_core::{CancellationToken, Report, StartError, Teardown};
//! use teardown_k8s::{Kubernetes, Target, kube::Config};
//!
//! async fn delete_all_but_credentials(cluster: Kubernetes) -> Result<Report, StartError> {
//!     let selector = cluster.selector();
//!     let plan = Teardown::builder().provider(cluster, selector).keep("secret/cluster1-*".parse()?).plan().await?;
//!     println!("{}", plan.preview());
//!     Ok(plan.destroy(CancellationToken::new()).await)
//! }
//!
//! let target = Target::default().resource("pxc/cluster1").in_namespace("shop");
//! // `Kubernetes::new(&target)` would find the cluster as kubectl does.
//! let cluster = Kubernetes::with_config(Config::new("https://127.0.0.1:6443".parse()?), &target)?;
//! assert!(cluster.selector().owners().map(|owner| owner.id()).eq(["pxc/cluster1 in shop"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod blockers;
mod changes;
mod memory;
mod object;
mod provider;
mod survey;
mod sweep;
mod target;

pub use kube;
pub use provider::Kubernetes;
pub use target::Target;
