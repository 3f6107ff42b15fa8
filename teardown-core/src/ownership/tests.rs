use super::{Disposition, testing::*};
use crate::model::{Cause, Error, ErrorKind, Gap, Options, Owner, Relation, Resource, Selector};

const NOTHING: [&str; 0] = [];

fn error(kind: ErrorKind) -> Error {
    Error::new(kind, "planted")
}

#[test]
fn the_example_of_the_module() {
    let mut setting = Setting::with(Options {
        keeps: vec!["thing/app".parse().unwrap()],
        ..Options::default()
    });
    let decision = setting.decide([
        ours("app").uses(key("db")),
        ours("db").takes_along(key("data")),
        derived("data", "db"),
        ours("cache"),
    ]);
    assert_eq!(to_delete(&decision), ["cache"]);
    assert_eq!(decision.entry("data").disposition, Disposition::Keep);
    assert_eq!(
        decision.entry("data").held_by,
        Some((decision.ix("db"), Relation::GoesWith))
    );
}

#[test]
fn a_claim_needs_all_of_its_evidence_to_be_ours() {
    let both = |id, other| untagged(id).derived_from([key("a"), key(other)], "both");
    let listing = [
        both("of-derived", "b"),
        both("of-theirs", "theirs"),
        both("of-nobodys", "nobodys"),
        both("of-shared", "shared"),
        both("of-unlisted", "unlisted"),
        untagged("of-nothing").derived_from([], "none"),
        untagged("of-two-late").derived_from([key("b"), key("nobodys")], "both"),
        derived("b", "a"),
        ours("a"),
        theirs("theirs"),
        untagged("nobodys"),
        shared("shared"),
    ];
    assert_eq!(deleted_of(listing), ["of-derived", "b", "a"]);
}

#[test]
fn evidence_that_this_run_deleted_still_counts() {
    let mut setting = Setting::default();
    setting.past.deleted.push(key("image"));
    assert_eq!(
        to_delete(&setting.decide([derived("snapshot", "image")])),
        ["snapshot"]
    );
}

#[test]
fn what_was_released_is_foreign_unless_it_has_been_marked_since() {
    let mut setting = Setting::default();
    setting.past.released = vec![key("a"), key("b")];
    assert_eq!(
        to_delete(&setting.decide([derived("a", "c"), ours("b"), ours("c")])),
        ["b", "c"]
    );
}

#[test]
fn a_kept_derived_resource_proves_nothing_about_others() {
    let kept_snapshot = derived("snapshot", "image").kept_because("a convention");
    assert_eq!(
        deleted_of([ours("image"), kept_snapshot, derived("copy", "snapshot")]),
        ["image"]
    );
}

#[test]
fn a_resource_that_loses_its_tags_while_we_delete_it_is_awaited() {
    let mut setting = Setting::default();
    setting.past.deleting = vec![key("going"), key("back"), key("theirs")];
    let decision = setting.decide([
        untagged("going").going(),
        untagged("back"),
        theirs("theirs").going(),
        untagged("other").going(),
    ]);
    let dispositions: Vec<_> = decision
        .entries
        .iter()
        .map(|it| it.disposition.clone())
        .collect();
    assert_eq!(
        dispositions,
        [
            Disposition::Await,
            Disposition::Ignore,
            Disposition::Ignore,
            Disposition::Ignore
        ]
    );
}

#[test]
fn a_name_is_too_weak_to_contest_anothers_mark() {
    let decision = Setting::default().decide([
        theirs("us-role").named_after("us", "-role"),
        untagged("them-role").named_after("them", "-role"),
    ]);
    assert_eq!(decision.relevant().count(), 0);
}

#[test]
fn a_named_target_is_ours_with_its_parts_and_its_alias() {
    let mut setting = Setting::selecting(
        Owner::new("us").resource(key("target")).into(),
        Options::default(),
    );
    let listing = [
        untagged("alias").named_as(key("target")),
        untagged("part").part_of_named(key("target"), "left behind"),
        untagged("other-alias").named_as(key("other")),
        untagged("other-part").part_of_named(key("other"), "left behind"),
        untagged("stranger")
            .named_as(key("target"))
            .foreign_because("it says so"),
    ];
    assert_eq!(to_delete(&setting.decide(listing)), ["alias", "part"]);
}

#[test]
fn what_one_selected_owner_lends_to_another_is_its_own() {
    let selector = Selector::new([Owner::new("us").tags(OURS), Owner::new("them").tags(THEIRS)]);
    let lent = untagged("lent").tagged([("cluster/them", "owned"), ("cluster/us", "shared")]);
    assert_eq!(
        to_delete(&Setting::selecting(selector, Options::default()).decide([lent])),
        ["lent"]
    );
}

