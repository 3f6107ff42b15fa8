//! What has gone wrong for users of other tools. Each test names its reports.

use serde_json::json;

use crate::bed::{Bed, SUBSCRIPTION};

/// openshift/installer#7433.
#[test]
fn without_the_right_to_read_the_public_zone_the_proof_of_its_records_stays() {
    for scoped_lists in ["empty", "forbidden"] {
        let bed = Bed::with_cluster(&[]);
        bed.server
            .control("config", &json!({ "scoped-lists": scoped_lists }));
        let group = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/demo-x7k2p-rg");
        bed.server
            .control("rights", &json!([{ "scope": group, "actions": ["*"] }]));
        bed.destroy(&[]).exits(5).says("in the group dns-rg");
        assert!(bed.left().contains(&"demo.example.test".into()));
        bed.server.control("rights", &json!(null));
        bed.destroy(&[]).exits(0);
        bed.assert_at_baseline();
    }
}

/// openshift/installer#9365.
#[test]
fn after_a_reaper_took_the_group_the_marked_record_goes_and_the_other_is_named() {
    let bed = Bed::with_cluster(&[]);
    bed.build("az.delete(az.id(rg))");
    bed.destroy(&[])
        .exits(0)
        .says("nothing shows that it is still the cluster's");
    let left = bed.left();
    assert!(
        left.contains(&"*.apps.demo".into()) && !left.contains(&"api.demo".into()),
        "{left:?}"
    );
}

/// openshift/installer#2300.
#[test]
fn a_lock_on_the_shared_zone_shows_in_the_plan_and_a_later_run_still_finds_the_records() {
    let bed = Bed::with_cluster(&[]);
    bed.build("az.lock(zone)");
    bed.destroy(&[]).exits(3).says("CanNotDelete lock");
    bed.assert_no_refusals();
    assert!(!bed.left().contains(&"demo-x7k2p-master-0".into()));
    bed.build("az.delete(zone + '/providers/Microsoft.Authorization/locks/do-not-delete')");
    bed.destroy(&[]).exits(0);
    bed.assert_at_baseline();
}

/// openshift/installer#3416, openshift/hypershift#8682, cluster-api-provider-azure#563.
#[test]
fn a_group_that_is_gone_is_no_failure_but_may_mean_the_wrong_subscription() {
    let bed = Bed::with_cluster(&[]);
    let first = bed.destroy(&[]).exits(0);
    assert!(!first.stdout.contains("another subscription"), "{first}");
    bed.destroy(&[])
        .exits(0)
        .says("it is in another subscription");
    let unknown = [
        "--azure-subscription",
        "55555555-5555-4555-8555-555555555555",
    ];
    bed.destroy(&unknown).exits(5).logs("SubscriptionNotFound");
}

/// openshift/hypershift#6956.
#[test]
fn a_users_group_without_our_mark_stays_and_only_ours_in_it_go() {
    let bed = Bed::with_cluster(&["--own-group", "mine"]);
    bed.build("az.tag(az.id('mine'), {}, 'Replace'); az.storage_account('mine', 'theirs')");
    let run = bed.destroy(&[]).says("is not marked as the cluster's own");
    let left = bed.left();
    assert!(
        ["mine", "theirs"]
            .iter()
            .all(|it| left.contains(&it.to_string())),
        "{left:?}"
    );
    assert!(!left.contains(&"demo-x7k2p-master-0".into()), "{run}");
}

/// pulumi/pulumi-azure-native#2522.
#[test]
fn an_untagged_database_holds_the_group_whatever_the_flags_and_ours_go() {
    let bed = Bed::with_cluster(&[]);
    bed.build("az.database(rg, 'finance', 'ledger')");
    bed.destroy(&["--remove-blockers", "--data", "delete"])
        .exits(3)
        .says("finance")
        .says("azure.delete-group-contents");
    assert_eq!(bed.left(), ["demo-x7k2p-rg", "finance", "ledger"]);
    bed.assert_no_refusals();
    bed.destroy(&["--allow", "azure.delete-group-contents"])
        .exits(3)
        .says("--data");
    bed.destroy(&["--allow", "azure.delete-group-contents", "--data", "delete"])
        .exits(0);
    bed.assert_at_baseline();
}

/// coreos/tectonic-installer#799.
#[test]
fn a_shared_zone_in_our_group_holds_it_and_loses_only_our_record() {
    let bed = Bed::with_cluster(&[]);
    bed.build(
        "corp = az.zone(rg, 'corp.test'); az.record(corp, 'www', 'A', '192.0.2.1')\n\
         az.record(corp, 'api.demo', 'A', '192.0.2.2', metadata={'kubernetes.io_cluster.demo-x7k2p': 'owned'})",
    );
    bed.destroy(&["--remove-blockers"])
        .exits(3)
        .says("corp.test");
    assert_eq!(bed.left(), ["@", "@", "corp.test", "demo-x7k2p-rg", "www"]);
}

/// hashicorp/terraform-provider-azurerm#16069 and #16155.
#[test]
fn what_the_groups_list_still_shows_after_its_delete_holds_nothing() {
    let bed = Bed::with_cluster(&[]);
    bed.build("az.delete(az.storage_account(rg, 'ghost')); az.delete(az.put(rg, 'Acme.Widgets/things', 'ghost'))");
    bed.destroy(&[]).exits(0);
    bed.assert_at_baseline();
}

/// Azure/azure-cli#21637, Azure/azure-quickstart-templates#5450.
#[test]
fn a_subnet_that_a_dead_service_holds_is_named_at_once() {
    let bed = Bed::with(
        "az.group('app', env); az.service_link(az.network('app', 'net', env), 'default'); az.disk('app', 'data', env)",
    );
    bed.destroy_tagged(&[])
        .exits(3)
        .says("linked to Microsoft.Web/serverFarms");
    assert_eq!(bed.left(), ["app", "default", "net"]);
    bed.assert_no_refusals();
}

/// The installer takes a public record by its name alone.
#[test]
fn a_successors_records_of_the_same_name_stay() {
    let bed = Bed::with_cluster(&[]);
    bed.build(
        "az.record(zone, 'api.demo', 'CNAME', 'next.example.net', metadata={'kubernetes.io_cluster.demo-z9z9z': 'owned'})\n\
         az.record(zone, '*.apps.demo', 'A', '192.0.2.99')",
    );
    bed.destroy(&[]).exits(0);
    assert_eq!(bed.left(), ["*.apps.demo", "api.demo"]);
}
