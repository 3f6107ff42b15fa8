//! The main job.

use rustix::process::Signal;
use serde_json::json;

use crate::account::{Account, ID, TAG, text};

#[test]
fn a_cluster_goes_without_one_refused_call_and_its_neighbour_is_untouched() {
    let account = Account::empty("us-east-1");
    account.install("demo-x7k2p-eu-b8c4d", &[]);
    let account = account.plus_cluster();

    let plan = account
        .on_cluster(&["plan"])
        .run()
        .exits(0)
        .says("AWS account 123456789012 (us-east-1)");
    plan.says("derived: is the snapshot behind our image")
        .says("points at our elb:loadbalancer");
    assert_eq!(account.mutations(), [""; 0]);

    let run = account.on_cluster(&["destroy", "cluster"]).run().exits(0);
    assert_eq!(run.report["outcome"], "clean");
    assert!(!run.stderr.contains("WARN"), "{run}");
    account.assert_at_baseline();
    account.assert_no_refusals();

    account.server.reset_stats();
    let again = account
        .on_cluster(&["destroy", "cluster"])
        .run()
        .exits(0)
        .says("Nothing found");
    assert_eq!(again.report["outcome"], "nothing_found");
    assert_eq!(account.mutations(), [""; 0]);
}

#[test]
fn one_of_every_kind_goes() {
    let mut account = Account::with_cluster();
    let made = account.scenario(&["every-kind"]);
    let before = account.inventory();
    let run = account.destroy(&[]).exits(0);
    assert_eq!(
        run.resource(text(&made["auto_scaling_group"]))["outcome"],
        "deleted"
    );
    account.baseline.retain(|name, _| before.contains_key(name));
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn all_nine_blockers_of_a_user_are_cleared_and_what_is_only_attached_survives() {
    let account = Account::with_cluster();
    let made = account.scenario(&["user-with-everything"]);
    account.destroy(&[]).exits(0);
    let left: Vec<_> = account.leftovers().into_keys().collect();
    assert_eq!(
        left,
        [format!("iam:group {}", text(&made["foreign_group"]))]
    );
    // The rare parts are read only after this.
    let refusals = &account.server.stats()["refusals"];
    assert_eq!(*refusals, json!({"iam:DeleteUser": {"DeleteConflict": 1}}));
}

#[test]
fn a_user_that_conflicts_for_good_escalates_from_debug_to_warn_and_times_out() {
    let account = Account::with_cluster();
    let user = format!("{ID}-openshift-ingress");
    account
        .server
        .faults(&json!([{ "action": "DeleteUser", "resource": user, "error": "DeleteConflict", "status": 409 }]));
    let run = account
        .destroy(&[
            "--log-level",
            "debug",
            "--warn-after",
            "8s",
            "--deadline",
            "40s",
        ])
        .exits(4);

    let retries = run
        .stderr
        .lines()
        .filter(|line| line.contains(&user) && line.contains("DeleteConflict"));
    let mut levels: Vec<_> = retries
        .map(|line| line.split_whitespace().nth(1).unwrap())
        .collect();
    levels.dedup();
    assert_eq!(levels[..2], ["DEBUG", "WARN"], "{run}");
    assert_eq!(
        account.leftovers().into_keys().collect::<Vec<_>>(),
        [format!("iam:user {user}")]
    );
    let entry = run.resource(&user);
    assert_eq!(
        (text(&entry["outcome"]), text(&entry["error"]["code"])),
        ("timed_out", "DeleteConflict")
    );
    assert!(
        entry["attempts"].as_u64() > Some(2) && entry["error"]["request_id"].is_string(),
        "{entry}"
    );
}

#[test]
fn a_denied_delete_warns_at_once_and_names_the_action() {
    let account = Account::with_cluster();
    let user = format!("{ID}-openshift-ingress");
    account
        .server
        .faults(&json!([{ "action": "DeleteUser", "resource": user, "error": "AccessDenied", "status": 403 }]));
    let run = account
        .destroy(&[])
        .exits(3)
        .says("Allow the IAM action iam:DeleteUser");
    let run = run.logs(&format!(
        "WARN  Cannot delete iam:user {user}: iam:DeleteUser: AccessDenied"
    ));
    assert_eq!(run.resource(&user)["attempts"], 1);
    assert_eq!(account.kinds_left(), ["iam:user"]);
}

#[test]
fn a_tag_does_the_job_of_a_lost_metadata_file_and_a_wrong_region_holds_iam_and_dns() {
    let account = Account::empty("eu-west-1").plus_cluster();
    let before = account.inventory();
    let by_tag = |region| {
        account
            .teardown(&["destroy", "--yes", "--aws-region", region, "--tag", TAG])
            .run()
    };
    by_tag("us-east-2")
        .exits(3)
        .says("run again with --aws-region eu-west-1");
    assert_eq!(account.inventory(), before);

    by_tag("eu-west-1").exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn several_regions_go_in_one_run() {
    let mut account = Account::with_cluster();
    account.region = "eu-west-1";
    let tags = format!("[{{'Key': 'kubernetes.io/cluster/{ID}', 'Value': 'owned'}}]");
    let vpc = account.boto(&format!(
        "print(aws.ec2.create_vpc(CidrBlock='10.9.0.0/16', TagSpecifications=[{{'ResourceType': 'vpc', 'Tags': {tags}}}])['Vpc']['VpcId'])"
    ));
    assert!(account.inventory().contains_key(&format!("ec2:vpc {vpc}")));
    account
        .teardown(&[
            "destroy",
            "--yes",
            "--aws-region",
            "us-east-1",
            "--aws-region",
            "eu-west-1",
            "--tag",
            TAG,
        ])
        .run()
        .exits(0);
    assert!(!account.inventory().contains_key(&format!("ec2:vpc {vpc}")));
    account.region = "us-east-1";
    account.assert_at_baseline();
}

#[test]
fn govcloud_and_china_work_as_the_usual_partition_does() {
    for region in ["us-gov-east-1", "cn-north-1"] {
        let account = Account::empty(region).plus_cluster();
        account.scenario(&["every-kind"]);
        account.destroy(&[]).exits(0);
        account.assert_at_baseline();
        account.assert_no_refusals();
    }
}

#[test]
fn a_signal_stops_new_deletes_and_the_report_is_still_written() {
    let account = Account::with_cluster();
    account.time_scale(100.0);
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut running = account.destroy_command(&["--log-level", "debug"]).start();
        running.wait_for_log("Waiting for ec2:natgateway");
        running.signal(signal);
        let run = running.finish().exits(code).says("Interrupted");
        assert_eq!(run.report["outcome"], "interrupted");
        assert!(
            run.resources()
                .iter()
                .any(|entry| entry["kind"] == "ec2:natgateway" && entry["outcome"] == "unfinished")
        );
    }
    assert!(
        !account
            .mutations()
            .iter()
            .any(|action| action.contains("DeleteVpc") && !action.contains("Endpoints"))
    );
    account.time_scale(0.0);
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_second_interrupt_exits_at_once() {
    let account = Account::with_cluster();
    account
        .server
        .faults(&json!([{ "action": "DeleteNatGateway", "hang": 200 }]));
    let mut running = account.destroy_command(&[]).start();
    running.wait_for_log("Deleted");
    running.signal(Signal::INT);
    running.wait_for_log("interrupt again");
    running.signal(Signal::INT);
    assert!(running.finish().exits(130).report.is_null());
}
