//! Labelled environments: managed services, HTTP(S) balancers, and clusters that Google runs.

use std::{collections::BTreeSet, sync::LazyLock};

use serde_json::{Value, json};

use crate::bed::{Bed, short};

const SHOP: &str = "env=shop";
const DELETE: [&str; 2] = ["--data", "delete"];

/// `shop`, beside `shop-eu` in the same network.
fn application() -> Bed {
    static TEMPLATE: LazyLock<Bed> = LazyLock::new(|| {
        let mut bed = Bed::original();
        bed.make("application", "shop-eu", "shop-eu");
        bed.baseline = bed.inventory();
        bed.make("application", "shop", "shop");
        bed
    });
    TEMPLATE.fork()
}

fn left(bed: &Bed, part: &str) -> Vec<String> {
    let all = bed.leftovers().into_iter().filter(|it| it.contains(part));
    all.map(|it| short(&it).to_owned()).collect()
}

fn post(bed: &Bed, path: &str, body: &Value) {
    bed.server.request("POST", path, &body.to_string());
}

#[test]
fn with_data_delete_every_kind_goes_and_no_secret_is_shown() {
    let bed = application();
    bed.server.control("config", &json!({"page-size": 2}));
    let run = bed
        .destroy_labelled_with(
            SHOP,
            &[&DELETE[..], &["--preflight", "--log-level", "debug"]].concat(),
        )
        .exits(0);
    bed.assert_no_refusals();
    bed.server.control("config", &json!({"page-size": 0}));
    bed.assert_clean();
    assert!(!format!("{run}{}", run.report).contains("hunter2"));
    let kinds: BTreeSet<_> = run
        .resources()
        .iter()
        .map(|it| it["kind"].as_str().unwrap())
        .collect();
    let new = "artifactregistry:repository compute:backend-bucket compute:snapshot compute:ssl-certificate \
        compute:target-http-proxy compute:target-https-proxy compute:url-map dataproc:cluster gke:cluster \
        pubsub:snapshot pubsub:subscription pubsub:topic redis:cluster redis:instance run:job run:service \
        run:worker-pool secretmanager:secret sql:instance";
    assert_eq!(
        Vec::from_iter(new.split(' ').filter(|it| !kinds.contains(it))),
        [""; 0]
    );
    for call in ["instances", "instanceGroupManagers", "instanceTemplates"] {
        assert_eq!(
            bed.requests(&format!("compute:{call}.delete")),
            [""; 0],
            "members go through their manager"
        );
    }
}

#[test]
fn without_the_flag_the_stores_stay_with_what_they_need() {
    let bed = application();
    let mut expected = bed.leftovers();
    let is_a_store = |name: &str| {
        [
            "sqladmin/",
            "redis/",
            "secretmanager/",
            "artifactregistry/",
            "container/",
            "dataproc/",
            "pubsub/",
            "/snapshots/",
        ]
        .iter()
        .any(|it| name.contains(it))
            && !name.ends_with("shop-idle")
    };
    // What the two clusters made stays with them, and a bucket waits for their machines.
    let is_needed = |name: &str| {
        !short(name).starts_with("shop-")
            || name.ends_with("shop-spark-m")
            || name.contains("/buckets/")
    };
    expected.retain(|name| is_a_store(name) || is_needed(name));
    bed.destroy_labelled(SHOP).exits(3).says("--data delete");
    bed.assert_no_refusals();
    bed.assert_left(expected);
}

#[test]
fn a_saved_plan_is_not_widened_by_a_new_kind() {
    let bed = Bed::project(&[]);
    bed.insert(
        "zones/us-east1-b/disks",
        json!({"name": "scratch", "labels": {"env": "shop"}}),
    );
    let plan = bed.dir.path().join("plan.json");
    let plan = plan.to_str().unwrap();
    bed.teardown(&[
        "plan",
        "--gcp-project",
        "acme-dev",
        "--label",
        SHOP,
        "--out",
        plan,
    ])
    .run()
    .exits(0);
    post(
        &bed,
        "/run/v2/projects/acme-dev/locations/us-east1/services?serviceId=web",
        &json!({"labels": {"env": "shop"}}),
    );
    bed.teardown(&["destroy", "--yes", "--plan", plan])
        .run()
        .exits(3)
        .says("run:service web");
    assert!(bed.inventory().contains_key("run/services/web"));
}

