//! Whose a resource is, when it has no label.

use serde_json::{Value, json};

use crate::bed::{Bed, ID, LONG_ID, NETWORK, SHARED_VPC, label, names, short};

#[test]
fn controller_firewalls_are_derived_from_their_target_tags() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("k8s-firewalls");
    let run = bed.destroy(&[]).exits(0);
    for rule in names(&scenario["goes"]) {
        assert!(
            run.resource(short(rule))["evidence"]
                .as_str()
                .unwrap()
                .contains("demo-x7k2p-worker")
        );
    }
    bed.assert_no_refusals();
    bed.assert_left(names(&scenario["stays"]));
}

#[test]
fn a_balancer_is_still_traced_after_someone_deleted_the_machines() {
    let bed = Bed::project(&SHARED_VPC).with_cluster();
    for name in bed
        .leftovers()
        .iter()
        .filter(|name| name.contains("/instances/demo-x7k2p-worker"))
    {
        bed.compute(
            "DELETE",
            name.trim_start_matches("projects/acme-dev/"),
            &Value::Null,
        );
    }
    bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn a_balancer_with_a_stranger_among_its_members_stays_whole() {
    let bed = Bed::cluster();
    let name = format!("a{}", "0".repeat(31));
    let members = [
        "zones/us-east1-b/instances/bastion",
        "zones/us-east1-b/instances/demo-x7k2p-master-0",
    ];
    let check = bed.insert("global/httpHealthChecks", json!({"name": name}));
    let pool = json!({"name": name, "instances": members, "healthChecks": [check]});
    let pool = bed.insert("regions/us-east1/targetPools", pool);
    let rule = bed.insert(
        "regions/us-east1/forwardingRules",
        json!({"name": name, "target": pool}),
    );
    let run = bed.destroy(&[]).exits(0);
    assert!(run.report["warnings"].to_string().contains(&name));
    bed.assert_left([check, pool, rule]);
}

#[test]
fn a_health_check_that_only_a_pool_points_at_outlives_the_pool_and_still_goes() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("pool-health-check");
    let name = short(names(&scenario["goes"])[0]);
    let run = bed.destroy(&[]).exits(0);
    let check = run
        .resources()
        .iter()
        .find(|it| it["id"] == name && it["kind"] == "compute:http-health-check");
    assert!(
        check.unwrap()["evidence"]
            .as_str()
            .unwrap()
            .contains("target-pool")
    );
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn of_two_clusters_with_one_name_only_ours_loses_its_zone_and_records() {
    let bed = Bed::project(&[]);
    bed.scenario("namesake");
    let bed = bed.with_cluster();
    assert!(
        bed.baseline
            .keys()
            .any(|name| name.ends_with("example-com/rrsets/api.demo.example.com./A"))
    );
    bed.destroy(&[]).exits(0);
    assert_eq!(bed.inventory(), bed.baseline);
}

#[test]
fn a_shortened_account_is_found_by_its_display_name_alone() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("shortened-account");
    let (ours, theirs) = (
        short(names(&scenario["goes"])[0]),
        short(names(&scenario["stays"])[0]),
    );
    assert_eq!(ours[..19], theirs[..19]);
    let mut expected = bed.leftovers();
    assert_eq!(
        expected.iter().filter(|name| name.contains(ours)).count(),
        3,
        "the account and two roles"
    );
    expected.retain(|name| name.contains(theirs));
    bed.destroy(&[]).exits(0);
    bed.assert_left(expected);
}

#[test]
fn the_roles_of_an_account_that_is_already_gone_are_removed() {
    let bed = Bed::cluster();
    let account =
        "/v1/projects/acme-dev/serviceAccounts/demo-x7k2p-w@acme-dev.iam.gserviceaccount.com";
    bed.server.request("DELETE", account, "");
    assert!(
        bed.leftovers()
            .iter()
            .any(|name| name.contains("deleted:serviceAccount:demo-x7k2p-w@"))
    );
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}

#[test]
fn a_prefix_alone_is_reported_and_left() {
    let bed = Bed::cluster();
    let bucket = json!({"name": "demo-x7k2p-image-registry-backup", "location": "us-east1"});
    bed.server.request(
        "POST",
        "/storage/v1/b?project=acme-dev",
        &bucket.to_string(),
    );
    let lookalikes = [
        bed.insert(
            "zones/us-east1-b/disks",
            json!({"name": "demo-x7k2p-etcd-backup"}),
        ),
        bed.insert(
            "global/firewalls",
            json!({"name": "demo-x7k2p-vpn", "network": "global/networks/office"}),
        ),
        bed.insert("global/healthChecks", json!({"name": "demo-x7k2p-probe"})),
        "projects/acme-dev/buckets/demo-x7k2p-image-registry-backup".into(),
    ];
    let warnings = bed.destroy(&["--remove-blockers"]).exits(0).report["warnings"].to_string();
    assert!(
        lookalikes.iter().all(|name| warnings.contains(short(name))),
        "{warnings}"
    );
    bed.assert_left(lookalikes);
}

