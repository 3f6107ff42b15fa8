//! Whatever has a tag, of any type.

use serde_json::json;

use crate::{
    bed::{BY_TAG, Bed, SUBSCRIPTION},
    support::wait_until,
};

#[test]
fn in_a_group_that_is_not_ours_a_machine_goes_with_what_it_takes_along() {
    let bed = Bed::with(
        "az.group('team'); subnet = az.network('team', 'net', {'Env': 'pr-1'}) + '/subnets/default'\n\
         az.vm('team', 'web', subnet, env, delete_option='Delete')\n\
         az.disk('team', 'twin', {'env': 'pr-10'})",
    );
    bed.destroy_tagged(&[]).exits(0);
    assert_eq!(bed.left(), ["team", "twin"]);
    bed.assert_no_refusals();
}

#[test]
fn a_store_and_a_type_that_we_do_not_know_wait_for_the_word_on_data() {
    let bed = Bed::with(
        "az.group('app', env); az.database('app', 'db', 'orders', env); az.put('app', 'Acme.Widgets/things', 'one', env); az.public_ip('app', 'ip', env)",
    );
    bed.destroy_tagged(&[]).exits(3).says("--data");
    assert_eq!(bed.left(), ["app", "db", "one", "orders"]);
    bed.destroy_tagged(&["--data", "keep"]).exits(0);
    bed.destroy_tagged(&[
        "--data",
        "delete",
        "--skip-kind",
        "resources:resourcegroups",
    ])
    .exits(0);
    assert_eq!(bed.left(), ["app"]);
    bed.assert_no_refusals();
}

#[test]
fn what_is_kept_or_foreign_holds_its_group_and_what_it_needs_despite_the_remedy() {
    let bed = Bed::with(
        "az.group('app', env); subnet = az.network('app', 'net', env) + '/subnets/default'\n\
         az.vm('app', 'pet', subnet, kept); az.disk('app', 'theirs', {'env': 'prod'})",
    );
    bed.destroy_tagged(&["--allow", "azure.delete-group-contents"]);
    assert_eq!(
        bed.left(),
        [
            "app",
            "default",
            "net",
            "pet",
            "pet-nic",
            "pet_osdisk",
            "theirs"
        ]
    );
    bed.assert_no_refusals();
}

#[test]
fn a_managed_group_goes_through_its_manager_and_stays_while_that_does() {
    let bed = Bed::with(
        "az.group('team'); az.aks('team', 'shop', env); az.deny_assignment(az.id('MC_team_shop_eastus'))",
    );
    bed.destroy_tagged(&["--keep", "containerservice:managedclusters/shop"])
        .exits(0);
    assert!(bed.mutations().is_empty());
    bed.destroy_tagged(&[]).exits(0);
    assert_eq!(bed.left(), ["team"]);
    assert_eq!(bed.mutations().len(), 1);
}

#[test]
fn a_lock_or_deny_assignment_is_found_before_anything_is_refused() {
    let bed = Bed::with(
        "az.group('app', env); az.lock(az.disk('app', 'locked', env)); az.disk('app', 'free', env)\n\
         az.deny_assignment(az.group('stack', env)); az.disk('stack', 'denied', env)",
    );
    bed.destroy_tagged(&[])
        .exits(3)
        .says("az lock delete")
        .says("deny assignment");
    let left = bed.left();
    assert!(
        !left.contains(&"free".into()) && left.contains(&"denied".into()),
        "{left:?}"
    );
    bed.assert_no_refusals();
}

#[test]
fn a_strangers_interface_in_another_group_holds_our_network_and_no_more() {
    let bed = Bed::with(
        "az.group('app', env); az.group('team'); az.disk('app', 'data', env)\n\
         az.nic('team', 'guest', az.network('app', 'net', env) + '/subnets/default')",
    );
    bed.destroy_tagged(&[]).exits(3).says("guest");
    assert_eq!(bed.left(), ["app", "default", "guest", "net", "team"]);
    bed.assert_no_refusals();
}

#[test]
fn what_is_put_in_the_group_after_the_listing_is_seen_before_its_delete() {
    let bed = Bed::with("az.group('app', env); az.disk('app', 'data', env)");
    let last_look = json!({ "action": "GET Microsoft.Resources/resources", "resource": "resourcegroups/app/", "hang": 8, "times": 1 });
    bed.server.faults(&json!([last_look]));
    let running = bed
        .teardown(&["destroy", "--yes", "--deadline", "1m"])
        .args(BY_TAG)
        .start();
    wait_until("the last look", || bed.server.total("faults") > 0);
    bed.build("az.storage_account('app', 'newcomer')");
    running.finish().exits(3).says("newcomer");
    assert!(bed.left().contains(&"newcomer".into()));
}

#[test]
fn the_config_file_names_the_same_target() {
    let bed = Bed::with("az.group('app', env)");
    let path = bed.dir.path().join("teardown.toml");
    std::fs::write(
        &path,
        format!("[azure]\nsubscription = \"{SUBSCRIPTION}\"\ntags = {{ env = \"pr-1\" }}\n"),
    )
    .unwrap();
    bed.teardown(&["destroy", "--yes", "--config"])
        .args([path])
        .run()
        .exits(0);
    bed.assert_at_baseline();
}
