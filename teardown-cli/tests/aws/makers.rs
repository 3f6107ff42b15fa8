//! Clusters as their real makers leave them, each torn down with no more rights than its maker documents.

use serde_json::{Value, json};

use crate::{
    account::{ACCOUNT, Account, ID, text},
    support::Run,
};

const KOPS: &str = "KubernetesCluster=demo.example.test";
/// Karpenter's documented policy has these; nothing else that the add-ons make needs more than the installer does.
const FOR_KARPENTER: [&str; 2] = ["ec2:DescribeLaunchTemplates", "ec2:DeleteLaunchTemplate"];

/// The cluster beside a neighbour whose id and domain hold ours. The baseline has the neighbour.
fn beside_a_neighbour(maker: &str, flags: &[&str]) -> (Account, Value) {
    let mut account = Account::empty("us-east-1");
    let name = if maker == "kops" {
        "eu.demo"
    } else {
        "demo-x7k2p-eu"
    };
    account.made_by(
        maker,
        "demo-x7k2p-eu-b8c4d",
        &[&["--cluster-name", name], flags].concat(),
    );
    account.baseline = account.inventory();
    let made = account.made_by(maker, ID, flags);
    account.enforce(&made["rights"]);
    (account, made)
}

fn plus(made: &Value, actions: &[&str]) -> Value {
    let mut rights = made["rights"].clone();
    let allowed = rights[ACCOUNT].as_array_mut().unwrap();
    allowed.extend(actions.iter().map(|&it| json!(it)));
    rights
}

#[track_caller]
fn assert_clean(account: &Account, run: Run) -> Run {
    let run = run.exits(0);
    assert_eq!(run.report["outcome"], "clean");
    account.assert_no_refusals();
    // A denied DeleteObjects is a successful reply.
    assert!(account.server.stats()["denials"]["s3:DeleteObjects"].is_null());
    run
}

#[test]
fn a_terraform_era_install_goes_under_the_policy_of_its_day() {
    let (account, _) = beside_a_neighbour("terraform", &[]);
    account
        .read_only("plan", &[])
        .exits(0)
        .says("is a default of our VPC");
    let run = account.destroy(&[]).exits(0);
    run.says("allow the IAM actions ec2:DescribeCarrierGateways");
    // Tagging a profile only guards against a killed run, and that policy may not.
    account.assert_refusals(&json!({ "iam:TagInstanceProfile": { "AccessDenied": 2 } }));
    account.assert_at_baseline();
}

#[test]
fn a_cluster_api_install_goes_under_the_installers_policy_from_the_pruners_metadata_too() {
    let (account, _) = beside_a_neighbour("cluster-api", &[]);
    let planned = |account: &Account| {
        let plan = account.read_only("plan", &[]).exits(0);
        let mut ids = Vec::from_iter(plan.resources().iter().map(|it| text(&it["id"]).to_owned()));
        ids.sort();
        ids
    };
    let from_the_installers = planned(&account);
    // openshift/release, core-services/ipi-deprovision/aws.sh.
    let identifier = json!([{ format!("kubernetes.io/cluster/{ID}"): "owned" }]);
    account.edit_metadata(|it| {
        *it = json!({"aws": {"region": "us-east-1", "identifier": identifier}})
    });
    assert_eq!(planned(&account), from_the_installers);
    let as_its_ci_does = [
        "--dir",
        &account.dir(ID),
        "--log-level",
        "error",
        "destroy",
        "cluster",
    ];
    assert_clean(&account, account.teardown(&as_its_ci_does).run());
    account.assert_at_baseline();
}

#[test]
fn an_install_that_failed_half_way_goes_under_the_installers_policy() {
    let (account, _) = beside_a_neighbour("half-way", &[]);
    assert_clean(&account, account.destroy(&[]));
    account.assert_at_baseline();
}

#[test]
fn a_cluster_in_a_shared_vpc_goes_and_the_customers_records_stay_whoever_wrote_its_metadata() {
    for is_hives in [false, true] {
        let mut account = Account::empty("us-east-1");
        let made = account.made_by(
            "shared-vpc",
            "demo-x7k2p-eu-b8c4d",
            &["--cluster-name", "demo-x7k2p-eu"],
        );
        let other_account = ["--role-arn", text(&made["zone_role"])];
        let theirs = account.inventory_with(&other_account);
        account.baseline = account.inventory();
        account.made_by("shared-vpc", ID, &[]);
        account.enforce(&made["rights"]);
        if is_hives {
            // openshift/hive, retrofitMetadataJSON.
            account.edit_metadata(|it| {
                it["aws"]["clusterDomain"] = "example.test".into();
                it["aws"]["identifier"].as_array_mut().unwrap().remove(1);
            });
        }
        assert_clean(&account, account.destroy(&[]));
        account.assert_at_baseline();
        assert_eq!(account.inventory_with(&other_account), theirs);
    }
}

