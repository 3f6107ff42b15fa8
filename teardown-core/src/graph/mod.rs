//! Puts a decision's work in order. It makes no call, reads no clock and changes no decision.
//!
//! **Input:** a [`Decision`], and each kind's usual time to go.
//!
//! **Output:** a [`Graph`] of tasks. An edge from A to B means that A must be finished before B
//! starts. The first nodes are the listed resources, at their own positions. After them come
//! helper tasks: barriers, detaches, adoptions and snapshots. What cannot be ordered gets a [`Hold`].
//!
//! **Invariants:**
//!
//! - The tasks that can run form no cycle. A cycle gives way at its weakest [`EdgeKind`].
//! - A cascade is a delete: what takes a resource along waits for all that the resource waits for.
//! - No task that can run would take along a resource that cannot.
//! - Nothing recurses, so depth costs no stack.
//!
//! **Example.** `project` takes along `bucket`, `job` uses `bucket`, and `alarm` is derived from
//! `bucket`. All are ours.
//!
//! ```text
//! job ─────────────────────────────► bucket
//!  └───────────► guard ─► project ────▲
//! alarm ─► guard ──▲
//! ```
//!
//! `job` and `alarm` go first, then `project`, and `bucket` is checked last. If `job` were a
//! stray, `bucket` could not run, and so `project` would be held.

mod adoptions;
mod blockers;
mod build;
mod cascades;
mod cycles;
mod forecast;
mod snapshots;
#[cfg(test)]
mod tests;

use petgraph::{
    Direction,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};

pub(crate) use blockers::Blockers;
use forecast::Forecast;
pub(crate) use forecast::Millis;

use crate::{
    model::{Kinds, NodeIx, Options, Relation, ResourceIx},
    ownership::Decision,
    util::{FastMap, FastSet},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    /// Never runs and never finishes.
    Untouched,
    /// Deletes, releases or awaits the resource at this node's position.
    Resource,
    Barrier,
    Detach {
        from: ResourceIx,
        to: ResourceIx,
    },
    Adopt(ResourceIx),
    Snapshot(ResourceIx),
}

/// Why one node precedes another, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EdgeKind {
    Dropped,
    /// An edge from something that a delete waits for, to the adoption or snapshot that precedes the delete.
    Adoption,
    /// An edge from something that a resource waits for, to whatever takes that resource along.
    Inherited,
    /// A derived resource before its evidence.
    Evidence,
    /// A resource before what it takes along.
    Cascade,
    Ordering,
    DetachableUse,
    Use,
    /// An order that safety depends on.
    Required,
}

impl EdgeKind {
    fn relation(self) -> Relation {
        match self {
            Self::Use | Self::DetachableUse => Relation::UsedBy,
            Self::Cascade => Relation::GoesWith,
            _ => Relation::WaitsFor,
        }
    }
}

/// Why a resource that the decision would change has no task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    /// It is a member of the cycle at this position of [`Graph::cycles`].
    Cycle(usize),
    /// It would take along, goes with, or is managed by a resource that cannot run.
    For(ResourceIx, Relation),
}

#[derive(Debug)]
pub(crate) struct Graph {
    tasks: DiGraph<Task, EdgeKind>,
    resources: usize,
    holds: FastMap<ResourceIx, Hold>,
    /// The members of each cycle that cannot be broken.
    pub(crate) cycles: Vec<Vec<ResourceIx>>,
    pub(crate) forecast: Vec<Forecast>,
}

pub(crate) fn order(decision: &Decision, kinds: &Kinds, options: &Options) -> Graph {
    let (mut graph, mut late) = build::from_links(decision);
    late.extend(cycles::resolve(&mut graph));
    adoptions::add(&mut graph, decision, late);
    snapshots::add(&mut graph, decision, kinds, options);
    graph.forecast = forecast::of(&graph, decision, kinds);
    if cascades::hold_what_cannot_go_alone(&mut graph, decision) {
        graph.forecast = forecast::of(&graph, decision, kinds);
    }
    graph
}

