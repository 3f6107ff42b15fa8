//! Dead APIServices, admission webhooks and conversion webhooks.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::{
    bed::Bed,
    manifests::*,
    proxy::{Proxy, Treatment},
    support::wait_until,
};

const BROKEN: &str = "apiservice/v1.broken.teardown.test";

fn break_api_service(bed: &Bed) {
    bed.apply_case("c-apiservice");
    wait_until("it is unavailable", || {
        bed.get(BROKEN)["status"]["conditions"][0]["reason"] == "ServiceNotFound"
    });
}

/// A webhook at a port that takes connections and says nothing.
fn silent_webhook(name: &str) -> (TcpListener, Value) {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut hook = webhook(
        name,
        "DELETE",
        json!({ "url": format!("https://{}", silent.local_addr().unwrap()) }),
    );
    hook["webhooks"][0]["timeoutSeconds"] = 1.into();
    (silent, hook)
}

#[test]
fn a_dead_apiservice_is_named_and_removed_only_when_allowed_or_ours() {
    let bed = Bed::start();
    break_api_service(&bed);
    bed.kubectl("delete namespace/case-c --wait=false");
    let explained = bed.explain_stuck("--namespace case-c");
    explained
        .says("APIService v1.broken.teardown.test")
        .says("service missing in case-c does not exist");

    // The rest of discovery works, in its older form too.
    let legacy = Proxy::start(&bed, |request| {
        request
            .headers
            .retain(|header| !header.contains("apidiscovery"));
        Treatment::Pass
    });
    legacy
        .teardown("destroy --yes --namespace case-c --remove-blockers")
        .run()
        .exits(3)
        .says("service missing");
    assert_eq!(bed.names("configmaps -n case-c"), [""; 0]);
    bed.uid(BROKEN);

    bed.apply(&[secret("default/s").labelled("app", "c")]);
    bed.destroy("--selector app=c")
        .exits(5)
        .says("--skip-kind '*.broken.teardown.test'");
    assert_eq!(bed.names("secrets -n default"), [""; 0]);
    bed.destroy("--selector app=c --skip-kind *.broken.teardown.test")
        .exits(0);

    let run = bed
        .destroy("--namespace case-c --allow k8s.remove-apiservice=v1.broken.teardown.test")
        .exits(0);
    run.says("gone for the whole cluster");
    bed.assert_erased("case-c");

    break_api_service(&bed);
    bed.destroy(&format!("--namespace case-c --resource {BROKEN}"))
        .exits(0);
    assert_eq!(bed.get(BROKEN), Value::Null);
    bed.assert_erased("case-c");
}

#[test]
fn a_dead_webhook_is_bypassed_for_one_namespace_and_then_put_back() {
    let bed = Bed::shared();
    bed.apply_case("d-webhook");
    bed.wait_for_refusal(
        "delete configmap/delete-blocked -n case-d --dry-run=server",
        "failed calling webhook",
    );
    let before = bed.get("validatingwebhookconfiguration/case-d");
    bed.kubectl("delete namespace/case-d secret/update-blocked -n case-d --wait=false");
    let explained = bed
        .explain_stuck("--namespace case-d")
        .says("configmap delete-blocked");
    explained
        .says("dead webhook guard.teardown.test")
        .says("service missing in case-d does not exist");

    // A run that stops short leaves its exemption for the next to undo.
    let bypass =
        "--namespace case-d --stuck-after 0s --allow k8s.bypass-webhook=guard.teardown.test";
    bed.destroy(bypass)
        .exits(3)
        .says("Exempted namespace case-d")
        .says("webhook-exemption");
    bed.destroy(&format!(
        "{bypass} --allow k8s.remove-finalizer=teardown.test/gone"
    ))
    .exits(0);
    let after = bed.get("validatingwebhookconfiguration/case-d");
    assert_eq!(after["webhooks"], before["webhooks"]);
    assert_eq!(
        after["metadata"]["annotations"],
        before["metadata"]["annotations"]
    );
    bed.assert_erased("case-d");
}

