//! Finalizers, pods and claims that will not go.

use serde_json::{Value, json};

use crate::{
    bed::Bed,
    manifests::*,
    proxy::{Proxy, Treatment},
    support::wait_until,
};

const REMOVE: &str = "--stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone";

#[test]
fn a_namespace_terminating_for_a_year_goes_without_its_dead_finalizer_and_without_watches() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("year"),
        secret("year/token").held_by(DEAD_FINALIZER),
    ]);
    bed.kubectl("delete namespace/year --wait=false");
    wait_until("the secret is deleted", || {
        bed.get("secret/token -n year")["metadata"]["deletionTimestamp"].is_string()
    });
    let proxy = Proxy::start(bed, |request| match request.path.contains("watch") {
        true => Treatment::CutBefore,
        false => Treatment::AYearLater,
    });

    let explained = proxy.teardown("explain --namespace year").run().exits(3);
    explained
        .says("namespace year")
        .says("secret token")
        .says("finalizer teardown.test/gone has held it for 400d");
    assert_eq!(proxy.changes().len(), 0);

    let allow = "--allow k8s.remove-finalizer=teardown.test/gone";
    let run = proxy
        .teardown(&format!("destroy --yes --namespace year {allow}"))
        .run()
        .exits(0);
    assert_eq!(
        run.resource("token")["remedies"][0]["remedy"],
        "k8s.remove-finalizer=teardown.test/gone"
    );
    assert!(
        proxy
            .changes()
            .iter()
            .any(|request| request.is("PATCH", "/namespaces/year")),
        "it was not nudged"
    );
    bed.assert_erased("year");
}

#[test]
fn only_the_allowed_finalizer_is_removed_and_the_namespace_is_never_forced() {
    let bed = Bed::shared();
    bed.apply_case("a-secret-finalizer");
    bed.kubectl("delete namespace/case-a secret/held secret/held-twice -n case-a --wait=false");
    bed.explain_stuck("--namespace case-a")
        .says("secret held-twice")
        .says("k8s.remove-finalizer=teardown.test/other");

    bed.destroy(&format!(
        "--namespace case-a {REMOVE} --allow k8s.remove-finalizer=kubernetes"
    ))
    .exits(3);
    assert_eq!(bed.names("secrets -n case-a"), ["secret/held-twice"]);
    assert_eq!(
        bed.get("secret/held-twice -n case-a")["metadata"]["finalizers"],
        json!(["teardown.test/other"])
    );
    assert_eq!(
        bed.get("namespace/case-a")["spec"]["finalizers"],
        json!(["kubernetes"])
    );

    bed.destroy(
        "--namespace case-a --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/other",
    )
    .exits(0);
    bed.assert_erased("case-a");
}

#[test]
fn no_remedy_touches_a_finalizer_before_it_is_overdue() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("young"),
        secret("young/s").held_by(DEAD_FINALIZER),
    ]);
    let target = "--resource secret/s --in-namespace young";
    let allow = "--allow k8s.remove-finalizer=teardown.test/gone";

    bed.destroy(&format!("{target} {allow} --resource-deadline 2s"))
        .exits(4);
    assert_eq!(
        bed.get("secret/s -n young")["metadata"]["finalizers"],
        json!([DEAD_FINALIZER])
    );
    bed.teardown(&format!("explain {target}"))
        .run()
        .exits(0)
        .says("it counts as stuck after 5m");
}

#[test]
fn removing_a_finalizer_that_guarded_a_load_balancer_warns_of_the_leak() {
    let bed = Bed::shared();
    let finalizer = "service.kubernetes.io/load-balancer-cleanup";
    bed.apply(&[
        namespace("leak"),
        service("leak/web", "LoadBalancer").held_by(finalizer),
    ]);

    let allow = format!("--stuck-after 1s --allow k8s.remove-finalizer={finalizer}");
    let run = bed
        .destroy(&format!("--resource svc/web --in-namespace leak {allow}"))
        .exits(0);
    run.says("It guarded a cloud load balancer")
        .says("may leak");
    assert_eq!(bed.names("services -n leak"), [""; 0]);
}

#[test]
fn a_pod_on_a_silent_node_is_named_though_the_namespace_claims_to_be_empty() {
    let bed = Bed::shared();
    bed.apply_case("b-pod-dead-node");
    bed.kubectl("delete namespace/case-b --wait=false");
    bed.wait_out_grace("pod/stranded -n case-b");
    wait_until("it claims so", || {
        bed.get("namespace/case-b")
            .to_string()
            .contains("All content successfully removed")
    });
    bed.explain_stuck("--namespace case-b")
        .says("pod stranded")
        .says("node dead-node")
        .says("k8s.force-pods");

    bed.destroy("--namespace case-b --stuck-after 0s --allow k8s.force-pods")
        .exits(0)
        .says("process may live on");
    bed.assert_erased("case-b");
    bed.uid("node/dead-node");
}

