//! The provider keeps the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use serde_json::{Value, json};
use teardown_core::{Key, Selector, Tags, async_trait};
use teardown_gcp::{Access, Gcp, Target};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::{Server, run_python, wait_until};

const ZONE: &str = "us-east1-b";
const PAGE_SIZE: usize = 4;

struct Disks(Server);

fn disk(name: &str) -> Key {
    Key::new("compute:disk", ZONE, name)
}

fn label(owner: &str) -> String {
    format!("kubernetes-io-cluster-{owner}")
}

fn url(path: &str) -> String {
    format!("/compute/v1/projects/acme-dev/zones/{ZONE}/{path}")
}

impl Disks {
    fn get(&self, path: &str) -> Value {
        self.0.request("GET", &url(path), "")
    }

    /// Waits for the operation.
    fn change(&self, method: &str, path: &str, body: &str) {
        let started = self.0.request(method, &url(path), body);
        let operation = format!("operations/{}", started["name"].as_str().unwrap());
        wait_until("the operation ends", || {
            self.get(&operation)["status"] == "DONE"
        });
        assert_eq!(self.get(&operation)["error"], Value::Null);
    }

    fn make_disk(&self, name: &str, labels: &Value) -> Key {
        self.change(
            "POST",
            "disks",
            &json!({"name": name, "labels": labels}).to_string(),
        );
        disk(name)
    }

    fn make_machine(&self, name: &str, labels: &Value, disk: &Key) -> Key {
        let interface =
            json!({"subnetwork": "projects/acme-dev/regions/us-east1/subnetworks/office"});
        let disk = json!({"source": format!("projects/acme-dev/zones/{ZONE}/disks/{}", disk.id())});
        let machine = json!({"name": name, "labels": labels, "networkInterfaces": [interface], "disks": [disk]});
        self.change("POST", "instances", &machine.to_string());
        Key::new("compute:instance", ZONE, name)
    }

    fn list(&self, collection: &str, kind: &str) -> Vec<Key> {
        let mut keys = Vec::new();
        let mut page = self.get(collection);
        loop {
            let items = page["items"].as_array().into_iter().flatten();
            keys.extend(items.map(|it| Key::new(kind, ZONE, it["name"].as_str().unwrap())));
            let Some(token) = page["nextPageToken"].as_str() else {
                return keys;
            };
            page = self.get(&format!("{collection}?pageToken={token}"));
        }
    }
}

#[async_trait]
impl Bed for Disks {
    type Provider = Gcp;

    async fn target(&self, owner: &str) -> (Gcp, Selector) {
        let target = Target::labelled("acme-dev", [(label(owner), "owned")]).unwrap();
        let access = Access::token("dummy")
            .unwrap()
            .with_endpoint(&self.0.url)
            .unwrap();
        (Gcp::new(&target, access), target.owner().into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let labels = json!({label(owner): "owned"});
        (0..count)
            .map(|number| self.make_disk(&format!("{owner}-{number}"), &labels))
            .collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        [
            self.list("disks", "compute:disk"),
            self.list("instances", "compute:instance"),
        ]
        .concat()
    }

    fn page_size(&self) -> usize {
        PAGE_SIZE
    }

    async fn hold(&self, key: &Key) -> bool {
        self.make_machine("holder", &json!({}), key);
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        let rule = json!({"action": "compute:disks.*", "error": "forbidden", "status": 403});
        self.0.faults(&Vec::from_iter(deny.then_some(rule)).into());
        true
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        let path = format!("disks/{}", key.id());
        let mut disk = self.get(&path);
        disk["labels"][name] = value.into();
        let body = json!({"labels": disk["labels"], "labelFingerprint": disk["labelFingerprint"]});
        self.change("POST", &format!("{path}/setLabels"), &body.to_string());
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        let path = format!("disks/{}", key.id());
        let old = self.get(&path);
        self.change("DELETE", &path, "");
        self.make_disk(key.id(), &old["labels"]);
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let labels = json!({label(owner): "owned"});
        let disk = self.make_disk("chained", &labels);
        Some(vec![self.make_machine("chained", &labels, &disk), disk])
    }

    async fn share(&self, owner: &str, neighbour: &str) -> Option<Key> {
        Some(self.make_disk(
            "shared",
            &json!({label(owner): "shared", label(neighbour): "shared"}),
        ))
    }

    async fn tags(&self, key: &Key) -> Option<Tags> {
        serde_json::from_value(self.get(&format!("disks/{}", key.id()))["labels"].take()).ok()
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.0.total("calls"))
    }
}

#[tokio::test]
async fn disks_conform() {
    let server = Server::start("strict_gcp", &["--time-scale", "0.002"]);
    run_python(&["-m", "gcp_cluster", "project", "--endpoint", &server.url]);
    server.control("config", &json!({"page-size": PAGE_SIZE}));
    let skipped = check_all(Disks(server)).await.unwrap();
    assert_eq!(skipped.checks().count(), 0, "{skipped}");
}
