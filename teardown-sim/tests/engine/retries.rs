//! What each kind of error leads to, and when it is logged.

use teardown_core::{Error, ErrorKind, EventKind, Fate, Level, Limits, Outcome};
use teardown_sim::{RateLimit, Trouble, Weather};

use crate::{cloud, cloud_in, destroy, entry, key, left, ours, run, secs, watch};

fn refusing(kind: ErrorKind) -> Trouble {
    Trouble::Refuses(
        Error::new(kind, "a policy is attached")
            .with_code("DeleteConflict")
            .with_request_id("r-1"),
    )
}

#[tokio::test(start_paused = true)]
async fn a_retried_error_is_debug_then_warn_once_per_interval_until_its_deadline() {
    let cloud = cloud([
        ours("user")
            .with(refusing(ErrorKind::InUse))
            .uses(&key("policy")),
        ours("policy"),
        ours("other"),
    ]);
    let (report, events) = watch(run(&cloud)).await;

    let retries: Vec<_> = events
        .iter()
        .filter(|(_, event)| matches!(event.kind, EventKind::Retrying { .. }))
        .collect();
    let warnings: Vec<_> = retries
        .iter()
        .filter(|(_, event)| event.level == Level::Warn)
        .collect();
    assert!(
        retries
            .iter()
            .filter(|(at, _)| *at < secs(60))
            .all(|(_, event)| event.level == Level::Debug)
    );
    assert!(
        warnings[0].0 < secs(61),
        "the first warning came after {:?}",
        warnings[0].0
    );
    assert!(
        warnings
            .windows(2)
            .all(|pair| (secs(60)..secs(81)).contains(&(pair[1].0 - pair[0].0)))
    );
    let line = warnings[0].1.to_string();
    assert!(
        line.contains("thing user")
            && line.contains("DeleteConflict: a policy is attached")
            && line.contains("attempts in 1m00s"),
        "{line}"
    );

    assert_eq!(
        (report.outcome, left(&cloud)),
        (Outcome::TimedOut, vec!["policy".into(), "user".into()])
    );
    assert!(
        (secs(1200)..secs(1202)).contains(&report.elapsed),
        "{:?}",
        report.elapsed
    );
    let user = entry(&report, "user");
    assert_eq!(
        (user.outcome, user.error.as_ref().unwrap().request_id()),
        (Fate::TimedOut, Some("r-1"))
    );
    assert!(
        (50..130).contains(&user.attempts),
        "{} attempts",
        user.attempts
    );
    assert_eq!(entry(&report, "policy").blocked_by[0].key, key("user"));
}

#[tokio::test(start_paused = true)]
async fn what_waiting_cannot_cure_warns_at_once_and_blocks_only_its_own_branch() {
    for kind in [
        ErrorKind::Denied,
        ErrorKind::Protected,
        ErrorKind::Unsupported,
        ErrorKind::Invalid,
        ErrorKind::Stuck,
    ] {
        let cloud = cloud([
            ours("a").with(refusing(kind)).uses(&key("b")),
            ours("b"),
            ours("c"),
        ]);
        let (report, events) = watch(run(&cloud)).await;
        assert_eq!(
            (
                report.outcome,
                left(&cloud).len(),
                entry(&report, "a").attempts
            ),
            (Outcome::Blocked, 2, 1)
        );
        assert_eq!(
            events
                .iter()
                .filter(|(_, event)| event.level == Level::Warn)
                .count(),
            1
        );
        assert!(report.elapsed < secs(1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_hang_or_panic_fails_only_its_own_resource_even_in_a_batch() {
    let cloud = cloud([
        ours("hangs").with(Trouble::Hangs),
        ours("panics").with(Trouble::Panics),
        ours("x"),
        ours("y"),
    ]);
    let mut kind = teardown_core::Kind::default();
    kind.delete_batch = 10;
    cloud.define_kind("thing", kind);
    let report = destroy(run(&cloud)).await;
    assert_eq!(left(&cloud), ["hangs", "panics"]);
    assert_eq!(
        (
            entry(&report, "hangs").outcome,
            entry(&report, "panics").outcome
        ),
        (Fate::TimedOut, Fate::Failed)
    );
    assert!(
        report
            .to_string()
            .contains("the provider panicked: planted bug"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_slow_delete_is_info_and_one_that_fails_later_is_not_deleted() {
    let cloud = cloud([ours("slow").takes(secs(600))]);
    let (report, events) = watch(run(&cloud)).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert!(events.iter().all(|(_, event)| event.level <= Level::Info));
    let waits = events
        .iter()
        .filter(|(_, it)| it.level == Level::Info && matches!(it.kind, EventKind::Waiting { .. }));
    assert!((7..=10).contains(&waits.count()));

    cloud.create(ours("back").takes(secs(30)).with(Trouble::FailsLater));
    let report = destroy(run(&cloud)).await;
    assert_eq!(
        (report.outcome, entry(&report, "back").outcome),
        (Outcome::TimedOut, Fate::TimedOut)
    );
}

#[tokio::test(start_paused = true)]
async fn throttling_costs_no_attempt_and_no_budget_and_the_limit_is_learnt() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::secret(10, 5.0));
    let cloud = cloud_in(weather, (0..2000).map(|at| ours(&at.to_string())));
    let mut limits = Limits::default();
    limits.resource_deadline = secs(2);
    let report = destroy(run(&cloud).limits(limits)).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert!(report.resources.iter().all(|entry| entry.attempts == 1));
    assert!(
        report.elapsed < secs(400 * 115 / 100),
        "{:?} for 400 s of calls",
        report.elapsed
    );
    assert!(cloud.stats().throttles < 300, "{:?}", cloud.stats());
}

#[tokio::test(start_paused = true)]
async fn refused_credentials_end_the_run_at_once() {
    let cloud = cloud([ours("a").takes(secs(50)).uses(&key("b")), ours("b")]);
    let expire = async {
        tokio::time::sleep(secs(20)).await;
        cloud.fail_calls(Some(Error::new(ErrorKind::Credentials, "expired")));
    };
    let (report, ()) = tokio::join!(destroy(run(&cloud)), expire);
    assert_eq!(
        (report.outcome, entry(&report, "b").outcome),
        (Outcome::Incomplete, Fate::Blocked)
    );
    assert!(
        report.elapsed < secs(22) && report.to_string().contains("expired"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_listing_is_never_nothing_found_and_a_failed_verification_is_never_clean() {
    let denied = Some(Error::new(ErrorKind::Denied, "no"));
    let cloud = cloud([ours("a").takes(secs(5))]);
    cloud.fail_listings(denied.clone());
    assert_eq!(
        (destroy(run(&cloud)).await.outcome, cloud.stats().mutations),
        (Outcome::Incomplete, 0)
    );

    cloud.fail_listings(None);
    let plan = run(&cloud).plan().await.unwrap();
    cloud.fail_listings(denied);
    assert_eq!(
        (
            plan.destroy(Default::default()).await.outcome,
            left(&cloud).len()
        ),
        (Outcome::Incomplete, 0)
    );
}
