use serde_json::{Value, json};

use super::*;

const MARK: &str = "kubernetes.io/cluster/demo-x7k2p";
const CLUSTER_API: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/demo-x7k2p";

fn parse(mut file: Value) -> Result<Metadata, StartError> {
    file["aws"]["region"] = "us-east-1".into();
    Metadata::try_from(&teardown_openshift::Metadata::parse(
        "the file",
        file.to_string(),
    )?)
}

#[test]
fn the_marks_give_the_id_where_it_is_missing_or_contradicts_them() {
    for (infra_id, doubts) in [
        (json!(null), 0),
        (json!(""), 0),
        (json!("demo-x7k2p"), 0),
        (json!("prod-b8c4d"), 1),
    ] {
        for mark in [MARK, CLUSTER_API] {
            let metadata =
                parse(json!({"infraID": infra_id, "aws": {"identifier": [{mark: "owned"}]}}))
                    .unwrap();
            let owner = metadata.owner();
            assert_eq!((owner.id(), metadata.doubts.len()), ("demo-x7k2p", doubts));
            assert_eq!(owner.terms().len(), marks::all().len());
        }
    }
}

#[test]
fn other_tags_select_only_what_has_them() {
    for term in [
        json!({"openshiftClusterID": "3f0c"}),
        json!({MARK: "owned", "team": "red"}),
    ] {
        for infra_id in [json!(null), json!("demo-x7k2p")] {
            let metadata =
                parse(json!({"infraID": infra_id, "aws": {"identifier": [term]}})).unwrap();
            assert_eq!(metadata.owner().terms().len(), 1);
        }
    }
}

#[test]
fn an_empty_uuid_is_passed_over_unless_nothing_else_is_there() {
    let empty = json!({"openshiftClusterID": ""});
    let metadata = parse(json!({"aws": {"identifier": [empty, {MARK: "owned"}]}})).unwrap();
    assert!(
        metadata
            .owner()
            .terms()
            .iter()
            .all(|it| it.get(CLUSTER_ID).is_none())
    );
    for identifier in [
        json!([empty]),
        json!([{MARK: "owned", "openshiftClusterID": ""}]),
    ] {
        let refusal = parse(json!({"aws": {"identifier": identifier}})).unwrap_err();
        assert!(refusal.to_string().contains("empty"), "{refusal}");
    }
}

#[test]
fn a_domain_that_is_not_the_clusters_own_is_not_believed() {
    let installers =
        json!([{MARK: "owned"}, {"openshiftClusterID": "3f0c"}, {CLUSTER_API: "owned"}]);
    let hives = json!([{MARK: "owned"}, {CLUSTER_API: "owned"}]);
    let lone = json!([{MARK: "owned"}]);
    let without_uuid = json!([{MARK: "owned"}, {"openshiftClusterID": ""}]);
    let own = Some("demo.example.com");
    for (name, identifier, given, expected) in [
        (Some("demo"), &installers, "demo.example.com", own),
        (Some("demo"), &installers, "example.com", None),
        (Some("demo"), &installers, "prod.example.com", None),
        (Some("demo"), &hives, "example.com", own),
        (Some("demo"), &hives, "demo.com", Some("demo.demo.com")),
        (Some("demo"), &hives, "demo.example.com", None),
        (Some("demo"), &lone, "demo.example.com", None),
        (Some("demo"), &without_uuid, "demo.example.com", None),
        (Some("demo-x7k2p"), &hives, "demo.example.com", None),
        (Some("prod"), &hives, "example.com", None),
        (Some("prod"), &installers, "prod.example.com", None),
        (None, &installers, "demo.example.com", own),
        (None, &hives, "demo.example.com", None),
        (None, &hives, "ci.example.com", None),
    ] {
        let file =
            json!({"clusterName": name, "aws": {"identifier": identifier, "clusterDomain": given}});
        let metadata = parse(file).unwrap();
        assert_eq!(
            metadata.domain.as_deref(),
            expected,
            "{name:?} {identifier} {given}"
        );
        assert_eq!(metadata.doubts.is_empty(), expected == Some(given));
    }
}

#[test]
fn endpoints_take_the_names_of_both_of_the_installers_sdks() {
    let endpoints = ["Route 53", "Elastic Load Balancing v2", "ec2"]
        .map(|name| json!({"name": name, "url": "vpce.test"}));
    let metadata =
        parse(json!({"aws": {"identifier": [{MARK: "owned"}], "serviceEndpoints": endpoints}}))
            .unwrap();
    let names = Vec::from_iter(metadata.platform.endpoints().into_keys());
    assert_eq!(names, ["ec2", "elasticloadbalancingv2", "route53"]);
}

#[test]
fn a_file_with_two_clusters_ids_gives_no_domain() {
    let identifier = json!([{MARK: "owned"}, {"openshiftClusterID": "3f0c"}]);
    let aws = json!({"identifier": identifier, "clusterDomain": "prod.example.com"});
    let file = json!({"clusterName": "prod", "infraID": "prod-b8c4d", "aws": aws});
    assert_eq!(parse(file).unwrap().domain, None);
}
