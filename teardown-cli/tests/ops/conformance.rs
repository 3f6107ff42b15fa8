//! The plugin adapter and the example plugin keep the engine's contract.

use std::fs;

use teardown_core::{Key, Owner, Selector, async_trait};
use teardown_exec::{Command, Plugin, Runner};
use teardown_sim::conformance::{Bed, check};

use crate::{
    desk::Desk,
    support::{cache, repository},
};

struct Files(Desk);

/// The plugin ends a team's name at its first dash.
fn team(owner: &str) -> String {
    owner.replace('-', "_")
}

#[async_trait]
impl Bed for Files {
    type Provider = Plugin;

    async fn target(&self, owner: &str) -> (Plugin, Selector) {
        let script = repository().join("examples/files-plugin/files.py");
        let command = Command::new([
            cache().join("venv/bin/python"),
            script,
            self.0.path("scratch"),
        ]);
        let plugin = Plugin::new("files", command, Runner::default()).unwrap();
        (
            plugin,
            Owner::new(owner).tags([("team", team(owner))]).into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let names: Vec<_> = (0..count)
            .map(|at| format!("{}-{at}", team(owner)))
            .collect();
        names
            .iter()
            .for_each(|name| fs::create_dir(self.0.path("scratch").join(name)).unwrap());
        names
            .iter()
            .map(|name| Key::new("directory", "", name))
            .collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        self.0
            .list("scratch")
            .iter()
            .map(|name| Key::new("directory", "", name))
            .collect()
    }

    fn page_size(&self) -> usize {
        1
    }
}

#[tokio::test]
async fn the_files_plugin_conforms() {
    let desk = Desk::with_config("");
    desk.shell("mkdir scratch");
    check(Files(desk)).await.unwrap();
}
