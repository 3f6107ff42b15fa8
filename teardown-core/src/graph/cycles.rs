//! Breaks cycles at their weakest links, and holds the members of those that cannot be broken.

use std::collections::{BTreeMap, HashMap};

use petgraph::{
    algo::kosaraju_scc,
    graph::{DiGraph, EdgeIndex, NodeIndex},
    visit::EdgeRef,
};

use super::{Graph, Order, Task};
use crate::{
    Error, ErrorKind,
    ownership::{Decision, Intent},
};

/// A contradiction is nearly always a few edges long. Past this, all weak edges of the cycle give way.
const SEARCH_BUDGET: usize = 64;
const MEMBERS_NAMED: usize = 8;

/// An edge that lies on a cycle.
#[derive(Clone, Copy)]
struct Looped {
    id: EdgeIndex,
    first: u32,
    then: u32,
    order: Order,
    cycle: usize,
}

pub(super) fn resolve(graph: &mut Graph, decision: &mut Decision) {
    let mut looped = find(graph, None);
    if looped.iter().any(|edge| edge.order == Order::DetachableUse) {
        detach(graph, &looped);
        looped = find(graph, None);
    }
    for weakest in [Order::Evidence, Order::Along, Order::First] {
        for only_contradicted in [true, false] {
            let gives_way = |edge: &&Looped| {
                edge.order == weakest
                    && (!only_contradicted
                        || graph.leads(edge.then, edge.first, weakest, SEARCH_BUDGET))
            };
            let dropped: Vec<Looped> = looped.iter().filter(gives_way).copied().collect();
            for edge in &dropped {
                graph.tasks[edge.id] = Order::Dropped;
                if weakest == Order::Evidence {
                    let adopt = graph.add_task(Task::Adopt(edge.first));
                    graph.add_edge(adopt, edge.then, Order::Use);
                }
            }
            if !dropped.is_empty() {
                looped = find(graph, Some(&looped));
            }
        }
    }
    hold_members(graph, decision, &looped);
}

/// The edges on cycles among tasks that would run, looking only `among` the given ones if any.
fn find(graph: &Graph, among: Option<&[Looped]>) -> Vec<Looped> {
    let tasks = &graph.tasks;
    let is_live = |id: &EdgeIndex| {
        let edge = &tasks.raw_edges()[id.index()];
        edge.weight != Order::Dropped && tasks[edge.source()] != Task::None
    };
    let suspects: Vec<EdgeIndex> = match among {
        Some(looped) => looped.iter().map(|edge| edge.id).filter(is_live).collect(),
        None => beyond_a_sort(graph, is_live),
    };
    let mut small = DiGraph::<(), EdgeIndex>::new();
    let mut places = HashMap::<_, _, foldhash::fast::RandomState>::default();
    for id in suspects {
        let edge = &tasks.raw_edges()[id.index()];
        let [first, then] = [edge.source(), edge.target()]
            .map(|end| *places.entry(end).or_insert_with(|| small.add_node(())));
        small.add_edge(first, then, id);
    }
    let mut component = vec![0; small.node_count()];
    // Petgraph's other algorithm, Tarjan's, recurses, and a long chain would overflow the stack.
    for (number, members) in kosaraju_scc(&small).into_iter().enumerate() {
        members
            .into_iter()
            .for_each(|member| component[member.index()] = number);
    }
    let looped = small.edge_references().filter_map(|link| {
        let (id, cycle) = (*link.weight(), component[link.source().index()]);
        let edge = &tasks.raw_edges()[id.index()];
        let (first, then) = (edge.source().index() as u32, edge.target().index() as u32);
        (cycle == component[link.target().index()]).then_some(Looped {
            id,
            first,
            then,
            order: edge.weight,
            cycle,
        })
    });
    looped.collect()
}

/// The edges that a topological sort cannot remove: those on cycles, and after them. Most graphs have few.
fn beyond_a_sort(graph: &Graph, is_live: impl Fn(&EdgeIndex) -> bool) -> Vec<EdgeIndex> {
    let tasks = &graph.tasks;
    let mut waiting = vec![0_u32; tasks.node_count()];
    tasks
        .edge_references()
        .filter(|edge| is_live(&edge.id()))
        .for_each(|edge| waiting[edge.target().index()] += 1);
    let mut free: Vec<NodeIndex> = tasks
        .node_indices()
        .filter(|node| waiting[node.index()] == 0)
        .collect();
    while let Some(node) = free.pop() {
        for next in tasks
            .edges(node)
            .filter(|edge| is_live(&edge.id()))
            .map(|edge| edge.target())
        {
            waiting[next.index()] -= 1;
            free.extend((waiting[next.index()] == 0).then_some(next));
        }
    }
    let stuck = tasks
        .edge_references()
        .filter(|edge| waiting[edge.source().index()] > 0);
    stuck.map(|edge| edge.id()).filter(is_live).collect()
}

/// Replaces each detachable edge by a detach, which waits until nothing outside the cycle uses the resource.
fn detach(graph: &mut Graph, looped: &[Looped]) {
    let cycle_of: HashMap<u32, usize> =
        looped.iter().map(|edge| (edge.first, edge.cycle)).collect();
    let mut links: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for edge in looped
        .iter()
        .filter(|edge| edge.order == Order::DetachableUse)
    {
        graph.tasks[edge.id] = Order::Dropped;
        links.entry(edge.first).or_default().push(edge.then);
    }
    let outside = |&from: &u32| {
        let users = graph
            .before(from)
            .filter(|(user, _)| cycle_of.get(user) != cycle_of.get(&from));
        users.collect::<Vec<_>>()
    };
    let users: Vec<_> = links.keys().map(outside).collect();
    for ((from, mut used), users) in links.into_iter().zip(users) {
        let idle = graph.add_task(Task::Barrier);
        users
            .into_iter()
            .for_each(|(user, order)| graph.add_edge(user, idle, order));
        used.sort_unstable();
        used.dedup();
        for to in used {
            let detach = graph.add_task(Task::Detach { from, to });
            graph.add_edge(idle, detach, Order::Use);
            graph.add_edge(detach, to, Order::Use);
            graph.add_edge(detach, from, Order::Use);
        }
    }
}

fn hold_members(graph: &mut Graph, decision: &mut Decision, looped: &[Looped]) {
    let mut cycles: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for edge in looped
        .iter()
        .filter(|edge| (edge.first as usize) < decision.items.len())
    {
        cycles
            .entry(edge.cycle)
            .or_default()
            .push(edge.first as usize);
    }
    for mut members in cycles.into_values() {
        members.sort_unstable();
        members.dedup();
        let named = members.iter().take(MEMBERS_NAMED);
        let mut names: Vec<_> = named
            .map(|&member| decision.items[member].resource.key.to_string())
            .collect();
        if members.len() > MEMBERS_NAMED {
            names.push(format!("and {} more", members.len() - MEMBERS_NAMED));
        }
        let error = Error::new(
            ErrorKind::Stuck,
            format!("these hold each other in a cycle: {}", names.join(", ")),
        )
        .with_hint("Remove one of the references between them, then run again.");
        for member in members {
            graph.tasks[NodeIndex::new(member)] = Task::None;
            let item = &mut decision.items[member];
            item.intent = if item.intent == Intent::Await {
                Intent::Leave
            } else {
                Intent::Held
            };
            item.reason = Some(error.clone());
        }
    }
}
