//! The first listing of a run.

use std::{collections::BTreeSet, fmt, sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::{ProviderRun, RunControl, Stage, resume::VerifiedStages, saved_plan::SavedPlanLimit};
use crate::{
    model::StartError,
    report::{Outcome, Searched},
};

/// The resources that a listing found, with their verdicts and order of deletion. [Read](Self::preview) the plan, then
/// [carry it out](Self::destroy) or drop it.
#[must_use = "a plan deletes nothing until `destroy` is called"]
pub struct Plan {
    pub(super) stages: Vec<Stage>,
    pub(super) control: Arc<RunControl>,
    pub(super) took: Duration,
    pub(super) made: Instant,
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("stages", &self.stages.len())
            .finish_non_exhaustive()
    }
}

impl Plan {
    pub(crate) async fn new(
        mut stages: Vec<Stage>,
        control: Arc<RunControl>,
        started: Instant,
    ) -> Result<Self, StartError> {
        let mut runs: Vec<_> = stages
            .iter_mut()
            .flat_map(|stage| &mut stage.runs)
            .collect();
        let listed = timeout_at(
            started + control.options.limits.deadline,
            lock_and_list(&mut runs, &control),
        )
        .await;
        let is_late = listed.ok().transpose()?.is_none();
        for run in runs.into_iter().filter(|run| run.pass.is_none()) {
            run.note_unfinished_listing(is_late);
        }
        *control.verified_stages.lock() = VerifiedStages::resume(&mut stages, &control);
        Ok(Self {
            stages,
            control,
            took: started.elapsed(),
            made: Instant::now(),
        })
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &ProviderRun> {
        self.stages.iter().flat_map(|stage| &stage.runs)
    }

    /// Refuses a keep or skip rule that matches nothing, if the run could change anything. A run that waits for
    /// blockers counts too, since it may later delete the blocked resources.
    pub(crate) fn check_spelling(&self) -> Result<(), StartError> {
        let waits = self.control.options.wait_for_blockers;
        let mut passes = self.runs().filter_map(|run| run.pass.as_ref());
        let is_at_stake = passes.any(|pass| {
            pass.graph.has_work()
                || (waits && pass.decision.iter().any(|(_, it)| it.disposition.is_due()))
        });
        // A typo in `only_kinds` would leave every resource, and the run would look clean.
        let has_seen_all = self.runs().all(|run| run.all_gaps().next().is_none());
        if is_at_stake || (has_seen_all && !self.control.options.only_kinds.is_empty()) {
            self.control.spelling.lock().check()
        } else {
            Ok(())
        }
    }

    /// Limits the run to the deletes in its [preview](Self::preview), as if that had been given to
    /// [`Builder::within`](crate::Builder::within).
    pub fn confined(mut self) -> Self {
        let preview = self.preview();
        for run in self.stages.iter_mut().flat_map(|stage| &mut stage.runs) {
            run.restriction = Some(Box::new(SavedPlanLimit::new(
                &preview.resources,
                &run.plugin.name,
                &self.control.options,
            )));
        }
        self
    }

    pub(crate) fn spelling_warnings(&self) -> Vec<String> {
        self.control.spelling.lock().warnings()
    }

    pub(super) fn closing_warnings(&self, outcome: Outcome, searched: &[Searched]) -> Vec<String> {
        let mut warnings = self.spelling_warnings();
        for place in searched
            .iter()
            .map(|searched| &searched.identity.description)
        {
            if outcome == Outcome::NothingFound && !place.is_empty() {
                warnings.push(format!(
                    "nothing was found in {place}; if you expected resources, check the target and the credentials"
                ));
            }
        }
        warnings
    }
}

async fn lock_and_list(
    runs: &mut [&mut ProviderRun],
    control: &RunControl,
) -> Result<(), StartError> {
    if let Some(journal) = &control.journal {
        join_all(runs.iter_mut().map(|run| run.identify())).await;
        // All runs take their locks in the same order, so that one of several simultaneous runs gets every lock.
        let tenures: BTreeSet<_> = runs.iter().flat_map(|run| run.tenures()).collect();
        for tenure in &tenures {
            journal.lock(tenure)?;
        }
    }
    join_all(runs.iter_mut().map(|run| run.list_again())).await;
    if control.options.preflight {
        join_all(runs.iter_mut().map(|run| run.ask_about_deletes())).await;
    }
    Ok(())
}
