//! The engine on a world that changes under it, over several runs. A failure names its seed, which replays it.
//!
//! `scenario` makes the world and its changes, `facts` reads what the cloud said, and `judge` holds
//! the cloud's trace to the rules. None of them uses the engine's idea of ownership.

mod facts;
mod judge;
mod knowledge;
mod log;
mod scenario;

use std::collections::BTreeSet;

use teardown_core::{CancellationToken, Limits, Outcome, Report, StateDir};
use teardown_sim::UNPROTECT;
use tokio::time::{sleep, timeout};

use crate::{run, secs};
use judge::Judge;
use scenario::Scenario;

/// In the first, a namesake replaces a resource between the run that proved it and the next.
/// Each of the others reaches a limit that `docs/safety.md` states.
const RARE_SEEDS: [u64; 5] = [1605, 14_658, 16_085, 17_444, 19_689];

/// Set `TEARDOWN_SEEDS` to `COUNT`, or `FIRST..END`, for another search.
fn seeds() -> Vec<u64> {
    let Ok(range) = std::env::var("TEARDOWN_SEEDS") else {
        return (0..600).chain(RARE_SEEDS).collect();
    };
    let (first, end) = range.split_once("..").unwrap_or(("0", &range));
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

struct Trial {
    scenario: Scenario,
    judge: Judge,
    state: Option<tempfile::TempDir>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut scenario = Scenario::new(seed);
        let state = (scenario.rng.usize(..4) > 0).then(|| tempfile::tempdir().unwrap());
        let judge = Judge::new(seed, &scenario, state.is_some());
        Self {
            scenario,
            judge,
            state,
        }
    }

    /// `None` if the run was killed.
    async fn run(&mut self, is_quiet: bool) -> Option<Report> {
        let scenario = &mut self.scenario;
        let mut limits = Limits::default();
        limits.deadline = secs(if is_quiet { 3600 } else { 400 });
        let waits = !is_quiet && scenario.rng.usize(..5) == 0;
        let mut builder = run(&scenario.cloud).limits(limits).wait_for_blockers(waits);
        if scenario.lifts_protection {
            builder = builder.allow(UNPROTECT);
        }
        if let Some(dir) = &self.state {
            builder = builder.journal(StateDir::new(dir.path()).journal());
        }
        let mut plan = builder.plan().await.unwrap();
        let approved = (!is_quiet && scenario.rng.usize(..5) == 0).then(|| plan.preview());
        if approved.is_some() {
            plan = plan.confined();
        }
        let is_killed = !is_quiet && scenario.rng.usize(..4) == 0;
        let life = secs(if is_killed {
            scenario.rng.u64(..120)
        } else {
            10_000
        });
        let meddling = async {
            if !is_quiet {
                scenario.meddle_for_a_while().await;
            }
            std::future::pending().await
        };
        let report = tokio::select! {
            biased;
            report = timeout(life, plan.destroy(CancellationToken::new())) => report.ok(),
            () = meddling => unreachable!(),
        };
        self.judge.judge_run(
            self.scenario.cloud.take_trace(),
            approved.as_ref(),
            report.as_ref(),
        );
        report
    }
}

#[tokio::test(start_paused = true)]
async fn whatever_changes_only_what_is_ours_goes_clean_means_clean_and_a_second_run_agrees() {
    let mut outcomes = BTreeSet::new();
    for seed in seeds() {
        let mut trial = Trial::new(seed);
        for _ in 0..2 {
            outcomes.insert(trial.run(false).await.map(|report| report.outcome));
            trial.scenario.meddle();
            sleep(secs(trial.scenario.rng.u64(..100))).await;
        }
        trial.scenario.calm_down();
        sleep(secs(1000)).await;
        let first = trial.run(true).await.unwrap();
        sleep(secs(1000)).await;
        let before = trial.scenario.inventory();
        let second = trial.run(true).await.unwrap();
        // Without a journal a proof ends with its run, and the first report says so.
        if trial.state.is_some() {
            let judge = &trial.judge;
            judge.judge_agreement(&first, &second);
            judge.require_that(
                trial.scenario.inventory() == before,
                "the last run changed the world",
            );
        }
    }
    let expected = [
        None,
        Some(Outcome::Clean),
        Some(Outcome::Blocked),
        Some(Outcome::Incomplete),
    ];
    assert!(
        seeds().len() < 100 || expected.iter().all(|it| outcomes.contains(it)),
        "the runs reach only {outcomes:?}"
    );
}
