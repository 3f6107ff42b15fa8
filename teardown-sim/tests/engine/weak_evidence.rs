//! Evidence that has lapsed, cannot be read, or has only the name of what we deleted proves nothing.

use teardown_core::{Error, ErrorKind, Key};
use teardown_sim::{Cloud, Thing, Trouble, Weather};
use tokio::time::sleep;

use crate::{
    cloud, cloud_in, destroy, destroy_while, key, left, ours, quirks::*, run, secs, theirs,
    untagged,
};

#[tokio::test(start_paused = true)]
async fn what_has_outlived_its_claim_proves_nothing() {
    let cloud = cloud([
        ours("vm").uses(&key("disk")),
        untagged("disk").derived_while(&key("vm")),
        untagged("snapshot").derived_from(&key("disk")),
        delay_of("snapshot"),
    ]);
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "disk");
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn what_has_outlived_its_claim_is_not_taken_along() {
    let cloud = cloud([
        ours("vm").takes(secs(10)).uses(&key("disk")),
        untagged("disk").derived_while(&key("vm")),
        ours("group").takes_along(&key("disk")),
    ]);
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "disk");
}

#[tokio::test(start_paused = true)]
async fn a_second_run_awaits_what_our_cascade_is_still_deleting() {
    let state = tempfile::tempdir().unwrap();
    let cloud = cloud([
        ours("vm").takes_along(&key("disk")),
        untagged("disk")
            .derived_while(&key("vm"))
            .takes(secs(100_000)),
    ]);
    let first = destroy(journalled(run(&cloud).limits(within(100)), &state)).await;
    assert!(!first.outcome.is_clean(), "first: {first}");
    let second = destroy(journalled(run(&cloud).limits(within(100)), &state)).await;
    assert_honest(&second, &cloud);
}

pub(crate) fn record() -> Thing {
    Thing::new(Key::new("record", "", "record"))
}

