//! The world changes during a run, and the engine obeys what it has read.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use teardown_core::{
    Context, Error, ErrorKind, EventKind, Fate, Item, Level, Limits, Observation, Outcome,
    Provider, Resource, Result, Sink, Step, Teardown, async_trait,
};
use teardown_sim::{Cloud, RateLimit, Trouble, UNPROTECT, Weather, owned_by, owner};

use crate::{
    KEPT, cloud, cloud_in, denied, destroy, destroy_while, entry, kept, key, left, ours, run, secs,
    theirs, untagged, watch,
};

fn without_incarnations() -> Weather {
    let mut weather = Weather::default();
    weather.has_incarnations = false;
    weather
}

#[tokio::test(start_paused = true)]
async fn an_observation_beats_a_stale_listing_for_the_rest_of_the_run() {
    let cloud = cloud_in(
        without_incarnations(),
        [ours("bucket"), ours("slow").takes(secs(20))],
    );
    cloud.freeze_listings(true);
    let report = destroy_while(run(&cloud), 5, || cloud.create(theirs("bucket"))).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(left(&cloud), ["bucket"]);
}

/// Its first listing also shows this earlier sighting.
struct Paged(Cloud, Resource, AtomicBool);

#[async_trait]
impl Provider for Paged {
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        if !self.2.swap(true, Ordering::Relaxed) {
            sink.found(self.1.clone());
        }
        self.0.discover(cx, sink).await
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        self.0.delete(cx, item).await
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        self.0.observe(cx, item).await
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_sightings_in_one_listing_the_more_careful_wins_unless_an_observation_settles_it() {
    let unsupported = Some(Error::new(ErrorKind::Unsupported, "no observations"));
    for (now, earlier, failure, survivors) in [
        (kept("volume"), owned_by("us"), None, 1),
        (kept("volume"), owned_by("us"), unsupported.clone(), 1),
        (ours("volume"), KEPT.into(), unsupported, 1),
        (ours("volume"), KEPT.into(), None, 0),
    ] {
        let cloud = cloud_in(without_incarnations(), [now]);
        cloud.fail_observations(failure);
        let provider = Paged(
            cloud.clone(),
            Resource::new(key("volume")).tagged(earlier),
            AtomicBool::new(false),
        );
        destroy(Teardown::builder().provider(provider, owner("us"))).await;
        assert_eq!(left(&cloud).len(), survivors);
    }
}

#[tokio::test(start_paused = true)]
async fn a_keep_mark_that_is_read_in_mid_run_keeps_what_its_resource_needs() {
    let cloud = cloud([
        ours("database")
            .needs(&key("key"))
            .takes(secs(2))
            .with(Trouble::FailsLater),
        ours("gate").takes(secs(10)).goes_before(&key("key")),
        ours("key"),
    ]);
    let report = destroy_while(run(&cloud), 1, || cloud.retag(&key("database"), KEPT)).await;
    assert_eq!(left(&cloud), ["database", "key"]);
    assert_eq!(report.outcome, Outcome::Clean);
    // The new listing did not restart the delete that was under way.
    assert_eq!(entry(&report, "gate").attempts, 1);
}

#[tokio::test(start_paused = true)]
async fn a_remedy_is_not_applied_to_what_changed_hands_during_a_wait() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("vm")),
        ours("vm").with(Trouble::Protected),
    ]);
    destroy_while(run(&cloud).allow(UNPROTECT), 20, || {
        cloud.retag(&key("vm"), owned_by("them"))
    })
    .await;
    assert_eq!(left(&cloud), ["vm"]);
    assert_eq!(cloud.stats().mutations, 1);
}

#[tokio::test(start_paused = true)]
async fn a_remedy_is_reported_though_its_resource_then_changes_hands() {
    let cloud = cloud([ours("vm").with(Trouble::Protected)]);
    let hand_over = async {
        tokio::time::sleep(Duration::from_millis(150)).await;
        cloud.retag(&key("vm"), owned_by("them"));
    };
    let (report, ()) = tokio::join!(destroy(run(&cloud).allow(UNPROTECT)), hand_over);
    assert_eq!(left(&cloud), ["vm"]);
    assert_eq!(entry(&report, "vm").remedies[0].remedy, UNPROTECT);
    assert_eq!(report.outcome, Outcome::Blocked);
}

#[tokio::test(start_paused = true)]
async fn a_release_and_a_detach_wait_for_fresh_facts_too() {
    let shared = untagged("zone").tagged([("cluster/us", "shared")]);
    let cloud = cloud([
        ours("slow")
            .takes(secs(90))
            .uses(&key("zone"))
            .uses(&key("a")),
        shared,
        ours("a").names(&key("b")),
        ours("b").names(&key("a")),
    ]);
    cloud.create(ours("also-slow").takes(secs(90)).uses(&key("b")));
    let hand_over = || {
        cloud.retag(
            &key("zone"),
            [("cluster/us", "shared"), ("teardown-keep", "true")],
        );
        cloud.retag(&key("a"), owned_by("them"));
        cloud.retag(&key("b"), owned_by("them"));
    };
    destroy_while(run(&cloud), 20, hand_over).await;
    assert_eq!(cloud.stats().mutations, 2);
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_waits_for_its_rate_limit_is_judged_again() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::published(1, 0.01));
    let cloud = cloud_in(weather, [ours("a"), ours("b")]);
    let report = destroy_while(run(&cloud), 10, || cloud.retag(&key("b"), KEPT)).await;
    assert_eq!(left(&cloud), ["b"]);
    assert_eq!(entry(&report, "b").attempts, 0);
}

