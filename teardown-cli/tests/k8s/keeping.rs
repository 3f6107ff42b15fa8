//! What must stay.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    bed::Bed,
    manifests::*,
    operator::{FINALIZER, Operator},
    proxy::{Gateway, Proxy, Treatment},
    support::wait_until,
};

#[test]
fn a_database_goes_and_its_kept_credentials_and_claims_stay() {
    let bed = Bed::shared();
    let operator = Operator::install(bed, "percona", |_| ());
    bed.apply(&[database("percona.test", "percona/cluster1").held_by(FINALIZER)]);
    let owner = bed.get("percona/cluster1 -n percona");
    let dependents = [
        secret("percona/cluster1-secrets"),
        secret("percona/ssl"),
        claim("percona/datadir-0", ""),
    ];
    bed.apply(&dependents.map(|dependent| dependent.owned_by(&[&owner])));
    bed.apply(&[secret("percona/internal-cluster1")]);
    let staying = [
        "secret/cluster1-secrets",
        "secret/internal-cluster1",
        "pvc/datadir-0",
    ];
    let uids = || staying.map(|name| bed.uid(&format!("{name} -n percona")));
    let before = uids();

    let target = "--resource percona/cluster1 --in-namespace percona";
    let plan = bed
        .teardown(&format!("plan {target} --verbose"))
        .run()
        .exits(0);
    let plan = plan
        .says("takes along secret cluster1-secrets, ssl")
        .says("takes along persistentvolumeclaim datadir-0");
    plan.says(
        "these Secrets go with their owner or namespace: percona/cluster1-secrets, percona/ssl",
    );

    let keep = "--keep secret/cluster1-* --keep persistentvolumeclaim/*";
    bed.teardown(&format!("plan {target} {keep}"))
        .run()
        .exits(0)
        .says("secret cluster1-secrets in percona is detached from");
    let run = bed.destroy(&format!("{target} {keep}")).exits(0);
    assert_eq!(run.resource("cluster1-secrets")["outcome"], "kept");
    assert_eq!(operator.stop(), ["cluster1"]);
    assert_eq!(uids(), before);
    assert_eq!(bed.names("secrets -n percona"), staying[..2]);
    for name in staying {
        assert_eq!(
            bed.get(&format!("{name} -n percona"))["metadata"]["ownerReferences"],
            Value::Null
        );
    }
}

#[test]
fn keeping_one_dependent_spares_no_other() {
    let bed = Bed::shared();
    bed.apply_case("g1-crd");
    bed.wait_for_kind("databases.teardown.test");
    bed.apply_case("g2-owner");
    let owner = bed.uid("databases.teardown.test/db -n case-g");
    bed.kubectl_with(
        "apply -f -",
        &teardown_testbed::case("g3-dependents").replace("OWNER_UID", &owner),
    );
    let uid = bed.uid("secret/credentials -n case-g");

    let target = "--resource databases.teardown.test/db --in-namespace case-g";
    bed.destroy(&format!("{target} --keep secret/credentails"))
        .exits(1);
    bed.destroy(&format!("{target} --keep secret/credentials"))
        .exits(0);
    assert_eq!(
        bed.names("databases.teardown.test,configmaps,secrets -n case-g"),
        ["secret/credentials"]
    );
    let kept = &bed.get("secret/credentials -n case-g")["metadata"];
    assert_eq!(
        (&kept["uid"], &kept["ownerReferences"]),
        (&json!(uid), &Value::Null)
    );
}

#[test]
fn what_is_kept_and_the_operator_replaces_or_deletes_is_reported_as_lost() {
    let bed = Bed::shared();
    let operator = Operator::install(bed, "lost", |api| {
        api.call(
            "DELETE",
            "/api/v1/namespaces/lost/secrets/users",
            &Value::Null,
        );
        api.call(
            "POST",
            "/api/v1/namespaces/lost/secrets",
            &secret("lost/users"),
        );
        api.call(
            "DELETE",
            "/api/v1/namespaces/lost/persistentvolumeclaims/unowned",
            &Value::Null,
        );
    });
    bed.apply(&[
        database("lost.test", "lost/db").held_by(FINALIZER),
        claim("lost/unowned", ""),
    ]);
    bed.apply(&[secret("lost/users").owned_by(&[&bed.get("lost/db -n lost")])]);
    let uid = bed.uid("secret/users -n lost");

    let keep = "--keep secret/users --keep persistentvolumeclaim/unowned";
    let run = bed
        .destroy(&format!("--resource lost/db --in-namespace lost {keep}"))
        .exits(3);
    assert_eq!(run.resource("unowned")["outcome"], "lost");
    assert_eq!(operator.stop(), ["db"]);
    assert_ne!(bed.uid("secret/users -n lost"), uid);
    assert_eq!(run.resource("users")["outcome"], "lost");
}

