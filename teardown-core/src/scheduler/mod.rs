//! Works through one graph. It is a state machine that makes no call, and is told the time.
//!
//! **Input:** a [`Decision`] with its [`Graph`], what the last pass left in the [`Carry`], and
//! through [`Scheduler::handle`] the answers to its jobs.
//!
//! **Output:** [jobs](Scheduler::poll_jobs) to run, [events](Scheduler::poll_event) to report, a
//! [time](Scheduler::poll_timeout) to be woken at, and in the end the pass's [`Results`].
//!
//! **Invariants:**
//!
//! - A task starts when its last blocker has finished, and holds no slot while the cloud works.
//! - Every job that changes something has passed the [`Gate`], and says until when it may be sent.
//! - Every observation goes to the gate. Once that has closed, no job starts.
//! - Each attempt ends within its deadline, however many passes it takes.
//!
//! **Example.** `vm` uses `disk`, and takes 40 s to go.
//!
//! | Time | Job | Answer | Then |
//! |---|---|---|---|
//! | 0 s | delete `vm` | accepted | `vm` is polled |
//! | 40 s | observe `vm` | gone | `disk` is ready, but its facts are over 30 s old |
//! | 40 s | observe `disk` | present, and now marked keep | the gate closes, and the pass ends |
//!
//! The run then lists again, and the next decision keeps `disk`.

mod answers;
mod attempt;
mod batches;
mod budget;
mod carry;
mod errors;
mod holders;
mod job;
mod pace;
mod polls;
mod queues;
mod readings;
mod results;
mod snapshots;
#[cfg(test)]
mod tests;

use std::{cmp::Reverse, collections::VecDeque, time::Duration};

use tokio::time::Instant;

use attempt::{Attempt, Attempts, Next};
pub(crate) use carry::Carry;
pub(crate) use job::{Answer, Finished, Job, Operation, may_be_one_items_fault};
use queues::{LaneIx, Queues, Ranked, Read};
pub(crate) use results::{Progress, Results, State};

use crate::{
    graph::{EdgeKind, Graph, Task},
    model::{Kinds, NodeIx, Remedy, ResourceIx},
    ownership::{Decision, Disposition, Entry, FRESH_FOR, Gate, LinkType, Rules},
    report::{EventKind, Level},
    util::{FastMap, Seeds},
};

/// What a pass works on.
#[derive(Clone, Copy)]
pub(crate) struct Work<'a> {
    pub(crate) decision: &'a Decision,
    pub(crate) graph: &'a Graph,
    /// When the decision's listing ended.
    pub(crate) listed: Instant,
    pub(crate) kinds: &'a Kinds,
    pub(crate) rules: &'a Rules,
    pub(crate) remedies: &'a [Remedy],
    pub(crate) seeds: &'a Seeds,
}

