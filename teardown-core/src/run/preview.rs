//! What a plan predicts.

use std::{collections::BTreeSet, time::Duration};

use super::{Plan, ProviderRun, Stage};
use crate::{
    model::Error,
    report::{Action, Drawing, Outcome, Planned, Preview},
};

impl Plan {
    /// What would go, why, in what order, and what will block.
    pub fn preview(&self) -> Preview {
        let mut preview = Preview::new(self.control.options.skipped_kinds.clone());
        let mut hold = self.preflight_hold();
        for (number, stage) in (1..).zip(&self.stages) {
            let outcome = self.add_stage(&mut preview, stage, number, hold.as_ref());
            preview.outcome = preview.outcome.max(outcome);
            hold = hold.or_else(|| stage.holds_the_rest(outcome));
        }
        preview
            .warnings
            .extend(self.closing_warnings(preview.outcome, &preview.searched));
        preview.remedies = self.remedies_to_allow(&preview);
        preview
    }

    fn remedies_to_allow(&self, preview: &Preview) -> Vec<String> {
        if preview.outcome.is_clean() {
            return Vec::new();
        }
        let ours = preview
            .resources
            .iter()
            .filter(|it| matches!(it.action, Action::Blocked | Action::Delete));
        let offered = ours.flat_map(|it| &it.error).flat_map(Error::remedies);
        let runs = self.stages.iter().flat_map(|stage| &stage.runs);
        let all: BTreeSet<&String> = offered.chain(runs.flat_map(|run| &run.foreseen)).collect();
        let missing = all
            .into_iter()
            .filter(|it| !self.control.options.allows(it));
        missing.cloned().collect()
    }

    /// Returns the stage's own outcome. `hold` is the reason, if any, why the stage may not run.
    fn add_stage(
        &self,
        preview: &mut Preview,
        stage: &Stage,
        number: u32,
        hold: Option<&Error>,
    ) -> Outcome {
        let earlier_steps = preview
            .resources
            .iter()
            .map(|it| it.step)
            .max()
            .unwrap_or(0);
        let first = preview.resources.len();
        let mut outcome = Outcome::NothingFound;
        let mut estimate = Duration::ZERO;
        for run in &stage.runs {
            preview.searched.push(run.searched(number));
            preview.warnings.extend_from_slice(&run.notes);
            preview.warnings.extend_from_slice(&run.preflight.notes);
            for gap in run.all_gaps() {
                outcome = Outcome::Incomplete;
                preview.gaps.push(gap);
            }
            if let Some(pass) = &run.pass {
                preview
                    .resources
                    .append(&mut pass.planned(&run.rules, &run.kinds));
                estimate = pass
                    .graph
                    .forecast
                    .iter()
                    .map(|it| it.remaining.into())
                    .fold(estimate, Duration::max);
            }
        }
        for planned in &mut preview.resources[first..] {
            if planned.step > 0 && hold.is_some() {
                planned.action = Action::Blocked;
                planned.step = 0;
                let run = stage
                    .runs
                    .iter()
                    .find(|it| it.plugin.name == planned.provider);
                let refusal = run.and_then(|it| it.preflight.refusals.get(&planned.key));
                planned.finding.error = refusal.or(hold).cloned();
            } else if planned.step > 0 {
                planned.step += earlier_steps;
            }
            outcome = outcome.max(self.outcome_of(planned));
        }
        if hold.is_none() {
            preview.estimate = preview.estimate.saturating_add(estimate);
        }
        outcome
    }

    fn outcome_of(&self, planned: &Planned) -> Outcome {
        // One allowed remedy is enough to start, but all that are offered are needed to finish.
        let mut remedies = planned.error.iter().flat_map(Error::remedies);
        match planned.action {
            Action::Blocked | Action::Leave => Outcome::Blocked,
            Action::Delete if !remedies.all(|remedy| self.control.options.allows(remedy)) => {
                Outcome::Blocked
            }
            _ => Outcome::Clean,
        }
    }

    /// The graph, with its blockers and its critical path marked.
    pub fn drawing(&self) -> Drawing {
        let preview = self.preview();
        let draw = |run: &ProviderRun| {
            let is_held = preview
                .resources
                .iter()
                .all(|it| it.provider != run.plugin.name || it.step == 0);
            let searched = run.searched(0);
            let description = searched.identity.description;
            let title = if description.is_empty() {
                searched.provider
            } else {
                description
            };
            Some(run.pass.as_ref()?.to_drawing(&run.rules, title, is_held))
        };
        let stages = self
            .stages
            .iter()
            .map(|stage| stage.runs.iter().filter_map(draw).collect());
        Drawing {
            stages: stages.collect(),
        }
    }
}
