//! Turns a decision's links into tasks and edges.

use std::collections::HashMap;

use petgraph::graph::{DiGraph, NodeIndex};

use super::{Order, Task};
use crate::{
    model::LinkKind,
    ownership::{Decision, Intent, Tie},
};

struct Builder<'a> {
    decision: &'a Decision,
    tasks: DiGraph<Task, Order>,
    guards: HashMap<u32, NodeIndex>,
    new_guards: Vec<(u32, NodeIndex)>,
}

pub(super) fn from_links(decision: &Decision) -> DiGraph<Task, Order> {
    let tasks = DiGraph::with_capacity(decision.items.len(), decision.items.len());
    let mut builder = Builder {
        decision,
        tasks,
        guards: HashMap::new(),
        new_guards: Vec::new(),
    };
    for item in &decision.items {
        builder.tasks.add_node(if item.intent.is_work() {
            Task::Resource
        } else {
            Task::None
        });
    }
    builder.link_resources();
    builder.link_barriers();
    builder.link_evidence();
    builder.detach_what_stays();
    builder.chain_guards();
    builder.tasks
}

impl Builder<'_> {
    fn intent(&self, item: u32) -> Intent {
        self.decision.items[item as usize].intent
    }

    /// Meant to go, if not now then once a person has cleared the way.
    fn is_due(&self, item: u32) -> bool {
        self.intent(item).is_work() || self.intent(item) == Intent::Held
    }

    fn precedes(&self, first: u32, then: u32) -> bool {
        self.decision
            .links
            .from(first)
            .any(|link| link.to == then && matches!(link.tie, Tie::Uses | Tie::GoesBefore))
    }

    fn edge(&mut self, first: impl Into<NodeIndex>, then: impl Into<NodeIndex>, order: Order) {
        self.tasks.add_edge(first.into(), then.into(), order);
    }

    fn link_resources(&mut self) {
        for link in self.decision.links.all() {
            let (from, to) = (self.intent(link.from), self.intent(link.to));
            let order = match link.tie {
                _ if [from, to]
                    .iter()
                    .any(|intent| matches!(intent, Intent::Ignore | Intent::Keep)) =>
                {
                    continue;
                }
                // Others go on using a shared resource; only our own users delay its release.
                Tie::Uses
                    if to == Intent::Release
                        && !self.decision.items[link.from as usize].is_ours() =>
                {
                    continue;
                }
                Tie::Uses if link.detachable && from == Intent::Delete => Order::DetachableUse,
                Tie::Uses => Order::Use,
                Tie::GoesBefore if self.is_due(link.from) && self.is_due(link.to) => Order::First,
                Tie::TakesAlong if self.precedes(link.to, link.from) => continue,
                Tie::TakesAlong if self.is_due(link.from) && to == Intent::Delete => Order::Along,
                Tie::GoesBefore | Tie::TakesAlong | Tie::Needs => continue,
            };
            self.edge(link.from, link.to, order);
        }
    }

    fn link_barriers(&mut self) {
        let mut barriers = HashMap::new();
        for (at, item) in (0..).zip(&self.decision.items) {
            if !self.is_due(at) {
                continue;
            }
            for link in item
                .resource
                .links
                .iter()
                .filter(|link| link.other.is_barrier())
            {
                let name = (item.standing.owner, &link.other);
                let barrier = *barriers
                    .entry(name)
                    .or_insert_with(|| self.tasks.add_node(Task::Barrier));
                match link.kind {
                    LinkKind::GoesBefore => self.edge(at, barrier, Order::First),
                    LinkKind::GoesAfter => self.edge(barrier, at, Order::First),
                    _ => {}
                }
            }
        }
    }

    fn link_evidence(&mut self) {
        let links = &self.decision.links;
        for &(derived, evidence) in &self.decision.citations {
            let goes_with_it = || {
                links
                    .to(derived)
                    .any(|link| link.tie == Tie::TakesAlong && link.from == evidence)
            };
            if !self.is_due(derived) || !self.is_due(evidence) || goes_with_it() {
                continue;
            }
            let cascades = links.to(evidence).any(|link| link.tie == Tie::TakesAlong);
            let then = if cascades {
                self.guard(evidence)
            } else {
                evidence.into()
            };
            self.edge(derived, then, Order::Evidence);
        }
    }

    fn detach_what_stays(&mut self) {
        for link in self
            .decision
            .links
            .all()
            .filter(|link| link.tie == Tie::TakesAlong && link.detachable)
        {
            if self.intent(link.from) == Intent::Delete
                && self.decision.items[link.to as usize].is_spared()
            {
                let detach = self.tasks.add_node(Task::Detach {
                    from: link.from,
                    to: link.to,
                });
                let guard = self.guard(link.from);
                self.edge(detach, guard, Order::Use);
            }
        }
    }

    /// A barrier before `item` and, since a delete cascades, before all that takes it along.
    fn guard(&mut self, item: u32) -> NodeIndex {
        *self.guards.entry(item).or_insert_with(|| {
            let guard = self.tasks.add_node(Task::Barrier);
            self.tasks.add_edge(guard, item.into(), Order::Use);
            self.new_guards.push((item, guard));
            guard
        })
    }

    fn chain_guards(&mut self) {
        while let Some((item, below)) = self.new_guards.pop() {
            for link in self
                .decision
                .links
                .to(item)
                .filter(|link| link.tie == Tie::TakesAlong)
            {
                if self.intent(link.from) == Intent::Delete {
                    let above = self.guard(link.from);
                    self.edge(below, above, Order::Use);
                }
            }
        }
    }
}
