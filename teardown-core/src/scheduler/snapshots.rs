//! Waits for a snapshot, which holds every delete that would destroy its source.

use std::time::Duration;

use tokio::time::Instant;

use super::{Next, Scheduler, State, answers::worth_waiting_for, pace};
use crate::{
    model::{NodeIx, Snapshot},
    report::{EventKind, Level},
};

/// The usual time for a snapshot, which paces its polls.
const ESTIMATE: Duration = Duration::from_secs(10);

impl Scheduler<'_> {
    pub(super) fn copied(&mut self, node: NodeIx, snapshot: Snapshot, now: Instant) {
        let Some(ix) = self.work.graph.subject(node) else {
            return;
        };
        let source = &self.work.decision.entries[ix].resource.key;
        let earlier = self
            .carry
            .snapshots
            .insert(snapshot.key.clone(), (source.clone(), snapshot.ready));
        if earlier.is_none_or(|(_, was_ready)| was_ready != snapshot.ready) {
            self.results.has_progressed = true;
            let event = EventKind::Snapshot {
                snapshot: snapshot.clone(),
            };
            self.emit(Level::Info, node, event);
        }
        if snapshot.ready {
            return self.finish(node, now);
        }
        let error = worth_waiting_for(format!("its snapshot, {}, is not ready", snapshot.key));
        let left = self.budget_left(node, now);
        if left.is_zero() {
            return self.give_up(node, State::TimedOut, error, now);
        }
        self.results.nodes[node].error = Some(error);
        let started = self.attempts.get(node).and_then(|it| it.started);
        let interval = pace::poll_interval(now - started.unwrap_or(now), ESTIMATE, Duration::ZERO);
        self.schedule(node, Next::Change, interval.min(left), now);
    }
}
