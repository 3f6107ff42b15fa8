//! One complete look at a provider: list, confirm what the listing leaves in doubt, decide and order.

use tokio::time::Instant;

use super::{ProviderRun, pass::Pass};
use crate::{
    graph,
    model::{Claim, Error, ErrorKind, Gap, LinkKind, Listing, Resource},
    ownership::{self, Decision, Known},
    provider::{Sink, guarded},
    report::{EventKind, Fate, Level},
    util::brief,
};

impl ProviderRun {
    /// Replaces the pass with that of a new listing, unless the run is stopped first.
    pub(super) async fn list_again(&mut self) {
        if self.was_verified_earlier || self.stop.is_cancelled() {
            return;
        }
        self.events.emit(Level::Info, None, EventKind::Listing);
        // Record the pass that is being replaced, because what it read still counts.
        self.abandon(Fate::Unfinished, None);
        let passes_before = self.control.passes_ended();
        let Some(mut listing) = self.list().await else {
            return;
        };
        let listed = Instant::now();
        if self.reobserve(&mut listing).await.is_none() {
            return;
        }
        self.passes_before_listing = passes_before;
        self.take_in(&mut listing);
        let mut decision = self.decide(listing, Instant::now());
        decision.shrink();
        let graph = graph::order(&decision, &self.kinds, &self.control.options);
        let pass = Pass {
            provider: self.plugin.name.clone(),
            decision,
            graph,
            listed,
        };
        self.busy_owners = pass
            .work()
            .filter_map(|entry| entry.ownership.owner)
            .collect();
        self.pass = Some(pass);
    }

    /// A listing that will not be judged, as a sweep's first. `None` if the run is stopped first.
    pub(crate) async fn list_only(&mut self) -> Option<Listing> {
        let mut listing = self.list().await?;
        self.take_in(&mut listing);
        Some(listing)
    }

    async fn list(&mut self) -> Option<Listing> {
        let cx = self.calls.listing_context();
        let sink = Sink::new(&cx);
        let stop = self.stop.clone();
        let discovery = async {
            self.authorize().await?;
            guarded(&cx, async {
                self.plugin.provider.discover(&cx, &sink).await
            })
            .await
        };
        match stop.run_until_cancelled(discovery).await? {
            _ if stop.is_cancelled() => return None,
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Credentials => {
                self.give_up_on_credentials(error);
                return None;
            }
            Err(error) => {
                self.has_answered |= cx.activity.record().has_begun;
                sink.gap(Gap::new("", error));
            }
        }
        let mut listing = sink.into_listing();
        self.has_answered |= !listing.resources.is_empty();
        self.excuse_skipped_gaps(&mut listing);
        Some(listing)
    }

    /// Drops the gaps of skipped kinds, unless the provider says that one of our deletes could harm an unlisted
    /// resource of that kind.
    fn excuse_skipped_gaps(&self, listing: &mut Listing) {
        let rules = &self.rules;
        let is_skipped = |gap: &mut Gap| !gap.kind.is_empty() && rules.skips(&gap.kind);
        let skipped: Vec<Gap> = listing.gaps.extract_if(.., is_skipped).collect();
        let kinds = skipped.iter().map(|gap| gap.kind.clone());
        self.control.spelling.lock().note_kinds(kinds);

        let may_go = |it: &Resource| {
            let may_be_ours = rules.selects(&it.tags)
                || rules.ownership(it).is_ours()
                || it.claims.iter().any(Claim::may_prove);
            may_be_ours && !rules.skips(it.key.kind())
        };
        for mut gap in skipped.into_iter().filter(|gap| gap.counts_if_skipped) {
            if listing
                .resources
                .iter()
                .any(|it| gap.holds(&it.key) && may_go(it))
            {
                gap.error = gap
                    .error
                    .with_detail("the kind is skipped, but a delete could harm resources of this kind that were not listed");
                listing.gaps.push(gap);
            }
        }
    }

    /// Nothing more can be seen with these credentials. Unless its stage is optional, that ends the whole run.
    fn give_up_on_credentials(&mut self, error: Error) {
        self.calls.take_listing_error();
        self.refused_credentials = Some(error);
        self.stop.cancel();
        if !self.is_optional {
            self.control.stop.cancel();
        }
    }

    /// Learns a finished listing's kinds, gaps and notes.
    fn take_in(&mut self, listing: &mut Listing) {
        self.calls.take_listing_error();
        for kind in self.plugin.kinds() {
            self.kinds.learn(&kind, || self.plugin.kind(&kind));
        }
        for resource in &listing.resources {
            // A delete may take along a store that is not listed.
            let links = resource.links();
            let taken = links.filter(|(link, _)| *link == LinkKind::TakesAlong);
            for key in taken.map(|(_, key)| key).chain([&resource.key]) {
                self.kinds
                    .learn(key.kind(), || self.plugin.kind(key.kind()));
            }
        }
        self.control
            .spelling
            .lock()
            .note_listing(listing, &self.kinds, &self.plugin);
        for gap in &mut listing.gaps {
            gap.provider = self.plugin.name.to_string();
            if self
                .events
                .warning_is_due(&(&gap.kind, gap.error.message()))
            {
                self.events
                    .emit(Level::Warn, None, EventKind::GapFound { gap: gap.clone() });
            }
        }
        self.gaps.clone_from(&listing.gaps);
        self.notes.clone_from(&listing.notes);
        self.foreseen.clone_from(&listing.foreseen);
    }

    fn decide(&mut self, listing: Listing, now: Instant) -> Decision {
        if let Some(restriction) = &mut self.restriction {
            restriction.review(&listing, &self.rules, &self.kinds);
        }
        self.history.forgive_failures_due_at(now);
        let known = Known {
            proofs: &self.proofs,
            past: &self.history,
            restriction: self.restriction.as_deref(),
            caller: self
                .access
                .identity
                .as_ref()
                .map_or(&[], |identity| &identity.caller),
        };
        let decision = ownership::decide(listing, &self.rules, &self.kinds, &known);
        self.proofs.record(&decision, &self.rules);
        self.history.note_weak_evidence(&decision);
        self.proofs
            .keep_doubts(&decision, |key| self.history.is_doubted(key));
        if let Some(restriction) = &mut self.restriction {
            restriction.take_note(&decision);
        }

        for (key, likeness) in decision.lookalikes() {
            self.lookalikes
                .insert(key.clone(), format!("{key} is left: {likeness}"));
        }
        self.lookalikes.retain(|key, _| {
            decision
                .find(key)
                .is_none_or(|ix| decision.entries[ix].ownership.verdict.is_none())
        });
        self.notes.extend(self.lookalikes.values().cloned());
        self.notes.extend_from_slice(self.proofs.notes());
        decision
    }

    /// Records a gap for a first listing that was cut short.
    pub(crate) fn note_unfinished_listing(&mut self, is_late: bool) {
        if self.refused_credentials.is_some() {
            return;
        }
        let cause = if is_late {
            format!(
                "the listing did not finish within the deadline of {}",
                brief(self.control.options.limits.deadline)
            )
        } else {
            "the run ended before the listing did".into()
        };
        let error = match self.calls.take_listing_error() {
            Some(last) => last.with_detail(&cause),
            None => Error::new(ErrorKind::Transient, cause),
        };
        self.gaps.push(self.gap(error));
    }
}