async fn listed_twice(error: Option<ErrorKind>) {
    let mut weather = Weather::default();
    weather.has_incarnations = false;
    let cloud = cloud_in(
        weather,
        [untagged("volume"), record().derived_from(&key("volume"))],
    );
    cloud.fail_observations(error.map(|it| Error::new(it, "no")));
    destroy(run_odd(&cloud, Quirk::AlsoListsVolumeAsOurs)).await;
    assert_stays(&cloud, "volume");
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn evidence_that_is_listed_twice_proves_nothing_unless_it_is_read_to_be_ours() {
    for error in [None, Some(ErrorKind::Denied), Some(ErrorKind::Unsupported)] {
        listed_twice(error).await;
    }
}

async fn left_the_listing(error: Option<ErrorKind>) {
    let cloud = plain(
        false,
        0,
        [
            ours("balancer"),
            record().derived_from(&key("balancer")),
            untagged("stray").uses(&Key::new("record", "", "record")),
        ],
    );
    let neighbour = async {
        sleep(secs(10)).await;
        // A listing by tag no longer shows what has changed hands.
        cloud.create(theirs("balancer").with(Trouble::Unlisted));
        cloud.fail_observations(error.map(|it| Error::new(it, "no")));
        sleep(secs(100)).await;
        cloud.remove(&key("stray"));
    };
    tokio::join!(destroy(waiting(&cloud)), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn evidence_that_has_left_the_listing_proves_nothing_unless_it_is_read_to_be_ours() {
    left_the_listing(None).await;
    left_the_listing(Some(ErrorKind::Denied)).await;
}

fn blocked_cloud(has_incarnations: bool) -> Cloud {
    plain(
        has_incarnations,
        0,
        [
            ours("balancer"),
            ours("network"),
            untagged("stray").uses(&key("network")),
        ],
    )
}

#[tokio::test(start_paused = true)]
async fn what_cites_an_unlisted_foreign_namesake_stays() {
    let cloud = blocked_cloud(true);
    destroy_while(waiting(&cloud), 100, || {
        cloud.create(theirs("balancer").with(Trouble::Unlisted));
        cloud.create(record().derived_from(&key("balancer")));
    })
    .await;
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn what_cited_an_untagged_namesake_without_incarnation_stays() {
    let cloud = blocked_cloud(false);
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.create(untagged("balancer"));
        cloud.create(record().described(|it| it.derived_from([key("balancer")], "alias")));
        sleep(secs(60)).await;
        assert!(left(&cloud).contains(&"record".into()), "went early");
        cloud.remove(&key("balancer"));
    };
    tokio::join!(destroy(waiting(&cloud)), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_namesake_of_what_was_released_is_judged_afresh() {
    let cloud = cloud([
        untagged("check").tagged([("cluster/us", "shared")]),
        ours("pool"),
        ours("network"),
        untagged("stray").uses(&key("pool")),
    ]);
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.create(untagged("check").derived_from(&key("pool")));
        sleep(secs(60)).await;
        cloud.remove(&key("stray"));
    };
    let report = tokio::join!(destroy(waiting(&cloud)), neighbour).0;
    assert_honest(&report, &cloud);
}

pub(crate) fn alias() -> Thing {
    record().described(|it| it.derived_from([key("balancer")], "alias"))
}

#[tokio::test(start_paused = true)]
async fn a_draining_foreign_namesake_proves_nothing() {
    let cloud = blocked_cloud(true);
    destroy_while(waiting(&cloud), 100, || {
        cloud.create(
            theirs("balancer")
                .with(Trouble::Unlisted)
                .described(|mut it| {
                    it.draining = true;
                    it
                }),
        );
        cloud.create(alias());
    })
    .await;
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_proven_citer_of_an_unlisted_foreign_namesake_stays() {
    for is_listed in [true, false] {
        let at = Key::new("record", "", "record");
        let cloud = plain(
            true,
            0,
            [
                ours("balancer").goes_before(&at),
                alias(),
                untagged("stray").uses(&at),
            ],
        );
        let neighbour = async {
            sleep(secs(10)).await;
            assert!(!left(&cloud).contains(&"balancer".into()), "set-up");
            let it = theirs("balancer");
            cloud.create(if is_listed {
                it
            } else {
                it.with(Trouble::Unlisted)
            });
            sleep(secs(100)).await;
            cloud.remove(&key("stray"));
        };
        tokio::join!(destroy(waiting(&cloud)), neighbour);
        assert_stays(&cloud, "record");
    }
}

#[tokio::test(start_paused = true)]
async fn evidence_listed_twice_and_draining_proves_nothing() {
    let mut weather = Weather::default();
    weather.has_incarnations = false;
    let cloud = cloud_in(
        weather,
        [
            untagged("volume").takes(secs(60)).with(Trouble::Draining),
            untagged("snapshot").derived_from(&key("volume")),
        ],
    );
    destroy(run_odd(&cloud, Quirk::AlsoListsVolumeAsOurs)).await;
    assert_stays(&cloud, "snapshot");
}

#[tokio::test(start_paused = true)]
async fn the_name_of_gone_evidence_is_checked_within_a_pass() {
    for namesake in [
        theirs("balancer"),
        theirs("balancer").with(Trouble::Unlisted),
    ] {
        let at = Key::new("record", "", "record");
        let slow = ours("slow").takes(secs(100)).uses(&at);
        let cloud = plain(true, 0, [ours("balancer").goes_before(&at), alias(), slow]);
        destroy_while(run(&cloud), 10, || cloud.create(namesake)).await;
        assert_stays(&cloud, "record");
    }
}

#[tokio::test(start_paused = true)]
async fn what_cites_gone_evidence_goes_if_nobody_has_taken_its_name() {
    let at = Key::new("record", "", "record");
    let slow = ours("slow").takes(secs(100)).uses(&at);
    let cloud = plain(true, 0, [ours("balancer").goes_before(&at), alias(), slow]);
    let report = destroy(run(&cloud)).await;
    assert!(left(&cloud).is_empty(), "{report}");
}

#[tokio::test(start_paused = true)]
async fn evidence_that_went_while_in_doubt_proves_nothing() {
    let cloud = plain(
        false,
        0,
        [
            untagged("volume").takes(secs(60)).with(Trouble::Draining),
            record().described(|it| it.derived_from([key("volume")], "a copy")),
        ],
    );
    let builder = run_odd(&cloud, Quirk::AlsoListsVolumeAsOurs).limits(within(300));
    let report = destroy(builder.wait_for_blockers(true)).await;
    assert_eq!(left(&cloud), ["record"]);
    assert_honest(&report, &cloud);
}

#[tokio::test(start_paused = true)]
async fn what_went_with_an_unconfirmed_proof_proves_nothing() {
    let cloud = plain(
        true,
        0,
        [
            ours("pool"),
            untagged("balancer").derived_from(&key("pool")),
            untagged("stray").uses(&key("balancer")),
        ],
    );
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.withdraw_evidence(&key("balancer"));
        cloud.create(ours("pool"));
        cloud.create(alias());
        sleep(secs(60)).await;
        cloud.remove(&key("stray"));
        cloud.remove(&key("balancer"));
    };
    tokio::join!(destroy(waiting(&cloud)), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_draining_namesake_of_derived_evidence_proves_nothing() {
    for goes_at in [130, 3600] {
        meet_a_draining_namesake(goes_at).await;
    }
}

async fn meet_a_draining_namesake(goes_at: u64) {
    let cloud = plain(
        true,
        0,
        [
            ours("pool"),
            untagged("balancer").derived_from(&key("pool")),
            ours("slow").takes(secs(100)),
        ],
    );
    let neighbour = async {
        sleep(secs(10)).await;
        let namesake = theirs("balancer").with(Trouble::Unlisted);
        cloud.create(namesake.described(|mut it| {
            it.draining = true;
            it
        }));
        cloud.create(alias());
        sleep(secs(goes_at - 10)).await;
        cloud.remove(&key("balancer"));
    };
    tokio::join!(destroy(run(&cloud).limits(within(300))), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn an_unlisted_namesake_of_gone_evidence_keeps_what_it_needs() {
    let cloud = blocked_cloud(true);
    let neighbour = async {
        sleep(secs(10)).await;
        let namesake = theirs("balancer").with(Trouble::Unlisted);
        cloud.create(namesake.needs(&key("network")));
        cloud.create(alias());
        sleep(secs(60)).await;
        cloud.remove(&key("stray"));
    };
    tokio::join!(destroy(waiting(&cloud)), neighbour);
    assert_stays(&cloud, "network");
}
