//! Picks the resources that must be observed, because the listing alone cannot be trusted about them.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    model::{Key, Listing, Resource},
    ownership::{Past, Unlisted, is_news},
    run::ProviderRun,
    util::FastSet,
};

/// Why a resource is observed. Of several reasons, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    /// It has gone and is not listed, yet something untagged cites its key.
    Cited,
    /// A proof cites it, and it is not listed.
    Evidence,
    /// It is listed twice with different details, or it is listed although it was deleted or released.
    Listed,
    /// A refusal named it, and it is not listed.
    Holder,
    /// An earlier pass left it, and it is not listed.
    Leftover,
    /// It has a proof, and is not listed.
    Proof,
    /// The listing omits or contradicts an earlier reading.
    Reading,
}

pub(super) struct Question {
    pub(super) reason: Reason,
    /// What was known of the resource before this listing.
    pub(super) known: Arc<Resource>,
}

impl ProviderRun {
    pub(super) fn questions(&self, listing: &Listing) -> BTreeMap<Key, Question> {
        let mut questions = BTreeMap::<Key, Question>::new();
        let mut ask = |known: &Arc<Resource>, reason| {
            if questions
                .get(&known.key)
                .is_none_or(|it| it.reason <= reason)
            {
                questions.insert(
                    known.key.clone(),
                    Question {
                        reason,
                        known: known.clone(),
                    },
                );
            }
        };
        let is_contradicted = |known: &Resource, listed: &Resource| {
            let mut known = known.clone();
            known.complete_from(listed);
            is_news(&known, listed, &self.rules)
                || (known.obstacle.is_some() && listed.obstacle.is_none())
        };
        let doubled = listing.conflicts.iter().filter_map(|key| listing.get(key));
        let gone_evidence = self
            .proofs
            .gone_evidence()
            .filter_map(|key| listing.get(key));
        for listed in doubled
            .chain(gone_evidence)
            .chain(self.history.done_yet_listed(listing, &self.rules))
        {
            ask(listed, Reason::Listed);
        }
        for holder in self
            .watchlist
            .holders
            .iter()
            .chain(self.watchlist.former_holders.values())
            .filter(|it| listing.find(&it.key).is_none())
        {
            ask(holder, Reason::Holder);
        }
        for (known, was_ours) in self.history.remaining() {
            match listing.get(&known.key) {
                None => ask(known, Reason::Leftover),
                Some(listed) if !known.is_same_as(listed) => ask(known, Reason::Leftover),
                Some(listed) if !was_ours && is_contradicted(known, listed) => {
                    ask(known, Reason::Reading)
                }
                // A service may drop a resource's tags first, and its listing may not say that the resource is being
                // deleted.
                Some(listed)
                    if !listed.draining
                        && self.history.deleting(known).is_some()
                        && is_news(listed, known, &self.rules) =>
                {
                    ask(known, Reason::Leftover)
                }
                Some(_) => {}
            }
        }
        // After a listing that failed as a whole, everything would seem omitted.
        if listing.gaps.iter().all(|gap| !gap.kind.is_empty()) {
            for unlisted in self.proofs.unlisted(listing, &self.rules) {
                match unlisted {
                    Unlisted::Derived(known) => ask(&known, Reason::Proof),
                    Unlisted::Evidence(known) => ask(&known, Reason::Evidence),
                }
            }
        }
        for key in self.gone_yet_cited(listing) {
            ask(&Arc::new(Resource::new(key.clone())), Reason::Cited);
        }
        for known in self.watchlist.readings.values() {
            let lacks_a_need = |listed: &Resource| {
                known.tags == listed.tags && known.is_same_as(listed) && known.needs_anew(listed)
            };
            if listing
                .get(&known.key)
                .is_none_or(|listed| is_contradicted(known, listed) || lacks_a_need(listed))
            {
                ask(known, Reason::Reading);
            }
        }
        questions
    }

    /// The keys of deleted resources that are still cited. Someone else may have reused such a key, and a listing need
    /// not show their resources.
    fn gone_yet_cited<'l>(&self, listing: &'l Listing) -> BTreeSet<&'l Key> {
        let gone_evidence = LazyCell::new(|| FastSet::from_iter(self.proofs.gone_evidence()));
        let mut keys = BTreeSet::new();
        for resource in &listing.resources {
            let is_in_question = |key: &&Key| {
                (self.history.deleted(key).is_some() || gone_evidence.contains(key))
                    && listing.find(key).is_none()
                    && !self.rules.skips(key.kind())
                    && self.rules.ownership(resource).verdict.is_none()
            };
            keys.extend(resource.cited().filter(is_in_question));
        }
        keys
    }
}
