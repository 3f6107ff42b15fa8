//! The runs of the suite, each judged by the bed's inventory.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use teardown_core::{
    Action, CancellationToken, DataPolicy, Key, Limits, Outcome, Plan, Report, Searched, Teardown,
};

use super::{
    Bed, Failures, Skipped,
    bystanders::Bystanders,
    findings::Log,
    probe::{Probe, Trial},
};

/// Ids as the OpenShift installer makes them, since a provider may insist on that form.
const PAGED: &str = "conform-b7k2p";
pub(super) const NEIGHBOURS: [&str; 2] = ["conform-b7k2p-eu", "conform-b7k2"];
const REPEATED: &str = "conform-c7k2p";
const CANCELLED: &str = "conform-d7k2p";
const HELD: &str = "conform-f7k2p";

pub(super) struct Suite<B> {
    pub(super) bed: Arc<B>,
    pub(super) log: Log,
    pub(super) bystanders: Bystanders,
    /// Whether to make the checks that `check` leaves out.
    is_thorough: bool,
}

impl<B: Bed> Suite<B> {
    pub(super) fn new(bed: Arc<B>, is_thorough: bool) -> Self {
        Self {
            bed,
            log: Log::default(),
            bystanders: Bystanders::default(),
            is_thorough,
        }
    }

    pub(super) async fn run(self) -> Result<Skipped, Failures> {
        if self.is_thorough && self.survey().await.is_none() {
            return self.log.finish();
        }
        let mut neighbours = Vec::new();
        for owner in NEIGHBOURS {
            neighbours.extend(self.bed.create(owner, 1).await);
        }
        self.repeats().await;
        self.listing(&neighbours).await;
        self.cancellation().await;
        if self.is_thorough {
            self.readings().await;
            self.namesakes().await;
            self.links().await;
            self.sharing().await;
        }
        self.refusal().await;
        let standing = self.existing(&neighbours).await;
        if let Some(lost) = neighbours.iter().find(|key| !standing.contains(key)) {
            self.log.fail(
                "neighbours untouched",
                format!("{lost} is another owner's, and is gone"),
            );
        }
        self.log.finish()
    }

    pub(super) async fn existing(&self, keys: &[Key]) -> BTreeSet<Key> {
        let all: BTreeSet<Key> = self.bed.inventory().await.into_iter().collect();
        keys.iter()
            .filter(|key| all.contains(key))
            .cloned()
            .collect()
    }

