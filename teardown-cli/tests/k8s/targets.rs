//! What each kind of target covers.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::{
    bed::Bed,
    manifests::*,
    proxy::{Proxy, Treatment},
    support::wait_until,
};

#[test]
fn several_namespaces_go_in_one_run_with_their_cluster_wide_dependents() {
    let bed = Bed::shared();
    bed.apply(&[namespace("one"), namespace("two"), namespace("three")]);
    bed.apply(&[secret("one/s"), deployment("two/web"), secret("three/s")]);
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "one",
        json!({}),
    );
    bed.apply(&[role.owned_by(&[&bed.get("namespace/one")])]);

    let plan = bed
        .teardown("plan --verbose --namespace one --namespace two")
        .run()
        .exits(0);
    plan.says("takes along clusterrole.rbac.authorization.k8s.io one")
        .says("takes along secret s");
    bed.destroy("--namespace one --namespace two").exits(0);
    assert_eq!(
        bed.destroy("--namespace one").exits(0).report["outcome"],
        "nothing_found"
    );
    bed.assert_erased("one");
    bed.assert_erased("two");
    assert_eq!(bed.get("clusterrole/one"), Value::Null);
    bed.uid("secret/s -n three");
}

#[test]
fn a_selector_takes_every_kind_with_all_its_labels_and_only_where_it_applies() {
    let bed = Bed::shared();
    bed.define(databases("pick.test"));
    let ours = |object: Value| object.labelled("app", "pick").labelled("tier", "db");
    bed.apply(&[
        namespace("pick"),
        namespace("afar"),
        secret("pick/half").labelled("app", "pick"),
        ours(secret("afar/s")),
    ]);
    bed.apply(
        &[
            database("pick.test", "pick/db"),
            deployment("pick/web"),
            service("pick/web", "ClusterIP"),
        ]
        .map(ours),
    );
    wait_until("it has a pod", || bed.names("pods -n pick").len() == 1);
    let everything = "databases.pick.test,deployments,replicasets,pods,services,endpoints,endpointslices,secrets -n pick";

    bed.destroy("--selector app=pick --selector tier=db --in-namespace pick")
        .exits(0);
    assert_eq!(bed.names(everything), ["secret/half"]);
    bed.uid("secret/s -n afar");
    bed.destroy("--selector app=pick,tier=db").exits(0);
    assert_eq!(bed.names("secrets -n afar"), [""; 0]);
}

#[test]
fn content_of_several_pages_is_read_to_its_end_and_deleted() {
    let bed = Bed::shared();
    bed.apply(&[namespace("pages")]);
    let api = crate::proxy::Gateway::start(bed, &bed.kubeconfig());
    for n in 0..520 {
        let object = secret(&format!("pages/s{n:03}")).labelled("tens", &(n % 10).to_string());
        api.call("POST", "/api/v1/namespaces/pages/secrets", &object)
            .unwrap();
    }

    // The first token for a second page expires, as it does when etcd is compacted.
    let expired = OnceLock::new();
    let proxy = Proxy::start(bed, move |request| {
        let spent = request.path.contains("continue=")
            && *expired.get_or_init(|| request.path.clone()) == request.path;
        if !spent {
            return Treatment::Pass;
        }
        // Without a write, the listing would get the same token again.
        api.call(
            "DELETE",
            "/api/v1/namespaces/pages/secrets/s000",
            &Value::Null,
        );
        Treatment::Answer(410)
    });
    proxy
        .teardown("destroy --yes --selector tens=9 --in-namespace pages")
        .run()
        .exits(0);
    assert!(
        proxy
            .log()
            .iter()
            .any(|(_, treatment)| *treatment == Treatment::Answer(410))
    );
    assert_eq!(bed.names("secrets -n pages -l tens=9"), [""; 0]);
    assert_eq!(bed.names("secrets -n pages").len(), 467);

    // So many are not all left to the namespace controller.
    let proxy = Proxy::recording(bed);
    proxy
        .teardown("destroy --yes --namespace pages")
        .run()
        .exits(0);
    let changes = proxy.changes();
    assert!(changes[0].is("DELETE", "/namespaces/pages") && changes[1].path.contains("/secrets/"));
    assert!(
        changes
            .iter()
            .all(|request| request.method != "DELETE" || request.body.contains("\"uid\":\""))
    );
    bed.assert_erased("pages");
}

