//! `--data snapshot`, with runs that are killed and replies that are lost.

use serde_json::json;

use crate::{account::Account, support::wait_until};

const FLAGS: [&str; 2] = ["--data", "snapshot"];

/// A machine with its root disk, and two more disks. Returns their ids, sorted.
fn with_disks() -> (Account, String) {
    let account = Account::blank();
    let disks = account.small_cluster(
        "aws.ec2.run_instances(ImageId=PUBLIC_IMAGE, MinCount=1, MaxCount=1, SubnetId=subnet, **specifications(it.owned, 'instance', 'volume'))\n\
         for _ in 'ab': aws.ec2.create_volume(AvailabilityZone=it.zones[0], Size=8, **specifications(it.owned, 'volume'))\n\
         ours = [{'Name': 'tag-key', 'Values': list(it.owned)}]\n\
         print(*sorted(it['VolumeId'] for it in aws.ec2.describe_volumes(Filters=ours)['Volumes']))",
    );
    assert_eq!(disks.split(' ').count(), 3);
    (account, disks)
}

/// The source of each complete snapshot that has a keep mark, sorted.
fn copied(account: &Account) -> String {
    account.boto(
        "kept = aws.ec2.describe_snapshots(Filters=[{'Name': 'tag:teardown-keep', 'Values': ['true']}])['Snapshots']\n\
         print(*sorted(it['VolumeId'] if it['State'] == 'completed' else 'pending' for it in kept))",
    )
}

#[test]
fn killed_at_five_points_it_leaves_one_snapshot_of_each_disk() {
    // The call hangs, and the server carries it out after the run has been killed.
    for (action, after) in [
        ("CreateSnapshot", 0),
        ("CreateSnapshot", 2),
        ("DescribeSnapshots", 6),
        ("TerminateInstances", 0),
        ("DeleteVolume", 1),
    ] {
        let (account, disks) = with_disks();
        account
            .server
            .faults(&json!([{ "action": action, "hang": 0.5, "after": after, "times": 1 }]));
        let running = account.destroy_command(&FLAGS).start();
        wait_until(action, || account.server.total("faults") > 0);
        drop(running);
        std::thread::sleep(std::time::Duration::from_secs(1));
        account.destroy(&FLAGS).exits(0);
        assert_eq!(
            (copied(&account), account.kinds_left()),
            (disks, vec!["ec2:snapshot".into()]),
            "{action} {after}"
        );
    }
}

#[test]
fn a_lost_reply_makes_no_second_snapshot_and_the_next_teardown_leaves_them() {
    let (account, disks) = with_disks();
    account
        .server
        .faults(&json!([{ "action": "CreateSnapshot", "drop": true, "times": 2 }]));
    let run = account.destroy(&FLAGS).exits(0).says("Snapshots:");
    assert_eq!(run.report["snapshots"].as_array().unwrap().len(), 3);
    account
        .destroy(&["--data", "delete", "--remove-blockers"])
        .exits(0);
    assert_eq!(copied(&account), disks);
}

#[test]
fn without_a_snapshot_no_disk_goes_and_keep_leaves_them_all() {
    let (account, disks) = with_disks();
    let volumes = || {
        Vec::from_iter(
            account
                .leftovers()
                .keys()
                .filter_map(|it| Some(it.strip_prefix("ec2:volume ")?.to_owned())),
        )
        .join(" ")
    };
    account.server.faults(
        &json!([{ "action": "CreateSnapshot", "error": "UnauthorizedOperation", "status": 403 }]),
    );
    account.destroy(&FLAGS).exits(3).says("ec2:CreateSnapshot");
    assert_eq!(volumes(), disks);
    account.destroy(&["--data", "keep"]).exits(0);
    assert_eq!(
        (volumes(), account.kinds_left()),
        (disks, vec!["ec2:volume".into()])
    );
}
