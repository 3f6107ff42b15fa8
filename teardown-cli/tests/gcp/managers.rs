//! GKE, Dataproc and other managers, and their members.

use serde_json::json;

use crate::{
    application::{DELETE, SHOP, application, left, post},
    bed::Bed,
};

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
