//! An ordinary application of every native kind, beside its twin.

use std::collections::BTreeSet;

use serde_json::json;

use super::{BY_TAG, DELETE_DATA};
use crate::{
    account::{ACCOUNT, Account, text},
    permissions::{actions_in, calls, policy},
    support::repository,
};

#[test]
fn it_goes_whole_under_the_published_policies_with_no_refusal_and_its_twin_is_unchanged() {
    let account = Account::with_application();
    let built = account.kinds_left();
    assert!(built.len() >= 55, "{built:?}");
    let rights = |names: [&str; 2]| json!({ ACCOUNT: BTreeSet::from_iter(names.into_iter().flat_map(policy)) });

    account.enforce(&rights([
        "plan-policy.json",
        "environment-plan-policy.json",
    ]));
    let plan = account.plan_tagged(&DELETE_DATA).exits(0);
    assert_eq!(account.mutations(), [""; 0]);
    assert!(calls(&plan).count() > 60);

    account.enforce(&rights([
        "destroy-policy.json",
        "environment-destroy-policy.json",
    ]));
    let run = account.destroy_tagged(&DELETE_DATA).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
    assert_eq!(account.server.total("denials"), 0);
    let deleted = run
        .resources()
        .iter()
        .filter(|it| it["outcome"] == "deleted");
    let kinds: BTreeSet<&str> = deleted.map(|it| text(&it["kind"])).collect();
    assert!(kinds.len() >= 50, "{kinds:?}");
}

#[test]
fn the_policies_for_environments_have_the_actions_in_the_code_and_no_other() {
    let mut in_code = BTreeSet::new();
    actions_in(
        &repository().join("teardown-aws/src/environments"),
        &mut in_code,
    );
    let is_a_read = |action: &&String| {
        [":Describe", ":Get", ":List"]
            .iter()
            .any(|it| action.contains(it))
    };
    let mut reads: BTreeSet<String> = in_code.iter().filter(is_a_read).cloned().collect();
    reads.insert("sts:GetCallerIdentity".into());
    in_code.insert("sts:GetCallerIdentity".into());
    assert_eq!(policy("environment-destroy-policy.json"), in_code);
    assert_eq!(policy("environment-plan-policy.json"), reads);
}

#[test]
fn without_a_word_on_data_the_stores_are_held_whole_and_a_second_run_ends_the_job() {
    let account = Account::with_application();
    let state = account.dir("state");
    let destroy = |flags| {
        account
            .on_target("destroy", &BY_TAG, flags)
            .env("XDG_STATE_HOME", &state)
            .run()
    };
    let before = account.leftovers();
    destroy(&[]).exits(3).says("--data delete");
    account.assert_no_refusals();
    let left = account.leftovers();
    let stores = [
        "rds:",
        "elasticache:",
        "dynamodb:",
        "kms:",
        "logs:",
        "ecr:",
        "secretsmanager:",
        "ssm:",
    ];
    for name in before
        .keys()
        .filter(|name| stores.iter().any(|it| name.starts_with(it)))
    {
        assert!(left.contains_key(name), "{name} has gone");
    }
    for kind in [
        "eks:",
        "ecs:",
        "lambda:",
        "elbv2:",
        "acm:",
        "cloudwatch:",
        "ec2:instance",
    ] {
        assert!(
            !left.keys().any(|it| it.starts_with(kind)),
            "{kind} is left: {:?}",
            left.keys()
        );
    }
    // Another machine has no journal.
    account.destroy_tagged(&DELETE_DATA).exits(0);
    account.assert_at_baseline();
}

#[test]
fn ten_seeded_runs_through_faults_and_lost_replies_end_with_the_right_inventory() {
    for seed in 0..10 {
        let account = Account::with_application();
        account.server.faults(&json!([
            { "action": "*", "error": "Throttling", "status": 400, "probability": 0.1, "seed": seed },
            { "action": "*", "error": "InternalError", "status": 500, "probability": 0.112, "seed": seed + 100 },
            { "action": "*", "drop": true, "probability": 0.063, "seed": seed + 200 },
            { "stale-tags": true },
        ]));
        account.destroy_tagged(&DELETE_DATA).exits(0);
        assert!(
            account.server.total("faults") * 5 > account.server.total("calls"),
            "the faults did not fire"
        );
        account.assert_at_baseline();
    }
}

#[test]
fn a_kept_function_keeps_what_it_runs_on() {
    let account = Account::with(
        "settings = {'KMSKeyArn': key(env, 'api')}\n\
         function(kept, 'api', role(env, 'api'), **settings)\n\
         log_group(env, '/aws/lambda/api')\n\
         function(env, 'job', role(env, 'job'))",
    );
    account.destroy_tagged(&DELETE_DATA).exits(0);
    assert_eq!(
        account.left(),
        [
            "iam:role api",
            "kms:alias alias/api",
            "kms:key",
            "lambda:function api",
            "logs:log-group /aws/lambda/api",
        ]
    );
}

#[test]
fn among_many_functions_ours_is_found_and_a_strangers_holds_our_role() {
    let account = Account::with(
        "theirs = role(nobody, 'theirs')\n\
         for n in range(55): function(nobody, f'f{n}', theirs)\n\
         function(nobody, 'borrower', role(env, 'lent'))\n\
         function(env, 'ours', theirs)",
    );
    account.plan_tagged(&[]).exits(3);
    assert_eq!(account.server.stats()["calls"]["lambda:ListTags"], 2);
    account
        .destroy_tagged(&["--remove-blockers"])
        .exits(3)
        .says("borrower");
    let left = account.left();
    assert!(
        left.contains(&"iam:role lent".into()) && !left.contains(&"lambda:function ours".into())
    );
    assert_eq!(left.len(), 58);
}

#[test]
fn a_strangers_database_is_named_at_once_for_the_network_that_it_holds() {
    let account = Account::with(
        "net = network(env, 'net')\n\
         db_subnet_group(nobody, 'theirs', net)\n\
         db_instance(nobody, 'theirs', DBSubnetGroupName='theirs', VpcSecurityGroupIds=[net.group])",
    );
    account
        .destroy_tagged(&["--data", "delete", "--remove-blockers"])
        .exits(3)
        .says("rds:db");
    account.assert_no_refusals();
    assert!(account.left().contains(&"rds:db theirs".into()));
}

#[test]
fn composite_alarms_that_name_each_other_go() {
    let account = Account::with(
        "alarm(env, 'cpu')\n\
         composite_alarm(env, 'a', 'cpu')\n\
         composite_alarm(env, 'b', 'a')\n\
         composite_alarm(env, 'a', 'b')",
    );
    account.destroy_tagged(&[]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}
