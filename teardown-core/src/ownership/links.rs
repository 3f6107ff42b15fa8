//! The links of one listing, resolved to positions and turned to point one way.

use crate::model::{LinkKind, Listing, ResourceIx};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LinkType {
    Uses,
    Needs,
    TakesAlong,
    GoesBefore,
}

/// A link, seen from one of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    link_type: LinkType,
    pub(crate) other: ResourceIx,
    pub(crate) detachable: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Links {
    outgoing: Adjacency,
    incoming: Adjacency,
}

/// Each resource's edges lie side by side, sorted, so that one type of link is found without reading the others.
#[derive(Debug, Default)]
struct Adjacency {
    starts: Vec<u32>,
    edges: Vec<Edge>,
}

impl Links {
    pub(super) fn resolve(listing: &Listing) -> Self {
        let resources = &listing.resources;
        let mut links = Vec::with_capacity(resources.iter().map(|it| it.links.len()).sum());
        for (this, resource) in ResourceIx::all(resources.len()).zip(resources) {
            for link in &resource.links {
                let Some(other) = listing.find(&link.other).filter(|&other| other != this) else {
                    continue;
                };
                let (from, link_type, to) = match link.kind {
                    LinkKind::Uses => (this, LinkType::Uses, other),
                    LinkKind::UsedBy => (other, LinkType::Uses, this),
                    LinkKind::Needs => (this, LinkType::Needs, other),
                    LinkKind::NeededBy => (other, LinkType::Needs, this),
                    LinkKind::TakesAlong => (this, LinkType::TakesAlong, other),
                    LinkKind::GoesWith => (other, LinkType::TakesAlong, this),
                    LinkKind::GoesBefore => (this, LinkType::GoesBefore, other),
                    LinkKind::GoesAfter => (other, LinkType::GoesBefore, this),
                };
                links.push((
                    from,
                    Edge {
                        link_type,
                        other: to,
                        detachable: link.detachable,
                    },
                ));
            }
        }
        let outgoing = Adjacency::new(resources.len(), &mut links);
        for (end, edge) in &mut links {
            std::mem::swap(end, &mut edge.other);
        }
        let incoming = Adjacency::new(resources.len(), &mut links);
        Self { outgoing, incoming }
    }

    /// What `ix` uses, needs, takes along or goes before.
    pub(crate) fn from(&self, ix: ResourceIx, link_type: LinkType) -> &[Edge] {
        self.outgoing.of(ix, link_type)
    }

    /// What uses, needs, takes along or goes before `ix`.
    pub(crate) fn to(&self, ix: ResourceIx, link_type: LinkType) -> &[Edge] {
        self.incoming.of(ix, link_type)
    }

    pub(crate) fn has(&self, from: ResourceIx, link_type: LinkType, to: ResourceIx) -> bool {
        let edges = self.from(from, link_type);
        edges.binary_search_by_key(&to, |edge| edge.other).is_ok()
    }
}

impl Adjacency {
    fn new(resources: usize, links: &mut [(ResourceIx, Edge)]) -> Self {
        links.sort_unstable();
        let mut starts = vec![0; resources + 1];
        for (end, _) in links.iter() {
            starts[end.position() + 1] += 1;
        }
        for position in 0..resources {
            starts[position + 1] += starts[position];
        }
        let edges = links.iter().map(|&(_, edge)| edge).collect();
        Self { starts, edges }
    }

    fn of(&self, ix: ResourceIx, link_type: LinkType) -> &[Edge] {
        let all = &self.edges[self.starts[ix] as usize..self.starts[ix.position() + 1] as usize];
        let start = all.partition_point(|edge| edge.link_type < link_type);
        let end = all.partition_point(|edge| edge.link_type <= link_type);
        &all[start..end]
    }
}
