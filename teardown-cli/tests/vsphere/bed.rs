//! One or more vCenters, with a cluster and a neighbour whose id begins with the cluster's.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, Server, Teardown, run_python};

pub(crate) const ID: &str = "demo-x7k2p";
const NEIGHBOUR: &str = "demo-x7k2p-eu-b4n8q";

pub(crate) struct Bed {
    pub(crate) servers: Vec<Server>,
    baseline: Vec<Value>,
    dir: TempDir,
}

impl Bed {
    pub(crate) fn new() -> Self {
        Self::with(1, &[], &[])
    }

    pub(crate) fn with(vcenters: usize, server_flags: &[&str], cluster_flags: &[&str]) -> Self {
        let dir = TempDir::new().unwrap();
        let tls = |number: usize| dir.path().join(format!("tls-{number}"));
        let start = |number| {
            let tls = tls(number);
            Server::start_vsphere(
                &[
                    &["--time-scale", "0.01", "--tls", tls.to_str().unwrap()],
                    server_flags,
                ]
                .concat(),
            )
        };
        let servers = (0..vcenters).map(start).collect();
        let roots =
            (0..vcenters).map(|number| fs::read_to_string(tls(number).join("ca.crt")).unwrap());
        fs::write(dir.path().join("roots.pem"), roots.collect::<String>()).unwrap();
        let mut bed = Self {
            servers,
            baseline: Vec::new(),
            dir,
        };
        bed.cluster(NEIGHBOUR, cluster_flags);
        bed.baseline = bed.inventory();
        bed.cluster(ID, cluster_flags);
        bed
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn server(&self) -> &Server {
        &self.servers[0]
    }

    fn fixture(&self, args: &[&str]) -> String {
        let endpoints = self.servers.iter().flat_map(|it| ["--endpoint", &it.url]);
        run_python(&[&["-m", "vsphere_fixture"], args, &Vec::from_iter(endpoints)].concat())
    }

    fn cluster(&self, id: &str, flags: &[&str]) {
        self.fixture(
            &[
                &[
                    "cluster",
                    "--infra-id",
                    id,
                    "--dir",
                    self.dir.path().to_str().unwrap(),
                ],
                flags,
            ]
            .concat(),
        );
    }

    /// Runs Python in the last vCenter.
    pub(crate) fn build(&self, code: &str) {
        let url = &self.servers.last().unwrap().url;
        let start =
            format!("from vsphere_fixture import VCenter\nvc, ours = VCenter({url:?}), {ID:?}");
        run_python(&["-c", &format!("{start}\n{code}")]);
    }

    pub(crate) fn inventory(&self) -> Vec<Value> {
        serde_json::from_str(&self.fixture(&["inventory"])).unwrap()
    }

    /// The kind and name of each thing that the baseline lacks, sorted. The baseline itself must be unchanged.
    #[track_caller]
    pub(crate) fn left(&self) -> Vec<String> {
        let now = self.inventory();
        let changed = Vec::from_iter(self.baseline.iter().filter(|it| !now.contains(it)));
        assert!(changed.is_empty(), "changed or lost: {changed:#?}");
        let new = now.iter().filter(|it| !self.baseline.contains(it));
        let text = |row: &Value, field: &str| row[field].as_str().unwrap().replace(ID, "ID");
        let mut names =
            Vec::from_iter(new.map(|it| format!("{} {}", text(it, "kind"), text(it, "name"))));
        names.sort();
        names
    }

    #[track_caller]
    pub(crate) fn assert_clean(&self) {
        assert_eq!(self.left(), [""; 0]);
    }

    #[track_caller]
    pub(crate) fn assert_no_refusals(&self) {
        for stats in self.servers.iter().map(Server::stats) {
            assert_eq!(
                (&stats["refusals"], &stats["gaps"]),
                (&json!({}), &json!({})),
                "{:#}",
                stats["gap_messages"]
            );
        }
    }

    pub(crate) fn mutations(&self) -> Vec<Value> {
        self.server().stats()["mutations"]
            .as_array()
            .unwrap()
            .clone()
    }

    pub(crate) fn teardown(&self, args: &[&str]) -> Teardown {
        Teardown::new(args).env("SSL_CERT_FILE", self.path("roots.pem"))
    }

    pub(crate) fn on_cluster(&self, args: &[&str]) -> Teardown {
        self.teardown(args).args(["--dir"]).args([self.dir.path()])
    }

    pub(crate) fn destroy(&self, flags: &[&str]) -> Run {
        self.on_cluster(&["destroy", "--yes", "--deadline", "3m"])
            .args(flags)
            .run()
    }
}
