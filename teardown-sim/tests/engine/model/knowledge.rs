//! What the cloud has told one run, which is all that the engine can be held to.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use teardown_core::{Key, Resource};
use teardown_sim::trace::{Exchange, Happening};
use tokio::time::Instant;

use super::facts::{Facts, Mark, World, closure, ours_in, world_of};
use crate::secs;

pub(super) const LATENCY: Duration = Duration::from_millis(100);

/// What one run has been told.
#[derive(Default)]
pub(super) struct Knowledge {
    pub(super) began: Option<Instant>,
    pub(super) things: World,
    pub(super) observed_at: BTreeMap<Key, Instant>,
    /// For each listing, when it was served and when it was true.
    pub(super) listings: Vec<(Instant, Instant)>,
    pub(super) has_gap: bool,
    pub(super) last_listing: World,
    /// With the incarnation that each was listed with.
    pub(super) released: BTreeMap<Key, Option<String>>,
    pub(super) deleted: BTreeSet<Key>,
    /// When each thing was last changed by someone else.
    pub(super) meddled: BTreeMap<Key, Instant>,
}

impl Knowledge {
    /// Whether an observation is one of those that follow a listing at once.
    pub(super) fn is_confirming(&self, observation: &Exchange) -> bool {
        let last = self.listings.last();
        last.is_some_and(|&(served, _)| {
            served < observation.at && observation.at < served + secs(1)
        })
    }

    /// A frozen listing may show a state that no exchange does. Without an incarnation, an observation renews a whole name.
    pub(super) fn was_listed_as_ours(&self, key: &Key, at: Instant) -> bool {
        let Some(listed) = self.last_listing.get(key) else {
            return false;
        };
        let is_timeless = listed.is_named
            && listed.incarnation.is_none()
            && self
                .observed_at
                .get(key)
                .is_some_and(|&observed| at <= observed + secs(30) + LATENCY);
        (is_timeless || self.fresh_listing(at).is_some())
            && ours_in(&self.last_listing, |_, _| false).contains(key)
    }

    pub(super) fn fresh_listing(&self, at: Instant) -> Option<&World> {
        let &(served, _) = self.listings.last()?;
        (at <= served + secs(30) + LATENCY).then_some(&self.last_listing)
    }

    /// What a fresh listing shows in place of a thing that has changed since, where no incarnation can refuse its delete.
    pub(super) fn indistinguishable_predecessor(&self, key: &Key, at: Instant) -> Option<&Facts> {
        let listed = self.fresh_listing(at)?.get(key)?;
        let (_, as_of) = self.listings.last()?;
        let changed = self.meddled.get(key)?;
        let is_unseen = changed > as_of && self.observed_at.get(key).is_none_or(|it| it < changed);
        (is_unseen && listed.incarnation.is_none()).then_some(listed)
    }

    pub(super) fn learn(&mut self, exchange: &Exchange) {
        match &exchange.what {
            Happening::Listed(resources, as_of)
                if self
                    .listings
                    .last()
                    .is_none_or(|&(served, _)| served < exchange.at) =>
            {
                self.listings.push((exchange.at, *as_of));
                self.has_gap = false;
                self.last_listing = world_of(resources);
                let mut newer = std::mem::replace(&mut self.things, self.last_listing.clone());
                // A stale listing must not undo a warning that the owning service gave later.
                newer.retain(|key, facts| {
                    facts.must_stay() && self.observed_at.get(key).is_some_and(|at| at > as_of)
                });
                newer.retain(|key, _| self.last_listing.contains_key(key));
                self.things.append(&mut newer);
            }
            Happening::Gap => self.has_gap = true,
            Happening::Observed(key, Some(resource)) => self.observe(key, resource, exchange.at),
            Happening::Observed(key, None) => {
                self.things.remove(key);
            }
            _ => {}
        }
    }

    fn observe(&mut self, key: &Key, resource: &Resource, at: Instant) {
        // An observation of what is being deleted shows nothing else.
        if resource.draining {
            self.things.remove(key);
            if let Some(listed) = self.last_listing.get(key) {
                self.things.insert(
                    key.clone(),
                    Facts {
                        mark: Mark::None,
                        cites: None,
                        ..listed.clone()
                    },
                );
            }
        } else {
            self.things.insert(key.clone(), Facts::of(resource));
        }
        self.observed_at.insert(key.clone(), at);
    }

    /// All that exists and that something known to stay wants, with the derived parts of that.
    pub(super) fn needed_by_what_stays(&self, world: &World) -> BTreeSet<Key> {
        let mut things = self.things.clone();
        things.retain(|key, facts| {
            world
                .get(key)
                .is_some_and(|it| it.incarnation == facts.incarnation && !it.is_draining)
        });
        let roots = things
            .iter()
            .filter(|(_, it)| it.must_stay())
            .map(|(key, _)| key.clone());
        closure(&things, roots, |key, facts| {
            let is_part = |part: &&Key| {
                things
                    .get(part)
                    .is_some_and(|it| it.mark == Mark::None && it.cites.as_ref() == Some(key))
            };
            let parts = facts
                .takes_along
                .iter()
                .filter(is_part)
                .filter(|_| facts.mark != Mark::Shared);
            facts.wants.iter().chain(parts).cloned().collect()
        })
    }
}
