//! A cascade is a delete too, so it obeys every order and hold that applies to the resources it takes along.

use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use super::{EdgeKind, Graph, Hold, Task, build::precedes};
use crate::{
    model::{NodeIx, Relation, ResourceIx, Verdict},
    ownership::{Decision, Disposition, LinkType},
    util::FastMap,
};

/// If more resources than this would take one along, they share a barrier, so that the number of edges stays linear.
const MOST_TAKERS: usize = 8;

/// A resource's guard is a barrier before it, and before all that would take it along.
#[derive(Default)]
pub(super) struct Guards {
    edges: Vec<(NodeIx, ResourceIx, EdgeKind)>,
}

/// The resources to be deleted that would take `ix` along.
pub(super) fn takers(decision: &Decision, ix: ResourceIx) -> impl Iterator<Item = ResourceIx> {
    let all = decision
        .links
        .to(ix, LinkType::TakesAlong)
        .iter()
        .map(|edge| edge.other());
    all.filter(|&taker| decision.entries[taker].disposition == Disposition::Delete)
}

fn is_yet_to_be_deleted(decision: &Decision, ix: ResourceIx) -> bool {
    let entry = &decision.entries[ix];
    entry.disposition == Disposition::Delete && !entry.resource.draining
}

impl Guards {
    /// Makes `first` finish before anything can delete `guarded`.
    pub(super) fn put_before(&mut self, first: NodeIx, guarded: ResourceIx, kind: EdgeKind) {
        self.edges.push((first, guarded, kind));
    }

    /// Makes a resource that takes others along wait for everything that those others wait for.
    pub(super) fn inherit_orders(&mut self, graph: &Graph, decision: &Decision) {
        for (taken, _) in decision
            .iter()
            .filter(|&(ix, _)| is_yet_to_be_deleted(decision, ix))
        {
            let takers: Vec<_> = takers(decision, taken)
                .filter(|&it| !precedes(decision, taken, it))
                .collect();
            if takers.is_empty() {
                continue;
            }
            for (first, _) in graph
                .before(taken.into())
                .filter(|&(_, kind)| kind != EdgeKind::Cascade)
            {
                if takers.len() > MOST_TAKERS {
                    self.put_before(first, taken, EdgeKind::Inherited);
                    continue;
                }
                for &taker in &takers {
                    if !graph
                        .resource(first)
                        .is_some_and(|it| goes_in_the_same_delete(decision, it, taker))
                    {
                        self.put_before(first, taker, EdgeKind::Inherited);
                    }
                }
            }
        }
    }

    /// Resources that take each other along share one guard, or their guards would form a cycle.
    pub(super) fn add_to(self, graph: &mut Graph, decision: &Decision) {
        let taken_by = self.chains_of_takers(decision);
        let mut guards = FastMap::default();
        for members in kosaraju_scc(&taken_by) {
            let guard = graph.add_task(Task::Barrier);
            for member in members {
                graph.add_edge(guard, member, EdgeKind::Required);
                guards.insert(member, guard);
            }
        }
        for (taken, taker, ()) in taken_by.all_edges() {
            if guards[&taken] != guards[&taker] {
                graph.add_edge(guards[&taken], guards[&taker], EdgeKind::Required);
            }
        }
        for (first, guarded, kind) in self.edges {
            graph.add_edge(first, guards[&guarded], kind);
        }
    }

    fn chains_of_takers(
        &self,
        decision: &Decision,
    ) -> DiGraphMap<ResourceIx, (), foldhash::fast::RandomState> {
        let mut taken_by = DiGraphMap::default();
        let mut unexplored = Vec::new();
        for &(_, guarded, _) in &self.edges {
            if !taken_by.contains_node(guarded) {
                unexplored.push(taken_by.add_node(guarded));
            }
        }
        while let Some(taken) = unexplored.pop() {
            for taker in takers(decision, taken) {
                if !taken_by.contains_node(taker) {
                    unexplored.push(taker);
                }
                taken_by.add_edge(taken, taker, ());
            }
        }
        taken_by
    }
}

fn goes_in_the_same_delete(decision: &Decision, ix: ResourceIx, taker: ResourceIx) -> bool {
    let is_taken =
        decision.links.has(taker, LinkType::TakesAlong, ix) && !precedes(decision, ix, taker);
    ix == taker || (is_taken && decision.entries[ix].disposition == Disposition::Delete)
}

/// Holds what would take along a resource that cannot run, and that resource's members and derived parts. Says whether there was any.
pub(super) fn hold_what_cannot_go_alone(graph: &mut Graph, decision: &Decision) -> bool {
    let holds_before = graph.holds.len();
    let mut is_stuck: Vec<bool> = graph.nodes().map(|node| !graph.can_run(node)).collect();
    let mut unexplored: Vec<NodeIx> = graph.nodes().filter(|&node| is_stuck[node]).collect();
    while let Some(node) = unexplored.pop() {
        for next in graph.after(node) {
            if !std::mem::replace(&mut is_stuck[next], true) {
                unexplored.push(next);
            }
        }
        let Some(ix) = graph.resource(node) else {
            continue;
        };
        for (held, relation) in bound_to(decision, ix) {
            if !std::mem::replace(&mut is_stuck[NodeIx::from(held)], true) {
                graph.withhold(held, Hold::For(ix, relation));
                unexplored.push(held.into());
            }
        }
    }
    graph.holds.len() > holds_before
}

/// What must not be deleted while `stuck` stays.
fn bound_to(decision: &Decision, stuck: ResourceIx) -> Vec<(ResourceIx, Relation)> {
    let entry = &decision.entries[stuck];
    let mut bound = Vec::new();
    if !entry.is_ours() || entry.resource.draining || !entry.disposition.is_due() {
        return bound;
    }
    bound.extend(takers(decision, stuck).map(|taker| (taker, Relation::WouldTakeAlong)));
    let members = decision.managers.members_of(stuck);
    let members = members.filter(|&it| is_yet_to_be_deleted(decision, it));
    bound.extend(members.map(|member| (member, Relation::NeededBy)));
    for part in decision
        .links
        .from(stuck, LinkType::TakesAlong)
        .iter()
        .map(|edge| edge.other())
    {
        let is_meant_to_go_first = decision.links.has(part, LinkType::GoesBefore, stuck);
        if decision.entries[part].is(Verdict::Derived)
            && is_yet_to_be_deleted(decision, part)
            && !is_meant_to_go_first
        {
            bound.push((part, Relation::GoesWith));
        }
    }
    bound
}
