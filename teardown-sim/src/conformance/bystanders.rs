//! The provider under test may be wrong about whose a resource is, so what was there before the suite is fenced off.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use teardown_core::{Action, CancellationToken, Error, ErrorKind, Key, Result};

use super::{Bed, checks::Suite, findings::Log, probe::Trial};

/// Nothing is ever made for this owner.
const DECOY: &str = "conform-z7k2p";

#[derive(Clone, Default)]
pub(super) struct Bystanders(Arc<Mutex<BTreeSet<Key>>>);

impl Bystanders {
    fn lock(&self) -> MutexGuard<'_, BTreeSet<Key>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops shielding keys that the bed has made, which may replace an earlier run's resources.
    pub(super) fn admit(&self, made: &[Key]) {
        self.lock().retain(|key| !made.contains(key));
    }

    pub(super) fn spare(&self, key: &Key, log: &Log) -> Result<()> {
        if !self.lock().contains(key) {
            return Ok(());
        }
        let fault = format!(
            "{key} is described as ours, but was there before the suite began. If an earlier run left it, delete it"
        );
        log.fail("selector handling", fault.clone());
        Err(Error::new(ErrorKind::Protected, fault))
    }
}

impl<B: Bed> Suite<B> {
    /// Notes all that exists. `None` if it is not safe to make or delete anything.
    pub(super) async fn survey(&self) -> Option<()> {
        let preview = self
            .plan(DECOY, Trial::None, &CancellationToken::new())
            .await?
            .preview();
        if let Some(gap) = preview.gaps.first() {
            self.log
                .fail("listing", format!("discover failed: {}", gap.error));
            return None;
        }
        let mut resources = preview.resources.iter();
        if let Some(claimed) =
            resources.find(|it| matches!(it.action, Action::Delete | Action::Release))
        {
            let fault = format!(
                "{} is described as belonging to an owner that has nothing",
                claimed.key
            );
            self.log.fail("selector handling", fault);
            return None;
        }
        let listed = self.harness(DECOY).await?.discover().await;
        let listed = listed
            .into_iter()
            .flat_map(|it| it.resources)
            .map(|it| it.key);
        let inventory = self.bed.inventory().await;
        self.bystanders.lock().extend(listed.chain(inventory));
        Some(())
    }
}
