//! Checks that a provider keeps the engine's contract, against the service itself or a stand-in for it.
//!
//! Implement [`Bed`], which creates and lists resources without the provider's help, and call [`check`].
//! The suite deletes only what it has created, for owners whose ids begin with `conform`.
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
//! conformance::check(Bed(Cloud::new(Default::default()))).await.unwrap();
//! # }
//! ```

mod checks;
mod probe;

use std::{fmt, sync::Arc};

use teardown_core::{Key, Provider, Selector, async_trait};

/// The service under a provider, reached without that provider. Its methods may panic if they fail.
#[async_trait]
pub trait Bed: Send + Sync + 'static {
    /// The provider under test.
    type Provider: Provider;

    /// A new provider, and the selector for what [`create`](Self::create) makes for `owner`.
    async fn target(&self, owner: &str) -> (Self::Provider, Selector);

    /// Creates `count` resources that are marked as `owner`'s. It is called once for each owner.
    async fn create(&self, owner: &str, count: usize) -> Vec<Key>;

    /// All that exists of what was created, including what is still being deleted. More does no harm.
    async fn inventory(&self) -> Vec<Key>;

    /// The most resources in one page of the provider's listing; 1 if it does not page.
    fn page_size(&self) -> usize;

    /// Makes the service refuse to delete `key`, by something that is not its owner's, and returns true.
    ///
    /// Keep the default, which leaves out the check of refusals, only if the service never refuses.
    async fn hold(&self, _key: &Key) -> bool {
        false
    }
}

/// What a provider got wrong. `Debug` is the same text as `Display`, so that `unwrap` reads well.
#[derive(Clone, PartialEq, Eq)]
pub struct Failures(Vec<(&'static str, String)>);

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the provider does not conform:")?;
        self.0
            .iter()
            .try_for_each(|(check, fault)| write!(f, "\n  {check}: {fault}"))
    }
}

impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failures {}

/// Checks paging, selector handling, deleting twice, deleting what is gone, cancellation, refusals and neighbours.
///
/// Each of its few runs has a deadline of two minutes. It leaves the neighbours and one held resource behind.
pub async fn check(bed: impl Bed) -> Result<(), Failures> {
    match checks::all(Arc::new(bed)).await {
        failures if failures.is_empty() => Ok(()),
        failures => Err(Failures(failures)),
    }
}
