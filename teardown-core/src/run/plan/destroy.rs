//! Carries a plan out, stage by stage, and reports.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Plan;
use crate::{
    Fate, Outcome, Report,
    run::{milestones::Milestones, stage::Stage, target::Target},
    settings::Settings,
};

/// A plan that has waited longer than this, for a person say, is listed again before anything is deleted.
const ACT_WITHIN: Duration = Duration::from_millis(500);

impl Plan {
    /// Deletes along the graph, then lists again until nothing is found. It always ends, and always reports.
    ///
    /// Ownership is judged on fresh listings, so what has become ours since the plan goes too, and
    /// what has stopped being ours stays. Cancelling starts no more calls, and waits up to two
    /// seconds for those already sent. Dropping the future stops at once, with no report.
    pub async fn destroy(self, cancel: CancellationToken) -> Report {
        self.carry_out(cancel).await.0
    }

    /// Also returns the owners that the last listing did not find at rest.
    pub(in crate::run) async fn carry_out(
        mut self,
        cancel: CancellationToken,
    ) -> (Report, HashSet<Arc<str>>) {
        let (started, settings) = (Instant::now(), self.settings.clone());
        let mut cut_short = None;
        let watch = async {
            cut_short = Some(tokio::select! {
                biased;
                () = cancel.cancelled() => Outcome::Interrupted,
                () = sleep(settings.limits.deadline.saturating_sub(self.took)) => Outcome::TimedOut,
            });
            settings.stop.cancel();
            std::future::pending::<()>().await;
        };
        tokio::select! {
            biased;
            () = watch => {}
            () = run_stages(&mut self.stages, &settings, &self.milestones, self.made) => {}
        }
        let elapsed = self.took + started.elapsed();
        let unverified = self.targets().flat_map(Target::unverified_owners).collect();
        let mut report = self.report(cut_short, elapsed);
        if let Some(journal) = &settings.journal {
            journal.close(&mut report).await;
        }
        (report, unverified)
    }

    fn report(mut self, cut_short: Option<Outcome>, elapsed: Duration) -> Report {
        let mut report = Report::empty(Outcome::NothingFound, elapsed);
        report
            .skipped_kinds
            .clone_from(&self.settings.skipped_kinds);
        for (number, stage) in (1..).zip(std::mem::take(&mut self.stages)) {
            for mut target in stage.targets {
                target.abandon(Fate::Unfinished, None);
                if cut_short == Some(Outcome::TimedOut) {
                    target.ledger.time_out();
                }
                target.retire_proofs();
                report.warnings.extend(target.ledger.dropped_from_plan());
                report.outcome = report.outcome.max(target.outcome());
                report.searched.push(target.searched(number));
                report.gaps.extend(target.all_gaps());
                report
                    .warnings
                    .extend(target.notes.drain(..).chain(target.ledger.notes.drain(..)));
                report.resources.extend(target.ledger.into_entries());
            }
        }
        if cut_short == Some(Outcome::Interrupted) && !report.outcome.is_clean() {
            report.outcome = Outcome::Interrupted;
        }
        if report.outcome.is_clean() {
            self.milestones.retire(&self.settings);
        }
        report
            .warnings
            .extend(self.closing_warnings(report.outcome, &report.searched));
        report
    }
}

async fn run_stages(
    stages: &mut [Stage],
    settings: &Settings,
    milestones: &Milestones,
    planned: Instant,
) {
    let (mut held, mut untouched) = (None, planned.elapsed() <= ACT_WITHIN);
    for stage in stages {
        if settings.stop.is_cancelled() {
            return;
        }
        if held.is_some() {
            stage
                .targets
                .iter_mut()
                .for_each(|target| target.abandon(Fate::Unfinished, held.clone()));
            continue;
        }
        let runs = stage.targets.iter_mut().map(|target| async move {
            if !untouched {
                target.look().await;
            }
            target.destroy().await;
        });
        join_all(runs).await;
        milestones.pass(stage, settings).await;
        untouched = false;
        held = stage.holds_the_rest(
            stage
                .targets
                .iter()
                .map(Target::outcome)
                .max()
                .unwrap_or(Outcome::Clean),
        );
    }
}
