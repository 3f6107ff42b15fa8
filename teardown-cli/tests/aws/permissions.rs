//! The published IAM policies are exactly what the code calls.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};

use crate::{
    account::{ACCOUNT, Account, TAG, text},
    support::{Run, repository},
};

/// It needs no permission.
const FREE: &str = "sts:GetCallerIdentity";

pub(crate) fn policy(name: &str) -> BTreeSet<String> {
    actions_allowed_by(&fs::read_to_string(repository().join("docs/aws").join(name)).unwrap())
}

pub(crate) fn actions_allowed_by(document: &str) -> BTreeSet<String> {
    let document: Value = serde_json::from_str(document).unwrap();
    let statements = document["Statement"].as_array().unwrap().iter();
    statements
        .flat_map(|it| it["Action"].as_array().unwrap())
        .map(|action| text(action).into())
        .chain([FREE.into()])
        .collect()
}

/// Every call names its action in a string, such as "ec2:DeleteVpc"; kinds are in lower case.
pub(crate) fn actions_in(path: &Path, found: &mut BTreeSet<String>) {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .for_each(|entry| actions_in(&entry.unwrap().path(), found));
    }
    let is_action = |text: &&str| {
        text.split_once(':').is_some_and(|(service, verb)| {
            // "aws:" begins the key of a condition.
            !["", "aws"].contains(&service)
                && service
                    .bytes()
                    .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
                && verb.starts_with(char::is_uppercase)
                && verb.chars().all(char::is_alphanumeric)
        })
    };
    found.extend(
        fs::read_to_string(path)
            .unwrap()
            .split('"')
            .filter(is_action)
            .map(Into::into),
    );
}

pub(crate) fn calls(run: &Run) -> impl Iterator<Item = String> {
    run.report["searched"][0]["calls"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
}

#[test]
fn the_destroy_policy_has_every_action_in_the_code_and_no_other() {
    let mut in_code = BTreeSet::new();
    for part in [
        "kinds",
        "discovery",
        "preflight",
        "copies.rs",
        "provider.rs",
    ] {
        actions_in(
            &repository().join("teardown-aws/src").join(part),
            &mut in_code,
        );
    }
    assert_eq!(policy("destroy-policy.json"), in_code);
}

#[test]
fn the_plan_policy_has_every_action_that_a_plan_calls_and_no_other() {
    let account = Account::with_cluster();
    for scenario in ["every-kind", "user-with-everything", "foreign-group-rule"] {
        account.scenario(&[scenario]);
    }
    account.enforce(&json!({ ACCOUNT: policy("plan-policy.json") }));
    let by_tag = account
        .teardown(&["plan", "--aws-region", "us-east-1", "--tag", TAG])
        .run()
        .exits(3);
    let with_a_fallback = [
        "GetAccountAuthorizationDetails",
        "DescribeSnapshots",
        "ListTagsForResources",
    ];
    let denials = with_a_fallback
        .map(|action| json!({ "action": action, "error": "AccessDenied", "status": 403 }));
    account.server.faults(&json!(denials));
    let without_bulk = account.read_only("plan", &[]).exits(3);
    assert_eq!(
        policy("plan-policy.json"),
        calls(&by_tag).chain(calls(&without_bulk)).collect()
    );
    assert_eq!(account.mutations(), [""; 0]);
    assert_eq!(account.server.total("denials"), 0);
}

#[test]
fn a_cluster_needs_no_permission_for_kinds_that_it_never_has() {
    let account = Account::with_cluster();
    let denied = [
        "autoscaling:*",
        "sqs:*",
        "events:*",
        "DescribeLaunchTemplates",
        "DescribeKeyPairs",
        "*OpenID*",
        "DescribeRegions",
    ];
    account.server.faults(
        &denied
            .iter()
            .map(|action| json!({ "action": action, "error": "AccessDenied", "status": 403 }))
            .collect(),
    );
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
    assert_eq!(account.server.total("faults"), 0);
}

#[test]
fn todays_destroy_policy_and_that_of_the_first_release_are_each_enough_for_every_kind() {
    let released = actions_allowed_by(include_str!("samples/destroy-policy-0.1.json"));
    for (allowed, is_todays) in [(policy("destroy-policy.json"), true), (released, false)] {
        let account = Account::with_cluster();
        account.scenario(&["every-kind"]);
        account.scenario(&["user-with-everything"]);
        account.enforce(&json!({ ACCOUNT: allowed }));
        account.destroy(&[]).exits(0);
        assert_eq!(account.kinds_left(), ["iam:group"]);
        assert_eq!(account.server.total("denials") == 0, is_todays);
    }
}

#[test]
fn a_denied_listing_is_not_excused_where_one_of_ours_gives_the_kind_away() {
    let account = Account::blank();
    let request = account.small_cluster(
        "aws.efs.create_file_system(CreationToken='a', Tags=tag_list(it.owned))\n\
         launch = {'ImageId': PUBLIC_IMAGE}\n\
         aws.ec2.create_launch_template(LaunchTemplateName='nodes', LaunchTemplateData=launch, **specifications(it.owned, 'launch-template'))\n\
         request = aws.ec2.request_spot_instances(Type='persistent', LaunchSpecification=launch)['SpotInstanceRequests'][0]\n\
         aws.ec2.create_tags(Resources=[request['SpotInstanceRequestId']], Tags=tag_list(it.owned))\n\
         print(request['SpotInstanceRequestId'])",
    );
    let deny = |action: &str| {
        let denial = json!([{ "action": action, "error": "AccessDenied", "status": 403 }]);
        account.server.faults(&denial);
    };
    deny("DescribeAutoScalingGroups");
    account
        .read_only("plan", &[])
        .exits(5)
        .says("a group for lt-");
    deny("DescribeSpotInstanceRequests");
    account
        .read_only("plan", &[])
        .exits(0)
        .says(&request)
        .says("unless the request is persistent");
    deny("DescribeAccessPoints");
    account.destroy(&[]).exits(5);
    assert!(
        account
            .kinds_left()
            .iter()
            .any(|it| it == "efs:file-system")
    );
}

#[test]
fn a_failed_read_of_the_bootstrap_bucket_is_a_gap() {
    let account = Account::blank();
    account.small_cluster("");
    let fault = json!([{ "action": "GetBucketTagging", "error": "InternalError", "status": 500 }]);
    account.server.faults(&fault);
    account.read_only("plan", &[]).exits(5).says("s3:bucket");
}
