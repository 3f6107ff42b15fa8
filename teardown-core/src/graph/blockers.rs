//! Finds the unfinished resources that a resource waits for, looking through helper tasks.

use super::{EdgeKind, Graph, Task};
use crate::{
    model::{NodeIx, Relation, ResourceIx},
    util::{FastMap, MOST_NAMED},
};

pub(crate) struct Blockers<'a, F> {
    graph: &'a Graph,
    is_finished: F,
    behind_barrier: FastMap<NodeIx, Vec<(ResourceIx, EdgeKind)>>,
}

impl<'a, F: Fn(NodeIx) -> bool> Blockers<'a, F> {
    pub(crate) fn new(graph: &'a Graph, is_finished: F) -> Self {
        // Pairs of a helper and a resource that it waits for.
        let mut spreading = Vec::new();
        for helper in graph.helpers().filter(|&helper| !is_finished(helper)) {
            // A resource that waits for a detach or an adoption is reported as blocked by that task's resource, which
            // reports its own blockers.
            if let Some(subject) = graph.subject(helper) {
                spreading.extend(
                    graph
                        .after(helper)
                        .map(|next| (next, (subject, EdgeKind::Use))),
                );
                continue;
            }
            let unfinished = graph
                .before(helper)
                .filter(|&(first, _)| !is_finished(first));
            let resources =
                unfinished.filter_map(|(first, kind)| Some((graph.resource(first)?, kind)));
            spreading.extend(resources.take(MOST_NAMED).map(|blocker| (helper, blocker)));
        }
        let mut behind_barrier: FastMap<_, Vec<_>> = FastMap::default();
        while let Some((helper, blocker)) = spreading.pop() {
            if graph.task(helper) != Task::Barrier {
                continue;
            }
            let known = behind_barrier.entry(helper).or_default();
            if known.len() < MOST_NAMED && !known.contains(&blocker) {
                known.push(blocker);
                let barriers = graph
                    .after(helper)
                    .filter(|&next| graph.task(next) == Task::Barrier);
                spreading.extend(barriers.map(|next| (next, blocker)));
            }
        }
        Self {
            graph,
            is_finished,
            behind_barrier,
        }
    }

    pub(crate) fn of(&self, ix: ResourceIx) -> Vec<(ResourceIx, Relation)> {
        let mut found: Vec<(ResourceIx, EdgeKind)> = Vec::new();
        for (first, kind) in self
            .graph
            .before(ix.into())
            .filter(|&(first, _)| !(self.is_finished)(first))
        {
            let direct = self.graph.subject(first).map(|subject| (subject, kind));
            let indirect = self
                .behind_barrier
                .get(&first)
                .into_iter()
                .flatten()
                .copied();
            for (blocker, kind) in direct
                .into_iter()
                .chain(indirect)
                .filter(|&(blocker, _)| blocker != ix)
            {
                match found.iter().position(|&(known, _)| known == blocker) {
                    Some(position) => found[position].1 = found[position].1.max(kind),
                    None if found.len() < MOST_NAMED => found.push((blocker, kind)),
                    None => {}
                }
            }
            if found.len() == MOST_NAMED {
                break;
            }
        }
        found.sort_unstable();
        found
            .into_iter()
            .map(|(blocker, kind)| (blocker, kind.relation()))
            .collect()
    }
}
