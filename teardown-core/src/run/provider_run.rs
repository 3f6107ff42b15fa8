//! One provider and selector, from its first listing to its verified end.

use std::{collections::BTreeMap, sync::Arc};

use tokio_util::sync::CancellationToken;

use super::{
    RunControl,
    access::Access,
    history::{History, PassResult},
    outcome,
    pass::Pass,
    passes::Rounds,
    preflight::Preflight,
    reobserve::Watchlist,
};
use crate::{
    model::{Error, Gap, Key, Kinds, OwnerIx, Snapshot},
    ownership::{Proofs, Restriction, Rules},
    provider::{Calls, Plugin},
    report::{Copied, Emitter, Fate, Outcome, Report, Searched},
    scheduler::Carry,
    store::Recorder,
    util::{FastSet, name_some},
};

pub(crate) struct ProviderRun {
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) rules: Arc<Rules>,
    pub(crate) kinds: Kinds,
    pub(crate) access: Access,
    pub(crate) restriction: Option<Box<dyn Restriction>>,
    /// The latest listing's pass, until it is run or recorded.
    pub(crate) pass: Option<Pass>,
    pub(super) control: Arc<RunControl>,
    pub(super) calls: Arc<Calls>,
    pub(super) events: Arc<Emitter>,
    pub(super) recorder: Option<Recorder>,
    /// Ends this provider's part of the run. The run's own stop cancels it too.
    pub(super) stop: CancellationToken,
    pub(super) is_optional: bool,

    pub(super) history: History,
    pub(super) proofs: Proofs,
    pub(super) watchlist: Watchlist,
    pub(super) carry: Carry,
    pub(super) rounds: Rounds,
    pub(super) preflight: Preflight,
    /// Warnings about resources that resemble ours. Such a resource may outlast the one that it resembles, so its
    /// warning is kept until it gets a verdict.
    pub(super) lookalikes: BTreeMap<Key, String>,

    // What the last listing showed.
    pub(super) gaps: Vec<Gap>,
    pub(super) notes: Vec<String>,
    pub(super) foreseen: Vec<String>,
    pub(super) busy_owners: FastSet<OwnerIx>,
    pub(super) passes_before_listing: u64,
    pub(super) refused_credentials: Option<Error>,
    /// Whether the history is based on a listing after which nothing has been deleted.
    pub(super) is_verified: bool,
    /// Whether any listing has shown that the provider's API still runs, even if that listing then failed.
    pub(super) has_answered: bool,
    /// Whether an earlier run verified this provider and then destroyed its API. If so, it is not listed again.
    pub(super) was_verified_earlier: bool,
}

impl ProviderRun {
    pub(crate) fn new(plugin: Arc<Plugin>, rules: Rules, control: Arc<RunControl>) -> Self {
        let rules = Arc::new(rules);
        let events = Arc::new(
            Emitter::new(
                &plugin.name,
                control.listener.clone(),
                control.options.limits.warn_after,
            )
            .with_trail(control.trail.clone()),
        );
        let stop = control.stop.child_token();
        let calls = Calls::new(
            plugin.clone(),
            rules.clone(),
            events.clone(),
            stop.clone(),
            control.seeds.clone(),
        );
        Self {
            rounds: Rounds::new(&control),
            preflight: Preflight::default(),
            plugin,
            rules,
            kinds: Kinds::default(),
            access: Access::default(),
            restriction: None,
            pass: None,
            control,
            calls: Arc::new(calls),
            events,
            recorder: None,
            stop,
            is_optional: false,
            history: History::default(),
            proofs: Proofs::default(),
            watchlist: Watchlist::default(),
            carry: Carry::default(),
            lookalikes: BTreeMap::new(),
            gaps: Vec::new(),
            notes: Vec::new(),
            foreseen: Vec::new(),
            busy_owners: FastSet::default(),
            passes_before_listing: 0,
            refused_credentials: None,
            is_verified: false,
            has_answered: false,
            was_verified_earlier: false,
        }
    }

    /// A run for other owners. Both then count their calls together, under the same rate limits.
    pub(crate) fn for_other_owners(&mut self, rules: Rules) -> Self {
        let mut other = Self::new(self.plugin.clone(), rules, self.control.clone());
        other.access.identity.clone_from(&self.access.identity);
        other.calls.continue_from(&self.calls);
        self.calls = other.calls.clone();
        other
    }

