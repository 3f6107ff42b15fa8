//! What becomes of data under each choice.

use teardown_core::{CancellationToken, ChangeKind, Data, DataPolicy, Key, Kind, Limits, Outcome};
use teardown_sim::{Cloud, Thing, Weather, owned_by};

use crate::{cloud, cloud_in, destroy, destroy_while, key, ours, run, secs};

fn disk(id: &str) -> Key {
    Key::new("disk", "", id)
}

fn owned(key: Key) -> Thing {
    Thing::new(key).tagged(owned_by("us"))
}

fn with_kinds(cloud: Cloud) -> Cloud {
    cloud.define_kind(
        "disk",
        Kind::default()
            .with_data(Data::Storage)
            .with_snapshots(true),
    );
    cloud.define_kind("bucket", Kind::default().with_data(Data::Storage));
    cloud.define_kind(
        "database",
        Kind::default().with_data(Data::Store).with_snapshots(true),
    );
    cloud
}

/// A machine with a disk that it takes along, and one that it only uses.
fn machine() -> [Thing; 3] {
    [
        ours("machine")
            .uses(&disk("root"))
            .takes_along_unless_detached(&disk("root"))
            .uses(&disk("extra")),
        owned(disk("root")),
        owned(disk("extra")),
    ]
}

fn all(cloud: &Cloud) -> Vec<String> {
    cloud
        .inventory()
        .iter()
        .map(|it| format!("{} {}", it.kind(), it.id()))
        .collect()
}

#[tokio::test(start_paused = true)]
async fn each_choice_leaves_what_it_says() {
    for (choice, outcome, left) in [
        (None, Outcome::Blocked, &["database db", "thing net"][..]),
        (Some(DataPolicy::Delete), Outcome::Clean, &[]),
        (
            Some(DataPolicy::Snapshot),
            Outcome::Blocked,
            &["bucket b", "snapshot db", "snapshot extra", "snapshot root"],
        ),
        (
            Some(DataPolicy::Keep),
            Outcome::Clean,
            &[
                "bucket b",
                "database db",
                "disk extra",
                "disk root",
                "thing net",
            ],
        ),
    ] {
        let others = [
            owned(Key::new("bucket", "", "b")),
            owned(Key::new("database", "", "db")).uses(&key("net")),
            ours("net"),
        ];
        let cloud = with_kinds(cloud(machine().into_iter().chain(others)));
        let report = destroy(
            choice
                .into_iter()
                .fold(run(&cloud), |it, choice| it.data(choice)),
        )
        .await;
        assert_eq!(
            (report.outcome, all(&cloud)),
            (outcome, left.iter().map(|it| it.to_string()).collect()),
            "{choice:?}: {report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_destroys_a_disk_before_its_snapshot_is_ready() {
    let cloud = with_kinds(cloud(machine()));
    let builder = run(&cloud).data(DataPolicy::Snapshot).audit(["teardown"]);
    let report = destroy_while(builder, 29, || {
        assert_eq!(
            all(&cloud),
            ["disk extra", "disk root", "snapshot root", "thing machine"]
        )
    })
    .await;
    assert_eq!(all(&cloud), ["snapshot extra", "snapshot root"], "{report}");
    assert!(
        report.snapshots.len() == 2 && report.snapshots.iter().all(|it| it.snapshot.ready),
        "{report}"
    );
    let changes = report.audit.unwrap().changes;
    let of_extra = changes
        .iter()
        .filter(|it| it.key == disk("extra"))
        .map(|it| it.change);
    assert_eq!(
        of_extra.collect::<Vec<_>>(),
        [
            ChangeKind::Snapshot,
            ChangeKind::Snapshot,
            ChangeKind::Deleted
        ]
    );

    assert_eq!(
        destroy(run(&cloud).data(DataPolicy::Delete).remove_blockers(true))
            .await
            .outcome,
        Outcome::NothingFound
    );
    assert_eq!(cloud.inventory().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_that_never_gets_ready_holds_its_disk_and_what_would_take_that_along() {
    let mut weather = Weather::default();
    weather.time_scale = 1000.0;
    let cloud = with_kinds(cloud_in(weather, machine()));
    let report = destroy(
        run(&cloud)
            .data(DataPolicy::Snapshot)
            .limits(Limits::default().with_resource_deadline(secs(60))),
    )
    .await;
    assert_eq!(
        all(&cloud),
        ["disk extra", "disk root", "snapshot root", "thing machine"]
    );
    assert!(
        !report.outcome.is_clean() && report.to_string().contains("is not ready"),
        "{report}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_dropped_at_any_time_is_finished_by_the_next() {
    for seconds in [1, 15, 31, 45, 70] {
        let cloud = with_kinds(cloud(machine()));
        let plan = run(&cloud).data(DataPolicy::Snapshot).plan().await.unwrap();
        let _ = tokio::time::timeout(secs(seconds), plan.destroy(CancellationToken::new())).await;
        let report = destroy(run(&cloud).data(DataPolicy::Snapshot)).await;
        assert_eq!(
            all(&cloud),
            ["snapshot extra", "snapshot root"],
            "after {seconds} s: {report}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn data_that_is_not_listed_holds_what_would_take_it_along() {
    for choice in [DataPolicy::Snapshot, DataPolicy::Keep] {
        let cloud = with_kinds(cloud([
            ours("machine").takes_along(&disk("unseen")),
            Thing::new(disk("unseen")).with(teardown_sim::Trouble::Unlisted),
        ]));
        let report = destroy(run(&cloud).data(choice)).await;
        assert_eq!(
            (report.outcome, cloud.inventory().len()),
            (Outcome::Blocked, 2),
            "{choice:?}: {report}"
        );
    }
}