#[test]
fn a_skipped_kind_is_kept() {
    let mut setting = Setting::with(Options {
        skipped_kinds: vec!["plumb*".into()],
        ..Options::default()
    });
    assert_eq!(
        to_delete(&setting.decide([ours("pipe").uses(key("a")), ours("a"), ours("b")])),
        ["b"]
    );
}

#[test]
fn what_stays_keeps_what_it_needs_and_only_our_own_keep_is_clean() {
    let unselected = untagged("holder").kept_because("a convention");
    for (holder, disposition) in [
        (kept("holder"), Disposition::Keep),
        (theirs("holder"), Disposition::Hold(Cause::Another)),
        (shared("holder"), Disposition::Hold(Cause::Another)),
        (unselected, Disposition::Hold(Cause::Another)),
    ] {
        let decision = Setting::default().decide([
            holder.needs(key("stray")),
            untagged("stray").uses(key("a")),
            ours("a").needs(key("b")),
            ours("b"),
        ]);
        assert_eq!(decision.entry("b").disposition, disposition);
    }
}

#[test]
fn a_shared_resource_is_released_though_something_kept_uses_it_and_its_entries_go() {
    let entry = untagged("record").entry_in_shared(key("zone"), "ours");
    let decision = Setting::default().decide([
        kept("vm").uses(key("zone")),
        shared("zone")
            .takes_along(key("record"))
            .needs(key("other")),
        entry,
    ]);
    assert_eq!(decision.entry("zone").disposition, Disposition::Release);
    assert_eq!(to_delete(&decision), ["record"]);
}

#[test]
fn what_stays_keeps_its_derived_parts_but_not_its_owned_contents() {
    let parent = kept("parent")
        .takes_along(key("part"))
        .takes_along(key("owned"));
    assert_eq!(
        deleted_of([
            parent,
            derived("part", "other"),
            ours("owned"),
            ours("other")
        ]),
        ["owned", "other"]
    );
}

#[test]
fn a_container_that_stays_only_for_its_contents_lets_the_others_go_first() {
    let content = |id| derived(id, "namespace").goes_with(key("namespace"));
    let listing = || {
        [
            ours("namespace").uses(key("quota")),
            ours("quota"),
            kept("secret").goes_with(key("namespace")),
            content("pod").goes_before(key("namespace")),
            content("part"),
        ]
    };
    assert_eq!(deleted_of(listing()), ["pod"]);
    for user in [kept("user"), theirs("user")] {
        assert_eq!(
            deleted_of(listing().into_iter().chain([
                user.uses(key("middle")),
                untagged("middle").uses(key("namespace"))
            ])),
            NOTHING
        );
    }
}

#[test]
fn a_protected_resource_stays_whole_and_one_that_is_merely_denied_does_not() {
    for (kind, deleted) in [
        (ErrorKind::Protected, &[][..]),
        (ErrorKind::Denied, &["key"]),
    ] {
        let database = || ours("database").needs(key("key"));
        assert_eq!(
            deleted_of([database().obstructed(error(kind)), ours("key")]),
            deleted
        );
        let mut setting = Setting::default();
        setting.past.failures.insert(key("database"), error(kind));
        assert_eq!(
            to_delete(&setting.decide([database(), ours("key")])),
            deleted
        );
    }
}

#[test]
fn an_obstacle_is_passed_only_with_its_remedy() {
    let guarded = |resource: Resource, remedy| {
        resource.obstructed(error(ErrorKind::Protected).with_remedy(remedy))
    };
    let mut setting = Setting::with(Options {
        allowed: vec!["lift".into()],
        ..Options::default()
    });
    let unsupported = shared("unsupported").obstructed(error(ErrorKind::Unsupported));
    let decision = setting.decide([
        guarded(ours("a"), "lift"),
        guarded(ours("b"), "other"),
        guarded(shared("c"), "other"),
        unsupported,
    ]);
    assert_eq!(to_delete(&decision), ["a"]);
    assert_eq!(decision.entry("c").disposition, Disposition::Release);
    assert_eq!(
        decision.entry("unsupported").disposition,
        Disposition::Hold(Cause::Obstacle)
    );
}

#[test]
fn a_gap_holds_only_the_changes_that_it_could_have_vetoed() {
    let mut setting = removing_blockers();
    setting
        .gaps
        .push(Gap::new("hidden", error(ErrorKind::Denied)).holding_only(["plumbing"]));
    let decision = setting.decide([
        ours("pipe-ours"),
        shared("pipe-shared"),
        untagged("pipe-stray").uses(key("a")),
        ours("a"),
    ]);
    assert_eq!(to_delete(&decision), ["a"]);
    assert_eq!(
        decision.entry("pipe-shared").disposition,
        Disposition::Hold(Cause::Gap(0))
    );
}

