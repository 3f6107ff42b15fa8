//! Configs, saved plans and journals on the real control plane and the strict servers.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    aws::{self, Account},
    desk::{Desk, is_running},
    gcp, k8s,
    support::{Running, wait_until},
};

fn shop(bed: &k8s::Bed) {
    bed.kubectl("create namespace shop");
    bed.kubectl("create deployment web --image none -n shop");
    bed.kubectl("create secret generic db --from-literal password=hunter2 -n shop");
    wait_until("it has a pod", || !bed.names("pods -n shop").is_empty());
}

fn namespace_then_cluster(bed: &k8s::Bed, dir: &str) -> Desk {
    let kubernetes = format!(
        "[kubernetes]\nnamespaces = [\"shop\"]\nkubeconfig = {:?}",
        bed.kubeconfig()
    );
    Desk::with_config(&format!("[cluster]\ndir = {dir:?}\n{kubernetes}"))
}

fn stop_api_server(bed: &k8s::Bed) {
    let pids = fs::read_to_string(bed.kubeconfig().with_file_name("pids")).unwrap();
    let pid = pids
        .lines()
        .find_map(|line| line.strip_suffix(" kube-apiserver"))
        .unwrap()
        .parse()
        .unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    wait_until("the API server is gone", || !is_running(pid));
}

#[track_caller]
fn wait_during(run: &mut Running, what: &str, mut done: impl FnMut() -> bool) {
    wait_until(what, || run.has_ended() || done());
    assert!(!run.has_ended(), "it ended before {what}:\n{}", run.log());
}

#[test]
fn one_config_takes_a_namespace_and_then_the_aws_cluster_under_it() {
    let (account, bed) = (Account::with_cluster(), k8s::Bed::start());
    shop(&bed);
    let desk = namespace_then_cluster(&bed, &account.dir(aws::ID));
    // So that the test has time to act as the machines would.
    account
        .server
        .faults(&json!([{ "action": "TerminateInstances", "hang": 2, "times": 1 }]));
    let mut run = desk
        .seat(account.teardown(&["destroy", "--yes", "--config", "teardown.toml"]))
        .start();

    wait_during(&mut run, "the first change in AWS", || {
        !account.mutations().is_empty()
    });
    assert_eq!(bed.get("namespace/shop"), Value::Null);
    wait_during(&mut run, "the instances terminate", || {
        account
            .mutations()
            .iter()
            .any(|it| it.contains("Terminate"))
    });
    stop_api_server(&bed);
    assert!(!run.has_ended());

    let run = run.finish().exits(0);
    assert_eq!(
        (&run.report["outcome"], &run.report["gaps"]),
        (&json!("clean"), &json!([]))
    );
    assert!(
        run.resource("shop")["outcome"] == "deleted"
            && run.resources().iter().any(|it| it["kind"] == "ec2:vpc")
    );
    account.assert_at_baseline();
    account.assert_no_refusals();
}

#[test]
fn a_run_killed_after_the_api_server_went_with_its_machines_can_be_run_again() {
    let (cloud, bed) = (gcp::Bed::cluster(), k8s::Bed::start());
    shop(&bed);
    let desk = namespace_then_cluster(&bed, cloud.dir.path().to_str().unwrap());
    let destroy = || desk.seat(cloud.teardown(&["destroy", "--yes", "--config", "teardown.toml"]));
    cloud.server.faults(
        &json!([{ "action": "compute:networks.delete", "error": "backendError", "status": 503 }]),
    );
    let mut first = destroy().start();
    wait_during(&mut first, "the machines go", || {
        !cloud.requests("compute:instances.delete").is_empty()
    });
    drop(first);
    stop_api_server(&bed);
    assert!(cloud.leftovers().contains(&gcp::NETWORK.into()));

    destroy().run().exits(0).says("was verified clean at");
    cloud.assert_clean();
}

#[test]
fn a_health_check_traceable_only_through_its_pool_goes_though_the_run_is_killed_after_the_pool() {
    let (bed, desk) = (gcp::Bed::cluster(), Desk::with_config(""));
    let scenario = bed.scenario("pool-health-check");
    let [pool, check] = gcp::names(&scenario["goes"])[..] else {
        panic!("{scenario}")
    };
    let fault = json!({ "action": "compute:httpHealthChecks.delete", "resource": gcp::short(check), "error": "backendError", "status": 503 });
    bed.server.faults(&json!([fault]));
    let mut first = desk.seat(bed.destroyer(&[])).start();
    wait_during(&mut first, "the check's turn comes", || {
        bed.server.total("faults") > 0
    });
    drop(first);
    let left = bed.leftovers();
    assert!(
        left.contains(&check.into()) && !left.contains(&pool.into()),
        "{left:?}"
    );

    let without_journal = bed.plan(&[]).exits(0);
    assert!(
        without_journal
            .resources()
            .iter()
            .all(|it| it["id"] != gcp::short(check)),
        "{without_journal}"
    );
    desk.seat(bed.destroyer(&[])).run().exits(0);
    bed.assert_clean();
}

