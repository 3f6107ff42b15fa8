//! What a pass bars until the next listing.

use super::*;

#[test]
fn what_has_outlived_a_claim_that_holds_only_while_listed_needs_a_listing() {
    let bench = Bench::new([
        ours("vm"),
        untagged("disk").derived_while([key("vm")], "attached"),
        derived("log", "vm"),
    ]);
    let mut gate = bench.gate();
    assert_eq!(
        bench.delete(&gate, "disk", 1),
        Clearance::Until(bench.at(30))
    );
    gate.gone(bench.decision.ix("vm"));
    assert_eq!(bench.delete(&gate, "disk", 1), Clearance::AfterListing);
    assert_eq!(
        bench.delete(&gate, "log", 1),
        Clearance::Until(bench.at(30))
    );
}

#[test]
fn a_stale_listing_does_not_revive_a_claim_on_what_has_been_deleted() {
    let mut setting = Setting::default();
    setting.past.deleted.push(key("vm"));
    let bench = Bench::within(
        setting,
        [untagged("disk").derived_while([key("vm")], "attached")],
    );
    assert_eq!(
        bench.delete(&bench.gate(), "disk", 1),
        Clearance::AfterListing
    );
}

#[test]
fn nothing_may_take_along_what_has_failed_or_is_found_protected() {
    let bench = Bench::new([
        ours("top").takes_along(key("group")),
        ours("group").takes_along(key("vm")).detachable(),
        ours("vm"),
        ours("other"),
    ]);
    let vm = bench.decision.ix("vm");
    let is_barred = |act: &dyn Fn(&mut Gate<'_>)| {
        let mut gate = bench.gate();
        act(&mut gate);
        assert_eq!(
            bench.delete(&gate, "other", 1),
            Clearance::Until(bench.at(30))
        );
        bench.delete(&gate, "top", 1) == Clearance::AfterListing
    };
    let error = |kind| Error::new(kind, "planted");
    let fails_while_going = |gate: &mut Gate<'_>, kind| {
        gate.going(vm);
        gate.failed(vm, &error(kind));
    };
    assert!(is_barred(&|gate| gate.failed(vm, &error(ErrorKind::Denied))));
    assert!(is_barred(&|gate| fails_while_going(
        gate,
        ErrorKind::Protected
    )));
    assert!(!is_barred(&|gate| fails_while_going(
        gate,
        ErrorKind::Stuck
    )));

    let mut gate = bench.gate();
    bench.read(
        &mut gate,
        ours("vm").obstructed(error(ErrorKind::Protected)),
        1,
    );
    assert_eq!(bench.delete(&gate, "top", 1), Clearance::AfterListing);
    assert_eq!(gate.into_contradictions().len(), 1);
}

#[test]
fn a_protection_that_a_refusal_reveals_bars_all_that_its_resource_needs() {
    let bench = Bench::new([
        ours("db").needs(key("key")).takes_along(key("part")),
        derived("part", "db").uses(key("pool")),
        ours("key").needs(key("ring")),
        ours("ring"),
        ours("pool"),
        ours("other"),
    ]);
    for (kind, is_barred) in [(ErrorKind::Protected, true), (ErrorKind::Denied, false)] {
        let mut gate = bench.gate();
        gate.failed(bench.decision.ix("db"), &Error::new(kind, "planted"));
        for id in ["key", "ring", "pool", "part"] {
            let clearance = bench.delete(&gate, id, 1);
            assert_eq!(clearance == Clearance::AfterListing, is_barred, "{id}");
        }
        assert_eq!(
            bench.delete(&gate, "other", 1),
            Clearance::Until(bench.at(30))
        );
    }
}

fn boot_disk() -> Resource {
    untagged("disk")
        .version("1")
        .derived_while([key("vm")], "it goes with it")
}

#[test]
fn what_outlives_its_claim_bars_what_it_proves_and_what_would_take_it_along() {
    let bench = Bench::new([
        ours("vm"),
        boot_disk(),
        derived("snapshot", "disk"),
        ours("group").takes_along(key("disk")),
    ]);
    let mut gate = bench.gate();
    assert!(gate.take_newly_barred().is_empty());
    gate.gone(bench.decision.ix("vm"));
    assert_eq!(
        gate.take_newly_barred(),
        ["disk", "group", "snapshot"].map(|id| bench.decision.ix(id))
    );
    assert_eq!(bench.delete(&gate, "snapshot", 1), Clearance::AfterListing);
}

#[test]
fn a_proof_of_a_passing_claim_allows_no_delete_once_its_evidence_has_gone() {
    for disk in [untagged("disk").version("1").going(), boot_disk()] {
        let mut setting = Setting::default();
        setting.decide([ours("vm"), boot_disk()]);
        setting.proofs.deleted(&ours("vm"));
        let bench = Bench::within(setting, [disk]);
        assert_eq!(to_delete(&bench.decision), ["disk"]);
        assert_eq!(
            bench.delete(&bench.gate(), "disk", 1),
            Clearance::AfterListing
        );
    }
}
