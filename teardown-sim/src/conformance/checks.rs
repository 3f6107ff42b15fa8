//! The runs of the suite, each judged by the bed's inventory.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use teardown_core::{Action, CancellationToken, Key, Limits, Outcome, Plan, Report, Teardown};

use super::{
    Bed,
    probe::{Log, Probe, Trial},
};

/// Ids as the OpenShift installer makes them, since a provider may insist on that form.
const PAGED: &str = "conform-b7k2p";
const NEIGHBOURS: [&str; 2] = ["conform-b7k2p-eu", "conform-b7k2"];
const REPEATED: &str = "conform-c7k2p";
const CANCELLED: &str = "conform-d7k2p";
const HELD: &str = "conform-f7k2p";

struct Suite<B> {
    bed: Arc<B>,
    log: Log,
}

pub(super) async fn all(bed: Arc<impl Bed>) -> Vec<(&'static str, String)> {
    let suite = Suite {
        bed,
        log: Log::default(),
    };
    let mut neighbours = Vec::new();
    for owner in NEIGHBOURS {
        neighbours.extend(suite.bed.create(owner, 1).await);
    }
    suite.repeats().await;
    suite.listing(&neighbours).await;
    suite.cancellation().await;
    suite.refusal().await;
    let standing = suite.existing(&neighbours).await;
    if let Some(lost) = neighbours.iter().find(|key| !standing.contains(key)) {
        suite.log.fail(
            "neighbours untouched",
            format!("{lost} is another owner's, and is gone"),
        );
    }
    suite.log.take()
}

impl<B: Bed> Suite<B> {
    async fn existing(&self, keys: &[Key]) -> BTreeSet<Key> {
        let all: BTreeSet<Key> = self.bed.inventory().await.into_iter().collect();
        keys.iter()
            .filter(|key| all.contains(key))
            .cloned()
            .collect()
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let keys = self.bed.create(owner, count).await;
        let made = self.existing(&keys).await.len();
        if made != count {
            self.log.fail(
                "the bed",
                format!("{count} resources were asked for, and its inventory has {made} of them"),
            );
        }
        keys
    }

    async fn plan(&self, owner: &str, trial: Trial, cancel: &CancellationToken) -> Option<Plan> {
        let (inner, selector) = self.bed.target(owner).await;
        let probe = Probe::new(
            inner,
            self.bed.clone(),
            trial,
            self.log.clone(),
            cancel.clone(),
        );
        let mut limits = Limits::default();
        (limits.deadline, limits.passes) = (Duration::from_secs(120), 3);
        let plan = Teardown::builder()
            .provider(probe, selector)
            .limits(limits)
            .plan()
            .await;
        plan.map_err(|error| self.log.fail("planning", error.to_string()))
            .ok()
    }

    async fn destroy(&self, owner: &str, trial: Trial) -> Option<Report> {
        let cancel = CancellationToken::new();
        Some(
            self.plan(owner, trial, &cancel)
                .await?
                .destroy(cancel)
                .await,
        )
    }

    async fn expect_clean(&self, check: &'static str, report: Option<Report>, keys: &[Key]) {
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
        if report.is_some_and(|report| report.outcome == Outcome::Interrupted) {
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
        self.destroy(HELD, Trial::Hold).await;
    }
}
