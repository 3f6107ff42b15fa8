//! A listing may show a deleted resource or omit an existing one. So the engine observes each resource that a listing
//! omits or contradicts.

mod questions;

use std::{collections::BTreeMap, sync::Arc};

use questions::{Question, Reason};

use super::{ProviderRun, jobs::observe_all};
use crate::{
    model::{Error, ErrorKind, Gap, Key, Listing, Observation, Resource, Result, Source},
    ownership::is_news,
    util::{FastMap, name_some},
};

/// The readings that the run made outside its listings. Each later listing is checked against them.
#[derive(Debug, Default)]
pub(super) struct Watchlist {
    /// For each resource that a listing was wrong about, the newest reading.
    readings: FastMap<Key, Arc<Resource>>,
    /// Holders that refusals revealed, each linked to what it holds.
    holders: Vec<Arc<Resource>>,
    /// While the run waits for blockers, the holders whose hold is being tested again. They still protect the other
    /// resources that they need.
    former_holders: BTreeMap<Key, Arc<Resource>>,
}

impl Watchlist {
    pub(super) fn watch(&mut self, reading: Arc<Resource>) {
        self.readings.insert(reading.key.clone(), reading);
    }

    pub(super) fn add_holders(&mut self, holders: Vec<Resource>) {
        self.holders.extend(holders.into_iter().map(Arc::new));
    }
}

impl ProviderRun {
    /// `None` if the run was stopped first.
    pub(super) async fn reobserve(&mut self, listing: &mut Listing) -> Option<()> {
        let questions = self.questions(listing);
        let asked = questions
            .values()
            .map(|it| listing.get(&it.known.key).unwrap_or(&it.known).clone());
        let observations = observe_all(&self.calls, &mut self.kinds, asked.collect());
        let mut observations = self.stop.run_until_cancelled(observations).await?;
        if self.stop.is_cancelled() {
            return None;
        }
        let mut stale = Vec::new();
        for (key, question) in questions {
            let is_listed = listing.find(&key).is_some();
            let Some(observation) = observations.remove(&key) else {
                continue;
            };
            self.settle(question, observation, listing);
            if is_listed && listing.find(&key).is_none() {
                stale.push(key);
            }
        }
        if !stale.is_empty() {
            let names = name_some(stale.iter());
            listing.notes.push(format!(
                "still listed, but gone when asked about directly: {names}"
            ));
        }
        self.link_holders(listing);
        self.history.carry_doubts_to(listing);
        Some(())
    }

