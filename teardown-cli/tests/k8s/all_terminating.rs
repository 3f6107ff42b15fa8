//! `--all-terminating`, and what `plan` and `explain` send.

use std::process::Command;

use serde_json::{Value, json};

use crate::{bed::Bed, manifests::*, support::wait_until};

const CLUSTERS: [&str; 5] = ["c-1", "c-2", "c-3", "c-4", "c-5"];

/// As an uninstalled Rancher leaves them. A pod, a dead webhook or a dead conversion hides each next layer.
fn strand_rancher(bed: &Bed) {
    bed.define(definition("management.cattle.io", "Project", "Namespaced"));
    bed.define(definition("management.cattle.io", "GlobalRole", "Cluster"));
    bed.define(definition("fleet.cattle.io", "Bundle", "Namespaced"));
    bed.apply(&[
        core("Node", "lost"),
        custom("management.cattle.io", "GlobalRole", "admin")
            .held_by("controller.cattle.io/mgmt-auth-gr-controller"),
    ]);
    for name in CLUSTERS {
        let place = format!("{name}/it");
        let [account, role, binding] = account(&place, false, json!([]));
        let pod = json!({ "spec": { "nodeName": "lost", "terminationGracePeriodSeconds": 1, "containers": [{ "name": "c", "image": "never-pulled" }] } });
        bed.apply(&[
            namespace(name)
                .held_by("controller.cattle.io/namespace-auth")
                .labelled("guard", "rancher"),
            account,
            role.held_by("wrangler.cattle.io/auth-prov-v2-role"),
            binding.held_by("wrangler.cattle.io/auth-prov-v2-rb"),
            secret(&place)
                .held_by("controller.cattle.io/secrets-controller")
                .labelled("guard", "secrets"),
            custom("management.cattle.io", "Project", &place).held_by(&format!(
                "clusterscoped.controller.cattle.io/project-namespace-auth_{name}"
            )),
            custom("fleet.cattle.io", "Bundle", &place).held_by("fleet.cattle.io/bundle-finalizer"),
        ]);
        wait_until("it has its account", || {
            bed.has(&format!("sa/default -n {name}"))
        });
        bed.apply(&Vec::from_iter(
            (name < "c-4")
                .then(|| object("v1", "Pod", &place, pod))
                .into_iter()
                .chain([config_map(&place)]),
        ));
    }
    bed.apply(&[
        webhook(
            "rancher",
            "UPDATE",
            behind("cattle-system", "rancher-webhook"),
        ),
        webhook(
            "secrets",
            "DELETE",
            behind("cattle-system", "rancher-webhook"),
        ),
    ]);
    bed.wait_for_refusal(
        "delete secret/it -n c-1 --dry-run=server",
        "failed calling webhook",
    );
    bed.apply_case("c-apiservice");
    bed.kubectl(&format!("delete ns {} --wait=false", CLUSTERS.join(" ")));
    bed.kubectl("delete globalroles.management.cattle.io/admin --wait=false");
    bed.wait_out_grace("pod/it -n c-3");
}

