//! People who have one of the built-in roles in one namespace.

use serde_json::Value;

use crate::{
    bed::{Bed, teardown_at},
    manifests::*,
    support::wait_until,
};

#[test]
fn an_admin_deletes_objects_but_empties_no_namespace() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("ann"),
        deployment("ann/web"),
        secret("ann/s").labelled("app", "ann"),
        claim("ann/data", ""),
    ]);
    let kubeconfig = bed.tenant("ann", "admin");
    let destroy = |target| teardown_at(&kubeconfig, &format!("destroy --yes {target}")).run();

    destroy("--resource deploy/web --in-namespace ann").exits(0);
    // A kind that it may not list could have the label too.
    destroy("--selector app=ann --in-namespace ann")
        .exits(5)
        .says("Deleted 1 resource");
    destroy("--namespace ann").exits(5);
    assert_eq!(
        bed.names("deploy,rs,pods,secrets,pvc -n ann"),
        ["persistentvolumeclaim/data"]
    );
}

#[test]
fn without_the_right_to_delete_a_namespace_a_plan_warns_and_a_run_changes_nothing() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("ben"),
        deployment("ben/web"),
        claim("ben/data", ""),
    ]);
    let rules = serde_json::json!([
        rule(&["*"], &["*"], &["get", "list"]),
        rule(
            &["", "apps"],
            &["deployments", "persistentvolumeclaims"],
            &["delete"]
        )
    ]);
    bed.apply(&account("ben/ben", true, rules)[1..2]);
    let kubeconfig = bed.tenant("ben", "ben");

    teardown_at(&kubeconfig, "plan --namespace ben")
        .run()
        .exits(0)
        .says("namespace ben may not be deleted");
    teardown_at(&kubeconfig, "destroy --yes --namespace ben")
        .run()
        .exits(3)
        .says("namespace ben may not be deleted");
    assert!(bed.has("deploy/web -n ben") && bed.has("pvc/data -n ben"));
}

#[test]
fn rights_that_go_with_the_namespace_last_to_its_delete_and_their_loss_is_explained() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("cat"),
        deployment("cat/web"),
        claim("cat/data", ""),
    ]);
    let kubeconfig = bed.tenant("cat", "cluster-admin");

    // The selector makes the other content go first.
    let run = teardown_at(
        &kubeconfig,
        "destroy --yes --namespace cat --selector app=cat --in-namespace cat",
    )
    .run();
    let run = run
        .exits(5)
        .says("this run's own permissions were deleted with namespace cat");
    assert!(!run.to_string().contains("Grant that permission"), "{run}");
    wait_until("it has gone", || bed.get("ns/cat") == Value::Null);
}

#[test]
fn an_admin_is_held_by_the_keep_marks_that_it_may_see_elsewhere_and_warned_of_the_rest() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("eve"),
        config_map("eve/app").held_by("resources-finalizer.argocd.argoproj.io/background"),
    ]);
    let kubeconfig = bed.tenant("eve", "admin");
    let plan = || teardown_at(&kubeconfig, "plan --resource cm/app --in-namespace eve").run();
    plan()
        .exits(0)
        .says("Other namespaces could not be searched");

    bed.kubectl("create clusterrolebinding eve --clusterrole view --user eve");
    let deployed = claim("eve-away/orders", "")
        .annotated("argocd.argoproj.io/tracking-id", "app:/Any:eve-away/orders");
    bed.apply(&[namespace("eve-away"), deployed]);
    plan()
        .exits(0)
        .says("That may be: persistentvolumeclaim orders");
    bed.kubectl("label pvc/orders -n eve-away teardown-keep=true");
    plan()
        .exits(3)
        .says("would take along persistentvolumeclaim orders");
}
