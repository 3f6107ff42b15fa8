//! Decides which node goes next, with timers and a lane of ranked work for each kind and scope.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, VecDeque},
};

use tokio::time::Instant;

use super::polls::Polls;
use crate::{
    graph::Millis,
    model::{Kind, Kinds, NodeIx, ResourceIx},
    ownership::Decision,
    util::FastMap,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LaneIx(u32);

/// A node's rank; the greater goes first. A node that was just read leads, so that its reading does not go stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ranked {
    pub(super) was_read: bool,
    pub(super) remaining: Millis,
    pub(super) node: Reverse<NodeIx>,
}

/// An observation that is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Read {
    /// A node checks or polls its own resource.
    Own(NodeIx),
    /// Other nodes' changes rest on this resource.
    Witness(ResourceIx),
}

/// Limits apply to each lane alone, so that one throttled API cannot take every slot.
#[derive(Debug, Default)]
pub(super) struct Lane {
    pub(super) kind: Kind,
    pub(super) to_change: BinaryHeap<Ranked>,
    /// The readings that changes wait for. They go ahead of polls.
    pub(super) to_observe: VecDeque<Read>,
    pub(super) polls: Polls,
    /// The time of its entry among the timers.
    poll_timer: Option<Instant>,
    pub(super) changing: usize,
    pub(super) observing: usize,
    /// Nodes that wait for a reading before their change.
    pub(super) checking: usize,
    is_woken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Node(NodeIx),
    /// For the next polls of a lane.
    Polls(LaneIx),
}

#[derive(Debug)]
pub(super) struct Queues {
    lanes: Vec<Lane>,
    by_resource: Vec<LaneIx>,
    woken: Vec<LaneIx>,
    timers: BTreeSet<(Instant, Timer)>,
}

impl Queues {
    /// Gives every resource its lane at once, since keys are much quicker to read in their listed order.
    pub(super) fn new(decision: &Decision, kinds: &Kinds) -> Self {
        let mut lanes = Vec::new();
        let mut by_kind_and_scope = FastMap::default();
        let mut by_resource = Vec::with_capacity(decision.entries.len());
        for entry in &decision.entries {
            let key = &entry.resource.key;
            let unused = LaneIx(lanes.len() as u32);
            let lane = *by_kind_and_scope
                .entry((key.kind(), key.scope()))
                .or_insert(unused);
            if lane == unused {
                lanes.push(Lane {
                    kind: kinds.get(key.kind()).clone(),
                    ..Lane::default()
                });
            }
            by_resource.push(lane);
        }
        Self {
            lanes,
            by_resource,
            woken: Vec::new(),
            timers: BTreeSet::new(),
        }
    }

    pub(super) fn lane_of(&self, ix: ResourceIx) -> LaneIx {
        self.by_resource[ix]
    }

    pub(super) fn lane(&mut self, lane: LaneIx) -> &mut Lane {
        &mut self.lanes[lane.0 as usize]
    }

    /// A lane that is about to change, and so may have something to start.
    pub(super) fn wake(&mut self, ix: LaneIx) -> &mut Lane {
        let lane = &mut self.lanes[ix.0 as usize];
        if !lane.is_woken {
            lane.is_woken = true;
            self.woken.push(ix);
        }
        lane
    }

    pub(super) fn next_woken(&mut self) -> Option<LaneIx> {
        let lane = self.woken.pop()?;
        self.lane(lane).is_woken = false;
        Some(lane)
    }

    pub(super) fn set_timer(&mut self, node: NodeIx, at: Instant) {
        self.timers.insert((at, Timer::Node(node)));
    }

    pub(super) fn set_poll(&mut self, node: NodeIx, lane: LaneIx, at: Instant) {
        self.lane(lane).polls.add_for(at, node);
        self.reset_poll_timer(lane);
    }

    /// As [`Polls::send`].
    pub(super) fn send_polls(&mut self, lane: LaneIx, room: usize) -> Vec<NodeIx> {
        let nodes = self.lane(lane).polls.send(room);
        self.reset_poll_timer(lane);
        nodes
    }

    fn reset_poll_timer(&mut self, ix: LaneIx) {
        let lane = self.lane(ix);
        let new = lane.polls.next_time();
        let old = std::mem::replace(&mut lane.poll_timer, new);
        if old == new {
            return;
        }
        if let Some(at) = old {
            self.timers.remove(&(at, Timer::Polls(ix)));
        }
        if let Some(at) = new {
            self.timers.insert((at, Timer::Polls(ix)));
        }
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|&(at, _)| at)
    }

    /// Takes every node whose time has come, the earliest first.
    pub(super) fn take_due(&mut self, now: Instant) -> Vec<NodeIx> {
        let mut due = Vec::new();
        while let Some(&(_, timer)) = self.timers.first().filter(|(at, _)| *at <= now) {
            self.timers.pop_first();
            match timer {
                Timer::Node(node) => due.push(node),
                Timer::Polls(lane) => {
                    due.extend(self.lane(lane).polls.take_next());
                    self.reset_poll_timer(lane);
                }
            }
        }
        due
    }
}
