//! A sweep finishes what it began. Its first deletes may take all that shows an owner's age or expiry, so it records
//! beforehand that the owner is due: in the state directory, and in a tag on what has no date and goes last.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{SweepRun, owners::Candidate};
use crate::{
    model::{Key, Kinds, OwnerIx, Resource, ResourceIx, Tags, Verdict},
    ownership::{Decision, LinkType},
    run::Plan,
    store::{DueRecord, Tenure},
};

const TAG: &str = "teardown-due";
const MOST_TAGGED: usize = 20;

/// A marked resource that has no date.
#[derive(Debug)]
pub(super) struct Undated {
    key: Key,
    is_foundation: bool,
    /// By its own tag.
    due_since: Option<Timestamp>,
}

impl Undated {
    pub(super) fn of(resource: &Resource, is_foundation: bool) -> Self {
        let due_since = resource.tags.get(TAG).and_then(|value| {
            let time = Timestamp::from_second(value.split_once('-')?.0.parse().ok()?).ok()?;
            (value == note(&resource.key, time)).then_some(time)
        });
        Self {
            key: resource.key.clone(),
            is_foundation,
            due_since,
        }
    }
}

/// The tag's value. It names its resource, so that a copy on another counts for nothing.
fn note(key: &Key, time: Timestamp) -> String {
    format!(
        "{}-{}",
        time.as_second(),
        hex::encode(&Sha256::digest(key.id())[..4])
    )
}

impl Candidate {
    /// When an earlier sweep began on this very owner, and not on a namesake.
    pub(super) fn begun(&self) -> Option<Timestamp> {
        let record = self.record.as_ref();
        let is_recorded = |it: &Undated| {
            record.is_some_and(|record| record.undated.binary_search(&it.key).is_ok())
        };
        let by_record = record
            .filter(|_| self.undated.iter().all(is_recorded))
            .map(|it| it.at);
        let mut foundations = self.undated.iter().filter(|it| it.is_foundation);
        let has_old_foundations = foundations.all(|it| it.due_since.is_some());
        let by_tag = self
            .undated
            .iter()
            .filter_map(|it| it.due_since)
            .max()
            .filter(|_| has_old_foundations);
        let since = by_record.max(by_tag)?;
        // A tag has whole seconds.
        self.newest
            .is_none_or(|it| it.as_second() <= since.as_second())
            .then_some(since)
    }
}

impl SweepRun {
    pub(super) fn tenure(&self, owner: &str) -> Option<Tenure> {
        let account = self.census.access.identity.as_ref()?.account.as_deref();
        Some(Tenure::new(&self.census.plugin.name, account, owner))
    }

    pub(super) fn recall_records(&mut self) {
        let Some(state) = &self.control.state else {
            return;
        };
        for at in 0..self.candidates.len() {
            let tenure = self.tenure(self.candidates[at].id());
            self.candidates[at].record = tenure.and_then(|it| state.due_record(&it));
        }
    }

    /// `plan` is for the owners that are due, in their order.
    pub(super) async fn record_what_is_due(&mut self, plan: &Plan) {
        let Some((run, pass)) = plan.runs().find_map(|run| Some((run, run.pass.as_ref()?))) else {
            return;
        };
        let decision = &pass.decision;
        let mut notes = Vec::new();
        for mut last in last_to_go(decision, &run.kinds).into_values() {
            last.sort_by_key(|&ix| {
                !run.kinds
                    .get(decision.entries[ix].resource.key.kind())
                    .foundation
            });
            for &ix in last.iter().take(MOST_TAGGED) {
                let value = note(&decision.entries[ix].resource.key, self.now);
                notes.push((ix, Tags::from([(TAG, value.as_str())])));
            }
        }
        let due = self.due();
        let mut is_recorded: Vec<bool> = due.iter().map(|&at| self.write_record(at)).collect();
        for owner in run
            .mark_due(&notes)
            .await
            .into_iter()
            .filter_map(|ix| decision.entries[ix].ownership.owner)
        {
            is_recorded[owner] = true;
        }
        for (&at, _) in due.iter().zip(is_recorded).filter(|(_, it)| !it) {
            self.candidates[at].is_unrecorded = !self.candidates[at].undated.is_empty();
        }
    }

    fn write_record(&self, at: usize) -> bool {
        let candidate = &self.candidates[at];
        let mut undated: Vec<Key> = candidate.undated.iter().map(|it| it.key.clone()).collect();
        undated.sort_unstable();
        // All else of an owner that is due by its age alone shows that to the last.
        let is_needed = !undated.is_empty() || candidate.expires.is_some();
        let record = DueRecord {
            at: self.now,
            undated,
        };
        let place = self
            .control
            .journal
            .as_ref()
            .zip(self.tenure(candidate.id()));
        is_needed
            && place
                .is_some_and(|(journal, tenure)| journal.dir().record_due(&tenure, &record).is_ok())
    }

    /// Drops the records of the owners that have gone, and warns of remains that have none.
    pub(super) fn settle_records(&mut self) {
        for at in self.due() {
            let owner = &self.report.owners[at];
            if owner.outcome.is_some_and(|it| it.is_clean()) {
                if let Some((journal, tenure)) =
                    self.control.journal.as_ref().zip(self.tenure(&owner.id))
                {
                    journal.dir().forget_due(&tenure);
                }
            } else if self.candidates[at].is_unrecorded {
                let warning = format!(
                    "no record that {} is due could be made, so a later sweep may pass over its remains",
                    owner.id
                );
                self.report.warnings.push(warning);
            }
        }
    }
}

/// For each owner, its marked resources without a date that are foundations, or use no other such.
fn last_to_go(decision: &Decision, kinds: &Kinds) -> BTreeMap<OwnerIx, Vec<ResourceIx>> {
    let is_undated = |ix: ResourceIx| {
        let entry = &decision.entries[ix];
        entry.is(Verdict::Owned) && entry.disposition.is_due() && entry.resource.created.is_none()
    };
    let mut last: BTreeMap<OwnerIx, Vec<ResourceIx>> = BTreeMap::new();
    for (ix, entry) in decision.iter().filter(|&(ix, _)| is_undated(ix)) {
        let mut used = decision
            .links
            .from(ix, LinkType::Uses)
            .iter()
            .map(|edge| edge.other());
        let is_last = kinds.get(entry.resource.key.kind()).foundation
            || !used.any(|it| {
                is_undated(it) && decision.entries[it].ownership.owner == entry.ownership.owner
            });
        if let Some(owner) = entry.ownership.owner.filter(|_| is_last) {
            last.entry(owner).or_default().push(ix);
        }
    }
    last
}
