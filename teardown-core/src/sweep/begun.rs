//! Lets a later sweep finish an owner that an earlier one began. The first deletes may remove every resource that shows
//! the owner's age or expiry, so a sweep records those facts beforehand. It writes them to the state directory, and to
//! a tag on the resources that have no creation time and are deleted last.
//!
//! A record holds facts and no verdict, so each later sweep still judges the owner by its own rules.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::{Sweep, SweepRun, owners::Candidate};
use crate::{
    model::{Key, Kinds, OwnerIx, Resource, ResourceIx, Tags, Verdict},
    ownership::{Decision, LinkType},
    run::Plan,
    store::{DueRecord, Tenure},
};

const TAG: &str = "teardown-due";
const MOST_TAGGED: usize = 200;
/// How long a recorded expiry counts if no sweep confirms it. It has to lapse, because a sweep that is called off does
/// not update the tags.
const EXPIRY_LAPSES: SignedDuration = SignedDuration::from_hours(8 * 24);

/// A marked resource, as far as a record needs it.
#[derive(Debug)]
pub(super) struct Member {
    key: Key,
    is_foundation: bool,
    is_dated: bool,
    has_expiry: bool,
    /// The record in this resource's own tag.
    note: Option<Recalled>,
}

/// What a sweep knew about an owner when it began to delete that owner.
#[derive(Clone, Copy, Debug)]
pub(super) struct Recalled {
    pub(super) at: Timestamp,
    /// The date of its newest resource.
    pub(super) newest: Timestamp,
    pub(super) had_expired: bool,
}

impl Member {
    pub(super) fn of(resource: &Resource, is_foundation: bool, owner: &str, sweep: &Sweep) -> Self {
        let note = resource.tags.get(TAG).and_then(|value| {
            let mut times = value
                .split('-')
                .map(|it| Timestamp::from_second(it.parse().ok()?).ok());
            let (at, newest) = (times.next()??, times.next()??);
            let readings = [true, false].map(|had_expired| Recalled {
                at,
                newest,
                had_expired,
            });
            readings
                .into_iter()
                .find(|it| it.to_tag(owner, &resource.key, sweep) == value)
        });
        Self {
            key: resource.key.clone(),
            is_foundation,
            is_dated: resource.created.is_some(),
            has_expiry: sweep.has_an_expiry(resource),
            note,
        }
    }
}

impl Recalled {
    /// The tag's value. It ends in a digest of the owner, the resource and any expiry tag keys, so that a copy of the
    /// tag does not apply to anything else.
    fn to_tag(self, owner: &str, key: &Key, sweep: &Sweep) -> String {
        let expired_by = sweep.expiry_tags().filter(|_| self.had_expired);
        let subject: Vec<&str> = [owner, key.id()].into_iter().chain(expired_by).collect();
        let digest = hex::encode(&Sha256::digest(subject.join("\n"))[..6]);
        format!(
            "{}-{}-{digest}",
            self.at.as_second(),
            self.newest.as_second()
        )
    }
}

impl Candidate {
    /// What an earlier sweep recorded of this very owner, and not of a namesake.
    pub(super) fn recalled(&self, sweep: &Sweep, now: Timestamp) -> Option<Recalled> {
        let records = [self.by_record(sweep), self.by_tags()]
            .into_iter()
            .flatten();
        let mut recalled = records.max_by_key(|it| (it.at.as_second(), it.had_expired))?;
        recalled.had_expired &= now.duration_since(recalled.at) < EXPIRY_LAPSES
            && self.expires.is_none_or(|it| it <= now);
        // A tag has whole seconds.
        self.newest
            .is_none_or(|it| it.as_second() <= recalled.at.as_second())
            .then_some(recalled)
    }

    fn by_record(&self, sweep: &Sweep) -> Option<Recalled> {
        let record = self.record.as_ref()?;
        let is_among = |keys: &[Key], it: &Member| keys.binary_search(&it.key).is_ok();
        let had_expired = sweep.expiry_tags().eq(&record.expired_by)
            && self.has_lost_no_expiry(|it| is_among(&record.without_expiry, it));
        let is_the_same = self
            .members
            .iter()
            .all(|it| it.is_dated || is_among(&record.undated, it));
        is_the_same.then_some(Recalled {
            at: record.at,
            newest: record.newest,
            had_expired,
        })
    }

    fn by_tags(&self) -> Option<Recalled> {
        let latest = self
            .members
            .iter()
            .filter_map(|it| it.note)
            .max_by_key(|it| it.at)?;
        let had_expired = self
            .has_lost_no_expiry(|it| it.note.is_some_and(|note| note.had_expired))
            && self
                .members
                .iter()
                .any(|it| it.note.is_some_and(|note| note.had_expired));
        let is_the_same = self
            .members
            .iter()
            .all(|it| !it.is_foundation || it.is_dated || it.note.is_some());
        is_the_same.then_some(Recalled {
            had_expired,
            ..latest
        })
    }

    /// Whether every resource that had an expiry tag still has it. A person calls a sweep off by removing such a tag.
    fn has_lost_no_expiry(&self, never_had_one: impl Fn(&Member) -> bool) -> bool {
        self.members
            .iter()
            .all(|it| it.has_expiry || never_had_one(it))
    }

    /// What this sweep would record about the owner now.
    fn to_recall(&self, sweep: &Sweep, now: Timestamp) -> Option<Recalled> {
        let earlier = self.recalled(sweep, now);
        Some(Recalled {
            at: now,
            newest: self.newest.max(earlier.map(|it| it.newest))?,
            had_expired: self.expiry().is_some_and(|it| it <= now)
                || earlier.is_some_and(|it| it.had_expired),
        })
    }