#[test]
fn members_are_never_taken_from_under_a_cluster_that_stays() {
    for (label, manager) in [
        ("goog-k8s-cluster-name=shop-gke", "gke:cluster shop-gke"),
        ("goog-dataproc-cluster-name=shop-spark", "shop-spark"),
    ] {
        let bed = application();
        bed.server.reset_stats();
        bed.destroy_labelled(label).exits(3).says(manager);
        assert_eq!(bed.server.stats()["mutations"], json!([]), "{label}");
    }
    let bed = application();
    bed.destroy_labelled_with(
        "goog-k8s-cluster-name=shop-gke",
        &["--allow", "gcp.delete-managed"],
    )
    .exits(0);
    assert_eq!(
        (left(&bed, "/instances/gke-"), left(&bed, "container/")),
        (vec![], vec!["shop-gke".into()])
    );
}

#[test]
fn a_kept_volume_or_a_skipped_kind_keeps_the_cluster_whole() {
    for flags in [["--keep", "disk/pvc-*"], ["--skip-kind", "gke:cluster"]] {
        let bed = application();
        let before = [left(&bed, "gke"), left(&bed, "k8s"), left(&bed, "pvc-")];
        bed.destroy_labelled_with(SHOP, &[DELETE, flags].concat())
            .exits(0);
        assert_eq!(
            [left(&bed, "gke"), left(&bed, "k8s"), left(&bed, "pvc-")],
            before,
            "{flags:?}"
        );
        assert_eq!(left(&bed, "sqladmin/"), [""; 0]);
    }
}

#[test]
fn a_kept_service_keeps_its_secret_database_and_images() {
    let bed = application();
    bed.destroy_labelled_with(SHOP, &[DELETE, ["--keep", "run:service/shop-web"]].concat())
        .exits(0);
    let needed = [
        "artifactregistry/repositories/shop-images",
        "run/services/shop-web",
        "secretmanager/secrets/shop-password",
        "sqladmin/instances/shop-db",
    ];
    bed.assert_left(needed);
    bed.destroy_labelled_with(SHOP, &[DELETE, ["--skip-kind", "run:*"]].concat())
        .exits(0);
    bed.server
        .faults(&json!([{"action": "run:*.list", "error": "INVALID_ARGUMENT"}]));
    bed.destroy_labelled_with(SHOP, &DELETE).exits(5);
    bed.destroy_labelled_with(SHOP, &[DELETE, ["--skip-kind", "run:*"]].concat())
        .exits(5);
    bed.server
        .control("enable", &json!({"acme-dev": "cloudasset"}));
    bed.server.faults(&json!([{"action": "run:*", "resource": "us-east1", "error": "PERMISSION_DENIED", "status": 403}]));
    bed.destroy_labelled_with(SHOP, &DELETE).exits(5);
    bed.assert_left(needed);
}

#[test]
fn what_a_deleted_gke_cluster_left_goes_in_the_next_run() {
    let bed = application();
    let destroy = || {
        let target = [
            "destroy",
            "--yes",
            "--gcp-project",
            "acme-dev",
            "--label",
            SHOP,
        ];
        bed.teardown(&target)
            .args(DELETE)
            .env("XDG_STATE_HOME", bed.dir.path())
            .run()
    };
    let denial = |resource| json!({"action": "*.delete", "resource": resource, "error": "forbidden", "status": 403});
    bed.server
        .faults(&json!([denial("pvc-"), denial("k8s2-fr-")]));
    destroy().exits(3);
    assert_eq!(
        (left(&bed, "container/").len(), left(&bed, "pvc-").len()),
        (0, 1)
    );
    destroy().exits(0);
    bed.assert_clean();
}

