//! The provider keeps the engine's contract.

use serde_json::json;
use teardown_core::{Key, Selector, async_trait};
use teardown_gcp::{Gcp, Target};
use teardown_sim::conformance;

use crate::bed::{Bed, label};

const ZONE: &str = "us-east1-b";
const PAGE_SIZE: usize = 4;

struct Disks(Bed);

fn key(name: &str) -> Key {
    Key::new("compute:disk", ZONE, name)
}

#[async_trait]
impl conformance::Bed for Disks {
    type Provider = Gcp;

    async fn target(&self, owner: &str) -> (Gcp, Selector) {
        let target = Target::labelled(
            "acme-dev",
            [(format!("kubernetes-io-cluster-{owner}"), "owned")],
        )
        .unwrap();
        (self.0.provider(), target.owner().into())
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let create = |number| {
            let name = format!("{owner}-{number}");
            self.0.insert(
                &format!("zones/{ZONE}/disks"),
                json!({"name": name, "labels": label(owner, "owned")}),
            );
            key(&name)
        };
        (0..count).map(create).collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        let (mut keys, mut query) = (Vec::new(), String::new());
        loop {
            let page = self.0.server.request(
                "GET",
                &format!("/compute/v1/projects/acme-dev/zones/{ZONE}/disks{query}"),
                "",
            );
            keys.extend(
                page["items"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|disk| key(disk["name"].as_str().unwrap())),
            );
            let Some(token) = page["nextPageToken"].as_str() else {
                return keys;
            };
            query = format!("?pageToken={token}");
        }
    }

    fn page_size(&self) -> usize {
        PAGE_SIZE
    }

    async fn hold(&self, key: &Key) -> bool {
        let interface =
            json!({"subnetwork": "projects/acme-dev/regions/us-east1/subnetworks/office"});
        let disk = json!({"source": format!("projects/acme-dev/zones/{ZONE}/disks/{}", key.id())});
        let machine = json!({"name": "holder", "networkInterfaces": [interface], "disks": [disk]});
        self.0.insert(&format!("zones/{ZONE}/instances"), machine);
        true
    }
}

#[tokio::test]
async fn the_provider_conforms() {
    let bed = Bed::project(&[]);
    bed.server
        .control("config", &json!({"page-size": PAGE_SIZE}));
    conformance::check(Disks(bed)).await.unwrap();
}