fn index(node: NodeIx) -> NodeIndex {
    NodeIndex::new(node.position())
}

fn node_at(index: NodeIndex) -> NodeIx {
    NodeIx::new(index.index())
}

impl Graph {
    pub(crate) fn len(&self) -> usize {
        self.tasks.node_count()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeIx> + Clone + use<> {
        NodeIx::all(self.len())
    }

    pub(crate) fn helpers(&self) -> impl Iterator<Item = NodeIx> + use<> {
        (self.resources..self.len()).map(NodeIx::new)
    }

    pub(crate) fn task(&self, node: NodeIx) -> Task {
        self.tasks[index(node)]
    }

    /// The resource at this node, or `None` for a helper task.
    pub(crate) fn resource(&self, node: NodeIx) -> Option<ResourceIx> {
        (node.position() < self.resources).then(|| ResourceIx::new(node.position()))
    }

    /// The resource that a node acts on. A barrier has none.
    pub(crate) fn subject(&self, node: NodeIx) -> Option<ResourceIx> {
        match self.task(node) {
            Task::Detach { from: ix, .. } | Task::Adopt(ix) | Task::Snapshot(ix) => Some(ix),
            _ => self.resource(node),
        }
    }

    pub(crate) fn hold(&self, ix: ResourceIx) -> Option<Hold> {
        self.holds.get(&ix).copied()
    }

    /// Whether it will run, if nothing fails.
    pub(crate) fn can_run(&self, node: impl Into<NodeIx>) -> bool {
        self.forecast[node.into()].step > 0
    }

    pub(crate) fn has_work(&self) -> bool {
        ResourceIx::all(self.resources).any(|ix| self.can_run(ix))
    }

    pub(crate) fn before(&self, node: NodeIx) -> impl Iterator<Item = (NodeIx, EdgeKind)> {
        let edges = self.tasks.edges_directed(index(node), Direction::Incoming);
        let edges = edges.filter(|edge| *edge.weight() != EdgeKind::Dropped);
        edges.map(|edge| (node_at(edge.source()), *edge.weight()))
    }

    pub(crate) fn after(&self, node: NodeIx) -> impl Iterator<Item = NodeIx> {
        let edges = self.tasks.edges(index(node));
        let edges = edges.filter(|edge| *edge.weight() != EdgeKind::Dropped);
        edges.map(|edge| node_at(edge.target()))
    }

    pub(crate) fn add_edge(
        &mut self,
        first: impl Into<NodeIx>,
        then: impl Into<NodeIx>,
        kind: EdgeKind,
    ) {
        self.tasks
            .add_edge(index(first.into()), index(then.into()), kind);
    }

    fn add_task(&mut self, task: Task) -> NodeIx {
        node_at(self.tasks.add_node(task))
    }

    fn withhold(&mut self, ix: ResourceIx, hold: Hold) {
        self.tasks[index(ix.into())] = Task::Untouched;
        self.holds.insert(ix, hold);
    }

    /// Whether `to` waits for `from` along edges stronger than `above`. Gives up, with `false`, after `budget` edges.
    fn has_path(&self, from: NodeIx, to: NodeIx, above: EdgeKind, mut budget: usize) -> bool {
        let mut unexplored = vec![from];
        let mut seen = FastSet::from_iter([from]);
        while let Some(node) = unexplored.pop() {
            for edge in self.tasks.edges(index(node)) {
                let next = node_at(edge.target());
                let counts = *edge.weight() > above;
                if counts && next == to {
                    return true;
                }
                if budget == 0 {
                    return false;
                }
                budget -= 1;
                if counts && seen.insert(next) {
                    unexplored.push(next);
                }
            }
        }
        false
    }

    /// How many edges lead to each node.
    pub(crate) fn in_degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.len()];
        for edge in self.tasks.raw_edges() {
            if edge.weight != EdgeKind::Dropped {
                degrees[node_at(edge.target())] += 1;
            }
        }
        degrees
    }
}
