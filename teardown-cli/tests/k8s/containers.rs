//! Namespaces and CRDs: asking whether they may go, and what goes with them.

use std::time::Duration;

use serde_json::Value;

use crate::{
    bed::{Bed, teardown_at},
    controller::Controller,
    manifests::*,
    proxy::Proxy,
    support::wait_until,
};

#[test]
fn a_namespace_that_a_policy_protects_is_not_emptied_however_it_is_selected() {
    let bed = Bed::shared();
    let content = [
        namespace("prod").labelled("guard", "prod"),
        deployment("prod/web"),
        claim("prod/orders", ""),
    ];
    let content = content.map(|it| it.labelled("app", "prod"));
    bed.apply(&content);
    bed.apply(&policy("prod", "DELETE", "false"));
    bed.wait_for_refusal("delete ns/prod --dry-run=server", "denied request");
    let file = bed.write(
        "prod.json",
        String::from_iter(content.iter().map(Value::to_string)),
    );
    let proxy = Proxy::recording(bed);

    for target in [
        "--namespace prod",
        "--selector app=prod",
        &format!("--manifest {}", file.display()),
    ] {
        for command in ["plan", "destroy --yes"] {
            let run = proxy.teardown(&format!("{command} {target}")).run();
            run.exits(3).says("ValidatingAdmissionPolicy 'prod'");
        }
    }
    assert_eq!(proxy.changes().len(), 0);
}

#[test]
fn a_crd_that_a_policy_protects_keeps_its_instances_and_its_operator() {
    let bed = Bed::shared();
    let ours = |it: Value| it.labelled("app", "guarded");
    bed.define(ours(databases("guarded.test").labelled("guard", "guarded")));
    bed.apply(&[
        namespace("guarded"),
        ours(database("guarded.test", "guarded/db")),
        ours(deployment("guarded/operator")),
    ]);
    bed.apply(&policy("guarded", "DELETE", "false"));
    bed.wait_for_refusal(
        "delete crd/databases.guarded.test --dry-run=server",
        "denied request",
    );

    bed.destroy("--selector app=guarded")
        .exits(3)
        .says("ValidatingAdmissionPolicy 'guarded'");
    assert!(bed.has("guarded/db -n guarded") && bed.has("deploy/operator -n guarded"));
}

#[test]
fn a_namespace_goes_though_a_controller_puts_content_back() {
    let bed = Bed::shared();
    for (home, target) in [
        (
            "mesh-a",
            "--namespace mesh-a --selector app=mesh-a --in-namespace mesh-a",
        ),
        ("mesh-b", "--selector app=mesh-b"),
    ] {
        let root = config_map(&format!("{home}/root-cert")).labelled("app", home);
        // The claim takes a moment to go, in which the ConfigMap comes back.
        let claim = claim(&format!("{home}/data"), "").labelled("app", home);
        bed.apply(&[
            namespace(home).labelled("app", home),
            root.clone(),
            claim,
            config_map(&format!("{home}/istio-ca-root-cert")),
        ]);
        let _mesh = Controller::run(bed, Duration::from_millis(10), move |api| {
            api.call(
                "POST",
                &format!("/api/v1/namespaces/{home}/configmaps"),
                &root,
            );
        });
        bed.destroy(target).exits(0);
        assert_eq!(bed.get(&format!("ns/{home}")), Value::Null);
    }
}

#[test]
fn a_terminating_crd_is_freed_through_its_instances_by_a_glob() {
    let bed = Bed::shared();
    bed.define(databases("relic.test"));
    bed.apply(&[
        namespace("relic"),
        database("relic.test", "relic/old").held_by("scoped.relic.test/sync_c-1"),
    ]);
    bed.kubectl("delete crd/databases.relic.test --wait=false");
    wait_until("the instance is deleted", || {
        !bed.has("databases.relic.test/old -n relic")
    });

    let target = "--resource crd/databases.relic.test";
    bed.explain_stuck(target)
        .says("k8s.remove-finalizer=scoped.relic.test/sync_c-1");
    let allow = |glob| {
        bed.destroy(&format!(
            "{target} --stuck-after 0s --allow k8s.remove-finalizer={glob}"
        ))
    };
    allow("*.other.test/*").exits(3);
    allow("*.relic.test/*").exits(0);
    assert_eq!(bed.get("crd/databases.relic.test"), Value::Null);
}

