//! Only what is provably ours goes.

use serde_json::json;

use crate::{
    account::{Account, ID, id_of, text},
    support::wait_until,
};

#[test]
fn a_kept_instance_keeps_its_network_and_role_and_the_run_is_clean() {
    let account = Account::with_cluster();
    let before = account.inventory();
    account
        .destroy(&["--keep", "instance/no-such-name"])
        .exits(1)
        .logs("matches nothing");
    assert_eq!(account.mutations(), [""; 0]);

    account
        .destroy(&["--keep", "instance/*-worker-1"])
        .exits(0)
        .says("Kept:");
    let left = account.leftovers();
    for (kind, name) in [
        ("ec2:instance", "worker-1"),
        ("ec2:volume", "worker-1"),
        ("ec2:subnet", "private-1"),
        ("ec2:route-table", "private-1"),
        ("ec2:natgateway", "nat-1"),
        ("ec2:elastic-ip", "eip-1"),
        ("ec2:subnet", "public-1"),
        ("ec2:internet-gateway", "igw"),
        ("ec2:security-group", "worker-sg"),
        ("iam:role", "worker"),
    ] {
        let name = format!("{kind} {}", id_of(&before, kind, name));
        assert_eq!(left.get(&name), before.get(&name));
    }
    let count = |kind: &str| left.values().filter(|item| item["kind"] == kind).count();
    assert_eq!(
        [
            count("ec2:instance"),
            count("ec2:natgateway"),
            count("iam:role"),
            count("s3:bucket")
        ],
        [1, 1, 1, 0]
    );
    account.assert_no_refusals();
}

#[test]
fn a_kept_root_volume_outlives_its_instance() {
    let account = Account::with_cluster();
    let volume = id_of(&account.inventory(), "ec2:volume", "master-0");
    account.boto(&format!(
        "aws.ec2.create_tags(Resources=['{volume}'], Tags=[{{'Key': 'teardown-keep', 'Value': 'true'}}])"
    ));
    account.read_only("plan", &[]).exits(0).says(&format!(
        "ec2:volume {volume} in us-east-1 is detached from ec2:instance"
    ));
    account.destroy(&[]).exits(0);
    assert_eq!(
        account.leftovers().into_keys().collect::<Vec<_>>(),
        [format!("ec2:volume {volume}")]
    );
}

#[test]
fn a_skipped_kind_stays_and_needs_no_permission() {
    let account = Account::with_cluster();
    account
        .server
        .faults(&json!([{ "action": "s3:*", "error": "AccessDenied", "status": 403 }]));
    account
        .destroy(&["--skip-kind", "buckets"])
        .exits(1)
        .logs("did you mean \"s3:bucket\"");
    account
        .destroy(&[
            "--skip-kind",
            "s3:*",
            "--skip-kind",
            "fsx:file-system",
            "--skip-kind",
            "tag-index",
        ])
        .exits(0);
    assert_eq!(
        account.kinds_left(),
        ["s3:bucket", "s3:delete-marker", "s3:object-version"]
    );
}

#[test]
fn the_callers_own_user_is_never_deleted() {
    let account = Account::with_cluster();
    let me = account.scenario(&["caller-is-owned"]);
    let (key, secret) = (text(&me["access_key_id"]), text(&me["secret_access_key"]));
    let run = account
        .destroy_command(&["--log-level", "debug"])
        .env("AWS_ACCESS_KEY_ID", key)
        .env("AWS_SECRET_ACCESS_KEY", secret);
    let run = run
        .run()
        .exits(3)
        .says("this run's own credentials depend on it");
    assert!(!format!("{run}{}", run.report).contains(secret));
    assert!(
        account
            .leftovers()
            .keys()
            .all(|name| name.starts_with("iam:") && name.contains(text(&me["user"])))
    );
    assert!(account.kinds_left().contains(&"iam:access-key".into()));
}

