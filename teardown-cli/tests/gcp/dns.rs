//! Records in zones that stay.

use serde_json::json;

use crate::bed::{Bed, ID, label};

const PUBLIC: &str = "example-com";

#[test]
fn a_public_record_goes_only_if_the_cluster_made_it_or_it_points_at_the_cluster() {
    let bed = Bed::cluster();
    let private = format!("{ID}-private-zone");
    // The private zone hides the public one, so a person has copied this bystander into it.
    bed.record(&private, "status.demo.example.com.", "203.0.113.12");
    // A second ingress controller, whose balancer is gone.
    bed.record(&private, "*.shard.demo.example.com.", "203.0.113.50");
    bed.record(PUBLIC, "*.shard.demo.example.com.", "203.0.113.50");
    let api = bed.server.request(
        "GET",
        &format!("/compute/v1/projects/acme-dev/global/addresses/{ID}-apiserver"),
        "",
    );
    let api = api["address"].as_str().unwrap();
    bed.record(PUBLIC, "kube.demo.example.com.", api);
    let beyond_our_domain = bed.record(PUBLIC, "kube.example.com.", api);
    bed.destroy(&[]).exits(0);
    bed.assert_left([beyond_our_domain]);
}

#[test]
fn a_private_zone_that_is_no_clusters_takes_no_public_record_along() {
    let mut bed = Bed::project(&[]);
    bed.record(PUBLIC, "api.example.com.", "203.0.113.20");
    bed.baseline = bed.inventory();
    bed.private_zone("staging", "example.com.", json!({"env": "ci"}));
    bed.record("staging", "www.example.com.", "203.0.113.10");
    bed.record("staging", "api.example.com.", "203.0.113.20");
    bed.destroy_labelled("env=ci").exits(0);
    bed.assert_clean();
}

#[test]
fn without_a_known_domain_only_its_address_claims_a_record_in_a_shared_zone() {
    let bed = Bed::project(&[]);
    let zone = bed.private_zone("team", "team.internal.", label(ID, "shared"));
    let theirs = bed.record("team", "api.team.internal.", "10.9.9.9");
    let address = bed.insert(
        "regions/us-east1/addresses",
        json!({"name": "front", "labels": label(ID, "owned")}),
    );
    let ip = bed
        .server
        .request("GET", &format!("/compute/v1/{address}"), "")["address"]
        .clone();
    let ours = bed.record("team", "api.demo.team.internal.", ip.as_str().unwrap());
    bed.destroy_labelled(&format!("kubernetes-io-cluster-{ID}=owned"))
        .exits(0);
    let now = bed.inventory();
    assert_eq!(
        [&zone, &theirs, &ours, &address].map(|name| now.contains_key(name)),
        [true, true, false, false]
    );
}

#[test]
fn our_record_goes_though_another_network_has_reserved_its_address() {
    let bed = Bed::cluster();
    bed.scenario("shared-zone");
    let rules = "/compute/v1/projects/acme-dev/regions/us-east1/forwardingRules";
    let rules = bed.server.request("GET", rules, "");
    let mut rules = rules["items"].as_array().unwrap().iter();
    let unreserved = rules.find(|it| it["ports"] == json!(["5432"])).unwrap();
    let ip = unreserved["IPAddress"].as_str().unwrap();
    let network = bed.insert(
        "global/networks",
        json!({"name": "next-door", "autoCreateSubnetworks": false}),
    );
    let subnet = json!({"name": "next-door", "network": network, "ipCidrRange": "10.0.0.0/8"});
    let subnet = bed.insert("regions/us-east1/subnetworks", subnet);
    let address = json!({"name": "next-door", "addressType": "INTERNAL", "subnetwork": subnet, "address": ip});
    let address = bed.insert("regions/us-east1/addresses", address);
    let record = bed.record("team-zone", "*.apps.demo.team.example.com.", ip);
    let metadata = bed.dir.path().join("metadata.json");
    let text = std::fs::read_to_string(&metadata).unwrap();
    std::fs::write(
        metadata,
        text.replace("demo.example.com.", "demo.team.example.com."),
    )
    .unwrap();
    bed.destroy(&[]).exits(0);
    let now = bed.inventory();
    assert!(now.contains_key(&address) && !now.contains_key(&record));
}

#[test]
fn the_clusters_record_goes_though_a_person_reserved_its_address() {
    let bed = Bed::cluster();
    let address = bed.insert("regions/us-east1/addresses", json!({"name": "ingress-ip"}));
    let reserved = bed
        .server
        .request("GET", &format!("/compute/v1/{address}"), "");
    for zone in [&format!("{ID}-private-zone"), PUBLIC] {
        bed.record(
            zone,
            "*.shard.demo.example.com.",
            reserved["address"].as_str().unwrap(),
        );
    }
    bed.destroy(&[]).exits(0);
    bed.assert_left([address]);
}
