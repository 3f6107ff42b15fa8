//! What stays keeps what it uses, however crowded the account is and whatever of it cannot be read.

use serde_json::json;

use super::DELETE_DATA;
use crate::account::Account;

#[test]
fn in_a_crowded_account_a_strangers_table_and_service_keep_what_they_use() {
    let account = Account::with(
        "prod = Env(aws, 'prod')\n\
         table(prod, 'orders', SSESpecification={'Enabled': True, 'SSEType': 'KMS', 'KMSMasterKeyId': key(env, 'data')})\n\
         running = task_definition(prod, 'web', {'secrets': [{'name': 'A', 'valueFrom': secret(env, 'password')[:-7]}]})\n\
         ecs_service(prod, 'web', ecs_cluster(prod, 'prod'), running, network(prod, 'net'))\n\
         for n in range(51): table(nobody, f'other{n}'); task_definition(nobody, 'old')",
    );
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("orders")
        .says("password");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_kept_function_keeps_its_image_and_what_its_variables_name_and_an_alarm_its_topics() {
    let account = Account::with(
        "repository(env, 'worker')\n\
         image = aws.ecr.describe_repositories()['repositories'][0]['repositoryUri'] + ':latest'\n\
         getattr(aws, 'lambda').create_function(FunctionName='worker', Role=role(nobody, 'worker'), PackageType='Image',\n\
           Code={'ImageUri': image}, Tags=kept.tags, Environment={'Variables': {'TABLE': table(env, 'orders')}})\n\
         alarm(kept, 'health', OKActions=[topic(env, 'recovered')])",
    );
    account.destroy_tagged(&DELETE_DATA).exits(0);
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_kept_resource_of_a_generic_kind_keeps_its_role_without_the_remedy() {
    let account = Account::with(
        "state_machine(kept, 'flow', role(env, 'flow', 'states')); topic(env, 'news')",
    );
    account.destroy_tagged(&[]).exits(0);
    assert_eq!(account.mutations(), ["sns:DeleteTopic"]);
}

#[test]
fn one_resource_of_a_strangers_that_cannot_be_read_is_a_warning_and_keeps_its_links() {
    let account = Account::with(
        "topic(nobody, 'locked'); topic(env, 'news'); log_group(env, 'ours')\n\
         log_group(nobody, 'locked', kmsKeyId=key(env, 'data'))",
    );
    let denial = |action| json!({ "action": action, "resource": "locked", "error": "AccessDenied", "status": 403 });
    account.server.faults(&json!([
        denial("sns:*"),
        denial("logs:ListTagsForResource")
    ]));
    account
        .destroy_tagged(&DELETE_DATA)
        .exits(3)
        .says("could not be read, and may be ours");
    let mut mutations = account.mutations();
    mutations.sort();
    // An alias is ordered before its key, so a key that is only blocked loses it.
    let expected = ["kms:DeleteAlias", "logs:DeleteLogGroup", "sns:DeleteTopic"];
    assert_eq!(mutations, expected);
}

#[test]
fn a_stack_that_cannot_be_read_leaves_the_others_their_say() {
    let account = Account::with(
        "stack(nobody, 'aaa-locked', {'Jobs': member('SQS::Queue')})\n\
         ledger = member('S3::Bucket', Properties={'BucketName': 'ledger', 'Tags': tag_list(env.tags)})\n\
         stack(nobody, 'prod', {'Ledger': ledger})",
    );
    account.server.faults(&json!([
        { "action": "ListStackResources", "resource": "aaa-locked", "error": "AccessDenied", "status": 403 }
    ]));
    account
        .destroy_tagged(&[])
        .exits(3)
        .says("the stack aaa-locked may manage");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn among_many_stacks_the_one_that_has_our_role_is_found() {
    let account = Account::with(
        "for n in range(51): stack(nobody, f'other{n}', {'News': member('SNS::Topic')})\n\
         trust = json.loads(policy(Action='sts:AssumeRole', Principal={'Service': 'ec2.amazonaws.com'}))\n\
         stack(nobody, 'prod', {'Worker': member('IAM::Role', Properties={'RoleName': 'worker', 'AssumeRolePolicyDocument': trust})})\n\
         aws.iam.tag_role(RoleName='worker', Tags=tag_list(env.tags))",
    );
    account.destroy_tagged(&[]).exits(3).says("stack/prod/");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_table_that_cannot_be_read_holds_our_keys_and_nothing_else() {
    let account = Account::with("key(env, 'data'); topic(env, 'news'); table(nobody, 'locked')");
    account.deny(&["dynamodb:ListTagsOfResource"]);
    account.destroy_tagged(&DELETE_DATA).exits(5);
    assert!(account.left().contains(&"kms:key".into()));
    assert!(account.mutations().contains(&"sns:DeleteTopic".into()));
}

#[test]
fn a_stack_whose_template_cannot_be_read_still_holds_its_members() {
    let account = Account::with(
        "stack(nobody, 'prod', {'Ledger': member('S3::Bucket', Properties={'BucketName': 'ledger', 'Tags': tag_list(env.tags)})})",
    );
    account.deny(&["GetTemplate"]);
    account.destroy_tagged(&[]).exits(3).says("stack/prod/");
    assert_eq!(account.mutations(), [""; 0]);
}
