//! When a doubt about evidence lasts, and when it ends.

use teardown_core::{Error, ErrorKind, Key, Outcome};
use teardown_sim::Trouble;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    destroy, key, left, ours,
    quirks::*,
    run, secs, theirs, untagged,
    weak_evidence::{alias, record},
};

#[tokio::test(start_paused = true)]
async fn a_refused_delete_does_not_put_evidence_beyond_doubt() {
    let in_use = Trouble::Refuses(Error::new(ErrorKind::InUse, "in use"));
    let cloud = plain(
        true,
        0,
        [
            ours("pool"),
            untagged("balancer").derived_from(&key("pool")).with(in_use),
        ],
    );
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.withdraw_evidence(&key("balancer"));
        cloud.create(ours("pool"));
        sleep(secs(700)).await;
        cloud.remove(&key("balancer"));
        cloud.create(alias());
    };
    tokio::join!(destroy(waiting(&cloud).limits(within(2000))), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn gone_evidence_of_a_skipped_kind_proves_nothing() {
    let state = tempfile::tempdir().unwrap();
    let at = Key::new("record", "", "record");
    let stray = untagged("stray").uses(&at);
    let cloud = plain(true, 0, [ours("balancer").goes_before(&at), alias(), stray]);
    destroy(journalled(run(&cloud), &state)).await;
    assert_eq!(left(&cloud), ["record", "stray"]);

    cloud.remove(&key("stray"));
    cloud.create(theirs("balancer").with(Trouble::Unlisted));
    let skipping = run(&cloud).skip_kind(key("balancer").kind());
    destroy(journalled(skipping, &state)).await;
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_doubt_about_evidence_outlasts_the_run() {
    let state = tempfile::tempdir().unwrap();
    let copy = record().described(|it| it.derived_from([key("volume")], "a copy"));
    let stray = untagged("stray").uses(&Key::new("record", "", "record"));
    let cloud = plain(false, 0, [ours("volume"), copy, stray]);
    destroy(journalled(run(&cloud), &state)).await;
    assert_eq!(left(&cloud), ["record", "stray", "volume"]);

    cloud.remove(&key("stray"));
    cloud.create(untagged("volume").takes(secs(60)).with(Trouble::Draining));
    let builder = run_odd(&cloud, Quirk::AlsoListsVolumeAsOurs).limits(within(300));
    destroy(journalled(builder.wait_for_blockers(true), &state)).await;
    assert_eq!(left(&cloud), ["record"]);

    destroy(journalled(run(&cloud), &state)).await;
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_of_gone_derived_evidence_is_not_for_ever() {
    let state = tempfile::tempdir().unwrap();
    let at = Key::new("record", "", "record");
    let balancer = untagged("balancer").derived_from(&key("pool"));
    let cloud = plain(
        true,
        0,
        [
            ours("pool"),
            balancer.takes(secs(200)).goes_before(&at),
            alias(),
        ],
    );
    destroy(journalled(run(&cloud).limits(within(100)), &state)).await;
    sleep(secs(200)).await;
    assert_eq!(left(&cloud), ["record", "pool"], "set-up");
    cloud.fail_observations(Some(silence()));
    destroy(journalled(run(&cloud), &state)).await;
    cloud.fail_observations(None);
    let last = destroy(journalled(run(&cloud), &state)).await;
    assert!(left(&cloud).is_empty(), "{:?} {last}", left(&cloud));
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_of_gone_tagged_evidence_is_not_for_ever() {
    let state = tempfile::tempdir().unwrap();
    let at = Key::new("record", "", "record");
    let stray = untagged("stray").uses(&key("balancer"));
    let cloud = plain(true, 0, [ours("balancer").goes_before(&at), alias(), stray]);
    let person = async {
        sleep(secs(10)).await;
        cloud.remove(&key("stray"));
        cloud.remove(&key("balancer"));
        cloud.fail_observations(Some(Error::new(ErrorKind::Denied, "no")));
    };
    tokio::join!(destroy(journalled(waiting(&cloud), &state)), person);
    cloud.fail_observations(None);
    let last = destroy(journalled(run(&cloud), &state)).await;
    assert!(left(&cloud).is_empty(), "{:?} {last}", left(&cloud));
}

#[tokio::test(start_paused = true)]
async fn skipping_the_kind_of_gone_evidence_is_not_clean() {
    let state = tempfile::tempdir().unwrap();
    let at = Key::new("record", "", "record");
    let stray = untagged("stray").uses(&at);
    let cloud = plain(true, 0, [ours("balancer").goes_before(&at), alias(), stray]);
    destroy(journalled(run(&cloud), &state)).await;
    assert_eq!(left(&cloud), ["record", "stray"]);
    cloud.remove(&key("stray"));
    let second = destroy(journalled(
        run(&cloud).skip_kind(key("balancer").kind()),
        &state,
    ))
    .await;
    assert_eq!(left(&cloud), ["record"]);
    assert_eq!(second.outcome, Outcome::Blocked, "{second}");
    assert!(second.to_string().contains("is skipped"), "{second}");
    destroy(journalled(run(&cloud), &state)).await;
    assert!(left(&cloud).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_failed_later_does_not_put_evidence_beyond_doubt() {
    let balancer = untagged("balancer").derived_from(&key("pool"));
    let cloud = plain(
        true,
        0,
        [
            ours("pool"),
            balancer.takes(secs(2)).with(Trouble::FailsLater),
        ],
    );
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.withdraw_evidence(&key("balancer"));
        cloud.create(ours("pool"));
        sleep(secs(700)).await;
        cloud.remove(&key("balancer"));
        cloud.create(alias());
    };
    tokio::join!(destroy(waiting(&cloud).limits(within(2000))), neighbour);
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_doubt_about_a_draining_namesake_outlasts_the_run() {
    let state = tempfile::tempdir().unwrap();
    let at = Key::new("record", "", "record");
    let stray = untagged("stray").uses(&at);
    let cloud = plain(true, 0, [ours("balancer").goes_before(&at), alias(), stray]);
    let neighbour = async {
        sleep(secs(10)).await;
        cloud.create(
            theirs("balancer")
                .with(Trouble::Unlisted)
                .described(|mut it| {
                    it.draining = true;
                    it
                }),
        );
        sleep(secs(60)).await;
        cloud.remove(&key("balancer"));
        cloud.remove(&key("stray"));
    };
    tokio::join!(destroy(journalled(waiting(&cloud), &state)), neighbour);
    assert_eq!(left(&cloud), ["record"], "set-up");
    destroy(journalled(run(&cloud), &state)).await;
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_does_not_mask_a_lasting_doubt() {
    let state = tempfile::tempdir().unwrap();
    let copy = record().described(|it| it.derived_from([key("a"), key("volume")], "a copy"));
    let stray = untagged("stray").uses(&Key::new("record", "", "record"));
    let cloud = plain(false, 0, [ours("a"), ours("volume"), copy, stray]);
    let person = async {
        sleep(secs(10)).await;
        cloud.remove(&key("a"));
        cloud.create(untagged("volume"));
        cloud.fail_observations(Some(Error::new(ErrorKind::Denied, "no")));
    };
    let first = run_odd(&cloud, Quirk::AlsoListsVolumeAsOurs).limits(within(300));
    tokio::join!(
        destroy(journalled(first.wait_for_blockers(true), &state)),
        person
    );
    cloud.fail_observations(None);
    cloud.remove(&key("stray"));
    cloud.remove(&key("volume"));
    destroy(journalled(run(&cloud), &state)).await;
    assert_stays(&cloud, "record");
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_does_not_mask_replaced_evidence() {
    for evidence in [["a", "volume"], ["volume", "a"]] {
        let state = tempfile::tempdir().unwrap();
        let changed = Instant::now() + secs(1000);
        let copy = record().described(move |it| {
            if Instant::now() < changed {
                it.derived_from(evidence.map(key), "a copy")
            } else {
                it
            }
        });
        let stray = untagged("stray").uses(&Key::new("record", "", "record"));
        let cloud = plain(true, 0, [ours("a"), ours("volume"), copy, stray]);
        destroy(journalled(run(&cloud), &state)).await;

        sleep_until(changed).await;
        cloud.remove(&key("a"));
        cloud.remove(&key("volume"));
        cloud.create(untagged("volume"));
        cloud.fail_observations(Some(Error::new(ErrorKind::Denied, "no")));
        destroy(journalled(run(&cloud), &state)).await;

        cloud.fail_observations(None);
        cloud.remove(&key("stray"));
        cloud.remove(&key("volume"));
        destroy(journalled(run(&cloud), &state)).await;
        assert_stays(&cloud, "record");
    }
}
