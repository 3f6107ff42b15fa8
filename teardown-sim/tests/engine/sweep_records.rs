//! A sweep finishes what it began, and one that was approved does no more than was listed.

use teardown_core::{Builder, Outcome, StateDir, Sweep, Teardown, Timestamp};
use teardown_sim::{Cloud, Weather, owned_by};

use crate::{
    cloud, cloud_in, key, left,
    sweeps::{DAY, aged, old_ci, sweep, sweep_with, swept, with_tag},
    untagged,
};

/// A sweep has deleted all of `ci-leak` that has a date, and someone has since removed what held its network.
async fn after_a_blocked_night(can_tag: bool, builder: Builder) -> Cloud {
    let mut weather = Weather::default();
    weather.adopts = can_tag;
    let network = untagged("net").tagged(owned_by("ci-leak"));
    let cloud = cloud_in(
        weather,
        [
            aged("machine", "ci-leak", 3).uses(&key("net")),
            network,
            untagged("stray").uses(&key("net")),
        ],
    );
    let report = sweep_with(builder, &cloud, old_ci()).await.unwrap();
    assert_eq!(
        (report.outcome, left(&cloud)),
        (Outcome::Blocked, vec!["net".into(), "stray".into()])
    );
    cloud.remove(&key("stray"));
    cloud
}

#[tokio::test(start_paused = true)]
async fn the_tag_alone_is_enough_on_another_machine() {
    let cloud = after_a_blocked_night(true, Teardown::builder()).await;
    let report = sweep(&cloud, old_ci()).await;
    assert!(
        left(&cloud).is_empty() && swept(&report, "ci-leak").reason.contains("a sweep began"),
        "{report}"
    );
}

#[tokio::test]
async fn the_state_directory_alone_is_enough_without_the_right_to_tag() {
    let dir = tempfile::tempdir().unwrap();
    let builder = || Teardown::builder().journal(StateDir::new(dir.path()).journal());
    let cloud = after_a_blocked_night(false, builder()).await;
    assert!(
        !swept(&sweep(&cloud, old_ci()).await, "ci-leak").due,
        "with no record, an undated owner is never due"
    );
    let report = sweep_with(builder(), &cloud, old_ci()).await.unwrap();
    assert!(left(&cloud).is_empty(), "{report}");

    cloud.create(untagged("net").tagged(owned_by("ci-leak")));
    sweep_with(builder(), &cloud, old_ci()).await.unwrap();
    assert_eq!(left(&cloud), ["net"], "the record went with its owner");
}

#[tokio::test(start_paused = true)]
async fn a_record_does_not_speak_for_a_copy_a_new_part_or_an_owner_that_is_not_included() {
    let cloud = after_a_blocked_night(true, Teardown::builder()).await;
    for rules in [
        old_ci().exclude("ci-leak"),
        Sweep::new()
            .include("other*")
            .older_than(DAY)
            .delete_in("simulated"),
    ] {
        sweep(&cloud, rules).await;
        assert_eq!(left(&cloud), ["net"]);
    }
    cloud.create(aged("new", "ci-leak", 0).created(Timestamp::now() + DAY / 24));
    sweep(&cloud, old_ci()).await;
    assert_eq!(left(&cloud), ["net", "new"]);

    let copy = crate::cloud([untagged("copy").tagged(cloud.tags(&key("net")).unwrap())]);
    sweep(&copy, old_ci()).await;
    assert_eq!(left(&copy), ["copy"]);
}

#[tokio::test(start_paused = true)]
async fn an_approved_list_is_a_ceiling() {
    let cloud = cloud([
        aged("listed", "ci-a", 3),
        aged("reborn", "ci-b", 3),
        aged("now-kept", "ci-c", 3),
    ]);
    let list = sweep(&cloud, Sweep::new().include("ci*").older_than(DAY)).await;
    assert!(
        list.to_string().contains("listed") && cloud.stats().mutations == 0,
        "{list}"
    );

    cloud.create(aged("added", "ci-a", 3));
    cloud.create(aged("reborn", "ci-b", 3));
    cloud.create(aged("unlisted", "ci-d", 3));
    cloud.retag(
        &key("now-kept"),
        [("cluster/ci-c", "owned"), ("teardown-keep", "true")],
    );
    let report = sweep(&cloud, old_ci().within(list)).await;
    assert_eq!(
        left(&cloud),
        ["added", "now-kept", "reborn", "unlisted"],
        "{report}"
    );
    assert_eq!(report.outcome, Outcome::Blocked);
}

#[tokio::test(start_paused = true)]
async fn a_later_sweep_judges_the_recorded_age_by_its_own_rules() {
    let cloud = after_a_blocked_night(true, Teardown::builder()).await;
    let tags = cloud.tags(&key("net")).unwrap();
    cloud.retag(
        &key("net"),
        tags.iter()
            .chain([("team", "ci-payments")])
            .collect::<teardown_core::Tags>(),
    );
    let only_expired = Sweep::new().delete_in("simulated");
    for rules in [
        only_expired,
        old_ci().older_than(DAY * 30),
        old_ci().owners_by_tag("team"),
    ] {
        let report = sweep(&cloud, rules).await;
        assert_eq!(left(&cloud), ["net"], "{report}");
    }
}

