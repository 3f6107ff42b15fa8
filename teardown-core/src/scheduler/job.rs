//! One piece of work for a provider, and what comes of it.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{LaneIx, Read};
use crate::graph::Millis;
use crate::model::{Error, ErrorKind, Item, NodeIx, Observation, Resource, Result, Snapshot, Step};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation {
    Delete,
    Release,
    Adopt,
    Snapshot,
    Detach(Arc<Resource>),
    Remedy(Arc<String>),
    Observe,
    FindHolders(Error),
}

#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) operation: Operation,
    pub(crate) items: Vec<Item>,
    /// For a change, the time by which it must be sent. After that, its facts are too old.
    pub(crate) valid_until: Option<Instant>,
    /// The node that each item belongs to.
    pub(super) members: Members,
    pub(super) lane: LaneIx,
    pub(super) remaining: Millis,
    /// How many of its items are accepted deletes that it polls.
    pub(super) polls: usize,
}

#[derive(Debug)]
pub(super) enum Members {
    Nodes(Vec<NodeIx>),
    Reads(Vec<Read>),
}

#[derive(Debug)]
pub(crate) enum Answer {
    Stepped(Step),
    Observed(Observation),
    /// A release, adoption or detach is done.
    Done,
    /// A remedy made this change.
    Remedied(String),
    Holders(Vec<Resource>),
    Copied(Snapshot),
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) job: Job,
    /// One for each item, unless the job failed as a whole.
    pub(crate) answers: Result<Vec<Result<Answer>>>,
    /// How many requests were sent again after a transient error.
    pub(crate) retries: u32,
    pub(crate) throttled: Duration,
    /// The last error after which a request was to be sent again.
    pub(crate) last_retried: Option<Error>,
    /// The engine itself withheld one of the job's requests.
    pub(crate) was_withdrawn: bool,
    /// A request of the job got past the rate limit, and was not throttled.
    pub(crate) has_reached_the_service: bool,
}

/// Whether to split a batch that failed as a whole. In an outage, that would only multiply the load.
pub(crate) fn may_be_one_items_fault(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Transient => error.operation().is_none(),
        ErrorKind::Cancelled | ErrorKind::Credentials => false,
        _ => true,
    }
}
