//! Azure hides what the caller may not read, so an empty list proves nothing by itself.

use serde_json::{Value, json};

use crate::{
    bed::{Bed, SUBSCRIPTION},
    support::Server,
};

fn grant(group: &str, actions: &[&str], but: &[&str]) -> Value {
    let scope = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}");
    json!({ "scope": scope.trim_end_matches("/resourceGroups/"), "actions": actions, "notActions": but })
}

#[test]
fn rights_on_the_clusters_own_groups_are_enough() {
    let bed = Bed::with_cluster(&[]);
    bed.server.control(
        "rights",
        &json!([
            grant("demo-x7k2p-rg", &["*"], &[]),
            grant("dns-rg", &["*"], &[])
        ]),
    );
    bed.destroy(&[]).exits(0);
    bed.assert_at_baseline();
}

#[test]
fn a_contributor_without_the_directory_ends_clean_and_names_what_it_leaves() {
    let bed = Bed::with_cluster(&[]);
    bed.server.control(
        "rights",
        &json!([grant("", &["*"], &["Microsoft.Authorization/*/Delete"])]),
    );
    bed.server.control("config", &json!({ "graph": "none" }));
    bed.destroy(&[])
        .exits(0)
        .says("Graph were not searched")
        .says("may not delete it");
    assert!(!bed.left().contains(&"demo-x7k2p-rg".into()));
}

#[test]
fn a_database_that_the_caller_cannot_see_is_not_deleted_with_the_group() {
    let bed = Bed::with_cluster(&[]);
    bed.build("az.database(rg, 'finance', 'ledger')");
    bed.server
        .control("rights", &json!([grant("", &["*"], &["Microsoft.Sql/*"])]));
    bed.destroy(&[]).exits(3).says("may not read every type");
    let left = bed.left();
    assert!(
        left.contains(&"ledger".into()) && !left.contains(&"demo-x7k2p-master-0".into()),
        "{left:?}"
    );
}

#[test]
fn a_search_by_tag_is_incomplete_without_the_right_to_read_the_whole_subscription() {
    let bed = Bed::with("az.group('app', env); az.group('hidden', env)");
    bed.server
        .control("rights", &json!([grant("app", &["*"], &[])]));
    bed.destroy_tagged(&[]).exits(5).says("Reader");
    assert_eq!(bed.left(), ["hidden"]);
    bed.destroy_tagged(&["--skip-kind", "unreadable"]).exits(0);
}

#[test]
fn a_preflight_changes_nothing_for_a_reader() {
    let bed = Bed::with_cluster(&[]);
    bed.server
        .control("rights", &json!([grant("", &["*/read"], &[])]));
    bed.destroy(&["--preflight"]).exits(3).says("/delete");
    assert!(bed.mutations().is_empty());
}

#[test]
fn a_link_to_another_host_gets_no_token() {
    let (bed, elsewhere) = (
        Bed::with("az.group('app', env)"),
        Server::start("strict_azure", &[]),
    );
    bed.server.faults(
        &json!([{ "action": "GET Microsoft.Resources/resources", "elsewhere": elsewhere.url }]),
    );
    let run = bed.destroy_tagged(&[]);
    assert!(
        run.code != 0 && run.to_string().contains("another host"),
        "{run}"
    );
    bed.server
        .faults(&json!([{ "action": "DELETE *", "elsewhere": elsewhere.url }]));
    bed.destroy_tagged(&[]).exits(0);
    bed.assert_at_baseline();
    assert_eq!(elsewhere.total("calls"), 0);
}
