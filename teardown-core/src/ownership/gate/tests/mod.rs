mod bars;

use std::time::Duration;

use tokio::time::Instant;

use super::{Change, Clearance, FRESH_FOR, Gate, News};
use crate::{
    model::{Error, ErrorKind, Options, Owner, Resource, Selector},
    ownership::{Decision, testing::*},
};

struct Bench {
    setting: Setting,
    decision: Decision,
    listed: Instant,
}

impl Bench {
    fn new(listing: impl IntoIterator<Item = Resource>) -> Self {
        Self::within(Setting::default(), listing)
    }

    fn within(mut setting: Setting, listing: impl IntoIterator<Item = Resource>) -> Self {
        Self {
            decision: setting.decide(listing),
            setting,
            listed: Instant::now(),
        }
    }

    fn gate(&self) -> Gate<'_> {
        Gate::new(
            &self.decision,
            &self.setting.rules,
            &self.setting.kinds,
            self.listed,
        )
    }

    fn at(&self, seconds: u64) -> Instant {
        self.listed + Duration::from_secs(seconds)
    }

    fn delete(&self, gate: &Gate<'_>, id: &str, seconds: u64) -> Clearance {
        gate.check(Change::Delete(self.decision.ix(id)), self.at(seconds))
    }

    fn read(&self, gate: &mut Gate<'_>, fresh: Resource, seconds: u64) -> News {
        gate.read(self.decision.ix(fresh.key.id()), fresh, self.at(seconds))
    }

    fn after_reading(&self, ids: &[&str]) -> Clearance {
        Clearance::AfterReading(ids.iter().map(|id| self.decision.ix(id)).collect())
    }
}

#[test]
fn a_listing_and_a_reading_each_count_for_thirty_seconds() {
    let bench = Bench::new([ours("a")]);
    let mut gate = bench.gate();
    assert_eq!(bench.delete(&gate, "a", 29), Clearance::Until(bench.at(30)));
    assert_eq!(bench.delete(&gate, "a", 30), bench.after_reading(&["a"]));
    assert_eq!(bench.read(&mut gate, ours("a"), 40), News::None);
    assert_eq!(
        bench.delete(&gate, "a", 69),
        Clearance::Until(bench.at(40) + FRESH_FOR)
    );
    assert_eq!(bench.delete(&gate, "a", 70), bench.after_reading(&["a"]));
}

#[test]
fn a_delete_rests_on_all_that_it_takes_along_and_on_all_their_evidence() {
    let vm = derived("vm", "group")
        .takes_along(key("disk"))
        .takes_along(key("spared"))
        .detachable()
        .takes_along(key("leaving"));
    let disk = derived("disk", "image")
        .takes_along(key("part"))
        .detachable();
    let bench = Bench::new([
        vm,
        disk,
        ours("part"),
        kept("spared"),
        ours("leaving").going(),
        derived("group", "root"),
        ours("image"),
        ours("root"),
    ]);
    let mut gate = bench.gate();
    assert_eq!(
        bench.delete(&gate, "vm", 30),
        bench.after_reading(&["vm", "disk", "part", "group", "image", "root"])
    );
    let [vm, spared] = ["vm", "spared"].map(|id| bench.decision.ix(id));
    assert_eq!(
        gate.check(Change::Retag(vm), bench.at(30)),
        bench.after_reading(&["vm", "group", "root"])
    );
    assert_eq!(
        gate.check(
            Change::Detach {
                from: vm,
                to: spared
            },
            bench.at(30)
        ),
        bench.after_reading(&["vm", "spared", "group", "root"])
    );

    gate.gone(bench.decision.ix("part"));
    gate.going(bench.decision.ix("image"));
    assert_eq!(
        bench.delete(&gate, "disk", 30),
        bench.after_reading(&["disk"])
    );
    gate.not_going(bench.decision.ix("image"));
    assert_eq!(
        bench.delete(&gate, "disk", 30),
        bench.after_reading(&["disk", "image"])
    );
    assert_eq!(bench.delete(&gate, "part", 0), Clearance::Gone);
}

