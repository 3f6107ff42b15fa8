mod stored;

use std::sync::Arc;

use super::{Proofs, Unlisted};
use crate::{
    model::{Cause, Doubt, Error, ErrorKind, Gap, Listing, Options, OwnerIx, ProofLine, Resource},
    ownership::{Disposition, testing::*},
};

fn pool() -> Resource {
    ours("pool").version("1")
}

fn check() -> Resource {
    untagged("check").version("1")
}

fn citing(resource: Resource, evidence: &str) -> Resource {
    resource.derived_from([key(evidence)], "it says so")
}

/// `check` has been proven by `pool`.
fn proven() -> Setting {
    let mut setting = Setting::default();
    setting.proofs.begin_storing();
    setting.decide([pool(), citing(check(), "pool")]);
    setting
}

fn proven_and_evidence_deleted() -> Setting {
    let mut setting = proven();
    setting.proofs.deleted(&pool());
    setting
}

/// A later run, which has only what `earlier` stored.
fn reloaded(mut earlier: Setting) -> Setting {
    loaded(
        earlier
            .proofs
            .take_lines()
            .into_iter()
            .map(|(_, line)| line)
            .collect(),
        Options::default(),
    )
}

fn loaded(lines: Vec<ProofLine>, options: Options) -> Setting {
    let mut later = Setting::with(options);
    later.proofs.load(OwnerIx::new(0), lines, &later.rules);
    later
}

/// What becomes of `check`. It must be the same in this run and, from the stored lines, in a later one.
#[track_caller]
fn fate(setting: impl Fn() -> Setting, listing: &[Resource]) -> Disposition {
    let [now, later] = [setting(), reloaded(setting())].map(|mut it| {
        it.decide(listing.to_vec())
            .entry("check")
            .disposition
            .clone()
    });
    assert_eq!(now, later);
    now
}

fn in_doubt(doubt: Doubt) -> Disposition {
    Disposition::Hold(Cause::Unconfirmed(Arc::new(doubt)))
}

fn unlisted(setting: &Setting, listing: Vec<Resource>) -> Vec<String> {
    let listing = Listing::of(listing.into_iter().map(Arc::new).collect());
    let name = |it| match it {
        Unlisted::Derived(it) => format!("derived {}", it.key.id()),
        Unlisted::Evidence(it) => format!("evidence {}", it.key.id()),
    };
    setting
        .proofs
        .unlisted(&listing, &setting.rules)
        .map(name)
        .collect()
}

#[test]
fn each_cell_of_the_table() {
    let cited = || citing(check(), "pool");
    let disowned = || pool().tagged(THEIRS);
    let namesake = || pool().version("2");
    assert_eq!(fate(proven, &[pool(), cited()]), Disposition::Delete);
    assert_eq!(fate(proven, &[pool(), check()]), Disposition::Ignore);
    assert_eq!(
        fate(proven, &[pool().going(), check()]),
        Disposition::Delete
    );
    assert_eq!(fate(proven, &[disowned(), cited()]), Disposition::Ignore);
    assert_eq!(
        fate(proven, &[disowned().going(), check()]),
        Disposition::Ignore
    );
    assert_eq!(
        fate(proven, &[pool().tagged(SHARED), cited()]),
        Disposition::Ignore
    );
    assert_eq!(fate(proven, &[namesake(), cited()]), Disposition::Delete);
    assert_eq!(
        fate(proven, &[namesake().tagged(THEIRS), cited()]),
        Disposition::Ignore
    );
    assert_eq!(
        fate(proven, &[namesake(), check()]),
        in_doubt(Doubt::EvidenceReplaced(key("pool")))
    );
    assert_eq!(
        fate(proven_and_evidence_deleted, &[cited()]),
        Disposition::Delete
    );
    assert_eq!(
        fate(proven_and_evidence_deleted, &[check()]),
        Disposition::Delete
    );
    assert_eq!(
        fate(proven, &[check()]),
        in_doubt(Doubt::EvidenceUnlisted(key("pool")))
    );
}

