//! A service that fails, lies and lags, and a process that dies.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::{
    account::{Account, ID},
    support::{Teardown, wait_until},
};

#[test]
fn ten_seeded_runs_through_throttles_errors_lost_replies_and_a_stale_index_end_clean() {
    let mut account = Account::empty("us-east-1");
    account.baseline = account.inventory();
    for seed in 0..10 {
        account.install(ID, &[]);
        account.server.reset_stats();
        account.server.faults(&json!([
            { "action": "*", "error": "Throttling", "status": 400, "probability": 0.1, "seed": seed },
            { "action": "*", "error": "InternalError", "status": 500, "probability": 0.112, "seed": seed + 100 },
            { "action": "*", "drop": true, "probability": 0.063, "seed": seed + 200 },
            { "stale-tags": true },
        ]));
        let run = account.destroy(&[]).exits(0);
        assert_eq!(run.report["outcome"], "clean");
        assert!(
            account.server.total("faults") * 6 > account.server.total("calls"),
            "the faults did not fire"
        );
        account.assert_at_baseline();
    }
}

#[test]
fn after_a_kill_at_any_of_ten_points_the_next_run_ends_clean() {
    let mut account = Account::empty("us-east-1");
    account.baseline = account.inventory();
    // Each call takes effect, but its answer never comes: the kill falls between it and whatever would follow.
    for action in [
        "CreateTags",
        "DeregisterImage",
        "ChangeResourceRecordSets",
        "DeleteLoadBalancer",
        "TerminateInstances",
        "RemoveRoleFromInstanceProfile",
        "DeleteObjects",
        "DeleteHostedZone",
        "DetachInternetGateway",
        "DeleteVpc",
    ] {
        account.install(ID, &[]);
        account.server.reset_stats();
        account.server.faults(&json!([{ "action": action, "drop": true, "times": 1 }, { "action": action, "error": "InternalError", "status": 500 }]));
        let mut running = account.destroy_command(&[]).start();
        wait_until(action, || {
            running.has_ended() || account.server.total("faults") > 0
        });
        running.signal(Signal::KILL);
        running.finish().exits(-9);

        account.server.faults(&json!([]));
        account.destroy(&[]).exits(0);
        account.assert_at_baseline();
    }
}

#[test]
fn a_denied_listing_is_incomplete_and_holds_what_it_could_have_vetoed() {
    let account = Account::with_cluster();
    account
        .server
        .faults(&json!([{ "action": "DescribeNetworkInterfaces", "error": "UnauthorizedOperation", "status": 403 }]));
    let run = account
        .destroy(&[])
        .exits(5)
        .says("Allow the IAM action ec2:DescribeNetworkInterfaces");
    assert_eq!(run.report["outcome"], "incomplete");
    assert_eq!(account.mutations(), [""; 0]);

    account
        .server
        .faults(&json!([{ "action": "GetBucketTagging", "error": "AccessDenied", "status": 403 }]));
    account.destroy(&[]).exits(5).says("s3:GetBucketTagging");
    assert_eq!(
        account.kinds_left(),
        ["s3:bucket", "s3:delete-marker", "s3:object-version"]
    );
    account.destroy(&[]).exits(5);
}

#[test]
fn a_delete_that_is_accepted_and_then_fails_is_not_reported_as_deleted() {
    let account = Account::with_cluster();
    account
        .server
        .faults(&json!([{ "action": "DeleteNatGateway", "fail-later": true }]));
    let run = account
        .destroy(&["--resource-deadline", "15s"])
        .exits(4)
        .says("no longer being deleted");
    let gateways: Vec<_> = run
        .resources()
        .iter()
        .filter(|entry| entry["kind"] == "ec2:natgateway")
        .collect();
    assert!(
        gateways.len() == 3 && gateways.iter().all(|entry| entry["outcome"] == "timed_out"),
        "{run}"
    );
    assert!(account.kinds_left().contains(&"ec2:natgateway".into()));
}

#[test]
fn credentials_that_expire_for_good_end_the_run_with_what_is_left() {
    let account = Account::with_cluster();
    account.time_scale(100.0);
    let mut running = account.destroy_command(&[]).start();
    running.wait_for_log("Deleted ec2:image");
    account
        .server
        .faults(&json!([{ "action": "*", "error": "ExpiredToken", "status": 403 }]));
    let run = running
        .finish()
        .exits(5)
        .says("ExpiredToken")
        .says("are left");
    assert!(
        run.resources()
            .iter()
            .any(|entry| entry["kind"] == "ec2:vpc" && entry["outcome"] == "blocked")
    );
}

#[test]
fn credentials_that_are_renewed_during_the_run_are_picked_up() {
    let account = Account::with_cluster();
    let key = account.boto("aws.iam.create_user(UserName='ci')\nprint(aws.iam.create_access_key(UserName='ci')['AccessKey']['AccessKeyId'])");
    let file = format!("{}/credentials", account.dir(ID));
    let save = |key: &str| {
        fs::write(
            &file,
            format!("[default]\naws_access_key_id={key}\naws_secret_access_key=x\n"),
        )
        .unwrap()
    };
    save(&key);
    account.time_scale(100.0);
    let command = Teardown::new(["destroy", "cluster", "--dir", &account.dir(ID)])
        .env("AWS_SHARED_CREDENTIALS_FILE", &file);
    let mut running = command.start();
    running.wait_for_log("Deleted ec2:image");

    save("renewed");
    account.boto(&format!(
        "aws.iam.delete_access_key(UserName='ci', AccessKeyId='{key}')\naws.iam.delete_user(UserName='ci')"
    ));
    account.time_scale(0.0);
    running.finish().exits(0);
    account.assert_at_baseline();
    let stats = account.server.stats().to_string();
    // Whichever service is polled first refuses the key, in its own words.
    let refusals = [
        "AuthFailure",
        "InvalidClientTokenId",
        "InvalidAccessKeyId",
        "UnrecognizedClientException",
    ];
    assert!(
        refusals.iter().any(|code| stats.contains(code)),
        "the old key was never refused: {stats}"
    );
}

#[test]
fn a_service_that_lacks_a_filter_is_listed_whole() {
    let account = Account::with_cluster();
    let lacks = |filter| json!({ "action": "ec2:Describe*", "resource": filter, "error": "NotImplemented", "status": 501 });
    account.server.faults(&json!([
        lacks("vpc-endpoint-id"),
        lacks("iam-instance-profile.arn")
    ]));
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
    assert!(account.server.total("faults") >= 2);
}
