//! The rule as a table of cases. Each gives what the engine is told about one record.

use teardown_core::{Key, Resource};

use super::{Aim::*, Tie::*, *};

const DOMAIN: &str = "demo.example.com";
const BASE: &str = "example.com";
const KNOWN: Option<&str> = Some("Demo.Example.com.");
const HOST: &str = "lb-1.elb.test";
const IP: &str = "10.0.0.5";

fn key(id: &str) -> Key {
    Key::new("thing", "", id)
}

fn listed() -> Aim {
    Listed(vec![key("holder")])
}

fn unmarked() -> Aim {
    Unmarked(vec![key("holder")])
}

/// Such as `api A`, under `example.com`.
fn record(name_and_type: &str, value: &str, aim: Aim) -> Record {
    let (name, record_type) = name_and_type.split_once(' ').unwrap();
    Record::new(
        &format!("{name}.{BASE}."),
        record_type,
        vec![value.into()],
        aim,
    )
}

/// What it is ours by, if by anything.
fn outcome(resource: Option<Resource>) -> String {
    let Some(resource) = resource else {
        return "ignored".into();
    };
    let json = serde_json::to_value(resource).unwrap();
    let mut claims = json["claims"].as_array().unwrap().iter();
    let ground = claims.find_map(|it| {
        it["evidence"][0]["id"]
            .as_str()
            .or(it["container"]["id"].as_str())
    });
    ground.unwrap_or("named").into()
}

#[test]
fn in_a_shared_zone() {
    for (installed, tie, name, value, aim, expected) in [
        // What it points at decides, even against its name.
        (KNOWN, Shared, "api.demo A", HOST, listed(), "holder"),
        (KNOWN, Shared, "api.demo A", IP, listed(), "holder"),
        (
            KNOWN,
            SharedWithOthers,
            "shop.demo A",
            HOST,
            listed(),
            "holder",
        ),
        (None, Shared, "shop CNAME", HOST, listed(), "holder"),
        (None, Shared, "api.demo A", IP, listed(), "holder"),
        // An address that a person reserved does not speak against the cluster's own name.
        (KNOWN, Shared, "api.demo A", IP, unmarked(), "zone"),
        (
            KNOWN,
            SharedWithOthers,
            "api.demo A",
            IP,
            unmarked(),
            "holder",
        ),
        // The same address may be someone else's, in another network.
        (None, Shared, "shop A", IP, listed(), "ignored"),
        (KNOWN, Shared, "db.demo A", IP, listed(), "named"),
        (KNOWN, Shared, "api.other A", IP, listed(), "ignored"),
        (
            None,
            SharedWithOthers,
            "shop A",
            HOST,
            OurLostBalancer,
            "zone",
        ),
        // Only the installer's own names count by themselves.
        (KNOWN, Shared, "api-int.demo A", IP, Unknown, "zone"),
        (
            KNOWN,
            Shared,
            "\\052.apps.demo A",
            HOST,
            LostBalancer,
            "zone",
        ),
        (KNOWN, Shared, "api.demo CNAME", HOST, LostBalancer, "zone"),
        (
            KNOWN,
            Shared,
            "api.demo CNAME",
            "proxy.test",
            Unknown,
            "named",
        ),
        (KNOWN, Shared, "api.demo TXT", "note", Unknown, "named"),
        (KNOWN, Shared, "db.demo A", IP, Unknown, "named"),
        (KNOWN, Shared, "*.shard.demo A", HOST, LostBalancer, "named"),
        (KNOWN, Shared, "*.shard.demo A", IP, Unknown, "named"),
        (KNOWN, Shared, "api.xdemo A", IP, Unknown, "ignored"),
        // A live cluster may have taken over the domain.
        (KNOWN, SharedWithOthers, "api.demo A", IP, Unknown, "named"),
        (
            KNOWN,
            Shared,
            "api.demo A",
            HOST,
            BalancerElsewhere,
            "named",
        ),
        // Without the cluster's domain, a name proves nothing.
        (None, Shared, "api A", IP, Unknown, "named"),
        (None, Shared, "*.apps.demo A", HOST, LostBalancer, "named"),
        (None, Shared, "db A", IP, Unknown, "ignored"),
    ] {
        let zone = Zone::new(key("zone"), BASE, tie);
        let mut domains = Domains::new(installed);
        domains.add_zone(zone.clone());
        let record = record(name, value, aim);
        let found = domains.in_shared_zone(&zone, &record, Resource::new(key("record")));
        assert_eq!(outcome(found), expected, "{installed:?} {tie:?} {record:?}");
    }
}

