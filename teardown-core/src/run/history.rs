//! What has become of each resource so far. The report is made of it.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::pass::Pass;
pub(super) use super::record::PassResult;
use super::record::{self, Record};
use crate::{
    model::{Error, ErrorKind, Key, Listing, OwnerIx, Resource, Verdict, Version},
    ownership::{Decision, Ground, Past, Rules},
    report::{Fate, Reported},
    util::{FastMap, FastSet, name_some},
};

/// While a run waits for blockers, a failed delete is tried again after a pause that doubles up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(super) struct History {
    #[expect(
        clippy::vec_box,
        reason = "each record then takes the memory that its resource has just left"
    )]
    records: Vec<Box<Record>>,
    index: FastMap<Key, u32>,
    passes: u32,
    /// The resources from which this run removed our shared mark, each with its incarnation.
    released: FastMap<Key, Option<String>>,
    /// The keys of resources that this run deleted, and that someone else has since reused.
    taken_over: FastSet<Key>,
    /// The keys of the resources that were in doubt when they were last listed.
    doubted: FastSet<Key>,
    /// For each resource that has failed while the run waits for blockers, its last pause and when that ends.
    pauses: FastMap<Key, (Duration, Instant)>,
    /// The deletes that were refused because the resource is protected. They count even if the record later changes.
    protections: FastMap<Key, (Version, Error)>,
    notes: Vec<String>,
}

impl History {
    fn get(&self, key: &Key) -> Option<&Record> {
        self.index
            .get(key)
            .map(|&position| &*self.records[position as usize])
    }

    fn get_mut(&mut self, key: &Key) -> Option<&mut Record> {
        self.index
            .get(key)
            .map(|&position| &mut *self.records[position as usize])
    }

    fn about(&self, resource: &Resource) -> Option<&Record> {
        self.get(&resource.key)
            .filter(|record| record.is_about(resource))
    }

    fn current(&self) -> impl Iterator<Item = &Record> + Clone {
        self.records
            .iter()
            .map(|record| &**record)
            .filter(|record| record.is_current(self.passes))
    }

    /// Records a pass. An unfinished resource that is no longer ours drops out of the history.
    pub(super) fn record(&mut self, pass: Pass, result: PassResult, rules: &Rules) {
        self.passes += 1;
        let relevant = pass.decision.relevant().count();
        let (records, notes) = record::of_pass(pass, result, self.passes, rules);
        self.index
            .reserve(relevant.saturating_sub(self.index.len()));
        self.notes.extend(notes);
        for record in records {
            if record.reported.verdict == Verdict::Shared && record.reported.attempts > 0 {
                let incarnation = record.reported.incarnation.as_deref().map(String::from);
                self.released
                    .insert(record.reported.key.clone(), incarnation);
            }
            if record.has_given_up && rules.options().wait_for_blockers {
                self.pause_before_retrying(&record.reported.key);
            }
            if let (Fate::Failed, Some(resource), Some(error)) = (
                record.reported.outcome,
                &record.resource,
                &record.reported.error,
            ) && error.kind() == ErrorKind::Protected
            {
                self.protections
                    .insert(resource.key.clone(), (Version::of(resource), error.clone()));
            }
            self.write(record);
        }
        self.note_what_changed_hands();
    }

    fn write(&mut self, mut record: Record) {
        let passes = self.passes;
        // What was lost stays in the report, beside any namesake.
        let earlier = self.get_mut(&record.reported.key);
        let is_lost_namesake = |it: &Record| {
            it.reported.outcome == Fate::Lost
                && it.reported.incarnation != record.reported.incarnation
        };
        let Some(earlier) = earlier.filter(|it| !is_lost_namesake(it)) else {
            self.index
                .insert(record.reported.key.clone(), self.records.len() as u32);
            return self.records.push(Box::new(record));
        };
        if earlier.reported.outcome != Fate::Lost {
            record.follow(earlier, earlier.pass + 1 == passes);
            *earlier = record;
        }
    }

    fn pause_before_retrying(&mut self, key: &Key) {
        let last = self
            .pauses
            .get(key)
            .map_or(Duration::from_secs(1), |&(pause, _)| pause);
        let pause = (2 * last).min(LONGEST_PAUSE);
        self.pauses
            .insert(key.clone(), (pause, Instant::now() + pause));
    }

