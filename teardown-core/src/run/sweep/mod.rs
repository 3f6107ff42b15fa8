//! Many owners in one run: a census finds them, a policy picks those that are due, and one plan serves them all.

mod census;
mod policy;
mod results;
mod watch;

use std::{collections::HashSet, sync::Arc};

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use census::Candidate;
use policy::Search;
pub use policy::Sweep;
pub(super) use watch::Watch;

use super::{Plan, Settings, stage::Stage, survey, target::Target};
use crate::{
    Error, ErrorKind, Gap, Outcome, Provider, Report, Selector, StartError, SweepReport, Swept,
    Tenure, Timestamp, Verdict, brief, calls::Door, ownership::Judged,
};

struct Run {
    sweep: Sweep,
    /// The census. Each plan takes over its identity, rate limits and counts.
    target: Target,
    candidates: Vec<Candidate>,
    matched_keeps: HashSet<usize>,
    started: Instant,
    now: Timestamp,
    report: SweepReport,
}

pub(super) async fn run(
    provider: Arc<dyn Provider>,
    mut settings: Settings,
    sweep: Sweep,
    cancel: CancellationToken,
) -> Result<SweepReport, StartError> {
    sweep.validate()?;
    settings.owner_deadline = Some(sweep.owner_deadline);
    settings.journal = settings.journal.filter(|_| sweep.deletes);
    let settings = Arc::new(settings);
    let census = Some(sweep.search.marks(&*provider));
    let selector = Selector {
        owners: Vec::new(),
        account: sweep.account.clone(),
        census,
    };
    let target = Target::new(Arc::new(Door::new(provider, selector, settings.clone())));
    let report = SweepReport::new(!sweep.deletes, target.searched(1));
    let (candidates, matched_keeps) = Default::default();
    let mut run = Run {
        sweep,
        target,
        candidates,
        matched_keeps,
        started: Instant::now(),
        now: Timestamp::now(),
        report,
    };

    let outcome = match cancel.run_until_cancelled(run.prepare()).await {
        Some(Ok(Some(plan))) => return Ok(run.destroy(plan, cancel).await),
        Some(Ok(None)) => Ok(run.report.outcome),
        Some(Err(error)) => Err(error),
        None => Ok(Outcome::Interrupted),
    };
    let mut ended = Report::empty(
        *outcome.as_ref().unwrap_or(&Outcome::Blocked),
        run.started.elapsed(),
    );
    if let Some(journal) = &settings.journal {
        journal.close(&mut ended).await;
    }
    outcome.map(|_| run.finish(ended))
}

impl Run {
    /// The plan to carry out, if there is one.
    async fn prepare(&mut self) -> Result<Option<Plan>, StartError> {
        self.take_census().await;
        let due = self.due().len();
        if due > self.sweep.max_owners {
            let excess = StartError::TooManyOwners {
                due,
                most: self.sweep.max_owners,
            };
            if self.sweep.deletes {
                return Err(excess);
            }
            self.report.warnings.push(excess.to_string());
        }
        self.lock_owners();
        let plan = self.plan_what_is_due().await?;
        if let Some(plan) = &plan {
            let warnings = plan.check_for_typos(&self.matched_keeps)?;
            self.report.warnings.extend(warnings);
        }
        if self.sweep.deletes {
            return Ok(plan);
        }
        let due = self.due();
        if let Some(plan) = plan {
            let preview = self.predict(&plan, &due);
            self.report.outcome = self.report.outcome.max(preview);
        }
        // The others are planned as if all went, so that the list can say what would block them.
        let all: Vec<_> = (0..self.candidates.len()).collect();
        let others: Vec<_> = all
            .iter()
            .copied()
            .filter(|at| due.binary_search(at).is_err())
            .collect();
        if !others.is_empty() && self.report.gaps.is_empty() {
            let plan = self.plan(&all).await?;
            self.predict(&plan, &others);
        }
        Ok(None)
    }