#[test]
fn a_namesakes_disk_an_uploaded_certificate_and_an_idle_group_stay() {
    let mut bed = Bed::project(&[]);
    bed.insert(
        "zones/us-east1-b/disks",
        json!({"name": "pvc-old", "labels": {"goog-k8s-cluster-name": "shop-gke"}}),
    );
    let certificate = bed.insert(
        "global/sslCertificates",
        json!({"name": "corp-wildcard", "type": "SELF_MANAGED"}),
    );
    bed.insert(
        "zones/us-east1-b/networkEndpointGroups",
        json!({"name": "k8s1-0a1b2c3d-idle", "network": "global/networks/office"}),
    );
    bed.baseline = bed.inventory();
    bed.make("application", "shop", "shop");
    let proxy = json!({"name": "corp", "urlMap": "global/urlMaps/shop-map", "sslCertificates": [certificate]});
    let proxy = bed.insert("global/targetHttpsProxies", proxy);
    bed.insert(
        "global/forwardingRules",
        json!({"name": "corp", "target": proxy, "labels": {"env": "shop"}}),
    );
    bed.destroy_labelled_with(SHOP, &DELETE)
        .exits(0)
        .says("corp-wildcard")
        .says("k8s1-0a1b2c3d-idle");
    bed.assert_clean();
}

#[test]
fn a_balancer_waits_for_a_listing_of_its_later_parts() {
    let bed = application();
    bed.server
        .control("rights", &json!({"acme-dev": ["*", "!compute.urlMaps.*"]}));
    bed.destroy_labelled_with(SHOP, &[DELETE, ["--skip-kind", "gke:*"]].concat())
        .exits(5);
    bed.server.control("rights", &json!({}));
    bed.destroy_labelled_with(SHOP, &DELETE).exits(0);
    bed.assert_clean();
}

#[test]
fn the_inventory_finds_dataproc_without_machines_and_a_closed_region_is_no_gap() {
    let bed = application();
    bed.compute(
        "DELETE",
        "zones/us-east1-b/instances/shop-spark-m",
        &Value::Null,
    );
    bed.compute(
        "DELETE",
        "zones/us-east1-b/instances/shop-eu-spark-m",
        &Value::Null,
    );
    bed.server
        .control("enable", &json!({"acme-dev": "cloudasset"}));
    bed.server.faults(&json!([{"action": "run:*", "resource": "europe-west1", "error": "PERMISSION_DENIED", "status": 403}]));
    bed.destroy_labelled_with(SHOP, &DELETE)
        .exits(0)
        .says("Cloud Run in europe-west1");
    assert!(!bed.inventory().contains_key("dataproc/clusters/shop-spark"));
}

#[test]
fn what_also_serves_another_balancer_stays() {
    let bed = application();
    let proxy = json!({"name": "other", "urlMap": "global/urlMaps/shop-eu-map", "sslCertificates": ["global/sslCertificates/shop-cert"]});
    let proxy = bed.insert("global/targetHttpsProxies", proxy);
    let map = bed.insert(
        "global/urlMaps",
        json!({"name": "other", "defaultService": "global/backendServices/shop-rest"}),
    );
    bed.destroy_labelled_with(SHOP, &DELETE).exits(0);
    bed.assert_no_refusals();
    let shared = [
        "sslCertificates/shop-cert",
        "backendServices/shop-rest",
        "healthChecks/shop-rest",
    ];
    bed.assert_left(
        shared
            .map(|it| format!("projects/acme-dev/global/{it}"))
            .into_iter()
            .chain([proxy, map]),
    );
}

