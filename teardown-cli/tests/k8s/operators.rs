//! What has to outlive the objects that need it, and what is left pointing at nothing.

use serde_json::{Value, json};

use crate::{bed::Bed, controller::Controller, manifests::*, support::wait_until};

/// A stranded finalizer then ends the run soon.
const PATIENT: &str = "--stuck-after 30s";

#[test]
fn an_operator_outlives_what_it_finalizes_whichever_custom_resource_installed_it() {
    let bed = Bed::shared();
    for (home, group, kind) in [
        ("olm", "operators.coreos.com", "ClusterServiceVersion"),
        ("addon", "addons.addon.test", "Addon"),
    ] {
        let (place, products) = (
            |name: &str| format!("{home}/{name}"),
            format!("{home}.test"),
        );
        bed.define(definition(group, kind, "Namespaced"));
        bed.define(databases(&products));
        bed.define(definition(&products, "ProviderConfig", "Namespaced"));
        bed.apply(&[
            namespace(home),
            custom(group, kind, &place("operator")),
            custom(&products, "ProviderConfig", &place("cloud")),
        ]);
        let installer = bed.get(&format!(
            "{}s.{group}/operator -n {home}",
            kind.to_lowercase()
        ));
        bed.apply(&[
            deployment(&place("operator")).owned_by(&[&installer]),
            database(&products, &place("db")).held_by("teardown.test/operator"),
        ]);
        bed.apply(&[deployment(&place("db-proxy"))
            .controlled_by(&bed.get(&format!("databases.{products}/db -n {home}")))]);
        let here = format!("/apis/{products}/v1/namespaces/{home}");
        let needs = [
            &*format!("/apis/apps/v1/namespaces/{home}/deployments/operator"),
            &format!("{here}/providerconfigs/cloud"),
        ];
        let _operator = Controller::finalizing(bed, &[&format!("{here}/databases")], &needs);
        let mut hook =
            webhook(home, "CREATE", behind(home, "hook")).labelled("olm.owner.kind", kind);
        hook = hook
            .labelled("olm.owner", "operator")
            .labelled("olm.owner.namespace", home);
        bed.apply(&[hook]);

        bed.destroy(&format!("--namespace {home} {PATIENT}"))
            .exits(0);
        assert_eq!(
            bed.has(&format!("validatingwebhookconfiguration/{home}")),
            home != "olm"
        );
    }
}

#[test]
fn a_class_that_waits_for_its_users_does_not_hold_them_up() {
    let bed = Bed::shared();
    bed.define(definition("classes.gate.test", "Tier", "Namespaced"));
    bed.define(definition("gate.test", "Gate", "Namespaced"));
    let tier =
        custom("classes.gate.test", "Tier", "gate/gold").held_by("gate-exists-finalizer.gate.test");
    bed.apply(&[
        namespace("gate"),
        tier,
        custom("gate.test", "Gate", "gate/front"),
    ]);
    bed.apply(&[deployment("gate/front").controlled_by(&bed.get("gates.gate.test/front -n gate"))]);
    let is_unused = |api: &crate::proxy::Gateway, _: &Value| {
        api.call(
            "GET",
            "/apis/gate.test/v1/namespaces/gate/gates/front",
            &Value::Null,
        )
        .is_none()
    };
    let _operator = Controller::finalizing_with(
        bed,
        &["/apis/classes.gate.test/v1/namespaces/gate/tiers"],
        &[],
        is_unused,
    );

    bed.destroy(&format!("--namespace gate {PATIENT}")).exits(0);
}

#[test]
fn the_operator_stays_while_someones_instance_holds_its_crd() {
    let bed = Bed::shared();
    bed.define(databases("sync.test").labelled("app", "sync"));
    bed.apply(&[
        namespace("sync"),
        deployment("sync/operator").labelled("app", "sync"),
        database("sync.test", "sync/theirs"),
    ]);

    bed.destroy("--selector app=sync").exits(3).says("theirs");
    assert!(bed.has("deploy/operator -n sync"));
}