    async fn take_census(&mut self) {
        let door = self.target.door.clone();
        let Settings { limits, stop, .. } = &*door.settings;
        let listing = survey::list(&door, &mut self.target.seat, &mut self.target.ledger);
        match timeout(limits.deadline, stop.run_until_cancelled(listing)).await {
            Ok(Some(listing)) => {
                self.matched_keeps = door
                    .rules
                    .matched_keeps(listing.resources.iter().map(|it| &**it));
                self.candidates = census::count(&door, &self.sweep, listing.resources);
                (self.target.gaps, self.report.warnings) = (listing.gaps, listing.notes);
                survey::settle_gaps(&door, &mut self.target.gaps);
            }
            Ok(None) => {}
            Err(_) => {
                let cause = format!(
                    "the listing did not finish within the deadline of {}",
                    brief(limits.deadline)
                );
                self.target
                    .gaps
                    .push(self.target.gap(Error::new(ErrorKind::Transient, cause)));
            }
        }
        self.report.owners = self
            .candidates
            .iter()
            .map(|it| Swept::new(it.id()))
            .collect();
        self.note_gaps(self.target.all_gaps().collect());
    }

    /// What was not seen might have been any owner's keep mark, or its newest resource.
    fn note_gaps(&mut self, gaps: Vec<Gap>) {
        let Some(gap) = gaps.first() else { return };
        for candidate in &mut self.candidates {
            candidate
                .veto
                .get_or_insert_with(|| format!("{} could not be listed", gap.subject()));
        }
        (self.report.gaps, self.report.outcome) = (gaps, Outcome::Incomplete);
    }

    fn due(&self) -> Vec<usize> {
        (0..self.candidates.len())
            .filter(|&at| self.sweep.judge(&self.candidates[at], self.now).is_ok())
            .collect()
    }

    fn lock_owners(&mut self) {
        let door = self.target.door.clone();
        let (Some(journal), Some(identity)) = (&door.settings.journal, &self.target.seat.identity)
        else {
            return;
        };
        for at in self.due() {
            let tenure = Tenure::new(
                &door.events.provider,
                identity.account.as_deref(),
                self.candidates[at].id(),
            );
            self.candidates[at].veto = journal.lock(&tenure).err().map(|held| held.to_string());
        }
    }

    /// A plan sees more than the census, and later. If that rules out an owner, the rest are planned again.
    async fn plan_what_is_due(&mut self) -> Result<Option<Plan>, StartError> {
        loop {
            let due = self.due();
            if due.is_empty() {
                return Ok(None);
            }
            let plan = self.plan(&due).await?;
            self.reconsider(&plan, &due);
            if self.due() == due {
                return Ok(Some(plan));
            }
        }
    }

    async fn plan(&mut self, chosen: &[usize]) -> Result<Plan, StartError> {
        let mut selector =
            Selector::new(chosen.iter().map(|&at| self.candidates[at].owner.clone()));
        selector.account.clone_from(&self.sweep.account);
        let door = Arc::new(self.target.door.reopen(selector));
        self.target.door = door.clone();
        let mut target = Target::new(door.clone());
        target.seat.identity.clone_from(&self.target.seat.identity);
        target.ledger.watch = Some(Watch::new(self.sweep.clone()));
        let stages = vec![Stage {
            targets: vec![target],
            optional: false,
        }];
        let plan = Plan::new(stages, door.settings.clone(), self.started).await?;
        let mut counts = vec![0; chosen.len()];
        own_items(&plan).for_each(|(owner, _)| counts[owner] += 1);
        for (&at, count) in chosen.iter().zip(counts) {
            self.candidates[at].resources = self.candidates[at].resources.max(count);
        }
        self.note_gaps(plan.targets().flat_map(Target::all_gaps).collect());
        Ok(plan)
    }

    fn reconsider(&mut self, plan: &Plan, chosen: &[usize]) {
        for (owner, item) in own_items(plan) {
            let candidate = &mut self.candidates[chosen[owner]];
            if item.standing.verdict != Some(Verdict::Foreign) {
                candidate.consider(&self.target.door, &self.sweep, &item.resource);
            } else if matches!(self.sweep.search, Search::Tag(_)) {
                // A tag can cut across a cluster, of which it would then delete a part.
                let (key, evidence) = (&item.resource.key, &item.standing.evidence);
                candidate
                    .veto
                    .get_or_insert_with(|| format!("{key} is also someone else's: {evidence}"));
            }
        }
    }
}

/// What a plan selects or derives, apart from what is only shared, each with the position of its owner.
fn own_items(plan: &Plan) -> impl Iterator<Item = (usize, &Judged)> {
    let items = plan
        .targets()
        .filter_map(|target| Some((&target.door, target.survey.as_ref()?)))
        .flat_map(|(door, survey)| {
            survey.decision.items.iter().filter(|it| {
                !it.outsider && door.rules.shared_marks(&it.resource.tags).next().is_none()
            })
        });
    items.filter_map(|item| Some((item.standing.owner? as usize, item)))
}
