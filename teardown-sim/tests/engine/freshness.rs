//! No change rests on facts that are too old, or on evidence that no longer stands.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use teardown_core::{Error, ErrorKind, Kind, Resource, Teardown};
use teardown_sim::{RateLimit, Weather, owner};
use tokio::time::sleep;

use crate::{
    KEPT, cloud, cloud_in, destroy, destroy_while, kept, key, ours, quirks::*, run, secs, theirs,
    untagged,
};

#[tokio::test(start_paused = true)]
async fn what_a_container_takes_along_is_at_most_thirty_seconds_old() {
    let cloud = cloud([
        ours("slow").takes(secs(600)).uses(&key("project")),
        ours("project"),
    ]);
    let mut container = Kind::default();
    container.container = true;
    cloud.define_kind("thing", container);
    let move_in = || cloud.create(kept("bucket").described(|it| it.goes_with(key("project"))));
    destroy_while(run(&cloud), 5, move_in).await;
    assert_stays(&cloud, "project");
}

#[tokio::test(start_paused = true)]
async fn a_read_inside_a_delete_does_not_lift_its_thirty_seconds() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::published(1, 0.01));
    let cloud = cloud_in(weather, [ours("a"), ours("b")]);
    destroy_while(run_odd(&cloud, Quirk::ReadsBeforeDeleting), 10, || {
        cloud.retag(&key("b"), KEPT)
    })
    .await;
    assert_stays(&cloud, "b");
}

#[tokio::test(start_paused = true)]
async fn a_slow_observation_after_a_listing_does_not_keep_that_listing_fresh() {
    let cloud = cloud([ours("database"), theirs("other")]);
    destroy_while(
        run_odd(&cloud, Quirk::ListsOtherTwiceAndObservesItSlowly),
        5,
        || cloud.retag(&key("database"), KEPT),
    )
    .await;
    assert_stays(&cloud, "database");
}

#[tokio::test(start_paused = true)]
async fn of_a_marked_and_an_unmarked_sighting_the_unmarked_is_the_more_careful() {
    let mut weather = Weather::default();
    weather.has_incarnations = false;
    let cloud = cloud_in(weather, [untagged("volume")]);
    cloud.fail_observations(Some(Error::new(ErrorKind::Unsupported, "no")));
    destroy(run_odd(&cloud, Quirk::AlsoListsVolumeAsOurs)).await;
    assert_stays(&cloud, "volume");
}

#[tokio::test(start_paused = true)]
async fn what_is_ours_only_while_listed_can_be_rescued_though_its_evidence_goes_first() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("vm")),
        ours("vm").uses(&key("disk")),
        untagged("disk").derived_while(&key("vm")),
    ]);
    destroy_while(run(&cloud), 10, || cloud.withdraw_evidence(&key("disk"))).await;
    assert_stays(&cloud, "disk");
}

#[tokio::test(start_paused = true)]
async fn what_cited_a_foreign_namesake_is_not_ours_once_that_has_gone() {
    let cloud = cloud([
        ours("balancer"),
        ours("network"),
        untagged("stray").uses(&key("network")),
    ]);
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.create(theirs("balancer"));
        cloud
            .create(untagged("record").described(|it| it.derived_from([key("balancer")], "alias")));
        sleep(secs(60)).await;
        assert_stays(&cloud, "record");
        cloud.remove(&key("balancer"));
    };
    tokio::join!(destroy(waiting(&cloud)), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_claim_to_be_part_of_a_target_is_at_most_thirty_seconds_old() {
    let is_part = Arc::new(AtomicBool::new(true));
    let flag = is_part.clone();
    let describe = move |it: Resource| match flag.load(Relaxed) {
        true => it.part_of_named(key("target"), "it lies beside it"),
        false => it,
    };
    let cloud = cloud([
        ours("slow").takes(secs(600)).goes_before(&key("secret")),
        untagged("secret").described(describe),
    ]);
    let builder = Teardown::builder()
        .provider(cloud.clone(), owner("us").resource(key("target")))
        .seed(1);
    destroy_while(builder, 10, || is_part.store(false, Relaxed)).await;
    assert_stays(&cloud, "secret");
}
