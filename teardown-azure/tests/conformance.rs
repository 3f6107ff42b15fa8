//! The provider keeps the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use serde_json::{Value, json};
use teardown_azure::{Access, Azure, Cloud};
use teardown_core::{Key, Selector, Tags, async_trait};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::{Server, run_python};

const SUBSCRIPTION: &str = "11111111-1111-4111-8111-111111111111";
const GROUP: &str = "conformance";

/// Public addresses, in a group that is nobody's.
struct Addresses(Server);

fn key(id: &str) -> Key {
    let id = id.to_lowercase();
    let kind = format!("network:{}", id.rsplit('/').nth(1).unwrap());
    Key::new(&kind, GROUP, &id)
}

impl Addresses {
    /// Runs Python with Microsoft's clients, and returns what it prints.
    fn python(&self, code: &str) -> String {
        let start = format!(
            "import json\n\
             from azure_fixture import Azure\n\
             az, group = Azure({:?}), {GROUP:?}\n\
             mark = lambda owner, value='owned': {{f'kubernetes.io_cluster.{{owner}}': value}}",
            self.0.url
        );
        run_python(&["-c", &format!("{start}\n{code}")])
    }

    /// The code prints an id on each line.
    fn keys(&self, code: &str) -> Vec<Key> {
        self.python(code).lines().map(key).collect()
    }
}

#[async_trait]
impl Bed for Addresses {
    type Provider = Azure;

    async fn target(&self, owner: &str) -> (Azure, Selector) {
        let access = Access::token("strict-azure-token")
            .and_then(|it| it.with_endpoint(&self.0.url)?.in_subscription(SUBSCRIPTION));
        let owner = teardown_azure::owner_of([(format!("kubernetes.io_cluster.{owner}"), "owned")]);
        (
            Azure::new(Cloud::Public, access.unwrap()).unwrap(),
            owner.into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        self.keys(&format!(
            "for n in range({count}): print(az.public_ip(group, f'{owner}.{{n}}', mark('{owner}')))"
        ))
    }

    async fn inventory(&self) -> Vec<Key> {
        let all: Vec<Value> = serde_json::from_str(&run_python(&[
            "-m",
            "azure_fixture",
            "inventory",
            "--endpoint",
            &self.0.url,
        ]))
        .unwrap();
        let ids = all.iter().map(|it| it["id"].as_str().unwrap());
        ids.filter(|it| it.contains("microsoft.network"))
            .map(key)
            .collect()
    }

    fn page_size(&self) -> usize {
        5
    }

    async fn hold(&self, key: &Key) -> bool {
        self.python(&format!("az.nat_gateway(group, 'holder', '{}')", key.id()));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        let rights =
            json!([{ "scope": "/", "actions": ["*"], "notActions": ["Microsoft.Network/*/read"] }]);
        self.0
            .control("rights", &if deny { rights } else { Value::Null });
        true
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.python(&format!("az.tag('{}', {{'{name}': '{value}'}})", key.id()));
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        self.python(&format!("old = az.get('{}'); az.delete(old['id']); az.public_ip(group, old['name'], old['tags'])", key.id()));
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        Some(self.keys(&format!(
            "address = az.public_ip(group, '{owner}', mark('{owner}'))\n\
             print(az.nat_gateway(group, '{owner}', address, mark('{owner}')), address, sep='\\n')"
        )))
    }

    async fn share(&self, owner: &str, neighbour: &str) -> Option<Key> {
        self.keys(&format!("print(az.public_ip(group, 'shared', mark('{owner}', 'shared') | mark('{neighbour}', 'shared')))")).pop()
    }

    async fn tags(&self, key: &Key) -> Option<Tags> {
        serde_json::from_str(&self.python(&format!(
            "print(json.dumps(az.get('{}')['tags']))",
            key.id()
        )))
        .ok()
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.0.total("calls"))
    }
}

#[tokio::test]
async fn addresses_conform() {
    let bed = Addresses(Server::start("strict_azure", &["--time-scale", "0.01"]));
    bed.python("az.group(group)");
    let skipped = check_all(bed).await.unwrap();
    assert_eq!(Vec::from_iter(skipped.checks()), [""; 0]);
}
