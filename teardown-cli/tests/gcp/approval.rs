//! The preflight, and `--data snapshot`.

use serde_json::{Value, json};

use crate::{
    bed::{Bed, ID, label},
    support::wait_until,
};

#[test]
fn one_missing_permission_is_named_and_nothing_changes() {
    let bed = Bed::cluster();
    let before = bed.inventory();
    for permission in [
        "compute.networks.delete",
        "compute.regionBackendServices.delete",
        "iam.serviceAccounts.delete",
        "storage.objects.delete",
        "dns.resourceRecordSets.delete",
    ] {
        bed.server.control(
            "rights",
            &json!({ "acme-dev": ["*", format!("!{permission}")] }),
        );
        bed.destroy(&["--preflight"])
            .exits(3)
            .says(&format!("lacks {permission}"));
        assert_eq!(bed.server.stats()["mutations"], json!([]));
    }
    assert_eq!(bed.inventory(), before);
    bed.server.control("rights", &json!({}));
    bed.server.faults(&json!([{ "action": "cloudresourcemanager:projects.testIamPermissions", "disabled": true }]));
    bed.plan(&["--preflight"])
        .exits(0)
        .says("could not ask about");
    bed.server.faults(&json!([]));
    assert!(
        !bed.destroy(&["--preflight"])
            .exits(0)
            .stdout
            .contains("could not ask")
    );
    bed.assert_clean();
}

/// Only disks have snapshots, so the other data is kept.
const FLAGS: [&str; 8] = [
    "--data",
    "snapshot",
    "--skip-kind",
    "storage:*",
    "--skip-kind",
    "filestore:*",
    "--skip-kind",
    "compute:image",
];

/// The sorted values of a field, for the members of a collection that are not in the baseline.
fn values(bed: &Bed, collection: &str, field: &str) -> Vec<String> {
    let mut now = bed.inventory();
    now.retain(|name, _| name.contains(collection) && !bed.baseline.contains_key(name));
    let mut values: Vec<String> = now
        .values()
        .map(|it| it[field].as_str().unwrap().into())
        .collect();
    values.sort();
    values
}

#[test]
fn killed_at_five_points_it_leaves_one_snapshot_of_each_disk() {
    for (action, after) in [
        ("snapshots.insert", 0),
        ("snapshots.insert", 3),
        ("snapshots.get", 9),
        ("compute:instances.delete", 0),
        ("disks.delete", 0),
    ] {
        let bed = Bed::cluster();
        bed.insert(
            "regions/us-east1/disks",
            json!({ "name": "regional", "labels": label(ID, "owned") }),
        );
        let disks = values(&bed, "/disks/", "id");
        bed.server
            .faults(&json!([{ "action": action, "hang": 0.5, "after": after, "times": 1 }]));
        let destroyer = || bed.destroyer(&FLAGS).env("XDG_STATE_HOME", bed.dir.path());
        let running = destroyer().start();
        wait_until(action, || bed.server.total("faults") > 0);
        drop(running);
        destroyer().run().exits(0);
        assert_eq!(
            (
                values(&bed, "global/snapshots/", "sourceDiskId"),
                values(&bed, "/disks/", "id")
            ),
            (disks.clone(), vec![]),
            "{action} {after}"
        );
        assert_eq!(
            values(&bed, "global/snapshots/", "status"),
            vec!["READY"; disks.len()]
        );

        bed.destroy(&["--data", "delete"]).exits(0);
        let left = bed.leftovers();
        assert!(
            left.len() == disks.len()
                && bed.inventory()[&left[0]]["labels"]["teardown-keep"] == "true",
            "{left:?}"
        );
    }
}

#[test]
fn a_snapshot_that_fails_holds_its_disk() {
    let bed = Bed::cluster();
    let disks = values(&bed, "/disks/", "id");
    bed.server.faults(&json!([{ "action": "snapshots.insert", "operation-error": "INVALID_USAGE", "status": 400 }]));
    let run = bed.destroy(&FLAGS).exits(3).says("INVALID_USAGE");
    assert_eq!(values(&bed, "/disks/", "id"), disks);
    assert!(
        run.report["snapshots"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|it: &Value| it["snapshot"]["ready"] == false)
    );
}