#[test]
fn a_strangers_subscription_is_named_and_a_strangers_replica_holds_its_primary() {
    let bed = application();
    let audit = json!({"topic": "projects/acme-dev/topics/shop-idle"});
    bed.server.request(
        "PUT",
        "/pubsub/v1/projects/acme-dev/subscriptions/audit",
        &audit.to_string(),
    );
    post(
        &bed,
        "/sqladmin/v1/projects/acme-dev/instances",
        &json!({"name": "reports", "masterInstanceName": "acme-dev:shop-db"}),
    );
    bed.destroy_labelled_with(SHOP, &DELETE)
        .exits(3)
        .says("subscriptions/audit stays")
        .says("sql:instance reports");
    bed.assert_no_refusals();
    bed.assert_left([
        "pubsub/subscriptions/audit",
        "sqladmin/instances/reports",
        "sqladmin/instances/shop-db",
    ]);
}

#[test]
fn a_private_connection_that_cloud_sql_holds_is_named_at_once() {
    for remedy in [None, Some("gcp.remove-peering")] {
        let mut bed = Bed::project(&[]);
        bed.baseline = bed.inventory();
        bed.make("private-database", "shop", "shop");
        bed.destroy_labelled_with(SHOP, &DELETE)
            .exits(3)
            .says("--allow gcp.disable-protection");
        let flags = [DELETE, ["--allow", "gcp.disable-protection"]].concat();
        bed.destroy_labelled_with(SHOP, &flags)
            .exits(3)
            .says("up to four days after the last");
        assert_eq!(
            bed.requests("servicenetworking:connections.deleteConnection")
                .len(),
            1
        );
        let now = bed.inventory();
        assert!(
            now.contains_key("projects/acme-dev/global/addresses/shop-range")
                && !now.contains_key("sqladmin/instances/shop-private")
        );
        match remedy {
            Some(remedy) => bed
                .destroy_labelled_with(SHOP, &["--allow", remedy])
                .exits(0),
            None => {
                bed.server.control("config", &json!({"time-scale": 0}));
                bed.destroy_labelled(SHOP).exits(0)
            }
        };
        bed.assert_clean();
    }
}

#[test]
fn cloud_runs_address_holds_its_subnet_and_is_never_removed() {
    let bed = Bed::cluster();
    let address = json!({"name": "serverless-ipv4-1", "purpose": "SERVERLESS", "addressType": "INTERNAL", "subnetwork": crate::bed::SUBNET});
    let address = bed.insert("regions/us-east1/addresses", address);
    bed.destroy(&["--remove-blockers"])
        .exits(3)
        .says("up to two hours");
    bed.assert_no_refusals();
    assert!(bed.leftovers().contains(&address));
}