#[test]
fn a_proof_covers_no_namesake_and_nothing_that_cites_a_stranger() {
    let gone = proven_and_evidence_deleted;
    assert_eq!(fate(gone, &[check().version("2")]), Disposition::Ignore);
    assert_eq!(
        fate(gone, &[citing(check(), "other"), theirs("other")]),
        Disposition::Ignore
    );
    assert_eq!(
        fate(gone, &[citing(check(), "other"), untagged("other")]),
        Disposition::Ignore
    );
    assert_eq!(
        fate(gone, &[citing(check(), "unlisted")]),
        Disposition::Ignore
    );
    assert_eq!(fate(gone, &[check().named("renamed")]), Disposition::Delete);
}

#[test]
fn without_incarnations_any_change_is_a_doubt_and_what_has_the_name_of_gone_evidence_is_a_namesake()
{
    let gone = || {
        let mut setting = Setting::default();
        setting.proofs.begin_storing();
        setting.decide([ours("pool"), derived("check", "pool")]);
        setting.proofs.deleted(&ours("pool"));
        setting
    };
    assert_eq!(fate(gone, &[untagged("check")]), Disposition::Delete);
    assert_eq!(
        fate(gone, &[check().named("renamed")]),
        in_doubt(Doubt::Changed)
    );
    assert_eq!(
        fate(gone, &[untagged("check"), ours("pool")]),
        in_doubt(Doubt::EvidenceReplaced(key("pool")))
    );
}

#[test]
fn a_claim_that_holds_only_while_listed_ends_with_its_listing() {
    let gone = || {
        let mut setting = Setting::default();
        setting.proofs.begin_storing();
        setting.decide([pool(), check().derived_while([key("pool")], "attached")]);
        setting.proofs.deleted(&pool());
        assert!(!setting.proofs.is_only_witness_for(&key("check"), |_| false));
        setting
    };
    assert_eq!(fate(gone, &[check()]), Disposition::Ignore);
}

#[test]
fn of_two_claims_the_lasting_one_is_proven() {
    let gone = || {
        let mut setting = Setting::default();
        setting.proofs.begin_storing();
        let both = citing(
            citing(check(), "theirs").derived_while([key("pool")], "attached"),
            "pool",
        );
        setting.decide([pool(), theirs("theirs"), both]);
        setting.proofs.deleted(&pool());
        setting
    };
    assert_eq!(fate(gone, &[check()]), Disposition::Delete);
}

#[test]
fn a_refuted_proof_does_not_return_when_its_evidence_goes() {
    let refuted = || {
        let mut setting = proven();
        setting.decide([pool(), check()]);
        setting.proofs.deleted(&pool());
        setting
    };
    assert_eq!(fate(refuted, &[check()]), Disposition::Ignore);
}

#[test]
fn a_doubt_about_a_namesake_outlasts_it_until_a_fresh_claim() {
    let doubted = || {
        let mut setting = proven_and_evidence_deleted();
        setting.decide([pool().version("2"), check()]);
        setting
    };
    assert_eq!(fate(doubted, &[check()]), in_doubt(Doubt::Earlier));
    let renewed = || {
        let mut setting = doubted();
        setting.decide([pool().version("2"), citing(check(), "pool")]);
        setting.proofs.deleted(&pool().version("2"));
        setting
    };
    assert_eq!(fate(renewed, &[check()]), Disposition::Delete);
}

#[test]
fn what_rests_on_a_doubt_is_in_doubt() {
    let decision = proven().decide([check(), derived("alarm", "check")]);
    assert_eq!(
        decision.entry("alarm").disposition,
        in_doubt(Doubt::EvidenceUnconfirmed(key("check")))
    );
}

#[test]
fn an_incomplete_listing_neither_confirms_nor_withdraws() {
    let mut setting = proven();
    setting
        .gaps
        .push(Gap::new("other", Error::new(ErrorKind::Denied, "no")).holding_only(["other"]));
    assert_eq!(
        setting.decide([pool(), check()]).entry("check").disposition,
        in_doubt(Doubt::ListingIncomplete)
    );
}