#[test]
fn a_change_that_rests_on_very_many_resources_needs_a_listing() {
    let contents = (0..300).map(|number| ours(&number.to_string()).goes_with(key("namespace")));
    let bench = Bench::new(contents.chain([ours("namespace")]));
    assert_eq!(
        bench.delete(&bench.gate(), "namespace", 30),
        Clearance::AfterListing
    );
}

#[test]
fn a_reading_that_would_change_the_decision_closes_the_gate_for_everything() {
    for (listed, fresh) in [
        (ours("a"), kept("a")),
        (ours("a"), theirs("a")),
        (ours("a"), shared("a")),
        (ours("a"), untagged("a")),
        (ours("a"), ours("a").kept_because("a convention")),
        (ours("a"), ours("a").takes_along(key("new"))),
        (ours("a"), ours("a").needed_by(key("new"))),
        (shared("a"), ours("a")),
        (derived("a", "b"), derived("a", "other")),
        (ours("a").version("1"), theirs("a").version("2")),
    ] {
        let bench = Bench::new([listed, ours("b")]);
        let mut gate = bench.gate();
        assert_ne!(
            bench.read(&mut gate, fresh.clone(), 1),
            News::None,
            "{fresh:?}"
        );
        assert_eq!(
            bench.delete(&gate, "b", 1),
            Clearance::AfterListing,
            "{fresh:?}"
        );
        assert!(gate.is_closed());
        assert_eq!(gate.into_contradictions()[0].tags, fresh.tags);
    }
}

#[test]
fn a_reading_that_changes_nothing_leaves_the_gate_open() {
    for (listed, fresh, news) in [
        (
            ours("a"),
            untagged("a").tagged([OURS[0], ("note", "new")]),
            News::None,
        ),
        (derived("a", "b"), ours("a"), News::None),
        (derived("a", "b"), untagged("a"), News::None),
        (
            ours("a").version("1"),
            ours("a").version("2"),
            News::Replaced,
        ),
    ] {
        let bench = Bench::new([listed, ours("b")]);
        let mut gate = bench.gate();
        assert_eq!(bench.read(&mut gate, fresh, 1), news);
        assert!(!gate.is_closed());
    }
}

#[test]
fn in_a_sweep_a_new_expiry_is_news() {
    let setting = Setting::with(Options {
        expiry_tags: vec!["until".into()],
        ..Options::default()
    });
    let bench = Bench::within(setting, [ours("a")]);
    assert_eq!(
        bench.read(
            &mut bench.gate(),
            untagged("a").tagged([OURS[0], ("until", "2999-01-01")]),
            1
        ),
        News::Changed
    );
}

#[test]
fn an_observation_that_leaves_the_evidence_out_makes_nothing_fresh() {
    let bench = Bench::new([derived("a", "root"), derived("b", "root"), ours("root")]);
    let mut gate = bench.gate();
    bench.read(&mut gate, ours("root"), 25);
    bench.read(&mut gate, untagged("a"), 25);
    assert_eq!(bench.delete(&gate, "a", 29), Clearance::Until(bench.at(30)));
    assert_eq!(bench.delete(&gate, "a", 30), Clearance::AfterListing);
    assert_eq!(bench.delete(&gate, "b", 30), Clearance::AfterListing);
    bench.read(&mut gate, derived("b", "root"), 31);
    assert_eq!(bench.delete(&gate, "b", 31), Clearance::Until(bench.at(55)));
    gate.unreadable(bench.decision.ix("root"));
    assert_eq!(bench.delete(&gate, "b", 31), Clearance::AfterListing);
}

