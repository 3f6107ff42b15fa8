//! What stays keeps its parts and its needs, however the engine learns that it stays.

use std::{sync::Arc, sync::atomic::AtomicBool, sync::atomic::Ordering};

use teardown_core::{Error, ErrorKind, Key};
use teardown_sim::{Cloud, Thing, Trouble, owned_by};

use crate::{
    cloud, destroy, destroy_while, kept, key, ours, quirks::*, run, secs, theirs, untagged,
};

#[tokio::test(start_paused = true)]
async fn what_a_part_of_a_kept_resource_needs_stays() {
    let cloud = cloud([
        kept("vm").takes_along(&key("disk")),
        untagged("disk").derived_from(&key("vm")).needs(&key("key")),
        ours("key"),
    ]);
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn what_a_part_of_a_needed_resource_needs_stays() {
    let cloud = cloud([
        kept("app").uses(&key("vm")),
        ours("vm").takes_along(&key("disk")),
        untagged("disk").derived_from(&key("vm")).needs(&key("key")),
        ours("key"),
    ]);
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "key");
}

async fn a_part_is_no_stray(balancer: Thing) {
    let cloud = with_plumbing([
        balancer.takes_along(&plumbing("interface")),
        Thing::new(plumbing("interface"))
            .derived_from(&key("balancer"))
            .uses(&key("subnet")),
        ours("subnet"),
    ]);
    destroy(run(&cloud).remove_blockers(true)).await;
    assert_stays(&cloud, "interface");
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_kept_resource_is_no_stray() {
    a_part_is_no_stray(kept("balancer")).await;
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_foreign_resource_is_no_stray() {
    a_part_is_no_stray(theirs("balancer")).await;
}

#[tokio::test(start_paused = true)]
async fn protection_that_a_refusal_reveals_keeps_what_its_resource_needs() {
    let cloud = cloud([
        ours("database")
            .needs(&key("key"))
            .with(refuses_as_protected()),
        delay_of("key"),
        ours("key"),
    ]);
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn protection_that_an_observation_reveals_keeps_what_its_resource_needs() {
    let is_on = Arc::new(AtomicBool::new(false));
    let seen = is_on.clone();
    let database = ours("database")
        .needs(&key("key"))
        .described(move |mut it| {
            let protection = || Error::new(ErrorKind::Protected, "deletion protection");
            it.obstacle = seen.load(Ordering::Relaxed).then(protection);
            it
        });
    let cloud = cloud([
        database,
        ours("client").takes(secs(40)).uses(&key("database")),
        ours("slow").takes(secs(60)).goes_before(&key("key")),
        ours("key"),
    ]);
    destroy_while(run(&cloud), 5, || is_on.store(true, Ordering::Relaxed)).await;
    assert_stays(&cloud, "database");
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn waiting_does_not_forget_a_protection() {
    let cloud = cloud([
        ours("database")
            .needs(&key("key"))
            .with(refuses_as_protected()),
        untagged("stray").uses(&key("key")),
        ours("key"),
    ]);
    destroy_while(waiting(&cloud), 30, || cloud.remove(&key("stray"))).await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn a_protected_resource_outside_a_saved_plan_stays_whole() {
    let cloud = cloud([ours("key")]);
    let plan = run(&cloud).plan().await.unwrap().preview();
    cloud.create(ours("database").needs(&key("key")).with(Trouble::Protected));
    destroy(run(&cloud)).await;
    assert_eq!(cloud.stats().mutations, 0, "control, without the plan");
    destroy(run(&cloud).within(plan)).await;
    assert_stays(&cloud, "key");
}

#[tokio::test(start_paused = true)]
async fn a_protected_resource_stays_whole_though_it_also_holds_something_kept() {
    for note in [untagged("note").derived_from(&key("bucket")), kept("note")] {
        let cloud = cloud([
            ours("bucket")
                .with(Trouble::Protected)
                .takes_along(&key("data"))
                .takes_along(&key("note")),
            untagged("data")
                .derived_from(&key("bucket"))
                .goes_before(&key("bucket")),
            note,
        ]);
        destroy(run(&cloud)).await;
        assert_stays(&cloud, "data");
    }
}

fn with_an_unlisted_holder() -> Cloud {
    cloud([
        theirs("vm")
            .with(Trouble::Unlisted)
            .uses(&key("subnet"))
            .needs(&key("gateway")),
        ours("subnet"),
        delay_of("gateway"),
        ours("gateway"),
    ])
}

#[tokio::test(start_paused = true)]
async fn an_unlisted_holder_keeps_what_it_needs() {
    let cloud = with_an_unlisted_holder();
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "gateway");
}

#[tokio::test(start_paused = true)]
async fn waiting_does_not_forget_an_unlisted_holder() {
    let cloud = with_an_unlisted_holder();
    destroy(waiting(&cloud)).await;
    assert_stays(&cloud, "gateway");
}

#[tokio::test(start_paused = true)]
async fn a_new_need_of_a_listed_holder_counts_once_a_refusal_shows_it() {
    let has_moved_in = Arc::new(AtomicBool::new(false));
    let seen = has_moved_in.clone();
    let vm = theirs("vm")
        .uses_unseen(&key("subnet"))
        .described(move |it| match seen.load(Ordering::Relaxed) {
            true => it.uses(key("subnet")).needs(key("gateway")),
            false => it,
        });
    let cloud = cloud([
        vm,
        ours("first").takes(secs(2)).uses(&key("subnet")),
        ours("subnet"),
        delay_of("gateway"),
        ours("gateway"),
    ]);
    destroy_while(run(&cloud), 1, || {
        has_moved_in.store(true, Ordering::Relaxed)
    })
    .await;
    assert_stays(&cloud, "gateway");
}

#[tokio::test(start_paused = true)]
async fn a_skipped_kind_that_cannot_be_listed_is_not_taken_along() {
    let disk = Key::new("ec2:volume", "", "disk");
    let cloud = cloud([
        ours("vm").takes_along(&disk),
        Thing::new(disk.clone()).tagged(owned_by("us")),
    ]);
    cloud.fail_listing_of("ec2:volume", Some(Error::new(ErrorKind::Denied, "no")));
    destroy(run(&cloud).skip_kind("ec2:volume")).await;
    assert_stays(&cloud, "disk");
}

#[tokio::test(start_paused = true)]
async fn the_callers_identity_is_not_taken_along_though_it_is_unlisted() {
    let cloud = cloud([
        ours("namespace").takes_along(&key("account")),
        untagged("account").with(Trouble::Unlisted),
    ]);
    cloud.acting_as(&key("account"));
    destroy(run(&cloud)).await;
    assert_stays(&cloud, "account");
}

#[tokio::test(start_paused = true)]
async fn a_stray_stays_if_what_it_holds_waits_for_something_held() {
    let cloud = with_plumbing([
        ours("vm")
            .with(Trouble::Refuses(Error::new(ErrorKind::Denied, "no")))
            .goes_before(&key("subnet")),
        untagged("client").uses(&key("vm")),
        ours("subnet"),
        Thing::new(plumbing("interface")).uses(&key("subnet")),
    ]);
    destroy(run(&cloud).remove_blockers(true)).await;
    assert_stays(&cloud, "subnet");
    assert_stays(&cloud, "interface");
}

#[tokio::test(start_paused = true)]
async fn what_a_remaining_blocker_needs_at_one_remove_stays() {
    let cloud = with_plumbing([
        untagged("vm").uses(&key("private")).needs(&key("routes")),
        untagged("routes").needs(&plumbing("gateway")),
        Thing::new(plumbing("gateway")).uses(&key("public")),
        ours("private"),
        ours("public"),
    ]);
    destroy(run(&cloud).remove_blockers(true)).await;
    assert_stays(&cloud, "gateway");
}

#[tokio::test(start_paused = true)]
async fn a_stray_is_removed_only_on_fresh_facts_about_what_it_holds() {
    let cloud = with_plumbing([
        ours("slow").takes(secs(600)).uses(&plumbing("interface")),
        Thing::new(plumbing("interface")).uses(&key("subnet")),
        ours("subnet"),
    ]);
    destroy_while(run(&cloud).remove_blockers(true), 10, || {
        cloud.retag(&key("subnet"), owned_by("them"))
    })
    .await;
    assert_stays(&cloud, "interface");
}

#[tokio::test(start_paused = true)]
async fn a_tagged_part_of_something_kept_stays() {
    let cloud = cloud([
        kept("database").takes_along(&key("data")),
        ours("data").derived_from(&key("database")),
    ]);
    destroy(run(&cloud)).await;
    assert_eq!(cloud.inventory().len(), 2);
}
