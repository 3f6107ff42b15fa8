//! What the scheduler does with each kind of error.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{Next, Scheduler, State, pace};
use crate::{
    graph::Task,
    model::{Error, ErrorKind, NodeIx, ResourceIx},
    ownership::LinkType,
    report::{EventKind, Level},
};

/// A remedy that has not worked after this many applications will not work.
const REMEDY_TRIES: usize = 3;
/// After this many refusals of the credentials with no answer between, a listing shows whether they work at all.
const CREDENTIAL_REFUSALS: u32 = 32;

impl Scheduler<'_> {
    /// A change was refused, or failed in the background.
    pub(super) fn refused(&mut self, node: NodeIx, error: Error, now: Instant) {
        let deleted = self
            .work
            .graph
            .resource(node)
            .filter(|_| self.deletes(node));
        let is_awaited = self.is_awaited(node);
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        attempt.token = None;
        attempt.accepted = None;
        let again = match &attempt.next {
            Next::Remedy(remedy) => Next::Remedy(remedy.clone()),
            // A resource that is only awaited is polled, and never changed.
            _ if is_awaited => Next::Poll,
            _ => Next::Change,
        };
        let Some(ix) = deleted else {
            return match error.kind() {
                // What was not found may be only the operation, and the next delete would then take something along.
                ErrorKind::NotFound if self.spares_something(node) => {
                    self.results.nodes[node].error = Some(error);
                    self.wait_for_a_listing(node);
                }
                // One end of a link or mark is gone, and so is the need. The next listing confirms it.
                ErrorKind::NotFound if !is_awaited => self.finish(node, now),
                _ => self.retry_or_fail(node, error, again, now),
            };
        };
        self.gate.not_going(ix);
        if let Some(remedy) = self.allowed_remedy(ix, &error) {
            return match again {
                Next::Remedy(_) => self.retry(node, error, Next::Remedy(remedy), now),
                _ => self.schedule(node, Next::Remedy(remedy), Duration::ZERO, now),
            };
        }
        match error.kind() {
            // A first "not found" most likely means that the resource is gone. A later one is about something else.
            ErrorKind::NotFound if self.results.nodes[node].error.is_none() => {
                self.go_on_with(node, Next::Check, error, now)
            }
            ErrorKind::NotFound => self.retry(node, error, Next::Check, now),
            ErrorKind::InUse => self.go_on_with(node, Next::FindHolders(error.clone()), error, now),
            _ => self.retry_or_fail(node, error, again, now),
        }
    }

    fn spares_something(&self, node: NodeIx) -> bool {
        let links = &self.work.decision.links;
        match self.work.graph.task(node) {
            Task::Detach { from, to } => links.has(from, LinkType::TakesAlong, to),
            Task::Snapshot(_) => true,
            _ => false,
        }
    }

    /// Takes the next step at once. Until it is answered, `error` is why the resource is still there.
    fn go_on_with(&mut self, node: NodeIx, next: Next, error: Error, now: Instant) {
        self.results.nodes[node].error = Some(error);
        self.schedule(node, next, Duration::ZERO, now);
    }

    /// The observation itself failed, so nothing new is known.
    pub(super) fn observe_failed(&mut self, node: NodeIx, error: Error, now: Instant) {
        // What was not found may be the resource, or only its operation or parent.
        if error.kind() == ErrorKind::NotFound && !self.budget_left(node, now).is_zero() {
            self.results.nodes[node].error = Some(error);
            return self.wait_for_a_listing(node);
        }
        if let Some(attempt) = self.attempts.get(node) {
            self.retry_or_fail(node, error, attempt.next.clone(), now);
        }
    }

    fn retry_or_fail(&mut self, node: NodeIx, error: Error, again: Next, now: Instant) {
        match error.kind() {
            ErrorKind::Transient
            | ErrorKind::Throttled
            | ErrorKind::InUse
            | ErrorKind::NotFound => {
                self.retry(node, error, again, now);
            }
            ErrorKind::TimedOut => self.give_up(node, State::TimedOut, error, now),
            ErrorKind::Credentials => {
                self.credentials_refused_in_a_row += 1;
                self.is_ending |= self.credentials_refused_in_a_row >= CREDENTIAL_REFUSALS;
                self.give_up(node, State::Failed, error, now);
            }
            _ => self.give_up(node, State::Failed, error, now),
        }
    }

    pub(super) fn allowed_remedy(&self, ix: ResourceIx, error: &Error) -> Option<Arc<String>> {
        let key = &self.work.decision.entries[ix].resource.key;
        let tries = |remedy: &String| {
            self.carry
                .remedy_tries
                .get(&(key.clone(), remedy.clone()))
                .copied()
        };
        let mut allowed = error
            .remedies()
            .iter()
            .filter(|it| self.work.rules.options().allows(it));
        allowed
            .find(|remedy| tries(remedy).unwrap_or(0) < REMEDY_TRIES)
            .cloned()
            .map(Arc::new)
    }

    /// Backs off, at DEBUG until the resource has been failing for a while, and then at WARN once per interval.
    pub(super) fn retry(&mut self, node: NodeIx, error: Error, next: Next, now: Instant) {
        let interval = self.work.rules.options().limits.warn_after;
        let left = self.budget_left(node, now);
        let asked = error.retry_after().unwrap_or_default();
        if left.is_zero() || asked > left {
            return self.give_up(node, State::TimedOut, error, now);
        }
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        let since = *attempt.deadline_from.get_or_insert(now);
        let is_warning = now >= attempt.warned.unwrap_or(since) + interval;
        if is_warning {
            attempt.warned = Some(now);
        }
        let delays = attempt
            .delays
            .get_or_insert_with(|| Box::new(pace::retry_delays(self.work.seeds.next())));
        let mut delay = delays.next().unwrap_or(interval).min(left);
        if attempt.warned.is_none() {
            // Backing off must not make the first warning late.
            delay = delay.min(since + interval - now);
        }
        delay = delay.max(asked);
        let attempts = self.results.nodes[node].attempts;
        let level = if is_warning {
            Level::Warn
        } else {
            Level::Debug
        };
        self.emit(
            level,
            node,
            EventKind::Retrying {
                error: error.clone(),
                attempts,
                age: now - since,
                delay,
            },
        );
        self.results.nodes[node].error = Some(error);
        self.schedule(node, next, delay, now);
    }

    pub(super) fn give_up(&mut self, node: NodeIx, state: State, error: Error, now: Instant) {
        let age = self.end(node, state, now);
        if let Some(ix) = self.work.graph.resource(node) {
            self.gate.failed(ix, &error);
        }
        self.results.has_progressed = true;
        let progress = &mut self.results.nodes[node];
        progress.error = Some(error.clone());
        let event = match state {
            State::TimedOut => EventKind::TimedOut {
                error,
                attempts: progress.attempts,
                age,
            },
            _ => EventKind::Failed { error },
        };
        self.emit(Level::Warn, node, event);
    }
}
