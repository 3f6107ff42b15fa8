//! Who goes next: timers, and a lane of ranked work for each kind and scope.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, VecDeque},
};

use tokio::time::Instant;

use crate::{
    graph::Millis,
    model::{Key, Kind, Kinds, NodeIx, ResourceIx},
    util::FastMap,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LaneIx(u32);

/// Greater goes first. What has been read again leads, so that its reading does not go stale in the queue.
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
    pub(super) to_observe: VecDeque<Read>,
    /// Accepted deletes by the time of their next poll. They ride along when a batch has room.
    pub(super) polling: BTreeSet<(Instant, NodeIx)>,
    pub(super) changing: usize,
    pub(super) observing: usize,
    /// Nodes that wait for a reading before their change.
    pub(super) checking: usize,
    is_woken: bool,
}

#[derive(Debug, Default)]
pub(super) struct Queues {
    lanes: Vec<Lane>,
    by_kind_and_scope: FastMap<String, FastMap<String, LaneIx>>,
    woken: Vec<LaneIx>,
    timers: BTreeSet<(Instant, NodeIx)>,
}

impl Queues {
    pub(super) fn lane_for(&mut self, key: &Key, kinds: &Kinds) -> LaneIx {
        let by_scope = self.by_kind_and_scope.get(key.kind());
        if let Some(&lane) = by_scope.and_then(|lanes| lanes.get(key.scope())) {
            return lane;
        }
        let lane = LaneIx(self.lanes.len() as u32);
        self.lanes.push(Lane {
            kind: kinds.get(key.kind()).clone(),
            ..Lane::default()
        });
        let by_scope = self.by_kind_and_scope.entry(key.kind().into()).or_default();
        by_scope.insert(key.scope().into(), lane);
        lane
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

    pub(super) fn set_timer(&mut self, node: NodeIx, lane: LaneIx, at: Instant, is_poll: bool) {
        self.timers.insert((at, node));
        if is_poll {
            self.lane(lane).polling.insert((at, node));
        }
    }

    pub(super) fn cancel_timer(&mut self, node: NodeIx, lane: LaneIx, at: Instant) {
        self.timers.remove(&(at, node));
        self.lane(lane).polling.remove(&(at, node));
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|&(at, _)| at)
    }

    pub(super) fn first_due(&self, now: Instant) -> Option<NodeIx> {
        let &(at, node) = self.timers.first()?;
        (at <= now).then_some(node)
    }
}
