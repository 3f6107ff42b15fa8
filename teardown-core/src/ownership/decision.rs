//! The verdict and disposition of every resource in one listing.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use super::{Links, Managers, Ownership, Rules};
use crate::{
    model::{Cause, Claim, Doubt, Gap, Item, Key, Relation, Resource, ResourceIx, Tags, Verdict},
    util::{FastMap, FastSet},
};

/// What the engine means to do with a resource.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Disposition {
    /// The resource is unrelated to the target, and appears in no plan or report.
    Ignore,
    Delete,
    /// Our shared mark is to be removed.
    Release,
    /// The resource is expected to disappear without a delete, so the engine only waits for it.
    Await,
    /// It is kept, or needed by something of ours that is kept. The run can still be clean.
    Keep,
    /// It is ours, and the engine withholds its delete.
    Hold(Cause),
    /// It is not ours, and is in the way. The box keeps every entry smaller.
    Blocker(Box<Cause>),
}

impl Disposition {
    pub(super) fn blocker(cause: Cause) -> Self {
        Self::Blocker(Box::new(cause))
    }

    pub(crate) fn is_work(&self) -> bool {
        matches!(self, Self::Delete | Self::Release | Self::Await)
    }

    pub(crate) fn is_held(&self) -> bool {
        matches!(self, Self::Hold(_))
    }

    /// Whether the engine means to change or await the resource, either now or once a person has cleared its blockers.
    pub(crate) fn is_due(&self) -> bool {
        self.is_work() || self.is_held()
    }

    pub(crate) fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Hold(cause) => Some(cause),
            Self::Blocker(cause) => Some(cause),
            _ => None,
        }
    }
}

/// What a resource's verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ground {
    /// Its own tags and name.
    Itself,
    /// The claim at this position of the listed resource.
    Claim(u32),
    /// A proof from an earlier listing.
    Proof { while_listed: bool },
    /// A claim or proof that can be neither confirmed nor refuted, for the reason at this position of the decision's doubts.
    Doubt(u32),
    /// This run's delete of it, which is under way.
    Deleting,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) resource: Arc<Resource>,
    pub(crate) ownership: Ownership,
    pub(crate) ground: Ground,
    /// Its claim, or one further down its chain of evidence, holds only while it is listed.
    pub(crate) rests_on_a_passing_claim: bool,
    pub(crate) disposition: Disposition,
    /// The other resource that makes this one stay.
    pub(crate) held_by: Option<(ResourceIx, Relation)>,
    /// The resource is included only because it blocks another. It is listed under that other resource's owner.
    pub(crate) is_blocker: bool,
}

impl Entry {
    pub(crate) fn is(&self, verdict: Verdict) -> bool {
        self.ownership.verdict == Some(verdict)
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.ownership.is_ours()
    }

    pub(crate) fn item(&self, rules: &Rules) -> Item {
        Item {
            resource: self.resource.clone(),
            owner: self.ownership.owner.map(|it| rules.owner(it).clone()),
            term: 0,
            token: None,
        }
    }

    /// Whether the resource has to be detached from any resource that would take it along.
    ///
    /// A held resource of ours is not detached, because it might then lose the only evidence that it is ours.
    pub(crate) fn is_spared(&self) -> bool {
        match self.disposition {
            Disposition::Delete => false,
            Disposition::Hold(_) => !self.is_ours(),
            _ => true,
        }
    }

    pub(crate) fn is_ours_only_while_listed(&self) -> bool {
        self.ground == Ground::Proof { while_listed: true }
            || self.claim().is_some_and(Claim::holds_only_while_listed)
    }

    /// The claim that an observation has to repeat, to show that it is still ours.
    pub(crate) fn claim_to_repeat(&self) -> Option<&Claim> {
        match self.ground {
            _ if !self.is(Verdict::Derived) => None,
            Ground::Itself => {
                let mut claims = self.resource.claims.iter();
                claims.find(|claim| matches!(claim, Claim::PartOfNamed { .. }))
            }
            _ => self.claim(),
        }
    }

