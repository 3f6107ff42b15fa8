//! A snapshot precedes every delete that would destroy its source.
//!
//! The snapshot waits for everything else that those deletes wait for, so that it captures the latest possible data.

use std::collections::BTreeSet;

use super::{EdgeKind, Graph, Task, cascades::takers, cycles};
use crate::{
    model::{Kinds, NodeIx, Options, ResourceIx},
    ownership::{Decision, Disposition, is_copied_first},
};

pub(super) fn add(graph: &mut Graph, decision: &Decision, kinds: &Kinds, options: &Options) {
    let mut planned = Vec::new();
    for (source, entry) in decision.iter() {
        if entry.disposition == Disposition::Delete
            && is_copied_first(&entry.resource, options, kinds)
        {
            let deletes = destroyers(decision, source);
            let earlier = deletes
                .iter()
                .flat_map(|&it| graph.before(it))
                .map(|(first, _)| first);
            let earlier: BTreeSet<NodeIx> = earlier.filter(|it| !deletes.contains(it)).collect();
            planned.push((source, earlier, deletes));
        }
    }
    let mut snapshots = Vec::new();
    for (source, earlier, deletes) in planned {
        let snapshot = graph.add_task(Task::Snapshot(source));
        for first in earlier {
            graph.add_edge(first, snapshot, EdgeKind::Adoption);
        }
        for delete in deletes {
            graph.add_edge(snapshot, delete, EdgeKind::Required);
        }
        snapshots.push(snapshot);
    }
    if !snapshots.is_empty() {
        cycles::drop_looped(graph, snapshots, EdgeKind::Adoption);
    }
}

/// A resource, and all that would take it along.
fn destroyers(decision: &Decision, source: ResourceIx) -> BTreeSet<NodeIx> {
    let mut all = BTreeSet::from([source.into()]);
    let mut unexplored = vec![source];
    while let Some(taken) = unexplored.pop() {
        unexplored.extend(takers(decision, taken).filter(|&it| all.insert(it.into())));
    }
    all
}
