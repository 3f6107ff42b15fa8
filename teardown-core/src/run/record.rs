//! What became of one resource, and how a pass turns into such records.

use std::sync::Arc;

use super::{describe::plain_finding, pass::Pass};
use crate::{
    graph::{Blockers, EdgeKind, Task},
    model::{Error, ErrorKind, NO_PROOF, NodeIx, OwnerIx, Resource, ResourceIx, Verdict},
    ownership::{Disposition, Entry, Rules},
    report::{Action, Blocker, Fate, Reported},
    scheduler::{Progress, Results, State},
    util::FastMap,
};

pub(super) enum PassResult {
    Ran(Results),
    /// The pass was not run. Each resource that it could have worked on gets this fate and cause.
    NotRun(Fate, Option<Error>),
}

#[derive(Debug)]
pub(super) struct Record {
    pub(super) reported: Reported,
    pub(super) owner: Option<OwnerIx>,
    /// The resource, which is kept in memory for as long as it may have to be observed.
    pub(super) resource: Option<Arc<Resource>>,
    /// The number of the pass that last wrote this record.
    pub(super) pass: u32,
    /// It failed or timed out, and is not to be tried again.
    pub(super) has_given_up: bool,
    /// As [`Progress::counts_as_deleted`].
    pub(super) counts_as_deleted: bool,
    /// The pass could have worked on the resource, but was not run. An earlier error is then more useful than the
    /// pass's own.
    was_passed_over: bool,
}

/// What stands in the way of a resource that a pass did not finish.
struct Unfinished {
    outcome: Fate,
    error: Option<Error>,
    blocked_by: Vec<Blocker>,
    was_passed_over: bool,
}

/// A record for each relevant resource, and warnings. Each resource is freed as its record is taken.
pub(super) fn of_pass(
    mut pass: Pass,
    result: PassResult,
    number: u32,
    rules: &Rules,
) -> (impl Iterator<Item = Record>, Vec<String>) {
    let (mut results, not_run) = match result {
        PassResult::Ran(results) => (results, None),
        PassResult::NotRun(fate, cause) => (Results::default(), Some((fate, cause))),
    };
    let mut learnt: Vec<_> = results
        .learnt_edges
        .iter()
        .flat_map(|(&holder, all)| all.iter().map(move |&held| (holder, held)))
        .collect();
    learnt.sort_unstable();
    for (holder, held) in learnt {
        pass.graph.add_edge(holder, held, EdgeKind::Use);
    }
    blame_helpers_on_their_resources(&pass, &mut results);
    let notes = detached_outsiders(&pass, &results);
    let mut unfinished = unfinished(&pass, &results, not_run, rules);

    let provider = pass.provider;
    let entries = pass.decision.into_entries();
    let records = entries
        .filter(|(_, entry)| entry.disposition != Disposition::Ignore)
        .map(move |(ix, entry)| {
            let node = NodeIx::from(ix);
            let progress = results
                .nodes
                .get(node.position())
                .cloned()
                .unwrap_or_default();
            let reported = Reported {
                finding: plain_finding(&entry, &provider, rules),
                outcome: if entry.disposition == Disposition::Release {
                    Fate::Released
                } else {
                    Fate::Deleted
                },
                attempts: progress.attempts,
                remedies: results.remedies.remove(&node).unwrap_or_default(),
            };
            let mut record = Record {
                reported,
                owner: entry.ownership.owner,
                resource: None,
                pass: number,
                has_given_up: matches!(progress.state, State::Failed | State::TimedOut),
                counts_as_deleted: progress.counts_as_deleted
                    || (entry.resource.draining && entry.is_ours() && entry.disposition.is_due()),
                was_passed_over: false,
            };
            if let Some(unfinished) = unfinished.remove(&ix) {
                record.leave(unfinished, entry, rules);
            }
            record
        });
    (records, notes)
}

fn unfinished(
    pass: &Pass,
    results: &Results,
    not_run: Option<(Fate, Option<Error>)>,
    rules: &Rules,
) -> FastMap<ResourceIx, Unfinished> {
    let progress_of = |node: NodeIx| results.nodes.get(node.position());
    let is_finished = |node| {
        progress_of(node).map_or_else(|| pass.graph.can_run(node), |it| it.state == State::Done)
    };
    let blockers = Blockers::new(&pass.graph, is_finished);
    let mut all = FastMap::default();
    for (ix, _) in pass.decision.relevant() {
        let progress = progress_of(ix.into()).cloned().unwrap_or_default();
        if progress.state == State::Done {
            continue;
        }
        let blocked_by = pass.blocked_by(ix, &blockers);
        let mut error = progress.error.or_else(|| pass.reason(ix));
        let outcome = match (progress.state, pass.action(ix, rules), &not_run) {
            (State::Failed, ..) => Fate::Failed,
            (State::TimedOut, ..) => Fate::TimedOut,
            (_, Action::Keep, _) => Fate::Kept,
            (_, Action::Leave, _) => Fate::Left,
            (_, Action::Blocked, _) => Fate::Blocked,
            (_, _, Some((fate, cause))) => {
                error.clone_from(cause);
                *fate
            }
            (State::Waiting, ..) if !blocked_by.is_empty() => Fate::Blocked,
            _ => Fate::Unfinished,
        };
        let was_passed_over = not_run.is_some() && pass.graph.can_run(ix);
        all.insert(
            ix,
            Unfinished {
                outcome,
                error,
                blocked_by,
                was_passed_over,
            },
        );
    }
    all
}