#[test]
fn on_aws_a_saved_plan_checks_the_account_and_spares_what_has_changed() {
    let (account, desk) = (Account::with_cluster(), Desk::with_config(""));
    let (key, _) = aws::TAG.split_once('=').unwrap();
    let ours = format!("[{{'Key': '{key}', 'Value': 'owned'}}]");
    let user = format!("aws.iam.create_user(UserName='replaced', Tags={ours})");
    let tagged = format!("TagSpecifications=[{{'ResourceType': 'volume', 'Tags': {ours}}}]");
    let volume = format!(
        "print(aws.ec2.create_volume(AvailabilityZone='us-east-1a', Size=1, {tagged})['VolumeId'])"
    );
    let volumes = account.boto(&format!("{user}\n{volume}\n{volume}"));
    let (retagged, marked) = volumes.split_once('\n').unwrap();
    let teardown = |args: &[&str]| desk.seat(account.teardown(args)).run();
    let plan = teardown(&["plan", "--dir", &account.dir(aws::ID), "--out", "plan.json"]).exits(0);
    assert_eq!(
        [retagged, marked, "replaced"].map(|id| &plan.resource(id)["action"]),
        ["delete"; 3]
    );
    fs::remove_dir_all(account.dir(aws::ID)).unwrap();

    desk.write(
        "other.json",
        desk.read("plan.json").replace(
            "\"account\": \"123456789012\"",
            "\"account\": \"210987654321\"",
        ),
    );
    teardown(&["destroy", "--yes", "--plan", "other.json"])
        .exits(5)
        .says("not for 210987654321");
    assert_eq!(account.mutations(), [""; 0]);

    account.boto(&format!(
        "aws.ec2.delete_tags(Resources=['{retagged}'], Tags={ours})
aws.ec2.create_tags(Resources=['{marked}'], Tags=[{{'Key': 'teardown-keep', 'Value': 'true'}}])
aws.iam.delete_user(UserName='replaced')
{user}"
    ));
    teardown(&["destroy", "--yes", "--plan", "plan.json"])
        .exits(3)
        .says("has been replaced");
    let left: Vec<_> = account.leftovers().into_keys().collect();
    let is_left = |id: &&str| left.iter().any(|name| name.ends_with(id));
    assert!(
        left.len() == 3 && [retagged, marked, "replaced"].iter().all(is_left),
        "{left:?}"
    );
}

#[test]
fn on_kubernetes_a_saved_plan_spares_what_has_changed_and_takes_a_live_namespace() {
    let (bed, desk) = (k8s::Bed::start(), Desk::with_config(""));
    let teardown = |args| desk.seat(bed.teardown(args)).run();
    let create = |names: &str| {
        names
            .split(' ')
            .for_each(|name| drop(bed.kubectl(&format!("create configmap {name}"))));
        bed.kubectl(&format!("label configmap {names} team=red"));
    };
    create("same retagged marked replaced");
    teardown("plan --selector team=red --out plan.json")
        .exits(0)
        .says("4 resources to delete");
    bed.kubectl("label configmap retagged team=blue --overwrite");
    bed.kubectl("label configmap marked teardown-keep=true");
    bed.kubectl("delete configmap replaced");
    create("replaced");
    teardown("destroy --yes --plan plan.json").exits(3);
    assert_eq!(
        bed.names("configmaps"),
        [
            "configmap/marked",
            "configmap/replaced",
            "configmap/retagged"
        ]
    );

    shop(&bed);
    teardown("plan --namespace shop --out plan.json").exits(0);
    assert!(
        !desk.read("plan.json").contains("aHVudGVyMg")
            && !desk.read("plan.json").contains("hunter2")
    );
    teardown("destroy --yes --plan plan.json").exits(0);
    bed.assert_erased("shop");
}

#[test]
fn one_config_selects_by_tags_and_labels_at_three_providers_and_a_wrong_account_stops_them_all() {
    let (mut account, mut cloud, bed) = (
        Account::empty("eu-west-1"),
        gcp::Bed::project(&[]),
        k8s::Bed::start(),
    );
    (account.baseline, cloud.baseline) = (account.inventory(), cloud.inventory());
    let tags = "[{'ResourceType': 'volume', 'Tags': [{'Key': 'env', 'Value': 'ci'}]}]";
    account.boto(&format!(
        "aws.ec2.create_volume(AvailabilityZone='eu-west-1a', Size=1, TagSpecifications={tags})"
    ));
    cloud.insert(
        "zones/us-east1-b/disks",
        json!({ "name": "scratch", "labels": { "env": "ci" } }),
    );
    for name in ["labelled", "named", "other"] {
        bed.kubectl(&format!("create configmap {name}"));
    }
    bed.kubectl("label configmap labelled env=ci");
    let destroy = |number: &str| {
        let desk = Desk::with_config(&format!(
            r#"aws = {{ regions = ["eu-west-1"], tags.env = "ci", account = "{number}" }}
            gcp = {{ project = "acme-dev", labels.env = "ci" }}
            kubernetes = {{ selector = "env=ci", resources = ["configmap/named"], in-namespace = "default" }}"#
        ));
        let teardown =
            desk.seat(account.teardown(&["destroy", "--yes", "--config", "teardown.toml"]));
        let teardown = teardown
            .env("TEARDOWN_GCP_ENDPOINT", &cloud.server.url)
            .env("KUBECONFIG", bed.kubeconfig());
        teardown.env("CLOUDSDK_AUTH_ACCESS_TOKEN", "dummy").run()
    };
    destroy("210987654321")
        .exits(5)
        .says("not for 210987654321");
    assert_eq!(
        (
            bed.names("configmaps").len(),
            cloud.leftovers().len(),
            account.mutations().len()
        ),
        (3, 1, 0)
    );

    destroy("123456789012").exits(0);
    assert_eq!(bed.names("configmaps"), ["configmap/other"]);
    account.assert_at_baseline();
    cloud.assert_clean();
}
