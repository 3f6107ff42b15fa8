//! What stands in the way is named before anything is deleted, and is removed only on request.

use serde_json::json;

use crate::{
    account::{Account, ID, id_of, text},
    support::wait_until,
};

#[test]
fn an_untagged_subnet_is_named_and_the_rest_goes() {
    let account = Account::with_cluster();
    let subnet = account.scenario(&["stray-subnet"])["subnet"].clone();
    let line = format!(
        "└─ used by ec2:subnet {}, which is not part of {ID}",
        text(&subnet)
    );
    account.read_only("plan", &[]).exits(3).says(&line);

    let run = account
        .destroy(&[])
        .exits(3)
        .says(&line)
        .says("run again with --remove-blockers")
        .logs("WARN");
    assert_eq!(run.resource(text(&subnet))["verdict"], "stray");
    let left = account.leftovers();
    let tagged: Vec<_> = left
        .values()
        .filter(|item| item["tags"] != json!({}))
        .map(|item| text(&item["kind"]))
        .collect();
    assert_eq!(tagged, ["ec2:dhcp-options", "ec2:vpc"]);
    assert!(left.contains_key(&format!("ec2:subnet {}", text(&subnet))));

    account.destroy(&["--remove-blockers"]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn deleting_a_blocker_by_hand_lets_a_waiting_run_finish() {
    let account = Account::with_cluster();
    let subnet = account.scenario(&["stray-subnet"])["subnet"].clone();
    let mut running = account.destroy_command(&["--wait-for-blockers"]).start();
    wait_until("it lists again and again", || {
        running.has_ended() || running.log().matches("Listing").count() >= 3
    });
    assert!(!running.has_ended(), "{}", running.log());
    account.boto(&format!("aws.ec2.delete_subnet(SubnetId={subnet})"));
    running.finish().exits(0);
    account.assert_at_baseline();
}

#[test]
fn explain_prints_the_chain_down_to_someones_balancer() {
    let account = Account::with_cluster();
    let made = account.scenario(&["stray-balancer"]);
    let run = account.read_only("explain", &[]).exits(3);
    let at = |part: &str| {
        run.stdout
            .find(part)
            .unwrap_or_else(|| panic!("{part} is missing: {run}"))
    };
    assert!(
        at("ec2:vpc ") < at("used by ec2:subnet")
            && at("used by ec2:subnet") < at("used by ec2:network-interface"),
        "{run}"
    );
    at(&format!(
        "used by elbv2:loadbalancer {}",
        text(&made["name"])
    ));
    assert_eq!(account.mutations(), [""; 0]);

    account.destroy(&[]).exits(3);
    assert!(
        account
            .leftovers()
            .contains_key(&format!("elbv2:loadbalancer {}", text(&made["balancer"])))
    );
    account.destroy(&["--remove-blockers"]).exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn an_untagged_instance_is_never_removed_as_a_blocker() {
    let account = Account::with_cluster();
    let inventory = account.inventory();
    let (subnet, image) = (
        id_of(&inventory, "ec2:subnet", "private-0"),
        id_of(&inventory, "ec2:image", "ami"),
    );
    let instance = account.boto(&format!(
        "print(aws.ec2.run_instances(ImageId='{image}', SubnetId='{subnet}', MinCount=1, MaxCount=1)['Instances'][0]['InstanceId'])"
    ));
    account
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says(&format!(
            "ec2:instance {instance}, which is not part of {ID}"
        ));
    assert!(
        account
            .leftovers()
            .contains_key(&format!("ec2:instance {instance}"))
    );
    account.assert_no_refusals();
}

#[test]
fn a_service_managed_interface_is_awaited_and_never_detached() {
    let account = Account::with_cluster();
    let interface = account.scenario(&["managed-interface"])["interface"].clone();
    account
        .read_only("explain", &[])
        .exits(0)
        .says("waiting helps")
        .says(text(&interface));
    let mut running = account.destroy_command(&[]).start();
    running.wait_for_log("Lambda holds it");
    running.wait_for_log("Deleted ec2:internet-gateway");
    assert!(!running.has_ended());
    account
        .server
        .control("seed/release-interface", &json!({ "interface": interface }));
    running.finish().exits(0);
    account.assert_at_baseline();
    account.assert_no_refusals();
    assert!(
        !account
            .mutations()
            .iter()
            .any(|action| action.contains("DetachNetworkInterface"))
    );
}

#[test]
fn a_foreign_rule_that_names_our_group_is_a_blocker_and_our_own_rules_are_revoked() {
    let account = Account::with_cluster();
    let made = account.scenario(&["foreign-group-rule", "--owner", "guest-b8c4d"]);
    let group = format!("ec2:security-group {}", text(&made["group"]));
    let before = account.inventory()[&group].clone();
    let run = account
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says(text(&made["rule"]));
    assert_eq!(run.resource(text(&made["group"]))["verdict"], "foreign");
    let left = account.leftovers();
    assert_eq!(left[&group], before);
    assert!(left.contains_key(&format!(
        "ec2:security-group {}",
        text(&made["owned_group"])
    )));
    account.assert_no_refusals();
}

#[test]
fn removing_a_blocking_rule_leaves_its_group() {
    let account = Account::with_cluster();
    let made = account.scenario(&["foreign-group-rule", "--peer"]);
    account.destroy(&[]).exits(3).says(text(&made["rule"]));
    account.destroy(&["--remove-blockers"]).exits(0);
    let left = account.leftovers();
    assert!(
        left.contains_key(&format!("ec2:security-group {}", text(&made["group"]))),
        "{left:?}"
    );
    account.assert_no_refusals();
}

#[test]
fn protection_is_in_the_plan_and_is_lifted_only_when_allowed() {
    let account = Account::with_cluster();
    let made = account.scenario(&["protected"]);
    account
        .read_only("plan", &[])
        .exits(3)
        .says("termination protection is on")
        .says("deletion protection is on");
    account
        .destroy(&[])
        .exits(3)
        .says("--allow aws.disable-protection");
    let left = account.leftovers();
    assert!(left.contains_key(&format!("ec2:instance {}", text(&made["instance"]))));
    assert!(left.contains_key(&format!("elbv2:loadbalancer {}", text(&made["balancer"]))));

    let run = account
        .destroy(&["--allow", "aws.disable-protection"])
        .exits(0);
    assert_eq!(
        run.resource(text(&made["instance"]))["remedies"][0]["remedy"],
        "aws.disable-protection"
    );
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn an_owned_resource_of_an_unknown_kind_is_reported_by_arn() {
    let account = Account::with_cluster();
    let arn = account.scenario(&["unsupported-kind"])["arn"].clone();
    let run = account
        .destroy(&[])
        .exits(3)
        .says(text(&arn))
        .says("may already be gone");
    assert_eq!(run.resource(text(&arn))["error"]["kind"], "unsupported");
    let run = account
        .destroy(&["--skip-kind", "customer-gateway"])
        .exits(0)
        .says("Skipped kinds");
    assert_eq!(run.report["skipped_kinds"], json!(["customer-gateway"]));
}

#[test]
fn our_policy_is_not_taken_from_someone_elses_user() {
    let account = Account::with_cluster();
    let policy = account.scenario(&["user-with-everything"])["policy"].clone();
    account.boto(&format!(
        "aws.iam.create_user(UserName='alice')\naws.iam.attach_user_policy(UserName='alice', PolicyArn={policy})"
    ));
    account
        .destroy(&["--remove-blockers"])
        .exits(3)
        .says("used by iam:user alice");
    assert!(account.leftovers().contains_key(&format!(
        "iam:user-policy-attachment alice/{}",
        text(&policy)
    )));
    account.assert_only_one_user_was_refused();
}
