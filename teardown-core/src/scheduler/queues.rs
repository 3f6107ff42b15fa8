//! Who goes next: timers, and a lane of ranked work for each kind and scope.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashMap, VecDeque},
    time::Duration,
};

use foldhash::fast::RandomState;
use tokio::time::Instant;

use crate::{Key, Kind, Provider};

/// Greater goes first. What has just been checked leads, so that its check does not go stale in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ranked {
    pub(super) fresh: bool,
    pub(super) remaining: Duration,
    pub(super) node: Reverse<u32>,
}

/// Limits apply to each lane alone, so that one throttled API cannot take every slot.
#[derive(Debug)]
pub(super) struct Lane {
    pub(super) kind: Kind,
    pub(super) to_change: BinaryHeap<Ranked>,
    pub(super) to_observe: VecDeque<u32>,
    /// Accepted deletes by the time of their next poll. They ride along when a batch has room.
    pub(super) polling: BTreeSet<(Instant, u32)>,
    pub(super) changing: usize,
    pub(super) observing: usize,
    /// Resources being checked before their delete.
    pub(super) checking: usize,
    woken: bool,
}

#[derive(Debug, Default)]
pub(super) struct Queues {
    pub(super) lanes: Vec<Lane>,
    pub(super) timers: BTreeSet<(Instant, u32)>,
    by_kind: HashMap<String, HashMap<String, u32, RandomState>, RandomState>,
    woken: Vec<u32>,
}

impl Queues {
    pub(super) fn lane_for(&mut self, key: &Key, provider: &dyn Provider) -> u32 {
        if let Some(&lane) = self
            .by_kind
            .get(key.kind())
            .and_then(|scopes| scopes.get(key.scope()))
        {
            return lane;
        }
        let mut kind = provider.kind(key.kind());
        for size in [
            &mut kind.delete_batch,
            &mut kind.observe_batch,
            &mut kind.concurrency,
        ] {
            *size = (*size).max(1);
        }
        let lane = self.lanes.len() as u32;
        self.lanes.push(Lane {
            kind,
            to_change: BinaryHeap::new(),
            to_observe: VecDeque::new(),
            polling: BTreeSet::new(),
            changing: 0,
            observing: 0,
            checking: 0,
            woken: false,
        });
        self.by_kind
            .entry(key.kind().into())
            .or_default()
            .insert(key.scope().into(), lane);
        lane
    }

    /// A lane that is about to change, and so may have something to start.
    pub(super) fn wake(&mut self, lane: u32) -> &mut Lane {
        let entry = &mut self.lanes[lane as usize];
        if !std::mem::replace(&mut entry.woken, true) {
            self.woken.push(lane);
        }
        entry
    }

    pub(super) fn next_woken(&mut self) -> Option<u32> {
        let lane = self.woken.pop()?;
        self.lanes[lane as usize].woken = false;
        Some(lane)
    }
}