/// A detach or an adoption has no record of its own, so its error is recorded on its resource.
fn blame_helpers_on_their_resources(pass: &Pass, results: &mut Results) {
    for helper in pass.graph.helpers() {
        let Some(Progress {
            state,
            error: Some(error),
            ..
        }) = results.nodes.get(helper.position()).cloned()
        else {
            continue;
        };
        let Some(subject) = pass.graph.subject(helper) else {
            continue;
        };
        let subject = &mut results.nodes[NodeIx::from(subject)];
        if subject.state == State::Waiting {
            subject.state = state;
            subject.error = Some(error);
        }
    }
}

/// Warnings about detached resources that are not ours. They have no record, although the detach changes them.
fn detached_outsiders(pass: &Pass, results: &Results) -> Vec<String> {
    let is_done = |helper: &NodeIx| {
        results
            .nodes
            .get(helper.position())
            .is_some_and(|it| it.state == State::Done)
    };
    let mut notes = Vec::new();
    for helper in pass.graph.helpers().filter(is_done) {
        let Task::Detach { from, to } = pass.graph.task(helper) else {
            continue;
        };
        let from = &pass.decision.entries[from].resource.key;
        let to = &pass.decision.entries[to];
        if to.disposition == Disposition::Ignore {
            let why = to
                .ownership
                .verdict
                .map_or(NO_PROOF, |_| &to.ownership.evidence);
            notes.push(format!(
                "{} is left, and was detached from {from}: {why}",
                to.resource.key
            ));
        }
    }
    notes
}

impl Record {
    fn leave(&mut self, unfinished: Unfinished, entry: Entry, rules: &Rules) {
        self.reported.outcome = unfinished.outcome;
        self.reported.finding.error = unfinished.error;
        self.reported.finding.blocked_by = unfinished.blocked_by;
        self.was_passed_over = unfinished.was_passed_over;
        // A skipped kind may not be readable at all.
        let is_skipped = unfinished.outcome == Fate::Kept && rules.skips(entry.resource.key.kind());
        self.resource = (!is_skipped).then_some(entry.resource);
    }

    /// Takes over from the record with the same key. `is_next` says that no pass lies between them.
    pub(super) fn follow(&mut self, earlier: &mut Self, is_next: bool) {
        self.reported.attempts += earlier.reported.attempts;
        self.reported
            .remedies
            .splice(..0, earlier.reported.remedies.drain(..));
        let is_same = match &self.resource {
            Some(resource) => earlier.is_about(resource),
            None => earlier.reported.incarnation == self.reported.incarnation,
        };
        if earlier.is_done() || !is_same {
            // A resource that this run deleted still counts as its delete, however long it stays in listings.
            self.counts_as_deleted |= earlier.counts_as_deleted && self.is_done();
            return;
        }
        self.counts_as_deleted |= earlier.counts_as_deleted;
        let had_failed = matches!(earlier.reported.outcome, Fate::Failed | Fate::TimedOut);
        let has_no_answer = self.was_passed_over
            || (self.reported.outcome == Fate::Unfinished && self.reported.error.is_none());
        match self.reported.outcome {
            Fate::Blocked | Fate::Left if earlier.has_given_up => {
                self.reported.outcome = earlier.reported.outcome;
                self.has_given_up = true;
            }
            Fate::Kept
                if earlier.was_kept_whole()
                    && self.resource.as_ref().is_some_and(|it| it.draining) =>
            {
                self.reported.outcome = Fate::Lost;
                self.reported.finding.error = Some(Error::new(
                    ErrorKind::NotFound,
                    "its deletion began during the run",
                ));
            }
            _ if is_next && has_no_answer && had_failed => {
                self.reported.outcome = earlier.reported.outcome;
                self.reported.finding.error = earlier.reported.finding.error.take();
            }
            _ if is_next
                && has_no_answer
                && earlier.reported.outcome == Fate::Unfinished
                && earlier.reported.error.is_some() =>
            {
                self.reported.finding.error = earlier.reported.finding.error.take();
            }
            _ => {}
        }
    }

    pub(super) fn mark_gone(&mut self) {
        let reported = &mut self.reported;
        match (reported.outcome, reported.verdict) {
            (Fate::Left | Fate::Released | Fate::Lost, _) => return,
            (Fate::Kept, Verdict::Kept) => {
                reported.outcome = Fate::Lost;
                reported.finding.error = Some(Error::new(
                    ErrorKind::NotFound,
                    "it disappeared during the run",
                ));
            }
            _ => {
                reported.outcome = Fate::Deleted;
                reported.finding.error = None;
            }
        }
        reported.finding.blocked_by.clear();
        self.has_given_up = false;
    }

    pub(super) fn is_about(&self, resource: &Resource) -> bool {
        match (
            &self.resource,
            &self.reported.incarnation,
            &resource.incarnation,
        ) {
            (Some(known), ..) => known.is_same_as(resource),
            (None, Some(recorded), Some(seen)) => **recorded == **seen,
            _ => true,
        }
    }

    fn was_kept_whole(&self) -> bool {
        self.reported.verdict == Verdict::Kept
            && self.resource.as_ref().is_some_and(|it| !it.draining)
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(self.reported.outcome, Fate::Deleted | Fate::Released)
    }

    /// Whether the resource disappeared without a delete from this run.
    pub(super) fn has_vanished(&self) -> bool {
        self.reported.outcome == Fate::Deleted && !self.counts_as_deleted
    }

    pub(super) fn is_unfinished(&self) -> bool {
        matches!(
            self.reported.outcome,
            Fate::Blocked | Fate::Failed | Fate::TimedOut | Fate::Unfinished
        )
    }

    /// Whether the record still counts. A record of something that was done always counts. Any other record counts only
    /// if the last pass wrote it.
    pub(super) fn is_current(&self, passes: u32) -> bool {
        self.pass == passes
            || self.is_done()
            || self.reported.outcome == Fate::Lost
            || !self.reported.remedies.is_empty()
    }
}