#[test]
fn a_kops_cluster_goes_with_its_records_under_the_policies_that_kops_asks_for() {
    let (account, _) = beside_a_neighbour("kops", &[]);
    // The networks overlap, so the neighbour's control plane can have the address of ours.
    account.boto(
        "from aws_fixture.account import *\n\
         zone = find_zone(aws, BASE_DOMAIN)\n\
         sets = aws.route53.list_resource_record_sets(HostedZoneId=zone)['ResourceRecordSets']\n\
         ours = next(it for it in sets if it['Name'] == 'api.internal.demo.example.test.')\n\
         add_records(aws, zone, ours | {'Name': 'etcd-a.internal.eu.demo.example.test.'})",
    );
    let run = account
        .teardown(&[
            "destroy",
            "--yes",
            "--aws-region",
            "us-east-1",
            "--tag",
            KOPS,
        ])
        .run();
    assert_clean(&account, run);
    let left = Vec::from_iter(account.leftovers().into_keys());
    assert!(
        left.len() == 1 && left[0].contains("etcd-a.internal.eu."),
        "{left:?}"
    );
}

#[test]
fn what_a_running_cluster_adds_goes_but_for_its_backups_and_what_the_policy_cannot_reach() {
    let (account, made) = beside_a_neighbour("cluster-api", &["--add-ons"]);
    let backups = made["backups"].as_array().unwrap();
    account.server.faults(&json!([{ "stale-tags": true }]));
    let run = account.destroy(&[]).exits(5);
    let run = run
        .says("Allow the IAM action ec2:DescribeLaunchTemplates")
        .says(":launch-template/lt-");
    for backup in backups {
        assert_eq!(run.resource(text(backup))["outcome"], "kept");
    }
    assert_eq!(
        account.kinds_left(),
        ["ec2:launch-template", "ec2:snapshot"]
    );

    account.enforce(&plus(&made, &FOR_KARPENTER));
    assert_clean(&account, account.destroy(&[]))
        .says("a backup by Velero")
        .says("Data Lifecycle Manager");
    assert_eq!(account.leftovers().len(), backups.len());
    assert_clean(
        &account,
        account.destroy(&["--allow", "aws.delete-backups"]),
    );
    account.assert_at_baseline();
}

#[test]
fn what_a_customer_adds_beyond_the_installers_policy_is_named_with_the_missing_action() {
    let account = Account::blank();
    let made = account.made_by("cluster-api", ID, &[]);
    let (subnet, group) = (text(&made["subnet"]), text(&made["group"]));
    let system = account.boto(&format!(
        "from aws_fixture.account import *\n\
         guardrail = find_customer_policy(aws)\n\
         aws.iam.attach_user_policy(UserName='{ID}-openshift-ingress-q8w2z', PolicyArn=guardrail)\n\
         aws.iam.attach_role_policy(RoleName='{ID}-worker-role', PolicyArn=guardrail)\n\
         aws.iam.put_role_permissions_boundary(RoleName='{ID}-master-role', PermissionsBoundary=guardrail)\n\
         aws.s3.put_bucket_versioning(Bucket='{ID}-image-registry-us-east-1', VersioningConfiguration={{'Status': 'Suspended'}})\n\
         tags = [{{'Key': 'kubernetes.io/cluster/{ID}', 'Value': 'owned'}}]\n\
         system = aws.efs.create_file_system(CreationToken='a', Tags=tags)['FileSystemId']\n\
         aws.efs.create_mount_target(FileSystemId=system, SubnetId='{subnet}', SecurityGroups=['{group}'])\n\
         print(system)"
    ));
    account.enforce(&made["rights"]);
    let mut run = account
        .destroy(&["--deadline", "2m"])
        .exits(5)
        .says(&system);
    for action in [
        "iam:ListAttachedUserPolicies",
        "iam:DetachRolePolicy",
        "s3:DeleteObjectVersion",
        "elasticfilesystem:DescribeFileSystems",
        "elasticfilesystem:DescribeMountTargets",
    ] {
        run = run.says(action);
    }
    assert_eq!(
        run.resource(&format!("{ID}-master-role"))["outcome"],
        "deleted"
    );
    assert!(
        run.resources()
            .iter()
            .all(|it| it["outcome"] != "timed_out"),
        "{run}"
    );
    account.enforce(&json!({}));
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
}
