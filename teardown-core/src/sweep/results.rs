//! Shares out one run's preview or report among its owners.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tokio_util::sync::CancellationToken;

use super::SweepRun;
use crate::{
    model::Key,
    report::{Action, Fate, Finding, Outcome, Planned, Preview, Report, Reported, SweepReport},
    run::{Plan, outcome},
};

impl SweepRun {
    /// Says what would block each of `chosen`, and returns the worst outcome among them.
    pub(super) fn predict(&mut self, preview: &Preview, chosen: &[usize]) -> Outcome {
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
            owner.outcome = Some(outcome);
            worst = worst.max(outcome);
        }
        worst
    }

    /// Gives each owner its part of a plan.
    pub(super) fn share_out(&mut self, resources: Vec<Planned>) {
        let owners = self.report.owners.iter_mut();
        let mut parts: HashMap<&str, &mut Vec<Planned>> =
            owners.map(|it| (it.id.as_str(), &mut it.planned)).collect();
        for planned in resources {
            if let Some(part) = parts.get_mut(&*planned.owner) {
                part.push(planned);
            }
        }
    }

    pub(super) async fn destroy(mut self, plan: Plan, cancel: CancellationToken) -> SweepReport {
        let joint = joint_owners(&plan);
        let (mut ended, unverified) = plan.carry_out(cancel).await;
        let mut entries = std::mem::take(&mut ended.resources);
        copy_to_joint_owners(&mut entries, &joint);
        let outcomes = outcome::by_owner(&entries);
        let staying = entries
            .iter()
            .filter(|it| !matches!(it.outcome, Fate::Deleted | Fate::Released));
        let mut chains = chains_by_owner(
            staying.map(|it| (&it.finding, !matches!(it.outcome, Fate::Kept | Fate::Left))),
        );
        let mut resources: HashMap<Arc<str>, Vec<_>> = HashMap::new();
        for entry in entries {
            resources
                .entry(entry.owner.clone())
                .or_default()
                .push(entry);
        }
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
        self.settle_records();
        self.finish(ended)
    }

    pub(super) fn finish(mut self, ended: Report) -> SweepReport {
        for (owner, candidate) in self.report.owners.iter_mut().zip(&self.candidates) {
            let verdict = self.sweep.judge(candidate, self.now);
            owner.age = candidate.age(self.now);
            owner.found = candidate.resources;
            owner.due = verdict.is_ok();
            owner.reason = verdict.unwrap_or_else(|reason| reason);
        }
        let seen = if self.candidates.is_empty() {
            Outcome::NothingFound
        } else {
            Outcome::Clean
        };
        self.report.outcome = ended.outcome.max(seen);
        self.report.elapsed = self.started.elapsed();
        self.report.searched = self.census.searched(1);
        self.report
            .skipped_kinds
            .clone_from(&self.control.options.skipped_kinds);
        self.report.warnings.extend(ended.warnings);
        self.report.snapshots = ended.snapshots;
        self.report.audit = ended
            .audit
            .or_else(|| Some(self.control.trail.as_ref()?.end(&[])));
        self.report
    }
}

/// The resources that have the marks of several owners. None of those owners is clean while such a resource remains.
fn joint_owners(plan: &Plan) -> HashMap<Key, Vec<Arc<str>>> {
    let mut joint = HashMap::new();
    for run in plan.runs() {
        for entry in run.pass.iter().flat_map(|pass| &pass.decision.entries) {
            let claimants = run.rules.claimants(&entry.resource.tags);
            if claimants.len() > 1 {
                let ids = claimants
                    .into_iter()
                    .map(|owner| run.rules.owner(owner).shared_id());
                joint.insert(entry.resource.key.clone(), ids.collect());
            }
        }
    }
    joint
}

fn copy_to_joint_owners(entries: &mut Vec<Reported>, joint: &HashMap<Key, Vec<Arc<str>>>) {
    let mut copies = Vec::new();
    for entry in entries
        .iter()
        .filter(|it| !matches!(it.outcome, Fate::Kept | Fate::Deleted | Fate::Released))
    {
        for owner in joint
            .get(&entry.key)
            .into_iter()
            .flatten()
            .filter(|&owner| *owner != entry.owner)
        {
            let mut copy = entry.clone();
            copy.finding.owner = owner.clone();
            copies.push(copy);
        }
    }
    entries.append(&mut copies);
}

/// For each owner, the resources that should have been deleted, and everything that blocks them. `staying` gives each
/// finding that stays, and whether it should have been deleted.
fn chains_by_owner<'f>(
    staying: impl Iterator<Item = (&'f Finding, bool)> + Clone,
) -> HashMap<String, Vec<Finding>> {
    let by_key: HashMap<&Key, &Finding> = staying
        .clone()
        .map(|(finding, _)| (&finding.key, finding))
        .collect();
    let mut chains: HashMap<&str, Vec<&Finding>> = HashMap::new();
    for (finding, _) in staying.filter(|&(_, is_left)| is_left) {
        chains.entry(&finding.owner).or_default().push(finding);
    }
    let complete = |(owner, mut chain): (&str, Vec<&'f Finding>)| {
        let mut seen: HashSet<&Key> = chain.iter().map(|it| &it.key).collect();
        let mut at = 0;
        while let Some(&held) = chain.get(at) {
            let holders = held.blocked_by.iter().filter(|it| seen.insert(&it.key));
            chain.extend(holders.filter_map(|it| by_key.get(&it.key)));
            at += 1;
        }
        (owner.into(), chain.into_iter().cloned().collect())
    };
    chains.into_iter().map(complete).collect()
}
