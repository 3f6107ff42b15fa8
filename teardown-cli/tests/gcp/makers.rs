//! Clusters as their own makers leave them.

use serde_json::json;

use crate::{
    bed::{Bed, ID, NETWORK},
    support::Run,
};

const IN_ONE_NETWORK: [&str; 2] = ["--network-project", "acme-dev"];
const LONGER_ID: &str = "demo-x7k2p-eu-q9w8z";
const KOPS: &str = "k8s-io-cluster-name=demo-example-com";

/// The cluster goes without a refused delete: once with a network of its own, and once in its neighbour's.
fn ends_clean(maker: &str, [ours, longer]: [(&str, &str); 2], destroy: impl Fn(&Bed) -> Run) {
    for options in [&[][..], &IN_ONE_NETWORK] {
        let mut bed = Bed::project(options);
        bed.make(maker, longer.0, longer.1);
        bed.baseline = bed.inventory();
        bed.make(maker, ours.0, ours.1);
        bed.server.reset_stats();
        let run = destroy(&bed).exits(0);
        assert_no_delete_was_refused(&bed);
        assert_eq!(bed.leftovers(), [""; 0], "{options:?}: {run}");
        assert_eq!(destroy(&bed).exits(0).report["outcome"], "nothing_found");
    }
}

/// A label that helps a later run may be beyond a role, and is then left off.
fn assert_no_delete_was_refused(bed: &Bed) {
    let refusals = bed.server.stats()["refusals"].take();
    assert!(
        refusals
            .as_object()
            .unwrap()
            .keys()
            .all(|call| call.ends_with("setLabels")),
        "{refusals}"
    );
}

fn installed_cluster_ends_clean(maker: &str, role: &str) {
    ends_clean(maker, [(ID, "demo"), (LONGER_ID, "demo-x7k2p-eu")], |bed| {
        bed.limit_to(role);
        bed.destroy(&[])
    });
}

#[test]
fn todays_install_goes_under_its_documented_role() {
    installed_cluster_ends_clean("installer", "installer");
}

#[test]
fn a_terraform_install_goes_under_the_role_of_its_day() {
    installed_cluster_ends_clean("terraform", "terraform");
}

#[test]
fn a_failed_install_goes_with_only_the_permissions_for_deleting() {
    installed_cluster_ends_clean("failed", "deleting");
}

#[test]
fn on_a_shared_vpc_our_records_leave_the_users_zone() {
    let mut bed = Bed::project(&["--network-project", "acme-host"]);
    bed.private_zone("team-zone", "example.com.", json!({}));
    bed.record("team-zone", "wiki.demo.example.com.", "10.9.9.9");
    bed.make("own-zone", LONGER_ID, "demo-x7k2p-eu");
    bed.baseline = bed.inventory();
    bed.make("own-zone", ID, "demo");
    bed.limit_to("installer");
    bed.destroy(&[])
        .exits(0)
        .says("the roles in project acme-host");
    assert_no_delete_was_refused(&bed);
    bed.assert_clean();
}

#[test]
fn a_zone_of_another_network_keeps_a_record_with_our_private_address() {
    let bed = Bed::cluster();
    let ip = bed.inventory()["projects/acme-dev/regions/us-east1/addresses/demo-x7k2p-api-internal"]["address"].clone();
    let office = json!({"networks": [{"networkUrl": "projects/acme-dev/global/networks/office"}]});
    let zone = json!({"name": "lab", "dnsName": "demo.example.com.", "description": "", "visibility": "private", "privateVisibilityConfig": office});
    bed.server.request(
        "POST",
        "/dns/v1/projects/acme-dev/managedZones",
        &zone.to_string(),
    );
    let record = bed.record("lab", "api.demo.example.com.", ip.as_str().unwrap());
    bed.destroy(&[]).exits(0);
    let now = bed.inventory();
    assert!(now.contains_key(&record) && !now.contains_key(NETWORK));
}

