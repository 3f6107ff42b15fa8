//! What is shared, kept, or needed by the run itself.

use serde_json::json;

use crate::bed::{Bed, ID, label, names};

#[test]
fn a_shared_zone_loses_only_our_label_and_our_records() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("shared-zone");
    let zone = names(&scenario["stays"])[0];
    let record =
        json!({"name": "api.demo.team.example.com.", "type": "A", "rrdatas": ["10.0.0.5"]});
    bed.server.request(
        "POST",
        &format!("/dns/v1/{zone}/rrsets"),
        &record.to_string(),
    );
    let metadata = bed.dir.path().join("metadata.json");
    let text = std::fs::read_to_string(&metadata).unwrap();
    std::fs::write(
        metadata,
        text.replace("demo.example.com.", "demo.team.example.com."),
    )
    .unwrap();
    assert_eq!(
        bed.destroy(&[]).exits(0).resource("team-zone")["outcome"],
        "released"
    );
    assert_eq!(bed.inventory()[zone]["labels"], json!({"team": "network"}));
    let records = [
        "team.example.com./NS",
        "team.example.com./SOA",
        "wiki.team.example.com./A",
    ];
    bed.assert_left(
        records
            .map(|record| format!("{zone}/rrsets/{record}"))
            .into_iter()
            .chain([zone.to_owned()]),
    );
}

#[test]
fn a_shared_disk_bucket_and_file_share_lose_only_our_label() {
    let bed = Bed::cluster();
    let mut labels = label(ID, "shared");
    labels["team"] = "data".into();
    let disk = bed.insert(
        "zones/us-east1-b/disks",
        json!({"name": "common", "labels": labels}),
    );
    let body = json!({"name": "common", "labels": labels}).to_string();
    bed.server
        .request("POST", "/storage/v1/b?project=acme-dev", &body);
    bed.server.request(
        "POST",
        "/v1/projects/acme-dev/locations/us-east1-b/instances?instanceId=common",
        &body,
    );
    bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    let shared = [
        &disk,
        "projects/acme-dev/buckets/common",
        "projects/acme-dev/locations/us-east1-b/instances/common",
    ];
    let now = bed.inventory();
    for name in shared {
        assert_eq!(now[name]["labels"], json!({"team": "data"}), "{name}");
    }
    bed.assert_left(shared);
}

#[test]
fn a_kept_boot_disk_survives_its_machine() {
    let bed = Bed::cluster();
    bed.destroy(&["--keep", "disk/demo-x7k2p-master-0"])
        .exits(0);
    bed.assert_no_refusals();
    bed.assert_left(["projects/acme-dev/zones/us-east1-b/disks/demo-x7k2p-master-0"]);
}

#[test]
fn skipped_disks_survive_their_machines_though_they_cannot_be_listed() {
    let bed = Bed::cluster();
    let mut disks = bed.leftovers();
    disks.retain(|name| name.contains("/disks/"));
    let denial =
        json!({"action": "compute:disks.aggregatedList", "error": "forbidden", "status": 403});
    bed.server.faults(&json!([denial]));
    bed.plan(&[]).exits(5);
    bed.destroy(&["--skip-kind", "disk"]).exits(0);
    bed.assert_left(disks);
}

#[test]
fn the_callers_own_account_keeps_itself_and_its_roles() {
    let bed = Bed::cluster();
    let email = "demo-x7k2p-m@acme-dev.iam.gserviceaccount.com";
    let mut expected = bed.leftovers();
    expected.retain(|name| name.contains(email));
    bed.destroyer(&[])
        .env("CLOUDSDK_AUTH_ACCESS_TOKEN", email)
        .run()
        .exits(3)
        .says("own credentials");
    assert_eq!(expected.len(), 5, "the account and four roles");
    bed.assert_left(expected);
}

#[test]
fn while_the_caller_is_unknown_every_account_keeps_itself_and_its_roles() {
    let bed = Bed::cluster();
    let mut accounts = bed.leftovers();
    accounts.retain(|name| name.contains(".iam.gserviceaccount.com"));
    let refusal = json!([{"action": "oauth2:*", "error": "UNAUTHENTICATED", "status": 401}]);
    bed.server.faults(&refusal);
    bed.destroy(&[])
        .exits(3)
        .says("whose token")
        .says("--allow gcp.unknown-caller");
    bed.assert_left(accounts);
    bed.server.faults(&refusal);
    bed.destroy(&["--allow", "gcp.unknown-caller"]).exits(0);
    bed.assert_clean();
}

#[test]
fn a_token_that_an_account_signed_itself_names_that_account() {
    let bed = Bed::cluster();
    // Its claims are {"iss":"demo-x7k2p-w@acme-dev.iam.gserviceaccount.com"}.
    let token =
        "e30.eyJpc3MiOiJkZW1vLXg3azJwLXdAYWNtZS1kZXYuaWFtLmdzZXJ2aWNlYWNjb3VudC5jb20ifQ.dummy";
    let mut expected = bed.leftovers();
    expected.retain(|name| name.contains("demo-x7k2p-w@"));
    bed.destroyer(&[])
        .env("CLOUDSDK_AUTH_ACCESS_TOKEN", token)
        .run()
        .exits(3)
        .says("own credentials");
    bed.assert_left(expected);
}

#[test]
fn a_stateful_disk_that_its_manager_would_delete_holds_the_manager_while_it_is_kept() {
    let mut bed = Bed::project(&[]);
    bed.baseline = bed.inventory();
    let disks = json!([{"deviceName": "data", "initializeParams": {"diskName": "ledger"}}]);
    let properties = json!({"labels": {"env": "ci"}, "disks": disks});
    let template = bed.insert(
        "global/instanceTemplates",
        json!({"name": "db", "properties": properties}),
    );
    let manager = json!({"name": "db", "instanceTemplate": template, "targetSize": 1});
    bed.insert("zones/us-east1-b/instanceGroupManagers", manager);
    let machine = bed
        .leftovers()
        .into_iter()
        .find(|it| it.contains("/instances/"))
        .unwrap();
    let state = json!({"disks": {"data": {"autoDelete": "ON_PERMANENT_INSTANCE_DELETION"}}});
    let configs = json!({"perInstanceConfigs": [{"name": crate::bed::short(&machine), "preservedState": state}]});
    bed.compute(
        "POST",
        "zones/us-east1-b/instanceGroupManagers/db/updatePerInstanceConfigs",
        &configs,
    );
    bed.destroy_labelled_with("env=ci", &["--data", "keep"])
        .says("ledger");
    assert!(
        bed.leftovers()
            .iter()
            .any(|it| it.ends_with("/disks/ledger"))
    );
    bed.destroy_labelled("env=ci").exits(0);
    bed.assert_clean();
}

#[test]
fn a_public_zone_stays_even_with_our_label() {
    let mut bed = Bed::project(&[]);
    let zone = json!({"name": "shop", "dnsName": "shop.test.", "description": "", "labels": label(ID, "owned")});
    bed.server.request(
        "POST",
        "/dns/v1/projects/acme-dev/managedZones",
        &zone.to_string(),
    );
    bed = bed.with_cluster();
    assert_eq!(
        bed.destroy(&[]).exits(0).resource("shop")["outcome"],
        "kept"
    );
    bed.assert_clean();
}