#[test]
fn a_namespace_goes_with_its_owner_unless_it_holds_someones_object() {
    let bed = Bed::shared();
    bed.define(definition("profile.test", "Profile", "Cluster"));
    for name in ["profile-a", "profile-b"] {
        bed.apply(&[custom("profile.test", "Profile", name)]);
        bed.apply(&[
            namespace(name).controlled_by(&bed.get(&format!("profiles.profile.test/{name}")))
        ]);
        wait_until("it has its defaults", || {
            bed.has(&format!("cm/kube-root-ca.crt -n {name}"))
        });
    }
    bed.apply(&[secret("profile-b/theirs")]);

    bed.destroy("--resource profiles.profile.test/profile-b")
        .exits(3)
        .says("secret theirs");
    assert!(bed.has("profiles.profile.test/profile-b") && bed.has("ns/profile-b"));
    bed.destroy("--resource profiles.profile.test/profile-a")
        .exits(0);
    assert_eq!(bed.get("ns/profile-a"), Value::Null);
}

#[test]
fn an_unreclaimed_volume_of_a_namespace_that_is_gone_is_named_and_left() {
    let bed = Bed::shared();
    let mut volume = provisioned_volume("past");
    volume["spec"]["claimRef"] =
        serde_json::json!({ "namespace": "past", "name": "data", "uid": "0b0e7c6e" });
    bed.apply(&[volume]);
    wait_until("it is released", || {
        bed.get("pv/past")["status"]["phase"] == "Released"
    });

    let run = bed.destroy("--namespace past --stuck-after 0s").exits(3);
    run.says("persistentvolume past")
        .says("its provisioner has not deleted it");
    assert!(bed.has("pv/past"));
}

#[test]
fn a_namespace_whose_guard_does_not_answer_is_not_emptied() {
    let bed = Bed::shared();
    let unreachable = serde_json::json!({ "url": "https://127.0.0.1:1/" });
    bed.apply(&[
        namespace("mute").labelled("guard", "mute"),
        claim("mute/orders", ""),
        webhook("mute", "DELETE", unreachable),
    ]);
    bed.wait_for_refusal("delete ns/mute --dry-run=server", "failed calling webhook");

    bed.destroy("--namespace mute")
        .exits(3)
        .says("--allow k8s.bypass-webhook=mute.teardown.test");
    assert!(bed.has("pvc/orders -n mute"));
    bed.destroy("--namespace mute --allow k8s.bypass-webhook=mute.teardown.test")
        .exits(0);
    assert_eq!(bed.get("ns/mute"), Value::Null);
}

#[test]
fn the_owner_of_a_namespace_that_people_may_not_delete_is_held_until_a_remedy() {
    // Other tests' broken kinds can keep a shared garbage collector from learning of this one.
    let bed = Bed::start();
    bed.define(definition("tenant.test", "Tenant", "Cluster"));
    bed.apply(&[custom("tenant.test", "Tenant", "acme")]);
    let tenant = bed.get("tenants.tenant.test/acme");
    bed.apply(&[
        namespace("acme")
            .labelled("guard", "acme")
            .controlled_by(&tenant),
        claim("acme/orders", "").controlled_by(&tenant),
    ]);
    bed.apply(&policy(
        "acme",
        "DELETE",
        "request.userInfo.username != 'ann'",
    ));
    bed.wait_for_refusal(
        "delete ns/acme --dry-run=server --as ann --as-group system:masters",
        "denied request",
    );

    // The bed's garbage collector acts as `admin`, so the person has to be someone else.
    let mut config = bed.admin_config();
    config["users"][0]["user"]["as"] = "ann".into();
    config["users"][0]["user"]["as-groups"] = ["system:masters"].into();
    let anns = bed.write("kubeconfig-ann", config.to_string());
    let destroy = |flags| {
        teardown_at(
            &anns,
            &format!("destroy --yes --deadline 3m --resource tenants.tenant.test/acme {flags}"),
        )
        .run()
    };
    destroy("").exits(3).says("--allow k8s.trust-collector");
    assert!(bed.has("pvc/orders -n acme") && bed.has("tenants.tenant.test/acme"));
    destroy("--allow k8s.trust-collector").exits(0);
    assert_eq!(bed.get("ns/acme"), Value::Null);
}
