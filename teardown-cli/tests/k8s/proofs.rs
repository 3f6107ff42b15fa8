//! The dependents of `middle`, a stuck object that is ours only by a proof, since its owner `parent` has gone.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    bed::{Bed, teardown_at},
    manifests::*,
    meddling::*,
    proxy::{Proxy, Treatment},
    support::{Run, wait_until},
};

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
fn first_run(bed: &Bed, target: &str) -> impl Fn(&str) -> Run + Sync {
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

fn cluster_role(name: &str) -> Value {
    object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        name,
        json!({}),
    )
}

/// With an owner reference left, an object might only be waiting for the garbage collector.
fn assert_only_these_stay_unowned(bed: &Bed, home: &str, staying: &[&str]) {
    assert_eq!(bed.names(&format!("configmaps,secrets -n {home}")), staying);
    for name in staying {
        let object = bed.get(&format!("{name} -n {home}"));
        assert_eq!(object["metadata"]["ownerReferences"], Value::Null);
    }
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
    assert_only_these_stay_unowned(bed, "proof-kept", &staying);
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

#[test]
fn a_stuck_service_is_not_kept_by_its_endpoints() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("proof-web"),
        config_map("proof-web/parent").labelled("env", "a"),
    ]);
    let parent = bed.get("configmap/parent -n proof-web");
    bed.apply(&[service("proof-web/web", "ClusterIP")
        .owned_by(&[&parent])
        .held_by(FINALIZER)]);
    wait_until("its endpoints exist", || {
        bed.has("endpoints/web -n proof-web")
    });

    let destroy = first_run(bed, "--selector env=a --in-namespace proof-web");
    destroy(&remedy()).exits(0);
    assert!(bed.names("services,endpoints -n proof-web").is_empty());
}

#[test]
fn a_dependent_that_it_shares_with_a_labelled_owner_takes_nothing_along_that_must_stay() {
    let bed = Bed::shared();
    let middle = parent_and_middle(bed, "proof-both");
    let destroy = first_run(bed, "--selector env=a --in-namespace proof-both");
    bed.apply(&[config_map("proof-both/labelled").labelled("env", "a")]);
    let owners = [&middle, &bed.get("configmap/labelled -n proof-both")];
    bed.apply(&[config_map("proof-both/lower").owned_by(&owners)]);
    let lower = bed.get("configmap/lower -n proof-both");
    bed.apply(&[
        secret("proof-both/foreign")
            .labelled("env", "b")
            .owned_by(&owners),
        secret("proof-both/kept")
            .labelled("teardown-keep", "true")
            .owned_by(&[&lower]),
    ]);

    destroy(&remedy()).exits(0);
    assert_only_these_stay_unowned(bed, "proof-both", &["secret/foreign", "secret/kept"]);
}

#[test]
fn a_healthy_co_owner_whose_own_owner_cannot_be_listed_holds_nothing() {
    let bed = Bed::shared();
    bed.apply(&[namespace("proof-ada"), cluster_role("proof-ada")]);
    let role = bed.get("clusterrole/proof-ada");
    bed.apply(&[
        config_map("proof-ada/ours").labelled("env", "a"),
        config_map("proof-ada/theirs").owned_by(&[&role]),
    ]);
    let owners = ["ours", "theirs"].map(|it| bed.get(&format!("configmap/{it} -n proof-ada")));
    let kept = secret("proof-ada/kept").labelled("teardown-keep", "true");
    bed.apply(&[kept.owned_by(&[&owners[0], &owners[1]])]);

    let args = "destroy --yes --selector env=a --in-namespace proof-ada --deadline 2m";
    let run = teardown_at(&bed.tenant("proof-ada", "admin"), args).run();
    let names = bed.names("configmaps,secrets -n proof-ada");
    assert_eq!(names, ["configmap/theirs", "secret/kept"], "{run}");
}

#[test]
fn a_cluster_scoped_one_takes_nothing_kept_along_from_other_namespaces() {
    // Its stuck role would make the other tests list the whole cluster.
    let bed = Bed::start();
    bed.apply(&[namespace("home"), namespace("away")]);
    let middle = cluster_role("middle").owned_by(&[&bed.get("namespace/home")]);
    bed.apply(&[middle.held_by(FINALIZER)]);
    let middle = bed.get("clusterrole/middle");
    let destroy = first_run(&bed, "--namespace home");
    let kept = |place| secret(place).labelled("teardown-keep", "true");
    bed.apply(&[
        kept("away/kept").owned_by(&[&middle]),
        namespace("owned").owned_by(&[&middle]),
        kept("owned/kept"),
    ]);

    destroy(&remedy()).exits(0);
    assert_eq!(bed.get("clusterrole/middle"), Value::Null);
    assert_only_these_stay_unowned(&bed, "away", &["secret/kept"]);
    assert_only_these_stay_unowned(&bed, "owned", &["secret/kept"]);
    assert!(bed.has("namespace/owned"));
    assert_eq!(
        bed.get("namespace/owned")["metadata"]["ownerReferences"],
        Value::Null
    );
}

#[test]
fn someone_elses_stuck_objects_hold_nothing_of_the_target() {
    let bed = Bed::start();
    bed.define(databases("broken.test"));
    bed.apply(&[
        namespace("home"),
        cluster_role("theirs"),
        config_map("home/dying").held_by(DEAD_FINALIZER),
        deployment("home/web").labelled("env", "a"),
    ]);
    let web = bed.get("deployment/web -n home");
    let stranded = cluster_role("stranded").owned_by(&[&bed.get("clusterrole/theirs")]);
    bed.apply(&[
        stranded.held_by(DEAD_FINALIZER),
        database("broken.test", "home/db").owned_by(&[&web]),
    ]);
    wait_until("the pod exists", || !bed.names("pods -n home").is_empty());
    let pod = bed.names("pods -n home").remove(0);
    let uid = bed.uid("configmap/dying -n home");
    let owner = json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "dying", "uid": uid });
    let patch = json!([{ "op": "add", "path": "/metadata/ownerReferences/-", "value": owner }]);
    bed.kubectl(&format!("patch {pod} -n home --type json -p {patch}"));
    bed.kubectl("delete configmap/dying clusterrole/theirs -n home --wait=false");
    wait_until_terminating(&bed, "clusterrole/stranded");
    // A dead conversion webhook fails a list of the whole cluster in this way, on an object in another namespace.
    let proxy = Proxy::start(&bed, |request| {
        match request.is("GET", "broken.test/v1/databases") {
            true => Treatment::Answer(500),
            false => Treatment::Pass,
        }
    });

    let args = "destroy --yes --selector env=a --in-namespace home --deadline 2m";
    proxy.teardown(args).run().exits(0);
    assert_eq!(
        bed.names("deployments,replicasets,databases.broken.test,pods -n home"),
        [pod]
    );
}
