//! Shares out one run's preview or report among its owners.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tokio_util::sync::CancellationToken;

use super::Run;
use crate::{Action, Fate, Finding, Key, Outcome, Plan, Report, SweepReport, run::outcome};

impl Run {
    /// Says what would block each of `chosen`, and returns the worst outcome among them.
    pub(super) fn predict(&mut self, plan: &Plan, chosen: &[usize]) -> Outcome {
        let preview = plan.preview();
        let staying = preview.resources.iter().filter(|it| it.step == 0);
        let mut chains =
            chains_by_owner(staying.map(|it| (&it.finding, it.action == Action::Blocked)));
        let mut worst = Outcome::NothingFound;
        for &at in chosen {
            let owner = &mut self.report.owners[at];
            owner.blocked = chains.remove(&owner.id).unwrap_or_default();
            let outcome = if owner.blocked.is_empty() {
                Outcome::Clean
            } else {
                Outcome::Blocked
            };
            (owner.outcome, worst) = (Some(outcome), worst.max(outcome));
        }
        worst
    }

    pub(super) async fn destroy(mut self, plan: Plan, cancel: CancellationToken) -> SweepReport {
        let joint = joint_owners(&plan);
        let (mut ended, unverified) = plan.carry_out(cancel).await;
        let mut entries = std::mem::take(&mut ended.resources);
        let copies = entries
            .iter()
            .filter(|it| it.outcome != Fate::Kept)
            .flat_map(|entry| {
                joint
                    .get(&entry.key)
                    .into_iter()
                    .flatten()
                    .filter(|&owner| *owner != entry.owner)
                    .map(|owner| {
                        let mut copy = entry.clone();
                        copy.finding.owner = owner.clone();
                        copy
                    })
            });
        let copies: Vec<_> = copies
            .filter(|it| !matches!(it.outcome, Fate::Deleted | Fate::Released))
            .collect();
        entries.extend(copies);
        let outcomes = outcome::by_owner(&entries);
        let staying = entries
            .iter()
            .filter(|it| !matches!(it.outcome, Fate::Deleted | Fate::Released));
        let mut chains = chains_by_owner(
            staying.map(|it| (&it.finding, !matches!(it.outcome, Fate::Kept | Fate::Left))),
        );
        let mut resources: HashMap<Arc<str>, Vec<_>> = HashMap::new();
        entries.into_iter().for_each(|entry| {
            resources
                .entry(entry.owner.clone())
                .or_default()
                .push(entry)
        });
        for at in self.due() {
            let owner = &mut self.report.owners[at];
            let own = outcomes
                .get(&owner.id)
                .copied()
                .unwrap_or(Outcome::NothingFound);
            let own = if unverified.contains(&*owner.id) {
                own.max(Outcome::TimedOut)
            } else {
                own
            };
            owner.outcome = Some(match ended.outcome {
                Outcome::Interrupted if own == Outcome::TimedOut => Outcome::Interrupted,
                _ if !ended.gaps.is_empty() => Outcome::Incomplete,
                _ => own,
            });
            owner.blocked = chains.remove(&owner.id).unwrap_or_default();
            owner.resources = resources.remove(&*owner.id).unwrap_or_default();
        }
        self.report.gaps = std::mem::take(&mut ended.gaps);
        self.finish(ended)
    }

    pub(super) fn finish(mut self, ended: Report) -> SweepReport {
        for (owner, candidate) in self.report.owners.iter_mut().zip(&self.candidates) {
            let verdict = self.sweep.judge(candidate, self.now);
            (owner.age, owner.found, owner.due) = (
                candidate.age(self.now),
                candidate.resources,
                verdict.is_ok(),
            );
            owner.reason = verdict.unwrap_or_else(|reason| reason);
        }
        let seen = if self.candidates.is_empty() {
            Outcome::NothingFound
        } else {
            Outcome::Clean
        };
        (self.report.outcome, self.report.elapsed) =
            (ended.outcome.max(seen), self.started.elapsed());
        self.report.searched = self.target.searched(1);
        self.report
            .skipped_kinds
            .clone_from(&self.target.door.settings.skipped_kinds);
        self.report.warnings.extend(ended.warnings);
        self.report
    }
}

/// The resources that carry the marks of several owners. None of those is clean while one remains.
fn joint_owners(plan: &Plan) -> HashMap<Key, Vec<Arc<str>>> {
    let mut joint = HashMap::new();
    for (rules, survey) in plan
        .targets()
        .filter_map(|target| Some((&target.door.rules, target.survey.as_ref()?)))
    {
        for resource in survey.decision.items.iter().map(|item| &item.resource) {
            let owners = rules
                .claimants(&resource.tags)
                .into_iter()
                .filter_map(|at| rules.owner(Some(at)));
            let owners: Vec<_> = owners.map(|owner| owner.shared_id()).collect();
            joint.extend((owners.len() > 1).then(|| (resource.key.clone(), owners)));
        }
    }
    joint
}

/// From findings that stay, each with whether it should have gone: an owner's that should, and all that holds them.
fn chains_by_owner<'f>(
    staying: impl Iterator<Item = (&'f Finding, bool)> + Clone,
) -> HashMap<String, Vec<Finding>> {
    let by_key: HashMap<&Key, &Finding> = staying
        .clone()
        .map(|(finding, _)| (&finding.key, finding))
        .collect();
    let mut chains: HashMap<&str, Vec<&Finding>> = HashMap::new();
    staying
        .filter(|&(_, is_left)| is_left)
        .for_each(|(it, _)| chains.entry(&it.owner).or_default().push(it));
    let complete = |(owner, mut chain): (&str, Vec<&'f Finding>)| {
        let (mut seen, mut at): (HashSet<&Key>, _) = (chain.iter().map(|it| &it.key).collect(), 0);
        while let Some(&held) = chain.get(at) {
            let holders = held.blocked_by.iter().filter(|it| seen.insert(&it.key));
            chain.extend(holders.filter_map(|it| by_key.get(&it.key)));
            at += 1;
        }
        (owner.into(), chain.into_iter().cloned().collect())
    };
    chains.into_iter().map(complete).collect()
}
