//! A stage is excused only if it was verified, may have been destroyed, and does not answer.

use teardown_core::{Builder, Error, ErrorKind, Fate, Outcome, Provider, Teardown};
use teardown_sim::owner;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{
    cloud, denied, destroy, destroy_while, entry, kept, key, ours, quirks::*, run, secs, untagged,
};

fn staged(apps: impl Provider, below: impl Provider, state: &TempDir) -> Builder {
    let first = Teardown::builder().provider(apps, owner("us"));
    journalled(first.then().provider(below, owner("us")), state)
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_answers_a_part_of_its_listing_is_not_excused() {
    let apps = cloud([]);
    let below = cloud([ours("disk"), ours("network").with(denied())]).named("below");
    let state = TempDir::new().unwrap();
    destroy(staged(apps.clone(), below.clone(), &state)).await;
    below.create(ours("network"));
    apps.create(ours("service"));
    let flaky = odd(&apps, Quirk::AnswersThenResets);
    assert_honest(&destroy(staged(flaky, below, &state)).await, &apps);
}

#[tokio::test(start_paused = true)]
async fn a_verified_stage_stays_on_record_while_its_api_is_still_going() {
    let apps = cloud([]);
    let below = cloud([
        ours("control-plane").takes(secs(600)).uses(&key("network")),
        ours("network"),
    ])
    .named("below");
    let state = TempDir::new().unwrap();
    for _ in 0..2 {
        let report = destroy(staged(apps.clone(), below.clone(), &state).limits(within(60))).await;
        assert_eq!(report.outcome, Outcome::TimedOut);
    }
    sleep(secs(600)).await;
    apps.fail_calls(Some(silence()));
    let report = destroy(staged(apps, below, &state)).await;
    assert_eq!(report.outcome, Outcome::Clean, "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_verified_stage_is_recorded_though_the_reply_to_the_next_delete_is_lost() {
    let apps = cloud([]);
    let below = cloud([
        ours("control-plane").uses(&key("network")),
        ours("network").with(denied()),
    ])
    .named("below");
    let state = TempDir::new().unwrap();
    let lossy = odd(&below, Quirk::LosesTheReply);
    let first = destroy(staged(apps.clone(), lossy, &state)).await;
    assert_eq!(entry(&first, "control-plane").outcome, Fate::Deleted);
    below.create(ours("network"));
    apps.fail_calls(Some(silence()));
    let report = destroy(staged(apps, below, &state)).await;
    assert_eq!(report.outcome, Outcome::Clean, "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_keep_rule_that_only_an_excused_stage_could_match_is_refused_with_that_cause() {
    let apps = cloud([kept("data")]);
    let below = cloud([ours("control-plane"), ours("network").with(denied())]).named("below");
    let state = TempDir::new().unwrap();
    let both = || staged(apps.clone(), below.clone(), &state).keep("thing/data".parse().unwrap());
    destroy(both()).await;
    apps.fail_calls(Some(silence()));
    let refusal = both().plan().await.unwrap_err().to_string();
    assert!(refusal.contains("connection reset"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_failed_listing_is_not_called_a_typo() {
    let apps = cloud([ours("service")]);
    let below = cloud([ours("database")]).named("below");
    below.fail_listings(Some(Error::new(ErrorKind::Denied, "no right to list")));
    let both = run(&apps).then().provider(below, owner("us"));
    let plan = both.keep("thing/database".parse().unwrap()).plan().await;
    let refusal = plan.unwrap_err().to_string();
    assert!(refusal.contains("no right to list"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn time_spent_waiting_for_a_neighbour_is_no_stall() {
    let network = cloud([
        ours("network"),
        untagged("port").uses_unseen(&key("network")),
    ]);
    let databases = cloud([
        ours("replica").takes(secs(800)).uses(&key("database")),
        ours("database").takes(secs(800)),
    ])
    .named("databases");
    let both = run(&network).provider(databases, owner("us"));
    let report = destroy_while(both, 1590, || network.remove(&key("port"))).await;
    assert_eq!(report.outcome, Outcome::Clean, "{report}");
}