#[test]
fn in_a_public_zone() {
    const SAME: Option<&str> = Some("");
    const OTHER: Option<&str> = Some("10.9.9.9");
    for (installed, (tie, domain), twin, name, value, aim, expected) in [
        (
            KNOWN,
            (Cluster, DOMAIN),
            None,
            "shop.demo A",
            IP,
            listed(),
            "holder",
        ),
        (
            None,
            (Cluster, DOMAIN),
            None,
            "shop.demo A",
            IP,
            listed(),
            "holder",
        ),
        (
            None,
            (Selected, DOMAIN),
            None,
            "shop.demo A",
            HOST,
            listed(),
            "holder",
        ),
        (
            None,
            (Selected, BASE),
            None,
            "api A",
            IP,
            listed(),
            "ignored",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            None,
            "shop A",
            HOST,
            listed(),
            "ignored",
        ),
        // A copy does not outweigh where it points.
        (
            KNOWN,
            (Cluster, DOMAIN),
            SAME,
            "api.demo A",
            IP,
            listed(),
            "holder",
        ),
        // The cluster's own records have equal twins.
        (
            KNOWN,
            (Cluster, DOMAIN),
            SAME,
            "*.apps.demo A",
            IP,
            unmarked(),
            "zone",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            OTHER,
            "*.apps.demo A",
            IP,
            unmarked(),
            "holder",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            SAME,
            "api.demo A",
            IP,
            Unknown,
            "zone",
        ),
        (
            None,
            (Cluster, DOMAIN),
            SAME,
            "*.apps.demo A",
            HOST,
            LostBalancer,
            "zone",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            SAME,
            "*.shard.demo A",
            IP,
            Unknown,
            "zone",
        ),
        (
            KNOWN,
            (Shared, BASE),
            SAME,
            "api.demo A",
            IP,
            Unknown,
            "original",
        ),
        (
            None,
            (Selected, DOMAIN),
            SAME,
            "demo NS",
            "ns.test",
            Unknown,
            "zone",
        ),
        // So has what a person copied into the private zone.
        (
            KNOWN,
            (Shared, BASE),
            SAME,
            "console.demo CNAME",
            "proxy.test",
            Unknown,
            "named",
        ),
        (KNOWN, (Cluster, BASE), SAME, "api A", IP, Unknown, "named"),
        (
            None,
            (Cluster, DOMAIN),
            SAME,
            "api-int.demo A",
            IP,
            Unknown,
            "named",
        ),
        (
            None,
            (Shared, DOMAIN),
            None,
            "api.demo A",
            IP,
            Unknown,
            "named",
        ),
        (
            KNOWN,
            (Shared, BASE),
            None,
            "oauth.demo CNAME",
            HOST,
            OurLostBalancer,
            "named",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            SAME,
            "status.demo A",
            IP,
            Unknown,
            "named",
        ),
        (
            None,
            (Cluster, DOMAIN),
            SAME,
            "*.shard.demo A",
            IP,
            Unknown,
            "named",
        ),
        (
            None,
            (Selected, DOMAIN),
            SAME,
            "api.demo A",
            IP,
            Unknown,
            "named",
        ),
        (None, (Cluster, BASE), SAME, "api A", IP, Unknown, "named"),
        // A live cluster may have taken over the domain.
        (
            KNOWN,
            (Cluster, DOMAIN),
            OTHER,
            "api.demo A",
            IP,
            Unknown,
            "named",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            None,
            "api.demo A",
            IP,
            Unknown,
            "named",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            None,
            "db.demo A",
            IP,
            Unknown,
            "ignored",
        ),
        // The private twin points at the internal balancer.
        (
            None,
            (Cluster, DOMAIN),
            OTHER,
            "api.demo A",
            HOST,
            OurLostBalancer,
            "zone",
        ),
        (
            KNOWN,
            (Shared, BASE),
            OTHER,
            "api.demo A",
            HOST,
            OurLostBalancer,
            "zone",
        ),
        (
            KNOWN,
            (Cluster, DOMAIN),
            None,
            "api.demo A",
            HOST,
            OurLostBalancer,
            "named",
        ),
    ] {
        let zone = Zone::new(key("zone"), domain, tie);
        let mut domains = Domains::new(installed);
        domains.add_zone(zone.clone());
        if let Some(twin) = twin {
            let twin = record(name, if twin.is_empty() { value } else { twin }, Unknown);
            if zone.is_shared() {
                domains.in_shared_zone(&zone, &twin, Resource::new(key("original")));
            } else {
                domains.add_original(&zone, &twin);
            }
        }
        let record = record(name, value, aim);
        let found = domains.in_public_zone(BASE, &record, Resource::new(key("record")));
        assert_eq!(
            outcome(found),
            expected,
            "{installed:?} {zone:?} {twin:?} {record:?}"
        );
    }
}

