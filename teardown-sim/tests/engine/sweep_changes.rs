//! A sweep stops deleting an owner that has stopped being due.

use std::time::Duration;

use teardown_core::{CancellationToken, Sweep, Tags, Teardown, Timestamp};
use teardown_sim::{Cloud, Thing};
use tokio::time::sleep;

use crate::{cloud, key, quirks::*, secs, untagged};

const DAY: Duration = Duration::from_secs(24 * 3600);

fn tags(pairs: &[(&str, &str)]) -> Tags {
    pairs.iter().copied().collect()
}

fn old(id: &str, pairs: &[(&str, &str)]) -> Thing {
    untagged(id)
        .tagged(tags(pairs))
        .created(Timestamp::now() - DAY * 3)
}

async fn sweep_while(cloud: &Cloud, rules: Sweep, after: Duration, change: impl FnOnce()) {
    let sweep = Teardown::builder().seed(1).sweep(
        cloud.clone(),
        rules.delete_in("simulated"),
        CancellationToken::new(),
    );
    let meddle = async {
        sleep(after).await;
        change();
    };
    tokio::join!(sweep, meddle).0.unwrap();
}

fn old_ci() -> Sweep {
    Sweep::new().include("ci*").older_than(DAY)
}

const A: (&str, &str) = ("cluster/ci-a", "owned");

const B: (&str, &str) = ("cluster/ci-b", "owned");

const KEEP: (&str, &str) = ("teardown-keep", "true");

#[tokio::test(start_paused = true)]
async fn a_keep_mark_on_a_derived_resource_spares_its_owner_in_mid_sweep() {
    let cloud = cloud([
        old("slow", &[A]).takes(secs(60)).uses(&key("snapshot")),
        old("snapshot", &[])
            .derived_from(&key("image"))
            .goes_before(&key("database")),
        old("image", &[A]),
        old("database", &[A]),
    ]);
    let keep = || cloud.retag(&key("snapshot"), [KEEP]);
    sweep_while(&cloud, old_ci(), secs(10), keep).await;
    assert_stays(&cloud, "snapshot");
    assert_stays(&cloud, "database");
}

/// `ci-b` gets a keep mark, which the engine reads a minute before `joint` is due.
async fn b_is_saved_beside(joint: &[(&str, &str)]) -> Cloud {
    let cloud = cloud([
        old("b-slow", &[B]).takes(secs(40)).uses(&key("b-data")),
        old("b-data", &[B]),
        old("a-slow", &[A]).takes(secs(100)).uses(&key("joint")),
        old("joint", joint),
    ]);
    let keep = || cloud.retag(&key("b-data"), [B, KEEP]);
    sweep_while(&cloud, old_ci(), secs(10), keep).await;
    assert_stays(&cloud, "b-data");
    cloud
}

#[tokio::test(start_paused = true)]
async fn what_a_saved_owner_also_owns_stays() {
    assert_stays(&b_is_saved_beside(&[A, B]).await, "joint");
}

#[tokio::test(start_paused = true)]
async fn what_is_lent_to_a_saved_owner_stays() {
    let cloud = b_is_saved_beside(&[A, ("cluster/ci-b", "shared")]).await;
    assert_stays(&cloud, "joint");
}

#[tokio::test(start_paused = true)]
async fn a_saved_owner_keeps_its_shared_mark() {
    let cloud = b_is_saved_beside(&[("cluster/ci-a", "shared"), ("cluster/ci-b", "shared")]).await;
    let tags = cloud.tags(&key("joint")).unwrap();
    assert_eq!(tags.get("cluster/ci-b"), Some("shared"));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_reused_after_the_census_does_not_inherit_an_expiry() {
    let cloud = cloud([old("vm", &[A, ("teardown-expires", "2020-01-01")])]);
    let reuse = || {
        cloud.remove(&key("vm"));
        cloud.create(untagged("new").tagged([A]).created(Timestamp::now()));
    };
    sweep_while(&cloud, Sweep::new(), Duration::from_millis(50), reuse).await;
    assert_stays(&cloud, "new");
}

#[tokio::test(start_paused = true)]
async fn an_owner_whose_expiry_is_removed_in_mid_sweep_is_no_longer_due() {
    let expired = [A, ("teardown-expires", "2020-01-01")];
    let cloud = cloud([
        old("slow", &expired).takes(secs(60)).uses(&key("database")),
        old("database", &expired),
    ]);
    let untag = || cloud.retag(&key("database"), [A]);
    sweep_while(&cloud, Sweep::new(), secs(10), untag).await;
    assert_stays(&cloud, "database");
}
