//! The report gives the true cause, whenever the run ends.

use teardown_core::{Error, ErrorKind};
use teardown_sim::Trouble;

use crate::{
    cloud, denied, destroy, destroy_while, kept, key, left, ours, quirks::*, run, secs, untagged,
};

#[tokio::test(start_paused = true)]
async fn a_slow_error_is_in_the_report() {
    let cloud = cloud([ours("a")]);
    let (report, events) = crate::watch(run_odd(&cloud, Quirk::SlowGatewayError)).await;
    let warnings = events
        .iter()
        .filter(|(_, it)| it.level == teardown_core::Level::Warn)
        .count();
    assert!(
        report.to_string().contains("bad gateway"),
        "{warnings} warnings: {report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_throttle_until_the_deadline_is_in_the_report() {
    let cloud = cloud([ours("a")]);
    let report = destroy(run_odd(&cloud, Quirk::AlwaysThrottlesDeletes)).await;
    assert!(report.to_string().contains("quota exceeded"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_gap_in_the_last_listing_does_not_replace_a_denial() {
    let cloud = cloud([ours("a").with(denied()), ours("b").takes(secs(10))]);
    let report = destroy_while(run(&cloud), 5, || {
        cloud.fail_listing_of("bucket", Some(silence()))
    })
    .await;
    assert!(report.to_string().contains("no permission"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_deadline_during_a_listing_shows_its_gaps_so_far() {
    let report = destroy(run_odd(&cloud([]), Quirk::GapThenSlow).limits(within(60))).await;
    assert!(report.to_string().contains("no right to list"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_hidden_holder_is_named_whenever_the_wait_ends() {
    let mut unnamed = Vec::new();
    for deadline in (100..160).step_by(3) {
        let cloud = cloud([
            ours("network"),
            untagged("port").uses_unseen(&key("network")),
        ]);
        let waiting = run(&cloud).wait_for_blockers(true);
        let report = destroy(waiting.limits(within(deadline))).await;
        if !report.to_string().contains("port") {
            unnamed.push(format!("{:?}: {report}", report.outcome));
        }
    }
    assert!(
        unnamed.is_empty(),
        "{} of 20: {}",
        unnamed.len(),
        unnamed[0]
    );
}

#[tokio::test(start_paused = true)]
async fn a_stale_listing_of_a_removed_mark_is_no_recreation() {
    let cloud = cloud([untagged("subnet").tagged([("cluster/us", "shared")])]);
    cloud.freeze_listings(true);
    let report = destroy(run(&cloud)).await;
    assert!(report.outcome.is_clean(), "{report}");
}

#[tokio::test(start_paused = true)]
async fn not_found_from_a_detach_does_not_let_the_taker_go() {
    let cloud = cloud([
        ours("machine").takes_along_unless_detached(&key("disk")),
        kept("disk"),
    ]);
    let report = destroy(run_odd(&cloud, Quirk::DetachSaysNotFound)).await;
    assert!(left(&cloud).contains(&"disk".into()), "{report}");
}

#[tokio::test(start_paused = true)]
async fn what_someone_else_began_to_delete_is_not_counted() {
    let cloud = cloud([
        ours("network"),
        untagged("port")
            .uses(&key("network"))
            .takes(secs(10))
            .with(Trouble::Draining),
    ]);
    let report = destroy(run(&cloud)).await;
    assert!(
        report.to_string().contains("Deleted 1 resource"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_namesake_of_what_was_lost_is_named_if_it_is_left() {
    let cloud = cloud([kept("disk"), ours("slow").takes(secs(10))]);
    let report = destroy_while(run(&cloud), 5, || cloud.create(ours("disk").with(denied()))).await;
    assert!(report.to_string().contains("no permission"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_hangs_has_a_deadline() {
    let cloud = cloud([ours("a")]);
    cloud.fail_calls(Some(Error::new(ErrorKind::Credentials, "expired")));
    let report = destroy(run_odd(&cloud, Quirk::RefreshHangs)).await;
    assert!(
        report.elapsed < secs(600) && report.to_string().contains("expired"),
        "{report}"
    );
}
