//! Owners that are found by their labels alone.

use serde_json::json;

use crate::bed::{Bed, ID, LONG_ID, label};

const SWEEP: [&str; 3] = ["sweep", "--gcp-project", "acme-dev"];
const DISKS: &str = "zones/us-east1-b/disks";

#[test]
fn a_due_cluster_goes_whole_and_the_kept_the_managed_and_the_unmatched_stay() {
    let bed = Bed::project(&[]);
    // `demo-x7k2p-eu-q9w8z` is included but kept, and `demo-x7k2z` is not included.
    bed.scenario("neighbours");
    let mut keep = label(&format!("{ID}-eu-q9w8z"), "owned");
    keep["teardown-keep"] = "true".into();
    bed.insert(DISKS, json!({"name": "evidence", "labels": keep}));
    bed.insert(
        DISKS,
        json!({"name": "gke-node", "labels": {"goog-k8s-cluster-name": format!("{ID}-gke")}}),
    );
    let bed = bed.with_cluster();
    bed.insert(
        DISKS,
        json!({"name": "old-volume", "labels": label(&format!("{ID}-dynamic"), "owned")}),
    );
    bed.server.reset_stats();
    let due = [
        "--account",
        "acme-dev",
        "--include",
        "demo-x7k2p*",
        "--older-than",
        "1ms",
        "--yes",
    ];
    bed.teardown(&SWEEP)
        .args(due)
        .run()
        .exits(0)
        .says("teardown-keep")
        .says("GKE manages it")
        .says("not included");
    bed.assert_no_refusals();
    assert_eq!(bed.inventory(), bed.baseline);
}

#[test]
fn every_service_dates_its_owners_and_an_old_volume_is_no_owner() {
    let bed = Bed::project(&[]);
    let body = |id| json!({"name": "data", "labels": label(id, "owned")});
    bed.insert("regions/europe-west1/addresses", body(LONG_ID));
    bed.private_zone("zone", "zone.internal.", label("zone-b4c5d", "owned"));
    bed.server.request(
        "POST",
        "/storage/v1/b?project=acme-dev",
        &body("bucket-b4c5d").to_string(),
    );
    let shares = "/v1/projects/acme-dev/locations/us-east1-b/instances?instanceId=data";
    bed.server
        .request("POST", shares, &body("share-b4c5d").to_string());
    bed.insert(
        DISKS,
        json!({"name": "cut", "labels": label(&LONG_ID[..22], "owned")}),
    );
    bed.insert(
        DISKS,
        json!({"name": "whole", "labels": label("zone-b4c5d-dynamic", "owned")}),
    );
    bed.server.reset_stats();
    let run = bed.teardown(&SWEEP).run().exits(0);
    let owners = run.report["owners"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(owners.iter().map(|it| &it["id"])),
        ["bucket-b4c5d", "share-b4c5d", LONG_ID, "zone-b4c5d"]
    );
    assert!(
        owners.iter().all(|owner| owner["age"].is_number()),
        "{owners:?}"
    );
    assert_eq!(bed.server.stats()["mutations"], json!([]));
}
