//! The dependents of `middle`, a stuck object that is ours only by a proof, since its owner `parent` has gone.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{bed::Bed, manifests::*, meddling::*, support::Run};

/// Returns `middle`.
fn parent_and_middle(bed: &Bed, home: &str) -> Value {
    let parent = config_map(&format!("{home}/parent")).labelled("env", "a");
    bed.apply(&[namespace(home), parent]);
    let parent = bed.get(&format!("configmap/parent -n {home}"));
    let middle = config_map(&format!("{home}/middle")).owned_by(&[&parent]);
    bed.apply(&[middle.held_by(FINALIZER)]);
    bed.get(&format!("configmap/middle -n {home}"))
}

/// Leaves `middle` stuck, with its proof in the journal. Returns a way to run again with more arguments.
fn first_run(bed: &'static Bed, target: &'static str) -> impl Fn(&str) -> Run + Sync {
    let state = TempDir::new().unwrap();
    let destroy = move |more: &str| {
        bed.teardown(&format!("destroy --yes --deadline 2m {target} {more}"))
            .env("XDG_STATE_HOME", state.path())
            .run()
    };
    destroy("--stuck-after 0s").exits(3);
    destroy
}

fn remedy() -> String {
    format!("--stuck-after 0s --allow k8s.remove-finalizer={FINALIZER}")
}

#[test]
fn a_kept_or_foreign_dependent_is_detached_before_the_finalizer_is_removed() {
    let bed = Bed::shared();
    let middle = parent_and_middle(bed, "proof-kept");
    let destroy = first_run(bed, "--selector env=a --in-namespace proof-kept");
    bed.apply(&[config_map("proof-kept/lower").owned_by(&[&middle])]);
    let lower = bed.get("configmap/lower -n proof-kept");
    let kept = |place| secret(place).labelled("teardown-keep", "true");
    bed.apply(&[
        kept("proof-kept/child").owned_by(&[&middle]),
        kept("proof-kept/grandchild").owned_by(&[&lower]),
        secret("proof-kept/foreign")
            .labelled("env", "b")
            .owned_by(&[&middle]),
        secret("proof-kept/plain").owned_by(&[&middle]),
    ]);

    destroy(&remedy()).exits(0);
    let staying = ["secret/child", "secret/foreign", "secret/grandchild"];
    assert_eq!(bed.names("configmaps,secrets -n proof-kept"), staying);
    for name in staying {
        let object = bed.get(&format!("{name} -n proof-kept"));
        assert_eq!(object["metadata"]["ownerReferences"], Value::Null);
    }
}

#[test]
fn it_is_left_while_the_only_other_owner_of_a_kept_secret_is_terminating() {
    let bed = Bed::shared();
    let middle = parent_and_middle(bed, "proof-last");
    let destroy = first_run(bed, "--selector env=a --in-namespace proof-last");
    bed.apply(&[config_map("proof-last/dying").held_by(DEAD_FINALIZER)]);
    let dying = bed.get("configmap/dying -n proof-last");
    let kept = secret("proof-last/s").labelled("teardown-keep", "true");
    bed.apply(&[kept.owned_by(&[&middle, &dying])]);
    bed.kubectl("delete configmap/dying -n proof-last --wait=false");

    destroy(&remedy())
        .exits(3)
        .says("would take along secret s");
    let middle = bed.get("configmap/middle -n proof-last");
    assert_eq!(middle["metadata"]["finalizers"], json!([FINALIZER]));
}

#[test]
fn without_a_proof_neither_it_nor_its_dependents_are_touched() {
    let bed = Bed::shared();
    let middle = parent_and_middle(bed, "proof-none");
    bed.kubectl("delete configmap/parent -n proof-none");
    wait_until_terminating(bed, "configmap/middle -n proof-none");
    bed.apply(&[
        secret("proof-none/theirs").owned_by(&[&middle]),
        secret("proof-none/ours")
            .labelled("env", "a")
            .controlled_by(&middle),
    ]);
    let remaining =
        || ["configmap/middle", "secret/theirs"].map(|it| bed.get(&format!("{it} -n proof-none")));
    let before = remaining();

    bed.destroy(&format!(
        "--selector env=a --in-namespace proof-none {}",
        remedy()
    ))
    .exits(0);
    assert_eq!(remaining(), before);
    assert_eq!(bed.names("secrets -n proof-none"), ["secret/theirs"]);
}

#[test]
fn a_late_dependent_is_reported_though_all_named_objects_were_plain() {
    let bed = Bed::shared();
    let middle = parent_and_middle(bed, "proof-plain");
    let plain = [config_map("proof-plain/plain")];
    bed.apply(&plain);
    let target =
        "--resource configmap/parent --resource configmap/plain --in-namespace proof-plain";
    let destroy = first_run(bed, target);
    bed.apply(&plain);

    let run = |log: &str| destroy(&format!("--stuck-after 20s {log}"));
    let run = once_logged("Deleting ", 1, run, || {
        let child = secret("proof-plain/child").owned_by(&[&middle]);
        bed.apply(&[child.held_by(FINALIZER)]);
        release(bed, "configmap/middle -n proof-plain");
    });
    run.exits(3).says("secret child");
    release(bed, "secret/child -n proof-plain");
}

#[test]
fn a_late_dependent_is_reported_after_a_wait_for_blockers() {
    let bed = Bed::shared();
    let middle = parent_and_middle(bed, "proof-wait");
    let args = "--selector env=a --in-namespace proof-wait --wait-for-blockers --stuck-after 0s --deadline 20s";
    let run = |log: &str| bed.destroy(&format!("{args} {log}"));
    let run = once_logged("Listing ", 4, run, || {
        let child = secret("proof-wait/child").owned_by(&[&middle]);
        bed.apply(&[child.held_by(FINALIZER)]);
        release(bed, "configmap/middle -n proof-wait");
    });
    run.exits(3).says("secret child");
    release(bed, "secret/child -n proof-wait");
}
