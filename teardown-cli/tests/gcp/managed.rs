//! Labelled environments: managed services and HTTP(S) balancers.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    application::{DELETE, SHOP, application, post},
    bed::{Bed, short},
};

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
