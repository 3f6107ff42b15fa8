//! What holds a delete, and when that hold ends: protections, unlisted holders and claims that pass.

use teardown_core::{Error, ErrorKind, Key};
use teardown_sim::{Thing, Trouble, owned_by};

use crate::{cloud, destroy, destroy_while, key, left, ours, quirks::*, run, theirs, untagged};

fn database() -> Thing {
    ours("database").with(refuses_as_protected())
}

#[tokio::test(start_paused = true)]
async fn waiting_remembers_a_protection_while_its_resource_is_blocked() {
    let cloud = cloud([database().needs(&key("key")), delay_of("key"), ours("key")]);
    destroy_while(waiting(&cloud), 30, || {
        cloud.create(untagged("client").uses(&key("database")))
    })
    .await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn waiting_remembers_a_protection_while_a_user_of_ours_goes() {
    let cloud = cloud([database().needs(&key("key")), delay_of("key"), ours("key")]);
    destroy_while(waiting(&cloud), 30, || {
        cloud.create(ours("client").with(crate::denied()).uses(&key("database")))
    })
    .await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn waiting_keeps_a_protected_resources_mutual_need() {
    let cloud = cloud([
        database().needs(&key("key")),
        delay_of("key"),
        ours("key").needs(&key("database")),
    ]);
    destroy(waiting(&cloud)).await;
    assert_stays(&cloud, "key");
}

async fn nested_part(waits: bool) {
    let cloud = cloud([
        database().takes_along(&key("member")),
        untagged("member")
            .derived_from(&key("database"))
            .takes_along(&key("disk")),
        untagged("disk")
            .derived_from(&key("member"))
            .needs(&key("key")),
        delay_of("key"),
        ours("key"),
    ]);
    destroy(waiting(&cloud).wait_for_blockers(waits)).await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn waiting_keeps_what_a_part_of_a_part_needs() {
    nested_part(true).await;
}

#[tokio::test(start_paused = true)]
async fn without_waiting_what_a_part_of_a_part_needs_stays_too() {
    nested_part(false).await;
}

#[tokio::test(start_paused = true)]
async fn waiting_keeps_a_new_part_of_a_protected_resource() {
    let cloud = cloud([database().takes_along(&key("data"))]);
    destroy_while(waiting(&cloud), 30, || {
        cloud.create(
            untagged("data")
                .derived_from(&key("database"))
                .goes_before(&key("database")),
        )
    })
    .await;
    assert_stays(&cloud, "data");
}

#[tokio::test(start_paused = true)]
async fn a_stray_does_not_take_along_an_unlisted_skipped_kind() {
    let address = Key::new("ec2:address", "", "address");
    let cloud = with_plumbing([
        ours("subnet"),
        Thing::new(plumbing("interface"))
            .uses(&key("subnet"))
            .takes_along(&address),
        Thing::new(address.clone()).tagged(owned_by("us")),
    ]);
    cloud.fail_listing_of("ec2:address", Some(Error::new(ErrorKind::Denied, "no")));
    destroy(run(&cloud).skip_kind("ec2:address").remove_blockers(true)).await;
    assert_stays(&cloud, "address");
}

#[tokio::test(start_paused = true)]
async fn a_passing_claim_that_also_cites_something_unlisted_is_acted_on() {
    let disk = untagged("disk")
        .derived_while(&key("vm"))
        .described(|it| it.derived_while([key("old")], "attached"));
    let cloud = cloud([ours("vm"), disk]);
    let report = destroy(run(&cloud)).await;
    assert!(left(&cloud).is_empty(), "{report}");
}

#[tokio::test(start_paused = true)]
async fn waiting_ends_when_an_unobservable_holder_goes() {
    let cloud = cloud([
        theirs("vm").with(Trouble::Unlisted).uses(&key("subnet")),
        ours("subnet"),
    ]);
    cloud.fail_observations(Some(Error::new(ErrorKind::Unsupported, "unknown kind")));
    let report = destroy_while(waiting(&cloud), 60, || cloud.remove(&key("vm"))).await;
    assert!(left(&cloud).is_empty(), "{report}");
}

#[tokio::test(start_paused = true)]
async fn waiting_ends_when_an_unlisted_holder_lets_go() {
    let vm = || theirs("vm").with(Trouble::Unlisted);
    let cloud = plain(false, 0, [vm().uses(&key("subnet")), ours("subnet")]);
    let report = destroy_while(waiting(&cloud), 60, || cloud.create(vm())).await;
    assert_eq!(left(&cloud), ["vm"], "{report}");
}
