//! Cost follows the cluster, not the account.

use serde_json::json;

use crate::account::{Account, ID};

#[test]
fn two_thousand_unrelated_identities_cost_at_most_sixty_calls() {
    let account = Account::with_cluster();
    // Instant deletes, so that no poll blurs the count.
    account.time_scale(0.0);
    account.destroy(&[]).exits(0);
    let alone = account.server.total("calls");

    account.install(ID, &[]);
    account.scenario(&["many-identities"]);
    account.server.reset_stats();
    account.destroy(&[]).exits(0);
    let crowded = account.server.total("calls");
    println!("{alone} calls alone, {crowded} beside 2,000 identities");
    assert!(
        crowded <= alone + 60,
        "{alone} calls alone, {crowded} crowded"
    );
    let count = |call, key| {
        format!(
            "print(sum(len(page['{key}']) for page in aws.iam.get_paginator('{call}').paginate()))"
        )
    };
    assert_eq!(
        account.boto(&format!(
            "{}\n{}",
            count("list_roles", "Roles"),
            count("list_users", "Users")
        )),
        "1000\n1000"
    );
}

#[test]
fn identities_are_read_one_by_one_when_the_bulk_call_is_denied() {
    let account = Account::with_cluster();
    account.scenario(&["user-with-everything"]);
    account
        .server
        .faults(&json!([{ "action": "GetAccountAuthorizationDetails", "error": "AccessDenied", "status": 403 }]));
    account.destroy(&[]).exits(0);
    assert_eq!(account.kinds_left(), ["iam:group"]);
    account.assert_only_one_user_was_refused();
}

#[test]
fn an_identity_that_a_policy_hides_is_passed_over_only_if_it_cannot_be_ours() {
    let account = Account::with_cluster();
    account.boto("from aws_fixture.account import trust\naws.iam.create_role(RoleName='hidden', AssumeRolePolicyDocument=trust())");
    let message = "not authorized, with an explicit deny in a service control policy";
    account.server.faults(&json!([
        { "action": "GetAccountAuthorizationDetails", "error": "AccessDenied", "status": 403 },
        { "action": "GetRole", "resource": "hidden", "error": "AccessDenied", "status": 403, "message": message },
    ]));
    account
        .read_only("plan", &[])
        .exits(0)
        .says("hidden is left: a policy forbids reading its tags");
    account
        .teardown(&["plan", "--aws-region", "us-east-1", "--tag", "env=ci"])
        .run()
        .exits(5)
        .says("iam:GetRole");
}

#[test]
fn a_bucket_with_five_thousand_versions_goes() {
    let account = Account::with_cluster();
    assert_eq!(account.scenario(&["big-bucket"])["versions"], 5000);
    account.boto(&format!(
        "aws.s3.put_object(Bucket='{ID}-image-registry-us-east-1', Key='odd\\x01%2B+ é', Body=b'')"
    ));
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn ten_teardowns_share_one_account_and_its_rate_limits() {
    let mut account = Account::empty("us-east-1");
    account.baseline = account.inventory();
    let ids: Vec<_> = (0..10).map(|number| format!("ci{number}-x7k2p")).collect();
    ids.iter()
        .for_each(|id| account.install(id, &["--workers", "0"]));
    account.scenario(&["many-identities"]);
    account.server.faults(&json!([
        { "action": "iam:*", "burst": 10, "refill": 10 },
        { "action": "route53:*", "burst": 5, "refill": 5 },
    ]));
    let start = |id: &String| {
        account
            .teardown(&[
                "destroy",
                "cluster",
                "--call-timeout",
                "2m",
                "--dir",
                &account.dir(id),
            ])
            .start()
    };
    let runs: Vec<_> = ids.iter().map(start).collect();
    for run in runs {
        let run = run.finish().exits(0);
        assert!(
            run.resources()
                .iter()
                .all(|entry| entry["outcome"] == "deleted"),
            "{run}"
        );
    }
    assert!(account.server.total("faults") > 0, "nothing was throttled");
    account.boto(
        "for page in aws.iam.get_paginator('list_roles').paginate():\n  assert not [it for it in page['Roles'] if 'x7k2p' in it['RoleName']]\n\
         for page in aws.iam.get_paginator('list_users').paginate():\n  assert not [it for it in page['Users'] if 'x7k2p' in it['UserName']]\n\
         assert [it['IsDefault'] for it in aws.ec2.describe_vpcs()['Vpcs']] == [True]\n\
         assert not aws.s3.list_buckets()['Buckets']\n\
         assert len(aws.route53.list_hosted_zones()['HostedZones']) == 1",
    );
}
