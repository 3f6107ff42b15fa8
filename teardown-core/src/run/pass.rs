//! One listing, judged and ordered.

use std::sync::Arc;

use tokio::time::Instant;

use crate::{
    graph::Graph,
    model::ResourceIx,
    ownership::{Decision, Disposition, Entry, Rules},
    report::Action,
};

#[derive(Debug)]
pub(crate) struct Pass {
    pub(super) provider: Arc<str>,
    pub(crate) decision: Decision,
    pub(super) graph: Graph,
    /// When the listing ended.
    pub(super) listed: Instant,
}

impl Pass {
    /// The resources that can be deleted, released or awaited.
    pub(super) fn work(&self) -> impl Iterator<Item = &Entry> {
        self.decision
            .iter()
            .filter(|&(ix, _)| self.graph.can_run(ix))
            .map(|(_, entry)| entry)
    }

    /// The predicted action for a resource. A kept resource that the user named as a target is reported as blocked.
    pub(super) fn action(&self, ix: ResourceIx, rules: &Rules) -> Action {
        let entry = &self.decision.entries[ix];
        match (&entry.disposition, self.graph.can_run(ix)) {
            (Disposition::Keep, _) if rules.naming_owner(&entry.resource).is_some() => {
                Action::Blocked
            }
            (Disposition::Keep, _) => Action::Keep,
            (Disposition::Blocker(_) | Disposition::Ignore, _) | (Disposition::Await, false) => {
                Action::Leave
            }
            (Disposition::Hold(_), _) | (_, false) => Action::Blocked,
            (Disposition::Delete, true) => Action::Delete,
            (Disposition::Release, true) => Action::Release,
            (Disposition::Await, true) => Action::Wait,
        }
    }
}
