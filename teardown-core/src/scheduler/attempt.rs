//! The state of each node that is being worked on.

use std::{sync::Arc, time::Duration};

use backon::ExponentialBackoff;
use slab::Slab;
use tokio::time::Instant;

use super::LaneIx;
use crate::model::{Error, NodeIx};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Next {
    /// Read the resource again, or see whether it went with something else.
    Check,
    /// Wait until this many other resources, on which its change rests, have been read.
    Witnesses(u32),
    /// Delete, release, detach, adopt or copy.
    Change,
    Remedy(Arc<String>),
    /// Ask who caused this refusal.
    FindHolders(Error),
    Poll,
}

impl Next {
    pub(super) fn is_check(&self) -> bool {
        matches!(self, Self::Check | Self::Witnesses(_))
    }
}

/// A node from when its blockers are gone until it ends. A pass may hold a million, so what is rare is one pointer.
#[derive(Debug)]
pub(super) struct Attempt {
    pub(super) lane: LaneIx,
    pub(super) next: Next,
    pub(super) started: Option<Instant>,
    /// The start of its budget and of its escalation clock: its first job or last progress, plus throttled time.
    pub(super) deadline_from: Option<Instant>,
    /// Its first job in this pass, plus throttled time.
    pub(super) owner_clock_from: Option<Instant>,
    /// When it began to wait for a slot. That wait costs no budget either, unless it is for a poll.
    pub(super) queued: Option<Instant>,
    pub(super) accepted: Option<Instant>,
    pub(super) announced: Option<Instant>,
    pub(super) warned: Option<Instant>,
    pub(super) wake: Option<Instant>,
    pub(super) token: Option<Arc<String>>,
    pub(super) delays: Option<Box<ExponentialBackoff>>,
    /// It is halved whenever a batch with this node fails as a whole.
    pub(super) largest_batch: u32,
    /// How often its witnesses have been read since its last change.
    pub(super) witness_rounds: u8,
}

impl Attempt {
    pub(super) fn new(lane: LaneIx, next: Next) -> Self {
        Self {
            lane,
            next,
            started: None,
            deadline_from: None,
            owner_clock_from: None,
            queued: None,
            accepted: None,
            announced: None,
            warned: None,
            wake: None,
            token: None,
            delays: None,
            largest_batch: u32::MAX,
            witness_rounds: 0,
        }
    }

    /// Starts its clocks as it joins a job, and says whether that is its first.
    pub(super) fn begin_job(&mut self, now: Instant) -> bool {
        self.wake = None;
        self.leave_queue(now);
        self.deadline_from.get_or_insert(now);
        self.owner_clock_from.get_or_insert(now);
        let is_first = self.started.is_none();
        self.started.get_or_insert(now);
        is_first
    }

    /// Ends the attempt's wait for a slot.
    pub(super) fn leave_queue(&mut self, now: Instant) {
        if let Some(queued) = self.queued.take() {
            let deadline_from = self.deadline_from;
            self.pause_clocks(now - queued, now);
            // The cloud goes on working while a poll waits, so that time counts against the resource's own deadline.
            if self.next == Next::Poll {
                self.deadline_from = deadline_from;
            }
        }
    }

    /// Takes time spent in a queue off both of its clocks.
    pub(super) fn pause_clocks(&mut self, time: Duration, now: Instant) {
        if time.is_zero() {
            return;
        }
        for start in [&mut self.deadline_from, &mut self.owner_clock_from]
            .into_iter()
            .flatten()
        {
            *start = (*start + time).min(now);
        }
    }

    pub(super) fn restart_budget(&mut self, now: Instant) {
        self.deadline_from = Some(now);
        self.warned = None;
        self.delays = None;
    }
}

/// The attempts of one pass. They lie in one block, which goes back to the system when the pass ends.
pub(super) struct Attempts {
    /// Each node's position in `live`. A node without an attempt has [`Self::NONE`].
    positions: Vec<u32>,
    live: Slab<Attempt>,
}

impl Attempts {
    const NONE: u32 = u32::MAX;

    pub(super) fn new(nodes: usize) -> Self {
        Self {
            positions: vec![Self::NONE; nodes],
            live: Slab::new(),
        }
    }

    pub(super) fn get(&self, node: NodeIx) -> Option<&Attempt> {
        self.live.get(self.positions[node] as usize)
    }

    pub(super) fn get_mut(&mut self, node: NodeIx) -> Option<&mut Attempt> {
        self.live.get_mut(self.positions[node] as usize)
    }

    pub(super) fn get_or_insert(
        &mut self,
        node: NodeIx,
        new: impl FnOnce() -> Attempt,
    ) -> &mut Attempt {
        if self.positions[node] == Self::NONE {
            self.insert(node, new());
        }
        &mut self.live[self.positions[node] as usize]
    }

    pub(super) fn insert(&mut self, node: NodeIx, attempt: Attempt) {
        self.take(node);
        self.positions[node] = self.live.insert(attempt) as u32;
    }

    pub(super) fn take(&mut self, node: NodeIx) -> Option<Attempt> {
        let position = std::mem::replace(&mut self.positions[node], Self::NONE);
        self.live.try_remove(position as usize)
    }
}
