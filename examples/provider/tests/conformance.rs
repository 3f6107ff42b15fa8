//! The provider keeps the engine's contract.

use std::{fs, path::Path};

use scratch::{Scratch, key};
use teardown_core::{Key, Owner, Selector, async_trait};
use teardown_sim::conformance::{Bed, check};
use tempfile::TempDir;

struct Directories(TempDir);

#[async_trait]
impl Bed for Directories {
    type Provider = Scratch;

    async fn target(&self, owner: &str) -> (Scratch, Selector) {
        (
            Scratch(self.0.path().into()),
            Owner::new(owner).tags([("team", owner)]).into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let paths = (0..count).map(|number| self.0.path().join(format!("{number}@{owner}")));
        paths
            .filter(|path| fs::create_dir(path).is_ok())
            .map(|path| key(&path))
            .collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| key(&entry.path()))
            .collect()
    }

    fn page_size(&self) -> usize {
        1
    }

    async fn hold(&self, key: &Key) -> bool {
        fs::write(Path::new(key.id()).join("notes"), "someone's").is_ok()
    }
}

#[tokio::test]
async fn conforms() {
    check(Directories(TempDir::new().unwrap())).await.unwrap();
}
