//! Clusters as their makers leave them.

use crate::bed::{Bed, SUBSCRIPTION};

fn deletes_in_the_group(bed: &Bed) -> usize {
    let is_inside = |it: &&serde_json::Value| {
        it["path"].as_str().unwrap().contains("demo-x7k2p-rg/")
            && it["action"] != "DELETE Microsoft.Authorization/roleAssignments"
            && it["action"] != "PATCH Microsoft.Resources/tags"
    };
    bed.mutations().iter().filter(is_inside).count()
}

#[test]
fn a_cluster_in_its_own_network_goes_with_one_delete_of_its_group() {
    let bed = Bed::with_cluster(&[]);
    bed.destroy(&[]).exits(0);
    bed.assert_at_baseline();
    bed.assert_no_refusals();
    assert_eq!(deletes_in_the_group(&bed), 0);
    let mutations = bed.mutations();
    let records: Vec<_> = mutations
        .iter()
        .filter(|it| it["action"] == "DELETE Microsoft.Network/dnszones/recordsets")
        .collect();
    assert_eq!(records.len(), 2);
    assert!(records.iter().all(|it| it["if_match"].is_string()));
}

#[test]
fn a_cluster_in_a_shared_network_leaves_it_as_it_was() {
    let bed = Bed::with_cluster(&["--shared-network", "--own-group", "Mine", "--marked-apps"]);
    bed.destroy(&[]).exits(0);
    // The user made the subnet for this cluster, beside the neighbour's.
    assert_eq!(bed.left(), ["compute-demo"]);
    let now = bed.inventory();
    assert!(bed.baseline.iter().all(|(id, it)| now[id] == *it));
    assert!(
        now.iter()
            .all(|(id, it)| !id.ends_with("compute-demo") || it["natGateway"].is_null())
    );
    bed.assert_no_refusals();
}

#[test]
fn a_strangers_interface_in_the_shared_subnet_keeps_our_gateway() {
    let bed = Bed::with_cluster(&["--shared-network"]);
    bed.build("az.nic('net-rg', 'guest', az.id('net-rg', 'Microsoft.Network/virtualNetworks', 'corp-vnet') + '/subnets/compute-demo')");
    bed.destroy(&[]).exits(3).says("guest");
    assert_eq!(
        bed.left(),
        [
            "compute-demo",
            "demo-x7k2p-natgw-0",
            "demo-x7k2p-publicip-0",
            "demo-x7k2p-rg",
            "guest"
        ]
    );
    bed.assert_no_refusals();
}

#[test]
fn a_kops_cluster_goes_with_its_role_on_the_state_store() {
    let bed = Bed::with("");
    bed.fixture(&["kops", "--name", "dev.k8s.local"]);
    let target = [
        "destroy",
        "--yes",
        "--azure-subscription",
        SUBSCRIPTION,
        "--tag",
        "KubernetesCluster=dev.k8s.local",
    ];
    bed.teardown(&target).run().exits(0);
    bed.assert_at_baseline();
    bed.assert_no_refusals();
}

#[test]
fn a_sweep_finds_each_cluster_and_deletes_the_one_that_is_included() {
    let bed = Bed::with_cluster(&[]);
    let sweep = [
        "sweep",
        "--azure-subscription",
        SUBSCRIPTION,
        "--account",
        SUBSCRIPTION,
        "--older-than",
        "0s",
    ];
    bed.teardown(&sweep)
        .run()
        .says("demo-eu-b4n8q")
        .says("demo-x7k2p");
    assert!(bed.mutations().is_empty());
    bed.teardown(&sweep)
        .args(["--yes", "--include", "demo-x7k2p"])
        .run()
        .exits(0);
    bed.assert_at_baseline();
}

#[test]
fn a_saved_plan_deletes_what_it_lists_and_no_newcomer() {
    let bed = Bed::with_cluster(&[]);
    let plan = bed.dir.path().join("plan.json");
    bed.teardown(&["plan", "--dir"])
        .args([bed.dir.path()])
        .args(["--out".as_ref(), plan.as_os_str()])
        .run()
        .exits(0);
    assert!(bed.mutations().is_empty());
    bed.build("az.disk(rg, 'late', {'kubernetes.io_cluster.demo-x7k2p': 'owned'})");
    let apply = || {
        bed.teardown(&["destroy", "--yes", "--plan"])
            .args([&plan])
            .run()
    };
    apply().exits(3).says("late");
    assert!(bed.left().contains(&"late".into()));
    bed.build("az.delete(az.id(rg, 'Microsoft.Compute/disks', 'late'))");
    apply().exits(0);
    bed.assert_at_baseline();
}
