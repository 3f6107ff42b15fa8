//! What a plan predicts.

use std::time::Duration;

use super::Plan;
use crate::{Action, Drawing, Error, Outcome, Preview, Searched, run::target::Target};

impl Plan {
    /// What would go, why, in what order, and what will block.
    pub fn preview(&self) -> Preview {
        let mut preview = Preview::new(self.settings.skipped_kinds.clone());
        let (mut held, mut steps) = (None, 0);
        for (number, stage) in (1..).zip(&self.stages) {
            let (first, mut estimate, mut outcome) = (
                preview.resources.len(),
                Duration::ZERO,
                Outcome::NothingFound,
            );
            for target in &stage.targets {
                preview.searched.push(target.searched(number));
                preview.warnings.extend(target.notes.iter().cloned());
                for gap in target.all_gaps() {
                    outcome = Outcome::Incomplete;
                    preview.gaps.push(gap);
                }
                let Some(survey) = &target.survey else {
                    continue;
                };
                preview.resources.append(&mut survey.planned(&target.door));
                estimate = survey
                    .graph
                    .forecast
                    .iter()
                    .map(|node| node.remaining)
                    .fold(estimate, Duration::max);
            }
            let earlier_steps = steps;
            for planned in preview.resources[first..].iter_mut() {
                if planned.step > 0 && held.is_some() {
                    (planned.action, planned.step, planned.finding.error) =
                        (Action::Blocked, 0, held.clone());
                } else if planned.step > 0 {
                    planned.step += earlier_steps;
                    steps = steps.max(planned.step);
                }
                // One allowed remedy is enough to start, but all that are offered are needed to finish.
                let mut remedies = planned.error.iter().flat_map(Error::remedies);
                let blocked = matches!(planned.action, Action::Blocked | Action::Leave)
                    || (planned.action == Action::Delete
                        && !remedies.all(|remedy| self.settings.allows(remedy)));
                outcome = outcome.max(if blocked {
                    Outcome::Blocked
                } else {
                    Outcome::Clean
                });
            }
            preview.estimate += if held.is_none() {
                estimate
            } else {
                Duration::ZERO
            };
            preview.outcome = preview.outcome.max(outcome);
            held = held.or_else(|| stage.holds_the_rest(outcome));
        }
        preview
            .warnings
            .extend(self.closing_warnings(preview.outcome, &preview.searched));
        preview
    }

    /// The graph, with its blockers and its critical path marked.
    pub fn drawing(&self) -> Drawing {
        let preview = self.preview();
        let draw = |target: &Target| {
            let Searched {
                provider, identity, ..
            } = target.searched(0);
            let held = preview
                .resources
                .iter()
                .all(|planned| *planned.provider != provider || planned.step == 0);
            let title = if identity.description.is_empty() {
                provider
            } else {
                identity.description
            };
            Some(target.survey.as_ref()?.sketch(&target.door, title, held))
        };
        Drawing {
            stages: self
                .stages
                .iter()
                .map(|stage| stage.targets.iter().filter_map(draw).collect())
                .collect(),
        }
    }
}
