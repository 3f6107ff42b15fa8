//! What one pass leaves behind.

use std::sync::Arc;

use crate::{
    model::{Error, NodeIx, Resource},
    report::AppliedRemedy,
    util::FastMap,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    /// It waits for its blockers.
    #[default]
    Waiting,
    Active,
    Done,
    Failed,
    TimedOut,
    /// It is to be judged again on a new listing.
    Deferred,
}

/// How a node fared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) state: State,
    pub(crate) attempts: u32,
    /// If the resource goes, that is this run's doing, or a deletion that it saw through.
    pub(crate) counts_as_deleted: bool,
    pub(crate) error: Option<Error>,
}

#[derive(Debug, Default)]
pub(crate) struct Results {
    pub(crate) nodes: Vec<Progress>,
    pub(crate) remedies: FastMap<NodeIx, Vec<AppliedRemedy>>,
    /// Holders that refusals revealed, each linked to what it holds.
    pub(crate) holders: Vec<Resource>,
    /// For each such holder that has a node, the nodes that wait for it.
    pub(crate) learnt_edges: FastMap<NodeIx, Vec<NodeIx>>,
    /// Readings that the listing did not agree with.
    pub(crate) contradictions: Vec<Arc<Resource>>,
    /// Some resource ended, or came closer to going.
    pub(crate) has_progressed: bool,
    /// A delete has taken effect, or may have.
    pub(crate) has_deleted: bool,
    /// It stopped for fresher facts, with work that it could otherwise have done.
    pub(crate) was_cut_short: bool,
}

impl Results {
    pub(super) fn new(nodes: usize) -> Self {
        Self {
            nodes: vec![Progress::default(); nodes],
            ..Self::default()
        }
    }
}