#[test]
fn a_custom_resource_whose_crd_went_first_is_freed_and_the_crd_keeps_its_own_finalizer() {
    // Other tests' stuck definitions can occupy every worker that would delete this one's objects.
    let bed = Bed::start();
    bed.apply_case("e1-crd");
    bed.wait_for_kind("widgets.teardown.test");
    bed.apply_case("e2-cr");
    bed.kubectl("delete crd/widgets.teardown.test namespace/case-e --wait=false");
    wait_until("it is deleted", || {
        bed.get("widget/held -n case-e")["metadata"]["deletionTimestamp"].is_string()
    });
    bed.explain_stuck("--namespace case-e")
        .says("widget.teardown.test held")
        .says("finalizer teardown.test/operator");

    let own = "customresourcecleanup.apiextensions.k8s.io";
    bed.destroy(&format!(
        "--resource crd/widgets.teardown.test --stuck-after 0s --allow k8s.remove-finalizer={own}"
    ))
    .exits(3);
    assert_eq!(
        bed.get("crd/widgets.teardown.test")["metadata"]["finalizers"],
        json!([own])
    );

    let target = "--namespace case-e --resource crd/widgets.teardown.test";
    bed.destroy(&format!(
        "{target} --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/operator"
    ))
    .exits(0);
    assert_eq!(bed.get("crd/widgets.teardown.test"), Value::Null);
    bed.assert_erased("case-e");
    bed.apply_case("e1-crd");
    bed.wait_for_kind("widgets.teardown.test");
    assert_eq!(bed.names("widgets -A"), [""; 0]);
}

#[test]
fn a_claim_is_freed_through_its_pod_and_never_by_stripping_its_protection() {
    let bed = Bed::shared();
    bed.apply_case("f-pvc");
    wait_until("the claim is bound", || {
        bed.get("pvc/data -n case-f")["status"]["phase"] == "Bound"
    });
    bed.kubectl("delete pvc/data -n case-f --wait=false");
    let claim = "--resource pvc/data --in-namespace case-f";
    bed.explain_stuck(claim).says("used by pod user");
    let strip = "--allow k8s.remove-finalizer=kubernetes.io/pvc-protection --allow k8s.force-pods";
    bed.destroy(&format!("{claim} --stuck-after 0s {strip}"))
        .exits(3);
    assert_eq!(
        bed.names("pvc,pods -n case-f"),
        ["persistentvolumeclaim/data", "pod/user"]
    );

    bed.kubectl("delete namespace/case-f --wait=false");
    bed.wait_out_grace("pod/user -n case-f");
    bed.explain_stuck("--namespace case-f")
        .says("persistentvolumeclaim data")
        .says("node storage-node");
    let run = bed
        .destroy("--namespace case-f --stuck-after 0s --allow k8s.force-pods")
        .exits(0);
    run.says("persistentvolume case-f and its disk outlive");
    bed.assert_erased("case-f");
    bed.uid("pv/case-f");
}

#[test]
fn a_volume_is_left_to_its_provisioner_and_named_if_that_is_dead() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("disk"),
        provisioned_volume("disk"),
        claim("disk/data", "disk"),
    ]);
    wait_until("the claim is bound", || {
        bed.get("pvc/data -n disk")["status"]["phase"] == "Bound"
    });

    bed.destroy("--namespace disk --stuck-after 1s")
        .exits(3)
        .says("its provisioner has not deleted it");
    assert_eq!(
        bed.get("pv/disk")["metadata"]["deletionTimestamp"],
        Value::Null
    );
    bed.explain_stuck("--namespace disk")
        .says("persistentvolume disk");

    bed.kubectl("delete pv/disk");
    bed.destroy("--namespace disk").exits(0);
    bed.assert_erased("disk");
}

#[test]
fn what_a_force_finalized_namespace_left_behind_is_found_and_deleted() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("case-h"),
        secret("case-h/held").held_by(DEAD_FINALIZER),
    ]);
    bed.kubectl("delete namespace/case-h secret/held -n case-h --wait=false");
    let mut forced = bed.get("namespace/case-h");
    forced["spec"]["finalizers"] = json!([]);
    forced["metadata"]["resourceVersion"] = Value::Null;
    bed.kubectl_with(
        "replace --raw /api/v1/namespaces/case-h/finalize -f -",
        &forced.to_string(),
    );
    assert_eq!(bed.get("namespace/case-h"), Value::Null);
    assert_eq!(bed.names("secrets -n case-h"), ["secret/held"]);
    bed.explain_stuck("--namespace case-h")
        .says("secret held")
        .says("finalizer teardown.test/gone");

    bed.destroy(&format!("--namespace case-h {REMOVE}"))
        .exits(0)
        .says("had to be created again");
    bed.assert_erased("case-h");
}

#[test]
fn a_namespaces_own_finalizers_are_removed_from_both_of_its_lists() {
    let bed = Bed::shared();
    let mut held = namespace("own").held_by(DEAD_FINALIZER);
    held["spec"] = json!({ "finalizers": ["kubernetes", "teardown.test/spec"] });
    bed.apply(&[held, secret("own/s")]);
    bed.kubectl("delete namespace/own --wait=false");
    bed.explain_stuck("--namespace own")
        .says("finalizer teardown.test/gone")
        .says("finalizer teardown.test/spec");

    bed.destroy(&format!(
        "--namespace own {REMOVE} --allow k8s.remove-finalizer=teardown.test/spec"
    ))
    .exits(0);
    bed.assert_erased("own");
}