#[test]
fn a_secret_that_the_operator_gives_up_or_that_has_another_owner_stays() {
    let bed = Bed::shared();
    let operator = Operator::install(bed, "spare", |api| {
        api.call(
            "PATCH",
            "/api/v1/namespaces/spare/secrets/users",
            &json!({ "metadata": { "ownerReferences": null } }),
        );
    });
    bed.apply(&[database("spare.test", "spare/db").held_by(FINALIZER)]);
    let (ours, other) = (
        bed.get("spare/db -n spare"),
        bed.get("configmap/operator -n spare"),
    );
    bed.apply(&[
        secret("spare/users").owned_by(&[&ours]),
        secret("spare/shared").owned_by(&[&ours, &other]),
    ]);

    bed.destroy("--resource spare/db --in-namespace spare")
        .exits(0);
    assert_eq!(operator.stop(), ["db"]);
    assert_eq!(
        bed.names("secrets -n spare"),
        ["secret/shared", "secret/users"]
    );
}

#[test]
fn a_namespace_is_left_for_what_helm_keeps_and_for_all_that_this_needs() {
    let bed = Bed::shared();
    let kept = deployment("helm/web").annotated("helm.sh/resource-policy", "keep");
    bed.apply(&[
        namespace("helm"),
        kept,
        config_map("helm/web"),
        config_map("helm/other"),
        deployment("helm/other"),
    ]);
    wait_until("both have a pod", || bed.names("pods -n helm").len() == 2);
    let pod = bed.names("pods -n helm -l pod=web");

    bed.destroy("--namespace helm")
        .exits(3)
        .says("would take along")
        .says("helm.sh/resource-policy=keep");
    assert_eq!(bed.get("namespace/helm")["status"]["phase"], "Active");
    // What would only have gone with the namespace is a part of it, and what stays, stays whole.
    assert_eq!(
        bed.names("deployments,configmaps -n helm"),
        ["deployment.apps/web", "configmap/other", "configmap/web"]
    );
    assert_eq!(bed.names("pods -n helm"), pod);
}

#[test]
fn a_crd_is_held_by_someones_instances_elsewhere() {
    let bed = Bed::shared();
    bed.define(databases("held.test").labelled("app", "held"));
    bed.apply(&[
        namespace("held"),
        database("held.test", "held/ours").labelled("app", "held"),
    ]);
    bed.apply(&[
        namespace("neighbour"),
        database("held.test", "neighbour/theirs"),
    ]);

    bed.destroy("--selector app=held --remove-blockers")
        .exits(3)
        .says("database.held.test theirs");
    assert_eq!(
        bed.names("databases.held.test -A"),
        ["database.held.test/theirs"]
    );
    assert_eq!(
        bed.get("crd/databases.held.test")["metadata"]["deletionTimestamp"],
        Value::Null
    );
}

#[test]
fn a_label_on_a_namespace_does_not_own_its_content() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("full").labelled("env", "preview"),
        secret("full/theirs"),
    ]);
    bed.apply(&[
        namespace("bare").labelled("env", "preview"),
        secret("bare/ours").labelled("env", "preview"),
    ]);

    bed.destroy("--selector env=preview")
        .exits(3)
        .says("would take along secret theirs");
    assert_eq!(bed.names("secrets -n full"), ["secret/theirs"]);
    assert_eq!(bed.get("namespace/full")["status"]["phase"], "Active");
    bed.assert_erased("bare");
}