    fn settle_cited(&mut self, key: Key, observation: Result<Observation>, listing: &mut Listing) {
        match observation {
            Ok(Observation::Gone) => {}
            Ok(Observation::Present(fresh)) if self.rules.ownership(&fresh).is_ours() => {
                listing.merge(Arc::new(*fresh), Source::Observed);
            }
            Ok(Observation::Present(fresh)) => {
                let has_to_stay = self.rules.ownership(&fresh).protects();
                self.history.note_namesake(&fresh, has_to_stay);
                self.proofs.observed_in_place_of_gone_evidence(&key);
                if has_to_stay {
                    let fresh = Arc::new(*fresh);
                    self.watchlist.watch(fresh.clone());
                    listing.merge(fresh, Source::Observed);
                }
            }
            // A provider may need more than a key to observe. Its listing is then all that can be known.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::Unsupported | ErrorKind::Invalid
                ) => {}
            _ => {
                listing.unconfirmed.insert(key);
            }
        }
    }

    fn settle(
        &mut self,
        question: Question,
        observation: Result<Observation>,
        listing: &mut Listing,
    ) {
        let key = question.known.key.clone();
        let is_omitted = listing.find(&key).is_none() && !listing.may_hide(key.kind());
        // Neither answer includes tags, so it cannot resolve two conflicting sightings, or identify a namesake of a
        // deleted resource.
        let shows_no_tags = matches!(
            observation,
            Ok(Observation::Deleting(_) | Observation::Failed(_))
        );
        let may_be_a_namesake = listing.find(&key).is_none() && self.history.has_done(&key);
        if shows_no_tags && may_be_a_namesake {
            self.history.doubt_name(key.clone());
        }
        if shows_no_tags && (may_be_a_namesake || listing.conflicts.contains(&key)) {
            listing.unconfirmed.insert(key.clone());
        }
        match observation {
            _ if question.reason == Reason::Cited => self.settle_cited(key, observation, listing),
            Ok(Observation::Gone) => self.settle_gone(&question.known, listing),
            // By itself, "not found" may be about something else. If a complete listing omits the resource too, the
            // resource is gone.
            Err(error) if error.kind() == ErrorKind::NotFound && is_omitted => {
                self.settle_gone(&question.known, listing)
            }
            Ok(Observation::Present(fresh)) => self.settle_present(question, *fresh, listing),
            Ok(Observation::Deleting(_)) if question.reason == Reason::Evidence => {
                self.proofs.observed_gone(&question.known)
            }
            Ok(Observation::Deleting(_)) => {
                let_stand(question, listing);
                listing.mark_draining(&key);
            }
            Ok(Observation::Failed(_)) => let_stand(question, listing),
            Err(error) => self.settle_unknown(question, error, listing),
        }
    }

    fn settle_gone(&mut self, known: &Resource, listing: &mut Listing) {
        self.history.mark_gone(&known.key);
        self.proofs.observed_gone(known);
        self.watchlist.readings.remove(&known.key);
        self.watchlist.former_holders.remove(&known.key);
        self.watchlist
            .holders
            .retain(|holder| holder.key != known.key);
        listing.remove(&known.key);
    }

    fn settle_present(
        &mut self,
        Question { reason, known }: Question,
        mut fresh: Resource,
        listing: &mut Listing,
    ) {
        let is_same = fresh.is_same_as(&known);
        self.history.mark_replaced_by(&fresh);
        let listed = listing.get(&fresh.key);
        if listed.is_none() {
            self.proofs.observed_evidence(&fresh, &self.rules);
            if is_same {
                fresh.complete_from(&known.without_evidence());
            }
        }
        if !is_same && reason == Reason::Proof {
            self.proofs.observed_gone(&known);
        }
        if reason == Reason::Evidence && !self.rules.ownership(&fresh).is_ours() {
            return;
        }
        let fresh = Arc::new(fresh);
        if reason == Reason::Reading
            || listed.is_some_and(|listed| is_news(&fresh, listed, &self.rules))
        {
            self.watchlist.watch(fresh.clone());
        }
        listing.merge(fresh, Source::Observed);
    }

    fn settle_unknown(&mut self, mut question: Question, error: Error, listing: &mut Listing) {
        let key = question.known.key.clone();
        let is_listed = listing.find(&key).is_some();
        let is_hopeless = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Invalid);
        let is_unreadable = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::NotFound);
        match question.reason {
            // The proof is then in doubt, and that doubt is reported on the derived resource.
            Reason::Evidence if is_hopeless => {}
            Reason::Proof if is_hopeless && self.history.has_done(&key) => {
                return self.proofs.observed_gone(&question.known);
            }
            Reason::Listed if is_unreadable && listing.conflicts.contains(&key) => {
                let cause =
                    "it is listed twice with different details, and cannot be read directly";
                listing.obstruct(
                    &key,
                    Error::new(ErrorKind::Unsupported, cause)
                        .with_hint("Delete it by hand if it is ours."),
                );
                listing.unconfirmed.insert(key);
            }
            Reason::Proof if is_hopeless => self.proofs.cannot_observe(&key),
            // The listing, or the refusal, is all that can be known.
            Reason::Listed | Reason::Holder if is_unreadable => {}
            _ if error.kind() == ErrorKind::Unsupported && is_listed => {}
            _ if error.kind() == ErrorKind::Unsupported => {
                Arc::make_mut(&mut question.known)
                    .obstacle
                    .get_or_insert(error);
                listing.unconfirmed.insert(key);
            }
            _ if self.rules.skips(key.kind()) => {}
            _ => {
                let kind = key.kind();
                if !listing
                    .gaps
                    .iter()
                    .any(|gap| gap.kind == kind && gap.holds(&key))
                {
                    listing
                        .gaps
                        .push(Gap::new(kind, error).holding_only([kind]));
                }
                listing.unconfirmed.insert(key);
            }
        }
        let_stand(question, listing);
    }

    /// While waiting for blockers, each holder counts once, so that the delete is then tried again.
    fn link_holders(&mut self, listing: &mut Listing) {
        for holder in &self.watchlist.holders {
            listing.merge(holder.clone(), Source::Refusal);
        }
        if self.control.options.wait_for_blockers {
            for mut holder in self.watchlist.holders.drain(..) {
                // The last link is the one that its refusal added.
                let links = &mut Arc::make_mut(&mut holder).links;
                let held = links.pop();
                links.retain(|link| Some(link) != held.as_ref());
                if let Some(reading) = self.watchlist.readings.get_mut(&holder.key) {
                    let links = &mut Arc::make_mut(reading).links;
                    links.retain(|link| Some(link) != held.as_ref());
                }
                self.watchlist
                    .former_holders
                    .insert(holder.key.clone(), holder);
            }
        }
    }
}

/// Keeps the earlier reading when there is no new one. If the listing contradicts that reading, the more cautious of
/// the two wins.
fn let_stand(Question { reason, known }: Question, listing: &mut Listing) {
    match reason {
        Reason::Cited | Reason::Evidence | Reason::Listed => {}
        Reason::Reading => listing.merge(known, Source::Listed),
        Reason::Holder | Reason::Leftover | Reason::Proof => listing.merge(known, Source::Refusal),
    }
}
