//! The preflight, and what becomes of data.

use serde_json::json;

use crate::{
    bed::{Bed, teardown_at},
    manifests::*,
    support::{endless_server, wait_until},
};

#[test]
fn one_missing_permission_is_named_and_nothing_changes() {
    let bed = Bed::shared();
    bed.define(definition("asked.test", "Widget", "Namespaced"));
    let ours = [
        config_map("asked/settings"),
        secret("asked/token"),
        custom("asked.test", "Widget", "asked/w"),
    ];
    bed.apply(&[namespace("asked")]);
    bed.apply(&ours.map(|it| it.labelled("app", "asked")));
    let kubeconfig = bed.tenant("asked", "view");
    let destroy = || {
        teardown_at(&kubeconfig, "destroy --yes --preflight --resource cm/settings --resource secret/token --resource widgets.asked.test/w --in-namespace asked").run()
    };
    let grant = |name: &str, verbs: &str, resources: &str| {
        bed.kubectl(&format!(
            "create role {name} -n asked --verb {verbs} --resource {resources}"
        ));
        bed.kubectl(&format!(
            "create rolebinding {name} -n asked --role {name} --user asked"
        ));
        let question = format!(
            "auth can-i {} {} -n asked --as asked",
            verbs.split(',').next().unwrap(),
            resources.split(',').next().unwrap()
        );
        wait_until("the role counts", || {
            bed.attempt(&question, "").status.success()
        });
    };
    grant("read", "get,list", "*.*");
    grant("maps", "delete", "configmaps");
    grant("widgets", "delete", "widgets.asked.test");
    let before = bed.inventory("asked");
    destroy()
        .exits(3)
        .says(r#"cannot delete resource "secrets""#);
    assert_eq!(bed.inventory("asked"), before);

    grant("secrets", "delete", "secrets");
    bed.kubectl("delete rolebinding widgets -n asked");
    destroy().exits(3).says("may not delete widgets.asked.test");
    assert!(bed.has("cm/settings -n asked") && bed.has("secret/token -n asked"));
    bed.destroy("--preflight --selector app=asked --in-namespace asked")
        .exits(0);
    assert!(!bed.has("secret/token -n asked") && !bed.has("widgets.asked.test/w -n asked"));
}

#[test]
fn a_policys_refusal_is_found_before_anything_goes() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("vetoed"),
        config_map("vetoed/plain"),
        config_map("vetoed/guarded").labelled("guard", "vetoed"),
    ]);
    bed.apply(&policy("vetoed", "DELETE", "false"));
    bed.wait_for_refusal(
        "delete cm/guarded -n vetoed --dry-run=server",
        "denied request",
    );
    bed.destroy("--preflight --resource cm/plain --resource cm/guarded --in-namespace vetoed")
        .exits(3)
        .says("denied request");
    assert!(bed.has("cm/plain -n vetoed"));
}

#[test]
fn data_is_listed_first_and_stays_if_it_is_to_be_kept_or_copied() {
    let bed = Bed::shared();
    bed.apply(&[
        namespace("stored"),
        claim("stored/orders", ""),
        secret("stored/token"),
        config_map("stored/settings"),
    ]);
    bed.teardown("plan --namespace stored")
        .run()
        .says("Data that will be destroyed: 1 persistentvolumeclaim 1 GiB: orders");
    bed.destroy("--namespace stored --data snapshot")
        .exits(3)
        .says("its kind has no snapshot");
    bed.destroy("--namespace stored --data keep").exits(3);
    assert!(
        ["pvc/orders", "secret/token"]
            .iter()
            .all(|it| bed.has(&format!("{it} -n stored")))
            && bed.has("ns/stored")
    );
}

#[test]
fn a_reply_that_does_not_end_is_refused() {
    let bed = Bed::shared();
    let mut config = bed.admin_config();
    config["clusters"][0]["cluster"] = json!({ "server": endless_server() });
    teardown_at(
        &bed.write("kubeconfig-endless", config.to_string()),
        "plan --namespace shop",
    )
    .run()
    .exits(5)
    .says("larger than the limit of 128 MiB");
}

#[test]
fn an_operator_is_not_set_off_on_data_that_awaits_a_snapshot() {
    let bed = Bed::shared();
    bed.define(definition("copied.test", "Cluster", "Namespaced"));
    let mut cluster = custom("copied.test", "Cluster", "copied/db");
    cluster["metadata"]["finalizers"] = json!(["percona.com/delete-pxc-pvc"]);
    bed.apply(&[
        namespace("copied"),
        cluster,
        claim("copied/datadir-db-0", "").labelled("app.kubernetes.io/instance", "db"),
    ]);
    for target in [
        "--namespace copied",
        "--resource clusters.copied.test/db --in-namespace copied",
    ] {
        bed.destroy(&format!("{target} --data snapshot")).exits(3);
        assert!(bed.has("clusters.copied.test/db -n copied"));
    }
}