#[test]
fn the_chain_from_a_namespace_to_its_dead_operators_webhook_is_shown_whole() {
    let bed = Bed::shared();
    bed.define(databases("chain.test"));
    let held = database("chain.test", "chain/db")
        .held_by(DEAD_FINALIZER)
        .labelled("guard", "chain");
    bed.apply(&[
        namespace("chain"),
        service("chain/operator", "ClusterIP"),
        held,
    ]);
    bed.apply(&[webhook("chain", "UPDATE", behind("chain", "operator"))]);
    bed.wait_for_refusal(
        "label chain/db -n chain a=b --dry-run=server",
        "failed calling webhook",
    );
    bed.kubectl("delete chain/db -n chain --wait=false");

    let explained = bed
        .explain_stuck("--namespace chain")
        .says("namespace chain")
        .says("database.chain.test db");
    let explained = explained.says("finalizer teardown.test/gone has held it");
    let explained =
        explained.says("removing a finalizer is refused by the dead webhook chain.teardown.test");
    explained.says("service operator in chain has no ready endpoints");

    let remove =
        "--namespace chain --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone";
    bed.destroy(remove)
        .exits(3)
        .says("k8s.bypass-webhook=chain.teardown.test");
    bed.destroy(&format!(
        "{remove} --allow k8s.bypass-webhook=chain.teardown.test"
    ))
    .exits(0);
    bed.assert_erased("chain");
    assert_eq!(bed.names("databases.chain.test -A"), [""; 0]);
}

#[test]
fn a_dead_webhook_of_ours_simply_goes_first() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("ours"),
        secret("ours/s").labelled("guard", "ours"),
    ]);
    bed.apply(&[webhook("ours", "DELETE", behind("ours", "missing")).labelled("guard", "ours")]);
    bed.wait_for_refusal(
        "delete secret/s -n ours --dry-run=server",
        "failed calling webhook",
    );

    bed.destroy("--selector guard=ours").exits(0);
    assert_eq!(
        bed.names("secrets,validatingwebhookconfigurations -A -l guard=ours"),
        [""; 0]
    );
}

#[test]
fn a_webhook_that_never_answers_is_found_by_its_refusals_even_for_a_cluster_wide_object() {
    let bed = Bed::shared();
    let (_silent, hook) = silent_webhook("silent");
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "odd:name?#",
        json!({}),
    );
    bed.apply(&[role.labelled("guard", "silent"), hook]);
    bed.wait_for_refusal(
        "delete clusterrole/odd:name?# --dry-run=server",
        "failed calling webhook",
    );
    let before = bed.get("validatingwebhookconfiguration/silent");

    let target = "--resource clusterrole/odd:name?# --stuck-after 1s";
    bed.destroy(target)
        .exits(3)
        .says("dead webhook silent.teardown.test");
    bed.destroy(&format!(
        "{target} --allow k8s.bypass-webhook=silent.teardown.test"
    ))
    .exits(0);
    assert_eq!(bed.names("clusterroles -l guard=silent"), [""; 0]);
    assert_eq!(
        bed.get("validatingwebhookconfiguration/silent")["webhooks"],
        before["webhooks"]
    );
}

#[test]
fn a_webhook_that_only_looks_alive_is_found_by_a_dry_run() {
    let bed = Bed::shared();
    let (_silent, hook) = silent_webhook("mute");
    bed.apply(&[
        namespace("mute"),
        secret("mute/s").labelled("guard", "mute"),
        hook,
    ]);
    bed.wait_for_refusal(
        "delete secret/s -n mute --dry-run=server",
        "failed calling webhook",
    );
    bed.kubectl("delete namespace/mute --wait=false");

    bed.explain_stuck("--namespace mute")
        .says("secret s")
        .says("dead webhook mute.teardown.test");
    bed.destroy("--namespace mute --stuck-after 0s --allow k8s.bypass-webhook=mute.teardown.test")
        .exits(0);
    bed.assert_erased("mute");
}