#[test]
fn a_snapshot_waits_for_the_flag_and_a_backup_for_a_remedy() {
    let bed = Bed::cluster();
    let snapshot = |name, description| {
        let labels = crate::bed::label(crate::bed::ID, "owned");
        let disk = "zones/us-east1-b/disks/demo-x7k2p-master-0";
        bed.insert(
            "global/snapshots",
            json!({"name": name, "description": description, "labels": labels, "sourceDisk": disk}),
        )
    };
    let (plain, backup) = (
        snapshot("snapshot-1", ""),
        snapshot("nightly", r#"{"velero.io/backup":"nightly"}"#),
    );
    bed.destroy(&[]).exits(3).says("snapshot-1");
    bed.assert_left([&plain, &backup]);
    bed.destroy(&DELETE).exits(0);
    bed.assert_left([&backup]);
    bed.destroy(&[DELETE, ["--allow", "gcp.delete-backups"]].concat())
        .exits(0);
    bed.assert_clean();
}

#[test]
fn the_asset_inventory_names_other_kinds_once_their_service_confirms_them() {
    let bed = Bed::project(&[]);
    let workflows = "/workflows/v1/projects/acme-dev/locations/us-east1/workflows";
    for (name, env) in [
        ("nightly", "shop"),
        ("stale", "shop"),
        ("theirs", "shop-eu"),
    ] {
        post(
            &bed,
            &format!("{workflows}?workflowId={name}"),
            &json!({"labels": {"env": env}}),
        );
    }
    bed.server.control("config", &json!({"time-scale": 0}));
    bed.server
        .request("DELETE", &format!("{workflows}/stale"), "");
    bed.destroy_labelled(SHOP)
        .exits(0)
        .says("Cloud Asset Inventory could not be read")
        .says("the API is disabled: Artifact Registry");

    bed.server
        .control("enable", &json!({"acme-dev": "cloudasset"}));
    let run = bed
        .destroy_labelled(SHOP)
        .exits(3)
        .says("teardown cannot delete this kind");
    assert_eq!(
        Vec::from_iter(run.resources().iter().map(|it| &it["id"])),
        ["locations/us-east1/workflows/nightly"]
    );
    bed.destroy_labelled_with(SHOP, &["--keep", "workflow/*"])
        .exits(0);

    bed.server.control(
        "rights",
        &json!({"acme-dev": ["*", "!workflows.*", "!cloudsql.*"]}),
    );
    bed.destroy_labelled(SHOP)
        .exits(0)
        .says("could not confirm");
    bed.server.control("rights", &json!({}));
    post(
        &bed,
        "/sqladmin/v1/projects/acme-dev/instances",
        &json!({"name": "db", "settings": {"userLabels": {"env": "shop"}}}),
    );
    bed.server
        .control("rights", &json!({"acme-dev": ["*", "!cloudsql.*"]}));
    assert_eq!(
        bed.destroy_labelled(SHOP).exits(5).report["gaps"][0]["kind"],
        "sql:instance"
    );
}

#[test]
fn a_failed_operation_or_listing_of_a_service_is_never_clean() {
    let bed = application();
    bed.server.faults(&json!([
        {"action": "redis:instances.delete", "operation-error": "FAILED_PRECONDITION", "message": "An export is running"},
        {"action": "secrets.list", "error": "INVALID_ARGUMENT", "message": "Something else"},
    ]));
    bed.destroy_labelled_with(SHOP, &DELETE)
        .exits(5)
        .says("An export is running")
        .says("Something else");
    bed.assert_left([
        "redis/instances/shop-cache",
        "secretmanager/secrets/shop-local-key",
        "secretmanager/secrets/shop-password",
    ]);
}

#[test]
fn the_service_behind_a_function_stays_until_a_remedy() {
    let bed = Bed::project(&[]);
    let labels = json!({"labels": {"env": "shop", "goog-managed-by": "cloudfunctions"}});
    post(
        &bed,
        "/run/v2/projects/acme-dev/locations/us-east1/services?serviceId=resize",
        &labels,
    );
    bed.destroy_labelled(SHOP)
        .exits(3)
        .says("cloudfunctions manages it");
    assert!(bed.inventory().contains_key("run/services/resize"));
    bed.destroy_labelled_with(SHOP, &["--allow", "gcp.delete-managed"])
        .exits(0);
    assert!(!bed.inventory().contains_key("run/services/resize"));
}

#[test]
fn a_disk_that_may_be_another_gke_clusters_stays() {
    let bed = Bed::project(&[]);
    for (zone, env) in [("us-east1-b", "prod"), ("us-east1-c", "shop")] {
        let cluster = json!({"name": "twin", "network": "office", "subnetwork": "office", "resourceLabels": {"env": env}});
        post(
            &bed,
            &format!("/container/v1/projects/acme-dev/locations/{zone}/clusters"),
            &json!({"cluster": cluster}),
        );
    }
    let disk = |name: &str| {
        bed.insert(
            "zones/us-east1-b/disks",
            json!({"name": name, "labels": {"goog-k8s-cluster-name": name}}),
        )
    };
    let (twins, borrowed) = (disk("twin"), disk("elsewhere"));
    let machine = json!({"name": "web", "labels": {"env": "shop"}, "disks": [{"source": borrowed, "autoDelete": true}]});
    let machine = bed.insert("zones/us-east1-b/instances", machine);
    bed.destroy_labelled_with(SHOP, &DELETE).exits(0);
    let now = bed.inventory();
    assert_eq!(
        [&twins, &borrowed, &machine].map(|it| now.contains_key(it)),
        [true, true, false]
    );
}
