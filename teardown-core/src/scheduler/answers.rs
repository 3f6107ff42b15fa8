//! Takes in a finished job, and acts on each answer that is no error.

use std::{sync::LazyLock, time::Duration};

use tokio::time::Instant;

use super::{
    Answer, Finished, Next, Operation, Read, Scheduler, State, job::Members,
    may_be_one_items_fault, pace,
};
use crate::{
    graph::Task,
    model::{Error, ErrorKind, NodeIx, Observation, Result, Step},
    report::{AppliedRemedy, EventKind, Level},
};

const WAITING_MAY_HELP: &str = "Run again later; waiting may be enough.";

/// Most polled resources have this cause, so they share one copy.
static STILL_BEING_DELETED: LazyLock<Error> =
    LazyLock::new(|| worth_waiting_for("still being deleted".into()));

impl Scheduler<'_> {
    pub(crate) fn handle(&mut self, mut finished: Finished, now: Instant) {
        let size = finished.job.items.len();
        self.busy_jobs -= usize::from(finished.job.polls < size);
        let answers = std::mem::replace(&mut finished.answers, Ok(Vec::new()));
        let is_to_be_split = size > 1 && answers.as_ref().is_err_and(may_be_one_items_fault);
        let answers =
            answers.unwrap_or_else(|error| (0..size).map(|_| Err(error.clone())).collect());
        if answers.iter().any(Result::is_ok) {
            self.credentials_refused_in_a_row = 0;
        }
        let lane = self.queues.wake(finished.job.lane);
        match &finished.job.members {
            Members::Reads(reads) => {
                lane.observing -= 1;
                lane.polls.answered(finished.job.polls);
                for (&read, answer) in reads.iter().zip(answers) {
                    self.handle_read(read, answer, &finished, now);
                }
            }
            Members::Nodes(nodes) => {
                lane.changing -= 1;
                for (&node, answer) in nodes.iter().zip(answers) {
                    self.count(node, &answer, &finished, now);
                    if is_to_be_split {
                        self.try_in_a_smaller_batch(node, size, now);
                    } else {
                        self.handle_change(node, answer, &finished, now);
                    }
                }
            }
        }
        self.withdraw_barred_changes();
    }

    /// A job may be waiting for a rate limit, and only the end of the pass withdraws it.
    fn withdraw_barred_changes(&mut self) {
        for ix in self.gate.take_newly_barred() {
            let helpers = self.helpers.get(&ix).into_iter().flatten().copied();
            let mut attempts = helpers
                .chain([ix.into()])
                .filter(|&node| self.results.nodes[node].state != State::Deferred)
                .filter_map(|node| self.attempts.get(node));
            self.is_ending |= attempts.any(|it| matches!(it.next, Next::Change | Next::Remedy(_)));
        }
    }

    fn handle_read(
        &mut self,
        read: Read,
        answer: Result<Answer>,
        finished: &Finished,
        now: Instant,
    ) {
        let observation = answer.and_then(Answer::into_observation);
        let node = match read {
            Read::Witness(ix) => return self.witnessed(ix, observation, now),
            Read::Own(node) => node,
        };
        let (Some(attempt), Some(ix)) =
            (self.attempts.get_mut(node), self.work.graph.resource(node))
        else {
            return;
        };
        attempt.pause_clocks(finished.throttled, now);
        if attempt.next == Next::Poll && matches!(observation, Ok(Observation::Gone)) {
            self.queues.lane(attempt.lane).polls.found_one_gone();
        }
        match observation {
            Ok(observation) => self.observed(node, ix, observation, now),
            Err(error) if error.kind() == ErrorKind::Cancelled && finished.was_withdrawn => {}
            Err(error) => self.observe_failed(node, error, now),
        }
    }

    /// Books a change's retries and throttled time, and whether it may have taken effect.
    fn count(&mut self, node: NodeIx, answer: &Result<Answer>, finished: &Finished, now: Instant) {
        if let Some(attempt) = self.attempts.get_mut(node) {
            attempt.pause_clocks(finished.throttled, now);
        }
        let progress = &mut self.results.nodes[node];
        if matches!(
            finished.job.operation,
            Operation::Delete | Operation::Release
        ) {
            progress.attempts += finished.retries;
        }
        if matches!(
            finished.job.operation,
            Operation::Delete | Operation::Remedy(_)
        ) {
            progress.counts_as_deleted |= match answer.as_ref().map_err(Error::kind) {
                Ok(_) | Err(ErrorKind::Transient | ErrorKind::TimedOut) => true,
                Err(ErrorKind::Cancelled) => finished.has_reached_the_service,
                Err(_) => finished.retries > 0,
            };
            self.results.has_deleted |= progress.counts_as_deleted;
        }
    }

    fn try_in_a_smaller_batch(&mut self, node: NodeIx, size: usize, now: Instant) {
        if let Some(attempt) = self.attempts.get_mut(node) {
            attempt.largest_batch = size.div_ceil(2) as u32;
        }
        self.results.nodes[node].attempts -= 1;
        self.schedule(node, Next::Change, Duration::ZERO, now);
    }

    fn handle_change(
        &mut self,
        node: NodeIx,
        answer: Result<Answer>,
        finished: &Finished,
        now: Instant,
    ) {
        match (answer, &finished.job.operation) {
            (Ok(Answer::Holders(holders)), Operation::FindHolders(refusal)) => {
                self.held(node, refusal.clone(), holders, now)
            }
            (Err(denial), Operation::FindHolders(refusal))
                if denial.kind() == ErrorKind::Denied =>
            {
                let mut refusal = refusal
                    .clone()
                    .with_detail("its holders may not all be read");
                if let Some(hint) = denial.hint() {
                    refusal = refusal.with_hint(hint);
                }
                self.held(node, refusal, Vec::new(), now)
            }
            // If the search for holders fails, the node backs off as if it had found none.
            (_, Operation::FindHolders(refusal)) => {
                self.held(node, refusal.clone(), Vec::new(), now)
            }
            (Ok(Answer::Remedied(change)), Operation::Remedy(remedy)) => {
                self.remedied(node, remedy, change, now)
            }
            (Ok(Answer::Copied(snapshot)), _) => self.copied(node, snapshot, now),
            (Ok(Answer::Stepped(Step::Progress)), _) => self.progressed(node, now),
            (Ok(Answer::Stepped(Step::Accepted(token))), _) => self.accepted(node, token, now),
            (Ok(answer), _) => {
                self.results.has_deleted |= matches!(answer, Answer::Stepped(_));
                self.announce_help(node);
                self.finish(node, now);
            }
            (Err(error), _) if error.kind() == ErrorKind::Cancelled && finished.was_withdrawn => {
                self.withdrawn(node, finished, now);
            }
            (Err(error), _) => self.refused(node, error, now),
        }
    }

    fn announce_help(&mut self, node: NodeIx) {
        match self.work.graph.task(node) {
            Task::Adopt(_) => self.emit(Level::Debug, node, EventKind::Adopted),
            Task::Detach { to, .. } => {
                let other = self.work.decision.entries[to].resource.key.clone();
                self.emit(Level::Info, node, EventKind::Detached { other });
            }
            _ => {}
        }
    }

    /// A change's facts grew too old before it could be sent, so it goes back to the gate.
    fn withdrawn(&mut self, node: NodeIx, finished: &Finished, now: Instant) {
        let was_counted = matches!(
            finished.job.operation,
            Operation::Delete | Operation::Release
        );
        if was_counted && (!finished.has_reached_the_service || finished.retries > 0) {
            self.results.nodes[node].attempts -= 1;
        }
        let Some(error) = finished.last_retried.clone() else {
            return self.enqueue(node, now);
        };
        if let Some(attempt) = self.attempts.get(node).filter(|_| finished.retries > 0) {
            return self.retry(node, error, attempt.next.clone(), now);
        }
        self.results.nodes[node].error = Some(error);
        self.enqueue(node, now);
    }

    /// Progress restarts the deadline, so a delete that only ever progresses has to be logged.
    fn progressed(&mut self, node: NodeIx, now: Instant) {
        let every = self.work.rules.options().limits.warn_after;
        let Some(attempt) = self.attempts.get_mut(node) else {
            return;
        };
        attempt.restart_budget(now);
        let started = attempt.started.unwrap_or(now);
        if now >= attempt.announced.unwrap_or(started) + every {
            attempt.announced = Some(now);
            let age = now - started;
            let level = if age < 2 * every {
                Level::Info
            } else {
                Level::Warn
            };
            let detail = Some("each call removes a part of it, and more is left".into());
            self.emit(level, node, EventKind::Waiting { age, detail });
        }
        // What failed before this step is no longer why the resource is there.
        self.results.nodes[node].error = None;
        self.results.has_progressed = true;
        self.results.has_deleted = true;
        self.schedule(node, Next::Change, pace::BETWEEN_STEPS, now);
    }

    fn accepted(&mut self, node: NodeIx, token: Option<String>, now: Instant) {
        if let Some(attempt) = self.attempts.get_mut(node) {
            attempt.token = token.map(Into::into);
            attempt.accepted = Some(now);
        }
        self.results.nodes[node]
            .error
            .take_if(|it| it.kind() == ErrorKind::Throttled);
        self.keep_polling(node, None, now);
    }

    pub(super) fn keep_polling(&mut self, node: NodeIx, detail: Option<String>, now: Instant) {
        let every = self.work.rules.options().limits.warn_after;
        let left = self.budget_left(node, now);
        let is_awaited = self.is_awaited(node);
        let (Some(attempt), Some(ix)) =
            (self.attempts.get_mut(node), self.work.graph.resource(node))
        else {
            return;
        };
        self.gate.going(ix);
        if !self.work.decision.entries[ix].is_blocker || !is_awaited {
            self.results.nodes[node].counts_as_deleted = true;
            self.results.has_deleted = true;
        }
        let age = now - *attempt.accepted.get_or_insert(now);
        let estimate = self.queues.lane(attempt.lane).kind.estimate;
        let has_slack = self.work.graph.forecast[node].has_slack;
        let slack = if has_slack {
            self.slack
        } else {
            Duration::ZERO
        };
        let interval = pace::poll_interval(age, estimate, slack);
        let detail =
            detail.or_else(|| is_awaited.then(|| "it is going by itself, so waiting helps".into()));
        let level = match attempt.announced {
            None if is_awaited => Some(Level::Info),
            None => Some(Level::Debug),
            Some(last) => (now - last >= every).then_some(Level::Info),
        };
        if let Some(level) = level {
            attempt.announced = Some(now);
            self.emit(
                level,
                node,
                EventKind::Waiting {
                    age,
                    detail: detail.clone(),
                },
            );
        }
        let error = still_going(self.results.nodes[node].error.take(), detail);
        if left.is_zero() {
            return self.give_up(node, State::TimedOut, error, now);
        }
        self.results.nodes[node].error = Some(error);
        self.schedule(node, Next::Poll, interval.min(left), now);
    }

    fn remedied(&mut self, node: NodeIx, remedy: &str, change: String, now: Instant) {
        let declared = self
            .work
            .remedies
            .iter()
            .find(|declared| declared.covers(remedy));
        let risk = declared.map(|it| it.risk.clone()).unwrap_or_default();
        let applied = AppliedRemedy {
            remedy: remedy.into(),
            change,
            risk,
        };
        self.emit(
            Level::Warn,
            node,
            EventKind::RemedyApplied {
                remedy: applied.clone(),
            },
        );
        self.results.remedies.entry(node).or_default().push(applied);
        self.results.has_progressed = true;
        if let Some(entry) = self.entry(node) {
            *self
                .carry
                .remedy_tries
                .entry((entry.resource.key.clone(), remedy.into()))
                .or_default() += 1;
        }
        if let Some(attempt) = self.attempts.get_mut(node) {
            attempt.restart_budget(now);
        }
        self.schedule(node, Next::Check, Duration::ZERO, now);
    }
}

impl Answer {
    fn into_observation(self) -> Result<Observation> {
        match self {
            Self::Observed(observation) => Ok(observation),
            _ => Err(Error::new(ErrorKind::Invalid, "no observation was made")),
        }
    }
}

/// The cause to report for a resource that is being deleted. An earlier failure says more than that.
fn still_going(last: Option<Error>, detail: Option<String>) -> Error {
    let is_failure =
        |last: &Error| last.operation().is_some() || last.hint() != Some(WAITING_MAY_HELP);
    match (last, detail) {
        (Some(last), _) if is_failure(&last) => last,
        (_, Some(detail)) => worth_waiting_for(format!("still there: {detail}")),
        (Some(last), None) => last,
        (None, None) => STILL_BEING_DELETED.clone(),
    }
}

pub(super) fn worth_waiting_for(message: String) -> Error {
    Error::new(ErrorKind::Transient, message).with_hint(WAITING_MAY_HELP)
}
