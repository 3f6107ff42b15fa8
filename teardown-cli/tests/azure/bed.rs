//! A subscription on the strict server.

use std::{collections::BTreeMap, fs, sync::LazyLock};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, Server, Teardown, run_python};

pub(crate) const SUBSCRIPTION: &str = "11111111-1111-4111-8111-111111111111";
pub(crate) const TOKEN: &str = "strict-azure-token";
pub(crate) const ID: &str = "demo-x7k2p";
pub(crate) const BY_TAG: [&str; 4] = ["--azure-subscription", SUBSCRIPTION, "--tag", "env=pr-1"];

/// What each snippet of Python begins with.
const BUILDERS: &str = "from azure_fixture import Azure\n\
    az = Azure(endpoint)\n\
    env, kept = {'env': 'pr-1'}, {'env': 'pr-1', 'teardown-keep': 'true'}\n\
    rg, zone = 'demo-x7k2p-rg', az.id('dns-rg', 'Microsoft.Network/dnszones', 'example.test')\n";

/// By id, less the subscription.
pub(crate) type Inventory = BTreeMap<String, Value>;

pub(crate) struct Bed {
    pub(crate) server: Server,
    pub(crate) baseline: Inventory,
    pub(crate) dir: TempDir,
}

impl Bed {
    /// What predates any cluster, and a neighbour in the shared network.
    fn with_neighbour() -> &'static Self {
        static BED: LazyLock<Bed> = LazyLock::new(|| {
            let mut bed = Bed::on(Server::start(
                "strict_azure",
                &["--time-scale", "0.01", "--forks"],
            ));
            bed.fixture(&["subscription"]);
            bed.cluster(&[
                "--infra-id",
                "demo-eu-b4n8q",
                "--cluster-name",
                "demo-eu",
                "--shared-network",
            ]);
            bed.baseline = bed.inventory();
            bed
        });
        &BED
    }

    fn on(server: Server) -> Self {
        Self {
            server,
            baseline: Inventory::new(),
            dir: TempDir::new().unwrap(),
        }
    }

    fn copy(&self) -> Self {
        let copy = Self {
            baseline: self.baseline.clone(),
            ..Self::on(self.server.fork())
        };
        let metadata = |bed: &Self| bed.dir.path().join("metadata.json");
        fs::copy(metadata(self), metadata(&copy)).unwrap();
        copy
    }

    /// The cluster `demo`, beside the neighbour in the baseline.
    pub(crate) fn with_cluster(flags: &[&str]) -> Self {
        let bed = Self::with_neighbour().copy();
        bed.cluster(&[&["--infra-id", ID, "--cluster-name", "demo"], flags].concat());
        bed
    }

    /// What `code` builds, beside the neighbour in the baseline.
    pub(crate) fn with(code: &str) -> Self {
        let bed = Self::with_neighbour().copy();
        bed.build(code);
        bed
    }

    pub(crate) fn fixture(&self, args: &[&str]) -> String {
        run_python(
            &[
                &["-m", "azure_fixture"],
                args,
                &["--endpoint", &self.server.url],
            ]
            .concat(),
        )
    }

    pub(crate) fn cluster(&self, flags: &[&str]) {
        self.fixture(
            &[
                &["cluster", "--dir", self.dir.path().to_str().unwrap()],
                flags,
            ]
            .concat(),
        );
    }

    pub(crate) fn build(&self, code: &str) {
        run_python(&[
            "-c",
            &format!("endpoint = {:?}\n{BUILDERS}{code}", self.server.url),
        ]);
    }

    pub(crate) fn inventory(&self) -> Inventory {
        let all: Vec<Value> = serde_json::from_str(&self.fixture(&["inventory"])).unwrap();
        let short = |it: &Value| {
            it["id"].as_str().unwrap().replace(
                &format!("/subscriptions/{SUBSCRIPTION}/resourcegroups/"),
                "",
            )
        };
        all.into_iter().map(|it| (short(&it), it)).collect()
    }

    /// The last part of the id of each thing that the baseline lacks. The baseline itself must still be there.
    #[track_caller]
    pub(crate) fn left(&self) -> Vec<String> {
        let now = self.inventory();
        let lost: Vec<_> = self
            .baseline
            .keys()
            .filter(|it| !now.contains_key(*it))
            .collect();
        assert!(lost.is_empty(), "lost: {lost:#?}");
        let new = now.keys().filter(|it| !self.baseline.contains_key(*it));
        // An assignment's name is random.
        let new = new.map(|it| match it.contains("/roleassignments/") {
            true => "role-assignment",
            false => it,
        });
        let mut names: Vec<String> = new
            .map(|it| it.rsplit('/').next().unwrap().into())
            .collect();
        names.sort();
        names
    }

    #[track_caller]
    pub(crate) fn assert_at_baseline(&self) {
        let now = self.inventory();
        let differs = |id: &&String| now.get(*id) != self.baseline.get(*id);
        let changed: Vec<_> = now
            .keys()
            .chain(self.baseline.keys())
            .filter(differs)
            .map(|id| (id, now.get(id)))
            .collect();
        assert!(changed.is_empty(), "{changed:#?}");
    }

    #[track_caller]
    pub(crate) fn assert_no_refusals(&self) {
        let stats = self.server.stats();
        assert_eq!(
            (&stats["refusals"], &stats["gaps"]),
            (&json!({}), &json!({})),
            "{:#}",
            stats["gap_messages"]
        );
    }

    pub(crate) fn mutations(&self) -> Vec<Value> {
        self.server.stats()["mutations"].as_array().unwrap().clone()
    }

    pub(crate) fn teardown(&self, args: &[&str]) -> Teardown {
        Teardown::new(args)
            .env("TEARDOWN_AZURE_ENDPOINT", &self.server.url)
            .env("TEARDOWN_AZURE_TOKEN", TOKEN)
            .env("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION)
    }

    pub(crate) fn on_cluster(&self, flags: &[&str]) -> Teardown {
        self.teardown(&["destroy", "--yes", "--deadline", "3m", "--dir"])
            .args([self.dir.path()])
            .args(flags)
    }

    pub(crate) fn destroy(&self, flags: &[&str]) -> Run {
        self.on_cluster(flags).run()
    }

    pub(crate) fn destroy_tagged(&self, flags: &[&str]) -> Run {
        self.teardown(&["destroy", "--yes", "--deadline", "3m"])
            .args(BY_TAG)
            .args(flags)
            .run()
    }
}