#[test]
fn a_kept_volume_is_set_to_retain_before_its_claim_goes() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("retain"),
        provisioned_volume("retain"),
        claim("retain/data", "retain"),
    ]);
    wait_until("the claim is bound", || {
        bed.get("pvc/data -n retain")["status"]["phase"] == "Bound"
    });

    let target = "--resource pvc/data --in-namespace retain";
    bed.teardown(&format!("plan {target} --verbose"))
        .run()
        .exits(0)
        .says("takes along persistentvolume retain");
    bed.destroy(&format!("{target} --keep persistentvolume/retain"))
        .exits(0);
    assert_eq!(bed.names("pvc -n retain"), [""; 0]);
    assert_eq!(
        bed.get("pv/retain")["spec"]["persistentVolumeReclaimPolicy"],
        "Retain"
    );
}

#[test]
fn a_secret_detached_by_hand_between_two_runs_stays_though_the_journal_knew_it_as_owned() {
    let (bed, state) = (Bed::shared(), TempDir::new().unwrap());
    bed.apply(&[
        namespace("twice"),
        config_map("twice/owner").held_by(DEAD_FINALIZER),
    ]);
    let owner = bed.get("configmap/owner -n twice");
    bed.apply(&[
        secret("twice/spared").owned_by(&[&owner]),
        secret("twice/other").owned_by(&[&owner]),
    ]);
    let destroy = |more: &str| {
        let args = format!(
            "destroy --yes --resource cm/owner --in-namespace twice --stuck-after 0s {more}"
        );
        bed.teardown(&args)
            .env("XDG_STATE_HOME", state.path())
            .run()
    };

    destroy("").exits(3);
    bed.kubectl(
        r#"patch secret/spared -n twice --type merge -p {"metadata":{"ownerReferences":null}}"#,
    );
    destroy("--allow k8s.remove-finalizer=teardown.test/gone").exits(0);
    assert_eq!(bed.names("configmaps,secrets -n twice"), ["secret/spared"]);
}

#[test]
fn an_owner_stays_while_the_only_other_owner_of_a_kept_secret_is_terminating() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("last"),
        config_map("last/ours"),
        config_map("last/dying").held_by(DEAD_FINALIZER),
    ]);
    let owners = ["ours", "dying"].map(|name| bed.get(&format!("configmap/{name} -n last")));
    bed.apply(&[secret("last/s").owned_by(&[&owners[0], &owners[1]])]);
    bed.kubectl("delete configmap/dying -n last --wait=false");

    bed.destroy("--resource cm/ours --in-namespace last --keep secret/s")
        .exits(3)
        .says("would take along secret s");
    assert_eq!(
        bed.get("configmap/ours -n last")["metadata"]["deletionTimestamp"],
        Value::Null
    );
}

#[test]
fn a_namespace_is_not_deleted_through_a_second_kind_that_mirrors_it() {
    let bed = Bed::shared();
    let mut projects = databases("mirror.test");
    projects["spec"]["scope"] = "Cluster".into();
    bed.define(projects);
    bed.apply(&[
        namespace("mirror").labelled("app", "mirror"),
        secret("mirror/theirs"),
    ]);
    // As OpenShift serves each namespace as a project, with the same UID and labels.
    let proxy = Proxy::start(bed, |request| {
        request.path = request
            .path
            .replace("/apis/mirror.test/v1/databases", "/api/v1/namespaces");
        Treatment::Pass
    });

    proxy
        .teardown("destroy --yes --selector app=mirror")
        .run()
        .exits(3)
        .says("would take along secret theirs");
    assert_eq!(proxy.changes().len(), 0);
}