#[test]
fn only_terminating_finishes_what_has_begun_and_starts_nothing() {
    let bed = Bed::shared();
    let held = |place| {
        secret(place)
            .held_by(DEAD_FINALIZER)
            .labelled("app", "begun")
    };
    bed.apply(&[
        namespace("begun"),
        held("begun/s"),
        namespace("calm"),
        held("calm/going"),
        held("calm/live"),
    ]);
    bed.kubectl("delete namespace/begun secret/going -n calm --wait=false");
    let flags =
        "--only-terminating --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone";

    bed.destroy(&format!("--namespace begun --namespace calm {flags}"))
        .exits(0);
    bed.assert_erased("begun");
    assert_eq!(bed.names("secrets -n calm"), ["secret/live"]);
    let proxy = Proxy::recording(bed);
    for target in [
        "--namespace calm",
        "--selector app=begun",
        "--resource secret/live --in-namespace calm",
    ] {
        proxy
            .teardown(&format!("destroy --yes {target} {flags}"))
            .run()
            .exits(0);
    }
    assert_eq!(proxy.changes().len(), 0);
}

#[test]
fn a_doubtful_resource_deletes_nothing() {
    let bed = Bed::shared();
    bed.define(databases("left.test"));
    bed.define(databases("right.test"));
    bed.apply(&[
        namespace("doubt"),
        database("left.test", "doubt/db"),
        secret("doubt/s"),
    ]);
    let proxy = Proxy::recording(bed);
    let destroy = |target| proxy.teardown(&format!("destroy --yes {target}")).run();

    destroy("--resource database/db --in-namespace doubt")
        .exits(5)
        .says("database.left.test")
        .says("with its group");
    destroy("--resource secrte/s --in-namespace doubt")
        .exits(0)
        .says("the server has no kind \"secrte\"");
    destroy("--resource componentstatus/scheduler")
        .exits(5)
        .says("not a kind that can be listed and deleted");
    destroy("--resource secret/s --namespace doubt")
        .exits(5)
        .says("--in-namespace");
    destroy("--resource namespaces.v1./default").exits(2);
    destroy("--selector kubernetes.io/metadata.name=kube-node-lease").says("a system namespace");
    assert_eq!(proxy.changes().len(), 0);
}

#[test]
fn a_misspelt_skipped_kind_is_refused_before_any_change() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("typo"),
        claim("typo/data", "").labelled("app", "typo"),
        secret("typo/s").labelled("app", "typo"),
    ]);
    let destroy = |kind: &str| {
        bed.destroy(&format!(
            "--selector app=typo --in-namespace typo --skip-kind {kind}"
        ))
    };

    destroy("pvc").exits(1).logs("matches no kind");
    destroy("secrets").exits(1).logs("did you mean \"secret\"");
    destroy("networkpolicies.networking.k8s.io")
        .exits(1)
        .logs("did you mean");
    assert_eq!(
        bed.names("pvc,secrets -n typo"),
        ["persistentvolumeclaim/data", "secret/s"]
    );

    let run =
        destroy("persistentvolumeclaim --skip-kind cronjob --skip-kind *.absent.example").exits(0);
    assert_eq!(
        run.report["warnings"]
            .to_string()
            .matches("matches nothing")
            .count(),
        1,
        "{run}"
    );
    assert_eq!(
        bed.names("pvc,secrets -n typo"),
        ["persistentvolumeclaim/data"]
    );
}

#[test]
fn secret_values_reach_no_log_plan_or_report() {
    let bed = Bed::shared();
    let mut private = secret("private/s").held_by(DEAD_FINALIZER);
    private["stringData"] = json!({ "password": "hunter2hunter2" });
    bed.apply(&[namespace("private"), private]);
    let stored = bed.get("secret/s -n private");
    assert!(
        stored["metadata"]["annotations"]
            .to_string()
            .contains("hunter2hunter2")
    );

    let target = "--resource secret/s --in-namespace private --stuck-after 0s --log-level debug";
    let remedy = "destroy --yes --allow k8s.remove-finalizer=teardown.test/gone";
    for (command, code) in [
        ("plan --output json", 0),
        ("destroy --yes", 3),
        ("explain", 3),
        (remedy, 0),
    ] {
        let run = bed
            .teardown(&format!("{command} {target}"))
            .run()
            .exits(code);
        let said = format!("{run}{}", run.report);
        assert!(said.contains("private"), "{said}");
        assert!(
            !said.contains("hunter2")
                && !said.contains(stored["data"]["password"].as_str().unwrap()),
            "{said}"
        );
    }
}
