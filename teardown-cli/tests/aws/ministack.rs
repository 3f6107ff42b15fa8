//! A second judge: ministack, an emulator that shares no code with moto or the strict layer.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::{
    account::{ID, Inventory, parse_inventory, text},
    support::{Teardown, cache, run_python, wait_until},
};

/// ministack does not have these, so nothing of their kinds can exist there.
const LACKING: [&str; 7] = [
    "describe_carrier_gateways",
    "describe_hosts",
    "describe_vpc_endpoint_service_configurations",
    "get_login_profile",
    "list_service_specific_credentials",
    "list_signing_certificates",
    "list_ssh_public_keys",
];

pub(crate) struct Ministack {
    process: Child,
    url: String,
    dir: TempDir,
}

impl Ministack {
    pub(crate) fn start() -> Self {
        let dir = TempDir::new().unwrap();
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut process = Command::new(cache().join("ministack/bin/python"))
            .args(["-m", "ministack"])
            .env_clear()
            .env("TMPDIR", dir.path())
            .env("S3_DATA_DIR", dir.path())
            .env("GATEWAY_PORT", address.port().to_string())
            // By default it listens on every interface, opens two more ports, and tidies up the machine's containers.
            .envs([
                ("BIND_HOST", "127.0.0.1"),
                ("SFTP_ENABLED", "0"),
                ("IOT_MTLS_ENABLED", "0"),
            ])
            .env("DOCKER_HOST", "unix:///nonexistent")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("ministack listens", || {
            assert!(process.try_wait().unwrap().is_none(), "ministack has ended");
            TcpStream::connect(address).is_ok()
        });
        Self {
            process,
            url: format!("http://{address}"),
            dir,
        }
    }

    pub(crate) fn script(&self, args: &[&str]) -> String {
        run_python(&[&args[..2], &["--endpoint", &self.url], &args[2..]].concat())
    }

    /// Returns the cluster's directory. ministack has no classic balancers, and cannot boot a copied image.
    fn install(&self, maker: &str, id: &str, name: &str) -> String {
        let dir = self.dir.path().join(id).display().to_string();
        let cluster = [
            "--maker",
            maker,
            "--infra-id",
            id,
            "--cluster-name",
            name,
            "--dir",
            &dir,
        ];
        self.script(&[&["aws_scenario.py", "made-by", "--plain"][..], &cluster].concat());
        dir
    }

    pub(crate) fn teardown(&self, args: &[&str]) -> Teardown {
        Teardown::new(args)
            .with_report()
            .env("AWS_ENDPOINT_URL", &self.url)
            .env("AWS_ACCESS_KEY_ID", "testing")
            .env("AWS_SECRET_ACCESS_KEY", "testing")
    }

    /// Runs Python with boto3 clients in `aws`, and returns what it prints.
    pub(crate) fn boto(&self, code: &str) -> String {
        let start = format!(
            "from aws_fixture.client import Aws\naws = Aws({:?}, 'us-east-1')",
            self.url
        );
        run_python(&["-c", &format!("{start}\n{code}")])
            .trim()
            .into()
    }

    fn inventory(&self) -> Inventory {
        self.inventory_with(&[])
    }

    /// `more` may begin with further operations that it lacks.
    pub(crate) fn inventory_with(&self, more: &[&str]) -> Inventory {
        parse_inventory(
            &self.script(
                &[
                    &["aws_cluster.py", "inventory", "--lacking"][..],
                    &LACKING,
                    more,
                ]
                .concat(),
            ),
        )
    }

    /// ministack's TerminateInstances leaves root volumes attached for good. They are the emulator's own leak.
    #[track_caller]
    pub(crate) fn assert_only_its_own_leaks_are_new(
        &self,
        mut after: Inventory,
        before: &Inventory,
    ) {
        let leaked = self.boto(
            "for reservation in aws.ec2.describe_instances()['Reservations']:\n\
             \x20   for it in reservation['Instances']:\n\
             \x20       if it['State']['Name'] == 'terminated': print(it['BlockDeviceMappings'][0]['Ebs']['VolumeId'])",
        );
        after.retain(|name, it| {
            before.contains_key(name) || !leaked.lines().any(|id| id == text(&it["id"]))
        });
        assert_eq!(Vec::from_iter(after.keys()), Vec::from_iter(before.keys()));
        assert_eq!(&after, before);
    }
}

impl Drop for Ministack {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_cluster_goes_and_its_neighbour_is_untouched() {
    for maker in ["terraform", "cluster-api"] {
        let cloud = Ministack::start();
        cloud.script(&["aws_cluster.py", "account"]);
        cloud.install(maker, "demo-x7k2p-eu-b8c4d", "demo-x7k2p-eu");
        let before = cloud.inventory();
        let dir = cloud.install(maker, ID, "demo");
        let installed = cloud.inventory();
        cloud
            .teardown(&["plan", "--preflight", "--dir", &dir])
            .run()
            .says("In AWS account");
        assert_eq!(cloud.inventory(), installed, "ministack ignores DryRun");
        let run = cloud
            .teardown(&["destroy", "cluster", "--dir", &dir, "--deadline", "3m"])
            .run()
            .exits(0);
        assert_eq!(run.report["outcome"], "clean");
        cloud.assert_only_its_own_leaks_are_new(cloud.inventory(), &before);
    }
}
