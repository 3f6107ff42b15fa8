//! A foundation with a neighbour by each API, on the same tier-0 routers and floating pools.

use std::{path::PathBuf, sync::LazyLock};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, Server, Teardown, run_python};

pub(crate) const UUID: &str = "8de000ff-a87a-4930-81ba-106d42c2471e";
pub(crate) const DEPLOYMENT: &str = "service-instance_8de000ff-a87a-4930-81ba-106d42c2471e";
pub(crate) const APIS: [&str; 2] = ["manager", "policy"];
const NEIGHBOURS: [&str; 2] = [
    "11111111-1111-4111-8111-111111111111",
    "22222222-2222-4222-8222-222222222222",
];

static TLS: LazyLock<TempDir> =
    LazyLock::new(|| TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());

pub(crate) fn tls(file: &str) -> PathBuf {
    TLS.path().join(file)
}

pub(crate) struct Bed {
    pub(crate) nsx: Server,
    pub(crate) bosh: Server,
    /// What the fixture says of the cluster.
    pub(crate) cluster: Value,
    baseline: Vec<Value>,
    /// Its runs share this state directory.
    pub(crate) state: TempDir,
}

impl Bed {
    fn on(nsx: Server, bosh: Server) -> Self {
        bosh.control("config", &json!({"nsx": nsx.plain_url()}));
        Self {
            nsx,
            bosh,
            cluster: Value::Null,
            baseline: Vec::new(),
            state: TempDir::new().unwrap(),
        }
    }

    fn with_neighbours() -> &'static Self {
        static BED: LazyLock<Bed> = LazyLock::new(|| {
            let start = |module| {
                Server::start(
                    module,
                    &[
                        "--time-scale",
                        "0.01",
                        "--tls",
                        TLS.path().to_str().unwrap(),
                    ],
                )
            };
            let mut bed = Bed::on(start("strict_nsx"), start("strict_bosh"));
            bed.fixture(&["foundation"]);
            for (uuid, api) in NEIGHBOURS.into_iter().zip(APIS) {
                bed.fixture(&["cluster", "--uuid", uuid, "--api", api]);
            }
            bed.baseline = bed.inventory();
            bed
        });
        &BED
    }

    pub(crate) fn new(api: &str, flags: &[&str]) -> Self {
        let original = Self::with_neighbours();
        let mut bed = Self::on(original.nsx.fork(), original.bosh.fork());
        bed.baseline = original.baseline.clone();
        let made = bed.fixture(&[&["cluster", "--uuid", UUID, "--api", api], flags].concat());
        bed.cluster = serde_json::from_str(&made).unwrap();
        bed
    }

    fn fixture(&self, args: &[&str]) -> String {
        let servers = [
            "--nsx",
            &self.nsx.plain_url(),
            "--bosh",
            &self.bosh.plain_url(),
        ];
        run_python(&[&["-m", "tkgi_fixture"], args, &servers].concat())
    }

    /// Runs Python in which `switch` is the nodes' switch or segment, and `pool` the floating pool.
    pub(crate) fn build(&self, code: &str) -> String {
        let start = format!(
            "from tkgi_fixture import Nsx, tags\n\
             nsx, uuid = Nsx({:?}), {UUID:?}\n\
             read = lambda key: dict(nsx.call('GET', key), key=key)\n\
             switch, pool, tier0 = read({}), read({}), {}\n\
             ours, theirs = tags({{'ncp/cluster': f'pks-{{uuid}}'}}), tags({{'ncp/cluster': 'pks-other'}})",
            self.nsx.plain_url(),
            self.cluster["switch"],
            self.cluster["pool"],
            self.cluster["tier0"],
        );
        run_python(&["-c", &format!("{start}\n{code}")])
            .trim()
            .into()
    }

    pub(crate) fn inventory(&self) -> Vec<Value> {
        serde_json::from_str(&self.fixture(&["inventory"])).unwrap()
    }

    /// The rows that the baseline lacks, without mirrors. The baseline itself must be unchanged.
    #[track_caller]
    pub(crate) fn left(&self) -> Vec<Value> {
        let mut now = self.inventory();
        let changed = Vec::from_iter(self.baseline.iter().filter(|it| !now.contains(it)));
        assert!(changed.is_empty(), "changed or lost: {changed:#?}");
        now.retain(|it| !self.baseline.contains(it) && it["mirror"] != true);
        now
    }

    #[track_caller]
    pub(crate) fn count_left(&self, kind: &str) -> usize {
        self.left().iter().filter(|it| it["kind"] == kind).count()
    }

    /// Puts the shared objects into the baseline as they now are.
    pub(crate) fn accept_tags_on_shared_objects(&mut self) {
        let now = self.inventory();
        for row in &mut self.baseline {
            *row = now
                .iter()
                .find(|it| (&it["kind"], &it["id"]) == (&row["kind"], &row["id"]))
                .unwrap()
                .clone();
        }
    }

    #[track_caller]
    pub(crate) fn assert_clean(&self) {
        assert_eq!(self.left(), [Value::Null; 0]);
        self.assert_none(&["damage", "gaps"]);
    }

    /// Each name is that of a total in both servers' statistics.
    #[track_caller]
    pub(crate) fn assert_none(&self, names: &[&str]) {
        for stats in [self.nsx.stats(), self.bosh.stats()] {
            for &name in names {
                assert_eq!(
                    stats["totals"][name], 0,
                    "{name}: {:#} {:#}",
                    stats[name], stats["gap_messages"]
                );
            }
        }
    }

    pub(crate) fn mutations(&self) -> Vec<Value> {
        self.nsx.stats()["mutations"].as_array().unwrap().clone()
    }

    /// The descriptions of the tasks that the product has queued, in order, without the deployment's name.
    pub(crate) fn tasks(&self) -> Vec<String> {
        let stats = self.bosh.stats();
        let mut tasks = Vec::from_iter(
            stats["tasks"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["backstage"] == false),
        );
        tasks.sort_by_key(|it| it["id"].as_u64());
        let short = |it: &&Value| {
            let text = it["description"].as_str().unwrap().replace(DEPLOYMENT, "");
            text.replace(" from deployment", "").trim().to_owned()
        };
        tasks.iter().map(short).collect()
    }

    pub(crate) fn change(&self, name: &str, value: Value) {
        self.bosh
            .control("change", &json!({"deployment": DEPLOYMENT, name: value}));
    }

    pub(crate) fn teardown(&self, args: &[&str]) -> Teardown {
        Teardown::new(args)
            .env("XDG_STATE_HOME", self.state.path())
            .env("BOSH_ENVIRONMENT", &self.bosh.url)
            .env("BOSH_CLIENT", "ops_manager")
            .env("BOSH_CLIENT_SECRET", "strict-bosh-secret")
            .env("BOSH_CA_CERT", tls("ca.crt"))
            .env(
                "NSXT_MANAGER_HOST",
                self.nsx.url.trim_start_matches("https://"),
            )
            .env("NSXT_CA_FILE", tls("ca.crt"))
            .env("NSXT_CLIENT_AUTH_CERT_FILE", tls("client.crt"))
            .env("NSXT_CLIENT_AUTH_KEY_FILE", tls("client.key"))
    }

    pub(crate) fn on_cluster(&self, flags: &[&str]) -> Teardown {
        self.teardown(&[
            "destroy",
            "--yes",
            "--deadline",
            "4m",
            "--tkgi-cluster",
            UUID,
        ])
        .args(flags)
    }

    pub(crate) fn destroy(&self, flags: &[&str]) -> Run {
        self.on_cluster(flags).run()
    }
}
