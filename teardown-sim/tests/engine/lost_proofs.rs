//! A lagging listing, a gap or a failed write never turns a leak into a clean run.

use std::{sync::Arc, sync::atomic::AtomicBool, sync::atomic::Ordering::Relaxed};

use teardown_core::{CancellationToken, Error, ErrorKind, Fate, Outcome, Tags};
use teardown_sim::{Trouble, owner};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use crate::{
    cloud, denied, destroy, destroy_while, entry, kept, key, left, ours, quirks::*, run, secs,
    untagged,
};

async fn rerun_while_the_evidence_is_still_listed(has_incarnations: bool) {
    let cloud = plain(has_incarnations, 60, [pool(), check(), holder()]);
    let state = TempDir::new().unwrap();
    let first = destroy(journalled(run(&cloud), &state)).await;
    assert_eq!(first.outcome, Outcome::Blocked, "{first}");
    cloud.remove(&key("holder"));
    let second = destroy(journalled(run(&cloud), &state)).await;
    assert!(left(&cloud).is_empty(), "{:?}: {second}", second.outcome);
}

#[tokio::test(start_paused = true)]
async fn a_stale_listing_of_deleted_evidence_does_not_withdraw_a_stored_proof() {
    rerun_while_the_evidence_is_still_listed(true).await;
}

#[tokio::test(start_paused = true)]
async fn a_stale_listing_of_deleted_evidence_is_no_namesake() {
    rerun_while_the_evidence_is_still_listed(false).await;
}

#[tokio::test(start_paused = true)]
async fn stale_evidence_whose_observation_answers_not_found_does_not_withdraw_a_proof() {
    let cloud = plain(true, 60, [pool(), check().with(denied())]);
    cloud.fail_observations(Some(Error::new(ErrorKind::NotFound, "404")));
    assert_honest(&destroy(run(&cloud)).await, &cloud);
}

#[tokio::test(start_paused = true)]
async fn a_namesake_of_ours_that_a_poll_has_read_is_not_forgotten() {
    let cloud = cloud([ours("machine").takes(secs(10))]);
    let report = destroy_while(run(&cloud), 5, || {
        cloud.create(ours("machine").with(Trouble::Unlisted))
    })
    .await;
    assert_honest(&report, &cloud);
}

#[tokio::test(start_paused = true)]
async fn what_the_plan_found_and_the_next_listing_omits_is_observed() {
    let cloud = plain(false, 0, [ours("bucket")]);
    let plan = run(&cloud).plan().await.unwrap();
    sleep(secs(5)).await;
    cloud.create(ours("bucket").with(Trouble::Unlisted));
    assert_honest(&plan.destroy(CancellationToken::new()).await, &cloud);
}

#[tokio::test(start_paused = true)]
async fn unlisted_evidence_that_is_observed_to_be_ours_is_not_passed_over() {
    let cloud = plain(false, 0, [pool().with(denied()), check()]);
    let state = TempDir::new().unwrap();
    destroy(journalled(run(&cloud), &state)).await;
    cloud.remove(&key("check"));
    cloud.create(ours("pool").with(Trouble::Unlisted));
    assert_honest(&destroy(journalled(run(&cloud), &state)).await, &cloud);
}

#[tokio::test(start_paused = true)]
async fn an_accepted_delete_is_seen_through_though_the_listing_drops_its_tags() {
    let slow = ours("slow").takes(secs(600)).described(|mut it| {
        if std::mem::take(&mut it.draining) {
            it.tags = Tags::default();
        }
        it
    });
    // The holder of `network` makes the pass end early, for a new listing.
    let cloud = cloud([
        slow,
        ours("network"),
        ours("port")
            .uses_unseen(&key("network"))
            .with(Trouble::Unlisted),
    ]);
    let report = destroy(run_odd(&cloud, Quirk::OnlyObservationsShowDeleting)).await;
    assert_honest(&report, &cloud);
}

