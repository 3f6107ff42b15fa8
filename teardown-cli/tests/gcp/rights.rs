//! Listings that are refused, and the project whose quota a call uses.

use serde_json::json;

use crate::bed::{Bed, ID, SHARED_VPC};

#[test]
fn an_api_that_is_off_only_in_the_quota_project_says_nothing_of_the_target() {
    let bed = Bed::cluster();
    bed.server
        .faults(&json!([{"action": "file:*", "disabled": true}]));
    let in_project = |project| {
        bed.destroyer(&[])
            .env("GOOGLE_CLOUD_QUOTA_PROJECT", project)
            .run()
    };
    in_project("my-sandbox")
        .exits(5)
        .says("Enable the API in project my-sandbox");
    assert!(bed.leftovers().iter().any(|it| it.contains("/locations/")));
}

#[test]
fn a_denied_listing_is_a_gap_where_something_of_ours_shows_a_sign_of_the_kind() {
    let bed = Bed::project(&SHARED_VPC).with_cluster();
    for (project, permission, kind) in [
        ("acme-host", "!resourcemanager.*", "iam:role-bindings"),
        (
            "acme-dev",
            "!compute.targetTcpProxies.*",
            "compute:target-tcp-proxy",
        ),
        (
            "acme-dev",
            "!compute.backendServices.*",
            "compute:backend-service",
        ),
        (
            "acme-dev",
            "!compute.instanceGroupManagers.*",
            "compute:instance-group-manager",
        ),
    ] {
        bed.server
            .control("rights", &json!({project: ["*", permission]}));
        assert_eq!(bed.plan(&[]).exits(5).report["gaps"][0]["kind"], kind);
    }
}

#[test]
fn the_rights_of_the_first_release_still_do_for_a_label() {
    let mut bed = Bed::project(&[]);
    bed.baseline = bed.inventory();
    bed.insert(
        "zones/us-east1-b/disks",
        json!({"name": "scratch", "labels": {"env": "ci"}}),
    );
    let new = [
        "snapshots",
        "urlMaps",
        "targetHttp*",
        "sslCertificates",
        "backendBuckets",
    ]
    .map(|it| format!("!compute.{it}.*"));
    let old = [
        "compute.*",
        "dns.*",
        "iam.*",
        "resourcemanager.projects.*IamPolicy",
        "storage.*",
        "file.*",
    ]
    .map(String::from);
    bed.server
        .control("rights", &json!({"acme-dev": ([&old[..], &new].concat())}));
    bed.destroy_labelled("env=ci")
        .exits(0)
        .says("the listing was refused: Artifact Registry, Cloud Run, Cloud SQL, GKE");
    bed.assert_clean();
}

#[test]
fn variables_that_name_different_credentials_are_a_warning() {
    let bed = Bed::cluster();
    let other = r#"{"type": "authorized_user", "client_id": "a", "client_secret": "hush", "refresh_token": "c"}"#;
    let label = format!("kubernetes-io-cluster-{ID}=owned");
    let plan = || bed.teardown(&["plan", "--gcp-project", "acme-dev", "--label", &label]);
    let run = plan()
        .env("GOOGLE_APPLICATION_CREDENTIALS", other)
        .run()
        .exits(0);
    assert!(
        !run.says("not the different ones in GOOGLE_APPLICATION_CREDENTIALS")
            .to_string()
            .contains("hush")
    );

    let elsewhere = plan()
        .env("CLOUDSDK_AUTH_ACCESS_TOKEN", "")
        .env("GOOGLE_CREDENTIALS", other);
    elsewhere
        .env("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "cloud.invalid")
        .run()
        .exits(2)
        .logs("is for googleapis.com");
}

#[test]
fn a_cluster_goes_in_another_universe() {
    let bed = Bed::cluster();
    bed.destroyer(&[])
        .env("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "cloud.invalid")
        .run()
        .exits(0);
    bed.assert_clean();
}
