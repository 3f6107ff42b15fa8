//! Gets the readings that the gate asks for, and gives it every observation.

use std::time::Duration;

use tokio::time::Instant;

use super::{Next, Read, Scheduler};
use crate::{
    model::{Error, ErrorKind, NodeIx, Observation, Resource, ResourceIx, Result},
    ownership::{Clearance, News},
};

/// If a change's readings go stale this often before all are in, a listing is the quicker way.
const WITNESS_ROUNDS: u8 = 3;

impl Scheduler<'_> {
    /// Does what the gate wants done before a node's change.
    pub(super) fn clear_the_way(&mut self, node: NodeIx, clearance: Clearance, now: Instant) {
        let own = self.work.graph.resource(node);
        match clearance {
            Clearance::Gone => self.finish(node, now),
            // If the resource has gone, nothing else needs reading.
            Clearance::AfterReading(stale) if own.is_some_and(|ix| stale.contains(&ix)) => {
                self.schedule(node, Next::Check, Duration::ZERO, now);
            }
            Clearance::AfterReading(stale) => self.call_witnesses(node, stale, now),
            Clearance::AfterListing | Clearance::Until(_) => self.wait_for_a_listing(node),
        }
    }

    pub(super) fn wait_for_a_listing(&mut self, node: NodeIx) {
        self.results.was_cut_short = true;
        self.defer(node);
    }

    fn call_witnesses(&mut self, node: NodeIx, witnesses: Vec<ResourceIx>, now: Instant) {
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        if attempt.witness_rounds == WITNESS_ROUNDS {
            return self.wait_for_a_listing(node);
        }
        attempt.witness_rounds += 1;
        attempt.queued.get_or_insert(now);
        self.set_next(node, Next::Witnesses(witnesses.len() as u32));
        for ix in witnesses {
            let waiting = self.witnesses.entry(ix).or_default();
            waiting.push(node);
            if waiting.len() == 1 {
                let lane = self.queues.lane_of(ix);
                self.queues
                    .wake(lane)
                    .to_observe
                    .push_back(Read::Witness(ix));
            }
        }
    }

    pub(super) fn witnessed(
        &mut self,
        ix: ResourceIx,
        observation: Result<Observation>,
        now: Instant,
    ) {
        match observation {
            Ok(Observation::Gone) => self.gate.gone(ix),
            Ok(Observation::Deleting(_)) => {
                self.gate.going(ix);
                self.gate.unreadable(ix);
            }
            Ok(Observation::Present(fresh)) => {
                self.gate.read(ix, *fresh, now);
            }
            Ok(Observation::Failed(_)) | Err(_) => self.gate.unreadable(ix),
        }
        for node in self.witnesses.remove(&ix).unwrap_or_default() {
            match self.attempts.get_mut(node).map(|attempt| &mut attempt.next) {
                Some(Next::Witnesses(left @ 2..)) => *left -= 1,
                _ => self.schedule(node, self.change_after_reading(node), Duration::ZERO, now),
            }
        }
    }

    /// A remedy if the newest reading calls for one, and otherwise the node's own change.
    fn change_after_reading(&self, node: NodeIx) -> Next {
        let deleted = self
            .work
            .graph
            .resource(node)
            .filter(|_| self.deletes(node));
        let remedy = deleted
            .and_then(|ix| self.allowed_remedy(ix, self.gate.newest(ix).0.obstacle.as_ref()?));
        remedy.map_or(Next::Change, Next::Remedy)
    }

    /// Takes in what a node saw of its own resource.
    pub(super) fn observed(
        &mut self,
        node: NodeIx,
        ix: ResourceIx,
        observation: Observation,
        now: Instant,
    ) {
        let is_check = self
            .attempts
            .get(node)
            .is_some_and(|it| it.next == Next::Check);
        match observation {
            Observation::Gone => self.finish(node, now),
            Observation::Present(fresh) => self.still_present(node, ix, *fresh, now),
            Observation::Deleting(_) | Observation::Failed(_) if self.is_release(node) => {
                self.wait_for_a_listing(node)
            }
            Observation::Deleting(detail) => self.keep_polling(node, detail, now),
            Observation::Failed(error) => {
                if is_check {
                    self.gate.unreadable(ix);
                }
                self.refused(node, error, now);
            }
        }
    }

    fn still_present(&mut self, node: NodeIx, ix: ResourceIx, fresh: Resource, now: Instant) {
        let obstacle = fresh.obstacle.clone().filter(|_| self.deletes(node));
        let news = self.gate.read(ix, fresh, now);
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        attempt.token = None;
        let was_accepted = attempt.accepted.take().is_some();
        if news == News::Replaced {
            // Our resource is gone. The next listing judges the new one that has its name.
            self.finish(node, now);
        } else if news == News::Changed || self.is_awaited(node) {
            self.wait_for_a_listing(node);
        } else if let Some(obstacle) = obstacle {
            self.refused(node, obstacle, now);
        } else if was_accepted {
            let error = Error::new(
                ErrorKind::Transient,
                "it is still there, and no longer being deleted",
            );
            self.retry(node, error, Next::Change, now);
        } else {
            self.schedule(node, Next::Change, Duration::ZERO, now);
        }
    }
}
