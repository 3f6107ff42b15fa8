//! Turns a decision's links into tasks and edges.

use petgraph::graph::DiGraph;

use super::{EdgeKind, Graph, Task, cascades::Guards};
use crate::{
    model::{Cause, LinkKind, NodeIx, ResourceIx},
    ownership::{Decision, Disposition, Edge, Entry, LinkType},
    util::FastMap,
};

/// Also returns each derived store that is held, with the evidence that goes without waiting for it.
pub(super) fn from_links(decision: &Decision) -> (Graph, Vec<(ResourceIx, NodeIx)>) {
    let resources = decision.entries.len();
    let mut graph = Graph {
        // Unused capacity costs nothing, and growing the graph would fragment the heap.
        tasks: DiGraph::with_capacity(2 * resources, 4 * resources),
        resources,
        holds: FastMap::default(),
        cycles: Vec::new(),
        forecast: Vec::new(),
    };
    for entry in &decision.entries {
        graph.add_task(if entry.disposition.is_work() {
            Task::Resource
        } else {
            Task::Untouched
        });
    }
    link_resources(&mut graph, decision);
    link_barriers(&mut graph, decision);
    for &(evidence, shared) in &decision.mark_waits {
        graph.add_edge(evidence, shared, EdgeKind::Required);
    }

    let mut guards = Guards::default();
    guards.inherit_orders(&graph, decision);
    let late = link_evidence(&mut graph, &mut guards, decision);
    detach_what_stays(&mut graph, &mut guards, decision);
    guards.add_to(&mut graph, decision);
    (graph, late)
}

/// Whether a direct link orders `first` before `then`.
pub(super) fn precedes(decision: &Decision, first: ResourceIx, then: ResourceIx) -> bool {
    decision.links.has(first, LinkType::Uses, then)
        || decision.links.has(first, LinkType::GoesBefore, then)
}

fn link_resources(graph: &mut Graph, decision: &Decision) {
    let is_ordered =
        |entry: &Entry| !matches!(entry.disposition, Disposition::Ignore | Disposition::Keep);
    for (ix, _) in decision.iter().filter(|(_, entry)| is_ordered(entry)) {
        for link_type in [LinkType::Uses, LinkType::GoesBefore, LinkType::TakesAlong] {
            for edge in decision.links.from(ix, link_type) {
                if is_ordered(&decision.entries[edge.other()])
                    && let Some(kind) = edge_kind(decision, ix, link_type, edge)
                {
                    graph.add_edge(ix, edge.other(), kind);
                }
            }
        }
    }
}

fn edge_kind(
    decision: &Decision,
    ix: ResourceIx,
    link_type: LinkType,
    edge: &Edge,
) -> Option<EdgeKind> {
    let from = &decision.entries[ix];
    let to = &decision.entries[edge.other()].disposition;
    match link_type {
        // Others go on using a shared resource. Only our own users delay its release.
        LinkType::Uses if *to == Disposition::Release && !from.is_ours() => None,
        LinkType::Uses if edge.is_detachable() && from.disposition == Disposition::Delete => {
            Some(EdgeKind::DetachableUse)
        }
        LinkType::Uses => Some(EdgeKind::Use),
        LinkType::GoesBefore if from.disposition.is_due() && to.is_due() => {
            Some(EdgeKind::Ordering)
        }
        LinkType::TakesAlong if precedes(decision, edge.other(), ix) => None,
        LinkType::TakesAlong if from.disposition.is_due() && *to == Disposition::Delete => {
            Some(EdgeKind::Cascade)
        }
        _ => None,
    }
}

fn link_barriers(graph: &mut Graph, decision: &Decision) {
    let mut barriers = FastMap::default();
    for (ix, entry) in decision
        .iter()
        .filter(|(_, entry)| entry.disposition.is_due())
    {
        for link in entry
            .resource
            .links
            .iter()
            .filter(|link| link.other.is_barrier())
        {
            let name = (entry.ownership.owner, &link.other);
            let barrier = *barriers
                .entry(name)
                .or_insert_with(|| graph.add_task(Task::Barrier));
            match link.kind {
                LinkKind::GoesBefore => graph.add_edge(ix, barrier, EdgeKind::Ordering),
                LinkKind::GoesAfter => graph.add_edge(barrier, ix, EdgeKind::Ordering),
                _ => {}
            }
        }
    }
}

fn link_evidence(
    graph: &mut Graph,
    guards: &mut Guards,
    decision: &Decision,
) -> Vec<(ResourceIx, NodeIx)> {
    let is_due = |ix: ResourceIx| decision.entries[ix].disposition.is_due();
    let mut late = Vec::new();
    for &(derived, evidence) in &decision.citations {
        if !is_due(derived)
            || !is_due(evidence)
            || decision.links.has(evidence, LinkType::TakesAlong, derived)
        {
            continue;
        }
        // A held store's evidence may be deleted only if adopting the store lets a later run find it.
        let entry = &decision.entries[derived];
        if matches!(
            entry.disposition.cause(),
            Some(Cause::HoldsData | Cause::NoSnapshot)
        ) && !entry.rests_on_a_passing_claim
            && precedes(decision, evidence, derived)
        {
            late.push((derived, evidence.into()));
        } else if goes_only_by_itself(decision, evidence) {
            graph.add_edge(derived, evidence, EdgeKind::Evidence);
        } else {
            guards.put_before(derived.into(), evidence, EdgeKind::Evidence);
        }
    }
    late
}

/// Whether every resource that would take `ix` along has to wait for `ix` to be deleted first.
fn goes_only_by_itself(decision: &Decision, ix: ResourceIx) -> bool {
    let waits = |taker| precedes(decision, ix, taker) && !precedes(decision, taker, ix);
    let mut takers = decision.links.to(ix, LinkType::TakesAlong).iter();
    takers.all(|edge| waits(edge.other()))
}

fn detach_what_stays(graph: &mut Graph, guards: &mut Guards, decision: &Decision) {
    for (from, _) in decision
        .iter()
        .filter(|(_, entry)| entry.disposition == Disposition::Delete)
    {
        for edge in decision.links.from(from, LinkType::TakesAlong) {
            if edge.is_detachable() && decision.entries[edge.other()].is_spared() {
                let detach = graph.add_task(Task::Detach {
                    from,
                    to: edge.other(),
                });
                guards.put_before(detach, from, EdgeKind::Required);
            }
        }
    }
}