    pub(super) async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let keys = self.bed.create(owner, count).await;
        self.bystanders.admit(&keys);
        let made = self.existing(&keys).await.len();
        if made != count {
            self.log.fail(
                "the bed",
                format!("{count} resources were asked for, and its inventory has {made} of them"),
            );
        }
        keys
    }

    pub(super) async fn plan(
        &self,
        owner: &str,
        trial: Trial,
        cancel: &CancellationToken,
    ) -> Option<Plan> {
        let (inner, selector) = self.bed.target(owner).await;
        let probe = Probe::new(
            inner,
            self.bed.clone(),
            trial,
            self.log.clone(),
            self.bystanders.clone(),
            cancel.clone(),
        );
        let limits = Limits::default()
            .with_deadline(Duration::from_secs(120))
            .with_passes(3);
        let plan = Teardown::builder()
            .provider(probe, selector)
            .limits(limits)
            .data(DataPolicy::Delete)
            .plan()
            .await;
        plan.map_err(|error| self.log.fail("planning", error.to_string()))
            .ok()
    }

    pub(super) async fn destroy(&self, owner: &str, trial: Trial) -> Option<Report> {
        let cancel = CancellationToken::new();
        Some(
            self.plan(owner, trial, &cancel)
                .await?
                .destroy(cancel)
                .await,
        )
    }

    /// A run without a trial, whose changes and polls must all go through the context.
    pub(super) async fn destroy_counted(&self, owner: &str) -> Option<Report> {
        let cancel = CancellationToken::new();
        let plan = self.plan(owner, Trial::None, &cancel).await?;
        let calls_before = calls_of(&plan.preview().searched);
        let requests_before = self.bed.requests().await;
        let report = plan.destroy(cancel).await;
        let calls = calls_of(&report.searched).saturating_sub(calls_before);
        self.expect_counted("a run", requests_before, calls).await;
        Some(report)
    }

    pub(super) async fn expect_counted(
        &self,
        what: &str,
        requests_before: Option<u64>,
        calls: u64,
    ) {
        let (Some(before), Some(after)) = (requests_before, self.bed.requests().await) else {
            return;
        };
        let requests = after.saturating_sub(before);
        if requests > calls {
            let fault =
                format!("{what} made {requests} requests, but only {calls} through Context::call");
            self.log.fail("counted calls", fault);
        }
    }

    /// Whether the trial was made. A trial ends its run at the first delete, so any other end means that it was not.
    fn was_tried(&self, check: &'static str, report: Option<Report>) -> bool {
        let Some(report) = report else {
            return false;
        };
        let was_tried = report.outcome == Outcome::Interrupted;
        if !was_tried && self.is_thorough {
            let fault = format!(
                "no delete was sent, so nothing was checked. If an earlier run left something, delete it: {report}"
            );
            self.log.fail(check, fault);
        }
        was_tried
    }

    pub(super) async fn expect_clean(
        &self,
        check: &'static str,
        report: Option<Report>,
        keys: &[Key],
    ) {
        let (Some(report), left) = (report, self.existing(keys).await) else {
            return;
        };
        if !report.outcome.is_clean() {
            self.log
                .fail(check, format!("the run did not end clean: {report}"));
        } else if let Some(first) = left.first() {
            self.log.fail(
                check,
                format!(
                    "the run ended clean, but {} remain, such as {first}",
                    left.len()
                ),
            );
        }
    }

    async fn repeats(&self) {
        let keys = self.create(REPEATED, 2).await;
        self.expect_clean(
            "deleting",
            self.destroy(REPEATED, Trial::Repeat).await,
            &keys,
        )
        .await;
    }

    async fn listing(&self, neighbours: &[Key]) {
        let keys = self.create(PAGED, self.bed.page_size().max(1) + 2).await;
        let Some(plan) = self
            .plan(PAGED, Trial::None, &CancellationToken::new())
            .await
        else {
            return;
        };
        let preview = plan.preview();
        let doomed: BTreeSet<&Key> = preview
            .resources
            .iter()
            .filter(|it| it.action == Action::Delete)
            .map(|it| &it.key)
            .collect();
        let missing: Vec<&Key> = keys.iter().filter(|key| !doomed.contains(key)).collect();
        if let Some(gap) = preview.gaps.first() {
            return self
                .log
                .fail("listing", format!("discover failed: {}", gap.error));
        } else if missing.len() == keys.len() {
            let fault = "nothing that the bed created is planned; discover must send the same keys, with tags that match the selector";
            return self.log.fail("selector handling", fault.into());
        } else if let Some(first) = missing.first() {
            let (found, all) = (keys.len() - missing.len(), keys.len());
            return self.log.fail(
                "paging",
                format!("discover sent {found} of {all} resources, without {first}; it must follow every page"),
            );
        } else if let Some(neighbour) = neighbours.iter().find(|key| doomed.contains(key)) {
            return self.log.fail(
                "selector handling",
                format!("{neighbour} is another owner's, but is described as ours"),
            );
        } else if self.existing(&keys).await.len() < keys.len() {
            self.log.fail(
                "listing",
                "planning deleted something; discover must change nothing".into(),
            );
        }
        self.expect_clean(
            "deleting many",
            Some(plan.destroy(CancellationToken::new()).await),
            &keys,
        )
        .await;
    }

    async fn cancellation(&self) {
        let keys = self.create(CANCELLED, 1).await;
        let report = self.destroy(CANCELLED, Trial::Cancel).await;
        if self.was_tried("cancellation", report) {
            self.destroy(CANCELLED, Trial::Drop).await;
            self.expect_clean(
                "cancellation",
                self.destroy(CANCELLED, Trial::None).await,
                &keys,
            )
            .await;
        }
    }

    async fn refusal(&self) {
        self.create(HELD, 1).await;
        let trial = if self.is_thorough {
            Trial::HoldAndFollow
        } else {
            Trial::Hold
        };
        let report = self.destroy(HELD, trial).await;
        self.was_tried("refusals", report);
    }
}

fn calls_of(searched: &[Searched]) -> u64 {
    searched.iter().flat_map(|it| it.calls.values()).sum()
}