#[test]
fn one_short_explanation_gives_the_one_command_that_clears_every_layer() {
    let bed = Bed::start_audited();
    bed.apply(&[
        namespace("bystander"),
        secret("bystander/s").held_by("controller.cattle.io/secrets-controller"),
    ]);
    strand_rancher(&bed);
    bed.teardown("explain --all-terminating")
        .run()
        .says("have been terminating for under 5m00s");

    let explained = bed
        .explain_stuck("--all-terminating")
        .says("this command finishes the job");
    assert!(explained.stdout.lines().count() <= 40, "{explained}");
    bed.teardown("plan --namespace bystander").run().exits(3);
    let sent = bed.audit_log("teardown/");
    let is_dry_run = |it: &Value| match it["verb"].as_str().unwrap() {
        "delete" => it["requestObject"]["dryRun"] == json!(["All"]),
        _ => it["requestURI"].as_str().unwrap().contains("dryRun=All"),
    };
    let is_review = |it: &Value| it["objectRef"]["resource"] == "selfsubjectreviews";
    let changes = sent.iter().filter(|it| {
        it["verb"] != "get" && it["verb"] != "list" && !is_review(it) && !is_dry_run(it)
    });
    assert_eq!(Vec::from_iter(changes), [&Value::Null; 0]);
    assert!(
        ["delete", "patch"]
            .iter()
            .all(|verb| sent.iter().any(|it| it["verb"] == *verb))
    );

    assert!(explained.stdout.contains("--account https://127.0.0.1:"));
    let home = tempfile::TempDir::new().unwrap();
    let mut shell = Command::new("sh");
    shell
        .args([
            "-c",
            &format!("{} --deadline 2m", explained.stdout.lines().last().unwrap()),
        ])
        .env_clear();
    let ran = shell
        .env("HOME", home.path())
        .env("KUBECONFIG", bed.kubeconfig())
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&[ran.stderr, ran.stdout].concat())
    );
    assert_eq!(bed.names("ns -l guard=rancher"), [""; 0]);
    assert_eq!(
        bed.names("globalroles.management.cattle.io,projects.management.cattle.io -A"),
        [""; 0]
    );
    assert!(bed.has("secret/s -n bystander"));
    assert!(bed.get("validatingwebhookconfiguration/rancher")["webhooks"][0]["namespaceSelector"]["matchExpressions"].is_null());
}

#[test]
fn it_starts_no_deletion_and_sees_behind_a_dead_conversion() {
    let bed = Bed::start();
    let mut user = deployment("calm/user");
    user["spec"]["template"]["spec"]["volumes"] =
        json!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]);
    user["spec"]["template"]["spec"]["nodeName"] = "busy".into();
    bed.define(converted(databases("blind.test"), "long-gone"));
    bed.apply(&[
        core("Node", "busy"),
        namespace("calm"),
        claim("calm/data", ""),
        user,
        namespace("blind"),
    ]);
    bed.kubectl_with(
        "create -f -",
        &database("blind.test", "blind/db")
            .held_by(DEAD_FINALIZER)
            .to_string(),
    );
    wait_until("it has a pod", || bed.names("pods -n calm").len() == 1);
    let pods = bed.names("pods -n calm");
    bed.kubectl("delete pvc/data ns/blind -n calm --wait=false");

    let explained = bed
        .explain_stuck("--all-terminating")
        .says("this command clears only the blockers that have a remedy");
    let remedies = [
        "k8s.disable-conversion=databases.blind.test",
        "k8s.remove-finalizer=teardown.test/gone",
    ];
    assert_eq!(explained.report["remedies"], json!(remedies));
    let run = bed
        .destroy(&format!(
            "--all-terminating --stuck-after 0s --allow {}",
            remedies.join(" --allow ")
        ))
        .exits(3)
        .says("used by pod");
    assert_eq!(
        (bed.get("ns/blind"), bed.names("pods -n calm")),
        (Value::Null, pods),
        "{run}"
    );
}

#[test]
fn a_namespace_that_is_stuck_on_what_is_kept_is_not_clean() {
    let bed = Bed::start();
    let pod = json!({ "spec": { "containers": [{ "name": "c", "image": "never-pulled" }] } });
    bed.apply(&[
        namespace("marked"),
        claim("marked/data", "").annotated("helm.sh/resource-policy", "keep"),
    ]);
    wait_until("pods can be made", || bed.has("sa/default -n marked"));
    // The namespace controller deletes nothing else while a pod remains.
    bed.apply(&[object("v1", "Pod", "marked/p", pod).held_by(DEAD_FINALIZER)]);
    bed.kubectl("delete ns/marked pod/p -n marked --wait=false");

    bed.explain_stuck("--all-terminating")
        .says("would take along persistentvolumeclaim data")
        .says("clears only the blockers that have a remedy");
}
