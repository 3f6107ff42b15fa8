//! The run waits only for the cloud.

use teardown_core::{Kind, Outcome, Teardown};
use teardown_sim::{Cloud, RateLimit, Weather, openshift};

use crate::{cloud, cloud_in, destroy, key, ours, run, secs};

#[tokio::test(start_paused = true)]
async fn there_are_no_rounds() {
    // Waves would take 100 + 100 seconds.
    let cloud = cloud([
        ours("slow").takes(secs(100)).uses(&key("then-quick")),
        ours("then-quick"),
        ours("quick").uses(&key("then-slow")),
        ours("then-slow").takes(secs(100)),
    ]);
    let took = destroy(run(&cloud)).await.elapsed;
    assert!((secs(100)..secs(106)).contains(&took), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn the_longest_path_gets_the_first_call() {
    let mut weather = Weather::default();
    weather.delete_limit = Some(RateLimit::published(1, 1.0));
    let slow = teardown_core::Key::new("slow", "", "x");
    let things = (0..100)
        .map(|at| ours(&at.to_string()))
        .chain([ours("head").uses(&slow)]);
    let cloud = cloud_in(weather, things);
    cloud.create(
        teardown_sim::Thing::new(slow)
            .tagged(teardown_sim::owned_by("us"))
            .takes(secs(100)),
    );
    let mut kind = Kind::default();
    kind.estimate = secs(100);
    cloud.define_kind("slow", kind);
    let took = destroy(run(&cloud)).await.elapsed;
    assert!(
        took < secs(106),
        "{took:?}; in listing order it would take 200 s"
    );
}

#[tokio::test(start_paused = true)]
async fn waiting_holds_no_slot_and_polls_are_batched() {
    let cloud = cloud((0..300).map(|at| ours(&at.to_string()).takes(secs(60))));
    let mut kind = Kind::default();
    (kind.estimate, kind.concurrency, kind.observe_batch) = (secs(60), 10, 100);
    cloud.define_kind("thing", kind);
    let report = destroy(run(&cloud)).await;
    assert!(
        report.elapsed < secs(67) && report.searched[0].calls["describe thing"] < 300,
        "{:?}",
        (report.elapsed, &report.searched)
    );
}

#[tokio::test(start_paused = true)]
async fn a_cluster_takes_little_more_than_its_critical_path_at_any_speed() {
    for scale in [0.4, 1.0, 2.0] {
        let mut weather = Weather::default();
        weather.time_scale = scale;
        let cloud = Cloud::new(weather);
        let owner = openshift::install(&cloud, "demo-x7k2p");
        assert_eq!(cloud.inventory().len(), 55);
        let report = destroy(Teardown::builder().provider(cloud.clone(), owner)).await;
        assert_eq!(
            (
                report.outcome,
                cloud.inventory().len(),
                cloud.stats().refusals
            ),
            (Outcome::Clean, 0, 0)
        );
        assert!(
            report.elapsed < secs(60).mul_f64(scale * 1.04) + secs(1),
            "{:?} at scale {scale}",
            report.elapsed
        );
    }
}
