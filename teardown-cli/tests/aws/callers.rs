//! The installer's spellings, and the places from which it is run.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use rustix::process::Signal;
use serde_json::json;

use crate::{
    account::{Account, ID, TAG},
    support::{Teardown, python},
};

#[test]
fn the_installers_flags_work_wherever_it_takes_them() {
    let account = Account::blank();
    account.small_cluster("");
    let dir = account.dir(ID);
    let before = account.inventory();
    for refused in [
        &["--dir", &dir, "destroy", "cluster", "--dir", "another"][..],
        &["--dir", &dir, "destroy", "bootstrap"],
        &["--dir", &dir, "sweep", "--aws-region", "us-east-1"],
    ] {
        account.teardown(refused).run().exits(2);
    }
    assert_eq!(account.inventory(), before);
    for spelling in [
        &[
            "--log-level=trace",
            &format!("--dir={dir}"),
            "destroy",
            "cluster",
        ][..],
        &["destroy", "--dir", &dir, "cluster", "--log-level", "fatal"],
        &[
            "--dir",
            &dir,
            "destroy",
            "cluster",
            "--dir",
            &dir,
            "--log-level",
            "panic",
            "--log-level",
            "WARNING",
        ],
    ] {
        account.teardown(spelling).run().exits(0);
    }
    account.assert_at_baseline();
    let version = format!("teardown {}", env!("CARGO_PKG_VERSION"));
    Teardown::new(["--dir", &dir, "version"])
        .run()
        .exits(0)
        .says(&version);
}

#[test]
fn the_pruners_sigquit_ends_a_run_with_its_report() {
    let account = Account::blank();
    account.small_cluster("it.nat_gateway(subnet, it.owned, it.owned)");
    account.time_scale(100.0);
    let mut running = account.destroy_command(&["--log-level", "debug"]).start();
    running.wait_for_log("Waiting for ec2:natgateway");
    running.signal(Signal::QUIT);
    assert_eq!(running.finish().exits(131).report["outcome"], "interrupted");
}

#[test]
fn endpoints_work_under_the_names_of_the_installers_newer_sdk() {
    let mut account = Account::empty("eu-west-1");
    account.baseline = account.inventory();
    account.small_cluster(
        "it.role('ours', it.owned)\ncreate_zone(aws, it.domain, tag_list(it.owned), it.vpc)",
    );
    let names = [
        "EC2",
        "EFS",
        "Elastic Load Balancing",
        "IAM",
        "Route 53",
        "S3",
        "STS",
        "Resource Groups Tagging API",
    ];
    let endpoints = names.map(|name| json!({"name": name, "url": account.server.url}));
    account.edit_metadata(|it| it["aws"]["serviceEndpoints"] = json!(endpoints));
    // A name that is not understood would lead here.
    let command = account
        .on_cluster(&["destroy", "cluster"])
        .env("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    command.run().exits(0);
    account.assert_at_baseline();
}

#[test]
fn a_refusal_for_one_region_or_resource_ends_nothing_else() {
    let account = Account::blank();
    let interface = account.small_cluster(
        "it.role('ours', it.owned)\n\
         it.make('allocate_address', 'Allocation', it.owned, NetworkBorderGroup='us-east-1-bos-1')\n\
         print(it.make('create_network_interface', 'NetworkInterface', it.owned, SubnetId=subnet))",
    );
    let not_yours = "You do not have permission to access the specified resource.";
    account.server.faults(&json!([
        { "region": "af-south-1", "error": "AuthFailure", "message": "AWS was not able to validate the provided access credentials", "status": 401 },
        { "action": "DeleteNetworkInterface", "resource": interface, "error": "AuthFailure", "message": not_yours, "times": 3 },
    ]));
    let regions = ["--aws-region", "af-south-1", "--aws-region", "us-east-1"];
    let run = account
        .teardown(&["destroy", "--yes", "--tag", TAG])
        .args(regions)
        .run();
    run.exits(5).says("in af-south-1");
    assert_eq!(account.kinds_left(), ["iam:role", "iam:role-inline-policy"]);
}

#[test]
fn a_users_rare_parts_are_read_only_after_a_refusal_and_a_partition_may_lack_them() {
    let account = Account::blank();
    account.small_cluster(
        "for name in ('plain', 'person'): aws.iam.create_user(UserName=name, Tags=tag_list(it.owned))\n\
         aws.iam.create_login_profile(UserName='person', Password='dummy-Password-1')",
    );
    account
        .server
        .faults(&json!([{ "action": "ListSSHPublicKeys", "error": "InvalidAction" }]));
    account.destroy(&[]).exits(0);
    account.assert_at_baseline();
    assert_eq!(account.server.stats()["calls"]["iam:ListSSHPublicKeys"], 1);
}

#[test]
fn a_ca_bundle_is_trusted_and_a_bad_one_is_named() {
    let account = Account::blank();
    account.small_cluster("");
    let dir = account.dir(ID);
    let mut front = python()
        .args(["tls_front.py", &account.server.url, &dir])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let url = BufReader::new(front.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let plan = || account.on_cluster(&["plan"]).env("AWS_ENDPOINT_URL", &url);
    let (bundle, config) = (format!("{dir}/front.crt"), format!("{dir}/config"));
    plan().run().exits(5).says("certificate");
    plan().env("AWS_CA_BUNDLE", &bundle).run().exits(0);
    fs::write(&config, format!("[default]\nca_bundle = {bundle}\n")).unwrap();
    plan().env("AWS_CONFIG_FILE", &config).run().exits(0);
    for (text, cause) in [
        ("", "is empty"),
        ("# None yet.\n", "no certificate"),
        (
            "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
            "certificate 1 cannot be read",
        ),
    ] {
        fs::write(&bundle, text).unwrap();
        plan()
            .env("AWS_CA_BUNDLE", &bundle)
            .run()
            .exits(2)
            .logs(cause)
            .logs(&bundle);
    }
    plan()
        .env("AWS_CA_BUNDLE", "missing.pem")
        .run()
        .exits(2)
        .logs("missing.pem");
    front.wait().unwrap();
}
