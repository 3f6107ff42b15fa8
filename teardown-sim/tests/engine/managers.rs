//! A member stays while its manager does, whatever keeps that.

use teardown_core::{Error, ErrorKind, Fate, Outcome, Resource};
use teardown_sim::{Thing, UNPROTECT};

use crate::{cloud, destroy, entry, kept, key, left, ours, run, untagged};

fn member(thing: Thing) -> Thing {
    thing.described(|it| it.managed_by(key("manager"), UNPROTECT))
}

fn protected(thing: Thing) -> Thing {
    thing.described(|it| it.with_obstacle(Error::new(ErrorKind::Protected, "it is locked")))
}

#[tokio::test(start_paused = true)]
async fn a_member_stays_whole_under_a_manager_that_stays_until_the_remedy_is_allowed() {
    let strangers = untagged("manager").tagged([("cluster/them", "owned")]);
    for manager in [untagged("manager"), strangers, protected(ours("manager"))] {
        let cloud = cloud([
            manager.takes_along(&key("member")),
            member(ours("member").needs(&key("role"))),
            ours("role"),
            ours("other"),
        ]);
        let report = destroy(run(&cloud)).await;
        assert_eq!(left(&cloud), ["manager", "member", "role"]);
        let error = entry(&report, "member").error.as_ref().unwrap();
        assert!(error.message().contains("manager manages it"), "{error}");
        assert_eq!(error.remedies(), [UNPROTECT]);

        let report = destroy(run(&cloud).allow(UNPROTECT)).await;
        assert_eq!(left(&cloud), ["manager"]);
        assert_eq!(entry(&report, "member").remedies.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_manager_that_is_not_listed_counts_as_staying() {
    let cloud = cloud([member(ours("member"))]);
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
    assert_eq!(left(&cloud), ["member"]);
}

#[tokio::test(start_paused = true)]
async fn a_kept_manager_keeps_its_members_and_the_run_is_clean() {
    let cloud = cloud([kept("manager"), member(ours("member"))]);
    let report = destroy(run(&cloud)).await;
    assert_eq!(report.outcome, Outcome::Clean);
    assert_eq!(entry(&report, "member").outcome, Fate::Kept);
}

#[tokio::test(start_paused = true)]
async fn a_member_that_goes_first_waits_until_its_manager_is_free_to_go() {
    let things = || {
        [
            ours("manager"),
            member(ours("member").uses(&key("manager"))),
        ]
    };
    let stray = untagged("stray").uses(&key("manager"));
    let blocked = cloud(things().into_iter().chain([stray]));
    destroy(run(&blocked)).await;
    assert_eq!(left(&blocked), ["manager", "member", "stray"]);

    let free = cloud(things());
    assert_eq!(destroy(run(&free)).await.outcome, Outcome::Clean);
    assert!(left(&free).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_keep_rule_may_use_another_name() {
    let cloud = cloud([
        ours("a").described(|it| it.also_called("ledger")),
        ours("b"),
    ]);
    destroy(run(&cloud).keep("*/ledger".parse().unwrap())).await;
    assert_eq!(left(&cloud), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_container_that_cannot_go_does_not_hold_back_the_adoption_of_what_goes_before_it() {
    let inside = |it: Resource| it.goes_with(key("group")).goes_before(key("group"));
    let derived = move |it| inside(it).derived_from([key("machine")], "our machine uses it");
    let cloud = cloud([
        ours("group"),
        ours("network").described(inside),
        untagged("guest").uses(&key("network")),
        ours("machine").uses(&key("disk")).described(inside),
        untagged("disk").described(derived),
    ]);
    assert_eq!(destroy(run(&cloud)).await.outcome, Outcome::Blocked);
    assert_eq!(left(&cloud), ["group", "guest", "network"]);
}
