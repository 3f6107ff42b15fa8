//! A proof is about one version of a resource and of its evidence, in one run and from run to run.

use teardown_core::{Builder, Fate, Outcome, StateDir};
use teardown_sim::{Cloud, Thing, Trouble, Weather};
use tempfile::TempDir;

use crate::{
    KEPT, cloud_in, denied, destroy, destroy_while, entry, key, left, ours, run, secs, theirs,
    untagged,
};

/// A provider that cannot tag, so that only a proof shows what is ours once its evidence has gone.
fn cloud(has_incarnations: bool, things: impl IntoIterator<Item = Thing>) -> Cloud {
    let mut weather = Weather::default();
    weather.adopts = false;
    weather.has_incarnations = has_incarnations;
    cloud_in(weather, things)
}

fn journalled(cloud: &Cloud, state: &TempDir) -> Builder {
    run(cloud).journal(StateDir::new(state.path()).journal())
}

/// A run has deleted `pool`, and a holder has kept it from deleting `check`, which only `pool` showed to be ours.
async fn half_done(has_incarnations: bool) -> (Cloud, TempDir) {
    let cloud = cloud(
        has_incarnations,
        [
            ours("pool").uses(&key("check")),
            untagged("check").derived_from(&key("pool")),
            untagged("holder").uses_unseen(&key("check")),
        ],
    );
    let state = TempDir::new().unwrap();
    assert_eq!(
        destroy(journalled(&cloud, &state)).await.outcome,
        Outcome::Blocked
    );
    cloud.remove(&key("holder"));
    assert_eq!(left(&cloud), ["check"]);
    (cloud, state)
}

#[tokio::test(start_paused = true)]
async fn a_proof_outlives_evidence_that_we_deleted() {
    for has_incarnations in [true, false] {
        let (cloud, state) = half_done(has_incarnations).await;
        assert_eq!(
            destroy(journalled(&cloud, &state)).await.outcome,
            Outcome::Clean
        );
        assert!(left(&cloud).is_empty());
        assert_eq!(
            std::fs::read_dir(state.path().join("derived"))
                .unwrap()
                .count(),
            0
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_stored_proof_does_not_cover_a_namesake() {
    let (cloud, state) = half_done(true).await;
    cloud.create(untagged("check"));
    destroy(journalled(&cloud, &state)).await;
    assert_eq!(left(&cloud), ["check"]);
}

#[tokio::test(start_paused = true)]
async fn without_an_incarnation_other_tags_put_a_proof_in_doubt() {
    let (cloud, state) = half_done(false).await;
    cloud.create(untagged("check").tagged([("made-by", "someone")]));
    let report = destroy(journalled(&cloud, &state)).await;
    assert_eq!(entry(&report, "check").outcome, Fate::Blocked);
    assert_eq!(left(&cloud), ["check"]);
}

#[tokio::test(start_paused = true)]
async fn a_proof_is_void_for_good_once_its_resource_cites_someone_elses() {
    let (cloud, state) = half_done(false).await;
    cloud.create(theirs("their-pool"));
    cloud.create(untagged("check").derived_from(&key("their-pool")));
    destroy(journalled(&cloud, &state)).await;
    cloud.remove(&key("their-pool"));
    destroy(journalled(&cloud, &state)).await;
    assert_eq!(left(&cloud), ["check"]);
}

#[tokio::test(start_paused = true)]
async fn a_proof_whose_evidence_was_replaced_is_named_in_every_run() {
    for has_incarnations in [true, false] {
        let (cloud, state) = half_done(has_incarnations).await;
        cloud.withdraw_evidence(&key("check"));
        cloud.create(ours("pool"));
        for _ in 0..2 {
            let report = destroy(journalled(&cloud, &state)).await;
            assert_eq!(report.outcome, Outcome::Blocked);
            assert!(report.to_string().contains("replaced"), "{report}");
            assert_eq!(left(&cloud), ["check"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unlisted_resource_with_a_proof_is_observed() {
    let cloud = cloud(
        false,
        [
            ours("pool").uses(&key("check")),
            untagged("check").derived_from(&key("pool")).with(denied()),
        ],
    );
    let state = TempDir::new().unwrap();
    destroy(journalled(&cloud, &state)).await;
    cloud.create(untagged("check").with(Trouble::Unlisted));
    assert_eq!(
        destroy(journalled(&cloud, &state)).await.outcome,
        Outcome::Clean
    );
    assert!(left(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_proof_that_is_not_stored_is_reported() {
    let state = TempDir::new().unwrap();
    std::fs::write(
        state.path().join("derived"),
        "a file in the directory's place",
    )
    .unwrap();
    for has_journal in [true, false] {
        let cloud = cloud(
            true,
            [
                ours("pool").uses(&key("check")),
                untagged("check").derived_from(&key("pool")).with(denied()),
            ],
        );
        let report = destroy(if has_journal {
            journalled(&cloud, &state)
        } else {
            run(&cloud)
        })
        .await;
        assert!(
            report
                .to_string()
                .contains("no later run can find thing check"),
            "{report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_kept_derived_resource_gives_the_same_outcome_twice_and_is_never_deleted_by_its_proof() {
    let cloud = cloud(
        true,
        [
            ours("image"),
            ours("key"),
            untagged("snapshot")
                .derived_from(&key("image"))
                .needs(&key("key")),
        ],
    );
    let state = TempDir::new().unwrap();
    for _ in 0..2 {
        let report =
            destroy(journalled(&cloud, &state).keep("thing/snapshot".parse().unwrap())).await;
        assert_eq!(report.outcome, Outcome::Clean);
        assert_eq!(left(&cloud), ["key", "snapshot"]);
    }
    destroy(journalled(&cloud, &state)).await;
    assert_eq!(left(&cloud), ["snapshot"]);
}

#[tokio::test(start_paused = true)]
async fn what_comes_to_cite_someone_elses_during_a_wait_stays() {
    for observes_evidence in [true, false] {
        let mut weather = Weather::default();
        weather.has_incarnations = false;
        weather.observes_evidence = observes_evidence;
        let cloud = cloud_in(
            weather,
            [
                ours("our-balancer"),
                theirs("their-balancer"),
                ours("gate").takes(secs(60)).goes_before(&key("record")),
                untagged("record").derived_from(&key("our-balancer")),
            ],
        );
        destroy_while(run(&cloud), 10, || {
            cloud.create(untagged("record").derived_from(&key("their-balancer")))
        })
        .await;
        assert_eq!(left(&cloud), ["record", "their-balancer"]);
    }
}

#[tokio::test(start_paused = true)]
async fn evidence_is_read_again_before_what_rests_on_it_goes() {
    let cloud = cloud(
        true,
        [
            ours("image"),
            ours("gate").takes(secs(60)).uses(&key("snapshot")),
            untagged("snapshot").derived_from(&key("image")),
        ],
    );
    destroy_while(run(&cloud), 10, || cloud.retag(&key("image"), KEPT)).await;
    assert_eq!(left(&cloud), ["image", "snapshot"]);
}