#[tokio::test(start_paused = true)]
async fn the_thirty_seconds_count_from_the_end_of_a_slow_listing() {
    let mut weather = Weather::default();
    weather.latency = secs(16);
    weather.page_size = 1;
    weather.observes_evidence = false;
    let cloud = cloud_in(
        weather,
        [ours("vm"), untagged("address").derived_while(&key("vm"))],
    );
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Clean);
    assert!(left(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn listings_that_only_refresh_evidence_do_not_count_as_recreation() {
    let mut weather = Weather::default();
    weather.observes_evidence = false;
    let link = |number: usize| {
        untagged(&number.to_string())
            .derived_from(&key("zone"))
            .takes(secs(40))
            .uses(&key(&(number + 1).to_string()))
    };
    let cloud = cloud_in(
        weather,
        (0..10)
            .map(link)
            .chain([ours("zone"), ours("slow").takes(secs(600))]),
    );
    let report = destroy(run(&cloud)).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert!(report.elapsed < secs(630), "{:?}", report.elapsed);
}

#[tokio::test(start_paused = true)]
async fn what_someone_else_deleted_is_not_counted_as_ours() {
    let cloud = cloud([
        ours("slow").takes(secs(10)).uses(&key("early")),
        ours("early"),
        ours("slower").takes(secs(60)).uses(&key("late")),
        ours("late"),
    ]);
    let remove = || {
        cloud.remove(&key("early"));
        cloud.remove(&key("late"));
    };
    let report = destroy_while(run(&cloud), 5, remove).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(
        report
            .resources
            .iter()
            .map(|it| it.key.id())
            .collect::<Vec<_>>(),
        ["slow", "slower"]
    );
    assert_eq!(
        report.warnings,
        ["gone without a delete from this run: thing early, thing late"]
    );
}

#[tokio::test(start_paused = true)]
async fn what_every_listing_shows_and_an_observation_calls_gone_is_a_warning() {
    let cloud = cloud([ours("a")]);
    cloud.freeze_listings(true);
    let report = destroy(run(&cloud)).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(
        report.warnings,
        ["still listed, but gone when asked about directly: thing a"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_listing_settles_an_observation_that_answers_not_found() {
    let cloud = cloud([ours("queue").takes(secs(5))]);
    cloud.fail_observations(Some(Error::new(ErrorKind::NotFound, "404")));
    let report = destroy(run(&cloud)).await;
    assert_eq!(entry(&report, "queue").outcome, Fate::Deleted);
    assert!(
        report.outcome == Outcome::Clean && (secs(5)..secs(20)).contains(&report.elapsed),
        "{report}"
    );

    cloud.create(ours("stays").takes(secs(5)).with(Trouble::FailsLater));
    let report = destroy(run(&cloud)).await;
    assert!(
        report.outcome == Outcome::TimedOut && report.elapsed < secs(1300),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_denial_while_waiting_stays_a_denial_and_backs_off() {
    let cloud = cloud([ours("vm").with(denied())]);
    let mut limits = Limits::default();
    limits.deadline = secs(600);
    let report = destroy(run(&cloud).wait_for_blockers(true).limits(limits)).await;
    let vm = entry(&report, "vm");
    assert_eq!(vm.error.as_ref().unwrap().kind(), ErrorKind::Denied);
    assert_eq!(report.outcome, Outcome::Blocked);
    assert!(
        (8..20).contains(&vm.attempts),
        "{} attempts in ten minutes",
        vm.attempts
    );
}

/// Each delete removes a part, and never the last.
struct Bottomless(Cloud);

#[async_trait]
impl Provider for Bottomless {
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        self.0.discover(cx, sink).await
    }

    async fn delete(&self, _: &Context, _: &Item) -> Result<Step> {
        tokio::time::sleep(secs(1)).await;
        Ok(Step::Progress)
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        self.0.observe(cx, item).await
    }
}

#[tokio::test(start_paused = true)]
async fn endless_progress_is_logged_at_info_and_then_at_warn() {
    let mut limits = Limits::default();
    limits.deadline = secs(200);
    let (report, events) = watch(
        Teardown::builder()
            .provider(Bottomless(cloud([ours("bucket")])), owner("us"))
            .limits(limits),
    )
    .await;
    let waits = events
        .iter()
        .filter(|(_, it)| matches!(it.kind, EventKind::Waiting { .. }));
    assert_eq!(
        waits.map(|(_, it)| it.level).collect::<Vec<_>>(),
        [Level::Info, Level::Warn, Level::Warn]
    );
    assert_eq!(report.outcome, Outcome::TimedOut);
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed() {
    for kind in [ErrorKind::Throttled, ErrorKind::Transient] {
        let cloud = cloud([ours("a")]);
        let plan = run(&cloud).plan().await.unwrap();
        cloud.fail_calls(Some(Error::new(kind, "later").with_retry_after(secs(100))));
        let recover = async {
            tokio::time::sleep(secs(1)).await;
            cloud.fail_calls(None);
            tokio::time::sleep(secs(98)).await;
            assert_eq!(cloud.stats().mutations, 1);
        };
        let (report, ()) = tokio::join!(plan.destroy(Default::default()), recover);
        assert!(
            report.outcome == Outcome::Clean && report.elapsed < secs(110),
            "{report}"
        );
    }
}
