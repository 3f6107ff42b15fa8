//! From the census to one plan for the owners that are due.

use tokio::time::timeout;

use super::{SweepRun, owners, policy::Search, recheck::OwnerRecheck};
use crate::{
    model::{Gap, OwnerIx, Selector, StartError, Verdict},
    ownership::{Entry, Ground},
    report::{Outcome, Swept},
    run::{Plan, ProviderRun, Stage},
    store::Tenure,
};

impl SweepRun {
    /// The plan to carry out, if there is one.
    pub(super) async fn prepare(&mut self) -> Result<Option<Plan>, StartError> {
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
            plan.check_spelling()?;
        }
        if self.sweep.deletes {
            self.record_what_is_called_off();
            if let Some(plan) = plan.as_ref().filter(|it| it.preflight_hold().is_none()) {
                self.record_what_is_due(plan).await;
            }
            return Ok(plan);
        }
        self.predict_for_all(plan).await?;
        Ok(None)
    }

    async fn predict_for_all(&mut self, plan_of_due: Option<Plan>) -> Result<(), StartError> {
        let due = self.due();
        if let Some(plan) = plan_of_due {
            let mut preview = plan.preview();
            let outcome = self.predict(&preview, &due);
            self.share_out(std::mem::take(&mut preview.resources));
            self.report.outcome = self.report.outcome.max(outcome);
            self.report.warnings.extend(plan.preflight_notes());
            self.report.warnings.extend(plan.spelling_warnings());
        }
        // The other owners are planned as if every owner were deleted, so that the list can say what would block them.
        let all: Vec<usize> = (0..self.candidates.len()).collect();
        let others: Vec<usize> = all
            .iter()
            .copied()
            .filter(|it| due.binary_search(it).is_err())
            .collect();
        if !others.is_empty() && self.report.gaps.is_empty() {
            let plan = self.plan(&all).await?;
            self.predict(&plan.preview(), &others);
        }
        Ok(())
    }

    async fn take_census(&mut self) {
        match timeout(
            self.control.options.limits.deadline,
            self.census.list_only(),
        )
        .await
        {
            Ok(Some(listing)) => {
                self.candidates = owners::count(&listing, &self.census, &self.sweep);
                self.report.warnings = listing.notes;
                self.recall_records();
            }
            Ok(None) => {}
            Err(_) => self.census.note_unfinished_listing(true),
        }
        self.report.owners = self
            .candidates
            .iter()
            .map(|it| Swept::new(it.id()))
            .collect();
        self.note_gaps(self.census.all_gaps().collect());
    }

    /// A gap rules out every owner, because it might hide an owner's keep mark or its newest resource.
    fn note_gaps(&mut self, gaps: Vec<Gap>) {
        let Some(gap) = gaps.first() else { return };
        for candidate in &mut self.candidates {
            candidate
                .veto
                .get_or_insert_with(|| format!("{} could not be listed", gap.subject()));
        }
        self.report.gaps = gaps;
        self.report.outcome = Outcome::Incomplete;
    }

    /// The positions of the candidates that are due.
    pub(super) fn due(&self) -> Vec<usize> {
        let is_due = |&position: &usize| {
            self.sweep
                .judge(&self.candidates[position], self.now)
                .is_ok()
        };
        (0..self.candidates.len()).filter(is_due).collect()
    }

    fn lock_owners(&mut self) {
        let (Some(journal), Some(identity)) = (&self.control.journal, &self.census.access.identity)
        else {
            return;
        };
        for position in self.due() {
            let candidate = &mut self.candidates[position];
            let tenure = Tenure::new(
                &self.census.plugin.name,
                identity.account.as_deref(),
                candidate.id(),
            );
            candidate.veto = journal.lock(&tenure).err().map(|held| held.to_string());
        }
    }

    /// A plan's listing is fuller and more recent than the census. If it rules out an owner, the other owners are
    /// planned again.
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
            Selector::new(chosen.iter().map(|&it| self.candidates[it].owner.clone()));
        selector.account.clone_from(&self.sweep.account);
        let rules = self
            .census
            .plugin
            .rules(selector, self.control.options.clone());
        let mut run = self.census.for_other_owners(rules);
        run.restriction = Some(Box::new(OwnerRecheck::new(
            self.sweep.clone(),
            &self.control.options,
        )));
        let plan = Plan::new(
            vec![Stage::new(vec![run], false)],
            self.control.clone(),
            self.started,
        )
        .await?;

        let mut counts = vec![0; chosen.len()];
        for (owner, _) in own_entries(&plan) {
            counts[owner] += 1;
        }
        for (&position, count) in chosen.iter().zip(counts) {
            let candidate = &mut self.candidates[position];
            candidate.resources = candidate.resources.max(count);
        }
        self.note_gaps(plan.runs().flat_map(ProviderRun::all_gaps).collect());
        Ok(plan)
    }

    fn reconsider(&mut self, plan: &Plan, chosen: &[usize]) {
        let mut marked = vec![Vec::new(); chosen.len()];
        for (owner, entry) in own_entries(plan) {
            if entry.ground == Ground::Itself && !entry.is(Verdict::Derived) {
                let claimants = plan
                    .runs()
                    .flat_map(|run| run.rules.claimants(&entry.resource.tags));
                for owner in claimants.filter(|&it| it != owner).chain([owner]) {
                    marked[owner].push(&*entry.resource);
                }
            }
            let candidate = &mut self.candidates[chosen[owner.position()]];
            if !entry.is(Verdict::Foreign) {
                candidate.consider(&entry.resource, &self.census.rules, &self.sweep);
            } else if matches!(self.sweep.search, Search::Tag(_)) {
                // A tag can select only part of a cluster, and the sweep must not delete that part.
                let veto = || {
                    format!(
                        "{} is also someone else's: {}",
                        entry.resource.key, entry.ownership.evidence
                    )
                };
                candidate.veto.get_or_insert_with(veto);
            }
        }
        for (&position, marked) in chosen.iter().zip(marked).filter(|(_, it)| !it.is_empty()) {
            self.candidates[position].recount(&marked, &self.census.kinds, &self.sweep);
        }
    }
}

/// The resources that a plan selects or derives, each with its owner. Shared resources are left out.
fn own_entries(plan: &Plan) -> impl Iterator<Item = (OwnerIx, &Entry)> {
    plan.runs().flat_map(|run| {
        let entries = run.pass.iter().flat_map(|pass| &pass.decision.entries);
        let own = entries.filter(|it| {
            !it.is_blocker && run.rules.shared_marks(&it.resource.tags).next().is_none()
        });
        own.filter_map(|entry| Some((entry.ownership.owner?, entry)))
    })
}
