//! The provider as a library: many owners in one run, and what changes between a plan and its run.

use std::collections::BTreeMap;

use serde_json::json;
use teardown_core::{CancellationToken, Outcome, Owner, Plan, Selector, Teardown};

use crate::bed::{Bed, ID, NETWORK, label, names};

async fn plan(bed: &Bed, ids: &[impl AsRef<str>]) -> Plan {
    let owner = |id: &str| Owner::new(id).tags([(format!("kubernetes-io-cluster-{id}"), "owned")]);
    let selector = Selector::new(ids.iter().map(|id| owner(id.as_ref())));
    Teardown::builder()
        .provider(bed.provider(), selector)
        .plan()
        .await
        .unwrap()
}

/// Each planned resource's owner.
fn owners(plan: &Plan) -> BTreeMap<String, String> {
    plan.preview()
        .resources
        .iter()
        .map(|it| (it.finding.key.to_string(), it.finding.owner.to_string()))
        .collect()
}

#[tokio::test]
async fn clusters_that_go_together_are_judged_as_each_would_be_alone() {
    let bed = Bed::project(&[]).with_cluster();
    let neighbours = bed.scenario("neighbours");
    let others = neighbours["clusters"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["infraID"].clone())
        .collect();
    let ids = [&[ID][..], &names(&others)].concat();
    let volume = json!({"name": "old-volume", "labels": label(&format!("{ID}-dynamic"), "owned")});
    bed.insert("zones/us-east1-b/disks", volume);
    let mut alone = BTreeMap::new();
    for id in &ids {
        alone.extend(owners(&plan(&bed, &[id]).await));
    }
    assert_eq!(owners(&plan(&bed, &ids).await), alone);

    // It has one cluster's prefix and is on another's network, so neither can claim it.
    let name = format!("{}-extra", ids[2]);
    let disputed = bed.insert(
        "global/firewalls",
        json!({"name": name, "network": NETWORK}),
    );
    bed.server.reset_stats();
    assert_eq!(
        plan(&bed, &ids)
            .await
            .destroy(CancellationToken::new())
            .await
            .outcome,
        Outcome::Blocked
    );
    bed.assert_no_refusals();
    bed.assert_left([&disputed, NETWORK]);
}

#[tokio::test]
async fn hundreds_of_owners_cost_the_calls_of_one() {
    let bed = Bed::cluster();
    let post =
        |path: &str, body: serde_json::Value| bed.server.request("POST", path, &body.to_string());
    let mut ids = vec![ID.to_owned()];
    for id in (0..200).map(|number| format!("ci{number}-q9w8z")) {
        let address = format!("{id}-cluster-public-ip");
        post(
            "/compute/v1/projects/acme-dev/regions/us-east1/addresses",
            json!({"name": address}),
        );
        post(
            "/compute/v1/projects/acme-dev/global/networks",
            json!({"name": format!("{id}-network"), "autoCreateSubnetworks": false}),
        );
        bed.private_zone(
            &format!("{id}-private-zone"),
            &format!("{id}.example.com."),
            label(&id, "owned"),
        );
        let ip = bed.server.request(
            "GET",
            &format!("/compute/v1/projects/acme-dev/regions/us-east1/addresses/{address}"),
            "",
        );
        bed.record(
            "example-com",
            &format!("api.{id}.example.com."),
            ip["address"].as_str().unwrap(),
        );
        ids.push(id);
    }
    bed.server.reset_stats();
    drop(plan(&bed, &[ID]).await);
    let for_one = bed.server.stats()["calls"].clone();
    bed.server.reset_stats();
    let owners = owners(&plan(&bed, &ids).await);
    assert_eq!(bed.server.stats()["calls"], for_one);
    println!("calls for one listing: {}", bed.server.total("calls"));
    for id in &ids[1..] {
        let theirs: Vec<_> = owners
            .iter()
            .filter(|(_, owner)| *owner == id)
            .map(|(key, _)| key)
            .collect();
        assert!(
            theirs.len() == 4 && theirs.iter().all(|key| key.contains(id)),
            "{id}: {theirs:?}"
        );
    }
}

#[tokio::test]
async fn a_bucket_that_took_the_name_of_ours_since_the_plan_stays() {
    let bed = Bed::project(&[]);
    let create = |body: serde_json::Value| {
        bed.server
            .request("POST", "/storage/v1/b?project=acme-dev", &body.to_string())
    };
    create(json!({"name": "scratch", "labels": label(ID, "owned")}));
    let plan = plan(&bed, &[ID]).await;
    bed.server.control("reset", &serde_json::Value::Null);
    create(json!({"name": "scratch"}));
    plan.destroy(CancellationToken::new()).await;
    assert!(
        bed.inventory()
            .contains_key("projects/acme-dev/buckets/scratch")
    );
}
