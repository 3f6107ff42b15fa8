//! What one pass hands to the next, so that a new listing restarts no delete, deadline or backoff.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use super::{Attempt, LaneIx, Next, Scheduler, State};
use crate::{
    model::{Error, Key, NodeIx, OwnerIx, Version},
    util::FastMap,
};

#[derive(Debug, Default)]
pub(crate) struct Carry {
    unfinished: FastMap<Key, Unfinished>,
    /// For each snapshot, its source and whether it is ready.
    pub(crate) snapshots: BTreeMap<Key, (Key, bool)>,
    /// How often each remedy has been applied to each resource.
    pub(super) remedy_tries: FastMap<(Key, String), usize>,
    /// How much of each owner's budget earlier passes used up.
    pub(super) owner_time: FastMap<OwnerIx, Duration>,
    /// How much of each owner's budget is used up, including this pass so far.
    pub(super) owner_time_now: FastMap<OwnerIx, Duration>,
}

#[derive(Debug)]
struct Unfinished {
    version: Version,
    attempt: Option<Box<Attempt>>,
    counts_as_deleted: bool,
    error: Option<Error>,
}

impl Scheduler<'_> {
    /// Takes up the attempt that an earlier pass began on this very resource. Says whether there was one.
    pub(super) fn resume(
        &mut self,
        node: NodeIx,
        lane: LaneIx,
        first: &Next,
        now: Instant,
    ) -> bool {
        // Most passes are the first, and even a futile removal has to read the key.
        if self.carry.unfinished.is_empty() {
            return false;
        }
        let Some(entry) = self.entry(node) else {
            return false;
        };
        let earlier = self.carry.unfinished.remove(&entry.resource.key);
        let Some(earlier) = earlier.filter(|it| it.version.matches(&entry.resource)) else {
            return false;
        };
        self.results.nodes[node].counts_as_deleted |= earlier.counts_as_deleted;
        let Some(mut attempt) = earlier.attempt else {
            return false;
        };
        self.results.nodes[node].error = earlier.error;
        let next = match first {
            Next::Change | Next::Check if attempt.accepted.is_some() && self.deletes(node) => {
                Next::Poll
            }
            _ => first.clone(),
        };
        let wake = attempt.wake.take().unwrap_or(now);
        attempt.lane = lane;
        attempt.leave_queue(now);
        self.attempts.insert(node, *attempt);
        self.schedule(node, next, wake.saturating_duration_since(now), now);
        true
    }

    pub(super) fn hand_on(&mut self, now: Instant) {
        for (ix, entry) in self.work.decision.relevant() {
            let node = NodeIx::from(ix);
            if self.results.nodes[node].state == State::Done {
                continue;
            }
            self.results.nodes[node].counts_as_deleted |=
                entry.is_ours() && self.goes_without_a_delete(ix);
            let attempt = self.suspend(node, now);
            let progress = &self.results.nodes[node];
            if attempt.is_some()
                || (progress.counts_as_deleted
                    && !self.carry.unfinished.contains_key(&entry.resource.key))
            {
                let unfinished = Unfinished {
                    version: Version::of(&entry.resource),
                    attempt,
                    counts_as_deleted: progress.counts_as_deleted,
                    error: progress.error.clone(),
                };
                self.carry
                    .unfinished
                    .insert(entry.resource.key.clone(), unfinished);
            }
        }
        self.carry
            .owner_time
            .extend(self.carry.owner_time_now.drain());
    }

    fn suspend(&mut self, node: NodeIx, now: Instant) -> Option<Box<Attempt>> {
        let attempt = self.attempts.get_mut(node)?;
        attempt.started?;
        // What the wait costs depends on `next`, so it is settled before that is reset.
        attempt.leave_queue(now);
        self.charge(node, now);
        let mut attempt = self.attempts.take(node)?;
        attempt.next = Next::Change;
        attempt.owner_clock_from = None;
        attempt.witness_rounds = 0;
        attempt.queued = Some(now);
        Some(Box::new(attempt))
    }
}
