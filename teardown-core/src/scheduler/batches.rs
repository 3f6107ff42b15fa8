//! Forms jobs from a lane's queues, as far as its slots allow.

use std::{cmp::Reverse, time::Duration};

use tokio::time::Instant;

use super::{Job, Next, Operation, Ranked, Scheduler, pace};
use crate::{EventKind, Item, Level, graph::Task, ownership::Intent};

impl Scheduler<'_> {
    pub(super) fn start_changes(&mut self, lane_at: u32, now: Instant, jobs: &mut Vec<Job>) {
        let mut deletes = Vec::new();
        loop {
            let lane = &self.queues.lanes[lane_at as usize];
            let (batch, window) = (
                lane.kind.delete_batch,
                lane.kind.observe_batch.max(lane.kind.concurrency),
            );
            let top = lane
                .to_change
                .peek()
                .filter(|_| lane.changing < lane.kind.concurrency);
            let Some(&Ranked {
                node: Reverse(node),
                ..
            }) = top
            else {
                break;
            };
            let operation = self.change_for(node);
            let is_delete = matches!(operation, Operation::Delete);
            let seen = self.awaken(node, lane_at, Next::Change).seen;
            let stale = is_delete && now - seen >= pace::FRESH_FOR;
            if stale && self.queues.lanes[lane_at as usize].checking >= window {
                break;
            }
            if !is_delete && !deletes.is_empty() {
                jobs.push(self.job(
                    Operation::Delete,
                    lane_at,
                    std::mem::take(&mut deletes),
                    now,
                ));
                continue;
            }
            self.queues.lanes[lane_at as usize].to_change.pop();
            if stale {
                self.schedule(node, Next::Check, Duration::ZERO, now);
            } else if is_delete {
                deletes.push(node);
                if deletes.len() == batch {
                    jobs.push(self.job(
                        Operation::Delete,
                        lane_at,
                        std::mem::take(&mut deletes),
                        now,
                    ));
                }
            } else {
                jobs.push(self.job(operation, lane_at, vec![node], now));
            }
        }
        if !deletes.is_empty() {
            jobs.push(self.job(Operation::Delete, lane_at, deletes, now));
        }
    }

    pub(super) fn start_observations(&mut self, lane_at: u32, now: Instant, jobs: &mut Vec<Job>) {
        loop {
            let lane = &mut self.queues.lanes[lane_at as usize];
            // While one batch is out, the next fills up.
            let least = if lane.observing == 0 {
                1
            } else {
                lane.kind.observe_batch
            };
            if lane.to_observe.len() < least || lane.observing >= lane.kind.concurrency {
                return;
            }
            let due = lane.to_observe.len().min(lane.kind.observe_batch);
            let mut nodes: Vec<u32> = lane.to_observe.drain(..due).collect();
            nodes.extend(
                lane.polling
                    .iter()
                    .take(lane.kind.observe_batch - due)
                    .map(|&(_, node)| node),
            );
            nodes[..due]
                .iter()
                .for_each(|&node| _ = self.awaken(node, lane_at, Next::Check));
            nodes[due..]
                .iter()
                .for_each(|&rider| self.cancel_timer(rider));
            jobs.push(self.job(Operation::Observe, lane_at, nodes, now));
        }
    }

    fn change_for(&self, node: u32) -> Operation {
        match (
            self.graph.task(node),
            self.active[node as usize]
                .as_ref()
                .map(|active| &active.next),
        ) {
            (_, Some(Next::Remedy(remedy))) => Operation::Remedy(remedy.clone()),
            (Task::Detach { to, .. }, _) => {
                Operation::Detach(self.decision.items[to as usize].resource.clone())
            }
            (Task::Adopt(_), _) => Operation::Adopt,
            _ if self.item(node).intent == Intent::Release => Operation::Release,
            _ => Operation::Delete,
        }
    }

    fn job(&mut self, operation: Operation, lane: u32, nodes: Vec<u32>, now: Instant) -> Job {
        let observes = matches!(operation, Operation::Observe);
        let slots = &mut self.queues.lanes[lane as usize];
        *(if observes {
            &mut slots.observing
        } else {
            &mut slots.changing
        }) += 1;
        let mut items = Vec::with_capacity(nodes.len());
        for &node in &nodes {
            let Some(active) = &mut self.active[node as usize] else {
                continue;
            };
            let waited = active
                .queued
                .take()
                .map_or(Duration::ZERO, |queued| now - queued);
            active.excuse(waited, now);
            active.since.get_or_insert(now);
            let (first, token) = (active.started.is_none(), active.token.clone());
            active.started.get_or_insert(now);
            active.charged.get_or_insert(now);
            if matches!(operation, Operation::Delete | Operation::Release) {
                self.results.nodes[node as usize].attempts += 1;
            }
            if first && self.graph.task(node) == Task::Resource {
                self.emit(Level::Debug, node, || EventKind::Started);
            }
            let item = self.item(node);
            let owner = self.door.rules.owner(item.standing.owner).cloned();
            items.push(Item {
                resource: item.resource.clone(),
                owner,
                token,
            });
        }
        Job {
            operation,
            lane,
            nodes,
            items,
        }
    }
}
