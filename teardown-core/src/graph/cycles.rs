//! Breaks cycles at their weakest edges, and holds the members of those that cannot be broken.

use std::collections::BTreeMap;

use petgraph::{
    algo::kosaraju_scc,
    graph::{DiGraph, EdgeIndex},
    visit::EdgeRef,
};

use super::{EdgeKind, Graph, Hold, Task, index, node_at};
use crate::{
    model::{NodeIx, ResourceIx},
    util::{FastMap, FastSet},
};

/// How many edges to search for a stronger path that contradicts an edge. Such a path is nearly always short. Past this
/// limit, all the weak edges of the cycle are dropped.
const SEARCH_BUDGET: usize = 64;

/// An edge that lies on a cycle.
#[derive(Clone, Copy)]
struct Looped {
    id: EdgeIndex,
    first: NodeIx,
    then: NodeIx,
    kind: EdgeKind,
    cycle: usize,
}

/// Returns each derived resource that cannot be deleted before its evidence, with the node that it should have
/// preceded.
pub(super) fn resolve(graph: &mut Graph) -> Vec<(ResourceIx, NodeIx)> {
    let mut looped = find(graph, beyond_a_sort(graph));
    // These edges are dropped in any case. Drop them first, so that they do not cause an inherited edge to be dropped.
    let mut late = drop_edges(graph, &mut looped, |graph, edge| {
        edge.kind == EdgeKind::Evidence && is_contradicted(graph, edge, EdgeKind::DetachableUse)
    });
    give_way(graph, &mut looped, EdgeKind::Inherited);
    if looped
        .iter()
        .any(|edge| edge.kind == EdgeKind::DetachableUse)
    {
        detach(graph, &looped);
        // A detach waits only for what is outside its cycle, so it closes no new one.
        looped = still_looped(graph, &looped);
    }
    late.extend(give_way(graph, &mut looped, EdgeKind::Evidence));
    give_way(graph, &mut looped, EdgeKind::Cascade);
    give_way(graph, &mut looped, EdgeKind::Ordering);
    hold_members(graph, &looped);
    late.iter()
        .filter_map(|edge| Some((graph.resource(edge.first)?, edge.then)))
        .collect()
}

/// Breaks the cycles that edges of the `weakest` kind have closed. Each passes through one of `nodes`.
pub(super) fn drop_looped(graph: &mut Graph, mut nodes: Vec<NodeIx>, weakest: EdgeKind) {
    let mut reached: FastSet<NodeIx> = nodes.iter().copied().collect();
    let mut suspects = Vec::new();
    while let Some(node) = nodes.pop() {
        for edge in graph
            .tasks
            .edges(index(node))
            .filter(|edge| is_live(graph, edge.id()))
        {
            suspects.push(edge.id());
            let next = node_at(edge.target());
            if reached.insert(next) {
                nodes.push(next);
            }
        }
    }
    let mut looped = find(graph, suspects);
    give_way(graph, &mut looped, weakest);
}

/// Drops the `weakest` edges that stronger ones contradict, and then any that are still on a cycle. Returns them.
fn give_way(graph: &mut Graph, looped: &mut Vec<Looped>, weakest: EdgeKind) -> Vec<Looped> {
    let mut dropped = drop_edges(graph, looped, |graph, edge| {
        edge.kind == weakest && is_contradicted(graph, edge, weakest)
    });
    dropped.extend(drop_edges(graph, looped, |_, edge| edge.kind == weakest));
    dropped
}

fn is_contradicted(graph: &Graph, edge: &Looped, above: EdgeKind) -> bool {
    graph.has_path(edge.then, edge.first, above, SEARCH_BUDGET)
}

/// Drops and returns the edges that `gives_way` picks, and finds which others are still on a cycle.
fn drop_edges(
    graph: &mut Graph,
    looped: &mut Vec<Looped>,
    gives_way: impl Fn(&Graph, &Looped) -> bool,
) -> Vec<Looped> {
    let dropped: Vec<Looped> = looped
        .iter()
        .filter(|edge| gives_way(graph, edge))
        .copied()
        .collect();
    for edge in &dropped {
        graph.tasks[edge.id] = EdgeKind::Dropped;
    }
    if !dropped.is_empty() {
        *looped = still_looped(graph, looped);
    }
    dropped
}

/// The edges of `looped` that are still on a cycle, now that some have been dropped.
fn still_looped(graph: &Graph, looped: &[Looped]) -> Vec<Looped> {
    let suspects = looped
        .iter()
        .map(|edge| edge.id)
        .filter(|&id| is_live(graph, id));
    find(graph, suspects.collect())
}

