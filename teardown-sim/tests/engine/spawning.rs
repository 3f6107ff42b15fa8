//! An embedder can spawn a run. These compile only while its futures are `Send` and `'static`.

use teardown_core::{CancellationToken, Outcome, Sweep, Teardown, Timestamp};

use crate::{cloud, left, ours, run, secs, theirs};

#[tokio::test(start_paused = true)]
async fn a_plan_its_destruction_and_its_events_can_be_spawned() {
    let cloud = cloud([ours("a"), theirs("b")]);
    let (listener, mut events) = teardown_core::events();
    let first_event = tokio::spawn(async move { events.next().await });
    let plan = tokio::spawn(run(&cloud).listener(listener).plan())
        .await
        .unwrap()
        .unwrap();
    let report = tokio::spawn(plan.destroy(CancellationToken::new()))
        .await
        .unwrap();
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(left(&cloud), ["b"]);
    assert!(first_event.await.unwrap().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_sweep_can_be_spawned() {
    let cloud = cloud([ours("a"), theirs("b")].map(|thing| thing.created(Timestamp::UNIX_EPOCH)));
    let rules = Sweep::new()
        .include("us")
        .older_than(secs(60))
        .delete_in("simulated");
    let sweep = Teardown::builder().sweep(cloud.clone(), rules, CancellationToken::new());
    assert_eq!(
        tokio::spawn(sweep).await.unwrap().unwrap().outcome,
        Outcome::Clean
    );
    assert_eq!(left(&cloud), ["b"]);
}