#[test]
fn the_caller_stays() {
    let mut setting = Setting {
        caller: vec![key("user")],
        ..Setting::default()
    };
    let decision = setting.decide([ours("user").needs(key("policy")), ours("policy")]);
    assert_eq!(
        decision.entry("user").disposition,
        Disposition::Hold(Cause::Caller)
    );
    assert_eq!(to_delete(&decision), NOTHING);
}

#[test]
fn a_taker_goes_only_if_all_that_it_takes_along_goes_or_can_be_detached() {
    let stuck = |kind| ours("it").going().obstructed(error(kind));
    for (taken, is_detachable, goes) in [
        (untagged("it"), false, false),
        (untagged("it"), true, true),
        (kept("it"), true, true),
        (theirs("it"), false, false),
        (untagged("it").tagged([OURS[0], THEIRS[0]]), true, true),
        (ours("it").obstructed(error(ErrorKind::Denied)), true, false),
        (stuck(ErrorKind::Stuck), false, true),
        (stuck(ErrorKind::Protected), false, false),
    ] {
        let taker = ours("taker").takes_along(key("it"));
        let taker = if is_detachable {
            taker.detachable()
        } else {
            taker
        };
        let deleted = deleted_of([ours("top").takes_along(key("taker")), taker, taken.clone()]);
        assert_eq!(
            deleted,
            if goes { &["top", "taker"][..] } else { &[] },
            "{taken:?}"
        );
    }
}

#[test]
fn a_shared_mark_stays_while_it_protects_anything() {
    let is_released = |others: Vec<Resource>, marked: Resource| {
        let decision = Setting::default().decide(others.into_iter().chain([marked.tagged(SHARED)]));
        decision.entry("us-x").disposition == Disposition::Release
    };
    assert!(!is_released(
        vec![],
        untagged("us-x").named_after("us", "-x")
    ));
    assert!(!is_released(vec![kept("image")], derived("us-x", "image")));
    assert!(!is_released(
        vec![ours("image").obstructed(error(ErrorKind::Denied))],
        derived("us-x", "image")
    ));
    assert!(!is_released(
        vec![ours("subnet")],
        untagged("us-x").uses(key("subnet"))
    ));
    assert!(!is_released(
        vec![ours("subnet"), untagged("nat").uses(key("subnet"))],
        untagged("us-x").needs(key("nat"))
    ));
    assert!(!is_released(
        vec![ours("vpc").takes_along(key("us-x"))],
        untagged("us-x")
    ));
    let unsupported = shared("zone").obstructed(error(ErrorKind::Unsupported));
    assert!(!is_released(
        vec![unsupported],
        untagged("us-x").entry_in_shared(key("zone"), "ours")
    ));
    assert!(is_released(vec![ours("image")], derived("us-x", "image")));
    assert!(is_released(vec![theirs("image")], derived("us-x", "image")));
    assert!(is_released(
        vec![untagged("image").kept_because("a convention")],
        derived("us-x", "image")
    ));
}

#[test]
fn a_remedy_frees_a_controlled_dependent_but_never_anothers() {
    let selector = || Selector::from(Owner::new("shop").tags([("app", "shop")]));
    let dependent = |id, tags: &[(&str, &str)]| {
        derived(id, "parent")
            .tagged(tags.iter().copied().collect::<crate::model::Tags>())
            .controlled_by(key("parent"), "free")
    };
    let listing = || {
        [
            untagged("parent").tagged([("app", "shop")]),
            dependent("db", &[("app", "db")]),
            derived("disk", "db"),
            dependent("marked", &[("app", "db"), THEIRS[0]]),
            derived("unrelated", "parent")
                .tagged([("app", "db")])
                .controlled_by(key("other"), "free"),
        ]
    };
    assert_eq!(
        to_delete(&Setting::selecting(selector(), Options::default()).decide(listing())),
        NOTHING
    );
    let allowing = Options {
        allowed: vec!["free".into()],
        ..Options::default()
    };
    assert_eq!(
        to_delete(&Setting::selecting(selector(), allowing).decide(listing())),
        ["parent", "db", "disk"]
    );
}

#[test]
fn what_is_shared_is_no_evidence_though_something_of_ours_controls_it() {
    let controlled = shared("zone").controlled_by(key("parent"), "free");
    let decision = Setting::default().decide([controlled, derived("record", "zone")]);
    assert_eq!(to_delete(&decision), NOTHING);
}

#[test]
fn each_piece_of_evidence_is_found_by_its_own_key() {
    let copy = untagged("copy").derived_from([key("a"), key("b")], "a copy of both");
    let decision = Setting::default().decide([ours("a"), ours("b"), copy]);
    let copy = decision.find(&key("copy")).unwrap();
    for evidence in [key("a"), key("b")] {
        let found = decision.find_evidence(copy, &evidence).unwrap();
        assert_eq!(decision.entries[found].resource.key, evidence);
    }
}
