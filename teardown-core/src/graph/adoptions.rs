//! A derived resource that has to outlast its evidence is tagged as ours, so that a later run can find it.
//!
//! A tag cannot be withdrawn as evidence can, so an adoption waits until all of its evidence is about to go.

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
        if !decision.entries[derived].rests_on_a_passing_claim {
            by_derived.entry(derived).or_default().insert(evidence);
        }
    }
    let mut by_evidence: BTreeMap<BTreeSet<NodeIx>, Vec<ResourceIx>> = BTreeMap::new();
    for (derived, evidence) in by_derived {
        by_evidence.entry(evidence).or_default().push(derived);
    }
    let adoptions: Vec<_> = by_evidence
        .into_iter()
        .filter_map(|(evidence, derived)| Some((waits_of(graph, &evidence)?, derived, evidence)))
        .collect();
    if adoptions.is_empty() {
        return;
    }
    for (waits, derived, evidence) in adoptions {
        let is_free = graph.add_task(Task::Barrier);
        for first in waits {
            graph.add_edge(first, is_free, EdgeKind::Adoption);
        }
        for resource in derived {
            let adopt = graph.add_task(Task::Adopt(resource));
            graph.add_edge(is_free, adopt, EdgeKind::Required);
            for &piece in &evidence {
                graph.add_edge(adopt, piece, EdgeKind::Required);
            }
        }
    }
    // One piece may wait for another, and so for the adoption.
    cycles::drop_looped(graph, EdgeKind::Adoption);
}

/// What the evidence waits for, with all that would take it along. `None` if any of it is held.
fn waits_of(graph: &Graph, evidence: &BTreeSet<NodeIx>) -> Option<BTreeSet<NodeIx>> {
    let mut members = evidence.clone();
    let mut unexplored = Vec::from_iter(evidence.iter().copied());
    while let Some(node) = unexplored.pop() {
        match graph.task(node) {
            Task::Untouched => return None,
            // A guard stands for the evidence and its takers.
            Task::Barrier => unexplored.extend(graph.after(node).filter(|&it| members.insert(it))),
            _ => {}
        }
    }
    let waits = members.iter().flat_map(|&member| graph.before(member));
    Some(
        waits
            .map(|(first, _)| first)
            .filter(|it| !members.contains(it))
            .collect(),
    )
}
