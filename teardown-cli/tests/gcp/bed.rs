//! A server, a project with bystanders in it, and a cluster.

use std::{collections::BTreeMap, fs, sync::LazyLock};

use serde_json::{Value, json};
use teardown_gcp::{Access, Gcp};
use tempfile::TempDir;

use crate::support::{Run, Running, Server, Teardown, run_python, wait_until};

pub(crate) const ID: &str = "demo-x7k2p";
/// As long as the installer allows, so that a sibling shares its first 22 characters.
pub(crate) const LONG_ID: &str = "twenty-one-characters-x7k2p";
pub(crate) const NETWORK: &str = "projects/acme-dev/global/networks/demo-x7k2p-network";
pub(crate) const SUBNET: &str =
    "projects/acme-dev/regions/us-east1/subnetworks/demo-x7k2p-worker-subnet";
pub(crate) const SHARED_VPC: [&str; 4] = [
    "--network-project",
    "acme-host",
    "--dns-project",
    "acme-dns",
];

pub(crate) type Inventory = BTreeMap<String, Value>;

pub(crate) struct Bed {
    pub(crate) server: Server,
    pub(crate) dir: TempDir,
    /// What existed just before the cluster was made.
    pub(crate) baseline: Inventory,
    options: Vec<String>,
}

impl Bed {
    /// `options` go to every command of the fixture.
    pub(crate) fn project(options: &[&str]) -> Self {
        static BLANK: LazyLock<Server> = LazyLock::new(start_server);
        let bed = Self::on(BLANK.fork(), options);
        bed.fixture(&["project"]);
        bed
    }

    /// A project on a server of its own, which can be [forked](Self::fork).
    pub(crate) fn original() -> Self {
        let bed = Self::on(start_server(), &[]);
        bed.fixture(&["project"]);
        bed
    }

    pub(crate) fn fork(&self) -> Self {
        let mut bed = Self::on(self.server.fork(), &[]);
        bed.baseline = self.baseline.clone();
        bed
    }

    /// A copy of the usual cluster, which is built once.
    pub(crate) fn cluster() -> Self {
        static TEMPLATE: LazyLock<(Server, Inventory, Vec<u8>)> = LazyLock::new(|| {
            let bed = Bed::original().with_cluster();
            let metadata = fs::read(bed.dir.path().join("metadata.json")).unwrap();
            (bed.server, bed.baseline, metadata)
        });
        let (server, baseline, metadata) = &*TEMPLATE;
        let mut bed = Self::on(server.fork(), &[]);
        bed.baseline = baseline.clone();
        fs::write(bed.dir.path().join("metadata.json"), metadata).unwrap();
        bed
    }

    fn on(server: Server, options: &[&str]) -> Self {
        let options = options.iter().map(|&option| option.to_owned()).collect();
        Self {
            server,
            dir: TempDir::new().unwrap(),
            baseline: Inventory::new(),
            options,
        }
    }

    pub(crate) fn with_cluster(mut self) -> Self {
        self.baseline = self.inventory();
        self.fixture(&["create", "--dir", self.dir()]);
        self
    }

    /// Adds what one of `testbed/gcp_cluster/makers` makes. Its `metadata.json` replaces any other.
    pub(crate) fn make(&self, maker: &str, id: &str, name: &str) {
        self.fixture(&[
            "create",
            "--dir",
            self.dir(),
            "--maker",
            maker,
            "--infra-id",
            id,
            "--name",
            name,
        ]);
    }

    /// Until the next inventory, the caller has only this documented role.
    pub(crate) fn limit_to(&self, role: &str) {
        self.fixture(&["role", role]);
    }

    fn dir(&self) -> &str {
        self.dir.path().to_str().unwrap()
    }

    fn fixture(&self, command: &[&str]) -> String {
        let options: Vec<_> = self.options.iter().map(String::as_str).collect();
        run_python(
            &[
                &["-m", "gcp_cluster"],
                command,
                &["--endpoint", &self.server.url],
                &options,
            ]
            .concat(),
        )
    }

    pub(crate) fn scenario(&self, name: &str) -> Value {
        serde_json::from_str(&self.fixture(&["scenario", name])).unwrap()
    }

    /// Ends any faults and limits on rights first.
    pub(crate) fn inventory(&self) -> Inventory {
        self.server.control("rights", &json!({}));
        self.server.faults(&json!([]));
        serde_json::from_str(&self.fixture(&["inventory"])).unwrap()
    }

    /// Changes something in Compute by hand, and waits for it. `path` is within `acme-dev`.
    pub(crate) fn compute(&self, method: &str, path: &str, body: &Value) {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let mut operation = self.server.request(
            method,
            &format!("/compute/v1/projects/acme-dev/{path}"),
            &body,
        );
        let link = operation["selfLink"]
            .as_str()
            .unwrap()
            .replace("https://www.googleapis.com", "");
        wait_until("the operation ends", || {
            operation = self.server.request("GET", &link, "");
            operation["status"] == "DONE"
        });
        assert_eq!(operation["error"], Value::Null);
    }

    /// Gives the new resource's name in the inventory.
    pub(crate) fn insert(&self, collection: &str, body: Value) -> String {
        self.compute("POST", collection, &body);
        format!(
            "projects/acme-dev/{collection}/{}",
            body["name"].as_str().unwrap()
        )
    }

