use crate::{
    model::{Cause, Error, ErrorKind, Key, Options, Owner, Resource, Selector},
    ownership::{Disposition, testing::*},
};

const NOTHING: [&str; 0] = [];

fn protected() -> Error {
    Error::new(ErrorKind::Protected, "planted")
}

/// `db` has refused as protected, and is due to be tried again.
fn retrying() -> Setting {
    let mut setting = Setting::with(Options {
        wait_for_blockers: true,
        ..Options::default()
    });
    setting.past.forgiven.insert(key("db"), protected());
    setting
}

#[test]
fn while_a_protected_resource_is_retried_what_it_and_its_parts_need_stays() {
    let decision = retrying().decide([
        ours("db")
            .needs(key("key"))
            .needs(key("vpc"))
            .takes_along(key("member")),
        derived("member", "db").takes_along(key("disk")),
        derived("disk", "member").uses(key("pool")),
        ours("key"),
        ours("pool"),
        shared("vpc").needs(key("gateway")),
        ours("other").uses(key("subnet")),
        ours("subnet"),
    ]);
    assert_eq!(
        to_delete(&decision),
        ["db", "member", "disk", "other", "subnet"]
    );
}

#[test]
fn while_a_protected_resource_is_retried_a_part_that_would_go_first_stays() {
    let db = || ours("db").takes_along(key("part"));
    for part in [
        derived("part", "db").goes_before(key("db")),
        derived("part", "db").uses(key("db")),
    ] {
        assert_eq!(to_delete(&retrying().decide([db(), part])), NOTHING);
    }
    let content = ours("part").goes_before(key("db"));
    assert_eq!(
        to_delete(&retrying().decide([db(), content])),
        ["db", "part"]
    );
}

#[test]
fn nothing_takes_along_an_unlisted_caller_or_resource_of_a_skipped_kind() {
    let mut setting = Setting::with(Options {
        skipped_kinds: vec!["address".into()],
        ..Options::default()
    });
    setting.caller.push(key("me"));
    let address = || Key::new("address", "", "a");
    let decision = setting.decide([
        ours("vm").takes_along(address()),
        ours("group").takes_along(key("me")),
        ours("user").uses(address()).uses(key("me")),
        ours("taker").takes_along(key("unlisted")),
    ]);
    assert_eq!(to_delete(&decision), ["user", "taker"]);
}

#[test]
fn what_has_our_mark_and_anothers_is_contested() {
    let both = untagged("a").tagged([OURS[0], THEIRS[0]]);
    let decision = Setting::default().decide([both]);
    assert_eq!(
        decision.entry("a").disposition,
        Disposition::Hold(Cause::Contested)
    );
}

#[test]
fn another_tools_mark_keeps_unless_its_remedy_is_allowed() {
    let listing = || [ours("a").kept_by_tool("it says so", "override")];
    assert_eq!(to_delete(&Setting::default().decide(listing())), NOTHING);
    let mut allowing = Setting::with(Options {
        allowed: vec!["override".into()],
        ..Options::default()
    });
    assert_eq!(to_delete(&allowing.decide(listing())), ["a"]);
}

#[test]
fn what_is_kept_keeps_the_needs_of_a_part_that_cites_it() {
    let with = |part: Resource| {
        let decision = Setting::default().decide([
            kept("db").takes_along(key("part")),
            part.needs(key("key")),
            ours("key"),
        ]);
        to_delete(&decision).contains(&"key")
    };
    assert!(!with(derived("part", "db")));
    assert!(with(derived("part", "elsewhere")));
    assert!(with(untagged("part")));
}

#[test]
fn a_parent_is_held_for_its_foreign_dependent_and_a_kept_dependent_proves_nothing() {
    let selector = Selector::from(Owner::new("shop").tags([("app", "shop")]));
    let mut setting = Setting::selecting(selector, Options::default());
    let parent = || untagged("parent").tagged([("app", "shop")]);
    let dependent = || {
        untagged("db")
            .tagged([("app", "db")])
            .controlled_by(key("parent"), "free")
    };
    assert_eq!(to_delete(&setting.decide([parent(), dependent()])), NOTHING);
    assert_eq!(
        to_delete(&setting.decide([parent(), dependent().going()])),
        ["parent"]
    );
    let listing = [dependent().kept_because("so"), derived("disk", "db")];
    assert_eq!(to_delete(&setting.decide(listing)), NOTHING);
}

#[test]
fn stray_plumbing_takes_along_nothing_of_anothers_though_that_is_going() {
    let is_removed = |taken: Resource| {
        let mut setting = Setting::with(Options {
            remove_blockers: true,
            ..Options::default()
        });
        let pipe = untagged("pipe")
            .uses(key("subnet"))
            .takes_along(key("taken"));
        to_delete(&setting.decide([ours("subnet"), pipe, taken.going()])).contains(&"pipe")
    };
    assert!(is_removed(untagged("taken")));
    assert!(!is_removed(theirs("taken")));
}

#[test]
fn a_shared_mark_stays_at_the_far_end_of_a_chain_of_needs() {
    let decision = Setting::default().decide([
        shared("vpc").needs(key("middle")),
        untagged("middle").needs(key("key")),
        ours("key"),
    ]);
    assert_eq!(to_delete(&decision), NOTHING);
    assert!(decision.entry("vpc").disposition.is_held());
}

#[test]
fn while_a_protected_resource_is_retried_a_part_behind_its_own_barrier_stays() {
    let [phase, other] = ["phase", "other"].map(Key::barrier);
    let db = || {
        ours("db")
            .takes_along(key("part"))
            .goes_after(phase.clone())
    };
    let deleted = |part: Resource| to_delete(&retrying().decide([db(), part])).len();
    assert_eq!(deleted(derived("part", "db").goes_before(phase.clone())), 0);
    assert_eq!(deleted(derived("part", "db").goes_before(other)), 2);
    assert_eq!(deleted(derived("part", "db").goes_after(phase.clone())), 2);
}
