//! The provider keeps the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::fs;

use serde_json::{Value, json};
use teardown_core::{Key, Selector, async_trait};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::{Server, run_python};
use teardown_vsphere::{Metadata, VSphere};
use tempfile::TempDir;

/// VMs, and folders for the chain.
struct Machines {
    server: Server,
    tls: TempDir,
}

impl Machines {
    /// Runs Python with VMware's client, and returns what it prints.
    fn python(&self, code: &str) -> String {
        let start = format!(
            "import json\n\
             from vsphere_fixture import VCenter, inventory\n\
             vc = VCenter({:?})\n\
             mark = lambda owner, names: vc.tag(f'openshift-{{owner}}', owner, on=names)\n\
             show = lambda kind, names: [print(kind, vc.find(name)._moId) for name in names]",
            self.server.url
        );
        run_python(&["-c", &format!("{start}\n{code}")])
    }

    fn key(&self, kind: &str, id: &str) -> Key {
        let kind = match kind {
            "category" => "tag-category",
            kind => kind,
        };
        Key::new(
            &format!("vsphere:{kind}"),
            self.server.url.trim_start_matches("https://"),
            id,
        )
    }

    /// The code prints a kind and an id on each line.
    fn keys(&self, code: &str) -> Vec<Key> {
        let printed = self.python(code);
        let pairs = printed.lines().map(|line| line.split_once(' ').unwrap());
        pairs.map(|(kind, id)| self.key(kind, id)).collect()
    }

    fn rows(&self) -> Vec<Value> {
        let printed = run_python(&[
            "-m",
            "vsphere_fixture",
            "inventory",
            "--endpoint",
            &self.server.url,
        ]);
        serde_json::from_str(&printed).unwrap()
    }
}

#[async_trait]
impl Bed for Machines {
    type Provider = VSphere;

    async fn target(&self, owner: &str) -> (VSphere, Selector) {
        let login = json!({
            "vCenter": self.server.url,
            "username": "teardown@vsphere.local",
            "password": r#"strict<&>"'vsphere-secret"#,
        });
        let text = json!({"infraID": owner, "vsphere": login}).to_string();
        let cluster =
            Metadata::try_from(&teardown_openshift::Metadata::parse("the test", text).unwrap())
                .unwrap();
        let thumbprint = fs::read_to_string(self.tls.path().join("thumbprint.sha256")).unwrap();
        (
            VSphere::with_thumbprints(&cluster, [&*thumbprint]).unwrap(),
            cluster.owner().into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        self.keys(&format!(
            "names = [vc.vm(f'{owner}.{{n}}', running=False) for n in range({count})]\n\
             mark('{owner}', names); show('vm', names)"
        ))
    }

    async fn inventory(&self) -> Vec<Key> {
        let key =
            |row: &Value| self.key(row["kind"].as_str().unwrap(), row["id"].as_str().unwrap());
        self.rows().iter().map(key).collect()
    }

    fn page_size(&self) -> usize {
        3
    }

    async fn hold(&self, _: &Key) -> bool {
        self.server
            .faults(&json!([{"action": "Destroy_Task", "error": "MethodDisabled"}]));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        let denial = json!([{"action": "RetrievePropertiesEx", "missing": "NoPermission"}]);
        self.server.faults(&if deny { denial } else { json!([]) });
        true
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        let rows = self.rows();
        let vm = &rows.iter().find(|it| it["id"] == key.id()).unwrap()["name"];
        self.python(&format!("vc.tag('{name}', '{value}', on=[{vm}])"));
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        Some(self.keys(&format!(
            "folder = vc.folder('{owner}'); vm = vc.vm('{owner}-vm', folder=folder)\n\
             mark('{owner}', [vm, folder]); show('vm', [vm]); show('folder', [folder])"
        )))
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.server.total("calls"))
    }
}

#[tokio::test]
async fn machines_conform() {
    let tls = TempDir::new().unwrap();
    let server = Server::start_vsphere(&[
        "--time-scale",
        "0.01",
        "--tls",
        tls.path().to_str().unwrap(),
    ]);
    let skipped = check_all(Machines { server, tls }).await.unwrap();
    // vCenter never gives an id twice, and has no mark for what is shared.
    assert_eq!(Vec::from_iter(skipped.checks()), ["namesakes", "sharing"]);
}
