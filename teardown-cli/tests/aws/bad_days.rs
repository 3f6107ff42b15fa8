//! Helpers that hang, replies that do not end, and a machine with nowhere to write.

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::{
    account::{ACCOUNT, Account, ID, TAG},
    support::{Teardown, endless_server, wait_until},
};

const BY_TAG: [&str; 5] = ["plan", "--aws-region", "us-east-1", "--tag", TAG];

#[test]
fn a_credential_helper_that_hangs_is_started_once_and_does_not_outlive_the_run() {
    let dir = TempDir::new().unwrap();
    let (config, pids) = (dir.path().join("config"), dir.path().join("pids"));
    fs::write(
        &config,
        format!(
            "[default]\ncredential_process = sh -c 'echo $$ >>{}; exec sleep 600'\n",
            pids.display()
        ),
    )
    .unwrap();
    let plan = Teardown::new(BY_TAG).args(["--call-timeout", "500ms", "--deadline", "4s"]);
    let run = plan
        .env("AWS_CONFIG_FILE", &config)
        .env("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
        .run()
        .exits(5);
    let pids = fs::read_to_string(pids).unwrap();
    assert_eq!(pids.lines().count(), 1, "{run}");
    let command = Path::new("/proc").join(pids.trim()).join("cmdline");
    wait_until("the helper has ended", || {
        fs::read(&command).unwrap_or_default().is_empty()
    });
}

#[test]
fn a_reply_that_does_not_end_is_refused() {
    let plan = Teardown::new(BY_TAG).env("AWS_ENDPOINT_URL", endless_server());
    plan.env("AWS_ACCESS_KEY_ID", "x")
        .env("AWS_SECRET_ACCESS_KEY", "x")
        .run()
        .exits(5)
        .says("larger than the limit of 128 MiB");
}

#[test]
fn a_saved_plan_needs_no_temporary_directory() {
    let account = Account::blank();
    account.small_cluster("");
    let saved = format!("{}/plan.json", account.dir(ID));
    account.read_only("plan", &["--out", &saved]).exits(0);
    account
        .teardown(&["destroy", "--yes", "--plan", &saved])
        .env("TMPDIR", "/nonexistent")
        .run()
        .exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_sweep_on_another_machine_finishes_what_a_blocked_one_began() {
    let account = Account::blank();
    let stray = account.small_cluster(
        "aws.ec2.create_volume(AvailabilityZone=it.zones[0], Size=1, **specifications(it.owned, 'volume'))\n\
         print(aws.ec2.create_subnet(VpcId=it.vpc, CidrBlock='10.0.240.0/24')['Subnet']['SubnetId'])",
    );
    let sweep = || {
        account
            .teardown(&[
                "sweep",
                "--aws-region",
                "us-east-1",
                "--account",
                ACCOUNT,
                "--include",
                "demo-*",
                "--older-than",
                "0s",
                "--yes",
            ])
            .run()
    };
    sweep().exits(3).says(&stray);
    account.boto(&format!("aws.ec2.delete_subnet(SubnetId={stray:?})"));
    sweep().exits(0).says("a sweep began on it");
    account.assert_at_baseline();
}
