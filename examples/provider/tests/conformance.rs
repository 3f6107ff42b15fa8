//! The provider keeps the engine's contract.

#![allow(clippy::unwrap_used, reason = "a bed may panic")]

use acme::{Acme, cluster};
use acme_sdk::{Client, Object};
use teardown_core::{Key, Selector, Tags, async_trait};
use teardown_sim::conformance::{Bed, check_all};

struct Networks(Client);

fn object(name: &str, owners: &[&str], value: &str) -> Object {
    let marks = owners
        .iter()
        .map(|id| (format!("cluster/{id}"), value.into()));
    Object {
        name: name.into(),
        uid: format!("uid-of-{name}"),
        labels: marks.collect(),
        ..Object::default()
    }
}

impl Networks {
    fn put(&self, kind: &str, object: &Object) -> Key {
        self.0.put(kind, object).unwrap();
        Key::new(kind, "", &object.name)
    }

    fn get(&self, key: &Key) -> Object {
        let mut all = self.0.all(key.kind()).unwrap().into_iter();
        all.find(|it| it.name == key.id()).unwrap()
    }

    fn put_server_on(&self, network: &Key, mut server: Object) -> Key {
        server.network = Some(network.id().into());
        self.put("server", &server)
    }
}

#[async_trait]
impl Bed for Networks {
    type Provider = Acme;

    async fn target(&self, owner: &str) -> (Acme, Selector) {
        (Acme(self.0.clone()), cluster(owner).into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let network = |number| object(&format!("{owner}.{number}"), &[owner], "owned");
        (0..count)
            .map(|it| self.put("network", &network(it)))
            .collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for kind in ["network", "server"] {
            let all = self.0.all(kind).unwrap();
            keys.extend(all.iter().map(|it| Key::new(kind, "", &it.name)));
        }
        keys
    }

    fn page_size(&self) -> usize {
        acme_sdk::PAGE_SIZE
    }

    async fn hold(&self, key: &Key) -> bool {
        self.put_server_on(key, object("holder", &[], ""));
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.0.deny_reads(deny);
        true
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        let mut network = self.get(key);
        network.labels.insert(name.into(), value.into());
        self.put("network", &network);
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        let mut network = self.get(key);
        network.uid.push_str("-again");
        self.put("network", &network);
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let network = self.put("network", &object("below", &[owner], "owned"));
        let server = self.put_server_on(&network, object("above", &[owner], "owned"));
        Some(vec![server, network])
    }

    async fn share(&self, owner: &str, neighbour: &str) -> Option<Key> {
        Some(self.put("network", &object("lent", &[owner, neighbour], "shared")))
    }

    async fn tags(&self, key: &Key) -> Option<Tags> {
        Some(self.get(key).labels.into())
    }

    async fn requests(&self) -> Option<u64> {
        Some(self.0.requests())
    }
}

#[tokio::test]
async fn conforms() {
    let dir = tempfile::tempdir().unwrap();
    let skipped = check_all(Networks(Client::new(dir.path()))).await.unwrap();
    // Its listings show every holder, so it does not look for one after a refusal.
    assert_eq!(Vec::from_iter(skipped.checks()), ["holders"]);
}
