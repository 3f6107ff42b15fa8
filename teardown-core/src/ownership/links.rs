//! The links of one listing, resolved to positions and turned to point one way.

use super::Managers;
use crate::model::{LinkKind, Listing, ResourceIx};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LinkType {
    Uses,
    Needs,
    TakesAlong,
    GoesBefore,
}

/// A link, seen from one of its ends. From the top, its bits are the type, the other end, and whether it is detachable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge(u32);

impl Edge {
    /// The bit at which the link type starts. This leaves room for 2²⁹ resources, which is more than fits in memory.
    const TYPE_AT: u32 = 30;

    fn new(link_type: LinkType, other: ResourceIx, detachable: bool) -> Self {
        Self(
            (link_type as u32) << Self::TYPE_AT
                | (other.position() as u32) << 1
                | u32::from(detachable),
        )
    }

    fn link_type(self) -> u32 {
        self.0 >> Self::TYPE_AT
    }

    pub(crate) fn other(self) -> ResourceIx {
        ResourceIx::new((self.0 as usize % (1 << Self::TYPE_AT)) >> 1)
    }

    pub(crate) fn is_detachable(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A link whose ends are both listed.
struct Resolved {
    from: ResourceIx,
    link_type: LinkType,
    to: ResourceIx,
    detachable: bool,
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
    pub(super) fn resolve(listing: &Listing, managers: &Managers) -> Self {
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
                if matches!(link_type, LinkType::Needs | LinkType::TakesAlong)
                    && managers.is_bypassed(from, to)
                {
                    continue;
                }
                links.push(Resolved {
                    from,
                    link_type,
                    to,
                    detachable: link.detachable,
                });
            }
        }
        links.extend(managers.bonds.iter().map(|&(from, to)| Resolved {
            from,
            link_type: LinkType::Needs,
            to,
            detachable: false,
        }));
        let outgoing = links
            .iter()
            .map(|it| (it.from, Edge::new(it.link_type, it.to, it.detachable)));
        let incoming = links
            .iter()
            .map(|it| (it.to, Edge::new(it.link_type, it.from, it.detachable)));
        Self {
            outgoing: Adjacency::new(resources.len(), outgoing),
            incoming: Adjacency::new(resources.len(), incoming),
        }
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
        edges.binary_search_by_key(&to, |edge| edge.other()).is_ok()
    }
}

impl Adjacency {
    fn new(
        resources: usize,
        links: impl ExactSizeIterator<Item = (ResourceIx, Edge)> + Clone,
    ) -> Self {
        let mut edges = vec![Edge(0); links.len()];
        // Each entry is first the end of its resource's edges, and moves to their start as they are filled in.
        let mut starts = vec![0; resources + 1];
        for (end, _) in links.clone() {
            starts[end] += 1;
        }
        for position in 0..resources {
            starts[position + 1] += starts[position];
        }
        for (end, edge) in links {
            starts[end] -= 1;
            edges[starts[end] as usize] = edge;
        }
        for bounds in starts.windows(2) {
            edges[bounds[0] as usize..bounds[1] as usize].sort_unstable();
        }
        Self { starts, edges }
    }

    fn of(&self, ix: ResourceIx, link_type: LinkType) -> &[Edge] {
        let all = &self.edges[self.starts[ix] as usize..self.starts[ix.position() + 1] as usize];
        let start = all.partition_point(|edge| edge.link_type() < link_type as u32);
        let end = all.partition_point(|edge| edge.link_type() <= link_type as u32);
        &all[start..end]
    }
}