#[test]
fn unlisted_evidence_counts_only_once_it_is_seen_to_be_gone() {
    let after = |observe: &dyn Fn(&mut Setting)| {
        let mut setting = proven();
        observe(&mut setting);
        setting.decide([check()]).entry("check").disposition.clone()
    };
    let present = |fresh: Resource| after(&|it| it.proofs.observed_evidence(&fresh, &it.rules));
    let unknown = in_doubt(Doubt::EvidenceUnlisted(key("pool")));
    assert_eq!(
        after(&|it| it.proofs.observed_gone(&pool())),
        Disposition::Delete
    );
    assert_eq!(
        after(&|it| it.proofs.observed_gone(&pool().version("2"))),
        unknown
    );
    assert_eq!(present(pool()), unknown);
    assert_eq!(present(pool().tagged(KEPT)), Disposition::Ignore);
    assert_eq!(present(untagged("pool").version("1")), Disposition::Ignore);
    assert_eq!(
        present(pool().version("2")),
        in_doubt(Doubt::EvidenceReplaced(key("pool")))
    );
}

#[test]
fn what_cannot_be_observed_is_in_doubt() {
    let mut setting = proven_and_evidence_deleted();
    setting.proofs.cannot_observe(&key("check"));
    assert_eq!(
        setting.decide([check()]).entry("check").disposition,
        in_doubt(Doubt::Unobservable)
    );
}

#[test]
fn what_a_listing_omits_is_asked_about_until_it_is_seen_to_be_gone() {
    let mut setting = proven();
    assert!(unlisted(&setting, vec![pool(), check()]).is_empty());
    assert_eq!(
        unlisted(&reloaded(proven()), vec![]),
        ["derived check", "evidence pool"]
    );
    assert!(!setting.proofs.is_only_witness_for(&key("check"), |_| false));
    setting.proofs.deleted(&pool());
    assert!(setting.proofs.is_only_witness_for(&key("check"), |_| false));
    setting.proofs.deleted(&check());
    assert_eq!(unlisted(&setting, vec![]), ["derived check"]);
    assert_eq!(
        setting.proofs.owners().into_iter().collect::<Vec<_>>(),
        [OwnerIx::new(0)]
    );
    setting.proofs.observed_gone(&check());
    assert!(setting.proofs.owners().is_empty());
    assert!(reloaded(setting).proofs.owners().is_empty());
}

#[test]
fn a_deleted_resource_without_an_incarnation_leaves_no_proof_for_its_namesake() {
    let deleted = || {
        let mut setting = Setting::default();
        setting.proofs.begin_storing();
        setting.decide([ours("pool"), derived("check", "pool")]);
        setting.proofs.deleted(&ours("pool"));
        setting.proofs.deleted(&untagged("check"));
        setting
    };
    assert_eq!(fate(deleted, &[untagged("check")]), Disposition::Ignore);
}

#[test]
fn what_was_kept_in_an_earlier_run_is_not_deleted_by_its_proof() {
    let kept_check = || check().kept_because("a convention");
    let was_kept = || {
        let mut setting = Setting::default();
        setting.proofs.begin_storing();
        setting.decide([pool(), citing(kept_check(), "pool")]);
        setting.proofs.deleted(&pool());
        setting
    };
    assert_eq!(fate(was_kept, &[kept_check()]), Disposition::Keep);
    assert_eq!(
        reloaded(was_kept())
            .decide([check()])
            .entry("check")
            .disposition,
        Disposition::Ignore
    );
}

#[test]
fn evidence_of_a_skipped_kind_proves_nothing_and_its_proof_is_kept_for_later() {
    let lines = vec![
        ProofLine::Evidence(ours("pipe").into()),
        ProofLine::Derived(citing(check(), "pipe").into()),
    ];
    let mut setting = loaded(
        lines,
        Options {
            skipped_kinds: vec!["plumbing".into()],
            ..Options::default()
        },
    );
    assert!(unlisted(&setting, vec![check()]).is_empty());
    assert_eq!(
        setting.decide([check()]).entry("check").disposition,
        Disposition::Ignore
    );
    assert!(setting.proofs.notes()[0].contains("is skipped"));
    assert!(!setting.proofs.owners().is_empty());
}

