//! What the scheduler does once it knows who holds a resource that is in use.

use tokio::time::Instant;

use super::{Next, Scheduler, State};
use crate::{
    graph::Task,
    model::{Error, NodeIx, Resource},
    report::{EventKind, Level},
    util::FastSet,
};

impl Scheduler<'_> {
    /// Waits for holders that this pass deletes, backs off for those that go by themselves, and has the rest judged.
    pub(super) fn held(
        &mut self,
        node: NodeIx,
        mut error: Error,
        holders: Vec<Resource>,
        now: Instant,
    ) {
        let Some(key) = self.entry(node).map(|entry| &entry.resource.key) else {
            return;
        };
        let mut is_linked = false;
        let mut is_unjudged = false;
        for holder in holders.into_iter().filter(|holder| holder.key != *key) {
            self.gate.hear(&holder);
            match self.node_of(&holder) {
                // The holder has been deleted, though the service has not caught up.
                Some(first) if self.results.nodes[first].state == State::Done => continue,
                Some(first) if self.can_wait_for(node, first) => {
                    self.results
                        .learnt_edges
                        .entry(first)
                        .or_default()
                        .push(node);
                    self.waiting_for[node] += 1;
                    is_linked = true;
                }
                None if holder.draining => {
                    error = error
                        .with_detail(&format!("held by {}, which is going by itself", holder.key));
                    continue;
                }
                // A run that waits may end before the next listing names the holder.
                _ if !is_unjudged && self.work.rules.options().wait_for_blockers => {
                    error = error.with_detail(&format!("held by {}", holder.key));
                    is_unjudged = true;
                }
                _ => is_unjudged = true,
            }
            self.emit(
                Level::Debug,
                node,
                EventKind::HolderFound {
                    holder: holder.key.clone(),
                },
            );
            self.results.holders.push(holder.uses(key.clone()));
        }
        if !is_linked && !is_unjudged {
            return self.retry(node, error, Next::Change, now);
        }
        self.results.nodes[node].error = Some(error);
        if is_linked {
            self.end(node, State::Waiting, now);
        } else {
            self.defer(node);
        }
    }

    fn node_of(&self, holder: &Resource) -> Option<NodeIx> {
        let decision = self.work.decision;
        let ix = decision.find(&holder.key)?;
        decision.entries[ix]
            .resource
            .is_same_as(holder)
            .then(|| ix.into())
    }

    /// Whether `holder` has a task that does not itself wait for `node`.
    fn can_wait_for(&self, node: NodeIx, holder: NodeIx) -> bool {
        let mut unexplored = vec![node];
        let mut seen = FastSet::default();
        while let Some(first) = unexplored.pop() {
            let learnt = self
                .results
                .learnt_edges
                .get(&first)
                .into_iter()
                .flatten()
                .copied();
            unexplored.extend(
                self.work
                    .graph
                    .after(first)
                    .chain(learnt)
                    .filter(|&next| seen.insert(next)),
            );
        }
        self.work.graph.task(holder) == Task::Resource && !seen.contains(&holder)
    }
}
