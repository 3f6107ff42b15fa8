//! Checks that a provider keeps the engine's contract, against the service itself or a stand-in for it.
//!
//! Implement [`Bed`], which creates and lists resources without the provider's help, and call [`check_all`].
//! The suite makes and deletes resources for owners whose ids begin with `conform`. `check_all` sends no
//! change for what the bed's inventory showed before, but a faulty provider can still do harm: use a scratch account.
//!
//! ```
//! use teardown_core::{Key, Selector, async_trait};
//! use teardown_sim::{Cloud, Thing, conformance, owned_by};
//!
//! struct Bed(Cloud);
//!
//! #[async_trait]
//! impl conformance::Bed for Bed {
//!     type Provider = Cloud;
//!
//!     async fn target(&self, owner: &str) -> (Cloud, Selector) {
//!         (self.0.clone(), teardown_sim::owner(owner).into())
//!     }
//!
//!     async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
//!         let keys: Vec<_> = (0..count).map(|at| Key::new("disk", "", &format!("{owner}-{at}"))).collect();
//!         keys.iter().for_each(|key| self.0.create(Thing::new(key.clone()).tagged(owned_by(owner))));
//!         keys
//!     }
//!
//!     async fn inventory(&self) -> Vec<Key> {
//!         self.0.inventory().into_iter().collect()
//!     }
//!
//!     fn page_size(&self) -> usize {
//!         1000
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() {
//! let skipped = conformance::check_all(Bed(Cloud::new(Default::default()))).await.unwrap();
//! assert!(skipped.checks().any(|check| check == "denied reads"), "{skipped}");
//! # }
//! ```

mod bystanders;
mod checks;
mod findings;
mod probe;
mod readings;
mod relations;

use std::sync::Arc;

use teardown_core::{Key, Provider, Selector, Tags, async_trait};

use checks::Suite;
pub use findings::{Failures, Skipped};

/// The service under a provider, reached without that provider. Its methods may panic if they fail.
///
/// Each method with a default makes a check possible. Keep the default only where the service has no such thing.
#[async_trait]
pub trait Bed: Send + Sync + 'static {
    /// The provider under test.
    type Provider: Provider;

    /// A new provider, and the selector for what [`create`](Self::create) makes for `owner`.
    async fn target(&self, owner: &str) -> (Self::Provider, Selector);

    /// Creates `count` resources that are marked as `owner`'s. It is called once for each owner.
    async fn create(&self, owner: &str, count: usize) -> Vec<Key>;

    /// All that exists of the provider's kinds, including what is still being deleted.
    ///
    /// Include what the bed did not create, since only what this shows is shielded from a faulty provider.
    async fn inventory(&self) -> Vec<Key>;

    /// The most resources in one page of the provider's listing; 1 if it does not page.
    fn page_size(&self) -> usize;

    /// Makes the service refuse to delete `key`, by something that is not its owner's, and returns true.
    ///
    /// Keep the default, which leaves out the check of refusals, only if the service never refuses.
    async fn hold(&self, _key: &Key) -> bool {
        false
    }

    /// Makes the service deny, or allow again, the provider's listings and reads of what `create` makes. Returns true.
    async fn deny_reads(&self, _deny: bool) -> bool {
        false
    }

    /// Adds a tag to `key`, and returns true.
    async fn retag(&self, _key: &Key, _name: &str, _value: &str) -> bool {
        false
    }

    /// Replaces `key` by a new resource with the same id and tags, and returns true once that is done.
    async fn recreate(&self, _key: &Key) -> bool {
        false
    }

    /// Creates two or more resources of `owner`'s, each of which has to go before the next.
    async fn create_chain(&self, _owner: &str) -> Option<Vec<Key>> {
        None
    }

    /// Creates a resource that is marked as shared with `owner`, and with `neighbour` too.
    async fn share(&self, _owner: &str, _neighbour: &str) -> Option<Key> {
        None
    }

    /// The tags of what [`share`](Self::share) made.
    async fn tags(&self, _key: &Key) -> Option<Tags> {
        None
    }

    /// How many requests the service has had from providers.
    async fn requests(&self) -> Option<u64> {
        None
    }
}

/// Checks paging, selector handling, deleting twice, deleting what is gone, cancellation, refusals and neighbours.
///
/// It is the part of [`check_all`] that needs only [`Bed::hold`] and the required methods.
pub async fn check(bed: impl Bed) -> Result<(), Failures> {
    Suite::new(Arc::new(bed), false).run().await.map(drop)
}

/// Runs every check that the bed makes possible, and returns those that it does not.
///
/// Each of its runs has a deadline of two minutes. It leaves behind the neighbours, a kept and a shared
/// resource, and a held one with its holder. Delete those before another run.
pub async fn check_all(bed: impl Bed) -> Result<Skipped, Failures> {
    Suite::new(Arc::new(bed), true).run().await
}
