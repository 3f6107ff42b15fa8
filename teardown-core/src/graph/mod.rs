//! The order of work. An edge from A to B means that A must be finished before B starts.
//!
//! The first nodes are the listed resources, in the decision's order. After them come helper
//! tasks: barriers, detaches and adoptions. Nothing here recurses, so depth costs no stack.

mod blockers;
mod build;
mod cycles;

use std::time::Duration;

use petgraph::{
    Direction,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};

pub(crate) use blockers::Blockers;

use crate::{Relation, calls::Door, ownership::Decision};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    /// Never runs and never finishes: a resource that is not to be touched.
    None,
    /// Delete, release or await the resource with this node's index.
    Resource,
    Barrier,
    Detach {
        from: u32,
        to: u32,
    },
    Adopt(u32),
}

/// Why one node precedes another, from the first to give way in a cycle to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Dropped,
    /// A derived resource before its evidence.
    Evidence,
    /// A resource before what it takes along.
    Along,
    First,
    DetachableUse,
    Use,
}

impl Order {
    fn relation(self) -> Relation {
        match self {
            Self::Use | Self::DetachableUse => Relation::UsedBy,
            Self::Along => Relation::GoesWith,
            Self::Evidence | Self::First | Self::Dropped => Relation::WaitsFor,
        }
    }
}

/// When a node is expected to run, if nothing fails.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Forecast {
    /// The number of resources on the longest chain that ends here; 0 if it is blocked.
    pub(crate) step: u32,
    /// Whether it could be late by a quarter of the whole run without delaying the end.
    pub(crate) has_slack: bool,
    /// The longest time from its start to the end of all that waits for it.
    pub(crate) remaining: Duration,
}

#[derive(Debug)]
pub(crate) struct Graph {
    tasks: DiGraph<Task, Order>,
    pub(crate) forecast: Vec<Forecast>,
}

impl Graph {
    /// Members of a cycle that cannot be broken become held.
    pub(crate) fn new(decision: &mut Decision, door: &Door) -> Self {
        let mut graph = Self {
            tasks: build::from_links(decision),
            forecast: Vec::new(),
        };
        cycles::resolve(&mut graph, decision);
        graph.forecast(decision, door);
        graph
    }

    pub(crate) fn len(&self) -> usize {
        self.tasks.node_count()
    }

    pub(crate) fn task(&self, node: u32) -> Task {
        self.tasks[NodeIndex::from(node)]
    }

    /// The resource that a node acts on.
    pub(crate) fn subject(&self, node: u32) -> u32 {
        match self.task(node) {
            Task::Detach { from: item, .. } | Task::Adopt(item) => item,
            Task::None | Task::Resource | Task::Barrier => node,
        }
    }

    pub(crate) fn is_reachable(&self, node: u32) -> bool {
        self.forecast[node as usize].step > 0
    }

    pub(crate) fn has_work(&self) -> bool {
        (0..self.len() as u32)
            .any(|node| self.task(node) == Task::Resource && self.is_reachable(node))
    }

    pub(crate) fn before(&self, node: u32) -> impl Iterator<Item = (u32, Order)> {
        let edges = self.tasks.edges_directed(node.into(), Direction::Incoming);
        edges
            .map(|edge| (edge.source().index() as u32, *edge.weight()))
            .filter(|&(_, order)| order != Order::Dropped)
    }

    pub(crate) fn after(&self, node: u32) -> impl Iterator<Item = (u32, Order)> {
        let edges = self.tasks.edges_directed(node.into(), Direction::Outgoing);
        edges
            .map(|edge| (edge.target().index() as u32, *edge.weight()))
            .filter(|&(_, order)| order != Order::Dropped)
    }

    pub(crate) fn add_edge(&mut self, first: u32, then: u32, order: Order) {
        self.tasks.add_edge(first.into(), then.into(), order);
    }

    fn add_task(&mut self, task: Task) -> u32 {
        self.tasks.add_node(task).index() as u32
    }

    /// Whether `to` waits for `from` along edges stronger than `above`. Gives up, with `false`, after `budget` edges.
    pub(crate) fn leads(&self, from: u32, to: u32, above: Order, mut budget: usize) -> bool {
        let (mut stack, mut seen) = (vec![from], std::collections::HashSet::from([from]));
        while let Some(node) = stack.pop() {
            for edge in self.tasks.edges(node.into()) {
                let next = edge.target().index() as u32;
                if *edge.weight() > above && next == to {
                    return true;
                }
                let Some(left) = budget.checked_sub(1) else {
                    return false;
                };
                budget = left;
                if *edge.weight() > above && seen.insert(next) {
                    stack.push(next);
                }
            }
        }
        false
    }

    pub(crate) fn in_degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.len()];
        for edge in self
            .tasks
            .raw_edges()
            .iter()
            .filter(|edge| edge.weight != Order::Dropped)
        {
            degrees[edge.target().index()] += 1;
        }
        degrees
    }

    fn forecast(&mut self, decision: &Decision, door: &Door) {
        let mut estimates =
            std::collections::HashMap::<_, _, foldhash::fast::RandomState>::default();
        let mut forecast = vec![Forecast::default(); self.len()];
        let mut waiting = self.in_degrees();
        let runs = |node: u32| self.task(node) != Task::None;
        let mut order: Vec<u32> = (0..self.len() as u32)
            .filter(|&n| waiting[n as usize] == 0 && runs(n))
            .collect();
        let (mut depth, mut starts) = (vec![0; self.len()], vec![0_f32; self.len()]);
        let mut at = 0;
        while let Some(&node) = order.get(at) {
            at += 1;
            let this = &mut forecast[node as usize];
            if self.task(node) == Task::Resource {
                let kind = decision.items[node as usize].resource.key.kind();
                this.remaining = *estimates
                    .entry(kind)
                    .or_insert_with(|| door.provider.kind(kind).estimate);
                depth[node as usize] += 1;
            }
            this.step = depth[node as usize].max(1);
            let end = starts[node as usize] + this.remaining.as_secs_f32();
            for (next, _) in self.after(node) {
                let at = next as usize;
                starts[at] = starts[at].max(end);
                depth[at] = depth[at].max(depth[node as usize]);
                waiting[at] -= 1;
                if waiting[at] == 0 && runs(next) {
                    order.push(next);
                }
            }
        }
        for &node in order.iter().rev() {
            let behind = self
                .after(node)
                .map(|(next, _)| forecast[next as usize].remaining)
                .max()
                .unwrap_or_default();
            forecast[node as usize].remaining =
                forecast[node as usize].remaining.saturating_add(behind);
        }
        let whole = forecast
            .iter()
            .map(|node| node.remaining)
            .max()
            .unwrap_or_default()
            .as_secs_f32();
        for (node, start) in forecast.iter_mut().zip(starts) {
            node.has_slack = start + node.remaining.as_secs_f32() < 0.75 * whole;
        }
        self.forecast = forecast;
    }
}