#[test]
fn a_kept_custom_resource_keeps_the_operator_that_may_finalize_it() {
    let bed = Bed::shared();
    bed.define(databases("tended.test"));
    bed.apply(&[
        namespace("tended"),
        database("tended.test", "tended/db").held_by(DEAD_FINALIZER),
    ]);
    bed.apply(&account(
        "tended/operator",
        false,
        json!([rule(&["tended.test"], &["databases"], &["update"])]),
    ));
    bed.apply(&[operator("tended/operator"), deployment("tended/web")]);

    bed.destroy("--namespace tended --keep database/db")
        .exits(3);
    assert_eq!(
        bed.names("deployments -n tended"),
        ["deployment.apps/operator"]
    );
    let plan = bed
        .teardown("plan --resource deploy/operator --in-namespace tended")
        .run();
    plan.exits(0)
        .says("the target may include their operator: database.tended.test db");
}

#[test]
fn what_a_custom_resource_runs_under_other_labels_is_never_orphaned() {
    let bed = Bed::shared();
    bed.define(databases("chart.test"));
    bed.apply(&[
        namespace("chart"),
        database("chart.test", "chart/shop-db").labelled("instance", "shop"),
    ]);
    let mut set = stateful_set("chart/mysql", "Retain").labelled("instance", "shop-db");
    set["spec"]["template"]["metadata"]["labels"]["instance"] = "shop-db".into();
    bed.apply(&[set.controlled_by(&bed.get("chart/shop-db -n chart"))]);
    wait_until("it has a pod", || bed.has("pod/mysql-0 -n chart"));

    let target = "--selector instance=shop --in-namespace chart";
    bed.destroy(target)
        .exits(3)
        .says("--allow k8s.delete-controlled");
    assert_eq!(
        bed.get("sts/mysql -n chart")["metadata"]["ownerReferences"][0]["name"],
        "shop-db"
    );
    let run = bed
        .destroy(&format!("{target} --allow k8s.delete-controlled"))
        .exits(0);
    assert_eq!(
        run.resource("mysql")["remedies"][0]["remedy"],
        "k8s.delete-controlled"
    );
    assert_eq!(
        bed.names("databases.chart.test,sts,pods,pvc -n chart"),
        ["persistentvolumeclaim/data-mysql-0"]
    );
}

#[test]
fn a_policys_parameter_outlives_what_the_policy_guards_or_the_policy_is_named() {
    let bed = Bed::shared();
    bed.define(definition("rules.test", "Rulebook", "Namespaced"));
    let [mut rules, mut binding] = policy("rules", "UPDATE", "params.metadata.name == 'local'");
    rules["spec"]["paramKind"] = json!({ "apiVersion": "rules.test/v1", "kind": "Rulebook" });
    binding["spec"]["paramRef"] = json!({ "name": "local", "parameterNotFoundAction": "Deny" });
    let guarded = |home: &str| claim(&format!("{home}/data"), "").labelled("guard", "rules");
    bed.apply(&[
        namespace("rules"),
        custom("rules.test", "Rulebook", "rules/local"),
        guarded("rules"),
    ]);
    bed.apply(&[namespace("lawless"), guarded("lawless"), rules, binding]);
    // The server looks for new kinds of parameters every 30 seconds.
    bed.wait_for_refusal(
        "label pvc/data -n lawless a=b --dry-run=server",
        "no params found",
    );

    bed.destroy(&format!("--namespace rules {PATIENT}"))
        .exits(0)
        .says("may deny every request that it matches without its parameter");
    let run = bed.destroy("--namespace lawless --stuck-after 0s").exits(3);
    run.says("its finalizers cannot be removed")
        .says("ValidatingAdmissionPolicy 'rules'");
}

#[test]
fn a_device_claim_goes_after_its_pod() {
    let bed = Bed::shared();
    let wanted = json!({ "spec": { "devices": { "requests": [{ "name": "gpu", "exactly": { "deviceClassName": "gpu" } }] } } });
    let card = object("resource.k8s.io/v1", "ResourceClaim", "gpu/card", wanted)
        .held_by("resource.kubernetes.io/delete-protection");
    let mut model = deployment("gpu/model");
    model["spec"]["template"]["spec"]["resourceClaims"] =
        json!([{ "name": "gpu", "resourceClaimName": "card" }]);
    bed.apply(&[namespace("gpu"), card, model]);
    wait_until("it has a pod", || bed.names("pods -n gpu").len() == 1);
    let pod = &bed.get("pods -n gpu")["items"][0]["metadata"];
    // As the scheduler writes it.
    let device =
        json!({ "request": "gpu", "driver": "gpu.teardown.test", "pool": "p", "device": "d" });
    let user = json!({ "resource": "pods", "name": pod["name"], "uid": pod["uid"] });
    let status = json!({ "status": { "allocation": { "devices": { "results": [device] } }, "reservedFor": [user] } });
    bed.kubectl(&format!(
        "patch resourceclaim/card -n gpu --subresource status --type merge -p {status}"
    ));

    bed.destroy("--namespace gpu --resource-deadline 1m")
        .exits(0);
}

