//! Quotas, outages, lost replies and races.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::bed::{Bed, NETWORK};

fn request_ids(bed: &Bed, action: &str) -> Vec<String> {
    bed.requests(action)
        .iter()
        .map(|it| it.split_once("requestId=").unwrap().1[..36].to_owned())
        .collect()
}

#[test]
fn ten_seeded_runs_end_clean_with_a_fifth_of_calls_failing_and_replies_lost() {
    let run = |seed: u64| {
        let bed = Bed::cluster();
        // Each rule sees what the earlier ones let through: 10% are throttled, and 10.8% fail.
        bed.server.faults(&json!([
            {"quota": true, "probability": 0.1, "seed": seed},
            {"error": "backendError", "status": 503, "probability": 0.12, "seed": seed + 100},
            {"drop": true, "probability": 0.06, "seed": seed + 200},
            {"operation-error": "INTERNAL_ERROR", "status": 503, "probability": 0.1, "seed": seed + 300},
        ]));
        bed.destroy(&[]).exits(0);
        let stats = bed.server.stats();
        let faults = stats["faults"]
            .as_object()
            .unwrap()
            .values()
            .flat_map(|codes| codes.as_object().unwrap().keys());
        assert_eq!(
            faults.collect::<BTreeSet<_>>().len(),
            4,
            "seed {seed} missed a kind of fault"
        );
        println!(
            "seed {seed}: {}, refusals {}",
            stats["totals"], stats["refusals"]
        );
        assert_eq!(bed.inventory(), bed.baseline, "seed {seed}");
    };
    std::thread::scope(|scope| (1..=10).for_each(|seed| drop(scope.spawn(move || run(seed)))));
}

#[test]
fn a_quota_403_on_a_listing_is_throttling() {
    let bed = Bed::cluster();
    bed.scenario("quota");
    bed.destroy(&[]).exits(0);
    assert_eq!(bed.server.total("faults"), 3);
    bed.assert_clean();
}

#[test]
fn an_unreachable_zone_is_incomplete_and_holds_every_delete() {
    let bed = Bed::cluster();
    bed.scenario("unreachable-zone");
    bed.destroy(&[])
        .exits(5)
        .says("us-east1-c cannot be reached");
    assert_eq!(bed.server.stats()["mutations"], json!([]));

    bed.server
        .faults(&json!([{"unreachable": "europe-west1-b"}]));
    bed.destroy(&[])
        .exits(5)
        .says("europe-west1-b cannot be reached");
    let left = bed.leftovers();
    assert!(
        left.contains(&NETWORK.to_owned()) && !left.iter().any(|name| name.contains("/instances/")),
        "{left:?}"
    );
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}

#[test]
fn a_disabled_api_is_told_apart_from_a_denial() {
    let bed = Bed::cluster();
    let plan = |rule: Value, flags| {
        bed.server.faults(&json!([rule]));
        bed.plan(flags)
    };
    let denial = json!({"action": "storage:*", "error": "forbidden", "status": 403, "message": "storage.buckets.list"});
    plan(denial, &[])
        .exits(5)
        .says("storage.buckets.list")
        .says("Grant the permission");
    let run = plan(json!({"action": "file:*", "disabled": true}), &[]).exits(0);
    assert!(
        run.report["warnings"]
            .to_string()
            .contains("Filestore API is disabled")
    );
    plan(json!({"action": "iam:*", "disabled": true}), &[])
        .exits(5)
        .says("Enable the API");
    plan(
        json!({"action": "iam:*", "disabled": true}),
        &["--skip-kind", "service-account"],
    )
    .exits(0);
    let run = plan(json!({"action": "compute:*", "disabled": true}), &[]).exits(5);
    assert_eq!(run.report["gaps"].as_array().unwrap().len(), 1);
}

