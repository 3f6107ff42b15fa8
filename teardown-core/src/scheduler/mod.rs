//! Works through one graph: a state machine without I/O, which is told the time.
//!
//! [`Scheduler::next_jobs`] gives out work, and [`Scheduler::handle`] takes the answers. A resource
//! starts when its last blocker is gone, and holds no slot while it waits for the cloud.
//!
//! Known weakness: ownership is only ever judged on a whole listing. So a resource that meets an
//! unlisted holder, or whose tags change, is deferred until the rest of the graph has ended.

mod active;
mod answers;
mod batches;
mod budget;
mod driver;
mod job;
mod pace;
mod queues;
mod refusals;

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use tokio::time::Instant;

use active::{Active, Next};
pub(crate) use driver::drive;
use job::Job;
pub(crate) use job::{Answer, Operation, answer_each};
use queues::{Queues, Ranked};

use crate::{
    AppliedRemedy, Error, EventKind, Level, Resource,
    calls::Door,
    graph::{Graph, Order, Task},
    ownership::{Decision, Intent, Judged},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    /// For its blockers.
    #[default]
    Waiting,
    Active,
    Done,
    Failed,
    TimedOut,
    /// To be judged again on a new listing.
    Deferred,
}

/// How a node fared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) state: State,
    pub(crate) attempts: u32,
    pub(crate) error: Option<Error>,
}

/// What one pass leaves behind.
#[derive(Debug, Default)]
pub(crate) struct Results {
    pub(crate) nodes: Vec<Progress>,
    pub(crate) remedies: HashMap<u32, Vec<AppliedRemedy>>,
    /// Holders that refusals revealed, each linked to what it holds.
    pub(crate) learnt: Vec<Resource>,
    /// How much of each owner's budget is used up, where owners have one.
    pub(crate) spent: HashMap<u32, Duration>,
}

