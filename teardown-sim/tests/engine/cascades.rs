//! A cascade is a delete, and what stays, stays whole.

use teardown_core::{Action, Fate, Outcome, Relation};
use teardown_sim::Trouble;
use tokio::time::sleep;

use crate::{
    KEPT, cloud, denied, destroy, destroy_while, entry, key, left, ours, run, secs, untagged,
};

#[tokio::test(start_paused = true)]
async fn what_is_kept_for_another_keeps_its_derived_parts() {
    let cloud = cloud([
        ours("app").uses(&key("db")),
        ours("db").takes_along(&key("data")),
        untagged("data").derived_from(&key("db")),
    ]);
    let report = destroy(run(&cloud).keep("thing/app".parse().unwrap())).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(entry(&report, "data").outcome, Fate::Kept);
    assert_eq!(left(&cloud), ["app", "data", "db"]);
}

#[tokio::test(start_paused = true)]
async fn what_is_blocked_keeps_its_derived_parts() {
    let cloud = cloud([
        untagged("client").uses(&key("db")),
        ours("db").takes_along(&key("log")),
        untagged("log").derived_from(&key("db")).uses(&key("db")),
    ]);
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
    assert_eq!(cloud.stats().mutations, 0);
}

#[tokio::test(start_paused = true)]
async fn what_the_plan_shows_as_left_is_not_taken_along() {
    let cloud = cloud([
        ours("folder").takes_along(&key("project")),
        ours("project").takes_along(&key("bucket")),
        ours("bucket"),
        untagged("visitor").uses(&key("bucket")),
    ]);
    let plan = run(&cloud).plan().await.unwrap().preview();
    assert!(
        plan.resources.iter().all(|it| it.action != Action::Delete),
        "{plan}"
    );
    let report = destroy(run(&cloud)).await;
    assert_eq!(report.outcome, plan.outcome);
    assert_eq!(cloud.stats().mutations, 0);
    assert!(report.to_string().contains("visitor"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_taker_waits_for_what_must_precede_its_contents() {
    let cloud = cloud([
        ours("project").takes_along(&key("bucket")),
        ours("bucket"),
        ours("export").goes_before(&key("bucket")).with(denied()),
    ]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(left(&cloud), ["bucket", "export", "project"]);
    assert!(
        entry(&report, "project")
            .blocked_by
            .iter()
            .any(|it| it.key == key("export")),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn two_that_take_each_other_along_both_go() {
    let cloud = cloud([
        ours("primary").takes_along(&key("replica")),
        ours("replica").takes_along(&key("primary")),
        untagged("alarm").derived_from(&key("primary")),
    ]);
    assert_eq!(
        run(&cloud).plan().await.unwrap().preview().outcome,
        Outcome::Clean
    );
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Clean);
    assert!(left(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_a_delete_takes_along_is_read_again_after_a_wait() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("project")),
        ours("project").takes_along(&key("bucket")),
        ours("bucket"),
    ]);
    let report = destroy_while(run(&cloud), 20, || cloud.retag(&key("bucket"), KEPT)).await;
    sleep(secs(60)).await;
    assert_eq!(left(&cloud), ["bucket", "project"]);
    assert_eq!(
        entry(&report, "project").blocked_by[0].relation,
        Relation::WouldTakeAlong
    );
}

#[tokio::test(start_paused = true)]
async fn a_protection_that_is_read_in_mid_run_holds_the_taker() {
    let cloud = cloud([
        ours("slow").takes(secs(90)).uses(&key("group")),
        ours("group").takes_along(&key("vm")),
        ours("vm"),
    ]);
    let protect = || cloud.create(ours("vm").with(Trouble::Protected));
    assert_eq!(
        destroy_while(run(&cloud), 20, protect).await.outcome,
        Outcome::Blocked
    );
    assert_eq!(left(&cloud), ["group", "vm"]);
}

#[tokio::test(start_paused = true)]
async fn a_rescued_disk_stays() {
    let cloud = cloud([
        ours("vm")
            .takes(secs(10))
            .takes_along_unless_detached(&key("disk")),
        untagged("disk").derived_while(&key("vm")),
    ]);
    let report = destroy_while(run(&cloud), 5, || cloud.cut_link(&key("vm"), &key("disk"))).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(left(&cloud), ["disk"]);
}
