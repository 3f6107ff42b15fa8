//! What must stay.

use serde_json::{Value, json};

use crate::{
    bed::{Bed, case},
    manifests::*,
    operator::{FINALIZER, Operator},
    support::wait_until,
};

#[test]
fn a_database_goes_and_its_kept_credentials_and_claims_stay() {
    let bed = Bed::shared();
    let operator = Operator::install(bed, "percona", |_| ());
    bed.apply(&[database("percona.test", "percona/cluster1").held_by(FINALIZER)]);
    let owner = bed.get("percona/cluster1 -n percona");
    let dependents = [secret("percona/cluster1-secrets"), secret("percona/ssl"), claim("percona/datadir-0", "")];
    bed.apply(&dependents.map(|dependent| dependent.owned_by(&[&owner])));
    bed.apply(&[secret("percona/internal-cluster1")]);
    let staying = ["secret/cluster1-secrets", "secret/internal-cluster1", "pvc/datadir-0"];
    let uids = || staying.map(|name| bed.uid(&format!("{name} -n percona")));
    let before = uids();

    let target = "--resource percona/cluster1 --in-namespace percona";
    let plan = bed.teardown(&format!("plan {target}")).run().exits(0);
    let plan =
        plan.says("takes along secret cluster1-secrets, ssl").says("takes along persistentvolumeclaim datadir-0");
    plan.says("these Secrets go with their owner or namespace: percona/cluster1-secrets, percona/ssl");

    let keep = "--keep secret/cluster1-* --keep persistentvolumeclaim/*";
    bed.teardown(&format!("plan {target} {keep}")).run().exits(0).says("first detaches secret cluster1-secrets");
    let run = bed.destroy(&format!("{target} {keep}")).exits(0);
    assert_eq!(run.resource("cluster1-secrets")["outcome"], "kept");
    assert_eq!(operator.stop(), ["cluster1"]);
    assert_eq!(uids(), before);
    assert_eq!(bed.names("secrets -n percona"), staying[..2]);
    for name in staying {
        assert_eq!(bed.get(&format!("{name} -n percona"))["metadata"]["ownerReferences"], Value::Null);
    }
}

#[test]
fn keeping_one_dependent_spares_no_other() {
    let bed = Bed::shared();
    bed.apply_case("g1-crd");
    bed.wait_for_kind("databases.teardown.test");
    bed.apply_case("g2-owner");
    let owner = bed.uid("databases.teardown.test/db -n case-g");
    bed.kubectl_with("apply -f -", &case("g3-dependents").replace("OWNER_UID", &owner));
    let uid = bed.uid("secret/credentials -n case-g");

    let target = "--resource databases.teardown.test/db --in-namespace case-g";
    bed.destroy(&format!("{target} --keep secret/credentails")).exits(1);
    bed.destroy(&format!("{target} --keep secret/credentials")).exits(0);
    assert_eq!(bed.names("databases.teardown.test,configmaps,secrets -n case-g"), ["secret/credentials"]);
    let kept = &bed.get("secret/credentials -n case-g")["metadata"];
    assert_eq!((&kept["uid"], &kept["ownerReferences"]), (&json!(uid), &Value::Null));
}

#[test]
fn a_kept_secret_that_the_operator_replaces_is_reported_as_lost() {
    let bed = Bed::shared();
    let operator = Operator::install(bed, "lost", |api| {
        api.call("DELETE", "/api/v1/namespaces/lost/secrets/users", &Value::Null);
        api.call("POST", "/api/v1/namespaces/lost/secrets", &secret("lost/users"));
    });
    bed.apply(&[database("lost.test", "lost/db").held_by(FINALIZER)]);
    bed.apply(&[secret("lost/users").owned_by(&[&bed.get("lost/db -n lost")])]);
    let uid = bed.uid("secret/users -n lost");

    let run = bed.destroy("--resource lost/db --in-namespace lost --keep secret/users").exits(3);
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
    let (ours, other) = (bed.get("spare/db -n spare"), bed.get("configmap/operator -n spare"));
    bed.apply(&[secret("spare/users").owned_by(&[&ours]), secret("spare/shared").owned_by(&[&ours, &other])]);

    bed.destroy("--resource spare/db --in-namespace spare").exits(0);
    assert_eq!(operator.stop(), ["db"]);
    assert_eq!(bed.names("secrets -n spare"), ["secret/shared", "secret/users"]);
}

#[test]
fn a_namespace_is_left_for_what_helm_keeps_and_for_all_that_this_needs() {
    let bed = Bed::shared();
    let kept = deployment("helm/web").annotated("helm.sh/resource-policy", "keep");
    bed.apply(&[namespace("helm"), kept, config_map("helm/web"), config_map("helm/other"), deployment("helm/other")]);
    wait_until("both have a pod", || bed.names("pods -n helm").len() == 2);
    let pod = bed.names("pods -n helm -l pod=web");

    bed.destroy("--namespace helm").exits(3).says("would take along").says("helm.sh/resource-policy=keep");
    assert_eq!(bed.get("namespace/helm")["status"]["phase"], "Active");
    assert_eq!(bed.names("deployments,configmaps -n helm"), ["deployment.apps/web", "configmap/web"]);
    assert_eq!(bed.names("pods -n helm"), pod);
}

#[test]
fn a_crd_is_held_by_someones_instances_elsewhere() {
    let bed = Bed::shared();
    bed.define(databases("held.test").labelled("app", "held"));
    bed.apply(&[namespace("held"), database("held.test", "held/ours").labelled("app", "held")]);
    bed.apply(&[namespace("neighbour"), database("held.test", "neighbour/theirs")]);

    bed.destroy("--selector app=held --remove-blockers").exits(3).says("database.held.test theirs");
    assert_eq!(bed.names("databases.held.test -A"), ["database.held.test/theirs"]);
    assert_eq!(bed.get("crd/databases.held.test")["metadata"]["deletionTimestamp"], Value::Null);
}

#[test]
fn a_label_on_a_namespace_does_not_own_its_content() {
    let bed = Bed::shared();
    bed.apply(&[namespace("full").labelled("env", "preview"), secret("full/theirs")]);
    bed.apply(&[namespace("bare").labelled("env", "preview"), secret("bare/ours").labelled("env", "preview")]);

    bed.destroy("--selector env=preview").exits(3).says("would take along secret theirs");
    assert_eq!(bed.names("secrets -n full"), ["secret/theirs"]);
    assert_eq!(bed.get("namespace/full")["status"]["phase"], "Active");
    bed.assert_erased("bare");
}

#[test]
fn a_kept_volume_is_set_to_retain_before_its_claim_goes() {
    let bed = Bed::shared();
    bed.apply(&[namespace("retain"), provisioned_volume("retain"), claim("retain/data", "retain")]);
    wait_until("the claim is bound", || bed.get("pvc/data -n retain")["status"]["phase"] == "Bound");

    let target = "--resource pvc/data --in-namespace retain";
    bed.teardown(&format!("plan {target}")).run().exits(0).says("takes along persistentvolume retain");
    bed.destroy(&format!("{target} --keep persistentvolume/retain")).exits(0);
    assert_eq!(bed.names("pvc -n retain"), [""; 0]);
    assert_eq!(bed.get("pv/retain")["spec"]["persistentVolumeReclaimPolicy"], "Retain");
}
