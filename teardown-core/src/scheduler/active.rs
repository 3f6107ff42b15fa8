//! The record of a node that is being worked on.

use std::time::Duration;

use backon::ExponentialBackoff;
use tokio::time::Instant;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Next {
    /// Read its tags again, or see whether it went with something else.
    Check,
    /// Delete, release, detach or adopt.
    Change,
    Poll,
    Remedy(String),
}

/// A node from when its blockers are gone until it ends.
#[derive(Debug)]
pub(super) struct Active {
    pub(super) lane: u32,
    pub(super) next: Next,
    /// When its tags were last read.
    pub(super) seen: Instant,
    /// The start of its budget and of its escalation clock: its first attempt or last progress, plus throttled time.
    pub(super) since: Option<Instant>,
    pub(super) started: Option<Instant>,
    /// Its first attempt, plus throttled time.
    pub(super) charged: Option<Instant>,
    /// When it began to wait for a slot, which costs no budget either.
    pub(super) queued: Option<Instant>,
    pub(super) accepted: Option<Instant>,
    pub(super) announced: Option<Instant>,
    pub(super) warned: Option<Instant>,
    pub(super) wake: Option<Instant>,
    pub(super) token: Option<String>,
    pub(super) delays: Option<Box<ExponentialBackoff>>,
}

impl Active {
    pub(super) fn new(lane: u32, next: Next, seen: Instant) -> Self {
        let (since, started, charged, queued, accepted, announced, warned, wake, token, delays) =
            Default::default();
        Self {
            lane,
            next,
            seen,
            since,
            started,
            charged,
            queued,
            accepted,
            announced,
            warned,
            wake,
            token,
            delays,
        }
    }

    /// Takes time spent in a queue off both of its clocks.
    pub(super) fn excuse(&mut self, time: Duration, now: Instant) {
        for start in [&mut self.since, &mut self.charged].into_iter().flatten() {
            *start = (*start + time).min(now);
        }
    }
}