#[test]
fn an_unlabelled_registry_bucket_is_ours_only_with_the_registrys_own_padding() {
    let bed = Bed::cluster();
    let name = |rest: &str| format!("{ID}-image-registry-us-east1-{rest}");
    let [ours, dated, short, worded] = [
        "qwertyuiopasdfghjklxcvbnmqw",
        "backup-20261201",
        "backup20261201",
        "backup-before-the-migration",
    ]
    .map(name);
    assert_eq!((ours.len(), worded.len()), (62, 62));
    for name in [&ours, &dated, &short, &worded] {
        let bucket = json!({"name": name, "location": "us-east1"});
        bed.server.request(
            "POST",
            "/storage/v1/b?project=acme-dev",
            &bucket.to_string(),
        );
    }
    bed.destroy(&[]).exits(0);
    bed.assert_left([dated, short, worded].map(|name| format!("projects/acme-dev/buckets/{name}")));
}

#[test]
fn on_our_network_a_prefix_yields_to_any_sign_of_another_cluster() {
    let bed = Bed::cluster();
    let firewall = |name, tags| {
        bed.insert(
            "global/firewalls",
            json!({"name": name, "network": NETWORK, "targetTags": tags}),
        )
    };
    firewall("demo-x7k2p-extra", json!([]));
    firewall("demo-x7k2p-eu-q9w8z-api", json!([]));
    firewall(
        "demo-x7k2p-both",
        json!(["demo-x7k2p-worker", "shop-b4c5d-worker"]),
    );
    firewall("by-hand", json!(["demo-x7k2p-worker"]));
    bed.machine("demo-x7k2p-debug", json!({}));
    let members =
        json!({"instances": [{"instance": bed.machine("guest", label("shop-b4c5d", "owned"))}]});
    bed.insert(
        "zones/us-east1-b/instanceGroups",
        json!({"name": "demo-x7k2p-guests"}),
    );
    bed.compute(
        "POST",
        "zones/us-east1-b/instanceGroups/demo-x7k2p-guests/addInstances",
        &members,
    );
    let plan = bed.plan(&[]).exits(3);
    assert_eq!(plan.resource("demo-x7k2p-guests")["verdict"], "foreign");
    for (suffix, verdict) in [
        ("extra", "derived"),
        ("eu-q9w8z-api", "foreign"),
        ("both", "foreign"),
        ("debug", "stray"),
    ] {
        assert_eq!(
            plan.resource(&format!("{ID}-{suffix}"))["verdict"],
            verdict,
            "{suffix}"
        );
    }
    assert_eq!(plan.resource("by-hand")["verdict"], "stray");
}

#[test]
fn an_old_volume_goes_only_if_its_name_or_label_has_the_whole_id() {
    for id in [ID, LONG_ID] {
        let bed = Bed::project(&["--infra-id", id]).with_cluster();
        let prefix: String = format!("{id}-dynamic").chars().take(22).collect();
        let disk = |name: &str, labels| {
            bed.insert(
                "zones/us-east1-b/disks",
                json!({"name": name, "labels": labels}),
            )
        };
        let named = disk(
            &format!("{prefix}-pvc-3f0c9a52-7d1e-4b6a-9c55-0e2f8a41b7d3"),
            json!({}),
        );
        let labelled = disk("volume", label(&prefix, "owned"));
        bed.destroy(&[]).exits(0);
        bed.assert_left([named, labelled].into_iter().filter(|_| id == LONG_ID));
    }
}

#[test]
fn user_made_firewalls_are_not_claimed_by_name() {
    let bed = Bed::project(&SHARED_VPC).with_cluster();
    let path = bed.dir.path().join("metadata.json");
    let mut metadata: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    metadata["gcp"]["firewallRulesManagement"] = "Unmanaged".into();
    std::fs::write(path, metadata.to_string()).unwrap();
    bed.destroy(&[]).exits(0);
    let rules = [
        "api",
        "health-checks",
        "etcd",
        "control-plane",
        "internal-network",
        "internal-cluster",
    ];
    bed.assert_left(rules.map(|rule| format!("projects/acme-host/global/firewalls/{ID}-{rule}")));
}

#[test]
fn an_id_that_anyone_might_use_claims_nothing_by_name() {
    let mut bed = Bed::project(&[]);
    let network = bed.insert(
        "global/networks",
        json!({"name": "prod-network", "autoCreateSubnetworks": false}),
    );
    bed.insert(
        "global/firewalls",
        json!({"name": "prod-api", "network": network, "targetTags": ["prod-worker"]}),
    );
    bed.insert("zones/us-east1-b/disks", json!({"name": "prod-master-0"}));
    bed.baseline = bed.inventory();
    bed.insert(
        "zones/us-east1-b/disks",
        json!({"name": "data", "labels": {"capg-cluster-prod": "owned"}}),
    );
    let run = bed.destroy_labelled("capg-cluster-prod=owned").exits(0);
    assert!(run.report["warnings"].to_string().contains("prod-network"));
    bed.assert_clean();
}
