//! A simulated cloud for testing and benchmarking teardown, and the [`conformance`] suite for providers.
//!
//! A [`Cloud`] runs on Tokio's clock, so an hour's teardown replays in an instant when the clock is
//! paused. It refuses a wrong order, and has deletion times, rate limits, stale listings,
//! recreation and seeded faults. Its [inventory](Cloud::inventory) is independent of the engine's report.
//!
//! ```
//! use teardown_core::{CancellationToken, Outcome, Teardown};
//! use teardown_sim::{Cloud, openshift};
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), teardown_core::StartError> {
//! let cloud = Cloud::new(Default::default());
//! let owner = openshift::install(&cloud, "demo-x7k2p");
//! let plan = Teardown::builder().provider(cloud.clone(), owner).plan().await?;
//! assert_eq!(plan.destroy(CancellationToken::new()).await.outcome, Outcome::Clean);
//! assert!(cloud.inventory().is_empty());
//! # Ok(())
//! # }
//! ```

mod cloud;
pub mod conformance;
pub mod openshift;
mod provider;
mod thing;
pub mod trace;
mod weather;
mod world;

pub use cloud::{Cloud, Stats};
pub use thing::{Thing, Trouble};
pub use weather::{Faults, RateLimit, Weather};
pub use world::Part;

/// The prefix of the tags that mark an owner: `cluster/<id>=owned` or `cluster/<id>=shared`.
pub const MARK: &str = "cluster/";

/// The remedy that lifts [`Trouble::Protected`].
pub const UNPROTECT: &str = "sim.disable-protection";

/// The owner of what is tagged `cluster/<id>=owned`.
pub fn owner(id: &str) -> teardown_core::Owner {
    teardown_core::Owner::new(id).tags(owned_by(id))
}

/// The tags of what belongs to [`owner`]`(id)`.
pub fn owned_by(id: &str) -> teardown_core::Tags {
    [(format!("{MARK}{id}"), "owned")].into()
}