/// Whether an edge stands, and comes from a task that would run.
fn is_live(graph: &Graph, id: EdgeIndex) -> bool {
    let edge = &graph.tasks.raw_edges()[id.index()];
    edge.weight != EdgeKind::Dropped && graph.tasks[edge.source()] != Task::Untouched
}

/// Those of `suspects` that form cycles.
fn find(graph: &Graph, suspects: Vec<EdgeIndex>) -> Vec<Looped> {
    let edges = graph.tasks.raw_edges();
    let mut small = DiGraph::<(), EdgeIndex>::new();
    let mut places = FastMap::default();
    for id in suspects {
        let ends = [edges[id.index()].source(), edges[id.index()].target()];
        let [first, then] =
            ends.map(|end| *places.entry(end).or_insert_with(|| small.add_node(())));
        small.add_edge(first, then, id);
    }
    let mut components = vec![0; small.node_count()];
    // Petgraph's other algorithm, Tarjan's, recurses, and a long chain would overflow the stack.
    for (number, members) in kosaraju_scc(&small).into_iter().enumerate() {
        for member in members {
            components[member.index()] = number;
        }
    }
    let looped = small.edge_references().filter_map(|link| {
        let id = *link.weight();
        let edge = &edges[id.index()];
        let cycle = components[link.source().index()];
        (cycle == components[link.target().index()]).then_some(Looped {
            id,
            first: node_at(edge.source()),
            then: node_at(edge.target()),
            kind: edge.weight,
            cycle,
        })
    });
    looped.collect()
}

/// The edges that a topological sort cannot remove: those on cycles, and after them. Most graphs have few.
fn beyond_a_sort(graph: &Graph) -> Vec<EdgeIndex> {
    let live_edges = || {
        graph
            .tasks
            .edge_references()
            .filter(|edge| is_live(graph, edge.id()))
    };
    let mut waiting = vec![0_u32; graph.len()];
    for edge in live_edges() {
        waiting[node_at(edge.target())] += 1;
    }
    let mut free: Vec<NodeIx> = graph.nodes().filter(|&node| waiting[node] == 0).collect();
    while let Some(node) = free.pop() {
        for edge in graph
            .tasks
            .edges(index(node))
            .filter(|edge| is_live(graph, edge.id()))
        {
            let next = node_at(edge.target());
            waiting[next] -= 1;
            if waiting[next] == 0 {
                free.push(next);
            }
        }
    }
    let stuck = live_edges().filter(|edge| waiting[node_at(edge.source())] > 0);
    stuck.map(|edge| edge.id()).collect()
}

/// Replaces each detachable edge by a detach, which waits until nothing outside the cycle uses the resource.
fn detach(graph: &mut Graph, looped: &[Looped]) {
    let cycle_of: FastMap<NodeIx, usize> =
        looped.iter().map(|edge| (edge.first, edge.cycle)).collect();
    let mut links: BTreeMap<ResourceIx, Vec<ResourceIx>> = BTreeMap::new();
    for edge in looped
        .iter()
        .filter(|edge| edge.kind == EdgeKind::DetachableUse)
    {
        if let (Some(from), Some(to)) = (graph.resource(edge.first), graph.resource(edge.then)) {
            graph.tasks[edge.id] = EdgeKind::Dropped;
            links.entry(from).or_default().push(to);
        }
    }
    let users_outside = |&from: &ResourceIx| {
        let cycle = cycle_of.get(&from.into());
        let users = graph.before(from.into());
        users
            .filter(|(user, _)| cycle_of.get(user) != cycle)
            .collect::<Vec<_>>()
    };
    let users: Vec<_> = links.keys().map(users_outside).collect();
    for ((from, mut used), users) in links.into_iter().zip(users) {
        let idle = graph.add_task(Task::Barrier);
        for (user, kind) in users {
            graph.add_edge(user, idle, kind);
        }
        used.sort_unstable();
        used.dedup();
        for to in used {
            let detach = graph.add_task(Task::Detach { from, to });
            graph.add_edge(idle, detach, EdgeKind::Use);
            graph.add_edge(detach, to, EdgeKind::Use);
            graph.add_edge(detach, from, EdgeKind::Use);
        }
    }
}

fn hold_members(graph: &mut Graph, looped: &[Looped]) {
    let mut cycles: BTreeMap<usize, Vec<ResourceIx>> = BTreeMap::new();
    for edge in looped {
        if let Some(member) = graph.resource(edge.first) {
            cycles.entry(edge.cycle).or_default().push(member);
        }
    }
    for mut members in cycles.into_values() {
        members.sort_unstable();
        members.dedup();
        for &member in &members {
            graph.withhold(member, Hold::Cycle(graph.cycles.len()));
        }
        graph.cycles.push(members);
    }
}
