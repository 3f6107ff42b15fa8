//! A derived resource that has to outlast its evidence is tagged as ours, so that a later run can find it.

use std::collections::{BTreeMap, BTreeSet};

use super::{EdgeKind, Graph, Task};
use crate::{
    model::{NodeIx, ResourceIx},
    ownership::Decision,
};

/// Adopts each resource once, since a service may refuse two changes of one resource's tags at a time.
pub(super) fn add(graph: &mut Graph, decision: &Decision, late: Vec<(ResourceIx, NodeIx)>) {
    let mut by_derived: BTreeMap<ResourceIx, BTreeSet<NodeIx>> = BTreeMap::new();
    for (derived, evidence) in late {
        if graph.task(evidence) != Task::Untouched
            && !decision.entries[derived].is_ours_only_while_listed()
        {
            by_derived.entry(derived).or_default().insert(evidence);
        }
    }
    let mut barriers = BTreeMap::new();
    let mut adoptions = Vec::new();
    for (derived, evidence) in by_derived {
        let adopt = graph.add_task(Task::Adopt(derived));
        // A tag cannot be withdrawn as evidence can, so the adoption waits until its evidence is about to go.
        // With several pieces it does not, since one may wait for another, and so for this adoption.
        if let (1, Some(&only)) = (evidence.len(), evidence.first()) {
            let is_free = *barriers
                .entry(only)
                .or_insert_with(|| barrier_before(graph, only));
            graph.add_edge(is_free, adopt, EdgeKind::Required);
        }
        adoptions.push((adopt, evidence));
    }
    for (adopt, evidence) in adoptions {
        for piece in evidence {
            graph.add_edge(adopt, piece, EdgeKind::Required);
        }
    }
}

/// A task that ends when nothing holds `node` any longer.
fn barrier_before(graph: &mut Graph, node: NodeIx) -> NodeIx {
    let barrier = graph.add_task(Task::Barrier);
    for (first, kind) in graph.before(node).collect::<Vec<_>>() {
        graph.add_edge(first, barrier, kind);
    }
    barrier
}
