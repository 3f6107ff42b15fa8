//! Many clusters in one scan.

use std::{fs, path::Path, time::Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    account::{Account, Inventory, text},
    support::{Run, Teardown, repository, run_python},
};

fn sweep(account: &Account, flags: &[&str]) -> Teardown {
    account
        .teardown(&[
            "sweep",
            "--aws-region",
            "us-east-1",
            "--account",
            "123456789012",
        ])
        .args(flags)
}

#[track_caller]
fn owner<'r>(run: &'r Run, id: &str) -> &'r Value {
    let owners = run.report["owners"]
        .as_array()
        .unwrap_or_else(|| panic!("no report: {run}"));
    owners
        .iter()
        .find(|owner| owner["id"] == id)
        .unwrap_or_else(|| panic!("{id} is not reported: {run}"))
}

/// Reads of one resource's own attributes or parts, which each resource needs however it is found.
const OF_ONE_RESOURCE: [&str; 17] = [
    "Attribute",
    "DescribeMountTargets",
    "GetBucketTagging",
    "GetInstanceProfile",
    "GetRole",
    "GetUser",
    "ListAccessKeys",
    "ListAttached",
    "ListGroupsForUser",
    "ListInstanceProfilesForRole",
    "ListMFADevices",
    "ListObjectVersions",
    "ListRolePolicies",
    "ListSSHPublicKeys",
    "ListServiceSpecificCredentials",
    "ListSigningCertificates",
    "ListUserPolicies",
];

/// The calls that list a kind, polls included; and all that read.
fn reads(account: &Account) -> (u64, u64) {
    let stats = account.server.stats();
    let calls = stats["calls"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, count)| (name, count.as_u64().unwrap()));
    let reads = calls.filter(|(name, _)| {
        [":Describe", ":List", ":Get"]
            .iter()
            .any(|verb| name.contains(verb))
    });
    let listings = reads
        .clone()
        .filter(|(name, _)| !OF_ONE_RESOURCE.iter().any(|read| name.contains(read)));
    (
        listings.map(|(_, count)| count).sum(),
        reads.map(|(_, count)| count).sum(),
    )
}

fn tag_vpc(account: &Account, id: &str, key: &str, value: &str) -> String {
    account.boto(&format!(
        "vpc = aws.ec2.describe_vpcs(Filters=[{{'Name': 'tag:Name', 'Values': ['{id}-vpc']}}])['Vpcs'][0]['VpcId']\n\
         aws.ec2.create_tags(Resources=[vpc], Tags=[{{'Key': '{key}', 'Value': '{value}'}}])\nprint(vpc)"
    ))
}

fn install_all(account: &Account, ids: &[String]) {
    account.boto(&format!(
        "from aws_fixture.cluster import Cluster, prerequisites\nprerequisites(aws)\n\
         for id in {ids:?}: Cluster(aws, id).create(3, True)"
    ));
}

#[test]
fn of_twenty_clusters_exactly_the_fifteen_that_are_due_go() {
    let mut account = Account::empty("us-east-1");
    let ids = |group: &str, count| {
        (0..count)
            .map(|at| format!("ci-{group}{at}-x7k2p"))
            .collect::<Vec<_>>()
    };
    let (kept, leaked, young) = (ids("kept", 2), ids("leak", 15), ids("young", 3));
    install_all(&account, &kept);
    kept.iter()
        .for_each(|id| drop(tag_vpc(&account, id, "teardown-keep", "true")));
    let mut survivors: Inventory = account.inventory();
    install_all(&account, &leaked);
    let (last_leak, before_young) = (Instant::now(), account.inventory());
    install_all(&account, &young);
    survivors.extend(
        account
            .inventory()
            .into_iter()
            .filter(|(name, _)| !before_young.contains_key(name)),
    );
    account.baseline = survivors;

    account.install("alone-x7k2p", &[]);
    account.server.reset_stats();
    let by_tag = [
        "destroy",
        "--yes",
        "--aws-region",
        "us-east-1",
        "--tag",
        "kubernetes.io/cluster/alone-x7k2p=owned",
    ];
    account.teardown(&by_tag).run().exits(0);
    let one_run = reads(&account);

    account.server.reset_stats();
    let (dir, age) = (
        TempDir::new().unwrap(),
        format!("{}ms", last_leak.elapsed().as_millis()),
    );
    let metrics = dir.path().join("sweep.prom");
    let flags = [
        "--include",
        "ci-*",
        "--older-than",
        &age,
        "--yes",
        "--metrics-file",
        metrics.to_str().unwrap(),
    ];
    let run = sweep(&account, &flags)
        .run()
        .exits(0)
        .says("finished 15 of the 15 due");
    println!(
        "listings and reads of one run: {one_run:?}, and of the sweep: {:?}, {}",
        reads(&account),
        run.report["searched"]["calls"]
    );
    account.assert_at_baseline();
    account.assert_no_refusals();
    assert!(reads(&account).0 * 4 <= one_run.0 * 15);
    assert!(text(&owner(&run, &kept[0])["reason"]).contains("teardown-keep"));
    assert!(text(&owner(&run, &young[0])["reason"]).contains("younger than"));
    let deleted =
        r#"teardown_sweep_owners{provider="aws",account="123456789012",result="deleted"} 15"#;
    assert!(
        fs::read_to_string(metrics)
            .unwrap()
            .lines()
            .any(|line| line == deleted)
    );
}