#[test]
fn a_request_id_is_reused_after_a_lost_reply_and_renewed_after_a_failure() {
    let bed = Bed::cluster();
    bed.server.faults(&json!([
        // More than one call's own retries can absorb. The router stays, so a fresh reading does not end them.
        {"action": "routers.delete", "error": "backendError", "status": 503, "times": 6},
        {"action": "routers.delete", "drop": true, "times": 1},
        {"action": "images.delete", "operation-error": "INTERNAL_ERROR", "status": 503, "times": 1},
    ]));
    bed.destroy(&[]).exits(0);
    let (lost, failed) = (
        request_ids(&bed, "compute:routers.delete"),
        request_ids(&bed, "compute:images.delete"),
    );
    assert!(lost.len() >= 7, "{lost:?}");
    assert!(lost.iter().all(|id| *id == lost[0]), "{lost:?}");
    assert!(
        matches!(&failed[..], [first, second] if first != second),
        "{failed:?}"
    );
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn a_failure_inside_a_finished_operation_is_a_failure() {
    let bed = Bed::cluster();
    bed.server.faults(&json!([
        {"action": "images.delete", "operation-error": "CONDITION_NOT_MET", "message": "A policy forbids it"},
        {"action": "file:instances.delete", "operation-error": "FAILED_PRECONDITION", "message": "A replica needs it"},
    ]));
    let run = bed
        .destroy(&[])
        .exits(3)
        .says("A policy forbids it")
        .says("A replica needs it");
    let image = run.resource("demo-x7k2p-rhcos-image");
    assert_eq!(image["outcome"], "failed");
    assert!(
        image["error"]["request_id"]
            .as_str()
            .unwrap()
            .starts_with("operation-")
    );
    assert!(
        bed.inventory()
            .contains_key("projects/acme-dev/global/images/demo-x7k2p-rhcos-image")
    );
}

#[test]
fn two_teardowns_and_a_rival_edit_one_policy_without_loss() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("iam-race");
    let other = tempfile::tempdir().unwrap();
    std::fs::write(
        other.path().join("metadata.json"),
        scenario["clusters"][0].to_string(),
    )
    .unwrap();
    let first = bed.destroyer(&[]).start();
    let second = bed
        .teardown(&[
            "destroy",
            "cluster",
            "--dir",
            other.path().to_str().unwrap(),
        ])
        .start();
    first.finish().exits(0);
    second.finish().exits(0);
    assert!(
        bed.server.stats()["refusals"]["cloudresourcemanager:projects.setIamPolicy"]["ABORTED"]
            .as_u64()
            >= Some(2)
    );
    assert!(
        bed.baseline
            .keys()
            .any(|name| name.ends_with("/if/office-hours"))
    );
    bed.assert_left(["projects/acme-dev/bindings/roles/viewer/user:rival@example.com"]);
}

#[test]
fn refused_credentials_end_the_run_and_the_token_is_never_shown() {
    let bed = Bed::cluster();
    bed.server
        .faults(&json!([{"error": "authError", "status": 401, "after": 40}]));
    let run = bed
        .destroyer(&["--log-level", "debug"])
        .env("CLOUDSDK_AUTH_ACCESS_TOKEN", "ya29.hush")
        .run()
        .exits(5);
    assert!(!format!("{run}{}", run.report).contains("hush"));
    assert_eq!(run.report["gaps"][0]["error"]["kind"], "credentials");
    assert!(bed.inventory().contains_key(NETWORK));
}

#[test]
fn a_403_for_a_deleted_account_is_settled_by_a_listing() {
    let bed = Bed::cluster();
    let denial = |action| json!([{"action": action, "error": "PERMISSION_DENIED", "status": 403}]);
    bed.server.faults(&denial("serviceAccounts.delete"));
    let run = bed.destroy(&[]).exits(3);
    let accounts = run
        .resources()
        .iter()
        .filter(|it| it["kind"] == "iam:service-account");
    assert_eq!(
        Vec::from_iter(accounts.map(|it| &it["error"]["kind"])),
        ["denied"; 3]
    );
    // After a delete that finds nothing, the engine asks for the account.
    bed.server.faults(&json!([
        {"action": "serviceAccounts.delete", "error": "NOT_FOUND", "status": 404, "times": 1},
        denial("serviceAccounts.get")[0],
    ]));
    bed.destroy(&[]).exits(0);
    let faults = bed.server.stats()["faults"].to_string();
    assert!(faults.contains("serviceAccounts.get"), "{faults}");
    bed.assert_clean();
}

#[test]
fn an_address_that_outlives_its_evidence_is_labelled_for_the_next_run() {
    let bed = Bed::cluster();
    bed.server
        .faults(&json!([{"action": "addresses.delete", "resource": "nat-ip", "error": "forbidden", "status": 403}]));
    bed.destroy(&[]).exits(3);
    assert!(
        !bed.leftovers()
            .iter()
            .any(|name| name.contains("/routers/"))
    );
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}
