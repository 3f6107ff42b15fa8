//! A derived resource that has to outlast its evidence is tagged as ours, so that a later run can find it.
//!
//! Unlike evidence, a tag cannot be withdrawn, so an adoption waits until all of its evidence is about to be deleted.

use std::collections::{BTreeMap, BTreeSet};

use super::{EdgeKind, Graph, Task, cycles};
use crate::{
    model::{NodeIx, ResourceIx},
    ownership::Decision,
};

/// Adopts each resource once, since a service may refuse two changes of one resource's tags at a time.
pub(super) fn add(graph: &mut Graph, decision: &Decision, late: Vec<(ResourceIx, NodeIx)>) {
    let mut by_derived: BTreeMap<ResourceIx, BTreeSet<NodeIx>> = BTreeMap::new();
    for (derived, evidence) in late {
        let entry = &decision.entries[derived];
        if !entry.rests_on_a_passing_claim && !entry.resource.draining {
            by_derived.entry(derived).or_default().insert(evidence);
        }
    }
    if by_derived.is_empty() {
        return;
    }
    let mut planned = Vec::new();
    for (derived, sooner) in by_derived {
        let due = decision
            .evidence_of(derived)
            .filter(|&it| decision.entries[it].disposition.is_due());
        let mut evidence = with_what_they_guard(graph, &sooner);
        evidence.extend(due.map(NodeIx::from));
        planned.push((derived, evidence, sooner));
    }
    let mut barriers = BTreeMap::new();
    let mut adoptions = Vec::new();
    for (derived, evidence, sooner) in planned {
        let adopt = graph.add_task(Task::Adopt(derived));
        for piece in evidence {
            // A held piece of evidence is never ready to be deleted, so the other pieces stay too.
            if graph.task(piece) == Task::Untouched {
                graph.add_edge(piece, adopt, EdgeKind::Required);
                // The report names a blocker only through an edge between resources.
                graph.add_edge(piece, derived, EdgeKind::Required);
                continue;
            }
            let is_free = *barriers
                .entry(piece)
                .or_insert_with(|| barrier_before(graph, piece));
            graph.add_edge(is_free, adopt, EdgeKind::Required);
        }
        // A service may refuse to tag what it has begun to delete.
        adoptions.push((adopt, sooner.into_iter().chain([derived.into()])));
    }
    for (adopt, deletes) in adoptions {
        for delete in deletes {
            graph.add_edge(adopt, delete, EdgeKind::Required);
        }
    }
    // One piece may wait for another, or for the derived resource, and so for the adoption.
    cycles::drop_looped(graph, barriers.into_values().collect(), EdgeKind::Adoption);
}

/// A guard stands for a piece of evidence, and for all that would take it along.
fn with_what_they_guard(graph: &Graph, nodes: &BTreeSet<NodeIx>) -> BTreeSet<NodeIx> {
    let mut all = nodes.clone();
    let mut unexplored = Vec::from_iter(nodes.iter().copied());
    while let Some(node) = unexplored.pop() {
        if graph.task(node) == Task::Barrier {
            unexplored.extend(graph.after(node).filter(|&it| all.insert(it)));
        }
    }
    all
}

/// A task that ends when nothing holds `node` any longer.
fn barrier_before(graph: &mut Graph, node: NodeIx) -> NodeIx {
    let barrier = graph.add_task(Task::Barrier);
    for (first, _) in graph.before(node).collect::<Vec<_>>() {
        graph.add_edge(first, barrier, EdgeKind::Adoption);
    }
    barrier
}
