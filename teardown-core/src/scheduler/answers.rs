//! What the scheduler does with each answer that is not a refusal.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{Answer, Next, Operation, Scheduler, State, job::Finished, pace};
use crate::{
    AppliedRemedy, Error, ErrorKind, EventKind, Level, Observation, Resource, Step,
    ownership::Intent,
};

impl Scheduler<'_> {
    pub(super) fn handle(&mut self, finished: Finished, now: Instant) {
        let Finished {
            job,
            answers,
            retries,
            throttled,
        } = finished;
        let observed = matches!(job.operation, Operation::Observe);
        let lane = self.queues.wake(job.lane);
        *(if observed {
            &mut lane.observing
        } else {
            &mut lane.changing
        }) -= 1;
        for (node, answer) in job.nodes.into_iter().zip(answers) {
            let Some(active) = &mut self.active[node as usize] else {
                continue;
            };
            active.excuse(throttled, now);
            if !observed {
                self.results.nodes[node as usize].attempts += retries;
            }
            match answer {
                Answer::Done
                | Answer::Stepped(Step::Gone)
                | Answer::Observed(Observation::Gone) => {
                    self.finish(node, now);
                }
                Answer::Stepped(Step::Progress) => {
                    self.restart_budget(node, now);
                    self.schedule(node, Next::Change, pace::BETWEEN_STEPS, now);
                }
                Answer::Stepped(Step::Accepted(token)) => {
                    (active.token, active.accepted) = (token, Some(now));
                    self.keep_polling(node, None, now);
                }
                Answer::Observed(Observation::Deleting(detail)) => {
                    self.keep_polling(node, detail, now)
                }
                Answer::Observed(Observation::Present(fresh)) => {
                    self.still_present(node, *fresh, now)
                }
                Answer::Observed(Observation::Failed(error)) => {
                    self.refused(node, error, Vec::new(), now)
                }
                Answer::Refused(error, holders) => self.refused(node, error, holders, now),
                Answer::Unseen(error) => self.unseen(node, error, now),
                Answer::Remedied { remedy, change } => self.remedied(node, remedy, change, now),
            }
        }
    }

    fn restart_budget(&mut self, node: u32, now: Instant) {
        if let Some(active) = &mut self.active[node as usize] {
            (active.since, active.warned, active.delays) = (Some(now), None, None);
        }
    }

    fn keep_polling(&mut self, node: u32, detail: Option<String>, now: Instant) {
        let (every, left) = (
            self.door.settings.limits.warn_after,
            self.budget_left(node, now),
        );
        let awaited = self.item(node).intent == Intent::Await;
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        let age = now - *active.accepted.get_or_insert(now);
        let level = match active.announced {
            None => Some(if awaited { Level::Info } else { Level::Debug }),
            Some(last) => (now - last >= every).then_some(Level::Info),
        };
        let estimate = self.queues.lanes[active.lane as usize].kind.estimate;
        let interval =
            pace::poll_interval(age, estimate, self.graph.forecast[node as usize].has_slack);
        let detail =
            detail.or_else(|| awaited.then(|| "it is going by itself, so waiting helps".into()));
        if let Some(level) = level {
            active.announced = Some(now);
            self.emit(level, node, || EventKind::Waiting {
                age,
                detail: detail.clone(),
            });
        }
        let cause = detail.map_or_else(
            || "still being deleted".into(),
            |detail| format!("still there: {detail}"),
        );
        let error = Error::new(ErrorKind::Transient, cause)
            .with_hint("Run again later; waiting may be enough.");
        // An earlier failure says more than "still being deleted".
        let last = &mut self.results.nodes[node as usize].error;
        let error = last
            .take()
            .filter(|last| last.operation().is_some() || last.hint() != error.hint())
            .unwrap_or(error);
        if left.is_zero() {
            return self.give_up(node, State::TimedOut, error, now);
        }
        *last = Some(error);
        self.schedule(node, Next::Poll, interval.min(left), now);
    }

    fn still_present(&mut self, node: u32, mut fresh: Resource, now: Instant) {
        let item = &self.decision.items[node as usize];
        if !item.resource.is_same_as(&fresh) {
            // Ours is gone. The next listing judges its namesake.
            return self.finish(node, now);
        }
        fresh.inherit(&item.resource);
        let (was, is) = (
            self.door.rules.standing(&item.resource),
            self.door.rules.standing(&fresh),
        );
        let changed = (was.verdict, was.owner) != (is.verdict, is.owner)
            && is.verdict != Some(crate::Verdict::Owned);
        let rescued = is.verdict.is_none() && item.is_ours() && fresh.has_only_fleeting_proof();
        let (defer, obstacle) = (
            changed || rescued || item.intent == Intent::Await,
            fresh.obstacle.clone(),
        );
        self.decision.items[node as usize].resource = Arc::new(fresh);
        let Some(active) = &mut self.active[node as usize] else {
            return;
        };
        (active.seen, active.token) = (now, None);
        let accepted = active.accepted.take().is_some();
        if defer {
            self.end(node, State::Deferred, now);
        } else if let Some(obstacle) = obstacle {
            self.refused(node, obstacle, Vec::new(), now);
        } else if accepted {
            let error = Error::new(
                ErrorKind::Transient,
                "it is still there, and no longer being deleted",
            );
            self.retry(node, error, Next::Change, now);
        } else {
            self.schedule(node, Next::Change, Duration::ZERO, now);
        }
    }

    fn remedied(&mut self, node: u32, remedy: String, change: String, now: Instant) {
        let declared = self
            .door
            .provider
            .remedies()
            .into_iter()
            .find(|declared| declared.covers(&remedy));
        let applied = AppliedRemedy {
            remedy,
            change,
            risk: declared.map(|remedy| remedy.risk).unwrap_or_default(),
        };
        self.emit(Level::Warn, node, || EventKind::RemedyApplied {
            remedy: applied.clone(),
        });
        self.results.remedies.entry(node).or_default().push(applied);
        self.restart_budget(node, now);
        self.schedule(node, Next::Check, Duration::ZERO, now);
    }
}