#[test]
fn names_match_on_label_boundaries() {
    assert!(is_within(&plain("\\052.Apps.demo.test."), "demo.test"));
    assert!(!is_within("api.xdemo.test", "demo.test"));
}

#[test]
fn the_clusters_record_is_ours_though_a_neighbours_network_has_the_same_address() {
    let zone = Zone::new(key("zone"), BASE, Shared);
    let mut domains = Domains::new(KNOWN);
    domains.add_zone(zone.clone());
    let record = record(
        "api-int.demo A",
        IP,
        Listed(vec![key("theirs"), key("ours")]),
    );
    let found = domains
        .in_shared_zone(&zone, &record, Resource::new(key("record")))
        .unwrap();
    let claims = serde_json::to_value(found).unwrap()["claims"].take();
    let sizes = claims
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it["evidence"].as_array());
    assert_eq!(Vec::from_iter(sizes.map(Vec::len)), [1, 1]);
}

#[test]
fn a_public_twin_goes_with_a_shared_record_that_points_at_our_deleted_balancer() {
    let zone = Zone::new(key("zone"), BASE, Shared);
    let mut domains = Domains::new(KNOWN);
    domains.add_zone(zone.clone());
    let record = record("oauth.demo CNAME", HOST, OurLostBalancer);
    domains.in_shared_zone(&zone, &record, Resource::new(key("original")));
    assert_eq!(
        outcome(domains.in_public_zone(BASE, &record, Resource::new(key("record")))),
        "zone"
    );
}

#[test]
fn a_public_twin_outside_the_clusters_domain_stays() {
    for installed in [None, KNOWN] {
        let zone = Zone::new(key("zone"), BASE, Shared);
        let mut domains = Domains::new(installed);
        domains.add_zone(zone.clone());
        let record = record("shop A", HOST, OurLostBalancer);
        domains.in_shared_zone(&zone, &record, Resource::new(key("original")));
        let found = domains.in_public_zone(BASE, &record, Resource::new(key("record")));
        assert_eq!(outcome(found), installed.map_or("named", |_| "ignored"));
    }
}

#[test]
fn a_record_of_two_addresses_needs_all_their_holders() {
    let zone = Zone::new(key("zone"), BASE, Shared);
    let mut domains = Domains::new(KNOWN);
    domains.add_zone(zone.clone());
    let record = Record::new(
        &format!("api.{DOMAIN}"),
        "A",
        vec![IP.into(), "10.0.0.6".into()],
        Listed(vec![key("ours"), key("same-address"), key("theirs")]),
    );
    let found = domains.in_shared_zone(&zone, &record, Resource::new(key("record")));
    let claims = serde_json::to_value(found).unwrap()["claims"].take();
    let claims = claims.as_array().unwrap().iter();
    let evidence = claims.filter_map(|it| it["evidence"].as_array());
    assert_eq!(Vec::from_iter(evidence.map(Vec::len)), [3]);
}
