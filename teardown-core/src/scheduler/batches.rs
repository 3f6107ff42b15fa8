//! Forms jobs from a lane's queues, as far as its slots allow. Every change passes the gate here.

use tokio::time::Instant;

use super::{Job, LaneIx, Next, Operation, Read, Scheduler, job::Members};
use crate::{
    graph::{Millis, Task},
    model::{Item, NodeIx, ResourceIx},
    ownership::{Change, Clearance},
};

/// Nodes that will share one job.
struct Batch {
    operation: Operation,
    nodes: Vec<NodeIx>,
    room: usize,
    valid_until: Option<Instant>,
}

impl Scheduler<'_> {
    pub(super) fn start_changes(&mut self, lane_ix: LaneIx, now: Instant, jobs: &mut Vec<Job>) {
        let mut open: Option<Batch> = None;
        while let Some(node) = self.next_to_change(lane_ix) {
            let (operation, change) = self.operation_of(node);
            let valid_until = match change.map(|change| self.gate.check(change, now)) {
                None => None,
                Some(Clearance::Until(time)) => Some(time),
                Some(Clearance::AfterReading(_)) if self.has_enough_checks(lane_ix) => break,
                Some(obstruction) => {
                    self.queues.lane(lane_ix).to_change.pop();
                    self.attempt_mut(node, lane_ix, Next::Change);
                    self.clear_the_way(node, obstruction, now);
                    continue;
                }
            };
            let room = self.room_beside(node, lane_ix, &operation);
            if let Some(full) = open.take_if(|batch| batch.nodes.len() >= batch.room.min(room)) {
                jobs.push(self.job_of(full, lane_ix, now));
                continue;
            }
            self.queues.lane(lane_ix).to_change.pop();
            let batch = open.get_or_insert(Batch {
                operation,
                nodes: Vec::new(),
                room,
                valid_until,
            });
            batch.nodes.push(node);
            batch.room = batch.room.min(room);
            batch.valid_until = batch.valid_until.min(valid_until);
            if let Some(full) = open.take_if(|batch| batch.nodes.len() >= batch.room) {
                jobs.push(self.job_of(full, lane_ix, now));
            }
        }
        if let Some(batch) = open {
            jobs.push(self.job_of(batch, lane_ix, now));
        }
    }

    fn next_to_change(&mut self, lane: LaneIx) -> Option<NodeIx> {
        let lane = self.queues.lane(lane);
        let first = lane
            .to_change
            .peek()
            .filter(|_| lane.changing < lane.kind.concurrency)?;
        Some(first.node.0)
    }

    /// More readings than the lane can act on would go stale in its queue.
    fn has_enough_checks(&mut self, lane: LaneIx) -> bool {
        let lane = self.queues.lane(lane);
        lane.checking >= lane.kind.observe_batch.max(lane.kind.concurrency)
    }

    /// The size of the largest job that this node may be part of.
    fn room_beside(&mut self, node: NodeIx, lane: LaneIx, operation: &Operation) -> usize {
        if *operation != Operation::Delete {
            return 1;
        }
        let own = self
            .attempts
            .get(node)
            .map_or(usize::MAX, |it| it.largest_batch as usize);
        own.min(self.queues.lane(lane).kind.delete_batch)
    }

    /// What a queued node asks of the provider, and the change that this makes.
    fn operation_of(&self, node: NodeIx) -> (Operation, Option<Change>) {
        let own = self.work.graph.resource(node);
        let next = self.attempts.get(node).map(|attempt| &attempt.next);
        match (self.work.graph.task(node), next) {
            (Task::Detach { from, to }, _) => {
                let detached = self.gate.newest(to).0.clone();
                (
                    Operation::Detach(detached),
                    Some(Change::Detach { from, to }),
                )
            }
            (Task::Adopt(ix), _) => (Operation::Adopt, Some(Change::Retag(ix))),
            (Task::Snapshot(ix), _) => (Operation::Snapshot, Some(Change::Retag(ix))),
            (_, Some(Next::FindHolders(refusal))) => {
                (Operation::FindHolders(refusal.clone()), None)
            }
            (_, Some(Next::Remedy(remedy))) => {
                (Operation::Remedy(remedy.clone()), own.map(Change::Delete))
            }
            _ if self.is_release(node) => (Operation::Release, own.map(Change::Retag)),
            _ => (Operation::Delete, own.map(Change::Delete)),
        }
    }

    fn job_of(&mut self, batch: Batch, lane: LaneIx, now: Instant) -> Job {
        self.queues.lane(lane).changing += 1;
        self.busy_jobs += 1;
        let mut items = Vec::with_capacity(batch.nodes.len());
        for &node in &batch.nodes {
            self.attempt_mut(node, lane, Next::Change).witness_rounds = 0;
            if matches!(batch.operation, Operation::Delete | Operation::Release) {
                self.results.nodes[node].attempts += 1;
            }
            items.extend(self.enter_job(node, now));
        }
        Job {
            operation: batch.operation,
            items,
            valid_until: batch.valid_until,
            remaining: self.work.graph.forecast[batch.nodes[0]].remaining,
            members: Members::Nodes(batch.nodes),
            lane,
            polls: 0,
        }
    }

    pub(super) fn start_observations(
        &mut self,
        lane_ix: LaneIx,
        now: Instant,
        jobs: &mut Vec<Job>,
    ) {
        loop {
            let lane = self.queues.lane(lane_ix);
            let size = lane.kind.observe_batch;
            // While one batch is out, the next fills up.
            let least = if lane.observing == 0 { 1 } else { size };
            let ready = lane.to_observe.len() + lane.polls.ready();
            if ready < least || lane.observing >= lane.kind.concurrency {
                return;
            }
            // Checks go first, but a long queue of them must leave one slot to the polls.
            let is_polls_turn =
                lane.observing > 0 && lane.to_observe.len() >= size && lane.polls.are_waiting();
            let checks = if is_polls_turn {
                0
            } else {
                lane.to_observe.len().min(size)
            };
            lane.observing += 1;
            let mut reads: Vec<Read> = lane.to_observe.drain(..checks).collect();
            let polls = self.queues.send_polls(lane_ix, size - checks);
            reads.extend(polls.iter().copied().map(Read::Own));
            self.busy_jobs += usize::from(checks > 0);
            jobs.push(self.observation_of(reads, polls.len(), lane_ix, now));
        }
    }

    fn observation_of(
        &mut self,
        reads: Vec<Read>,
        polls: usize,
        lane: LaneIx,
        now: Instant,
    ) -> Job {
        let mut items = Vec::with_capacity(reads.len());
        let mut remaining = Millis::default();
        for &read in &reads {
            let node = match read {
                Read::Own(node) => {
                    self.attempt_mut(node, lane, Next::Check);
                    items.extend(self.enter_job(node, now));
                    node
                }
                Read::Witness(ix) => {
                    items.push(self.item(ix, None));
                    ix.into()
                }
            };
            remaining = remaining.max(self.work.graph.forecast[node].remaining);
        }
        Job {
            operation: Operation::Observe,
            items,
            valid_until: None,
            members: Members::Reads(reads),
            lane,
            remaining,
            polls,
        }
    }

    /// Starts a node's clocks, and gives its item.
    fn enter_job(&mut self, node: NodeIx, now: Instant) -> Option<Item> {
        let attempt = self.attempts.get_mut(node)?;
        let token = attempt.token.as_deref().cloned();
        if attempt.begin_job(now) && self.work.graph.task(node) == Task::Resource {
            self.started.extend(self.work.graph.resource(node));
        }
        Some(self.item(self.work.graph.subject(node)?, token))
    }

    fn item(&self, ix: ResourceIx, token: Option<String>) -> Item {
        let owner = self.work.decision.entries[ix].ownership.owner;
        let owner = owner.map(|owner| self.work.rules.owner(owner).clone());
        let terms = owner.as_ref().map_or(&[][..], |it| it.terms());
        Item {
            resource: self.gate.newest(ix).0.clone(),
            term: self.work.decision.term_of_evidence(ix, terms).unwrap_or(0),
            owner,
            token,
        }
    }
}