#[test]
fn a_dry_run_past_a_webhook_deletes_nothing() {
    let bed = Bed::shared();
    let mut hook = webhook("dry", "DELETE", behind("dry", "missing"));
    hook["webhooks"][0]["matchConditions"] = json!([{ "name": "never", "expression": "false" }]);
    bed.apply(&[
        namespace("dry"),
        secret("dry/s").labelled("guard", "dry"),
        hook,
    ]);
    // The namespace controller deletes nothing else while a pod remains.
    let pod = json!({ "spec": { "containers": [{ "name": "c", "image": "never-pulled" }] } });
    wait_until("pods can be made", || {
        !bed.get("serviceaccount/default -n dry").is_null()
    });
    bed.apply(&[object("v1", "Pod", "dry/p", pod).held_by(DEAD_FINALIZER)]);
    bed.kubectl("delete namespace/dry pod/p -n dry --wait=false");
    let proxy = Proxy::recording(bed);

    let run = proxy
        .teardown("explain --namespace dry --stuck-after 0s")
        .run()
        .exits(3);
    assert!(!run.stdout.contains("dead webhook"), "{run}");
    assert!(
        proxy
            .log()
            .iter()
            .any(|(request, _)| request.is_dry_run() && request.path.contains("dry/secrets/s"))
    );
    assert_eq!(bed.names("secrets -n dry"), ["secret/s"]);
}

#[test]
fn a_dead_conversion_webhook_is_named_and_what_it_hid_is_judged_before_the_namespace_goes() {
    let bed = Bed::start();
    let mut definition = databases("convert.test");
    bed.define(definition.clone());
    let precious = database("convert.test", "live/db").labelled("teardown-keep", "true");
    bed.apply(&[
        namespace("case-e2"),
        database("convert.test", "case-e2/db"),
        namespace("live"),
        precious,
    ]);
    let mut newer = definition["spec"]["versions"][0].clone();
    (newer["name"], newer["storage"]) = ("v2".into(), false.into());
    definition["spec"]["versions"]
        .as_array_mut()
        .unwrap()
        .push(newer);
    let webhook =
        json!({ "conversionReviewVersions": ["v1"], "clientConfig": behind("case-e2", "missing") });
    definition["spec"]["conversion"] = json!({ "strategy": "Webhook", "webhook": webhook });
    bed.apply(&[definition]);
    bed.wait_for_refusal(
        "get --raw /apis/convert.test/v2/databases?limit=1",
        "conversion webhook",
    );
    wait_until("v2 is preferred", || {
        bed.kubectl("api-resources --api-group convert.test")
            .contains("convert.test/v2")
    });
    bed.kubectl("delete namespace/case-e2 --wait=false");

    let explained = bed
        .explain_stuck("--namespace case-e2")
        .says("databases.convert.test cannot be listed");
    explained
        .says("conversion webhook")
        .says("service missing in case-e2 does not exist");

    let disable = "--namespace live --allow k8s.disable-conversion=databases.convert.test";
    bed.destroy(&format!(
        "{disable} --keep customresourcedefinition/databases.convert.test"
    ))
    .exits(3);
    assert_eq!(
        bed.get("crd/databases.convert.test")["spec"]["conversion"]["strategy"],
        "Webhook"
    );
    bed.destroy(disable).exits(3).says("unconverted data");
    assert_eq!(bed.get("namespace/live")["status"]["phase"], "Active");
    bed.uid("databases.convert.test/db -n live");

    let broken = json!({ "spec": { "conversion": { "strategy": "Webhook", "webhook": webhook } } });
    bed.kubectl(&format!(
        "patch crd/databases.convert.test --type merge -p {broken}"
    ));
    bed.wait_for_refusal(
        "get --raw /apis/convert.test/v2/databases?limit=1",
        "conversion webhook",
    );
    bed.destroy("--namespace case-e2 --allow k8s.disable-conversion=databases.convert.test")
        .exits(0);
    bed.assert_erased("case-e2");
    assert_eq!(bed.names("databases.convert.test -n case-e2"), [""; 0]);
}
