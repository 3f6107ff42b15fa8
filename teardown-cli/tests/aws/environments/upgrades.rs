//! What worked with version 0.1 does no more, and needs no more, than it did.

use std::fs;

use serde_json::{Value, json};

use super::{BY_TAG, DELETE_DATA};
use crate::{
    account::{ACCOUNT, Account, ID, TAG},
    permissions::{actions_allowed_by, calls},
};

fn released_rights() -> Value {
    json!({ ACCOUNT: actions_allowed_by(include_str!("../samples/destroy-policy-0.1.json")) })
}

#[test]
fn the_kinds_and_ids_that_it_reported_still_match() {
    let account = Account::with(
        "topic(env, 'news'); table(env, 'orders'); function(env, 'api', role(nobody, 'api'))\n\
         env.tags['Name'] = 'Audit trail'; log_group(env, 'audit'); alarm(env, 'cpu')",
    );
    let table = format!("dynamodb:table/arn:aws:dynamodb:us-east-1:{ACCOUNT}:table/orders");
    let rules = [
        "--skip-kind",
        "sns",
        "--skip-kind",
        "lambda:function",
        "--keep",
        &table,
        "--keep",
        "log-group/Audit trail",
    ];
    account
        .destroy_tagged(&[&rules[..], &DELETE_DATA].concat())
        .exits(0);
    assert_eq!(account.mutations(), ["cloudwatch:DeleteAlarms"]);
}

#[test]
fn a_saved_plan_that_called_a_kind_unsupported_does_not_delete_it() {
    let account = Account::with("topic(env, 'news'); queue(env, 'jobs')");
    let path = account.dir("plan.json");
    account
        .on_target("plan", &BY_TAG, &["--wait-for-blockers", "--out", &path])
        .run()
        .exits(0);
    let mut saved: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let mut resources = saved["plan"]["resources"]
        .as_array_mut()
        .unwrap()
        .iter_mut();
    let topic = resources.find(|it| it["kind"] == "sns").unwrap();
    topic["action"] = "blocked".into();
    topic["error"] = json!({ "kind": "unsupported", "message": "this kind is not supported" });
    fs::write(&path, saved.to_string()).unwrap();
    let run = account
        .teardown(&["destroy", "--yes", "--plan", &path, "--deadline", "8s"])
        .run();
    assert_ne!(run.code, 0, "{run}");
    assert_eq!(account.left(), ["sns:topic news"]);
}

#[test]
fn a_cluster_asks_a_new_service_only_on_a_sign_of_it() {
    let account = Account::with("table(other, 'theirs')");
    account.small_cluster("");
    let services = |run| {
        let old = [
            "autoscaling",
            "ec2",
            "elasticfilesystem",
            "elasticloadbalancing",
            "events",
            "iam",
            "route53",
            "s3",
            "sqs",
            "sts",
            "tag",
        ];
        let mut services: Vec<String> = calls(&run)
            .map(|it| it.split(':').next().unwrap().into())
            .collect();
        services.retain(|it| !old.contains(&it.as_str()));
        services.dedup();
        services
    };
    let by_mark = || {
        account
            .teardown(&["plan", "--aws-region", "us-east-1", "--tag", TAG])
            .run()
    };
    assert_eq!(services(account.read_only("plan", &[]).exits(0)), [""; 0]);
    assert_eq!(services(by_mark().exits(0)), [""; 0]);

    account.build(&format!(
        "env.tags = {{'kubernetes.io/cluster/{ID}': 'owned'}}; table(env, 'ours')"
    ));
    assert_eq!(
        services(account.read_only("plan", &[]).exits(3)),
        ["dynamodb"]
    );
    account.enforce(&released_rights());
    account.destroy(&[]).exits(5).says("dynamodb:ListTables");
    assert_eq!(account.kinds_left(), ["dynamodb:table"]);
    account.destroy(&["--skip-kind", "dynamodb:table"]).exits(0);
}

#[test]
fn under_its_policy_an_environment_goes_with_a_warning() {
    let account = Account::with("network(env, 'net'); role(env, 'api'); queue(env, 'jobs')");
    account.enforce(&released_rights());
    account
        .destroy_tagged(&[])
        .exits(0)
        .says("these kinds were not searched");
    account.assert_at_baseline();
}

#[test]
fn the_preflight_asks_about_the_new_kinds() {
    let account = Account::with("topic(env, 'news'); queue(env, 'jobs')");
    let allowed = ["*:Describe*", "*:Get*", "*:List*", "iam:Simulate*", "sqs:*"];
    account.enforce(&json!({ ACCOUNT: allowed }));
    account
        .destroy_tagged(&["--preflight"])
        .exits(3)
        .says("sns:DeleteTopic");
    assert_eq!(account.mutations(), [""; 0]);
}
