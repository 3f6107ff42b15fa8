use crate::{
    model::{Cause, Error, ErrorKind, Removal, Resource, Verdict},
    ownership::{Disposition, testing::*},
};

#[test]
fn blockers_are_named_along_their_whole_chain() {
    let decision = Setting::default().decide([
        ours("network"),
        untagged("pipe").uses(key("network")),
        theirs("vm").uses(key("pipe")),
        untagged("leaving").going().uses(key("network")),
        untagged("unrelated"),
    ]);
    assert_eq!(
        decision.entry("pipe").disposition,
        Disposition::blocker(Cause::NoProof(Removal::NotRequested))
    );
    assert_eq!(
        decision.entry("vm").disposition,
        Disposition::blocker(Cause::Another)
    );
    assert_eq!(decision.entry("leaving").disposition, Disposition::Await);
    assert!(decision.entry("pipe").is(Verdict::Stray));
    assert_eq!(decision.entry("unrelated").disposition, Disposition::Ignore);
}

#[test]
fn only_harmless_plumbing_that_frees_something_is_removed() {
    let is_removed = |pipe: Resource, others: Vec<Resource>| {
        let listing = [ours("network"), pipe.uses(key("network"))]
            .into_iter()
            .chain(others);
        removing_blockers()
            .decide(listing)
            .entry("pipe")
            .disposition
            == Disposition::Delete
    };
    assert!(is_removed(untagged("pipe"), vec![]));
    assert!(is_removed(
        untagged("pipe"),
        vec![untagged("pipe-2").uses(key("pipe"))]
    ));
    assert!(is_removed(
        untagged("pipe").takes_along(key("a")),
        vec![ours("a")]
    ));
    assert!(!is_removed(theirs("pipe"), vec![]));
    assert!(!is_removed(untagged("pipe").going(), vec![]));
    assert!(!is_removed(
        untagged("pipe").obstructed(Error::new(ErrorKind::Protected, "planted")),
        vec![]
    ));
    assert!(!is_removed(
        untagged("pipe").takes_along(key("a")),
        vec![untagged("a")]
    ));
    assert!(!is_removed(
        untagged("pipe"),
        vec![untagged("disk").uses(key("network"))]
    ));
    assert!(!is_removed(
        untagged("pipe"),
        vec![untagged("vm").uses(key("pipe"))]
    ));
    assert!(!is_removed(
        untagged("pipe"),
        vec![theirs("vm").needs(key("pipe"))]
    ));
    assert!(!is_removed(
        untagged("pipe"),
        vec![
            ours("other"),
            untagged("vm").uses(key("other")).needs(key("pipe"))
        ]
    ));
    assert_eq!(
        to_delete(
            &removing_blockers().decide([ours("network"), untagged("disk").uses(key("network"))])
        ),
        ["network"]
    );
    assert_eq!(
        deleted_of([ours("network"), untagged("pipe").uses(key("network"))]),
        ["network"]
    );
}

#[test]
fn the_strays_between_something_kept_and_its_needs_are_shown_as_kept() {
    let decision = Setting::default().decide([
        kept("app").needs(key("stray")),
        untagged("stray").needs(key("key")),
        ours("key"),
        untagged("unrelated"),
    ]);
    assert_eq!(decision.entry("stray").disposition, Disposition::Keep);
    assert!(!decision.entry("stray").disposition.is_due());
    assert_eq!(decision.relevant().count(), 3);
}

#[test]
fn all_that_a_held_resource_would_take_along_is_named_unless_it_can_be_detached() {
    let taker = ours("taker")
        .takes_along(key("a"))
        .takes_along(key("b"))
        .takes_along(key("loose"))
        .detachable();
    let decision =
        Setting::default().decide([taker, untagged("a"), untagged("b"), untagged("loose")]);
    let named: Vec<_> = decision
        .relevant()
        .map(|(_, it)| it.resource.key.id())
        .collect();
    assert_eq!(named, ["taker", "a", "b"]);
}

#[test]
fn a_lookalike_is_named_unless_it_has_a_verdict() {
    let resources = [untagged("like"), ours("ours")].map(|it| it.resembles_ours("its name"));
    let decision = Setting::default().decide(resources);
    assert_eq!(
        Vec::from_iter(decision.lookalikes()),
        [(&key("like"), "its name")]
    );
}
