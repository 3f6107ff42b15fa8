//! A stack's members go through it, and stay while it stays.

use serde_json::json;

use super::DELETE_DATA;
use crate::{
    account::{ACCOUNT, Account},
    permissions::policy,
};

const LEDGER: &str = "ledger = member('S3::Bucket', DeletionPolicy='Retain', Properties={'BucketName': 'ledger'})\n\
    jobs = member('SQS::Queue', Properties={'QueueName': 'jobs'})\n\
    worker = member('IAM::Role', DeletionPolicy='Retain', Properties={'RoleName': 'worker', 'AssumeRolePolicyDocument': json.loads(policy(Action='sts:AssumeRole', Principal={'Service': 'ec2.amazonaws.com'}))})\n";

#[test]
fn a_protected_stack_keeps_its_members_and_what_it_retains_outlives_it_and_every_later_run() {
    let account = Account::with(&format!(
        "{LEDGER}stack(env, 'app', {{'Ledger': ledger, 'Jobs': jobs, 'Worker': worker}}, EnableTerminationProtection=True)"
    ));
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("termination protection is on");
    assert_eq!(account.mutations(), [""; 0]);

    account
        .destroy_tagged(&["--allow", "aws.disable-protection"])
        .exits(0)
        .says("the stack app retains it");
    assert_eq!(
        account.mutations(),
        [
            "cloudformation:UpdateTerminationProtection",
            "cloudformation:DeleteStack"
        ]
    );
    account.destroy_tagged(&DELETE_DATA).exits(0);
    assert_eq!(account.left(), ["iam:role worker", "s3:bucket ledger"]);

    account
        .destroy_tagged(&["--allow", "aws.delete-retained"])
        .exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_named_stack_goes_with_its_untagged_members_and_nested_stacks_and_no_other() {
    let mut account = Account::with(&format!(
        "bucket(nobody, 'templates'); nested(nobody, 'templates', 'inner', {{'Topic': member('SNS::Topic')}})\n\
         {LEDGER}stack(nobody, 'app-2', {{'Jobs': jobs}})"
    ));
    account.baseline = account.inventory();
    account.build(&format!(
        "{LEDGER}vpc = member('EC2::VPC', Properties={{'CidrBlock': '10.0.0.0/16'}})\n\
         subnet = member('EC2::Subnet', Properties={{'VpcId': {{'Ref': 'Vpc'}}, 'CidrBlock': '10.0.0.0/24'}})\n\
         inner = member('CloudFormation::Stack', Properties={{'TemplateURL': aws.endpoint + '/templates/inner'}})\n\
         bus = member('Events::EventBus', Properties={{'Name': 'bus'}})\n\
         stack(nobody, 'app', {{'Ledger': ledger, 'Vpc': vpc, 'Subnet': subnet, 'Inner': inner, 'Bus': bus}})"
    ));
    account.server.faults(&json!([{ "stale-tags": true }]));
    account
        .destroy_named("--stack", "app", &[])
        .exits(0)
        .says("the stack app retains it");
    assert_eq!(account.mutations(), ["cloudformation:DeleteStack"]);
    account
        .destroy_named("--stack", "app", &[])
        .exits(0)
        .says("there is no cloudformation:stack named app");
    assert_eq!(account.left(), ["s3:bucket ledger"]);
}

#[test]
fn our_member_of_a_strangers_stack_is_held_until_the_remedy_is_allowed() {
    let account = Account::with(&format!(
        "{LEDGER}del worker['DeletionPolicy']\n\
         stack(nobody, 'platform', {{'Worker': worker, 'Jobs': jobs}})\n\
         aws.iam.tag_role(RoleName='worker', Tags=tag_list(env.tags))"
    ));
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("aws.delete-managed")
        .says("stack/platform/");
    assert_eq!(account.mutations(), [""; 0]);
    account
        .destroy_tagged(&["--allow", "aws.delete-managed"])
        .exits(0);
    assert_eq!(
        account.left(),
        ["cloudformation:stack platform", "sqs:queue jobs"]
    );
}

#[test]
fn a_stack_is_held_like_a_store_in_it_whether_or_not_we_know_its_kind() {
    let account = Account::with(
        "stack(env, 'secret', {'Password': member('SecretsManager::Secret'), 'Jobs': member('SQS::Queue')})\n\
         stack(env, 'stream', {'Clicks': member('Kinesis::Stream', Properties={'ShardCount': 1}), 'News': member('SNS::Topic')})",
    );
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("no recovery window")
        .says("holds data in Clicks");
    account.destroy_tagged(&["--data", "keep"]).exits(0);
    account.destroy_tagged(&["--data", "snapshot"]).exits(3);
    assert_eq!(account.mutations(), [""; 0]);
    account.destroy_tagged(&DELETE_DATA).exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_keep_mark_on_any_member_keeps_the_stack() {
    let account = Account::with(
        "stack(nobody, 'bus', {'Bus': member('Events::EventBus', Properties={'Name': 'bus'})})\n\
         aws.events.tag_resource(ResourceARN=env.arn('events', 'event-bus/bus'), Tags=tag_list({'teardown-keep': 'true'}))\n\
         stack(nobody, 'queue', {'Jobs': member('SQS::Queue', Properties={'QueueName': 'jobs'})})",
    );
    account
        .destroy_named("--stack", "bus", &[])
        .exits(3)
        .says("teardown-keep");
    account
        .destroy_named("--stack", "queue", &["--keep", "queue/jobs"])
        .exits(3);
    account.deny(&["sqs:*"]);
    account.destroy_named("--stack", "queue", &[]).exits(5);
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_full_bucket_is_emptied_only_once_its_stack_has_failed_on_it() {
    let account = Account::with(
        "stack(env, 'site', {'Pages': member('S3::Bucket', Properties={'BucketName': 'pages'})})\n\
         aws.s3.put_object(Bucket='pages', Key='index.html', Body=b'x')",
    );
    account.destroy_tagged(&[]).exits(0);
    account.assert_at_baseline();
    assert_eq!(
        account.mutations(),
        [
            "cloudformation:DeleteStack",
            "s3:DeleteObjects",
            "cloudformation:DeleteStack"
        ]
    );
}

#[test]
fn a_failed_deletion_names_the_member_and_the_cause() {
    let account = Account::with("stack(env, 'app', {'Jobs': member('SQS::Queue')})");
    let mut rights = Vec::from_iter(
        ["destroy-policy.json", "environment-destroy-policy.json"]
            .into_iter()
            .flat_map(policy),
    );
    rights.retain(|it| it != "sqs:DeleteQueue");
    account.enforce(&json!({ ACCOUNT: rights }));
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("its deletion failed on Jobs (AWS::SQS::Queue")
        .says("sqs:DeleteQueue");
    assert_eq!(account.kinds_left(), ["cloudformation:stack", "sqs:queue"]);
}

#[test]
fn importers_go_first_and_the_stacks_role_last_and_a_strangers_import_holds() {
    let account = Account::with(
        "out = {'Q': {'Value': {'Ref': 'Jobs'}, 'Export': {'Name': 'jobs'}}}\n\
         stack(env, 'base', {'Resources': {'Jobs': member('SQS::Queue')}, 'Outputs': out}, RoleARN=role(env, 'deploy', 'cloudformation'))\n\
         user = {'Resources': {'News': member('SNS::Topic', Properties={'DisplayName': {'Fn::ImportValue': 'jobs'}})}}\n\
         stack(env, 'ours', user); stack(nobody, 'theirs', user)",
    );
    account.destroy_tagged(&[]).exits(3).says("theirs");
    assert_eq!(account.mutations(), ["cloudformation:DeleteStack"]);
    account.destroy_named("--stack", "theirs", &[]).exits(0);
    account.destroy_tagged(&[]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn stacks_that_may_not_be_read_are_a_warning_and_ones_that_fail_to_be_hold_everything() {
    let account = Account::with(
        "tags = {'Properties': {'Tags': tag_list(env.tags)}}\n\
         stack(nobody, 'app', {'Jobs': member('SQS::Queue', **tags), 'News': member('SNS::Topic', **tags)})",
    );
    account.server.faults(
        &json!([{ "action": "DescribeStacks", "error": "InternalFailure", "status": 500 }]),
    );
    account.destroy_tagged(&[]).exits(5);
    assert_eq!(account.mutations(), [""; 0]);
    account.deny(&["cloudformation:*"]);
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("could not be read and may still manage it");
    assert_eq!(account.kinds_left(), ["cloudformation:stack", "sns:topic"]);
}

#[test]
fn a_retained_bucket_is_not_mistaken_for_its_policy() {
    let account = Account::with(&format!(
        "{LEDGER}access = member('S3::BucketPolicy', Properties={{'Bucket': 'ledger'}})\n\
         stack(env, 'app', {{'Access': access, 'Ledger': ledger}})"
    ));
    account
        .destroy_tagged(&[])
        .exits(0)
        .says("the stack app retains it");
    assert_eq!(account.left(), ["s3:bucket ledger"]);
}

#[test]
fn a_held_log_group_holds_a_named_stack_since_no_later_run_would_find_it() {
    let account = Account::with(
        "net = network(nobody, 'net')\n\
         shop = {'Name': 'shop', 'RoleArn': role(nobody, 'eks', 'eks'), 'ResourcesVpcConfig': {'SubnetIds': net.private}}\n\
         stack(nobody, 'app', {'Shop': member('EKS::Cluster', Properties=shop)})\n\
         log_group(nobody, '/aws/eks/shop/cluster')",
    );
    let has_logs = || account.left().iter().any(|it| it.starts_with("logs:"));
    account.destroy_named("--stack", "app", &[]).exits(3);
    assert!(has_logs());
    account
        .destroy_named("--stack", "app", &["--data", "delete"])
        .exits(0);
    assert!(!has_logs());
}
