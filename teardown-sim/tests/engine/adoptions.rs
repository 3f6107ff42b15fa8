//! A tag cannot be withdrawn, so a derived resource is adopted only as its evidence is about to go.

use teardown_core::Tags;
use teardown_sim::{Thing, Trouble, owned_by};

use crate::{KEPT, cloud, destroy, destroy_while, key, left, ours, quirks::*, run, secs, untagged};

#[tokio::test(start_paused = true)]
async fn an_adoption_does_not_outlive_evidence_that_changed_hands() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("image")),
        ours("image").goes_before(&key("snapshot")),
        untagged("snapshot").derived_from(&key("image")),
    ]);
    destroy_while(run(&cloud), 10, || {
        cloud.retag(&key("image"), owned_by("them"))
    })
    .await;
    assert_stays(&cloud, "image");
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_adopted_for_evidence_that_cannot_go() {
    let cloud = cloud([
        untagged("stray").uses(&key("image")),
        ours("image").uses(&key("snapshot")),
        untagged("snapshot").derived_from(&key("image")),
        ours("other"),
    ]);
    destroy(run(&cloud)).await;
    assert_eq!(cloud.tags(&key("snapshot")), Some(Tags::default()));
}

fn snapshot_of_both() -> Thing {
    untagged("snapshot").described(|it| it.derived_from([key("a"), key("b")], "of both"))
}

#[tokio::test(start_paused = true)]
async fn adoption_with_two_pieces_does_not_outlive_evidence_that_changed_hands() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("a")).uses(&key("b")),
        ours("a").goes_before(&key("snapshot")),
        ours("b").goes_before(&key("snapshot")),
        snapshot_of_both(),
    ]);
    destroy_while(run(&cloud), 10, || {
        cloud.retag(&key("a"), owned_by("them"));
        cloud.retag(&key("b"), owned_by("them"));
    })
    .await;
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn adoption_with_two_pieces_needs_evidence_that_can_go() {
    let cloud = cloud([
        untagged("stray").uses(&key("a")).uses(&key("b")),
        ours("a").goes_before(&key("snapshot")),
        ours("b").goes_before(&key("snapshot")),
        snapshot_of_both(),
        ours("other"),
    ]);
    destroy(run(&cloud)).await;
    cloud.retag(&key("a"), KEPT);
    cloud.retag(&key("b"), KEPT);
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn adoption_waits_for_one_piece_that_has_a_taker() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("image")),
        ours("group").takes_along(&key("image")),
        ours("image").goes_before(&key("snapshot")),
        untagged("snapshot").derived_from(&key("image")),
    ]);
    destroy_while(run(&cloud), 10, || {
        cloud.retag(&key("image"), owned_by("them"))
    })
    .await;
    assert_stays(&cloud, "image");
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn adoption_does_not_rest_on_a_passing_claim() {
    let cloud = cloud([
        ours("slow").takes(secs(10)).uses(&key("vm")),
        ours("vm").uses(&key("disk")),
        untagged("disk")
            .derived_while(&key("vm"))
            .goes_before(&key("snapshot")),
        untagged("snapshot").derived_from(&key("disk")),
    ]);
    destroy_while(run(&cloud), 5, || cloud.withdraw_evidence(&key("disk"))).await;
    assert_stays(&cloud, "disk");
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn one_piece_of_evidence_may_wait_for_another() {
    let cloud = cloud([
        ours("a").uses(&key("b")).goes_before(&key("snapshot")),
        ours("b").goes_before(&key("snapshot")),
        snapshot_of_both().with(crate::denied()),
    ]);
    destroy(run(&cloud)).await;
    assert_eq!(left(&cloud), ["snapshot"]);
    assert_eq!(cloud.tags(&key("snapshot")), Some(owned_by("us")));
}

#[tokio::test(start_paused = true)]
async fn adoption_does_not_outlive_the_piece_that_goes_later() {
    for adopts in [false, true] {
        let mut weather = teardown_sim::Weather::default();
        weather.adopts = adopts;
        let cloud = crate::cloud_in(
            weather,
            [
                ours("slow")
                    .takes(secs(90))
                    .uses(&key("a"))
                    .uses(&key("snapshot")),
                ours("a"),
                ours("b").goes_before(&key("snapshot")),
                untagged("snapshot")
                    .described(|it| it.derived_from([key("a"), key("b")], "of both")),
            ],
        );
        destroy_while(run(&cloud), 10, || cloud.retag(&key("a"), owned_by("them"))).await;
        assert_stays(&cloud, "snapshot");
    }
}

#[tokio::test(start_paused = true)]
async fn one_piece_of_evidence_stays_while_another_holds_up_the_adoption() {
    let cloud = cloud([
        ours("a").goes_before(&key("snapshot")),
        ours("b").with(Trouble::Protected),
        snapshot_of_both().with(crate::denied()),
    ]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(left(&cloud), ["a", "b", "snapshot"]);
    let blockers = &crate::entry(&report, "snapshot").blocked_by;
    assert!(blockers.iter().any(|it| it.key == key("b")), "{report}");
    assert_eq!(cloud.tags(&key("snapshot")), Some(Tags::default()));
}
