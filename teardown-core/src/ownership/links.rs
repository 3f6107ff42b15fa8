//! The links of one listing, resolved to positions and turned to point one way.

use std::sync::Arc;

use petgraph::{
    Direction,
    graph::{DiGraph, NodeIndex},
    visit::EdgeRef,
};

use crate::{
    Resource,
    model::{KeyIndex, LinkKind},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie {
    Uses,
    Needs,
    TakesAlong,
    GoesBefore,
}

/// "`from` uses, needs, takes along or goes before `to`".
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolved {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) tie: Tie,
    pub(crate) detachable: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Links(DiGraph<(), (Tie, bool)>);

impl Links {
    pub(super) fn resolve(resources: &[Arc<Resource>], index: &KeyIndex) -> Self {
        let mut graph = DiGraph::with_capacity(
            resources.len(),
            resources.iter().map(|r| r.links.len()).sum(),
        );
        for _ in resources {
            graph.add_node(());
        }
        for (this, resource) in (0..).zip(resources) {
            for link in &resource.links {
                let Some(&other) = index.get(&link.other).filter(|&&other| other != this) else {
                    continue;
                };
                let (from, tie, to) = match link.kind {
                    LinkKind::Uses => (this, Tie::Uses, other),
                    LinkKind::UsedBy => (other, Tie::Uses, this),
                    LinkKind::Needs => (this, Tie::Needs, other),
                    LinkKind::NeededBy => (other, Tie::Needs, this),
                    LinkKind::TakesAlong => (this, Tie::TakesAlong, other),
                    LinkKind::GoesWith => (other, Tie::TakesAlong, this),
                    LinkKind::GoesBefore => (this, Tie::GoesBefore, other),
                    LinkKind::GoesAfter => (other, Tie::GoesBefore, this),
                };
                graph.add_edge(
                    NodeIndex::from(from),
                    NodeIndex::from(to),
                    (tie, link.detachable),
                );
            }
        }
        Self(graph)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Resolved> {
        self.0.edge_references().map(resolved)
    }

    pub(crate) fn from(&self, item: u32) -> impl Iterator<Item = Resolved> {
        self.0
            .edges_directed(item.into(), Direction::Outgoing)
            .map(resolved)
    }

    pub(crate) fn to(&self, item: u32) -> impl Iterator<Item = Resolved> {
        self.0
            .edges_directed(item.into(), Direction::Incoming)
            .map(resolved)
    }
}

fn resolved(edge: petgraph::graph::EdgeReference<'_, (Tie, bool)>) -> Resolved {
    let (tie, detachable) = *edge.weight();
    Resolved {
        from: edge.source().index() as u32,
        to: edge.target().index() as u32,
        tie,
        detachable,
    }
}
