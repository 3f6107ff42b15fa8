//! Whole clusters.

use std::collections::BTreeSet;

use serde_json::json;

use crate::bed::{Bed, ID, LONG_ID, NETWORK, SHARED_VPC, names};

#[test]
fn a_cluster_with_every_kind_goes_and_its_neighbours_stay() {
    let bed = Bed::project(&["--infra-id", LONG_ID]);
    bed.scenario("neighbours");
    let bed = bed.with_cluster();
    let run = bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    assert_eq!(bed.inventory(), bed.baseline);

    let kinds: BTreeSet<_> = run
        .resources()
        .iter()
        .map(|it| it["kind"].as_str().unwrap())
        .collect();
    let compute = "address backend-service disk firewall forwarding-rule health-check http-health-check image instance \
        instance-group instance-group-manager instance-template network route router subnetwork target-pool \
        target-tcp-proxy";
    let others = "dns:record dns:zone filestore:instance iam:role-bindings iam:service-account storage:bucket";
    let all = compute
        .split(' ')
        .map(|kind| format!("compute:{kind}"))
        .chain(others.split(' ').map(str::to_owned));
    assert_eq!(Vec::from_iter(kinds), Vec::from_iter(all));
    assert_eq!(bed.destroy(&[]).exits(0).report["outcome"], "nothing_found");
}

#[test]
fn on_a_shared_vpc_with_small_pages_only_the_clusters_part_goes() {
    let bed = Bed::project(&SHARED_VPC);
    bed.scenario("neighbours");
    let bed = bed.with_cluster();
    let by_label = [
        "plan",
        "--gcp-project",
        "acme-dev",
        "--label",
        &format!("kubernetes-io-cluster-{ID}=owned"),
    ];
    assert!(
        bed.teardown(&by_label).run().report["warnings"]
            .to_string()
            .contains("network in project acme-host")
    );
    bed.server.control("config", &json!({"page-size": 2}));
    bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    bed.server.control("config", &json!({"page-size": 0}));
    assert_eq!(bed.inventory(), bed.baseline);
}

#[test]
fn the_clusters_label_does_the_job_of_a_lost_metadata_file() {
    let bed = Bed::cluster();
    let run = bed
        .destroy_labelled(&format!("kubernetes-io-cluster-{ID}=owned"))
        .exits(0);
    assert!(run.resources().iter().all(|it| it["owner"] == ID));
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn other_labels_must_all_match() {
    let bed = Bed::project(&[]);
    let disk = |name, labels| {
        bed.insert(
            "zones/us-east1-b/disks",
            json!({"name": name, "labels": labels}),
        )
    };
    disk("other-job", json!({"env": "ci", "job": "41"}));
    disk("no-job", json!({"env": "ci"}));
    let before = bed.inventory();
    disk("scratch", json!({"env": "ci", "job": "42"}));
    let target = [
        "--gcp-project",
        "acme-dev",
        "--label",
        "env=ci",
        "--label",
        "job=42",
    ];
    bed.teardown(&["destroy", "--yes"])
        .args(target)
        .run()
        .exits(0);
    assert_eq!(bed.inventory(), before);
}

#[test]
fn a_plan_changes_nothing() {
    let bed = Bed::cluster();
    bed.server.reset_stats();
    bed.plan(&[])
        .exits(0)
        .says("GCP project acme-dev")
        .says("demo-x7k2p-network");
    assert_eq!(bed.server.stats()["mutations"], json!([]));
}

#[test]
fn deletes_are_ordered_by_real_references() {
    let bed = Bed::cluster();
    let chain = bed.scenario("reference-chain");
    let before = bed.inventory();
    assert!(
        names(&chain["goes"])
            .iter()
            .all(|name| before.contains_key(*name))
    );
    bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn what_a_cluster_could_recreate_waits_for_its_machines() {
    let bed = Bed::cluster();
    bed.server.faults(
        &json!([{"action": "compute:instances.delete", "resource": "master-1", "error": "forbidden", "status": 403}]),
    );
    bed.destroy(&[]).exits(3).says("master-1");
    let calls = [
        "storage:objects.delete",
        "dns:changes.create",
        "cloudresourcemanager:projects.setIamPolicy",
    ];
    assert!(calls.iter().all(|call| bed.requests(call).is_empty()));
    bed.server.faults(&json!([]));
    bed.destroy(&[]).exits(0);
    assert!(calls.iter().all(|call| !bed.requests(call).is_empty()));
    bed.assert_clean();
}

#[test]
fn regional_templates_and_managers_go_too() {
    let bed = Bed::cluster();
    let properties = json!({"labels": crate::bed::label(ID, "owned"), "networkInterfaces": [{"network": NETWORK}]});
    let template = bed.insert(
        "regions/us-east1/instanceTemplates",
        json!({"name": "nodes", "properties": properties}),
    );
    let manager = json!({"name": "nodes", "instanceTemplate": template, "targetSize": 3});
    bed.insert("regions/us-east1/instanceGroupManagers", manager);
    bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}
