//! A run as a whole: stages, deadlines, cancellation, listeners and the report.

use teardown_core::{
    CancellationToken, Error, ErrorKind, EventKind, Fate, Limits, Outcome, Report, Selector,
    Teardown,
};
use teardown_sim::{Trouble, Weather, owner};
use tokio::time::{sleep, timeout};

use crate::{cloud, cloud_in, destroy, entry, key, left, ours, run, secs, untagged};

#[tokio::test(start_paused = true)]
async fn a_stage_is_verified_before_the_next_and_never_listed_again() {
    let (first, second) = (
        cloud([ours("a").takes(secs(30))]),
        cloud([ours("b").takes(secs(30))]).named("below"),
    );
    let api_dies = async {
        while second.stats().mutations == 0 {
            sleep(secs(1)).await;
        }
        assert_eq!(left(&first).len(), 0);
        first.fail_calls(Some(Error::new(ErrorKind::Transient, "connection refused")));
    };
    let (report, ()) = tokio::join!(
        destroy(run(&first).then().provider(second.clone(), owner("us"))),
        api_dies
    );
    assert_eq!(
        (report.outcome, report.resources.len()),
        (Outcome::Clean, 2)
    );
}

#[tokio::test(start_paused = true)]
async fn an_unclean_stage_holds_the_next_unless_it_is_optional() {
    let (first, second) = (
        cloud([ours("a").with(Trouble::Protected)]),
        cloud([ours("b")]).named("below"),
    );
    let report = destroy(run(&first).then().provider(second.clone(), owner("us"))).await;
    assert_eq!((report.outcome, left(&second).len()), (Outcome::Blocked, 1));
    assert!(
        report
            .to_string()
            .contains("the earlier stage (sim) is not clean"),
        "{report}"
    );
    let report = destroy(
        run(&first)
            .then_regardless()
            .provider(second.clone(), owner("us")),
    )
    .await;
    assert_eq!((report.outcome, left(&second).len()), (Outcome::Blocked, 0));
}

#[tokio::test(start_paused = true)]
async fn the_deadline_ends_the_run_and_a_blocker_outranks_it() {
    let cloud = cloud([ours("slow").takes(secs(900))]);
    let mut limits = Limits::default();
    limits.deadline = secs(100);
    let report = destroy(run(&cloud).limits(limits.clone())).await;
    assert_eq!(
        (
            report.outcome,
            entry(&report, "slow").outcome,
            report.elapsed.as_secs()
        ),
        (Outcome::TimedOut, Fate::TimedOut, 100)
    );
    cloud.create(ours("guarded").with(Trouble::Protected));
    assert_eq!(
        destroy(run(&cloud).limits(limits)).await.outcome,
        Outcome::Blocked
    );
}

#[tokio::test(start_paused = true)]
async fn waiting_for_blockers_ends_when_they_go_or_at_the_deadline() {
    let cloud = cloud([ours("network"), untagged("firewall").uses(&key("network"))]);
    let (report, events) = crate::watch(run(&cloud).wait_for_blockers(true)).await;
    assert_eq!(
        (report.outcome, report.elapsed.as_secs()),
        (Outcome::Blocked, 3600)
    );
    let warnings = events
        .iter()
        .filter(|(_, event)| matches!(event.kind, EventKind::Blocked { .. }))
        .count();
    assert!(
        (45..=60).contains(&warnings),
        "{warnings} warnings in an hour"
    );

    let person = async {
        sleep(secs(1500)).await;
        cloud.remove(&key("firewall"));
    };
    let (report, ()) = tokio::join!(destroy(run(&cloud).wait_for_blockers(true)), person);
    assert!(
        report.outcome == Outcome::Clean && report.elapsed < secs(1520),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn cancelling_or_dropping_starts_no_more_calls() {
    let cloud = cloud([ours("a").takes(secs(50)).uses(&key("b")), ours("b")]);
    let cancelled = CancellationToken::new();
    cancelled.cancel();
    let report = run(&cloud).plan().await.unwrap().destroy(cancelled).await;
    assert_eq!(
        (
            report.outcome,
            report.resources.len(),
            cloud.stats().mutations
        ),
        (Outcome::Interrupted, 2, 0)
    );

    assert!(timeout(secs(10), destroy(run(&cloud))).await.is_err());
    let calls = cloud.stats().calls;
    sleep(secs(600)).await;
    assert_eq!(
        (cloud.stats().calls, left(&cloud)),
        (calls, vec!["b".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn another_accounts_credentials_change_nothing() {
    let cloud = cloud([ours("a")]);
    let report = destroy(Teardown::builder().provider(
        cloud.clone(),
        Selector::from(owner("us")).in_account("prod"),
    ))
    .await;
    assert_eq!(
        (report.outcome, cloud.stats().calls),
        (Outcome::Incomplete, 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_listener_that_never_reads_stalls_nothing_and_is_told_what_it_missed() {
    let cloud = cloud_in(
        Weather::default(),
        (0..10_000).map(|at| ours(&at.to_string())),
    );
    let (listener, mut events) = teardown_core::events();
    let report = tokio::spawn(destroy(run(&cloud).listener(listener)))
        .await
        .unwrap();
    assert_eq!(report.outcome, Outcome::Clean);
    let EventKind::Missed { events: missed, .. } = events.next().await.unwrap().kind else {
        panic!("nothing was missed")
    };
    let mut read = 0;
    while events.next().await.is_some() {
        read += 1;
    }
    assert_eq!(missed + read, 2 * 10_000 + 3);
}

#[tokio::test(start_paused = true)]
async fn a_report_reads_back_from_json() {
    let cloud = cloud([ours("a"), ours("b"), untagged("c").uses(&key("b"))]);
    let report = destroy(run(&cloud)).await;
    let read: Report = serde_json::from_str(&serde_json::to_string(&report).unwrap()).unwrap();
    assert_eq!(
        (read.version, read.outcome, read.resources),
        (1, Outcome::Blocked, report.resources)
    );
}
