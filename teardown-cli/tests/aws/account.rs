//! An AWS account on a strict server of its own.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::LazyLock,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, Server, Teardown, python, run_python};

pub(crate) const ID: &str = "demo-x7k2p";
pub(crate) const TAG: &str = "kubernetes.io/cluster/demo-x7k2p=owned";

pub(crate) const ACCOUNT: &str = "123456789012";

/// Everything in a region, by `kind id`.
pub(crate) type Inventory = BTreeMap<String, Value>;

pub(crate) struct Account {
    pub(crate) server: Server,
    pub(crate) region: &'static str,
    dirs: TempDir,
    pub(crate) baseline: Inventory,
    /// Whether the inventory has the services of applications too, which takes longer.
    pub(crate) has_services: bool,
}

impl Account {
    /// An account with only what predates a cluster. Deletions take a hundredth of their real time.
    pub(crate) fn empty(region: &'static str) -> Self {
        static BLANK: LazyLock<Server> = LazyLock::new(warm_server);
        let account = Self::on(BLANK.fork(), region);
        account.script("aws_cluster.py", &["account"]);
        account
    }

    /// An account with the cluster [`ID`], and the baseline from before it.
    pub(crate) fn with_cluster() -> Self {
        static TEMPLATE: LazyLock<Template> = LazyLock::new(Template::build);
        let mut account = Self::on(TEMPLATE.server.fork(), "us-east-1");
        account.baseline = TEMPLATE.baseline.clone();
        let metadata = TEMPLATE
            .metadata
            .replace(&TEMPLATE.server.url, &account.server.url);
        fs::create_dir(account.dir(ID)).unwrap();
        fs::write(account.metadata_path(), metadata).unwrap();
        account
    }

    pub(crate) fn on(server: Server, region: &'static str) -> Self {
        Self {
            server,
            region,
            dirs: TempDir::new().unwrap(),
            baseline: Inventory::new(),
            has_services: false,
        }
    }

    fn metadata_path(&self) -> String {
        format!("{}/metadata.json", self.dir(ID))
    }

    pub(crate) fn plus_cluster(mut self) -> Self {
        self.baseline = self.inventory();
        self.install(ID, &[]);
        self
    }

    pub(crate) fn install(&self, id: &str, args: &[&str]) {
        self.script(
            "aws_cluster.py",
            &[&["create", "--infra-id", id, "--dir", &self.dir(id)], args].concat(),
        );
    }

    pub(crate) fn dir(&self, id: &str) -> String {
        self.dirs.path().join(id).display().to_string()
    }

    fn script(&self, script: &str, args: &[&str]) -> String {
        let (command, rest) = args.split_at(1);
        run_python(
            &[
                &[script],
                command,
                &["--endpoint", &self.server.url, "--region", self.region],
                rest,
            ]
            .concat(),
        )
    }

    /// Runs one of the test bed's set-ups, and returns the ids that it made.
    pub(crate) fn scenario(&self, args: &[&str]) -> Value {
        let output = self.script(
            "aws_scenario.py",
            &[args, &["--infra-id", ID, "--dir", &self.dir(ID)]].concat(),
        );
        serde_json::from_str(&output).unwrap()
    }

