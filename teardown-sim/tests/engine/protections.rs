//! What turns out to be protected stays whole from that moment, whether or not the run waits.

use teardown_core::Key;
use teardown_sim::{RateLimit, Thing, Trouble, Weather};

use crate::{cloud, cloud_in, destroy, destroy_while, key, ours, quirks::*, run, secs, untagged};

#[tokio::test(start_paused = true)]
async fn a_refusal_for_protection_withdraws_a_delete_that_waits_for_a_rate_limit() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::published(1, 0.1));
    let cloud = cloud_in(
        weather,
        [
            ours("database")
                .with(refuses_as_protected())
                .needs(&key("key")),
            ours("key"),
        ],
    );
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn an_observed_protection_keeps_an_observed_need() {
    let cloud = plain(
        false,
        0,
        [
            ours("first").takes(secs(60)).goes_before(&key("database")),
            ours("database"),
            ours("second").takes(secs(120)).goes_before(&key("key")),
            ours("key"),
        ],
    );
    destroy_while(run(&cloud), 10, || {
        cloud.create(ours("database").with(Trouble::Protected).needs(&key("key")))
    })
    .await;
    assert_stays(&cloud, "key");
}

fn protected() -> Thing {
    ours("database").with(refuses_as_protected())
}

async fn part_behind_a_barrier(waits: bool) {
    let phase = Key::barrier("phase");
    let cloud = cloud([
        protected().takes_along(&key("data")).goes_after(&phase),
        ours("slow").takes(secs(60)),
    ]);
    destroy_while(waiting(&cloud).wait_for_blockers(waits), 30, || {
        cloud.create(
            untagged("data")
                .derived_from(&key("database"))
                .goes_before(&phase),
        )
    })
    .await;
    assert_stays(&cloud, "data");
}

#[tokio::test(start_paused = true)]
async fn a_new_part_behind_a_barrier_stays() {
    part_behind_a_barrier(false).await;
    part_behind_a_barrier(true).await;
}

async fn needed_and_taken(waits: bool) {
    let cloud = cloud([
        protected().takes_along(&key("key")).needs(&key("key")),
        ours("slow").takes(secs(60)),
    ]);
    destroy_while(waiting(&cloud).wait_for_blockers(waits), 30, || {
        cloud.create(ours("key").goes_before(&key("database")))
    })
    .await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn a_need_that_would_go_first_stays() {
    needed_and_taken(false).await;
    needed_and_taken(true).await;
}

#[tokio::test(start_paused = true)]
async fn a_protection_withdraws_a_detach_that_waits_for_a_rate_limit() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::published(1, 0.1));
    let cloud = cloud_in(
        weather,
        [
            ours("database")
                .with(refuses_as_protected())
                .needs(&key("vm")),
            ours("vm")
                .takes_along_unless_detached(&key("d1"))
                .takes_along_unless_detached(&key("d2")),
            crate::theirs("d1"),
            crate::theirs("d2"),
        ],
    );
    cloud.take_trace();
    let start = tokio::time::Instant::now();
    destroy(run(&cloud)).await;
    let late: Vec<_> = cloud
        .take_trace()
        .iter()
        .filter(|it| matches!(it.what, teardown_sim::trace::Happening::Detached(..)))
        .map(|it| it.at - start)
        .filter(|&at| at > secs(2))
        .collect();
    assert!(late.is_empty(), "{late:?}");
}

#[tokio::test(start_paused = true)]
async fn a_new_need_of_what_is_protected_outlasts_a_lagging_listing() {
    let database = || ours("database").with(refuses_as_protected());
    let cloud = plain(
        false,
        0,
        [
            ours("delay").takes(secs(40)).goes_before(&key("database")),
            database(),
            ours("slow").takes(secs(100)).goes_before(&key("key")),
            ours("key"),
        ],
    );
    destroy_while(run(&cloud), 5, || {
        cloud.freeze_listings(true);
        cloud.create(database().needs(&key("key")));
    })
    .await;
    assert_stays(&cloud, "key");
}
