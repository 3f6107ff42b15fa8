//! The plan that a person approves, and the preflight.

use serde_json::{Value, json};

use crate::{
    account::{ACCOUNT, Account, ID},
    support::repository,
};

fn destroy_policy() -> Vec<String> {
    let policy: Value = serde_json::from_slice(
        &std::fs::read(repository().join("docs/aws/destroy-policy.json")).unwrap(),
    )
    .unwrap();
    let actions = policy["Statement"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["Action"].as_array().unwrap());
    actions.map(|it| it.as_str().unwrap().into()).collect()
}

fn allow_all_but(account: &Account, missing: &[&str]) {
    let mut actions = destroy_policy();
    actions.retain(|it| !missing.contains(&it.as_str()));
    account.enforce(&json!({ ACCOUNT: actions }));
}

/// The simulator takes only a user or a role, so the run needs the key of one.
fn as_operator(account: &Account) -> String {
    account.boto("aws.iam.create_user(UserName='operator')\nprint(aws.iam.create_access_key(UserName='operator')['AccessKey']['AccessKeyId'])")
}

#[test]
fn the_clusters_plan_is_short_and_begins_with_its_data_and_what_else_it_changes() {
    let account = Account::with_cluster();
    let plan = |columns: Option<&str>| {
        let plan = account
            .teardown(&["plan", "--dir", &account.dir(ID), "--log-level", "warn"])
            .env("NO_COLOR", "1");
        let sized = |columns| format!(r#"stty cols {columns}; exec "$@""#);
        match columns {
            Some(columns) => plan
                .through(&["sh", "-c", &sized(columns), "sh"])
                .on_terminal("")
                .run(),
            None => plan.run(),
        }
    };
    for (columns, width) in [(None, 120), (Some("80"), 80), (Some("160"), 160)] {
        let run = plan(columns).exits(0);
        let lines: Vec<&str> = run.stdout.lines().collect();
        assert!(
            lines.len() <= 70 && lines.iter().all(|it| it.chars().count() <= width),
            "{run}"
        );
        let first_screen = lines[..24].join("\n");
        for text in [
            "as arn:aws:",
            "Data that will be destroyed",
            "GiB",
            "s3:bucket",
            "iam:policy",
            "detached",
        ] {
            assert!(first_screen.contains(text), "{text}: {run}");
        }
    }
    let verbose = account.read_only("plan", &["--verbose"]);
    assert!(
        verbose
            .resources()
            .iter()
            .all(|it| verbose.stdout.contains(it["id"].as_str().unwrap())),
        "{verbose}"
    );
}

#[test]
fn one_missing_permission_is_named_and_nothing_changes() {
    let account = Account::with_cluster();
    let key = as_operator(&account);
    let destroy = || {
        account
            .destroy_command(&["--preflight"])
            .env("AWS_ACCESS_KEY_ID", &key)
            .run()
    };
    let before = account.inventory();
    for action in [
        "ec2:DeleteVpc",
        "ec2:DetachInternetGateway",
        "iam:DeleteRole",
        "iam:DeleteAccessKey",
        "s3:DeleteBucket",
        "route53:DeleteHostedZone",
    ] {
        allow_all_but(&account, &[action]);
        destroy()
            .exits(3)
            .says(&format!("Allow the IAM action {action}"));
    }
    assert_eq!(account.inventory(), before);

    allow_all_but(&account, &[]);
    let run = destroy().exits(0);
    assert!(!run.stdout.contains("could not ask"), "{run}");
    assert_eq!(account.kinds_left(), ["iam:access-key", "iam:user"]);
}

#[test]
fn every_kind_can_be_asked_about_and_without_the_simulator_that_is_said() {
    let account = Account::with_cluster();
    account.scenario(&["every-kind"]);
    let key = as_operator(&account);
    let plan = || {
        account
            .teardown(&["plan", "--preflight", "--dir", &account.dir(ID)])
            .env("AWS_ACCESS_KEY_ID", &key)
            .run()
            .exits(0)
    };
    let run = plan();
    assert!(!run.stdout.contains("could not ask"), "{run}");
    allow_all_but(&account, &["iam:SimulatePrincipalPolicy"]);
    plan()
        .says("could not ask about")
        .says("iam:SimulatePrincipalPolicy is denied");
}

#[test]
fn a_server_that_ignores_dry_runs_of_deletes_is_sent_none() {
    let account = Account::with_cluster();
    let key = as_operator(&account);
    let before = account.inventory();
    account.server.control("dry-runs", &json!("reads"));
    account
        .teardown(&["plan", "--preflight", "--dir", &account.dir(ID)])
        .env("AWS_ACCESS_KEY_ID", &key)
        .run()
        .exits(0);
    assert_eq!(account.inventory(), before);
}

#[test]
fn only_the_chosen_kind_goes() {
    let account = Account::blank();
    account.small_cluster("");
    account
        .destroy(&["--only-kind", "subnets"])
        .exits(1)
        .logs("did you mean");
    account.destroy(&["--only-kind", "ec2:subnet"]).exits(0);
    let left = account.kinds_left();
    assert!(
        left.contains(&"ec2:vpc".into()) && !left.contains(&"ec2:subnet".into()),
        "{left:?}"
    );
}
