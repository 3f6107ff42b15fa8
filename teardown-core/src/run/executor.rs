//! The Tokio side of the scheduler: it spawns jobs, tells the time, and passes events on.

use std::{pin::pin, time::Duration};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{ProviderRun, RunControl, jobs, pass::Pass};
use crate::{
    ownership::{Decision, Proofs},
    report::{Emitter, EventKind, Level},
    scheduler::{Results, Scheduler, Work},
    store::Recorder,
};

/// How long a stopped run waits for requests already sent, so that the report can count them.
const GRACE: Duration = Duration::from_secs(2);

/// The parts of a run that must get a pass's events as they happen, since the process may die at any moment.
struct Audience<'a> {
    decision: &'a Decision,
    control: &'a RunControl,
    events: &'a Emitter,
    recorder: Option<&'a Recorder>,
    proofs: &'a mut Proofs,
}

impl ProviderRun {
    /// Runs until nothing more can move, or the run is stopped. Dropping the future aborts every job.
    pub(super) async fn execute(&mut self, pass: &Pass) -> Results {
        let work = Work {
            decision: &pass.decision,
            graph: &pass.graph,
            listed: pass.listed,
            kinds: &self.kinds,
            rules: &self.rules,
            remedies: &self.plugin.remedies,
            seeds: &self.control.seeds,
        };
        let mut scheduler = Scheduler::new(work, &mut self.carry);
        let mut audience = Audience {
            decision: &pass.decision,
            control: &self.control,
            events: &self.events,
            recorder: self.recorder.as_ref(),
            proofs: &mut self.proofs,
        };
        let revoked = CancellationToken::new();
        let mut running = JoinSet::new();
        // A chain of resources takes one loop iteration for each, so the iterations reuse these two futures.
        let mut stopped = pin!(self.stop.cancelled());
        let mut alarm = pin!(sleep_until(Instant::now()));
        while !self.stop.is_cancelled() {
            if scheduler.is_ending() {
                revoked.cancel();
            }
            for job in scheduler.poll_jobs(Instant::now()) {
                // Tokio moves a future several times, and this one is large.
                let job = Box::pin(jobs::run(job, self.calls.clone(), revoked.clone()));
                running.spawn(job);
            }
            audience.hear(&mut scheduler);
            let timer = scheduler.poll_timeout();
            if running.is_empty() && timer.is_none() {
                break;
            }
            if let Some(time) = timer {
                alarm.as_mut().reset(time);
            }
            tokio::select! {
                biased;
                () = &mut stopped => {}
                Some(first) = running.join_next() => {
                    // Taking all that is ready lets the next jobs form full batches.
                    let others = std::iter::from_fn(|| running.try_join_next());
                    for finished in std::iter::once(first).chain(others).flatten() {
                        scheduler.handle(finished, Instant::now());
                    }
                }
                () = &mut alarm, if timer.is_some() => {}
            }
        }
        let end = Instant::now() + GRACE;
        while let Ok(Some(joined)) = timeout_at(end, running.join_next()).await {
            if let Ok(finished) = joined {
                scheduler.handle(finished, Instant::now());
            }
        }
        audience.hear(&mut scheduler);
        scheduler.into_results(Instant::now())
    }
}

impl Audience<'_> {
    fn hear(&mut self, scheduler: &mut Scheduler<'_>) {
        if scheduler.has_deleted() {
            self.control.confirm_verified_stages();
        }
        while let Some((mut level, ix, event)) = scheduler.poll_event() {
            let entry = &self.decision.entries[ix];
            let resource = &*entry.resource;
            match event {
                EventKind::Deleted { .. } | EventKind::Vanished => {
                    self.proofs.went(entry, scheduler.was_taken_along(ix))
                }
                // While a run waits for blockers, one resource may fail again and again.
                EventKind::Failed { .. } if !self.events.warning_is_due(&resource.key) => {
                    level = Level::Debug
                }
                EventKind::TimedOut { .. } => {
                    self.events.warning_is_due(&resource.key);
                }
                _ => {}
            }
            if let Some(recorder) = self.recorder {
                recorder.store(self.proofs.take_lines());
                recorder.note(&resource.key, &event);
            }
            self.events.emit(level, Some(resource), event);
        }
    }
}
