//! Lets a run resume after a later stage has destroyed an earlier one's API.
//!
//! A verified stage is recorded when a later stage begins to delete. The record is removed when the whole run ends
//! clean, or when the run ends and none of those deletes has taken effect. The record counts only for a run with the
//! same last stage, and only while the provider does not answer at all.

use super::{ProviderRun, RunControl, Stage};
use crate::{
    model::{ErrorKind, Gap},
    store::Tenure,
};

#[derive(Debug, Default)]
pub(super) struct VerifiedStages {
    /// The locks of the last stage, which identify the run as a whole.
    goal: Option<String>,
    /// The name of the record of each provider before the last stage.
    names: Vec<Tenure>,
    /// The providers that this run has verified, and has yet to record.
    unstored: Vec<Tenure>,
    /// The providers that this run has recorded, and whose APIs no delete can have affected yet.
    unharmed: Vec<Tenure>,
}

impl VerifiedStages {
    /// Treats a provider as verified if an earlier run verified it and it is now unreachable.
    pub(super) fn resume(stages: &mut [Stage], control: &RunControl) -> Self {
        let mut this = Self::default();
        let (Some((last, earlier)), Some(state)) = (stages.split_last_mut(), &control.state) else {
            return this;
        };
        let goal: Vec<Tenure> = last.runs.iter().flat_map(ProviderRun::tenures).collect();
        this.goal = serde_json::to_string(&goal)
            .ok()
            .filter(|_| !goal.is_empty());
        for run in earlier.iter_mut().flat_map(|stage| &mut stage.runs) {
            let Some(name) = this.name(run) else {
                continue;
            };
            if run.gaps.is_empty() || run.has_answered {
                // The provider's API still exists, so new resources may appear in it.
                if let Some(journal) = &control.journal {
                    journal.forget_verified(&name);
                }
            } else if run.gaps.iter().all(is_silence)
                && let Some(time) = state.verified_at(&name)
            {
                let cause = &run.gaps[0].error;
                run.notes = vec![format!(
                    "{} was verified clean at {time:.0}, and no longer answers: {cause}",
                    name.provider
                )];
                run.pass = None;
                run.gaps.clear();
                run.is_verified = true;
                run.was_verified_earlier = true;
            }
            this.names.push(name);
        }
        this
    }

    fn name(&self, run: &ProviderRun) -> Option<Tenure> {
        let owners: Vec<&str> = run
            .rules
            .selector()
            .owners()
            .map(|owner| owner.id())
            .collect();
        Some(Tenure::new(
            &run.plugin.name,
            Some(self.goal.as_deref()?),
            &owners.join("\n"),
        ))
    }

    /// Takes note of what a stage that has ended verified.
    pub(super) fn note(&mut self, stage: &Stage) {
        for run in stage.runs.iter().filter(|run| !run.was_verified_earlier) {
            if let Some(name) = self.name(run).filter(|name| self.names.contains(name))
                && run.outcome().is_clean()
            {
                self.unstored.push(name);
            }
        }
    }
}

impl RunControl {
    /// Stores the records when a pass begins, since the pass may destroy the API of an earlier stage.
    pub(super) fn store_verified_stages(&self) {
        let stages = &mut *self.verified_stages.lock();
        if let Some(journal) = &self.journal {
            stages
                .unstored
                .iter()
                .for_each(|name| journal.record_verified(name));
        }
        stages.unharmed.append(&mut stages.unstored);
    }

    /// A delete has taken effect, or may have.
    pub(super) fn confirm_verified_stages(&self) {
        self.verified_stages.lock().unharmed.clear();
    }

    /// Forgets the records that no later run needs.
    pub(super) fn retire_verified_stages(&self, is_clean: bool) {
        let stages = self.verified_stages.lock();
        if let Some(journal) = &self.journal {
            for name in if is_clean {
                &stages.names
            } else {
                &stages.unharmed
            } {
                journal.forget_verified(name);
            }
        }
    }
}

/// An error with a code or a request id came from a service that still runs.
fn is_silence(gap: &Gap) -> bool {
    let error = &gap.error;
    gap.kind.is_empty()
        && error.kind() == ErrorKind::Transient
        && error.code().is_none()
        && error.request_id().is_none()
}
