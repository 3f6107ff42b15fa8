//! How much longer a resource may be tried.
//!
//! An owner's budget is charged along its chains of resources, so queueing behind other owners costs it nothing.

use std::time::Duration;

use tokio::time::Instant;

use super::Scheduler;

impl Scheduler<'_> {
    pub(super) fn budget_left(&self, node: u32, now: Instant) -> Duration {
        let settings = &self.door.settings;
        if settings.wait_for_blockers {
            return Duration::MAX;
        }
        let since = self.active[node as usize]
            .as_ref()
            .and_then(|active| active.since)
            .unwrap_or(now);
        let own = settings
            .limits
            .resource_deadline
            .saturating_sub(now - since);
        settings.owner_deadline.map_or(own, |deadline| {
            own.min(deadline.saturating_sub(self.spent(node, now)))
        })
    }

    /// By this node and the longest chain of its owner's before it, in this pass and earlier ones.
    fn spent(&self, node: u32, now: Instant) -> Duration {
        let charged = self.active[node as usize]
            .as_ref()
            .and_then(|active| active.charged);
        let earlier = self
            .owner_of(node)
            .and_then(|owner| self.earlier.get(&owner))
            .copied()
            .unwrap_or_default();
        self.chains[node as usize].max(earlier) + charged.map_or(Duration::ZERO, |from| now - from)
    }

    /// Closes a node's account, and hands it on to what waits for it.
    pub(super) fn charge(&mut self, node: u32, now: Instant) {
        if self.chains.is_empty() {
            return;
        }
        let (spent, owner) = (self.spent(node, now), self.owner_of(node));
        self.chains[node as usize] = spent;
        for (next, _) in self.graph.after(node) {
            if owner
                .zip(self.owner_of(next))
                .is_none_or(|(this, that)| this == that)
            {
                self.chains[next as usize] = self.chains[next as usize].max(spent);
            }
        }
        if let Some(owner) = owner {
            let longest = self.results.spent.entry(owner).or_default();
            *longest = spent.max(*longest);
        }
    }

    fn owner_of(&self, node: u32) -> Option<u32> {
        self.decision
            .items
            .get(self.graph.subject(node) as usize)?
            .standing
            .owner
    }
}
