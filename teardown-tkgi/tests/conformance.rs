//! Both providers keep the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::fs;

use serde_json::{Value, json};
use teardown_core::{Key, Selector, async_trait};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::{Server, run_python};
use teardown_tkgi::{Access, Bosh, Nsx};
use tempfile::TempDir;

struct Service {
    server: Server,
    tls: TempDir,
    /// `nsx` or `bosh`.
    name: &'static str,
}

impl Service {
    fn start(name: &'static str) -> Self {
        let tls = TempDir::new().unwrap();
        let flags = [
            "--time-scale",
            "0.01",
            "--tls",
            tls.path().to_str().unwrap(),
        ];
        let server = Server::start(&format!("strict_{name}"), &flags);
        Self { server, tls, name }
    }

    fn pem(&self, file: &str) -> String {
        fs::read_to_string(self.tls.path().join(file)).unwrap()
    }

    fn access(&self) -> Access {
        Access::new(&self.server.url)
            .with_ca(&self.pem("ca.crt"))
            .unwrap()
    }

    fn python(&self, code: &str) {
        let url = self.server.plain_url();
        let start = format!(
            "from tkgi_fixture import Bosh, Nsx, tags\nnsx, bosh = Nsx({url:?}), Bosh({url:?})"
        );
        run_python(&["-c", &format!("{start}\n{code}")]);
    }

    fn rows(&self) -> Vec<Value> {
        let flag = format!("--{}={}", self.name, self.server.plain_url());
        serde_json::from_str(&run_python(&["-m", "tkgi_fixture", "inventory", &flag])).unwrap()
    }

    fn deny(&self, deny: bool, status: u16, code: u32, action: &str) -> bool {
        let denial = json!([{"action": action, "status": status, "error": code}]);
        self.server.faults(&if deny { denial } else { json!([]) });
        true
    }
}

/// Groups of the Policy API, whose ids can be used again.
struct Groups(Service);

fn group(name: &str) -> Key {
    Key::new(
        "policy:group",
        "",
        &format!("/infra/domains/default/groups/{name}"),
    )
}

impl Groups {
    fn put(&self, key: &Key, owner: &str, member: Option<&Key>) {
        let paths = json!(Vec::from_iter(member.map(Key::id)));
        self.0.python(&format!(
            "nsx.put({:?}, tags({{'ncp/cluster': 'pks-{owner}'}}), expression=[{{'resource_type': 'PathExpression', 'paths': {paths}}}])",
            key.id()
        ));
    }
}

#[async_trait]
impl Bed for Groups {
    type Provider = Nsx;

    async fn target(&self, owner: &str) -> (Nsx, Selector) {
        let access = self
            .0
            .access()
            .with_certificate(&self.0.pem("client.crt"), &self.0.pem("client.key"));
        (Nsx::new(access.unwrap()).unwrap(), Nsx::owner(owner).into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let keys = Vec::from_iter((0..count).map(|n| group(&format!("{owner}.{n}"))));
        keys.iter().for_each(|key| self.put(key, owner, None));
        keys
    }

    async fn inventory(&self) -> Vec<Key> {
        let rows = self
            .0
            .rows()
            .into_iter()
            .filter(|it| it["kind"] == "infra/domains/groups");
        rows.map(|it| Key::new("policy:group", "", it["id"].as_str().unwrap()))
            .collect()
    }

    fn page_size(&self) -> usize {
        5
    }

    async fn hold(&self, key: &Key) -> bool {
        self.put(&group("holder"), "another", Some(key));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.0.deny(deny, 403, 401, "GET infra/domains/groups")
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.0.python(&format!(
            "path = {:?}; nsx.update({{'key': path}}, tags=nsx.call('GET', path)['tags'] + tags({{{name:?}: {value:?}}}))",
            key.id()
        ));
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        self.0
            .python(&format!("nsx.call('DELETE', {:?})", key.id()));
        while self.inventory().await.contains(key) {}
        let owner = key.id().rsplit(['/', '.']).nth(1).unwrap();
        self.put(key, owner, None);
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let (outer, inner) = (group("outer"), group("inner"));
        self.put(&inner, owner, None);
        self.put(&outer, owner, Some(&inner));
        Some(vec![outer, inner])
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.0.server.total("calls"))
    }
}

#[tokio::test]
async fn nsx_conforms() {
    let bed = Groups(Service::start("nsx"));
    run_python(&[
        "-m",
        "tkgi_fixture",
        "foundation",
        "--nsx",
        &bed.0.server.plain_url(),
    ]);
    let skipped = check_all(bed).await.unwrap();
    // NSX has no mark that says with whom an object is shared.
    assert_eq!(Vec::from_iter(skipped.checks()), ["sharing"]);
}

/// Deployments without instances. An owner has as many as it was given.
struct Deployments(Service);

fn deployment(name: &str) -> Key {
    Key::new("bosh:deployment", "", name)
}

#[async_trait]
impl Bed for Deployments {
    type Provider = Bosh;

    async fn target(&self, owner: &str) -> (Bosh, Selector) {
        let access = self
            .0
            .access()
            .with_password("ops_manager", "strict-bosh-secret");
        let terms =
            (1..3).flat_map(|n| Bosh::owner(owner, &format!("{owner}.{n}")).terms().to_vec());
        let owner = terms.fold(Bosh::owner(owner, &format!("{owner}.0")), |owner, term| {
            owner.tags(term)
        });
        (Bosh::new(access).unwrap(), owner.into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        self.0.python(&format!(
            "for n in range({count}): bosh.deploy(f'{owner}.{{n}}', [])"
        ));
        (0..count)
            .map(|n| deployment(&format!("{owner}.{n}")))
            .collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        let key = |row: &Value| match (row["kind"].as_str().unwrap(), row["id"].as_str().unwrap()) {
            ("bosh/deployment", name) => Some(deployment(name)),
            ("bosh/config", id) => id
                .split_once('/')
                .map(|(class, name)| Key::new("bosh:config", name, class)),
            _ => None,
        };
        self.0.rows().iter().filter_map(key).collect()
    }

    fn page_size(&self) -> usize {
        1
    }

    async fn hold(&self, key: &Key) -> bool {
        self.0
            .server
            .control("task", &json!({"deployment": key.id()}));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.0.deny(deny, 401, 600000, "GET deployment")
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.0.server.control(
            "change",
            &json!({"deployment": key.id(), "tags": {name: value}}),
        );
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let name = format!("{owner}.0");
        self.0.python(&format!(
            "bosh.deploy({name:?}, []); bosh.config('cloud', {name:?})"
        ));
        Some(vec![
            deployment(&name),
            Key::new("bosh:config", &name, "cloud"),
        ])
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.0.server.total("calls"))
    }
}

#[tokio::test]
async fn bosh_conforms() {
    let skipped = check_all(Deployments(Service::start("bosh")))
        .await
        .unwrap();
    // A lock's holder is a task and no resource. A deployment has no id but its name, and is never shared.
    assert_eq!(
        Vec::from_iter(skipped.checks()),
        ["namesakes", "sharing", "holders"]
    );
}