#[test]
fn what_rests_on_a_proof_is_fresh_only_by_a_listing() {
    let mut setting = Setting::default();
    setting.decide([ours("pool"), derived("check", "pool")]);
    setting.proofs.deleted(&ours("pool"));
    let bench = Bench::within(setting, [untagged("check")]);
    let mut gate = bench.gate();
    assert_eq!(bench.delete(&gate, "check", 30), Clearance::AfterListing);
    bench.read(&mut gate, untagged("check"), 31);
    assert_eq!(bench.delete(&gate, "check", 31), Clearance::AfterListing);
}

#[test]
fn a_detach_counts_for_thirty_seconds_or_until_the_link_is_seen_again() {
    let attached = || ours("vm").takes_along(key("disk")).detachable();
    let bench = Bench::new([attached(), kept("disk")]);
    let mut gate = bench.gate();
    gate.detached(
        bench.decision.ix("vm"),
        bench.decision.ix("disk"),
        bench.at(20),
    );
    assert_eq!(bench.read(&mut gate, ours("vm"), 40), News::None);
    assert_eq!(
        bench.delete(&gate, "vm", 49),
        Clearance::Until(bench.at(50))
    );
    assert_eq!(bench.delete(&gate, "vm", 50), Clearance::AfterListing);
    assert_eq!(bench.read(&mut gate, attached(), 41), News::Changed);
    assert_eq!(bench.delete(&gate, "vm", 41), Clearance::AfterListing);
}

#[test]
fn a_mark_stays_on_what_cites_a_namesake_of_its_evidence() {
    let citing = shared("net").derived_from([key("vm")], "made from it");
    let bench = Bench::new([citing, ours("vm").version("1")]);
    let mut gate = bench.gate();
    let release = Change::Retag(bench.decision.ix("net"));
    assert_eq!(
        gate.check(release, bench.at(1)),
        Clearance::Until(bench.at(30))
    );
    assert_eq!(
        bench.read(&mut gate, ours("vm").version("2"), 1),
        News::Replaced
    );
    assert_eq!(gate.check(release, bench.at(1)), Clearance::AfterListing);
}

#[test]
fn what_a_refusal_says_of_a_holder_can_close_the_gate() {
    let bench = Bench::new([ours("a")]);
    for (holder, closes) in [
        (ours("a"), false),
        (untagged("unlisted"), false),
        (kept("a"), true),
        (theirs("unlisted"), true),
    ] {
        let mut gate = bench.gate();
        gate.hear(&holder);
        assert_eq!(gate.is_closed(), closes, "{holder:?}");
    }
}

#[test]
fn the_next_listing_is_held_to_an_observed_protection_if_anything_depends_on_it() {
    let bench = Bench::new([ours("db").needs(key("key")), ours("key"), ours("alone")]);
    for (id, watched) in [("db", 1), ("alone", 0)] {
        let mut gate = bench.gate();
        let fresh = ours(id).obstructed(Error::new(ErrorKind::Protected, "planted"));
        bench.read(&mut gate, fresh, 1);
        assert_eq!(gate.into_contradictions().len(), watched, "{id}");
    }
}

#[test]
fn a_namesake_is_watched_and_nothing_takes_it_along() {
    let bench = Bench::new([
        ours("group").takes_along(key("vm")),
        ours("vm").version("1"),
    ]);
    let mut gate = bench.gate();
    assert_eq!(
        bench.read(&mut gate, ours("vm").version("2"), 1),
        News::Replaced
    );
    assert_eq!(bench.delete(&gate, "group", 1), Clearance::AfterListing);
    assert_eq!(gate.into_contradictions().len(), 1);
}

#[test]
fn a_stray_goes_only_on_fresh_facts_about_what_it_holds() {
    let setting = Setting::with(Options {
        remove_blockers: true,
        ..Options::default()
    });
    let pipe = untagged("pipe").uses(key("subnet")).uses(key("vpc"));
    let bench = Bench::within(
        setting,
        [
            pipe,
            ours("subnet").uses(key("net")),
            ours("net"),
            theirs("vpc"),
        ],
    );
    let gate = bench.gate();
    assert_eq!(
        bench.delete(&gate, "pipe", 30),
        bench.after_reading(&["pipe", "subnet"])
    );
    assert_eq!(
        bench.delete(&gate, "subnet", 30),
        bench.after_reading(&["subnet"])
    );
}