    /// Starts a set-up that keeps acting, as a live controller does.
    pub(crate) fn controller(&self, args: &[&str]) -> Controller {
        let mut command = python();
        command.args(["-u", "aws_scenario.py"]).args(args).args([
            "--endpoint",
            &self.server.url,
            "--dir",
            &self.dir(ID),
        ]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        Controller(child)
    }

    /// Runs Python with boto3 clients in `aws`, and returns what it prints.
    pub(crate) fn boto(&self, code: &str) -> String {
        let start = format!(
            "from aws_fixture.client import Aws\naws = Aws({:?}, {:?})",
            self.server.url, self.region
        );
        run_python(&["-c", &format!("{start}\n{code}")])
            .trim()
            .into()
    }

    /// The same, with `it` as the maker of the cluster [`ID`], which has a VPC and a subnet. Returns what it prints.
    pub(crate) fn small_cluster(&self, code: &str) -> String {
        self.boto(&format!(
            "from pathlib import Path\n\
             from aws_fixture.account import *\n\
             from aws_fixture.client import tag_list\n\
             from aws_fixture.makers.maker import *\n\
             it = Maker(aws, {ID:?}, 'demo')\n\
             it.write_metadata(Path({:?}))\n\
             it.vpc = it.make('create_vpc', 'Vpc', it.owned, CidrBlock='10.0.0.0/16')\n\
             it.private.append(subnet := it.subnet(it.zones[0], it.owned))\n\
             {code}",
            self.dir(ID)
        ))
    }

    /// An account whose baseline is what predates a cluster.
    pub(crate) fn blank() -> Self {
        let mut account = Self::empty("us-east-1");
        account.baseline = account.inventory();
        account
    }

    /// Builds a cluster as `maker` does, and returns its rights and some of its ids.
    pub(crate) fn made_by(&self, maker: &str, id: &str, flags: &[&str]) -> Value {
        let args = [
            "made-by",
            "--maker",
            maker,
            "--infra-id",
            id,
            "--dir",
            &self.dir(id),
        ];
        serde_json::from_str(&self.script("aws_scenario.py", &[&args, flags].concat())).unwrap()
    }

    /// From now on, only these actions are allowed in each account.
    pub(crate) fn enforce(&self, rights: &Value) {
        self.server.control("rights", rights);
    }

    pub(crate) fn edit_metadata(&self, edit: impl FnOnce(&mut Value)) {
        let mut metadata =
            serde_json::from_slice(&fs::read(self.metadata_path()).unwrap()).unwrap();
        edit(&mut metadata);
        fs::write(self.metadata_path(), metadata.to_string()).unwrap();
    }

    pub(crate) fn time_scale(&self, scale: f64) {
        self.server
            .control("config", &json!({ "time-scale": scale }));
    }

    pub(crate) fn inventory(&self) -> Inventory {
        self.inventory_with(if self.has_services {
            &["--services"]
        } else {
            &[]
        })
    }

    pub(crate) fn inventory_with(&self, args: &[&str]) -> Inventory {
        parse_inventory(&self.script("aws_cluster.py", &[&["inventory"], args].concat()))
    }

    /// What exists beyond the baseline. Panics if anything in the baseline is gone or changed.
    #[track_caller]
    pub(crate) fn leftovers(&self) -> Inventory {
        let mut now = self.inventory();
        for (name, before) in &self.baseline {
            assert_eq!(
                now.remove(name).as_ref(),
                Some(before),
                "{name} was not ours to touch"
            );
        }
        now
    }

    /// The kinds of the leftovers, sorted, each once.
    #[track_caller]
    pub(crate) fn kinds_left(&self) -> Vec<String> {
        let mut kinds: Vec<String> = self
            .leftovers()
            .values()
            .map(|item| text(&item["kind"]).into())
            .collect();
        kinds.dedup();
        kinds
    }

    #[track_caller]
    pub(crate) fn assert_at_baseline(&self) {
        assert_eq!(self.leftovers().into_keys().collect::<Vec<_>>(), [""; 0]);
    }

    #[track_caller]
    pub(crate) fn assert_no_refusals(&self) {
        self.assert_refusals(&json!({}));
    }

    #[track_caller]
    pub(crate) fn assert_refusals(&self, expected: &Value) {
        let stats = self.server.stats();
        assert_eq!((&stats["refusals"], &stats["gaps"]), (expected, &json!({})));
    }

    /// A user's rare parts are read only once its delete has been refused.
    #[track_caller]
    pub(crate) fn assert_only_one_user_was_refused(&self) {
        self.assert_refusals(&json!({ "iam:DeleteUser": { "DeleteConflict": 1 } }));
    }

    pub(crate) fn mutations(&self) -> Vec<String> {
        self.server.stats()["mutations"]
            .as_array()
            .unwrap()
            .iter()
            .map(|call| text(&call["action"]).into())
            .collect()
    }

    /// The binary with dummy keys, and only `metadata.json` to say where the server is.
    pub(crate) fn on_cluster(&self, command: &[&str]) -> Teardown {
        let teardown = Teardown::new(command)
            .args(["--dir", &self.dir(ID), "--deadline", "4m"])
            .with_report();
        teardown
            .env("AWS_ACCESS_KEY_ID", "testing")
            .env("AWS_SECRET_ACCESS_KEY", "testing")
    }

    /// The binary with every service pointed at the server, and no target.
    pub(crate) fn teardown(&self, args: &[&str]) -> Teardown {
        let teardown = Teardown::new(args)
            .with_report()
            .env("AWS_ENDPOINT_URL", &self.server.url);
        teardown
            .env("AWS_ACCESS_KEY_ID", "testing")
            .env("AWS_SECRET_ACCESS_KEY", "testing")
    }

    pub(crate) fn destroy_command(&self, flags: &[&str]) -> Teardown {
        self.teardown(&["destroy", "cluster", "--dir", &self.dir(ID)])
            .args(flags)
    }

    pub(crate) fn destroy(&self, flags: &[&str]) -> Run {
        self.destroy_command(flags).run()
    }

    /// Runs `plan` or `explain`.
    pub(crate) fn read_only(&self, command: &str, flags: &[&str]) -> Run {
        self.teardown(&[command, "--dir", &self.dir(ID)])
            .args(flags)
            .run()
    }
}

/// The usual cluster, built once. Tests get copies, and never call this server.
struct Template {
    server: Server,
    baseline: Inventory,
    metadata: String,
}

impl Template {
    fn build() -> Self {
        let account = Account::on(warm_server(), "us-east-1");
        account.script("aws_cluster.py", &["account"]);
        let account = account.plus_cluster();
        let metadata = fs::read_to_string(account.metadata_path()).unwrap();
        Self {
            server: account.server,
            baseline: account.baseline,
            metadata,
        }
    }
}

/// moto loads each service at its first call, so reading from all of them spares every copy that work.
pub(crate) fn warm_server() -> Server {
    let account = Account::on(
        Server::start("strict_aws", &["--time-scale", "0.01"]),
        "us-east-1",
    );
    account.inventory();
    account.boto("aws.sts.get_caller_identity()\naws.resourcegroupstaggingapi.get_resources()");
    account.server
}

pub(crate) struct Controller(Child);

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The id of the one item of a kind whose Name tag is the cluster's id and `name`.
#[track_caller]
pub(crate) fn id_of(inventory: &Inventory, kind: &str, name: &str) -> String {
    let named =
        |item: &&Value| item["kind"] == kind && item["tags"]["Name"] == format!("{ID}-{name}");
    text(
        &inventory
            .values()
            .find(named)
            .unwrap_or_else(|| panic!("no {kind} {name}"))["id"],
    )
    .into()
}

pub(crate) fn parse_inventory(json: &str) -> Inventory {
    let items: Vec<Value> = serde_json::from_str(json).unwrap();
    let name = |item: &Value| format!("{} {}", text(&item["kind"]), text(&item["id"]));
    items.into_iter().map(|item| (name(&item), item)).collect()
}
