//! Carries a plan out, stage by stage, and reports.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{Plan, ProviderRun};
use crate::report::{Fate, Outcome, Report};

/// If a plan has waited longer than this, as for a person's approval, the resources are listed again before any delete.
const ACT_WITHIN: Duration = Duration::from_millis(500);

impl Plan {
    /// Deletes along the graph, then lists again until nothing is found. It always ends, and always reports.
    ///
    /// Ownership is judged on fresh listings. So a resource that has become ours since the plan is deleted too, and one
    /// that has stopped being ours stays. After cancellation, the run starts no more calls, and waits up to two seconds
    /// for those already sent. Dropping the future stops the run at once, with no report.
    pub async fn destroy(self, cancel: CancellationToken) -> Report {
        self.carry_out(cancel).await.0
    }

    /// Like `destroy`, but also returns the owners for which the last listing still found work to do.
    pub(crate) async fn carry_out(
        mut self,
        cancel: CancellationToken,
    ) -> (Report, HashSet<Arc<str>>) {
        let started = Instant::now();
        let control = self.control.clone();
        let time_left = control.options.limits.deadline.saturating_sub(self.took);
        let mut cut_short = None;
        let watch = async {
            cut_short = Some(tokio::select! {
                biased;
                () = cancel.cancelled() => Outcome::Interrupted,
                () = sleep(time_left) => Outcome::TimedOut,
            });
            control.stop.cancel();
            std::future::pending::<()>().await;
        };
        tokio::select! {
            biased;
            () = watch => {}
            () = self.run_stages() => {}
        }
        let elapsed = self.took + started.elapsed();
        let unverified = self
            .runs()
            .flat_map(ProviderRun::unverified_owners)
            .collect();
        let mut report = self.report(cut_short, elapsed);
        if let Some(journal) = &control.journal {
            journal.close(&mut report).await;
        }
        (report, unverified)
    }

    async fn run_stages(&mut self) {
        if let Some(hold) = self.preflight_hold() {
            for run in self.stages.iter_mut().flat_map(|stage| &mut stage.runs) {
                run.abandon_for_preflight(&hold);
            }
            return;
        }
        let mut has_fresh_listings = self.made.elapsed() <= ACT_WITHIN;
        let mut hold = None;
        // One stage's deletes may remove another's evidence, as a Service takes its balancer along.
        for run in self.stages.iter_mut().flat_map(|stage| &mut stage.runs) {
            run.store_proofs().await;
        }
        for stage in &mut self.stages {
            if self.control.stop.is_cancelled() {
                return;
            }
            if hold.is_some() {
                for run in &mut stage.runs {
                    run.abandon(Fate::Unfinished, hold.clone());
                }
                continue;
            }
            stage.destroy(has_fresh_listings).await;
            has_fresh_listings = false;
            self.control.verified_stages.lock().note(stage);
            hold = stage.holds_the_rest(stage.outcome());
        }
    }

    fn report(mut self, cut_short: Option<Outcome>, elapsed: Duration) -> Report {
        let mut report = Report::empty(Outcome::NothingFound, elapsed);
        report
            .skipped_kinds
            .clone_from(&self.control.options.skipped_kinds);
        for (number, stage) in (1..).zip(std::mem::take(&mut self.stages)) {
            for run in stage.runs {
                run.report_in(&mut report, number, cut_short == Some(Outcome::TimedOut));
            }
        }
        if self.control.spelling.lock().has_refused() {
            report.outcome = Outcome::Refused;
        } else if cut_short == Some(Outcome::Interrupted) && !report.outcome.is_clean() {
            report.outcome = Outcome::Interrupted;
        }
        self.control
            .retire_verified_stages(report.outcome.is_clean());
        report
            .warnings
            .extend(self.closing_warnings(report.outcome, &report.searched));
        report.audit = self
            .control
            .trail
            .as_ref()
            .map(|it| it.end(&report.resources));
        report
    }
}
