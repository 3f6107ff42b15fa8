//! How much longer a resource may be tried.
//!
//! An owner's budget is charged along its chains of resources, so queueing behind other owners costs it nothing.

use std::time::Duration;

use tokio::time::Instant;

use super::Scheduler;
use crate::model::{NodeIx, OwnerIx};

impl Scheduler<'_> {
    pub(super) fn budget_left(&self, node: NodeIx, now: Instant) -> Duration {
        let options = self.work.rules.options();
        if options.wait_for_blockers {
            return Duration::MAX;
        }
        let from = self.attempts.get(node).and_then(|it| it.deadline_from);
        let own = options
            .limits
            .resource_deadline
            .saturating_sub(now - from.unwrap_or(now));
        match options.owner_deadline {
            Some(deadline) => own.min(deadline.saturating_sub(self.owner_time(node, now))),
            None => own,
        }
    }

    /// The time used by this node and the longest chain of its owner's before it, in this pass and earlier ones.
    fn owner_time(&self, node: NodeIx, now: Instant) -> Duration {
        let from = self.attempts.get(node).and_then(|it| it.owner_clock_from);
        let earlier = self
            .owner_of(node)
            .and_then(|owner| self.carry.owner_time.get(&owner));
        let before = self.owner_time_before[node].max(earlier.copied().unwrap_or_default());
        before + (now - from.unwrap_or(now))
    }

    /// Passes the time that a node has used on to the nodes that wait for it.
    pub(super) fn charge(&mut self, node: NodeIx, now: Instant) {
        if self.owner_time_before.is_empty() {
            return;
        }
        let spent = self.owner_time(node, now);
        let owner = self.owner_of(node);
        self.owner_time_before[node] = spent;
        let learnt = self
            .results
            .learnt_edges
            .get(&node)
            .into_iter()
            .flatten()
            .copied();
        for next in self.work.graph.after(node).chain(learnt) {
            if owner
                .zip(self.owner_of(next))
                .is_none_or(|(this, that)| this == that)
            {
                self.owner_time_before[next] = self.owner_time_before[next].max(spent);
            }
        }
        if let Some(owner) = owner {
            let longest = self.carry.owner_time_now.entry(owner).or_default();
            *longest = spent.max(*longest);
        }
    }

    fn owner_of(&self, node: NodeIx) -> Option<OwnerIx> {
        self.work.decision.entries[self.work.graph.subject(node)?]
            .ownership
            .owner
    }
}
