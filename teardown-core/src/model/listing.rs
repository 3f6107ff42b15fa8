//! The resources that are known to exist at one provider at one time. Each resource appears once.

use std::{collections::hash_map::Entry, sync::Arc};

use super::{Error, Gap, Key, Resource, ResourceIx};
use crate::util::{FastMap, FastSet};

/// Where a sighting comes from, which decides what it may overrule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The provider's listing. Two such sightings of one resource are merged.
    Listed,
    /// The owning service, asked after the listing. It replaces the listed facts.
    Observed,
    /// An earlier refusal. Only its links are added, unless the resource is not listed.
    Refusal,
}

#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub(crate) resources: Vec<Arc<Resource>>,
    pub(crate) index: FastMap<Key, ResourceIx>,
    /// The resources that were listed twice, with different tags or as different versions. They have to be observed.
    pub(crate) conflicts: Vec<Key>,
    /// The resources that had to be observed, but could not be. They do not count as evidence for other resources.
    pub(crate) unconfirmed: FastSet<Key>,
    pub(crate) gaps: Vec<Gap>,
    pub(crate) notes: Vec<String>,
    /// Remedies that later obstacles may call for.
    pub(crate) foreseen: Vec<String>,
}

impl Listing {
    pub(crate) fn of(sightings: Vec<Arc<Resource>>) -> Self {
        let mut listing = Self::default();
        listing.index.reserve(sightings.len());
        listing.resources.reserve_exact(sightings.len());
        for sighting in sightings {
            listing.merge(sighting, Source::Listed);
        }
        listing
    }

    pub(crate) fn find(&self, key: &Key) -> Option<ResourceIx> {
        self.index.get(key).copied()
    }

    pub(crate) fn get(&self, key: &Key) -> Option<&Arc<Resource>> {
        self.find(key).map(|ix| &self.resources[ix])
    }

    /// Adds a sighting. Every sighting enters a listing through this method.
    pub(crate) fn merge(&mut self, mut sighting: Arc<Resource>, source: Source) {
        let known = match self.index.entry(sighting.key.clone()) {
            Entry::Occupied(place) => &mut self.resources[*place.get()],
            Entry::Vacant(place) => {
                place.insert(ResourceIx::new(self.resources.len()));
                self.resources.push(sighting);
                return;
            }
        };
        match source {
            Source::Listed => {
                if known.tags != sighting.tags || !known.is_same_as(&sighting) {
                    self.conflicts.push(sighting.key.clone());
                }
                Arc::make_mut(known).unite(&sighting);
            }
            Source::Observed => {
                Arc::make_mut(&mut sighting).complete_from(known);
                *known = sighting;
            }
            Source::Refusal if known.is_same_as(&sighting) => {
                Arc::make_mut(known).add_links(&sighting);
            }
            Source::Refusal => {}
        }
    }

    pub(crate) fn mark_draining(&mut self, key: &Key) {
        if let Some(ix) = self.find(key) {
            Arc::make_mut(&mut self.resources[ix]).draining = true;
        }
    }

    pub(crate) fn obstruct(&mut self, key: &Key, obstacle: Error) {
        if let Some(ix) = self.find(key) {
            let resource = Arc::make_mut(&mut self.resources[ix]);
            resource.obstacle.get_or_insert(obstacle);
        }
    }

    pub(crate) fn remove(&mut self, key: &Key) {
        let Some(ix) = self.index.remove(key) else {
            return;
        };
        self.resources.swap_remove(ix.position());
        if let Some(moved) = self.resources.get(ix.position()) {
            self.index.insert(moved.key.clone(), ix);
        }
    }

    /// Whether a listing that failed might have shown a resource of this kind.
    pub(crate) fn may_hide(&self, kind: &str) -> bool {
        let covers = |gap: &Gap| gap.kind.is_empty() || gap.kind == kind;
        self.gaps.iter().any(covers)
    }
}