pub(crate) struct Scheduler<'a> {
    work: Work<'a>,
    gate: Gate<'a>,
    carry: &'a mut Carry,
    waiting_for: Vec<u32>,
    ready: Vec<NodeIx>,
    attempts: Attempts,
    /// For each resource, the detaches and adoptions that would change it.
    helpers: FastMap<ResourceIx, Vec<NodeIx>>,
    queues: Queues,
    /// For each resource that is being read for others' sake, the nodes that wait for that.
    witnesses: FastMap<ResourceIx, Vec<NodeIx>>,
    /// The owner's budget used up before each node; empty where owners have none.
    owner_time_before: Vec<Duration>,
    /// How late a node that has slack may be without delaying the pass.
    slack: Duration,
    /// Jobs in flight, apart from those that only poll.
    busy_jobs: usize,
    credentials_refused_in_a_row: u32,
    wants_a_listing: bool,
    is_ending: bool,
    /// What has been started. A large pass starts so many at once that they are kept apart from other events.
    started: VecDeque<ResourceIx>,
    events: VecDeque<(Level, ResourceIx, EventKind)>,
    results: Results,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(work: Work<'a>, carry: &'a mut Carry) -> Self {
        let graph = work.graph;
        let waiting_for = graph.in_degrees();
        let budgets = work
            .rules
            .options()
            .owner_deadline
            .map_or(0, |_| graph.len());
        let mut helpers: FastMap<_, Vec<_>> = FastMap::default();
        for helper in graph.helpers() {
            if let Some(subject) = graph.subject(helper) {
                helpers.entry(subject).or_default().push(helper);
            }
        }
        Self {
            work,
            helpers,
            gate: Gate::new(work.decision, work.rules, work.kinds, work.listed),
            carry,
            ready: graph
                .nodes()
                .filter(|&node| waiting_for[node] == 0)
                .collect(),
            waiting_for,
            attempts: Attempts::new(graph.len()),
            queues: Queues::new(work.decision, work.kinds),
            witnesses: FastMap::default(),
            owner_time_before: vec![Duration::ZERO; budgets],
            slack: graph.slack(),
            busy_jobs: 0,
            credentials_refused_in_a_row: 0,
            wants_a_listing: false,
            is_ending: false,
            started: VecDeque::new(),
            events: VecDeque::new(),
            results: Results::new(graph.len()),
        }
    }

    /// Everything that can start now, longest remaining path first.
    pub(crate) fn poll_jobs(&mut self, now: Instant) -> Vec<Job> {
        let mut jobs = Vec::new();
        if self.is_ending() {
            return jobs;
        }
        for node in self.queues.take_due(now) {
            self.enqueue(node, now);
        }
        loop {
            while let Some(node) = self.ready.pop() {
                self.activate(node, now);
            }
            let Some(lane) = self.queues.next_woken() else {
                break;
            };
            self.start_changes(lane, now, &mut jobs);
            self.start_observations(lane, now, &mut jobs);
        }
        // What needs a listing does not wait for slow deletes: the next pass goes on polling them.
        if self.wants_a_listing && self.busy_jobs == 0 && now >= self.work.listed + FRESH_FOR {
            self.is_ending = true;
        }
        jobs.sort_by_key(|job| Reverse(job.remaining));
        jobs
    }

    pub(crate) fn poll_event(&mut self) -> Option<(Level, ResourceIx, EventKind)> {
        let started = || Some((Level::Debug, self.started.pop_front()?, EventKind::Started));
        self.events.pop_front().or_else(started)
    }

    /// When to ask for jobs again. If there is no such time and no job is in flight, the pass is over.
    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        self.queues.next_timer().filter(|_| !self.is_ending())
    }

    /// Whether the pass only awaits its jobs in flight. Their changes that are not yet sent must be withdrawn.
    pub(crate) fn is_ending(&self) -> bool {
        self.is_ending || self.gate.is_closed()
    }

    /// Whether a delete of this pass has taken effect, or may have.
    pub(crate) fn has_deleted(&self) -> bool {
        self.results.has_deleted
    }

    pub(crate) fn into_results(mut self, now: Instant) -> Results {
        self.results.was_cut_short |= self.is_ending();
        self.hand_on(now);
        self.results.contradictions = self.gate.into_contradictions();
        self.results
    }

    fn activate(&mut self, node: NodeIx, now: Instant) {
        if self.work.graph.task(node) == Task::Untouched {
            return;
        }
        let Some(ix) = self.work.graph.subject(node) else {
            return self.finish(node, now);
        };
        let lane = self.queues.lane_of(ix);
        self.results.nodes[node].state = State::Active;
        let first = self.first_step(node, ix);
        if self.resume(node, lane, &first, now) {
            return;
        }
        // Most nodes first wait in a queue, and a large graph has no room for all their attempts at once.
        match first {
            Next::Change => self.queue_change(node, lane, false),
            Next::Check => {
                let lane = self.queues.wake(lane);
                lane.checking += 1;
                lane.to_observe.push_back(Read::Own(node));
            }
            _ => {
                self.attempt_mut(node, lane, Next::Change).accepted =
                    (first == Next::Poll).then_some(now);
                self.schedule(node, first, Duration::ZERO, now);
            }
        }
    }

    fn first_step(&self, node: NodeIx, ix: ResourceIx) -> Next {
        let entry = &self.work.decision.entries[ix];
        if self.work.graph.task(node) != Task::Resource || entry.disposition == Disposition::Release
        {
            return Next::Change;
        }
        let obstacle = entry
            .resource
            .obstacle
            .as_ref()
            .filter(|_| self.deletes(node));
        if let Some(remedy) = obstacle.and_then(|it| self.allowed_remedy(ix, it)) {
            Next::Remedy(remedy)
        } else if entry.resource.draining {
            Next::Poll
        } else if self
            .work
            .graph
            .before(node)
            .any(|(_, kind)| kind == EdgeKind::Cascade)
        {
            Next::Check
        } else {
            Next::Change
        }
    }

    /// The node's attempt, which begins with `first` if it is new.
    fn attempt_mut(&mut self, node: NodeIx, lane: LaneIx, first: Next) -> &mut Attempt {
        self.attempts
            .get_or_insert(node, || Attempt::new(lane, first))
    }

    /// Sets what a node does next, and when.
    fn schedule(&mut self, node: NodeIx, next: Next, delay: Duration, now: Instant) {
        self.set_next(node, next);
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        if delay.is_zero() {
            return self.enqueue(node, now);
        }
        let wake = now + delay;
        attempt.wake = Some(wake);
        match attempt.next {
            Next::Poll => self.queues.set_poll(node, attempt.lane, wake),
            _ => self.queues.set_timer(node, wake),
        }
    }

    fn set_next(&mut self, node: NodeIx, next: Next) {
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        let lane = self.queues.wake(attempt.lane);
        lane.checking += usize::from(next.is_check());
        lane.checking -= usize::from(attempt.next.is_check());
        attempt.next = next;
    }

    fn enqueue(&mut self, node: NodeIx, now: Instant) {
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        attempt.wake = None;
        attempt.queued.get_or_insert(now);
        let lane = attempt.lane;
        if attempt.next == Next::Poll {
            return self.queues.wake(lane).polls.add_due(node);
        }
        if attempt.next == Next::Check {
            return self.queues.wake(lane).to_observe.push_back(Read::Own(node));
        }
        let read_at = self
            .work
            .graph
            .subject(node)
            .map(|ix| self.gate.newest(ix).1);
        self.queue_change(node, lane, read_at > Some(self.work.listed));
    }

    fn queue_change(&mut self, node: NodeIx, lane: LaneIx, was_read: bool) {
        let remaining = self.work.graph.forecast[node].remaining;
        self.queues.wake(lane).to_change.push(Ranked {
            was_read,
            remaining,
            node: Reverse(node),
        });
    }

    /// Leaves a node to the next pass, which judges it on a new listing.
    fn defer(&mut self, node: NodeIx) {
        self.set_next(node, Next::Change);
        self.results.nodes[node].state = State::Deferred;
        self.wants_a_listing = true;
    }

    /// Ends a node's attempt, and returns how long it was worked on.
    fn end(&mut self, node: NodeIx, state: State, now: Instant) -> Duration {
        self.set_next(node, Next::Change);
        self.charge(node, now);
        self.results.nodes[node].state = state;
        let started = self.attempts.take(node).and_then(|attempt| attempt.started);
        started.map_or(Duration::ZERO, |started| now - started)
    }

    fn finish(&mut self, node: NodeIx, now: Instant) {
        let took = self.end(node, State::Done, now);
        self.results.nodes[node].error = None;
        if let Some(ix) = self.work.graph.resource(node) {
            self.results.has_progressed = true;
            let event = if self.is_release(node) {
                EventKind::Released
            } else {
                self.gate.gone(ix);
                if self.results.nodes[node].counts_as_deleted || self.goes_without_a_delete(ix) {
                    self.results.nodes[node].counts_as_deleted = true;
                    self.results.has_deleted = true;
                    self.announce_detachments(node, ix);
                    EventKind::Deleted { took }
                } else {
                    EventKind::Vanished
                }
            };
            self.emit(Level::Info, node, event);
        } else if let Task::Detach { from, to } = self.work.graph.task(node) {
            self.gate.detached(from, to, now);
        }
        let learnt = self
            .results
            .learnt_edges
            .get(&node)
            .into_iter()
            .flatten()
            .copied();
        for next in self.work.graph.after(node).chain(learnt) {
            self.waiting_for[next] -= 1;
            if self.waiting_for[next] == 0 {
                self.ready.push(next);
            }
        }
    }

    fn announce_detachments(&mut self, node: NodeIx, ix: ResourceIx) {
        let decision = self.work.decision;
        for other in decision
            .detached_by(&decision.entries[ix].resource)
            .cloned()
        {
            self.emit(Level::Info, node, EventKind::Detached { other });
        }
    }

    /// Whether a resource of ours was going already, or may go with something that this pass has deleted.
    fn goes_without_a_delete(&self, ix: ResourceIx) -> bool {
        let decision = self.work.decision;
        let takers = decision
            .links
            .to(ix, LinkType::TakesAlong)
            .iter()
            .map(|edge| edge.other());
        let mut causes = takers.chain(decision.evidence_of(ix));
        let entry = &decision.entries[ix];
        (entry.resource.draining && entry.is_ours())
            || causes.any(|it| self.results.nodes[NodeIx::from(it)].counts_as_deleted)
    }

    /// Whether a finished resource needed no delete of its own, since what takes it along has gone.
    pub(crate) fn was_taken_along(&self, ix: ResourceIx) -> bool {
        let progress = |ix: ResourceIx| &self.results.nodes[NodeIx::from(ix)];
        let mut takers = self.work.decision.links.to(ix, LinkType::TakesAlong).iter();
        let was_deleted =
            |it: ResourceIx| self.deletes(it.into()) && progress(it).state == State::Done;
        progress(ix).attempts == 0 && takers.any(|it| was_deleted(it.other()))
    }

    /// The entry of a node that is a resource.
    fn entry(&self, node: NodeIx) -> Option<&'a Entry> {
        self.work
            .graph
            .resource(node)
            .map(|ix| &self.work.decision.entries[ix])
    }

    fn deletes(&self, node: NodeIx) -> bool {
        self.entry(node)
            .is_some_and(|it| it.disposition == Disposition::Delete)
    }

    fn is_release(&self, node: NodeIx) -> bool {
        self.entry(node)
            .is_some_and(|it| it.disposition == Disposition::Release)
    }

    fn is_awaited(&self, node: NodeIx) -> bool {
        self.entry(node)
            .is_some_and(|it| it.disposition == Disposition::Await)
    }

    fn emit(&mut self, level: Level, node: NodeIx, kind: EventKind) {
        if let Some(ix) = self.work.graph.subject(node) {
            self.events.push_back((level, ix, kind));
        }
    }
}
