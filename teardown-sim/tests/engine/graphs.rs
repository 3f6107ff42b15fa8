//! Cycles, barriers, and links that only a refusal reveals.

use teardown_core::{Fate, Key, Outcome, Verdict};
use teardown_sim::{Trouble, Weather};

use crate::{cloud, cloud_in, destroy, entry, key, left, ours, run, secs, untagged};

#[tokio::test(start_paused = true)]
async fn a_cycle_is_broken_by_a_detach_or_reported_and_never_stops_the_rest() {
    let cloud = cloud([
        ours("group-a").names(&key("group-b")),
        ours("group-b").names(&key("group-a")),
        ours("ring-a").uses(&key("ring-b")),
        ours("ring-b").uses(&key("ring-a")),
        ours("rest"),
    ]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(
        (left(&cloud), cloud.stats().refusals),
        (vec!["ring-a".into(), "ring-b".into()], 0)
    );
    assert!(
        report
            .to_string()
            .contains("in a cycle: thing ring-a, thing ring-b"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn what_is_recreated_goes_after_its_creator() {
    let compute = Key::barrier("compute");
    let bucket = ours("bucket")
        .with(Trouble::RecreatedBy(key("node")))
        .goes_after(&compute);
    let cloud = cloud([ours("node").takes(secs(50)).goes_before(&compute), bucket]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(
        (report.outcome, entry(&report, "bucket").attempts),
        (Outcome::Clean, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_refusal_adds_a_link_instead_of_retries() {
    let cloud = cloud([
        ours("subnet"),
        ours("vm").takes(secs(300)).uses_unseen(&key("subnet")),
    ]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(
        (report.outcome, cloud.stats().refusals),
        (Outcome::Clean, 1)
    );
    assert!(report.elapsed < secs(312), "{:?}", report.elapsed);
}

#[tokio::test(start_paused = true)]
async fn an_unlisted_holder_is_judged_like_any_other() {
    let holder = |thing: teardown_sim::Thing, held| thing.uses(&key(held)).with(Trouble::Unlisted);
    let cloud = cloud([
        ours("a"),
        holder(ours("ours-too"), "a"),
        ours("b"),
        holder(untagged("stranger"), "b"),
    ]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(
        (report.outcome, left(&cloud)),
        (Outcome::Blocked, vec!["b".into(), "stranger".into()])
    );
    assert_eq!(entry(&report, "stranger").verdict, Verdict::Stray);
    assert!(report.elapsed < secs(3));
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_drains_by_itself_is_awaited_and_never_touched() {
    let cloud = cloud([
        ours("group"),
        untagged("interface")
            .uses(&key("group"))
            .takes(secs(400))
            .with(Trouble::Draining),
    ]);
    assert_eq!(
        (destroy(run(&cloud)).await.outcome, cloud.stats().mutations),
        (Outcome::Clean, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn recreation_is_caught_and_endless_recreation_is_named() {
    let cloud = cloud([ours("twice").with(Trouble::Recreated(2))]);
    assert_eq!(
        (destroy(run(&cloud)).await.outcome, left(&cloud).len()),
        (Outcome::Clean, 0)
    );
    cloud.create(ours("for-ever").with(Trouble::Recreated(u32::MAX)));
    let report = destroy(run(&cloud)).await;
    assert_eq!(
        (report.outcome, entry(&report, "for-ever").outcome),
        (Outcome::Blocked, Fate::Blocked)
    );
    assert!(
        report
            .to_string()
            .contains("still being recreated after 6 passes"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_stale_listing_is_checked_with_the_owning_service() {
    let mut weather = Weather::default();
    weather.stale_for = secs(7200);
    let cloud = cloud_in(weather, [ours("a")]);
    assert_eq!(
        (destroy(run(&cloud)).await.outcome, cloud.stats().mutations),
        (Outcome::Clean, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_long_chain_and_a_long_cycle_need_no_stack() {
    let next = |at: usize| key(&((at + 1) % 30_000).to_string());
    let cloud = cloud((0..30_000).map(|at| ours(&at.to_string()).uses(&next(at))));
    let preview = run(&cloud).plan().await.unwrap().preview();
    assert!(preview.outcome == Outcome::Blocked && preview.to_string().lines().count() < 20);
    cloud.remove(&key("0"));
    let preview = run(&cloud).plan().await.unwrap().preview();
    assert_eq!(preview.resources.last().unwrap().step, 29_999);
}
