//! Lets a run resume after a later stage has destroyed an earlier one's API.
//!
//! A run records each stage that it verified, until the whole run ends clean. The record counts only
//! for the same last stage, and only while the provider does not answer at all.

use super::{Settings, stage::Stage, target::Target};
use crate::{ErrorKind, Tenure};

#[derive(Debug, Default)]
pub(super) struct Milestones {
    /// What the last stage locks, which stands for the run as a whole.
    goal: Option<String>,
    recorded: Vec<Tenure>,
}

impl Milestones {
    /// Excuses each target that an earlier run verified, and that is now out of reach.
    pub(super) fn resume(stages: &mut [Stage], settings: &Settings) -> Self {
        let (Some((last, earlier)), Some(state)) = (stages.split_last_mut(), &settings.state)
        else {
            return Self::default();
        };
        let goal: Vec<_> = last
            .targets
            .iter()
            .flat_map(|target| target.seat.tenures(&target.door))
            .collect();
        let mut this = Self {
            goal: serde_json::to_string(&goal)
                .ok()
                .filter(|_| !goal.is_empty()),
            recorded: vec![],
        };
        for target in earlier.iter_mut().flat_map(|stage| &mut stage.targets) {
            let Some(name) = this.name(target) else {
                continue;
            };
            let found_some = target
                .survey
                .as_ref()
                .is_some_and(|survey| survey.relevant().next().is_some());
            let is_silent = target
                .gaps
                .iter()
                .all(|gap| gap.kind.is_empty() && gap.error.kind() == ErrorKind::Transient);
            if found_some {
                settings
                    .journal
                    .iter()
                    .for_each(|journal| journal.forget_verified(&name));
            } else if let (Some(gap), true, Some(at)) =
                (target.gaps.first(), is_silent, state.proofs(&name).verified)
            {
                let (provider, cause) = (&name.provider, &gap.error);
                target.notes = vec![format!(
                    "{provider} was verified clean at {at:.0}, and no longer answers: {cause}"
                )];
                (
                    target.survey,
                    target.gaps,
                    target.verified,
                    target.seat.excused,
                ) = (None, Vec::new(), true, true);
            }
            this.recorded.push(name);
        }
        this
    }

    fn name(&self, target: &Target) -> Option<Tenure> {
        let owners: Vec<_> = target
            .door
            .rules
            .selector()
            .owners()
            .map(|owner| owner.id())
            .collect();
        Some(Tenure::new(
            &target.door.events.provider,
            Some(self.goal.as_deref()?),
            &owners.join("\n"),
        ))
    }

    /// Returns once what `stage` verified is on disk, or cannot be put there.
    pub(super) async fn pass(&self, stage: &Stage, settings: &Settings) {
        let Some(journal) = &settings.journal else {
            return;
        };
        let verified = stage
            .targets
            .iter()
            .filter(|target| !target.seat.excused && target.outcome().is_clean());
        let names: Vec<_> = verified
            .filter_map(|it| self.name(it))
            .filter(|it| self.recorded.contains(it))
            .collect();
        for name in names {
            journal.record_verified(&name).await;
        }
    }

    pub(super) fn retire(&self, settings: &Settings) {
        if let Some(journal) = &settings.journal {
            self.recorded
                .iter()
                .for_each(|name| journal.forget_verified(name));
        }
    }
}
