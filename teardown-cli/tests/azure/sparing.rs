//! What only touches ours stays, and what stays keeps what it needs.

use serde_json::json;

use crate::bed::{Bed, SUBSCRIPTION};

fn only_in(bed: &Bed, groups: &[&str]) {
    let grant = |name| json!({ "scope": format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/{name}"), "actions": ["*"] });
    bed.server
        .control("rights", &groups.iter().map(grant).collect());
}

#[track_caller]
fn assert_left(bed: &Bed, names: &[&str]) {
    let left = bed.left();
    assert!(
        names.iter().all(|it| left.contains(&it.to_string())),
        "{left:?}"
    );
}

#[test]
fn what_would_take_along_something_that_the_caller_cannot_see_is_held() {
    let bed = Bed::with(
        "az.group('app'); az.group('vault'); subnet = az.network('app', 'net') + '/subnets/default'\n\
         az.vm('app', 'web', subnet, env, data_disks=[az.disk('vault', 'precious', kept)], delete_option='Delete')\n\
         az.aks('app', 'shop', env)",
    );
    only_in(&bed, &["app"]);
    bed.destroy_tagged(&["--skip-kind", "unreadable"])
        .exits(3)
        .says("precious")
        .says("mc_app_shop_eastus");
    assert!(bed.mutations().is_empty(), "{:#?}", bed.mutations());
}

#[test]
fn a_user_of_the_shared_subnet_that_the_caller_cannot_see_keeps_our_gateway() {
    let bed = Bed::with_cluster(&["--shared-network"]);
    bed.build("az.group('team'); az.nic('team', 'guest', az.id('net-rg', 'Microsoft.Network/virtualNetworks', 'corp-vnet') + '/subnets/compute-demo')");
    only_in(&bed, &["demo-x7k2p-rg", "dns-rg", "net-rg"]);
    bed.destroy(&[]).exits(3).says("guest");
    assert_left(&bed, &["demo-x7k2p-natgw-0"]);
}

#[test]
fn an_untagged_machine_or_storage_account_is_not_ours_for_one_link() {
    let bed = Bed::with(
        "az.group('app', env); subnet = az.network('app', 'net', env) + '/subnets/default'\n\
         az.vm('app', 'pet', subnet, identity=az.identity('app', 'robot', env))\n\
         az.private_endpoint('app', 'door', subnet, az.storage_account('app', 'files'), env)",
    );
    bed.destroy_tagged(&[]).exits(3);
    assert_left(&bed, &["pet", "pet_osdisk", "files"]);
}

#[test]
fn what_is_kept_keeps_its_vault_its_address_and_its_zone() {
    let bed = Bed::with(
        "az.group('app'); keep = {'Owner': 'alice'}\n\
         az.put('app', 'Microsoft.KeyVault/vaults', 'keys', env)\n\
         az.put('app', 'Microsoft.Storage/storageAccounts', 'files', keep | env, properties={'encryption': {'keyvaultproperties': {'keyvaulturi': 'https://keys.vault.azure.net'}}})\n\
         az.record(zone, 'shop', 'A', az.public_ip('app', 'front', env), metadata=keep | env)\n\
         az.zone_link(az.private_zone('app', 'internal.test', env), 'link', az.network('app', 'net', keep | env))",
    );
    bed.destroy_tagged(&["--data", "delete", "--keep", "owner=alice"])
        .exits(0);
    assert!(bed.mutations().is_empty(), "{:#?}", bed.mutations());
}

#[test]
fn the_remedy_for_a_groups_contents_spares_a_kept_record_in_an_untagged_zone() {
    let bed = Bed::with(
        "az.group('app', env); az.record(az.zone('app', 'corp.test'), 'www', 'A', '192.0.2.1', metadata={'teardown-keep': 'true'})",
    );
    bed.destroy_tagged(&["--allow", "azure.delete-group-contents"]);
    assert_left(&bed, &["www"]);
}

#[test]
fn a_kept_database_that_the_index_does_not_show_yet_holds_its_server() {
    let bed = Bed::with("az.group('app'); az.database('app', 'db', 'old', env)");
    bed.server.control("config", &json!({ "lag": 600 }));
    bed.build("az.put('app', 'Microsoft.Sql/servers/databases', 'db/new', kept)");
    bed.destroy_tagged(&["--data", "delete"]);
    assert_left(&bed, &["new"]);
}

#[test]
fn with_its_data_kept_a_cluster_loses_the_rest_and_every_role() {
    let bed = Bed::with_cluster(&[]);
    bed.destroy(&["--data", "keep"]).exits(0);
    let left = bed.left();
    assert!(
        ["role-assignment", "demo-x7k2p-master-0", "api.demo"]
            .iter()
            .all(|it| !left.contains(&it.to_string())),
        "{left:?}"
    );
    assert_left(&bed, &["demo-x7k2p-master-0_osdisk"]);
}

#[test]
fn a_cluster_that_is_named_by_its_tag_keeps_the_proof_of_what_the_caller_cannot_see() {
    let bed = Bed::with_cluster(&[]);
    let by_tag = [
        "destroy",
        "--yes",
        "--azure-subscription",
        SUBSCRIPTION,
        "--tag",
        "kubernetes.io_cluster.demo-x7k2p=owned",
    ];
    only_in(&bed, &["demo-x7k2p-rg"]);
    bed.teardown(&by_tag).run().exits(5);
    bed.server.control("rights", &json!(null));
    bed.teardown(&by_tag).run().exits(0);
    bed.assert_at_baseline();
}

#[test]
fn a_strangers_storage_account_holds_the_vault_that_encrypts_it() {
    let bed = Bed::with(
        "az.group('app'); az.put('app', 'Microsoft.KeyVault/vaults', 'keys', env)\n\
         az.put('app', 'Microsoft.Storage/storageAccounts', 'files', properties={'encryption': {'keyvaultproperties': {'keyvaulturi': 'https://keys.vault.azure.net'}}})",
    );
    bed.destroy_tagged(&["--data", "delete"])
        .exits(3)
        .says("files");
    assert!(bed.mutations().is_empty());
}

#[test]
fn our_record_in_anothers_private_zone_goes_before_the_link_that_leads_to_it() {
    let bed = Bed::with(
        "az.group('app'); hub = az.private_zone('app', 'hub.test', {'env': 'shared'})\n\
         az.zone_link(hub, 'link', az.network('app', 'net', env), env); az.record(hub, 'shop', 'A', '10.0.0.4', metadata=env)",
    );
    let denial =
        json!({ "action": "DELETE */recordsets", "error": "AuthorizationFailed", "status": 403 });
    bed.server.faults(&json!([denial]));
    bed.destroy_tagged(&[]).exits(3);
    bed.server.faults(&json!([]));
    bed.destroy_tagged(&[]).exits(0);
    assert_eq!(bed.left(), ["@", "app", "hub.test"]);
}