#[tokio::test(start_paused = true)]
async fn a_kept_resource_that_an_earlier_stage_destroys_is_lost() {
    let apps = cloud([ours("claim").takes(secs(10))]);
    let below = cloud([kept("volume")]).named("below");
    let both = run(&apps).then().provider(below.clone(), owner("us"));
    let report = destroy_while(both, 9, || below.remove(&key("volume"))).await;
    assert!(!report.outcome.is_clean(), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_later_stages_proofs_are_stored_before_an_earlier_stage_deletes() {
    let apps = cloud([ours("service").takes(secs(60))]);
    let below = plain(true, 0, [pool(), check()]).named("below");
    let state = TempDir::new().unwrap();
    let both = || {
        journalled(
            run(&apps).then().provider(below.clone(), owner("us")),
            &state,
        )
    };
    let killed = destroy_while(both(), 10, || below.remove(&key("pool")));
    assert!(timeout(secs(30), killed).await.is_err());
    assert_honest(&destroy(both()).await, &below);
}

#[tokio::test(start_paused = true)]
async fn a_proof_is_stored_again_if_its_resource_turns_out_not_to_be_gone() {
    let cloud = plain(true, 0, [pool(), check().with(denied())]);
    let state = TempDir::new().unwrap();
    let first = destroy(journalled(run_odd(&cloud, Quirk::FalseGoneOnce), &state)).await;
    assert_eq!(first.outcome, Outcome::Blocked, "{first}");
    assert_honest(&destroy(journalled(run(&cloud), &state)).await, &cloud);
}

#[tokio::test(start_paused = true)]
async fn an_unstored_proof_is_reported_while_its_evidence_is_going() {
    let cloud = plain(true, 0, [pool().takes(secs(100)), check()]);
    let state = TempDir::new().unwrap();
    std::fs::write(state.path().join("derived"), "in the way").unwrap();
    let report = destroy(journalled(run(&cloud).limits(within(50)), &state)).await;
    assert!(report.to_string().contains("no later run"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_proof_that_was_stored_is_not_called_lost() {
    let cloud = plain(true, 0, [pool(), check().with(denied())]);
    let state = TempDir::new().unwrap();
    std::fs::write(state.path().join("runs"), "in the way").unwrap();
    let report = destroy(journalled(run(&cloud), &state)).await;
    assert!(!report.to_string().contains("no later run"), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_proof_file_that_is_passed_over_survives_a_run_that_saw_nothing() {
    let cloud = plain(true, 0, [pool(), check().with(denied())]);
    let state = TempDir::new().unwrap();
    destroy(journalled(run(&cloud), &state)).await;
    let mut files = std::fs::read_dir(state.path().join("derived")).unwrap();
    let file = files.next().unwrap().unwrap().path();
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, text.replacen("\"version\":1", "\"version\":2", 1)).unwrap();
    cloud.fail_calls(Some(silence()));
    destroy(journalled(run(&cloud), &state)).await;
    assert!(file.exists());
}

#[tokio::test(start_paused = true)]
async fn a_proof_that_cannot_be_observed_ends_once_its_resource_is_deleted_by_hand() {
    let cloud = plain(true, 0, [pool(), check().with(denied())]);
    let state = TempDir::new().unwrap();
    destroy(journalled(run(&cloud), &state)).await;
    cloud.fail_observations(Some(Error::new(ErrorKind::Unsupported, "unknown kind")));
    cloud.remove(&key("check"));
    let report = destroy(journalled(run(&cloud), &state)).await;
    let text = report.to_string();
    assert!(
        report.outcome.is_clean() || !text.contains("Delete it if"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn what_this_run_deleted_is_not_blocked_for_want_of_an_observation() {
    let cloud = plain(true, 0, [pool(), check()]);
    cloud.fail_observations(Some(Error::new(ErrorKind::Unsupported, "cannot observe")));
    let report = destroy(run(&cloud)).await;
    assert!(left(&cloud).is_empty());
    assert_eq!(entry(&report, "check").outcome, Fate::Deleted, "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_hides_only_a_claim_on_the_evidence_does_not_void_a_proof() {
    let is_hidden = Arc::new(AtomicBool::new(false));
    let flag = is_hidden.clone();
    // The provider needs another listing in order to say that `pool` is named after us.
    let named = untagged("us-pool")
        .uses(&key("check"))
        .described(move |it| match flag.load(Relaxed) {
            true => it,
            false => it.named_after("us", "-pool"),
        });
    let check = untagged("check").derived_from(&key("us-pool"));
    let cloud = plain(true, 0, [named.with(denied()), check]);
    let state = TempDir::new().unwrap();
    destroy(journalled(run(&cloud), &state)).await;
    is_hidden.store(true, Relaxed);
    cloud.fail_listing_of("zone", Some(silence()));
    destroy(journalled(run(&cloud), &state)).await;
    cloud.fail_listing_of("zone", None);
    cloud.remove(&key("us-pool"));
    assert_honest(&destroy(journalled(run(&cloud), &state)).await, &cloud);
}

#[tokio::test(start_paused = true)]
async fn a_part_that_survived_its_whole_keeps_its_proof_past_a_false_gone() {
    let whole = ours("pool").takes_along(&key("check"));
    let cloud = plain(true, 0, [whole, check().with(Trouble::FailsLater)]);
    let report = destroy(run_odd(&cloud, Quirk::FalseGoneOnce).limits(within(300))).await;
    assert_eq!(left(&cloud), ["check"]);
    assert_honest(&report, &cloud);
}
