//! In a crowd of accepted deletes, polls take turns, and speed up as they find something gone.

use std::time::Duration;

use teardown_core::{Event, EventKind, Key, Kind, Limits, Outcome};
use teardown_sim::{Cloud, RateLimit, Thing, Weather, owned_by};

use crate::{cloud, cloud_in, destroy, key, ours, run, secs, watch};

/// That many things that each take `time`, and are deleted and observed in batches of 100.
fn crowd(size: usize, time: Duration) -> Cloud {
    let cloud = cloud((0..size).map(|at| ours(&at.to_string()).takes(time)));
    let kind = Kind::default()
        .with_estimate(secs(60))
        .with_delete_batch(100)
        .with_observe_batch(100);
    cloud.define_kind("thing", kind);
    cloud
}

#[track_caller]
fn deleted_at(events: &[(Duration, Event)], id: &str) -> Duration {
    let deletion = events.iter().find(|(_, event)| {
        matches!(event.kind, EventKind::Deleted { .. }) && event.resource == Some(key(id))
    });
    deletion.unwrap().0
}

#[tokio::test(start_paused = true)]
async fn a_crowd_is_polled_one_batch_at_a_time_until_it_begins_to_go() {
    let report = destroy(run(&crowd(5_000, secs(60)))).await;
    assert_eq!(report.outcome, Outcome::Clean);
    // One batch for each round trip makes 600 calls. At each delete's own pace there would be 2,000.
    let calls = report.searched[0].calls["describe thing"];
    assert!(calls < 700, "{calls}");
    // One batch at a time would take five seconds more to see them all gone.
    assert!(report.elapsed < secs(63), "{:?}", report.elapsed);
}

#[tokio::test(start_paused = true)]
async fn a_quick_delete_in_a_slow_crowd_is_noticed_within_one_turn() {
    let cloud = crowd(2_000, secs(60));
    cloud.create(ours("quick").takes(secs(5)));
    let (_, events) = watch(run(&cloud)).await;
    // Twenty batches make a turn of two seconds, beside the usual interval.
    let noticed = deleted_at(&events, "quick");
    assert!(noticed < secs(9), "{noticed:?}");
}

#[tokio::test(start_paused = true)]
async fn the_reading_before_a_change_goes_ahead_of_a_crowds_polls() {
    let cloud = crowd(5_000, secs(60));
    // By the time that its holder has gone, the listing is too old for its delete.
    let holder = Thing::new(Key::new("holder", "", "holder"));
    let holder = holder.tagged(owned_by("us")).takes(secs(35));
    cloud.create(holder.uses(&key("held")));
    cloud.create(ours("held"));
    let look = async {
        tokio::time::sleep(secs(39)).await;
        cloud.tags(&key("held"))
    };
    let (report, tags) = tokio::join!(destroy(run(&cloud)), look);
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(tags, None);
}

#[tokio::test(start_paused = true)]
async fn a_crowd_that_never_goes_still_times_out() {
    let limits = Limits::default().with_resource_deadline(secs(120));
    let report = destroy(run(&crowd(1_000, secs(86_400))).limits(limits)).await;
    assert_eq!(report.outcome, Outcome::TimedOut);
    assert!(report.elapsed < secs(135), "{:?}", report.elapsed);
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_turn_does_not_stretch_the_deadline() {
    let mut weather = Weather::default();
    weather.latency = secs(1);
    let stuck = (0..3_000).map(|at| ours(&at.to_string()).takes(secs(86_400)));
    let cloud = cloud_in(weather, stuck);
    let kind = Kind::default()
        .with_delete_batch(100)
        .with_observe_batch(100);
    cloud.define_kind("thing", kind);
    let limits = Limits::default().with_resource_deadline(secs(120));
    let report = destroy(run(&cloud).limits(limits)).await;
    assert_eq!(report.outcome, Outcome::TimedOut);
    // A turn of thirty batches takes thirty seconds.
    assert!(report.elapsed < secs(200), "{:?}", report.elapsed);
}

#[tokio::test(start_paused = true)]
async fn a_long_queue_of_readings_leaves_room_for_polls() {
    // By the time that their holder has gone, each of these must be read before its delete.
    let held = (0..300).map(|at| ours(&at.to_string()).takes(secs(1)));
    let mut weather = Weather::default();
    weather.read_limit = Some(RateLimit::published(10, 10.0));
    let cloud = cloud_in(weather, held);
    let holder = Thing::new(Key::new("holder", "", "holder"));
    let holder = holder.tagged(owned_by("us")).takes(secs(35));
    cloud.create((0..300).fold(holder, |it, at| it.uses(&key(&at.to_string()))));
    cloud.define_kind("thing", Kind::default().with_concurrency(4));
    let (_, events) = watch(run(&cloud)).await;
    let is_deletion = |event: &Event| matches!(event.kind, EventKind::Deleted { .. });
    let mut deletions = events.iter().filter(|(_, event)| is_deletion(event));
    let (first_after_the_holder, _) = deletions.nth(1).unwrap();
    assert!(
        *first_after_the_holder < secs(42),
        "{first_after_the_holder:?}"
    );
}