pub(crate) struct Scheduler<'a> {
    door: &'a Door,
    decision: &'a mut Decision,
    graph: &'a mut Graph,
    listed: Instant,
    waiting_for: Vec<u32>,
    active: Vec<Option<Box<Active>>>,
    ready: Vec<u32>,
    queues: Queues,
    /// The owner's budget used up before each node; empty where owners have none.
    chains: Vec<Duration>,
    earlier: &'a HashMap<u32, Duration>,
    results: Results,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(
        door: &'a Door,
        decision: &'a mut Decision,
        graph: &'a mut Graph,
        listed: Instant,
        earlier: &'a HashMap<u32, Duration>,
    ) -> Self {
        let waiting_for = graph.in_degrees();
        let ready = (0..graph.len() as u32)
            .filter(|&node| waiting_for[node as usize] == 0)
            .collect();
        let results = Results {
            nodes: vec![Progress::default(); graph.len()],
            ..Results::default()
        };
        let active = std::iter::repeat_with(|| None).take(graph.len()).collect();
        let chains = vec![Duration::ZERO; door.settings.owner_deadline.map_or(0, |_| graph.len())];
        Self {
            door,
            decision,
            graph,
            listed,
            waiting_for,
            active,
            ready,
            queues: Queues::default(),
            chains,
            earlier,
            results,
        }
    }

    pub(crate) fn into_results(self) -> Results {
        self.results
    }

    fn next_timer(&self) -> Option<Instant> {
        self.queues.timers.first().map(|&(at, _)| at)
    }

    /// Everything that can start now, longest remaining path first.
    fn next_jobs(&mut self, now: Instant) -> Vec<Job> {
        while let Some(node) = self.ready.pop() {
            self.activate(node, now);
        }
        while let Some(&(_, node)) = self.queues.timers.first().filter(|&&(at, _)| at <= now) {
            self.cancel_timer(node);
            self.enqueue(node, now);
        }
        let mut jobs = Vec::new();
        while let Some(lane) = self.queues.next_woken() {
            self.start_changes(lane, now, &mut jobs);
            self.start_observations(lane, now, &mut jobs);
        }
        jobs.sort_by_key(|job| Reverse(self.remaining(job.nodes[0])));
        jobs
    }

    fn activate(&mut self, node: u32, now: Instant) {
        let task = self.graph.task(node);
        match task {
            Task::None => return,
            Task::Barrier => return self.finish(node, now),
            Task::Resource | Task::Detach { .. } | Task::Adopt(_) => {}
        }
        let item = &self.decision.items[self.graph.subject(node) as usize];
        let lane = self
            .queues
            .lane_for(&item.resource.key, &*self.door.provider);
        let remedy = item
            .resource
            .obstacle
            .as_ref()
            .and_then(|obstacle| self.allowed_remedy(node, obstacle));
        let next = match remedy {
            _ if task != Task::Resource || item.intent == Intent::Release => Next::Change,
            Some(remedy) if item.intent == Intent::Delete => Next::Remedy(remedy),
            _ if item.resource.draining => Next::Poll,
            _ if self
                .graph
                .before(node)
                .any(|(_, order)| order == Order::Along) =>
            {
                Next::Check
            }
            _ => Next::Change,
        };
        if next == Next::Check {
            self.queues.wake(lane).checking += 1;
        }
        self.results.nodes[node as usize].state = State::Active;
        // Most nodes first wait in a queue, and a large graph has no room for all their records at once.
        if !matches!(next, Next::Change | Next::Check) {
            self.awaken(node, lane, next.clone()).accepted = (next == Next::Poll).then_some(now);
        }
        self.join_queue(
            node,
            lane,
            matches!(next, Next::Check | Next::Poll),
            now - self.listed,
        );
    }

    /// The node's record, which begins with `first` if it is new.
    fn awaken(&mut self, node: u32, lane: u32, first: Next) -> &mut Active {
        self.active[node as usize]
            .get_or_insert_with(|| Box::new(Active::new(lane, first, self.listed)))
    }

    fn enqueue(&mut self, node: u32, now: Instant) {
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        active.queued.get_or_insert(now);
        let (lane, observes, age) = (
            active.lane,
            matches!(active.next, Next::Check | Next::Poll),
            now - active.seen,
        );
        self.join_queue(node, lane, observes, age);
    }

    fn join_queue(&mut self, node: u32, lane: u32, observes: bool, age_of_tags: Duration) {
        let rank = Ranked {
            fresh: age_of_tags < pace::FRESH_FOR,
            remaining: self.remaining(node),
            node: Reverse(node),
        };
        let lane = self.queues.wake(lane);
        if observes {
            lane.to_observe.push_back(node)
        } else {
            lane.to_change.push(rank)
        }
    }

    /// Sets what a node does next, and when.
    fn schedule(&mut self, node: u32, next: Next, delay: Duration, now: Instant) {
        self.set_next(node, next);
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        if delay.is_zero() {
            return self.enqueue(node, now);
        }
        active.wake = Some(now + delay);
        self.queues.timers.insert((now + delay, node));
        if active.next == Next::Poll {
            self.queues.lanes[active.lane as usize]
                .polling
                .insert((now + delay, node));
        }
    }

    fn set_next(&mut self, node: u32, next: Next) {
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        let lane = &mut self.queues.lanes[active.lane as usize];
        lane.checking = lane.checking + usize::from(next == Next::Check)
            - usize::from(active.next == Next::Check);
        active.next = next;
    }

    fn cancel_timer(&mut self, node: u32) {
        if let Some(active) = &mut self.active[node as usize]
            && let Some(at) = active.wake.take()
        {
            self.queues.timers.remove(&(at, node));
            self.queues.lanes[active.lane as usize]
                .polling
                .remove(&(at, node));
        }
    }

    /// Takes a node out of play, and returns how long it was worked on.
    fn end(&mut self, node: u32, state: State, now: Instant) -> Duration {
        self.set_next(node, Next::Change);
        self.charge(node, now);
        self.results.nodes[node as usize].state = state;
        self.active[node as usize]
            .take()
            .and_then(|active| active.started)
            .map_or(Duration::ZERO, |start| now - start)
    }

    fn finish(&mut self, node: u32, now: Instant) {
        let took = self.end(node, State::Done, now);
        self.results.nodes[node as usize].error = None;
        if self.graph.task(node) == Task::Resource {
            let released = self.item(node).intent == Intent::Release;
            self.emit(Level::Info, node, || {
                if released {
                    EventKind::Released
                } else {
                    EventKind::Deleted { took }
                }
            });
        }
        for (next, _) in self.graph.after(node) {
            self.waiting_for[next as usize] -= 1;
            if self.waiting_for[next as usize] == 0 {
                self.ready.push(next);
            }
        }
    }

    fn item(&self, node: u32) -> &Judged {
        &self.decision.items[self.graph.subject(node) as usize]
    }

    fn remaining(&self, node: u32) -> Duration {
        self.graph.forecast[node as usize].remaining
    }

    fn emit(&self, level: Level, node: u32, kind: impl FnOnce() -> EventKind) {
        self.door
            .events
            .emit(level, Some(&self.item(node).resource), kind);
    }
}
