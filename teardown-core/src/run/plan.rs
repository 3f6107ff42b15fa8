use std::{
    collections::{BTreeSet, HashSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{Settings, approved::Approved, milestones::Milestones, target::Target};
use crate::{Action, Drawing, Error, ErrorKind, Fate, Outcome, Preview, Report, Searched, StartError, brief};

/// A plan that has waited longer than this, for a person say, is listed again before anything is deleted.
const ACT_WITHIN: Duration = Duration::from_millis(500);

pub(super) struct Stage {
    pub(super) targets: Vec<Target>,
    pub(super) optional: bool,
}

/// What a listing found, judged and ordered. [Read](Self::preview) it, then [carry it out](Self::destroy) or drop it.
#[must_use = "a plan deletes nothing until `destroy` is called"]
pub struct Plan {
    stages: Vec<Stage>,
    settings: Arc<Settings>,
    took: Duration,
    made: Instant,
    milestones: Milestones,
    pub(super) warnings: Vec<String>,
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("stages", &self.stages.len()).finish_non_exhaustive()
    }
}

impl Plan {
    pub(super) async fn new(
        mut stages: Vec<Stage>,
        settings: Arc<Settings>,
        started: Instant,
    ) -> Result<Self, StartError> {
        let deadline = settings.limits.deadline;
        let first_look = async {
            let mut targets: Vec<_> = stages.iter_mut().flat_map(|stage| &mut stage.targets).collect();
            if let Some(journal) = &settings.journal {
                join_all(targets.iter_mut().map(|target| target.seat.identify(&target.door))).await;
                // All runs lock in one order, so that one of those that start together gets every lock.
                let tenures: BTreeSet<_> =
                    targets.iter().flat_map(|target| target.seat.tenures(&target.door)).collect();
                tenures.iter().try_for_each(|tenure| journal.lock(tenure))?;
            }
            join_all(targets.into_iter().map(Target::look)).await;
            Ok::<_, StartError>(())
        };
        let late = timeout_at(started + deadline, first_look).await.ok().transpose()?.is_none();
        for target in stages.iter_mut().flat_map(|stage| &mut stage.targets) {
            if target.survey.is_none() && target.door.refused_credentials().is_none() {
                let cause = match late {
                    true => format!("the listing did not finish within the deadline of {}", brief(deadline)),
                    false => "the run ended before the listing did".into(),
                };
                target.gaps.push(target.gap(Error::new(ErrorKind::Transient, cause)));
            }
        }
        let milestones = Milestones::resume(&mut stages, &settings);
        Ok(Self { stages, settings, took: started.elapsed(), made: Instant::now(), milestones, warnings: vec![] })
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.stages.iter().flat_map(|stage| &stage.targets)
    }

    /// Returns warnings about rules that match nothing, here or among those `seen` to match elsewhere.
    pub(super) fn check_keep_rules(&self, seen: &HashSet<usize>) -> Result<Vec<String>, StartError> {
        let (mut matched, mut at_stake, mut warnings) = (seen.clone(), false, Vec::new());
        for (target, survey) in self.targets().filter_map(|target| Some((target, target.survey.as_ref()?))) {
            matched.extend(target.door.rules.matched_keeps(survey.decision.items.iter().map(|item| &*item.resource)));
            at_stake |= survey.graph.has_work();
        }
        for (_, rule) in self.settings.keeps.iter().enumerate().filter(|(at, _)| !matched.contains(at)) {
            if rule.must_match() && at_stake {
                return Err(StartError::UnmatchedKeep(rule.to_string()));
            }
            warnings.push(format!("the keep rule {rule} matches nothing"));
        }
        Ok(warnings)
    }

    /// What would go, why, in what order, and what will block.
    pub fn preview(&self) -> Preview {
        let mut preview = Preview::new(self.settings.skipped_kinds.clone());
        let (mut held, mut steps) = (None, 0);
        for (number, stage) in (1..).zip(&self.stages) {
            let (first, mut estimate, mut outcome) = (preview.resources.len(), Duration::ZERO, Outcome::NothingFound);
            for target in &stage.targets {
                preview.searched.push(target.searched(number));
                preview.warnings.extend(target.notes.iter().cloned());
                for gap in target.all_gaps() {
                    outcome = Outcome::Incomplete;
                    preview.gaps.push(gap);
                }
                let Some(survey) = &target.survey else { continue };
                preview.resources.append(&mut survey.planned(&target.door));
                estimate = survey.graph.forecast.iter().map(|node| node.remaining).fold(estimate, Duration::max);
            }
            let earlier_steps = steps;
            for planned in preview.resources[first..].iter_mut() {
                if planned.step > 0 && held.is_some() {
                    (planned.action, planned.step, planned.finding.error) = (Action::Blocked, 0, held.clone());
                } else if planned.step > 0 {
                    planned.step += earlier_steps;
                    steps = steps.max(planned.step);
                }
                // One allowed remedy is enough to start, but all that are offered are needed to finish.
                let mut remedies = planned.error.iter().flat_map(Error::remedies);
                let blocked = matches!(planned.action, Action::Blocked | Action::Leave)
                    || (planned.action == Action::Delete && !remedies.all(|remedy| self.settings.allows(remedy)));
                outcome = outcome.max(if blocked { Outcome::Blocked } else { Outcome::Clean });
            }
            preview.estimate += if held.is_none() { estimate } else { Duration::ZERO };
            preview.outcome = preview.outcome.max(outcome);
            held = held.or_else(|| stage.holds_the_rest(outcome));
        }
        preview.warnings.extend(self.closing_warnings(preview.outcome, &preview.searched));
        preview
    }

    /// The graph, with its blockers and its critical path marked.
    pub fn drawing(&self) -> Drawing {
        let preview = self.preview();
        let draw = |target: &Target| {
            let Searched { provider, identity, .. } = target.searched(0);
            let held = preview.resources.iter().all(|planned| *planned.provider != provider || planned.step == 0);
            let title = if identity.description.is_empty() { provider } else { identity.description };
            Some(target.survey.as_ref()?.sketch(&target.door, title, held))
        };
        Drawing { stages: self.stages.iter().map(|stage| stage.targets.iter().filter_map(draw).collect()).collect() }
    }

    /// Deletes nothing beyond the [preview](Self::preview), as if it had been given to [`Builder::within`](crate::Builder::within).
    pub fn confined(mut self) -> Self {
        let preview = self.preview();
        for target in self.stages.iter_mut().flat_map(|stage| &mut stage.targets) {
            target.ledger.approved = Some(Approved::new(target.door.clone(), &preview));
        }
        self
    }

    /// Deletes along the graph, then lists again until nothing is found. It always ends, and always reports.
    ///
    /// Ownership is judged on fresh listings, so what has become ours since the plan goes too, and
    /// what has stopped being ours stays. Cancelling starts no more calls, and waits up to two
    /// seconds for those already sent. Dropping the future stops at once, with no report.
    pub async fn destroy(self, cancel: CancellationToken) -> Report {
        self.carry_out(cancel).await.0
    }

    /// Also returns the owners that the last listing did not find at rest.
    pub(super) async fn carry_out(mut self, cancel: CancellationToken) -> (Report, HashSet<Arc<str>>) {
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
        report.skipped_kinds.clone_from(&self.settings.skipped_kinds);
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
                report.warnings.extend(target.notes.drain(..).chain(target.ledger.notes.drain(..)));
                report.resources.extend(target.ledger.into_entries());
            }
        }
        if cut_short == Some(Outcome::Interrupted) && !report.outcome.is_clean() {
            report.outcome = Outcome::Interrupted;
        }
        if report.outcome.is_clean() {
            self.milestones.retire(&self.settings);
        }
        report.warnings.extend(self.closing_warnings(report.outcome, &report.searched));
        report
    }

    fn closing_warnings(&self, outcome: Outcome, searched: &[Searched]) -> Vec<String> {
        let places = searched.iter().map(|searched| &searched.identity.description);
        let places = places.filter(|place| outcome == Outcome::NothingFound && !place.is_empty());
        let doubts = places.map(|place| format!("nothing was found in {place}; check that this is the right place"));
        self.warnings.iter().cloned().chain(doubts).collect()
    }
}

async fn run_stages(stages: &mut [Stage], settings: &Settings, milestones: &Milestones, planned: Instant) {
    let (mut held, mut untouched) = (None, planned.elapsed() <= ACT_WITHIN);
    for stage in stages {
        if settings.stop.is_cancelled() {
            return;
        }
        if held.is_some() {
            stage.targets.iter_mut().for_each(|target| target.abandon(Fate::Unfinished, held.clone()));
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
        held = stage.holds_the_rest(stage.targets.iter().map(Target::outcome).max().unwrap_or(Outcome::Clean));
    }
}

impl Stage {
    fn holds_the_rest(&self, outcome: Outcome) -> Option<Error> {
        let names: Vec<_> = self.targets.iter().map(|target| &*target.door.events.provider).collect();
        let cause = format!("held, because the earlier stage ({}) is not clean", names.join(", "));
        (!self.optional && !outcome.is_clean()).then(|| Error::new(ErrorKind::InUse, cause))
    }
}