#[test]
fn a_plain_cluster_api_cluster_goes() {
    ends_clean(
        "cluster-api",
        [("prod", "prod"), ("prod-eu", "prod-eu")],
        |bed| bed.destroy_labelled("capg-cluster-prod=owned"),
    );
}

#[test]
fn a_kops_cluster_goes() {
    ends_clean("kops", [("demo", "demo"), ("eu-demo", "eu.demo")], |bed| {
        bed.destroy_labelled(KOPS)
    });
}

#[test]
fn a_kops_cluster_goes_after_its_nodes_and_an_account_and_spares_the_users_subnet() {
    let mut bed = Bed::project(&IN_ONE_NETWORK);
    let subnet = json!({"name": "shared-demo-example-com", "network": "global/networks/office", "ipCidrRange": "10.7.0.0/24"});
    let subnet = bed.insert("regions/us-east1/subnetworks", subnet);
    bed.baseline = bed.inventory();
    bed.make("kops", "demo", "demo");
    let properties = json!({"labels": {"k8s-io-cluster-name": "demo-example-com"}, "networkInterfaces": [{"subnetwork": subnet}]});
    bed.insert(
        "global/instanceTemplates",
        json!({"name": "extra", "properties": properties}),
    );
    bed.compute(
        "DELETE",
        "zones/us-east1-b/instanceGroupManagers/b-node-demo-example-com",
        &json!(null),
    );
    let account = "/v1/projects/acme-dev/serviceAccounts/node-demo-example-com@acme-dev.iam.gserviceaccount.com";
    bed.server.request("DELETE", account, "");

    bed.server.faults(
        &json!([{"action": "serviceAccounts.list", "error": "PERMISSION_DENIED", "status": 403}]),
    );
    bed.destroy_labelled(KOPS).exits(5);
    bed.server.faults(&json!([]));
    bed.destroy_labelled(KOPS).exits(0);
    bed.assert_clean();
}

#[test]
fn without_its_label_anywhere_the_names_of_kops_prove_nothing() {
    let mut bed = Bed::project(&[]);
    let network = bed.insert(
        "global/networks",
        json!({"name": "demo-example-com", "autoCreateSubnetworks": false}),
    );
    bed.insert(
        "global/firewalls",
        json!({"name": "https-api-demo-example-com", "network": network}),
    );
    bed.insert(
        "regions/us-east1/addresses",
        json!({"name": "api-demo-example-com"}),
    );
    bed.record("example-com", "api.demo.example.com.", "203.0.113.7");
    bed.baseline = bed.inventory();
    bed.destroy_labelled(KOPS)
        .exits(0)
        .says("api-demo-example-com");
    bed.assert_clean();
}

#[test]
fn in_a_domain_scoped_project_a_deleted_account_loses_its_roles() {
    let mut bed = Bed::project(&["--project", "acme.test:dev"]);
    bed.baseline = bed.inventory();
    bed.make("installer", ID, "demo");
    let account = "/v1/projects/acme.test:dev/serviceAccounts/demo-x7k2p-w@dev.acme.test.iam.gserviceaccount.com";
    bed.server.request("DELETE", account, "");
    bed.destroy(&[]).exits(0);
    bed.assert_clean();
}

#[test]
fn filestores_peering_goes_with_our_network_and_stays_in_anothers() {
    let mut bed = Bed::project(&[]);
    let peering = json!({"name": "filestore-peer-123456789012", "peerNetwork": "projects/b1f2c3-tp/global/networks/filestore"});
    bed.compute("POST", "global/networks/office/addPeering", &peering);
    bed = bed.with_cluster();
    bed.compute(
        "POST",
        "global/networks/demo-x7k2p-network/addPeering",
        &peering,
    );
    bed.plan(&[]).exits(0);

    // With that sign of an instance, a denied listing is a gap.
    bed.server
        .faults(&json!([{"action": "file:*", "error": "PERMISSION_DENIED", "status": 403}]));
    assert_eq!(
        bed.plan(&[]).exits(5).report["gaps"][0]["kind"],
        "filestore:instance"
    );
    bed.server.faults(&json!([]));
    bed.destroy(&[]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}