/// Version 0.1 stored every claim and all that they cite, whether they held or not.
#[test]
fn a_doubt_keeps_its_proof_and_ends_when_the_evidence_is_seen_to_be_gone() {
    let mut setting = proven();
    assert!(to_delete(&setting.decide([check()])).is_empty());
    setting.proofs.observed_gone(&pool());
    assert_eq!(to_delete(&setting.decide([check()])), ["check"]);
}

#[test]
fn only_evidence_that_went_is_asked_about_when_it_is_listed_again() {
    assert_eq!(proven().proofs.gone_evidence().count(), 0);
    let setting = proven_and_evidence_deleted();
    assert!(setting.proofs.gone_evidence().eq([&key("pool")]));
}

#[test]
fn a_new_claim_on_gone_evidence_does_not_borrow_the_old_claims_evidence() {
    let mut setting = proven();
    setting.past.deleted.push(key("other"));
    setting.decide([pool(), citing(check(), "other")]);
    assert!(setting.proofs.gone_evidence().eq([&key("other")]));

    let mut setting = proven_and_evidence_deleted();
    setting.past.deleted.extend([key("pool"), key("other")]);
    setting.decide([citing(check(), "other")]);
    assert!(setting.proofs.gone_evidence().eq([&key("other")]));
}

#[test]
fn beside_a_gap_a_proof_is_refuted_only_by_evidence_that_is_anothers() {
    let is_named_later = |evidence: Resource| {
        let mut setting = proven();
        setting
            .gaps
            .push(Gap::new("other", Error::new(ErrorKind::Denied, "planted")));
        setting.decide([evidence.version("1"), citing(check(), "pool")]);
        setting.gaps.clear();
        setting.proofs.observed_gone(&pool());
        setting
            .decide([check()])
            .entry("check")
            .disposition
            .is_held()
    };
    assert!(is_named_later(untagged("pool")));
    assert!(!is_named_later(theirs("pool")));
}

#[test]
fn an_entry_in_something_shared_leaves_no_proof() {
    let entry = || check().entry_in_shared(key("zone"), "it is ours");
    let mut setting = Setting::default();
    assert_eq!(
        to_delete(&setting.decide([shared("zone"), entry()])),
        ["check"]
    );
    assert!(to_delete(&setting.decide([untagged("zone"), entry()])).is_empty());
}

#[test]
fn a_proof_that_was_void_after_its_evidence_went_stays_void() {
    let mut setting = proven_and_evidence_deleted();
    setting.decide([theirs("other"), citing(check(), "other")]);
    assert!(to_delete(&setting.decide([check()])).is_empty());
}

#[test]
fn a_proof_ends_once_its_resource_is_anothers_though_its_evidence_is_skipped() {
    let lines = vec![
        ProofLine::Evidence(ours("pipe").into()),
        ProofLine::Derived(citing(check(), "pipe").into()),
    ];
    let options = Options {
        skipped_kinds: vec!["plumbing".into()],
        ..Options::default()
    };
    let mut setting = loaded(lines, options);
    setting.decide([check().tagged(THEIRS)]);
    assert!(setting.proofs.owners().is_empty());
}

#[test]
fn an_unlisted_namesake_puts_only_the_proofs_of_that_evidence_in_doubt() {
    let mut setting = proven_and_evidence_deleted();
    setting
        .proofs
        .observed_in_place_of_gone_evidence(&key("other"));
    assert_eq!(to_delete(&setting.decide([check()])), ["check"]);
    setting
        .proofs
        .observed_in_place_of_gone_evidence(&key("pool"));
    assert_eq!(
        setting.decide([check()]).entry("check").disposition,
        in_doubt(Doubt::EvidenceReplaced(key("pool")))
    );
}

#[test]
fn the_proof_of_what_went_does_not_cover_a_namesake_without_an_incarnation() {
    let gone = || {
        let mut setting = Setting::default();
        setting.proofs.begin_storing();
        let decision = setting.decide([ours("pool"), derived("check", "pool")]);
        for entry in &decision.entries {
            setting.proofs.went(entry, false);
        }
        setting
    };
    assert_eq!(fate(gone, &[untagged("check")]), Disposition::Ignore);
}