    /// A private zone in `acme-dev`. Gives its name in the inventory.
    pub(crate) fn private_zone(&self, name: &str, domain: &str, labels: Value) -> String {
        let zone = json!({"name": name, "dnsName": domain, "description": "", "visibility": "private", "labels": labels});
        self.server.request(
            "POST",
            "/dns/v1/projects/acme-dev/managedZones",
            &zone.to_string(),
        );
        format!("projects/acme-dev/managedZones/{name}")
    }

    /// An A record. Gives its name in the inventory.
    pub(crate) fn record(&self, zone: &str, name: &str, ip: &str) -> String {
        let records = format!("projects/acme-dev/managedZones/{zone}/rrsets");
        let record = json!({"name": name, "type": "A", "rrdatas": [ip]});
        self.server
            .request("POST", &format!("/dns/v1/{records}"), &record.to_string());
        format!("{records}/{name}/A")
    }

    pub(crate) fn machine(&self, name: &str, labels: Value) -> String {
        let body =
            json!({"name": name, "labels": labels, "networkInterfaces": [{"subnetwork": SUBNET}]});
        self.insert("zones/us-east1-b/instances", body)
    }

    pub(crate) fn provider(&self) -> Gcp {
        Gcp::in_project(
            "acme-dev",
            Access::token("dummy")
                .unwrap()
                .with_endpoint(&self.server.url)
                .unwrap(),
        )
        .unwrap()
    }

    /// With no target.
    pub(crate) fn teardown(&self, args: &[&str]) -> Teardown {
        let teardown = Teardown::new(args).env("TEARDOWN_GCP_ENDPOINT", &self.server.url);
        teardown
            .env("CLOUDSDK_AUTH_ACCESS_TOKEN", "dummy")
            .with_report()
    }

    pub(crate) fn plan(&self, flags: &[&str]) -> Run {
        self.teardown(&["plan", "--dir", self.dir()])
            .args(flags)
            .run()
    }

    /// The server's statistics then cover this run alone.
    pub(crate) fn destroyer(&self, flags: &[&str]) -> Teardown {
        self.server.reset_stats();
        self.teardown(&["destroy", "cluster", "--dir", self.dir()])
            .args(flags)
    }

    pub(crate) fn destroy_labelled(&self, label: &str) -> Run {
        self.destroy_labelled_with(label, &[])
    }

    pub(crate) fn destroy_labelled_with(&self, label: &str, flags: &[&str]) -> Run {
        let target = ["--gcp-project", "acme-dev", "--label", label];
        let run = self
            .teardown(&["destroy", "--yes"])
            .args(target)
            .args(flags)
            .run();
        assert_eq!(self.server.stats()["gap_messages"], json!([]), "{run}");
        run
    }

    pub(crate) fn destroy(&self, flags: &[&str]) -> Run {
        let run = self.destroyer(flags).run();
        assert_eq!(self.server.stats()["gap_messages"], json!([]), "{run}");
        run
    }

    /// The requests of all the changes that were tried by one call, such as `compute:networks.delete`.
    pub(crate) fn requests(&self, action: &str) -> Vec<String> {
        let stats = self.server.stats();
        let made = stats["mutations"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["action"] == action);
        made.map(|it| it["request"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Until the project has been listed this often since the statistics were reset, or the run has ended.
    pub(crate) fn wait_for_listings(&self, count: u64, run: &mut Running) {
        let listings =
            || self.server.stats()["calls"]["compute:vpnGateways.aggregatedList"].as_u64();
        wait_until("the project is listed again", || {
            run.has_ended() || listings() >= Some(count)
        });
    }

    #[track_caller]
    pub(crate) fn assert_no_refusals(&self) {
        assert_eq!(self.server.stats()["refusals"], json!({}));
    }

    /// What exists beyond the baseline, which itself must be unchanged.
    #[track_caller]
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let mut now = self.inventory();
        for (name, was) in &self.baseline {
            assert_eq!(now.remove(name).as_ref(), Some(was), "{name} was touched");
        }
        // These belong to a network or subnet, and have no life of their own.
        let is_system_route =
            |name: &String| name.contains("/default-route-") || name.contains("/peering-route-");
        now.into_keys()
            .filter(|name| !is_system_route(name))
            .collect()
    }

    #[track_caller]
    pub(crate) fn assert_left<S: AsRef<str>>(&self, expected: impl IntoIterator<Item = S>) {
        let mut expected: Vec<_> = expected
            .into_iter()
            .map(|name| name.as_ref().to_owned())
            .collect();
        expected.sort();
        assert_eq!(self.leftovers(), expected);
    }

    #[track_caller]
    pub(crate) fn assert_clean(&self) {
        self.assert_left::<&str>([]);
    }
}

fn start_server() -> Server {
    Server::start("strict_gcp", &["--time-scale", "0.002"])
}

/// The strings in a JSON array.
pub(crate) fn names(list: &Value) -> Vec<&str> {
    let names: Vec<_> = list
        .as_array()
        .unwrap()
        .iter()
        .map(|name| name.as_str().unwrap())
        .collect();
    assert!(!names.is_empty());
    names
}

pub(crate) fn short(name: &str) -> &str {
    name.rsplit('/').next().unwrap()
}

pub(crate) fn label(id: &str, value: &str) -> Value {
    json!({format!("kubernetes-io-cluster-{id}"): value})
}