#[tokio::test]
async fn an_expiry_is_recalled_unless_a_person_has_removed_it() {
    for (can_tag, is_called_off) in [(true, false), (false, false), (true, true), (false, true)] {
        let dir = tempfile::tempdir().unwrap();
        let builder = || match can_tag {
            true => Teardown::builder(),
            false => Teardown::builder().journal(StateDir::new(dir.path()).journal()),
        };
        let mut weather = Weather::default();
        (weather.adopts, weather.latency) = (can_tag, Default::default());
        let expired =
            |id| aged(id, "pr-1", 3).tagged(with_tag("pr-1", "teardown-expires", "2020-01-01"));
        let stray = untagged("stray").uses(&key("group"));
        let stray = if is_called_off {
            stray.uses(&key("b"))
        } else {
            stray
        };
        let cloud = cloud_in(
            weather,
            [
                expired("a"),
                expired("b"),
                untagged("group").tagged(owned_by("pr-1")),
                stray,
            ],
        );
        let night = async || {
            sweep_with(builder(), &cloud, Sweep::new().delete_in("simulated"))
                .await
                .unwrap()
        };
        assert_eq!(night().await.outcome, Outcome::Blocked);
        cloud.remove(&key("stray"));
        cloud.retag(&key("b"), owned_by("pr-1"));
        let report = night().await;
        assert_eq!(
            left(&cloud).len(),
            if is_called_off { 2 } else { 0 },
            "{can_tag}: {report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_recorded_age_yields_to_a_younger_resource() {
    let cloud = after_a_blocked_night(true, Teardown::builder()).await;
    cloud.create(aged("unseen", "ci-leak", 0).created(Timestamp::now() - DAY / 24));
    sweep(&cloud, old_ci()).await;
    assert_eq!(left(&cloud), ["net", "unseen"]);
}

/// `group` never had an expiry, and is blocked. So is `b`, which has one, if `holds_b`.
async fn after_an_expiry(can_tag: bool, holds_b: bool, builder: Builder) -> Cloud {
    let mut weather = Weather::default();
    (weather.adopts, weather.latency) = (can_tag, Default::default());
    let expired =
        |id| aged(id, "pr-1", 3).tagged(with_tag("pr-1", "teardown-expires", "2020-01-01"));
    let stray = untagged("stray").uses(&key("group")).uses(&key("volume"));
    let stray = if holds_b {
        stray.uses(&key("b"))
    } else {
        stray
    };
    let group = untagged("group").tagged(owned_by("pr-1"));
    let cloud = cloud_in(
        weather,
        [
            expired("a"),
            expired("b"),
            expired("c"),
            group,
            aged("volume", "pr-1", 3),
            stray,
        ],
    );
    let report = sweep_with(builder, &cloud, Sweep::new().delete_in("simulated"))
        .await
        .unwrap();
    assert_eq!(report.outcome, Outcome::Blocked);
    cloud.remove(&key("stray"));
    cloud
}

#[tokio::test(start_paused = true)]
async fn tags_recall_an_expiry_for_a_dated_remnant_that_never_had_one() {
    let cloud = after_an_expiry(true, false, Teardown::builder()).await;
    let report = sweep(&cloud, Sweep::new().delete_in("simulated")).await;
    assert!(left(&cloud).is_empty(), "{report}");
}

#[tokio::test]
async fn a_sweep_that_was_called_off_stays_so() {
    let dir = tempfile::tempdir().unwrap();
    let builder = || Teardown::builder().journal(StateDir::new(dir.path()).journal());
    let cloud = after_an_expiry(false, true, builder()).await;
    let night = async || {
        sweep_with(builder(), &cloud, Sweep::new().delete_in("simulated"))
            .await
            .unwrap()
    };
    cloud.retag(&key("b"), owned_by("pr-1"));
    night().await;
    cloud.remove(&key("b"));
    night().await;
    assert_eq!(left(&cloud), ["group", "volume"]);
}

#[tokio::test]
async fn a_sweep_that_leaves_a_kind_out_keeps_its_record() {
    let dir = tempfile::tempdir().unwrap();
    let builder = || Teardown::builder().journal(StateDir::new(dir.path()).journal());
    let network = teardown_sim::Thing::new(teardown_core::Key::new("network", "", "net"))
        .tagged(owned_by("ci-leak"));
    let cloud = cloud([aged("machine", "ci-leak", 3), network]);
    sweep_with(builder().skip_kind("network"), &cloud, old_ci())
        .await
        .unwrap();
    assert_eq!(left(&cloud), ["net"]);
    let report = sweep_with(builder(), &cloud, old_ci()).await.unwrap();
    assert!(left(&cloud).is_empty(), "{report}");
}