#[test]
fn what_loses_its_backend_is_named_in_the_plan_and_the_report() {
    let bed = Bed::start();
    bed.define(converted(databases("dangle.test"), "dangle"));
    let mut lenient = webhook("lenient", "CREATE", behind("dangle", "hook"));
    lenient["webhooks"][0]["failurePolicy"] = "Ignore".into();
    bed.apply(&[
        namespace("dangle"),
        service("dangle/hook", "ClusterIP"),
        lenient,
        webhook("strict", "CREATE", behind("dangle", "hook")),
    ]);

    for command in ["plan", "destroy --yes"] {
        let run = bed
            .teardown(&format!(
                "{command} --resource service/hook --in-namespace dangle"
            ))
            .run()
            .exits(0);
        let run = run.says("databases.dangle.test is left, and its conversion webhook");
        run.says("lenient is left, and will point at nothing")
            .says("strict is left, and will point at nothing");
    }
}

#[test]
fn an_unrelated_broken_api_holds_nothing() {
    let bed = Bed::start();
    bed.define(converted(
        definition("broken.test", "Fleet", "Cluster"),
        "long-gone",
    ));
    bed.define(converted(databases("broken.test"), "long-gone"));
    bed.apply(&[
        namespace("theirs"),
        namespace("plain"),
        config_map("plain/note"),
        config_map("plain/ours").labelled("app", "plain"),
    ]);
    bed.kubectl_with(
        "create -f -",
        &format!(
            "{}{}",
            custom("broken.test", "Fleet", "theirs"),
            database("broken.test", "theirs/db")
        ),
    );
    let [_, role, _] = account("plain/role", true, json!([]));
    bed.apply(std::slice::from_ref(&role));

    bed.destroy("--resource cm/note --in-namespace plain")
        .exits(0);
    // What cannot be seen may have the label.
    bed.destroy("--selector app=plain")
        .exits(5)
        .says("fleet.broken.test");
    assert_eq!(bed.names("configmaps -n plain"), [""; 0]);
    let file = bed.write("plain.json", format!("{}{role}", namespace("plain")));
    bed.destroy(&format!("--manifest {}", file.display()))
        .exits(0);
    assert!(!bed.has("ns/plain") && !bed.has("clusterrole/role"));
}

#[test]
fn a_custom_resource_outlives_what_the_operator_that_it_runs_finalizes_in_its_own_group() {
    let bed = Bed::shared();
    bed.define(definition("stream.test", "Broker", "Namespaced"));
    bed.define(definition("stream.test", "Topic", "Namespaced"));
    bed.apply(&[
        namespace("stream"),
        custom("stream.test", "Broker", "stream/main"),
        custom("stream.test", "Topic", "stream/orders").held_by("stream.test/topics"),
    ]);
    bed.apply(&account(
        "stream/topics",
        false,
        json!([rule(&["stream.test"], &["topics"], &["patch"])]),
    ));
    bed.apply(&[
        operator("stream/topics").controlled_by(&bed.get("brokers.stream.test/main -n stream"))
    ]);
    let needs = ["/apis/apps/v1/namespaces/stream/deployments/topics"];
    let _operator = Controller::finalizing(
        bed,
        &["/apis/stream.test/v1/namespaces/stream/topics"],
        &needs,
    );

    bed.destroy(&format!("--namespace stream {PATIENT}"))
        .exits(0);
}

#[test]
fn an_operator_outlives_the_claims_that_it_finalizes() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("copies"),
        claim("copies/data", "").held_by("teardown.test/last-copy"),
    ]);
    bed.apply(&account(
        "copies/operator",
        false,
        json!([rule(&[""], &["persistentvolumeclaims"], &["patch"])]),
    ));
    bed.apply(&[operator("copies/operator")]);
    let needs = ["/apis/apps/v1/namespaces/copies/deployments/operator"];
    let _operator = Controller::finalizing(
        bed,
        &["/api/v1/namespaces/copies/persistentvolumeclaims"],
        &needs,
    );

    bed.destroy(&format!("--namespace copies {PATIENT}"))
        .exits(0);
}
