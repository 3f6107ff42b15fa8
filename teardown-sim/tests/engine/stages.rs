//! Several providers in one run: what is verified when, and whose failure stops whom.

use teardown_core::{Builder, Error, ErrorKind, Fate, Limits, Outcome, StateDir};
use teardown_sim::{Cloud, Trouble, owner};
use tempfile::TempDir;

use crate::{cloud, denied, destroy, destroy_while, entry, left, ours, run, secs};

#[tokio::test(start_paused = true)]
async fn every_provider_of_a_stage_is_listed_after_its_last_delete() {
    let storage = cloud([]);
    let databases = cloud([ours("database").takes(secs(20))]).named("databases");
    let both = run(&storage).provider(databases, owner("us"));
    let report = destroy_while(both, 19, || storage.create(ours("final-snapshot"))).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert!(left(&storage).is_empty());
}

fn staged(apps: &Cloud, below: &Cloud, state: &TempDir) -> Builder {
    run(apps)
        .then()
        .provider(below.clone(), owner("us"))
        .journal(StateDir::new(state.path()).journal())
}

#[tokio::test(start_paused = true)]
async fn a_verified_stage_is_excused_only_if_it_is_silent_and_a_later_stage_has_deleted_something()
{
    let silence = Error::new(ErrorKind::Transient, "connection refused");
    let answer = silence.clone().with_code("503");
    for (deletes_some, error, outcome) in [
        (true, &silence, Outcome::Clean),
        (false, &silence, Outcome::Incomplete),
        (true, &answer, Outcome::Incomplete),
    ] {
        let apps = cloud([]);
        let below = cloud([ours("network").with(denied())]).named("below");
        if deletes_some {
            below.create(ours("control-plane"));
        }
        let state = TempDir::new().unwrap();
        assert_eq!(
            destroy(staged(&apps, &below, &state)).await.outcome,
            Outcome::Blocked
        );
        below.create(ours("network"));
        apps.fail_calls(Some(error.clone()));
        assert_eq!(
            destroy(staged(&apps, &below, &state)).await.outcome,
            outcome
        );
    }
}

#[tokio::test(start_paused = true)]
async fn refused_credentials_stop_later_stages_unless_theirs_is_optional() {
    let apps = cloud([]);
    apps.fail_calls(Some(Error::new(ErrorKind::Credentials, "expired")));
    let below = cloud([ours("network")]).named("below");
    assert_eq!(
        destroy(run(&apps).then().provider(below.clone(), owner("us")))
            .await
            .outcome,
        Outcome::Incomplete
    );
    assert_eq!(left(&below), ["network"]);
    assert_eq!(
        destroy(
            run(&apps)
                .then_regardless()
                .provider(below.clone(), owner("us"))
        )
        .await
        .outcome,
        Outcome::Incomplete
    );
    assert!(left(&below).is_empty());
}

#[tokio::test(start_paused = true)]
async fn credentials_refused_for_one_resource_fail_only_that() {
    let refusal = Trouble::Refuses(Error::new(ErrorKind::Credentials, "not in this region"));
    let cloud = cloud([ours("far").with(refusal), ours("near").takes(secs(10))]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(entry(&report, "far").outcome, Fate::Failed);
    assert_eq!(report.outcome, Outcome::Blocked);
    assert_eq!(left(&cloud), ["far"]);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_that_passes_during_a_listing_shows_its_error() {
    let mut limits = Limits::default();
    limits.deadline = secs(40);
    let throttle = Some(Error::new(ErrorKind::Throttled, "slow down"));
    let cloud = cloud([ours("a").takes(secs(10))]);
    let verifying = destroy_while(run(&cloud).limits(limits.clone()), 5, || {
        cloud.fail_listings(throttle)
    })
    .await;
    let first = destroy(run(&cloud).limits(limits)).await;
    assert_eq!(
        [verifying.outcome, first.outcome],
        [Outcome::TimedOut, Outcome::Incomplete]
    );
    for report in [verifying, first] {
        assert!(report.to_string().contains("slow down"), "{report}");
    }
}