#[test]
fn a_blocked_owner_is_named_with_its_blocker_and_a_guest_goes_before_its_host() {
    let mut account = Account::empty("us-east-1");
    account.baseline = account.inventory();
    install_all(&account, &["stuck-x7k2p".into()]);
    let vpc = tag_vpc(&account, "stuck-x7k2p", "team", "ci");
    let stray = account
        .boto(&format!("print(aws.ec2.create_subnet(VpcId='{vpc}', CidrBlock='10.0.250.0/24')['Subnet']['SubnetId'])"));
    account.install(crate::account::ID, &[]);
    let guest = account.scenario(&["guest-cluster"]);
    let everyone = ["--include", "*", "--older-than", "0s"];

    sweep(&account, &everyone)
        .run()
        .exits(3)
        .says(&stray)
        .says("3 of them due. Nothing was changed");
    sweep(&account, &everyone)
        .args(["--yes", "--max-owners", "2"])
        .run()
        .exits(1)
        .logs("3 owners are due");
    assert_eq!(account.mutations(), [""; 0]);

    let run = sweep(&account, &everyone)
        .args(["--yes"])
        .run()
        .exits(3)
        .says(&stray);
    let outcomes = [crate::account::ID, text(&guest["guest_id"]), "stuck-x7k2p"]
        .map(|id| owner(&run, id)["outcome"].clone());
    assert_eq!(json!(outcomes), json!(["clean", "clean", "blocked"]));
    let defaults = ["ec2:network-acl", "ec2:route-table", "ec2:security-group"];
    let left: Vec<_> = account
        .leftovers()
        .into_values()
        .map(|item| text(&item["kind"]).to_owned())
        .collect();
    assert_eq!(
        left,
        [
            &["ec2:dhcp-options"],
            &defaults[..],
            &["ec2:subnet", "ec2:vpc"]
        ]
        .concat()
    );
    account.assert_no_refusals();
}

#[test]
fn an_owner_is_skipped_while_a_destroy_holds_it_or_it_has_anything_in_another_region() {
    let account = Account::with_cluster();
    install_all(&account, &["spread-x7k2p".into()]);
    account.boto(
        "tags = [{'ResourceType': 'volume', 'Tags': [{'Key': 'kubernetes.io/cluster/spread-x7k2p', 'Value': 'owned'}]}]\n\
         Aws(aws.endpoint, 'eu-west-1').ec2.create_volume(AvailabilityZone='eu-west-1a', Size=1, TagSpecifications=tags)",
    );
    account.time_scale(100.0);
    let state = TempDir::new().unwrap();
    let mut destroy = account
        .destroy_command(&[])
        .env("XDG_STATE_HOME", state.path())
        .start();
    destroy.wait_for_log("Deleted ec2:image");

    let command = sweep(&account, &["--include", "*", "--older-than", "0s", "--yes"]);
    let run = command
        .env("XDG_STATE_HOME", state.path())
        .run()
        .exits(0)
        .says("Deleted 0 resources, and finished 0 of the 0 due");
    assert!(
        text(&owner(&run, crate::account::ID)["reason"])
            .contains(&format!("process {}", destroy.pid())),
        "{run}"
    );
    assert!(
        text(&owner(&run, "spread-x7k2p")["reason"]).contains("eu-west-1 is not among the regions"),
        "{run}"
    );
    assert!(
        !account.server.stats()["mutations"]
            .to_string()
            .contains("spread")
    );
}