    /// The listed claim that makes it ours.
    pub(crate) fn claim(&self) -> Option<&Claim> {
        match self.ground {
            Ground::Claim(position) => self.resource.claims.get(position as usize),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Decision {
    pub(crate) entries: Vec<Entry>,
    pub(super) index: OnceLock<FastMap<Key, ResourceIx>>,
    pub(crate) links: Links,
    pub(crate) managers: Managers,
    /// Pairs of a derived resource and its listed evidence, sorted.
    pub(crate) citations: Vec<(ResourceIx, ResourceIx)>,
    /// Pairs of evidence and a shared resource that cites it. Our shared mark stays until the evidence is gone.
    pub(crate) mark_waits: Vec<(ResourceIx, ResourceIx)>,
    pub(super) doubts: Vec<Arc<Doubt>>,
    pub(crate) gaps: Vec<Gap>,
}

impl Decision {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (ResourceIx, &Entry)> + Clone {
        ResourceIx::all(self.entries.len()).zip(&self.entries)
    }

    /// The resources that have anything to do with us.
    pub(crate) fn relevant(&self) -> impl Iterator<Item = (ResourceIx, &Entry)> + Clone {
        self.iter()
            .filter(|(_, entry)| entry.disposition != Disposition::Ignore)
    }

    /// Frees all but the entries.
    pub(crate) fn into_entries(self) -> impl Iterator<Item = (ResourceIx, Entry)> {
        ResourceIx::all(self.entries.len()).zip(self.entries)
    }

    pub(crate) fn find(&self, key: &Key) -> Option<ResourceIx> {
        let index = || {
            self.iter()
                .map(|(ix, it)| (it.resource.key.clone(), ix))
                .collect()
        };
        self.index.get_or_init(index).get(key).copied()
    }

    /// As [`find`](Self::find), for a key that `derived` cites. It seldom has to build the index.
    pub(super) fn find_evidence(&self, derived: ResourceIx, key: &Key) -> Option<ResourceIx> {
        /// A claim that cites more than this is cheaper to look up in the index.
        const SEARCHED: usize = 8;
        self.evidence_of(derived)
            .take(SEARCHED)
            .find(|&ix| self.entries[ix].resource.key == *key)
            .or_else(|| self.find(key))
    }

    /// Frees the index until [`find`](Self::find) next needs it, which most passes never do.
    pub(crate) fn shrink(&mut self) {
        self.index.take();
    }

    pub(super) fn doubt_about(&self, entry: &Entry) -> Option<&Arc<Doubt>> {
        match entry.ground {
            Ground::Doubt(position) => self.doubts.get(position as usize),
            _ => None,
        }
    }

    pub(crate) fn evidence_of(&self, derived: ResourceIx) -> impl Iterator<Item = ResourceIx> {
        // Most resources cite nothing, and the search is a slow one in a large listing.
        let start = match self.entries[derived].ground {
            Ground::Itself => self.citations.len(),
            _ => self.citations.partition_point(|&(ix, _)| ix < derived),
        };
        let pairs = self.citations[start..].iter();
        pairs
            .take_while(move |(ix, _)| *ix == derived)
            .map(|&(_, evidence)| evidence)
    }

    /// Which of an owner's terms the nearest evidence has. Each term may stand for another environment.
    pub(crate) fn term_of_evidence(&self, derived: ResourceIx, terms: &[Tags]) -> Option<usize> {
        if terms.len() <= 1 {
            return None;
        }
        let mut seen = FastSet::default();
        let mut next = VecDeque::from_iter(self.evidence_of(derived));
        while let Some(evidence) = next.pop_front() {
            let tags = &self.entries[evidence].resource.tags;
            let has = |term: &Tags| term.iter().all(|(key, value)| tags.contains(key, value));
            if let Some(position) = terms.iter().position(has) {
                return Some(position);
            }
            next.extend(self.evidence_of(evidence).filter(|&it| seen.insert(it)));
        }
        None
    }

    /// The resources that stay, and that `resource` is detached from by its own delete.
    pub(crate) fn detached_by<'d>(
        &'d self,
        resource: &'d Resource,
    ) -> impl Iterator<Item = &'d Key> {
        let others = resource.claims.iter().filter_map(|claim| match claim {
            Claim::Detaches { other } => Some(other),
            _ => None,
        });
        others.filter(|key| self.stays(key))
    }

    /// The container that stays, and that loses an entry when `resource` is deleted.
    pub(crate) fn edited_by<'d>(&self, resource: &'d Resource) -> Option<&'d Key> {
        let mut containers = resource.claims.iter().filter_map(|claim| match claim {
            Claim::EntryOf { container } | Claim::EntryInShared { container, .. } => {
                Some(container)
            }
            _ => None,
        });
        containers.find(|key| self.stays(key))
    }

    fn stays(&self, key: &Key) -> bool {
        self.find(key)
            .map(|ix| &self.entries[ix])
            .is_none_or(|it| !it.is_ours() || !it.disposition.is_due())
    }

    /// Each resource that looks like ours but is left for lack of proof, with the reason why it looks like ours.
    pub(crate) fn lookalikes(&self) -> impl Iterator<Item = (&Key, &str)> {
        let unjudged = self
            .entries
            .iter()
            .filter(|it| it.ownership.verdict.is_none());
        unjudged.filter_map(|entry| {
            entry.resource.claims.iter().find_map(|claim| match claim {
                Claim::Resembles { reason } => Some((&entry.resource.key, reason.as_str())),
                _ => None,
            })
        })
    }

    pub(super) fn those(
        &self,
        test: impl Fn(&Entry) -> bool,
    ) -> std::collections::VecDeque<ResourceIx> {
        self.iter()
            .filter(|(_, entry)| test(entry))
            .map(|(ix, _)| ix)
            .collect()
    }
}
