//! What goes before what.

use serde_json::{Value, json};

use crate::{
    bed::Bed,
    manifests::*,
    operator::{FINALIZER, Operator},
    proxy::Proxy,
    support::wait_until,
};

/// A Service that counts as alive, its Deployment, and a webhook behind them that catches nothing and so never dials.
fn live_webhook(home: &str) -> [Value; 4] {
    let place = format!("{home}/hook");
    let endpoints = json!({ "addressType": "IPv4", "endpoints": [{ "addresses": ["192.0.2.1"] }] });
    let slice = object("discovery.k8s.io/v1", "EndpointSlice", &place, endpoints);
    let slice = slice.labelled("kubernetes.io/service-name", "hook");
    [
        service(&place, "ClusterIP"),
        slice,
        deployment(&place),
        webhook(home, "CREATE", behind(home, "hook")),
    ]
}

#[test]
fn custom_resources_go_while_the_operator_in_their_namespace_can_finalize_them() {
    let bed = Bed::shared();
    let operator = Operator::install(bed, "shop", |_| ());
    bed.apply(
        &["shop/a", "shop/b", "shop/c"]
            .map(|place| database("shop.test", place).held_by(FINALIZER)),
    );

    bed.destroy("--namespace shop --stuck-after 1m").exits(0);
    assert_eq!(operator.stop(), ["a", "b", "c"]);
    bed.assert_erased("shop");
    assert_eq!(bed.names("databases.shop.test -A"), [""; 0]);
}

#[test]
fn deletes_go_in_phases_and_each_names_its_uid() {
    let bed = Bed::shared();
    bed.define(databases("phases.test"));
    let backend = json!({ "spec": { "defaultBackend": { "service": { "name": "web", "port": { "number": 443 } } } } });
    bed.apply(&[
        namespace("phases"),
        database("phases.test", "phases/db"),
        deployment("phases/web"),
    ]);
    bed.apply(&[
        object("networking.k8s.io/v1", "Ingress", "phases/web", backend),
        service("phases/web", "LoadBalancer"),
    ]);
    bed.apply(&[claim("phases/data", "")]);
    bed.apply(&live_webhook("phases"));
    wait_until("both have a pod", || bed.names("pods -n phases").len() == 2);
    let proxy = Proxy::recording(bed);

    let extensions =
        "--resource crd/databases.phases.test --resource validatingwebhookconfigurations/phases";
    proxy
        .teardown(&format!("destroy --yes --namespace phases {extensions}"))
        .run()
        .exits(0);
    let deletes: Vec<_> = proxy
        .changes()
        .into_iter()
        .filter(|request| request.method == "DELETE")
        .collect();
    let when = |end: &str| {
        deletes
            .iter()
            .position(|request| request.is("DELETE", end))
            .expect(end)
    };
    for balancer in ["ingresses/web", "services/web"] {
        let order = [
            "databases/db",
            balancer,
            "deployments/web",
            "persistentvolumeclaims/data",
            "customresourcedefinitions/databases.phases.test",
            "validatingwebhookconfigurations/phases",
            "deployments/hook",
            "/v1/namespaces/phases",
        ];
        assert!(
            order.map(when).is_sorted(),
            "{order:?} went at {:?}",
            order.map(when)
        );
    }
    for request in &deletes {
        let options: Value = serde_json::from_str(&request.body).unwrap();
        assert!(
            options["preconditions"]["uid"].is_string(),
            "{}",
            request.path
        );
    }
    bed.assert_erased("phases");
}

#[test]
fn the_backend_of_someones_live_webhook_is_not_deleted_from_under_it() {
    let bed = Bed::shared();
    bed.apply(&[namespace("policy")]);
    bed.apply(&live_webhook("policy"));

    bed.destroy("--namespace policy")
        .exits(3)
        .says("used by validatingwebhookconfiguration");
    assert_eq!(
        bed.names("deployments,services -n policy"),
        ["deployment.apps/hook", "service/hook"]
    );
}

#[test]
fn an_owner_that_waits_in_the_foreground_is_freed_through_its_dependent() {
    let bed = Bed::shared();
    bed.apply(&[namespace("fore"), config_map("fore/owner")]);
    let mut dependent = secret("fore/s")
        .held_by(DEAD_FINALIZER)
        .owned_by(&[&bed.get("configmap/owner -n fore")]);
    dependent["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = true.into();
    bed.apply(&[dependent]);
    bed.kubectl("delete configmap/owner -n fore --cascade=foreground --wait=false");
    wait_until("it is deleted", || {
        bed.get("secret/s -n fore")["metadata"]["deletionTimestamp"].is_string()
    });

    let target = "--resource cm/owner --in-namespace fore";
    bed.explain_stuck(target).says("waits for secret s");
    bed.destroy(&format!(
        "{target} --stuck-after 0s --allow k8s.remove-finalizer=teardown.test/gone"
    ))
    .exits(0);
    assert_eq!(bed.names("configmaps,secrets -n fore"), [""; 0]);
}

#[test]
fn an_operator_outlives_its_custom_resources_in_another_namespace_of_the_target() {
    let bed = Bed::shared();
    bed.define(databases("apart.test"));
    let held = database("apart.test", "apart/db").held_by(DEAD_FINALIZER);
    bed.apply(&[
        namespace("apart"),
        held,
        namespace("apart-system"),
        deployment("apart-system/operator"),
    ]);

    bed.destroy("--namespace apart --namespace apart-system --stuck-after 0s")
        .exits(3);
    assert_eq!(
        bed.names("deployments -n apart-system"),
        ["deployment.apps/operator"]
    );
}