#[test]
fn deleting_needs_an_account_and_more_than_age() {
    let place = ["sweep", "--aws-region", "us-east-1", "--yes"];
    let run = |flags: &[&str]| {
        Teardown::new(place)
            .args(flags)
            .env("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
            .run()
    };
    run(&["--include", "ci-*", "--older-than", "1d"])
        .exits(2)
        .logs("--account");
    run(&["--account", "123456789012", "--older-than", "1d"])
        .exits(2)
        .logs("old does not mean leaked");
    run(&["--account", "123456789012", "--aws-role", "admin"])
        .exits(2)
        .logs("is not the ARN of a role");
}

/// The pod for one index, as a kubelet would start it, but with dummy keys in place of the web identity.
fn pod(account: &Account, container: &Value, targets: &Path, index: usize) -> std::process::Child {
    let words = |field: &str| {
        container[field]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| text(word).to_owned())
    };
    let argv: Vec<String> = words("command").chain(words("args")).collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_teardown")).parent().unwrap();
    let mut command = std::process::Command::new(&argv[0]);
    command
        .args(&argv[1..])
        .env_clear()
        .env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
    command.envs(
        container["env"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (text(&it["name"]), text(&it["value"]))),
    );
    command
        .env("JOB_COMPLETION_INDEX", index.to_string())
        .env("TARGETS", targets);
    command
        .env("XDG_STATE_HOME", targets.join(format!("state-{index}")))
        .env("AWS_ENDPOINT_URL", &account.server.url);
    command
        .env("AWS_ACCESS_KEY_ID", "testing")
        .env("AWS_SECRET_ACCESS_KEY", "testing");
    command
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn the_cron_jobs_pods_each_sweep_their_own_account() {
    let read = "import json, sys, yaml; print(json.dumps({it['kind']: it for it in yaml.safe_load_all(open(sys.argv[1]))}))";
    let manifest = repository().join("deploy/clouds.yaml");
    let manifest: Value =
        serde_json::from_str(&run_python(&["-c", read, manifest.to_str().unwrap()])).unwrap();
    let (job, lines) = (
        &manifest["CronJob"]["spec"]["jobTemplate"]["spec"],
        manifest["ConfigMap"]["data"].as_object().unwrap(),
    );
    assert_eq!(job["completions"], lines.len());

    let (mut account, targets) = (Account::empty("us-east-1"), TempDir::new().unwrap());
    let mut baselines = Vec::new();
    for (index, line) in lines {
        fs::write(targets.path().join(index), text(line)).unwrap();
        let flag = |name| {
            text(line)
                .split(' ')
                .skip_while(|&word| word != name)
                .nth(1)
                .unwrap()
        };
        let there = format!(
            "aws = Aws(aws.endpoint, '{}').assume('{}')\n",
            flag("--aws-region"),
            flag("--aws-role")
        );
        let inventory = format!(
            "{there}from aws_fixture.inventory import inventory\nprint(sorted(map(str, inventory(aws))))"
        );
        // Each account also has a namesake of the other's leak, which has not expired.
        let create = |id: &str, expiry: &str| {
            account.boto(&format!(
                "{there}from aws_fixture.account import account\nfrom aws_fixture.cluster import Cluster, prerequisites\n\
                 account(aws)\nprerequisites(aws)\nit = Cluster(aws, '{id}')\nit.create(1, True)\n\
                 aws.ec2.create_tags(Resources=[it.vpc], Tags=[{{'Key': 'teardown-expires', 'Value': '{expiry}'}}])"
            ))
        };
        create(
            if index == "0" {
                "ci-1-x7k2p"
            } else {
                "ci-0-x7k2p"
            },
            "2999-01-01",
        );
        baselines.push((account.boto(&inventory), inventory));
        create(&format!("ci-{index}-x7k2p"), "2020-01-01");
    }
    account.baseline = account.inventory();

    let pods = [0, 1].map(|index| {
        pod(
            &account,
            &job["template"]["spec"]["containers"][0],
            targets.path(),
            index,
        )
    });
    for ended in pods.map(|pod| pod.wait_with_output().unwrap()) {
        let said = String::from_utf8_lossy(&ended.stdout);
        assert!(
            ended.status.success() && said.contains("finished 1 of the 1 due"),
            "{said}"
        );
    }
    baselines
        .iter()
        .for_each(|(before, inventory)| assert_eq!(account.boto(inventory), *before));
    account.assert_at_baseline();
}