#[test]
fn credentials_of_another_account_change_nothing() {
    let account = Account::with_cluster();
    account
        .destroy(&["--account", "111122223333"])
        .exits(5)
        .says("the credentials are for 123456789012");
    assert_eq!(account.server.total("calls"), 1);

    let keys = account.boto(
        "it = aws.sts.assume_role(RoleArn='arn:aws:iam::111122223333:role/other', RoleSessionName='test')['Credentials']\n\
         print(it['AccessKeyId'], it['SecretAccessKey'])",
    );
    let (key, secret) = keys.split_once(' ').unwrap();
    let run = account
        .destroy_command(&[])
        .env("AWS_ACCESS_KEY_ID", key)
        .env("AWS_SECRET_ACCESS_KEY", secret)
        .run();
    let run = run
        .exits(0)
        .says("nothing was found in AWS account 111122223333");
    assert_eq!(run.report["outcome"], "nothing_found");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_bucket_is_settled_only_after_the_instances_that_would_recreate_it() {
    let account = Account::with_cluster();
    account.time_scale(0.1);
    let _operator = account.controller(&["recreate-bucket"]);
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
}

#[test]
fn an_auto_scaling_group_goes_before_its_instances() {
    let account = Account::with_cluster();
    let instance = account.scenario(&["auto-scaling"])["group_instances"][0].clone();
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
    assert!(
        !account.server.stats()["mutations"]
            .to_string()
            .contains(text(&instance))
    );
}

#[test]
fn replacements_are_caught_by_listing_again() {
    let account = Account::with_cluster();
    account.time_scale(0.05);
    let _controller = account.controller(&["recreate-instances", "--times", "2"]);
    let run = account.destroy(&[]).exits(0).logs("Pass 2");
    assert_eq!(
        run.resources()
            .iter()
            .filter(|entry| entry["kind"] == "ec2:instance")
            .count(),
        8
    );
    account.assert_at_baseline();
}

#[test]
fn endless_recreation_is_reported_as_such() {
    let account = Account::with_cluster();
    account.time_scale(0.05);
    let _controller = account.controller(&["recreate-instances"]);
    account
        .destroy(&[])
        .exits(3)
        .says("still being recreated")
        .says(ID);
}

/// Returns the first master and its root volume, which is then ours only by being set to go with it.
fn untag_root_volume(account: &Account) -> [String; 2] {
    let inventory = account.inventory();
    let [instance, volume] =
        ["ec2:instance", "ec2:volume"].map(|kind| id_of(&inventory, kind, "master-0"));
    account.boto(&format!(
        "tags = aws.ec2.describe_volumes(VolumeIds=['{volume}'])['Volumes'][0]['Tags']\n\
         aws.ec2.delete_tags(Resources=['{volume}'], Tags=tags)"
    ));
    [instance, volume]
}

fn rescue(account: &Account, volume: &str) {
    account.boto(&format!(
        "link = aws.ec2.describe_volumes(VolumeIds=['{volume}'])['Volumes'][0]['Attachments'][0]\n\
         device = {{'DeviceName': link['Device'], 'Ebs': {{'DeleteOnTermination': False}}}}\n\
         aws.ec2.modify_instance_attribute(InstanceId=link['InstanceId'], BlockDeviceMappings=[device])"
    ));
}

#[test]
fn a_volume_rescued_after_a_blocked_run_stays_though_the_journal_knew_it() {
    let (account, state) = (Account::with_cluster(), tempfile::TempDir::new().unwrap());
    let [instance, volume] = untag_root_volume(&account);
    let protect = |on| {
        format!(
            "aws.ec2.modify_instance_attribute(InstanceId='{instance}', DisableApiTermination={{'Value': {on}}})"
        )
    };
    account.boto(&protect("True"));
    let destroy = || {
        account
            .destroy_command(&[])
            .env("XDG_STATE_HOME", state.path())
            .run()
    };
    assert_eq!(destroy().exits(3).resource(&volume)["verdict"], "derived");

    rescue(&account, &volume);
    account.boto(&format!(
        "{}\naws.ec2.terminate_instances(InstanceIds=['{instance}'])",
        protect("False")
    ));
    destroy().exits(0);
    assert_eq!(
        account.leftovers().into_keys().collect::<Vec<_>>(),
        [format!("ec2:volume {volume}")]
    );
}

#[test]
fn a_volume_rescued_after_the_listing_stays() {
    let account = Account::with_cluster();
    let [_, volume] = untag_root_volume(&account);
    account.server.faults(
        &json!([{ "action": "TerminateInstances", "error": "InternalError", "status": 500 }]),
    );
    let run = account.destroy_command(&[]).start();
    wait_until("the pass has begun", || !account.mutations().is_empty());
    rescue(&account, &volume);
    account.server.faults(&json!([]));
    run.finish().exits(0).says(&volume);
    assert_eq!(
        account.leftovers().into_keys().collect::<Vec<_>>(),
        [format!("ec2:volume {volume}")]
    );
}

#[test]
fn skipped_instances_that_cannot_be_listed_hold_what_they_might_need() {
    let account = Account::with_cluster();
    account.server.faults(&json!([{ "action": "DescribeInstances", "error": "UnauthorizedOperation", "status": 403 }]));
    account.destroy(&["--skip-kind", "instance"]).exits(5).says(
        "the kind is skipped, but a delete could harm resources of this kind that were not listed",
    );
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn a_clusters_mark_with_another_value_than_owned_is_refused() {
    let account = Account::empty("us-east-1");
    for value in ["Owned", "shared"] {
        let tag = format!("kubernetes.io/cluster/{ID}={value}");
        let destroy = account.teardown(&[
            "destroy",
            "--yes",
            "--aws-region",
            "us-east-1",
            "--tag",
            &tag,
        ]);
        destroy.run().exits(2).logs("own resources have");
    }
    assert_eq!(account.server.total("calls"), 0);
}
