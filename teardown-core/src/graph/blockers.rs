//! Finds the unfinished resources that a node waits for, looking through helper tasks.

use std::collections::HashMap;

use super::{Graph, Order, Task};
use crate::Relation;

/// Enough to act on, and it keeps a report linear in the number of resources.
const MOST_NAMED: usize = 20;

pub(crate) struct Blockers<'a, F> {
    graph: &'a Graph,
    is_finished: F,
    resources: u32,
    behind_helper: HashMap<u32, Vec<(u32, Order)>>,
}

impl<'a, F: Fn(u32) -> bool> Blockers<'a, F> {
    /// The first `resources` nodes are resources.
    pub(crate) fn new(graph: &'a Graph, resources: usize, is_finished: F) -> Self {
        let resources = resources as u32;
        let mut behind_helper: HashMap<u32, Vec<(u32, Order)>> = HashMap::new();
        let mut spreading = Vec::new();
        for helper in (resources..graph.len() as u32).filter(|&helper| !is_finished(helper)) {
            let direct = graph
                .before(helper)
                .filter(|&(node, _)| node < resources && !is_finished(node));
            spreading.extend(direct.take(MOST_NAMED).map(|blocker| (helper, blocker)));
            if graph.task(helper) != Task::Barrier {
                spreading.push((helper, (graph.subject(helper), Order::Use)));
            }
        }
        while let Some((helper, blocker)) = spreading.pop() {
            let known = behind_helper.entry(helper).or_default();
            if known.len() < MOST_NAMED && !known.contains(&blocker) {
                known.push(blocker);
                // What waits for a detach names the resource to be detached, which names its own blockers.
                if graph.task(helper) == Task::Barrier || blocker.0 == graph.subject(helper) {
                    spreading.extend(
                        graph
                            .after(helper)
                            .filter(|&(next, _)| next >= resources)
                            .map(|(n, _)| (n, blocker)),
                    );
                }
            }
        }
        Self {
            graph,
            is_finished,
            resources,
            behind_helper,
        }
    }

    pub(crate) fn of(&self, node: u32) -> Vec<(u32, Relation)> {
        let mut found: Vec<(u32, Relation)> = Vec::new();
        for (first, order) in self
            .graph
            .before(node)
            .filter(|&(first, _)| !(self.is_finished)(first))
        {
            let own = [(self.graph.subject(first), order)];
            let blockers = match self.behind_helper.get(&first) {
                Some(behind) if self.graph.task(first) == Task::Barrier => &behind[..],
                _ => &own[..],
            };
            for &(blocker, order) in blockers
                .iter()
                .filter(|&&(blocker, _)| blocker != node && blocker < self.resources)
            {
                if found.len() < MOST_NAMED && found.iter().all(|&(known, _)| known != blocker) {
                    found.push((blocker, order.relation()));
                }
            }
            if found.len() == MOST_NAMED {
                break;
            }
        }
        found.sort_unstable_by_key(|&(blocker, _)| blocker);
        found
    }
}