#[test]
fn kept_workloads_with_no_pods_keep_their_claims_and_config() {
    let bed = Bed::shared();
    let mut set = deployment("idle/db").labelled("teardown-keep", "true");
    (
        set["kind"],
        set["spec"]["replicas"],
        set["spec"]["serviceName"],
    ) = ("StatefulSet".into(), 0.into(), "db".into());
    set["spec"]["volumeClaimTemplates"] =
        json!([{ "metadata": { "name": "data" }, "spec": claim("x", "")["spec"] }]);
    let mut template = deployment("idle/report")["spec"]["template"].take();
    template["spec"]["restartPolicy"] = "Never".into();
    let job = object(
        "batch/v1",
        "Job",
        "idle/report",
        json!({ "spec": { "suspend": true, "template": template } }),
    );
    bed.apply(&[
        namespace("idle"),
        set,
        job.labelled("teardown-keep", "true"),
        config_map("idle/report"),
    ]);
    bed.apply(
        &["idle/data-db-0", "idle/data-db-12", "idle/data-db-old"].map(|place| claim(place, "")),
    );

    bed.destroy("--namespace idle").exits(3);
    let staying = [
        "persistentvolumeclaim/data-db-0",
        "persistentvolumeclaim/data-db-12",
        "configmap/report",
    ];
    assert_eq!(bed.names("pvc,configmaps -n idle"), staying);
}

#[test]
fn a_workload_stays_for_a_pod_that_it_would_adopt_again() {
    let bed = Bed::shared();
    let mut mixed = deployment("adopt/mixed").labelled("app", "adopt");
    mixed["spec"]["template"]["metadata"]["labels"]["app"] = "another".into();
    bed.apply(&[namespace("adopt"), deployment("adopt/web"), mixed]);
    wait_until("both have a pod", || bed.names("pods -n adopt").len() == 2);
    let pods = bed.names("pods -n adopt");

    let kept = bed.destroy("--resource deployment/web --in-namespace adopt --keep pod/web-*");
    kept.exits(3).says("would take along");
    bed.destroy("--selector app=adopt --in-namespace adopt")
        .exits(3)
        .says("tagged app=another");
    assert_eq!(
        (
            bed.names("deployments -n adopt").len(),
            bed.names("pods -n adopt")
        ),
        (2, pods)
    );
}

#[test]
fn an_owner_that_adopts_a_kept_secret_again_is_left() {
    let bed = Bed::shared();
    bed.apply(&[namespace("again"), config_map("again/owner")]);
    let owned = secret("again/s").owned_by(&[&bed.get("configmap/owner -n again")]);
    bed.apply(std::slice::from_ref(&owned));
    let (api, detached) = (
        Gateway::start(bed, &bed.kubeconfig()),
        AtomicBool::new(false),
    );
    // The controller acts between the detach and the next request.
    let proxy = Proxy::start(bed, move |request| {
        if detached.swap(request.is("PATCH", "again/secrets/s"), Ordering::SeqCst) {
            api.call("PATCH", "/api/v1/namespaces/again/secrets/s", &owned)
                .unwrap();
        }
        Treatment::Pass
    });

    let destroy =
        proxy.teardown("destroy --yes --resource cm/owner --in-namespace again --keep secret/s");
    destroy
        .run()
        .exits(3)
        .says("again, so deleting it would also delete that object");
    assert_eq!(
        bed.names("configmaps,secrets -n again"),
        ["configmap/owner", "secret/s"]
    );
}

#[test]
fn someone_elses_dependent_is_detached_and_reported() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("told"),
        config_map("told/owner").labelled("app", "told"),
    ]);
    bed.apply(&[secret("told/s")
        .labelled("app", "other")
        .owned_by(&[&bed.get("configmap/owner -n told")])]);

    bed.destroy("--selector app=told --in-namespace told")
        .exits(0)
        .says("is left, and was detached from");
    assert_eq!(bed.names("configmaps,secrets -n told"), ["secret/s"]);
}

#[test]
fn a_stuck_dependent_is_not_detached_and_then_taken_for_kept() {
    let bed = Bed::shared();
    bed.apply(&[namespace("orphan"), config_map("orphan/owner")]);
    bed.apply(&[secret("orphan/s")
        .labelled("guard", "orphan")
        .owned_by(&[&bed.get("configmap/owner -n orphan")])]);
    bed.apply(&[webhook("orphan", "DELETE", behind("orphan", "missing"))]);
    bed.wait_for_refusal(
        "delete secret/s -n orphan --dry-run=server",
        "failed calling webhook",
    );

    bed.destroy("--resource cm/owner --in-namespace orphan")
        .exits(3)
        .says("dead webhook orphan.teardown.test");
    assert_eq!(
        bed.get("secret/s -n orphan")["metadata"]["ownerReferences"][0]["name"],
        "owner"
    );
}
