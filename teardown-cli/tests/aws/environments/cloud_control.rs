//! Types that have no code of their own, on the strict server.

use serde_json::json;

use crate::account::Account;

const ALLOW: [&str; 2] = ["--allow", "aws.cloud-control"];

#[test]
fn they_are_only_named_until_the_remedy_is_allowed_and_data_needs_its_flag_too() {
    let account = Account::with(
        "state_machine(env, 'pay', role(nobody, 'theirs', 'states')); stream(env, 'clicks')\n\
         event_bus(env, 'orders'); event_bus(other, 'theirs')",
    );
    let theirs = ["events:event-bus theirs", "iam:role theirs"];
    account.server.faults(&json!([{ "stale-tags": true }]));
    account
        .destroy_tagged(&["--data", "delete"])
        .exits(3)
        .says("this kind is not supported")
        .says("aws.cloud-control");
    assert!(
        !account.server.stats()["calls"]
            .to_string()
            .contains("cloudcontrol")
    );

    let run = account
        .destroy_tagged(&ALLOW)
        .exits(3)
        .says("managed store of data");
    assert_eq!(
        account.left(),
        [&theirs[..], &["kinesis:stream clicks"]].concat()
    );
    assert!(run.report.to_string().contains("handed to Cloud Control"));
    account
        .destroy_tagged(&[&ALLOW[..], &["--data", "delete"]].concat())
        .exits(0);
    assert_eq!(account.left(), theirs);
}

#[test]
fn the_ids_in_its_properties_order_it_and_a_kept_one_keeps_them() {
    let account = Account::with(
        "state_machine(kept, 'pay', role(env, 'pay', 'states')); state_machine(env, 'job', role(env, 'job', 'states'))",
    );
    account.destroy_tagged(&ALLOW).exits(0);
    assert_eq!(account.left(), ["iam:role pay", "states:state-machine pay"]);
    assert_eq!(account.mutations()[0], "cloudcontrol:DeleteResource");
}

#[test]
fn a_type_that_cannot_be_read_is_named_and_a_failed_request_is_no_delete() {
    let account =
        Account::with("event_bus(env, 'orders'); rule(nobody, 'theirs', EventBusName='orders')");
    account.deny(&["GetResource"]);
    account
        .destroy_tagged(&ALLOW)
        .exits(3)
        .says("cloudformation:GetResource");
    account.deny(&[]);
    let run = account.destroy_tagged(&[&ALLOW[..], &["--resource-deadline", "8s"]].concat());
    assert!([3, 4].contains(&run.code), "{run}");
    run.says("cloudformation:DeleteResource");
    assert!(account.left().contains(&"events:event-bus orders".into()));
}
