//! What the scheduler does with each kind of error.

use std::time::Duration;

use tokio::time::Instant;

use super::{Next, Scheduler, State, pace};
use crate::{
    Error, ErrorKind, EventKind, Level, Resource,
    graph::{Order, Task},
    ownership::Intent,
};

/// A remedy that has not worked after this many applications will not work.
const REMEDY_TRIES: usize = 3;

impl Scheduler<'_> {
    /// A change was refused, or failed in the background.
    pub(super) fn refused(
        &mut self,
        node: u32,
        error: Error,
        holders: Vec<Resource>,
        now: Instant,
    ) {
        let intent = self.item(node).intent;
        let deletes = self.graph.task(node) == Task::Resource && intent == Intent::Delete;
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        active.token = None;
        active.accepted = None;
        let again = match &active.next {
            Next::Remedy(remedy) => Next::Remedy(remedy.clone()),
            // What is not ours is only ever observed.
            _ if intent == Intent::Await => Next::Poll,
            _ => Next::Change,
        };
        if deletes && let Some(remedy) = self.allowed_remedy(node, &error) {
            return match again {
                Next::Remedy(_) => self.retry(node, error, Next::Remedy(remedy), now),
                _ => self.schedule(node, Next::Remedy(remedy), Duration::ZERO, now),
            };
        }
        match error.kind() {
            // The first time, it is most likely gone. After that, something else is missing.
            ErrorKind::NotFound if deletes && self.results.nodes[node as usize].error.is_none() => {
                self.results.nodes[node as usize].error = Some(error);
                self.schedule(node, Next::Check, Duration::ZERO, now);
            }
            ErrorKind::NotFound if deletes => self.retry(node, error, Next::Check, now),
            // One end of a link or mark is gone, and so is the need. The next listing confirms it.
            ErrorKind::NotFound if intent != Intent::Await => self.finish(node, now),
            ErrorKind::InUse if deletes => self.held(node, error, holders, now),
            _ => self.retry_or_fail(node, error, again, now),
        }
    }

    /// The observation itself failed, so nothing new is known.
    pub(super) fn unseen(&mut self, node: u32, error: Error, now: Instant) {
        let Some(active) = &self.active[node as usize] else {
            return;
        };
        self.retry_or_fail(node, error, active.next.clone(), now);
    }

    fn retry_or_fail(&mut self, node: u32, error: Error, again: Next, now: Instant) {
        match error.kind() {
            ErrorKind::Cancelled if self.door.settings.stop.is_cancelled() => {}
            ErrorKind::Credentials => {
                self.door.refuse_credentials(&error);
                self.results.nodes[node as usize].error = Some(error);
            }
            ErrorKind::Transient
            | ErrorKind::Throttled
            | ErrorKind::InUse
            | ErrorKind::NotFound => {
                self.retry(node, error, again, now);
            }
            ErrorKind::TimedOut => self.give_up(node, State::TimedOut, error, now),
            _ => self.give_up(node, State::Failed, error, now),
        }
    }

    pub(super) fn allowed_remedy(&self, node: u32, error: &Error) -> Option<String> {
        let applied = self
            .results
            .remedies
            .get(&node)
            .map_or(&[][..], Vec::as_slice);
        let tries = |remedy: &str| applied.iter().filter(|done| done.remedy == remedy).count();
        let mut offered = error.remedies().iter();
        offered
            .find(|remedy| self.door.settings.allows(remedy) && tries(remedy) < REMEDY_TRIES)
            .cloned()
    }

    fn held(&mut self, node: u32, mut error: Error, holders: Vec<Resource>, now: Instant) {
        let key = self.item(node).resource.key.clone();
        let (mut linked, mut unjudged) = (false, false);
        for holder in holders.into_iter().filter(|holder| holder.key != key) {
            let listed = self.decision.index.get(&holder.key).copied();
            let listed = listed.filter(|&at| self.item(at).resource.is_same_as(&holder));
            match listed {
                // Deleted, though the service has not caught up.
                Some(at) if self.results.nodes[at as usize].state == State::Done => continue,
                Some(at) if self.can_wait_for(node, at) => {
                    self.graph.add_edge(at, node, Order::Use);
                    self.waiting_for[node as usize] += 1;
                    linked = true;
                }
                None if holder.draining => {
                    error = error
                        .with_detail(&format!("held by {}, which is going by itself", holder.key));
                    continue;
                }
                _ => unjudged = true,
            }
            self.emit(Level::Debug, node, || EventKind::HolderFound {
                holder: holder.key.clone(),
            });
            self.results.learnt.push(holder.uses(key.clone()));
        }
        if !linked && !unjudged {
            return self.retry(node, error, Next::Change, now);
        }
        self.results.nodes[node as usize].error = Some(error);
        self.end(
            node,
            if linked {
                State::Waiting
            } else {
                State::Deferred
            },
            now,
        );
    }

    fn can_wait_for(&self, node: u32, holder: u32) -> bool {
        self.item(holder).intent.is_work()
            && !self.graph.leads(node, holder, Order::Dropped, usize::MAX)
    }

    /// Backs off, at DEBUG until the resource has been failing for a while, and then at WARN once per interval.
    pub(super) fn retry(&mut self, node: u32, error: Error, next: Next, now: Instant) {
        let (interval, left) = (
            self.door.settings.limits.warn_after,
            self.budget_left(node, now),
        );
        if left.is_zero() {
            return self.give_up(node, State::TimedOut, error, now);
        }
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        let since = *active.since.get_or_insert(now);
        let warn = now >= active.warned.unwrap_or(since) + interval;
        if warn {
            active.warned = Some(now);
        }
        let delays = active
            .delays
            .get_or_insert_with(|| Box::new(pace::retry_delays(self.door.settings.next_seed())));
        let mut delay = delays.next().unwrap_or(interval).min(left);
        if active.warned.is_none() {
            // Backing off must not make the first warning late.
            delay = delay.min(since + interval - now);
        }
        let (attempts, age) = (self.results.nodes[node as usize].attempts, now - since);
        let level = if warn { Level::Warn } else { Level::Debug };
        self.emit(level, node, || EventKind::Retrying {
            error: error.clone(),
            attempts,
            age,
            delay,
        });
        self.results.nodes[node as usize].error = Some(error);
        self.schedule(node, next, delay, now);
    }

    pub(super) fn give_up(&mut self, node: u32, state: State, error: Error, now: Instant) {
        let age = self.end(node, state, now);
        let attempts = self.results.nodes[node as usize].attempts;
        let due = self
            .door
            .events
            .warning_is_due(&self.item(node).resource.key);
        let level = if due || state == State::TimedOut {
            Level::Warn
        } else {
            Level::Debug
        };
        self.emit(level, node, || match state {
            State::TimedOut => EventKind::TimedOut {
                error: error.clone(),
                attempts,
                age,
            },
            _ => EventKind::Failed {
                error: error.clone(),
            },
        });
        self.results.nodes[node as usize].error = Some(error);
    }
}
