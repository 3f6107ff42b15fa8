//! A derived resource that has to outlast its evidence is tagged as ours, so that a later run can find it.

use std::collections::BTreeMap;

use super::{EdgeKind, Graph, Task};
use crate::{
    model::{NodeIx, ResourceIx},
    ownership::Decision,
};

/// A tag cannot be withdrawn as evidence can, so each adoption waits until its evidence is about to go.
pub(super) fn add(graph: &mut Graph, decision: &Decision, late: Vec<(ResourceIx, NodeIx)>) {
    let mut by_evidence: BTreeMap<NodeIx, Vec<ResourceIx>> = BTreeMap::new();
    for (derived, evidence) in late {
        if graph.task(evidence) != Task::Untouched
            && !decision.entries[derived].is_ours_only_while_listed()
        {
            by_evidence.entry(evidence).or_default().push(derived);
        }
    }
    for (evidence, all_derived) in by_evidence {
        let is_free = graph.add_task(Task::Barrier);
        for (first, kind) in graph.before(evidence).collect::<Vec<_>>() {
            graph.add_edge(first, is_free, kind);
        }
        for derived in all_derived {
            let adopt = graph.add_task(Task::Adopt(derived));
            graph.add_edge(is_free, adopt, EdgeKind::Required);
            graph.add_edge(adopt, evidence, EdgeKind::Required);
        }
    }
}
