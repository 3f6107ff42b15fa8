//! What holds the network, and is not ours.

use serde_json::{Value, json};

use crate::bed::{Bed, NETWORK, SUBNET, label, names, short};

const FIREWALL: &str = "projects/acme-dev/global/firewalls/allow-debug";

fn with_firewall() -> Bed {
    let bed = Bed::cluster();
    assert_eq!(
        names(&bed.scenario("hand-made-firewall")["blockers"]),
        [FIREWALL]
    );
    bed
}

#[test]
fn a_hand_made_firewall_is_named_and_everything_else_goes() {
    let bed = with_firewall();
    let plan = bed
        .plan(&[])
        .exits(3)
        .says("allow-debug")
        .says("--remove-blockers");
    assert_eq!(plan.resource("allow-debug")["verdict"], "stray");
    let run = bed
        .destroy(&[])
        .exits(3)
        .says("allow-debug")
        .says("--remove-blockers");
    assert_eq!(
        run.resource("demo-x7k2p-network")["blocked_by"][0]["id"],
        "allow-debug"
    );
    bed.assert_no_refusals();
    bed.assert_left([FIREWALL, NETWORK]);
}

#[test]
fn a_hand_made_firewall_goes_on_request() {
    let bed = with_firewall();
    bed.destroy(&["--remove-blockers"]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn deleting_a_hand_made_firewall_lets_a_waiting_run_finish() {
    let bed = with_firewall();
    let mut run = bed.destroyer(&["--wait-for-blockers"]).start();
    run.wait_for_log("allow-debug");
    // The plan, the listing after the pass, and one more that only a waiting run makes.
    bed.wait_for_listings(3, &mut run);
    bed.assert_left([FIREWALL, NETWORK]);
    assert!(!run.has_ended());
    bed.compute("DELETE", "global/firewalls/allow-debug", &Value::Null);
    run.finish().exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn every_kind_of_blocker_is_in_the_plan_and_only_plumbing_is_removed() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("network-blockers");
    let plan = bed.plan(&[]).exits(3);
    for blocker in names(&scenario["blockers"]) {
        assert_eq!(
            plan.resource(short(blocker))["verdict"],
            "stray",
            "{blocker}"
        );
    }
    bed.destroy(&["--remove-blockers"])
        .exits(3)
        .says("debug-box");
    bed.assert_no_refusals();
    // While the machine holds the network, removing the rest would free nothing.
    let disk = "projects/acme-dev/zones/us-east1-b/disks/debug-box";
    bed.assert_left(
        names(&scenario["blockers"])
            .into_iter()
            .chain([NETWORK, SUBNET, disk]),
    );
    bed.compute(
        "DELETE",
        "zones/us-east1-b/instances/debug-box",
        &Value::Null,
    );
    bed.destroy(&["--remove-blockers"]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}

#[test]
fn another_clusters_machine_keeps_the_network_that_it_needs() {
    let bed = Bed::cluster();
    let machine = bed.machine("guest", label("guest-b4c5d", "owned"));
    let open = bed.insert(
        "global/firewalls",
        json!({"name": "allow-all", "network": NETWORK}),
    );
    bed.destroy(&["--remove-blockers"]).exits(3).says("guest");
    bed.assert_no_refusals();
    let left = bed.leftovers();
    for needed in [
        &machine,
        &open,
        NETWORK,
        SUBNET,
        "/routers/",
        "/routes/",
        "-nat-ip",
    ] {
        assert!(
            left.iter().any(|name| name.contains(needed)),
            "{needed} is not in {left:?}"
        );
    }
    assert!(
        !left
            .iter()
            .any(|name| name.contains("-master-0") || name.contains("-etcd")),
        "{left:?}"
    );
}

#[test]
fn a_peering_is_named_and_only_our_half_is_removed() {
    let bed = Bed::cluster();
    let peer = bed.scenario("peering");
    bed.destroy(&[]).exits(3).says("to-peer");
    bed.assert_no_refusals();
    bed.destroy(&["--remove-blockers"]).exits(0);
    bed.assert_no_refusals();
    let now = bed.inventory();
    assert!(!now.contains_key(NETWORK));
    assert_eq!(
        now[names(&peer["stays"])[0]]["peerings"][0]["name"],
        "to-cluster"
    );
}

#[test]
fn a_peering_that_needs_consent_is_not_forced() {
    let bed = Bed::cluster();
    bed.scenario("peering-consensus");
    bed.destroy(&["--remove-blockers"])
        .exits(3)
        .says("to-peer")
        .says("consent");
    bed.assert_no_refusals();
    assert_eq!(bed.inventory()[NETWORK]["peerings"][0]["state"], "ACTIVE");
}

#[test]
fn a_peerings_other_side_is_read_from_the_operations_error() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("peering-other-side");
    let peer = names(&scenario["blockers"])[0];
    // As is usual, the other project cannot be read.
    bed.server.faults(
        &json!([{"action": "*", "resource": "acme-peer", "error": "forbidden", "status": 403}]),
    );
    let run = bed
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says(peer)
        .says("remove its peering");
    assert_eq!(
        run.resource("demo-x7k2p-network")["blocked_by"][0]["id"],
        short(peer)
    );
    let refusals = json!({"compute:networks.delete": {"RESOURCE_IN_USE_BY_ANOTHER_RESOURCE": 1}});
    assert_eq!(bed.server.stats()["refusals"], refusals);
    assert!(bed.inventory().contains_key(peer));

    // Where it can be read, the peering itself is named.
    let run = bed
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says("acme-peer");
    assert_eq!(
        run.resource("demo-x7k2p-network")["blocked_by"][0]["id"],
        format!("{}/to-cluster", short(peer))
    );
    assert_eq!(bed.inventory()[peer]["peerings"][0]["name"], "to-cluster");
}

#[test]
fn a_blocker_that_cannot_be_listed_is_learnt_from_either_form_of_refusal() {
    for form in ["immediate", "operation"] {
        let bed = Bed::cluster();
        bed.insert(
            "regions/us-east1/vpnGateways",
            json!({"name": "to-office", "network": NETWORK}),
        );
        bed.server.control("config", &json!({"in-use": form}));
        bed.server.faults(
            &json!([{"action": "vpnGateways.aggregatedList", "error": "forbidden", "status": 403}]),
        );
        let run = bed.destroy(&["--remove-blockers"]).exits(0);
        assert_eq!(run.resource("to-office")["verdict"], "stray");
        assert_eq!(bed.server.total("refusals"), 1);
        bed.assert_clean();
    }
}

#[test]
fn a_blocker_in_another_project_is_never_removed() {
    let bed = Bed::cluster();
    let address = json!({"name": "borrowed", "addressType": "INTERNAL", "subnetwork": SUBNET});
    bed.server.request(
        "POST",
        "/compute/v1/projects/acme-peer/regions/us-east1/addresses",
        &address.to_string(),
    );
    bed.destroy(&["--remove-blockers"])
        .exits(3)
        .says("borrowed")
        .says("outside the target");
    bed.assert_left([
        NETWORK,
        SUBNET,
        "projects/acme-peer/regions/us-east1/addresses/borrowed",
    ]);
}

#[test]
fn deletion_protection_is_lifted_only_when_allowed() {
    let bed = Bed::cluster();
    let scenario = bed.scenario("protected");
    let run = bed
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says("gcp.disable-protection");
    bed.assert_no_refusals();
    let now = bed.inventory();
    for name in names(&scenario["blockers"]) {
        assert!(now.contains_key(name));
        assert_eq!(run.resource(short(name))["error"]["kind"], "protected");
    }
    bed.destroy(&["--allow", "gcp.disable-protection"]).exits(0);
    bed.assert_no_refusals();
    bed.assert_clean();
}
