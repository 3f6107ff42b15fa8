//! What is written down, and what a later run makes of it.

use super::*;

#[test]
fn of_an_old_files_claims_only_one_that_could_have_held_counts() {
    let fate_with = |evidence: Vec<Resource>, gone: &str| {
        let resource = citing(citing(check(), "first"), "second");
        let lines = evidence
            .iter()
            .map(|it| ProofLine::Evidence(it.clone().into()))
            .chain([ProofLine::Derived(resource.into())]);
        let mut setting = loaded(lines.collect(), Options::default());
        setting.proofs.observed_gone(&untagged(gone));
        to_delete(&setting.decide([check()])).len()
    };
    assert_eq!(
        fate_with(vec![theirs("first"), ours("second")], "second"),
        1
    );
    assert_eq!(fate_with(vec![theirs("first"), ours("second")], "first"), 0);
    assert_eq!(
        fate_with(vec![untagged("first"), ours("second")], "first"),
        0
    );
    assert_eq!(fate_with(vec![theirs("first")], "first"), 0);
    assert_eq!(fate_with(vec![], "first"), 0);
}

#[test]
fn an_unchanged_proof_is_stored_once() {
    let mut setting = proven();
    assert_eq!(setting.proofs.take_lines().len(), 2);
    setting.decide([pool(), citing(check(), "pool")]);
    assert_eq!(setting.proofs.take_lines(), []);
    setting.decide([pool(), citing(check().version("2"), "pool")]);
    assert_eq!(setting.proofs.take_lines().len(), 1);
    assert_eq!(Proofs::default().take_lines(), []);
}

#[test]
fn what_was_called_gone_and_is_listed_again_is_stored_again() {
    let mut setting = proven_and_evidence_deleted();
    setting.proofs.deleted(&check());
    setting.decide([check()]);
    assert_eq!(to_delete(&reloaded(setting).decide([check()])), ["check"]);
}

#[test]
fn the_claim_that_held_is_stored_first() {
    let mut setting = Setting::default();
    setting.proofs.begin_storing();
    setting.decide([pool(), citing(citing(check(), "absent"), "pool")]);
    let Some((_, ProofLine::Derived(stored))) = setting.proofs.take_lines().pop() else {
        panic!("no proof was stored");
    };
    assert_eq!(stored.claims[0].evidence(), [key("pool")]);
}

#[test]
fn stored_evidence_keeps_its_version_when_it_is_stored_again() {
    let fate_with = |second: Resource| {
        let lines = vec![
            ProofLine::Evidence(pool().into()),
            ProofLine::Derived(citing(check(), "pool").into()),
            ProofLine::Evidence(second.into()),
            ProofLine::EvidenceGone(key("pool")),
        ];
        to_delete(&loaded(lines, Options::default()).decide([check()])).len()
    };
    assert_eq!(fate_with(pool()), 1);
    assert_eq!(fate_with(pool().version("2")), 0);
}

#[test]
fn a_stored_proof_may_rest_on_evidence_that_was_itself_derived() {
    let middle = || citing(untagged("middle").version("1"), "pool");
    let lines = vec![
        ProofLine::Evidence(pool().into()),
        ProofLine::Derived(middle().into()),
        ProofLine::Evidence(middle().into()),
        ProofLine::Derived(citing(check(), "middle").into()),
    ];
    let mut setting = loaded(lines, Options::default());
    setting.proofs.observed_gone(&pool());
    setting.proofs.observed_gone(&middle());
    assert_eq!(to_delete(&setting.decide([check()])), ["check"]);
}

#[test]
fn stored_evidence_that_looks_foreign_counts_if_it_was_itself_derived() {
    let middle = || citing(theirs("middle"), "pool");
    let lines = vec![
        ProofLine::Evidence(pool().into()),
        ProofLine::Derived(middle().into()),
        ProofLine::Evidence(middle().into()),
        ProofLine::Derived(citing(check(), "middle").into()),
    ];
    let mut setting = loaded(lines, Options::default());
    setting.proofs.observed_gone(&middle());
    assert_eq!(to_delete(&setting.decide([check()])), ["check"]);
}

#[test]
fn of_an_old_files_claims_the_one_with_all_its_evidence_on_file_counts() {
    let resource = check()
        .derived_from([key("a"), key("unfiled")], "it may not have held")
        .derived_from([key("b"), key("c")], "it held");
    let evidence = ["a", "b", "c"].map(|id| ProofLine::Evidence(ours(id).into()));
    let lines = evidence
        .into_iter()
        .chain([ProofLine::Derived(resource.into())]);
    let mut setting = loaded(lines.collect(), Options::default());
    setting.proofs.observed_gone(&ours("a"));
    let decision = setting.decide([theirs("b"), ours("c"), check()]);
    assert_eq!(to_delete(&decision), ["c"]);
}