    /// Records a pass that will not be run.
    pub(super) fn abandon(&mut self, fate: Fate, cause: Option<Error>) {
        if let Some(pass) = self.pass.take() {
            self.history
                .record(pass, PassResult::NotRun(fate, cause), &self.rules);
        }
    }

    fn has_an_outdated_listing(&self) -> bool {
        !self.was_verified_earlier && self.passes_before_listing != self.control.passes_ended()
    }

    pub(super) fn needs_another_listing(&self) -> bool {
        self.has_an_outdated_listing() && !self.stop.is_cancelled()
    }

    pub(super) fn end_stage(&mut self) {
        self.is_verified &= !self.has_an_outdated_listing();
    }

    /// The outcome by what is known; never clean without a verifying listing.
    pub(super) fn outcome(&self) -> Outcome {
        let by_resource = outcome::of_each(self.history.entries())
            .map(|(_, outcome)| outcome)
            .max();
        let by_listing = if self.all_gaps().next().is_some() {
            Outcome::Incomplete
        } else if !self.is_verified {
            Outcome::TimedOut
        } else if by_resource.is_some() || self.history.has_vanished_any() {
            Outcome::Clean
        } else {
            Outcome::NothingFound
        };
        by_resource.map_or(by_listing, |it| it.max(by_listing))
    }

    pub(super) fn unverified_owners(&self) -> impl Iterator<Item = Arc<str>> {
        let busy = self.busy_owners.iter().filter(|_| !self.is_verified);
        busy.map(|&owner| self.rules.owner(owner).shared_id())
    }

    /// The gaps of the last listing, and a refusal of the credentials since.
    pub(crate) fn all_gaps(&self) -> impl Iterator<Item = Gap> {
        let refusal = self
            .refused_credentials
            .clone()
            .map(|error| self.gap(error));
        self.gaps.iter().cloned().chain(refusal)
    }

    pub(super) fn gap(&self, error: Error) -> Gap {
        let mut gap = Gap::new("", error);
        gap.provider = self.plugin.name.to_string();
        gap
    }

    pub(crate) fn searched(&self, stage: u32) -> Searched {
        Searched {
            provider: self.plugin.name.to_string(),
            stage,
            identity: self.access.identity.clone().unwrap_or_default(),
            calls: self.calls.counts(),
        }
    }

    /// Adds this provider's part to the report.
    pub(super) fn report_in(mut self, report: &mut Report, stage: u32, has_timed_out: bool) {
        self.abandon(Fate::Unfinished, None);
        if has_timed_out {
            self.history.time_out();
        }
        self.retire_proofs();
        report.outcome = report.outcome.max(self.outcome());
        report.searched.push(self.searched(stage));
        report.gaps.extend(self.all_gaps());
        if let Some(restriction) = self
            .restriction
            .as_ref()
            .filter(|_| self.history.has_passes())
        {
            report
                .warnings
                .extend(restriction.warning(&|key| self.history.is_reported(key)));
        }
        report.warnings.append(&mut self.notes);
        report.warnings.append(&mut self.preflight.notes);
        for (key, (source, ready)) in std::mem::take(&mut self.carry.snapshots) {
            report.snapshots.push(Copied {
                provider: self.plugin.name.clone(),
                source,
                snapshot: Snapshot::new(key, ready),
            });
        }
        report.warnings.extend(self.history.warnings());
        report.warnings.extend(self.warning_of_lost_proofs());
        if let Some(error) = self.calls.take_listing_error() {
            report.warnings.push(format!(
                "the last listing of {} did not finish: {error}",
                self.plugin.name
            ));
        }
        // The report is the largest allocation of a large run, so free the proofs first.
        drop(self.proofs);
        report.resources.extend(self.history.into_entries());
    }

    fn retire_proofs(&mut self) {
        if let Some(recorder) = &self.recorder {
            recorder.store(self.proofs.take_lines());
            let owners = self.proofs.owners();
            recorder.retire_proofs(|owner| owners.contains(&owner));
        }
    }

    /// A warning that names the remaining resources whose only proof of ownership is not on disk.
    fn warning_of_lost_proofs(&self) -> Option<String> {
        let cause = match &self.recorder {
            None => "this run keeps no journal",
            Some(recorder) if recorder.has_failed() => "the proof could not be stored",
            Some(_) => return None,
        };
        let left = self.history.unfinished().filter(|key| {
            self.proofs
                .is_only_witness_for(key, |evidence| self.history.is_going(evidence))
        });
        let names = name_some(left);
        (!names.is_empty()).then(|| {
            format!("no later run can find {names}: the evidence has gone or is going, and {cause}")
        })
    }
}