    pub(super) fn forgive_failures_due_at(&mut self, now: Instant) {
        for (key, _) in self.pauses.iter().filter(|(_, (_, end))| *end <= now) {
            self.records[self.index[key] as usize].has_given_up = false;
        }
    }

    fn note_what_changed_hands(&mut self) {
        for record in self
            .records
            .iter_mut()
            .filter(|record| record.pass + 1 == self.passes && record.is_unfinished())
        {
            let reported = &mut record.reported;
            if !reported.remedies.is_empty() {
                let error = Error::new(
                    ErrorKind::Protected,
                    "it stopped being ours after a remedy had changed it",
                );
                reported.outcome = Fate::Left;
                reported.finding.error = Some(error.with_hint("Tell its owner what was changed."));
                reported.finding.blocked_by.clear();
            }
            if reported.verdict != Verdict::Stray {
                self.notes.push(format!(
                    "{} is left: it is no longer marked as ours",
                    reported.finding
                ));
            }
        }
    }

    /// The listed resources that this run has seen go, and those that still show a mark which it removed.
    pub(super) fn done_yet_listed<'l>(
        &self,
        listing: &'l Listing,
        rules: &Rules,
    ) -> impl Iterator<Item = &'l Arc<Resource>> {
        let is_done =
            |listed: &&Arc<Resource>| match self.about(listed).map(|it| it.reported.outcome) {
                Some(Fate::Deleted) => true,
                Some(Fate::Released) => rules.shared_marks(&listed.tags).next().is_some(),
                _ => false,
            };
        listing.resources.iter().filter(is_done)
    }

    /// Records the resources that must not count as evidence once they are gone.
    pub(super) fn note_weak_evidence(&mut self, decision: &Decision) {
        for entry in &decision.entries {
            if !entry.is_ours() {
                self.note_namesake(&entry.resource, entry.ownership.protects());
            } else if matches!(entry.ground, Ground::Doubt(_)) {
                self.doubt(&entry.resource);
            }
        }
    }

    /// Carries doubts over to a new listing. A doubt remains after its resource is gone. It ends only when the resource
    /// is listed and is not in doubt.
    pub(super) fn carry_doubts_to(&mut self, listing: &mut Listing) {
        let is_unconfirmed = |key: &Key| listing.unconfirmed.contains(key);
        self.doubted
            .retain(|key| listing.find(key).is_none() || is_unconfirmed(key));
        let unsettled = listing.conflicts.iter().filter(|key| is_unconfirmed(key));
        for resource in unsettled.filter_map(|key| listing.get(key)) {
            self.doubt(resource);
        }
        listing.unconfirmed.extend(self.doubted.iter().cloned());
    }

    /// Puts a resource in doubt, unless this run is deleting it and so has already shown it to be ours. A key that this
    /// run has finished deleting is doubted, since it may now be a namesake's.
    fn doubt(&mut self, resource: &Resource) {
        let was_sent_a_delete = self
            .about(resource)
            .is_some_and(|it| it.reported.attempts > 0 && it.counts_as_deleted);
        // An accepted delete may have failed since.
        let is_being_deleted = was_sent_a_delete && resource.draining;
        if !is_being_deleted || self.has_done(&resource.key) {
            self.doubt_name(resource.key.clone());
        }
    }

    pub(super) fn is_doubted(&self, key: &Key) -> bool {
        self.doubted.contains(key)
    }

    pub(super) fn doubt_name(&mut self, key: Key) {
        self.doubted.insert(key);
    }

    /// Records a resource that is not ours. If it has the key of a resource that we deleted, citing that key no longer
    /// proves anything.
    pub(super) fn note_namesake(&mut self, resource: &Resource, has_to_stay: bool) {
        if self.deleted(&resource.key).is_none() {
            return;
        }
        let may_be_another = resource.incarnation.is_none() && !resource.draining;
        if has_to_stay || may_be_another || self.about(resource).is_none() {
            self.taken_over.insert(resource.key.clone());
        }
    }

    /// Whether a delete of this run may yet take effect.
    pub(super) fn is_going(&self, key: &Key) -> bool {
        self.get(key).is_some_and(|it| it.counts_as_deleted)
    }

    /// The unfinished and kept resources from the last pass, each with whether it was meant to be deleted.
    pub(super) fn remaining(&self) -> impl Iterator<Item = (&Arc<Resource>, bool)> {
        let remaining = self
            .current()
            .filter(|it| it.is_unfinished() || it.reported.outcome == Fate::Kept);
        remaining.filter_map(|it| {
            Some((
                it.resource.as_ref()?,
                matches!(it.reported.verdict, Verdict::Owned | Verdict::Derived),
            ))
        })
    }

    /// Whether the last pass knew this very resource, and left it.
    pub(super) fn is_leftover(&self, resource: &Resource) -> bool {
        self.about(resource)
            .is_some_and(|it| it.pass == self.passes && !it.is_done())
    }

    pub(super) fn has_done(&self, key: &Key) -> bool {
        self.get(key).is_some_and(Record::is_done)
    }

    /// Whether this run has dealt with another resource of this key.
    pub(super) fn has_done_namesake_of(&self, resource: &Resource) -> bool {
        let record = self.get(&resource.key);
        record.is_some_and(|it| it.is_done() && !it.is_about(resource))
    }

    pub(super) fn blame(&mut self, key: &Key, error: Error) {
        if let Some(record) = self.get_mut(key) {
            record.reported.finding.error = Some(error);
        }
    }

    pub(super) fn mark_gone(&mut self, key: &Key) {
        let passes = self.passes;
        if let Some(record) = self.get_mut(key).filter(|record| record.pass == passes) {
            record.mark_gone();
        }
    }

    /// If `fresh` is a namesake of the recorded resource, marks the recorded one as gone.
    pub(super) fn mark_replaced_by(&mut self, fresh: &Resource) {
        if self.about(fresh).is_none() {
            self.mark_gone(&fresh.key);
        }
    }

    /// The run's deadline passed, so what was under way has timed out.
    pub(super) fn time_out(&mut self) {
        for record in self
            .records
            .iter_mut()
            .filter(|it| it.reported.outcome == Fate::Unfinished)
        {
            record.reported.outcome = Fate::TimedOut;
        }
    }

    pub(super) fn has_passes(&self) -> bool {
        self.passes > 0
    }

    pub(super) fn has_vanished_any(&self) -> bool {
        self.records.iter().any(|record| record.has_vanished())
    }

    pub(super) fn is_reported(&self, key: &Key) -> bool {
        self.get(key)
            .is_some_and(|record| record.is_current(self.passes))
    }

    pub(super) fn unfinished(&self) -> impl Iterator<Item = &Key> {
        self.current()
            .filter(|it| it.is_unfinished())
            .map(|it| &it.reported.key)
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let is_ours =
            |it: &Record| matches!(it.reported.verdict, Verdict::Owned | Verdict::Derived);
        let vanished = self
            .records
            .iter()
            .filter(|it| it.has_vanished() && is_ours(it));
        let names = name_some(vanished.map(|it| &it.reported.finding));
        let warning =
            (!names.is_empty()).then(|| format!("gone without a delete from this run: {names}"));
        self.notes.iter().cloned().chain(warning)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Reported> + Clone {
        self.current()
            .filter(|it| !it.has_vanished())
            .map(|it| &it.reported)
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = Reported> {
        let passes = self.passes;
        let current = self
            .records
            .into_iter()
            .filter(move |it| it.is_current(passes) && !it.has_vanished());
        current.map(|it| it.reported)
    }
}

impl Past for History {
    fn deleted(&self, key: &Key) -> Option<OwnerIx> {
        let record = self
            .get(key)
            .filter(|it| it.reported.outcome == Fate::Deleted && !self.taken_over.contains(key))?;
        record
            .owner
            .filter(|_| matches!(record.reported.verdict, Verdict::Owned | Verdict::Derived))
    }

    fn deleting(&self, resource: &Resource) -> Option<(Verdict, OwnerIx)> {
        let record = self
            .about(resource)
            .filter(|it| it.counts_as_deleted && it.is_current(self.passes))?;
        let verdict = record.reported.verdict;
        matches!(verdict, Verdict::Owned | Verdict::Derived).then_some((verdict, record.owner?))
    }

    fn released(&self, resource: &Resource) -> bool {
        match (self.released.get(&resource.key), &resource.incarnation) {
            (Some(Some(released)), Some(seen)) => released == seen,
            (released, _) => released.is_some(),
        }
    }

    fn last_failure(&self, resource: &Resource) -> Option<&Error> {
        let (version, error) = self.protections.get(&resource.key)?;
        version.matches(resource).then_some(error)
    }

    fn gave_up(&self, resource: &Resource) -> Option<&Error> {
        self.about(resource)
            .filter(|it| it.has_given_up)?
            .reported
            .error
            .as_ref()
    }
}
