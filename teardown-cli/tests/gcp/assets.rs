//! What Cloud Asset Inventory adds.

use serde_json::{Value, json};

use crate::{
    application::{DELETE, SHOP, application, post},
    bed::Bed,
};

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
