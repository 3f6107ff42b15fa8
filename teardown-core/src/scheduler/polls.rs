//! One lane's accepted deletes: when each is to be polled, and how many polls may be out at once.
//!
//! In a crowd, polling each delete at its own pace is mostly wasted. So a lane goes through its due
//! polls in turn, a few at a time, and sends more only as they find something gone.

use std::collections::{BTreeMap, VecDeque};

use tokio::time::Instant;

use crate::model::NodeIx;

/// Another batch may always start while fewer polls than this are out, so a small lane is never held back.
const FREE_POLLS: usize = 100;

/// Each poll that finds its resource gone pays for this many beyond the free ones.
const EARNED_POLLS: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Polls {
    /// By the time of their next poll. Those of one batch mostly share that time.
    later: BTreeMap<Instant, VecDeque<NodeIx>>,
    due: VecDeque<NodeIx>,
    in_flight: usize,
    earned: usize,
}

impl Polls {
    pub(super) fn add_due(&mut self, node: NodeIx) {
        self.due.push_back(node);
    }

    pub(super) fn add_for(&mut self, at: Instant, node: NodeIx) {
        self.later.entry(at).or_default().push_back(node);
    }

    /// Takes those that were set for the [next time](Self::next_time).
    pub(super) fn take_next(&mut self) -> VecDeque<NodeIx> {
        let first = self.later.pop_first();
        first.map(|(_, nodes)| nodes).unwrap_or_default()
    }

    /// How many of the due polls may be sent now.
    pub(super) fn ready(&self) -> usize {
        if self.in_flight < FREE_POLLS {
            self.due.len()
        } else {
            self.due.len().min(self.earned)
        }
    }

    /// Whether polls are due and none is in flight.
    pub(super) fn are_waiting(&self) -> bool {
        self.in_flight == 0 && !self.due.is_empty()
    }

    /// Takes up to `room` polls to send. Where too few are due, the next ones ride along ahead of their time.
    pub(super) fn send(&mut self, room: usize) -> Vec<NodeIx> {
        let count = self.ready().min(room);
        let mut nodes: Vec<NodeIx> = self.due.drain(..count).collect();
        if self.in_flight < FREE_POLLS {
            let riders = std::iter::from_fn(|| self.take_rider());
            nodes.extend(riders.take(room - count));
        } else {
            self.earned -= count;
        }
        self.in_flight += nodes.len();
        nodes
    }

    fn take_rider(&mut self) -> Option<NodeIx> {
        let mut first = self.later.first_entry()?;
        let node = first.get_mut().pop_front();
        if first.get().is_empty() {
            first.remove();
        }
        node
    }

    pub(super) fn answered(&mut self, polls: usize) {
        self.in_flight -= polls;
    }

    pub(super) fn found_one_gone(&mut self) {
        self.earned += EARNED_POLLS;
    }

    /// When the first poll that is not yet due will be.
    pub(super) fn next_time(&self) -> Option<Instant> {
        self.later.keys().next().copied()
    }
}