    fn keys(&self, test: impl Fn(&Member) -> bool) -> Vec<Key> {
        let mut keys: Vec<Key> = self
            .members
            .iter()
            .filter(|it| test(it))
            .map(|it| it.key.clone())
            .collect();
        keys.sort_unstable();
        keys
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

    /// Removes the expiry from the record of each owner whose sweep a person has called off, so that the expiry cannot
    /// count again.
    pub(super) fn record_what_is_called_off(&self) {
        for (at, candidate) in self.candidates.iter().enumerate() {
            let had_expired = candidate
                .record
                .as_ref()
                .is_some_and(|it| self.sweep.expiry_tags().eq(&it.expired_by));
            let recalled = candidate.recalled(&self.sweep, self.now);
            if had_expired && recalled.is_some_and(|it| !it.had_expired) {
                self.write_record(at);
            }
        }
    }

    /// `plan` is for the owners that are due, in their order.
    pub(super) async fn record_what_is_due(&mut self, plan: &Plan) {
        let Some((run, pass)) = plan.runs().find_map(|run| Some((run, run.pass.as_ref()?))) else {
            return;
        };
        let decision = &pass.decision;
        let mut notes = Vec::new();
        let due = self.due();
        let mut last_of = last_to_go(decision, &run.kinds);
        for (owner, mut others) in without_expiry(decision, &self.sweep) {
            let candidate = &self.candidates[due[owner]];
            if candidate
                .to_recall(&self.sweep, self.now)
                .is_some_and(|it| it.had_expired)
            {
                let last = last_of.entry(owner).or_default();
                others.retain(|it| !last.contains(it));
                last.append(&mut others);
            }
        }
        for (owner, mut last) in last_of {
            let candidate = &self.candidates[due[owner]];
            let Some(facts) = candidate.to_recall(&self.sweep, self.now) else {
                continue;
            };
            last.sort_by_key(|&ix| {
                !run.kinds
                    .get(decision.entries[ix].resource.key.kind())
                    .foundation
            });
            for &ix in last.iter().take(MOST_TAGGED) {
                let resource = &decision.entries[ix].resource;
                let had_expired = facts.had_expired && !self.sweep.has_an_expiry(resource);
                let value = Recalled {
                    had_expired,
                    ..facts
                }
                .to_tag(candidate.id(), &resource.key, &self.sweep);
                notes.push((ix, Tags::from([(TAG, value.as_str())])));
            }
        }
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
            self.candidates[at].is_unrecorded =
                self.candidates[at].members.iter().any(|it| !it.is_dated);
        }
    }

    fn write_record(&self, at: usize) -> bool {
        let candidate = &self.candidates[at];
        let Some(facts) = candidate.to_recall(&self.sweep, self.now) else {
            return false;
        };
        let record = DueRecord {
            at: facts.at,
            newest: facts.newest,
            undated: candidate.keys(|it| !it.is_dated),
            expired_by: self
                .sweep
                .expiry_tags()
                .filter(|_| facts.had_expired)
                .map(Into::into)
                .collect(),
            without_expiry: candidate.keys(|it| facts.had_expired && !it.has_expiry),
        };
        // No record is needed if every resource that may be left shows the owner's age and expiry by itself.
        let is_needed = candidate.record.is_some()
            || !(record.undated.is_empty() && record.without_expiry.is_empty());
        let place = self
            .control
            .journal
            .as_ref()
            .zip(self.tenure(candidate.id()));
        is_needed
            && place
                .is_some_and(|(journal, tenure)| journal.dir().record_due(&tenure, &record).is_ok())
    }

    /// Removes the records of the owners that are gone. Warns about each owner that remains and has no record.
    pub(super) fn settle_records(&mut self) {
        let options = &self.control.options;
        // A run that skips some kinds can end clean although part of the owner remains.
        let covers_all = options.skipped_kinds.is_empty() && options.only_kinds.is_empty();
        for at in self.due() {
            let owner = &self.report.owners[at];
            if covers_all && owner.outcome.is_some_and(|it| it.is_clean()) {
                if let Some((journal, tenure)) =
                    self.control.journal.as_ref().zip(self.tenure(&owner.id))
                {
                    journal.dir().forget_due(&tenure);
                }
            } else if self.candidates[at].is_unrecorded {
                let warning = format!(
                    "the sweep could not record that {} is due, so a later sweep may miss its remaining resources",
                    owner.id
                );
                self.report.warnings.push(warning);
            }
        }
    }
}

/// For each owner, the marked resources that have no creation time and are deleted last: foundations, and those that
/// use no other such resource.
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

/// For each owner, the marked resources that have no expiry tag. Without a note, a later sweep would assume that
/// someone had removed the tag.
fn without_expiry(decision: &Decision, sweep: &Sweep) -> BTreeMap<OwnerIx, Vec<ResourceIx>> {
    let mut found: BTreeMap<OwnerIx, Vec<ResourceIx>> = BTreeMap::new();
    for (ix, entry) in decision.iter() {
        let is_wanted = entry.is(Verdict::Owned)
            && entry.disposition.is_due()
            && !sweep.has_an_expiry(&entry.resource);
        if let Some(owner) = entry.ownership.owner.filter(|_| is_wanted) {
            found.entry(owner).or_default().push(ix);
        }
    }
    found
}
