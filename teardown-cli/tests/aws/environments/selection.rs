//! `--any-tag`, `--aws-region all` and `--aws-role`.

use std::fs;

use super::BY_TAG;
use crate::account::{ACCOUNT, Account, ID};

const ROLE: &str = "arn:aws:iam::210987654321:role/janitor";
const TOPICS: &str = "for name, tags in {'a': {'env': 'pr-1'}, 'b': {'Env': 'pr-1', 'team': 'shop'}, 'c': {'env': 'pr-12', 'team': 'shop'}}.items():\n\
    \x20   aws.sns.create_topic(Name=name, Tags=tag_list(tags))";

#[test]
fn one_of_the_any_tags_must_match_and_every_tag() {
    let account = Account::with(TOPICS);
    let any = [
        "--aws-region",
        "us-east-1",
        "--any-tag",
        "env=pr-1",
        "--any-tag",
        "Env=pr-1",
    ];
    account
        .on_target("destroy", &any, &["--tag", "team=shop"])
        .run()
        .exits(0);
    assert_eq!(account.left(), ["sns:topic a", "sns:topic c"]);
    account.on_target("destroy", &any, &[]).run().exits(0);
    assert_eq!(account.left(), ["sns:topic c"]);
}

#[test]
fn a_config_and_a_saved_plan_carry_the_new_flags() {
    let account = Account::with(TOPICS);
    let (config, plan) = (account.dir("teardown.toml"), account.dir("plan.json"));
    fs::write(
        &config,
        "[aws]\nregions = 'us-east-1'\nany-tags = { env = ['pr-1', 'pr-12'] }\n",
    )
    .unwrap();
    account
        .on_target("plan", &["--config", &config], &["--out", &plan])
        .run()
        .exits(0);
    account
        .on_target("destroy", &["--plan", &plan], &[])
        .run()
        .exits(0);
    assert_eq!(account.left(), ["sns:topic b"]);
}

#[test]
fn selectors_that_cannot_be_meant_are_refused_before_any_call() {
    let account = Account::with("");
    for (flags, cause) in [
        (&[][..], "--stack"),
        (&["--stack", "app", "--tag", "a=b"], "cannot be used with"),
        (&["--stack", "app*"], "expected a name"),
        (&["--eks-cluster", " "], "expected a name"),
        (&["--tag", "a=b", "--any-tag", "a=c"], "two values"),
        (
            &["--tag", "a=b", "--aws-role", "janitor"],
            "not the ARN of a role",
        ),
    ] {
        account
            .on_target("plan", &["--aws-region", "us-east-1"], flags)
            .run()
            .exits(2)
            .logs(cause);
    }
    assert_eq!(account.server.total("calls"), 0);
}

#[test]
fn all_regions_are_the_enabled_ones() {
    let account = Account::with(
        "topic(env, 'near'); topic(Env(Aws(aws.endpoint, 'ap-south-1'), 'pr-123'), 'far')",
    );
    let run = account
        .on_target(
            "destroy",
            &["--aws-region", "all", "--tag", "env=pr-123"],
            &[],
        )
        .run()
        .exits(0);
    assert_eq!(run.resources().len(), 2);
    account.assert_at_baseline();
    assert_eq!(
        account.build("print(Aws(aws.endpoint, 'ap-south-1').sns.list_topics()['Topics'])"),
        "[]"
    );
}

#[test]
fn a_role_is_assumed_for_tags_for_a_saved_plan_and_for_a_cluster() {
    let account = Account::with(&format!(
        "topic(env, 'home'); topic(Env(aws.assume('{ROLE}'), 'pr-123'), 'away')"
    ));
    let plan = account.dir("plan.json");
    account
        .on_target("plan", &BY_TAG, &["--aws-role", ROLE, "--out", &plan])
        .run()
        .exits(0)
        .says("210987654321");
    account
        .on_target("destroy", &["--plan", &plan], &[])
        .run()
        .exits(0);
    assert_eq!(
        account.build(&format!(
            "print(aws.assume('{ROLE}').sns.list_topics()['Topics'])"
        )),
        "[]"
    );
    assert_eq!(account.left(), ["sns:topic home"]);

    account.small_cluster("");
    account
        .destroy(&["--aws-role", ROLE])
        .exits(0)
        .says("210987654321");
    let config = account.dir("teardown.toml");
    fs::write(
        &config,
        format!("[cluster]\ndir = '{ID}'\naws-role = '{ROLE}'\n"),
    )
    .unwrap();
    account
        .on_target("destroy", &["--config", &config], &[])
        .run()
        .exits(0)
        .says("210987654321");
    assert!(account.kinds_left().contains(&"ec2:vpc".into()));
}

#[test]
fn a_sweep_by_tag_takes_stacks_and_considers_only_owners_with_one_of_the_any_tags() {
    let account = Account::with(
        "env.tags['kind'] = 'preview'\n\
         stack(env, 'preview', {'News': member('SNS::Topic')}); stack(other, 'demo', {'Jobs': member('SQS::Queue')})",
    );
    let sweep = [
        "sweep",
        "--aws-region",
        "us-east-1",
        "--account",
        ACCOUNT,
        "--owner-tag",
        "env",
        "--include",
        "pr-*",
        "--older-than",
        "0s",
        "--yes",
    ];
    account
        .teardown(&sweep)
        .args(["--any-tag", "kind=preview"])
        .run()
        .exits(0)
        .says("none of the given tags");
    assert_eq!(account.kinds_left(), ["cloudformation:stack", "sqs:queue"]);
}

#[test]
fn a_held_log_group_is_given_the_tag_of_its_own_environment() {
    let account = Account::with(
        "function(other, 'worker', role(nobody, 'worker')); log_group(nobody, '/aws/lambda/worker')",
    );
    let either = [
        "--aws-region",
        "us-east-1",
        "--any-tag",
        "env=pr-123",
        "--any-tag",
        "env=pr-1234",
    ];
    account.on_target("destroy", &either, &[]).run().exits(3);
    let left = account.leftovers();
    let group = left
        .values()
        .find(|it| it["kind"] == "logs:log-group")
        .unwrap();
    assert_eq!(group["tags"], serde_json::json!({ "env": "pr-1234" }));
}
