use crate::{
    model::{Mark, Options, Owner, OwnerIx, Tags},
    ownership::{Rules, testing::*},
};

#[test]
fn a_mark_that_other_tags_narrow_gives_no_right_to_its_names_or_shared_marks() {
    let narrowed = [OURS[0], ("team", "red")];
    let selector = Owner::new("part").tags(narrowed).into();
    let decision = Setting::selecting(selector, Options::default()).decide([
        untagged("chosen").tagged(narrowed),
        ours("other"),
        shared("network"),
        untagged("us-role").named_after("us", "-role"),
    ]);
    assert_eq!(to_delete(&decision), ["chosen"]);
    assert_eq!(decision.relevant().count(), 1);
}

#[test]
fn a_mark_that_is_a_whole_term_names_its_owner_whatever_the_owners_id() {
    let selector = Owner::new("by-tag").tags(OURS).into();
    let role = untagged("us-role").named_after("us", "-role");
    let decision = Setting::selecting(selector, Options::default()).decide([role]);
    assert_eq!(to_delete(&decision), ["us-role"]);
}

#[test]
fn a_provider_is_told_to_list_what_is_ours_or_shared_and_in_a_census_all_that_is_marked() {
    let rules = Setting::default().rules;
    let candidates = [OURS, SHARED, THEIRS, [("team", "red")]].map(Tags::from);
    assert!(!rules.is_census());
    assert_eq!(
        candidates.each_ref().map(|it| rules.selects(it)),
        [true, true, false, false]
    );

    let census = rules.looking_for_owners(vec![Mark::key_prefix("cluster/")]);
    assert!(census.is_census());
    assert_eq!(
        candidates.each_ref().map(|it| census.selects(it)),
        [true, false, true, false]
    );
}

#[test]
fn the_claimants_are_the_selected_owners_that_the_marks_name() {
    let rules = Setting::default().rules;
    let both = Tags::from([SHARED[0], THEIRS[0]]);
    assert_eq!(rules.claimants(&both), [OwnerIx::new(0)].into());
    assert!(rules.claimants(&THEIRS.into()).is_empty());
}

fn with_every_sort_of_mark() -> Setting {
    let marks = vec![
        Mark::key_prefix("cluster/"),
        Mark::key_prefix("maker/").of_creator(),
        Mark::value_of("controller").of_controller(),
    ];
    Setting {
        rules: Rules::new(
            Owner::marked("us", &marks).into(),
            marks,
            Default::default(),
        ),
        ..Setting::default()
    }
}

#[test]
fn only_the_creators_owned_beats_the_same_owners_shared() {
    let marked = |id, other| untagged(id).tagged([SHARED[0], other]);
    let decision = with_every_sort_of_mark().decide([
        marked("made", ("maker/us", "owned")),
        marked("theirs", ("maker/them", "owned")),
        marked("controlled", ("controller", "us")),
        untagged("lent").tagged([OURS[0], ("maker/us", "shared")]),
    ]);
    assert_eq!(to_delete(&decision), ["made"]);
}

#[test]
fn a_mark_of_ours_beside_one_with_an_unknown_value_is_held() {
    // The second mark's key is in the one selector, and not in the other.
    let marks = vec![Mark::key_prefix("cluster/"), Mark::key_prefix("maker/")];
    let narrow = Setting {
        rules: Rules::new(
            Owner::new("us").tags(OURS).into(),
            marks,
            Default::default(),
        ),
        ..Setting::default()
    };
    for mut setting in [with_every_sort_of_mark(), narrow] {
        let unknown = ("maker/us", "true");
        let decision = setting.decide([
            untagged("owned").tagged([OURS[0], unknown]),
            untagged("shared").tagged([SHARED[0], unknown]),
        ]);
        assert!(
            ["owned", "shared"]
                .iter()
                .all(|id| decision.entry(id).disposition.is_held())
        );
    }
}