#[test]
fn a_new_need_is_news_only_of_what_stays_and_so_is_another_owner() {
    let bench = Bench::new([kept("app"), ours("vm"), theirs("db"), ours("key")]);
    let news = |fresh| bench.read(&mut bench.gate(), fresh, 1);
    assert_eq!(news(kept("app").needs(key("key"))), News::Changed);
    assert_eq!(news(ours("vm").needs(key("key"))), News::None);
    assert_eq!(news(kept("app")), News::None);
    assert_eq!(news(theirs("db").named("renamed")), News::None);
    let both = untagged("db").tagged([OURS[0], THEIRS[0]]);
    assert_eq!(news(both), News::Changed);
    let another = untagged("db").tagged([("cluster/others", "owned")]);
    assert_eq!(news(another), News::Changed);
}

#[test]
fn the_provider_gets_the_newest_data_and_an_observation_without_evidence_extends_nothing() {
    let bench = Bench::new([derived("a", "root"), derived("b", "root"), ours("root")]);
    let mut gate = bench.gate();
    bench.read(&mut gate, untagged("a").with_data("new"), 29);
    let (newest, at) = gate.newest(bench.decision.ix("a"));
    assert_eq!((newest.data.as_str(), at), (Some("new"), bench.at(0)));
    assert_eq!(bench.delete(&gate, "b", 30), Clearance::AfterListing);
}

#[test]
fn a_refused_delete_does_not_revive_what_has_gone() {
    let bench = Bench::new([ours("a")]);
    let mut gate = bench.gate();
    gate.gone(bench.decision.ix("a"));
    gate.not_going(bench.decision.ix("a"));
    assert_eq!(bench.delete(&gate, "a", 1), Clearance::Gone);
}

#[test]
fn passing_from_one_selected_owner_to_another_is_news() {
    let owners = [Owner::new("us").tags(OURS), Owner::new("them").tags(THEIRS)];
    let setting = Setting::selecting(Selector::new(owners), Options::default());
    let role = || untagged("us-role").named_after("us", "-role");
    let bench = Bench::within(setting, [ours("vm"), role()]);
    let news = |fresh| bench.read(&mut bench.gate(), fresh, 1);
    assert_eq!(news(theirs("vm")), News::Changed);
    assert_eq!(news(role().tagged(OURS)), News::None);
}

#[test]
fn a_claim_to_be_part_of_a_target_is_fresh_only_if_an_observation_repeats_it() {
    let part = |id| untagged(id).part_of_named(key("target"), "left behind");
    let selector = Owner::new("us").resource(key("target")).into();
    let setting = Setting::selecting(selector, Options::default());
    let bench = Bench::within(setting, [part("a"), part("b"), untagged("target")]);
    let mut gate = bench.gate();
    bench.read(&mut gate, part("a"), 40);
    assert_eq!(bench.delete(&gate, "a", 40), Clearance::Until(bench.at(70)));
    bench.read(&mut gate, untagged("a"), 41);
    assert_eq!(bench.delete(&gate, "a", 41), Clearance::AfterListing);
    assert_eq!(bench.delete(&gate, "b", 41), Clearance::AfterListing);
    assert_eq!(
        bench.delete(&gate, "target", 41),
        bench.after_reading(&["target"])
    );
}

#[test]
fn a_new_need_of_what_is_protected_is_news() {
    let bench = Bench::new([ours("db"), ours("key")]);
    let news = |kind| {
        let fresh = ours("db")
            .needs(key("key"))
            .obstructed(Error::new(kind, "planted"));
        bench.read(&mut bench.gate(), fresh, 1)
    };
    assert_eq!(news(ErrorKind::Protected), News::Changed);
    assert_eq!(news(ErrorKind::Denied), News::None);
}
