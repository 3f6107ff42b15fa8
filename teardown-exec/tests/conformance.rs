//! A plugin that does not describe itself, and the adapter, keep the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::fs;

use teardown_core::{Key, Owner, Selector, async_trait};
use teardown_exec::{Command, Plugin, Runner};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::repository;
use tempfile::TempDir;

struct Files(TempDir);

/// The plugin ends a team's name at its first dash.
fn team(owner: &str) -> String {
    owner.replace('-', "_")
}

fn key(name: &str) -> Key {
    Key::new("directory", "", name)
}

#[async_trait]
impl Bed for Files {
    type Provider = Plugin;

    async fn target(&self, owner: &str) -> (Plugin, Selector) {
        let script = repository().join("examples/files-plugin/files.py");
        let command = Command::new(["python3".into(), "-IS".into(), script, self.0.path().into()]);
        let plugin = Plugin::new("files", command, Runner::default()).unwrap();
        (
            plugin,
            Owner::new(owner).tags([("team", team(owner))]).into(),
        )
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let create = |number| {
            let name = format!("{}-{number}", team(owner));
            fs::create_dir(self.0.path().join(&name)).unwrap();
            key(&name)
        };
        (0..count).map(create).collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for entry in fs::read_dir(&self.0).unwrap().flatten() {
            let name = entry.file_name().into_string().unwrap();
            keys.extend(
                entry
                    .path()
                    .join("inner")
                    .exists()
                    .then(|| key(&format!("{name}/inner"))),
            );
            keys.push(key(&name));
        }
        keys
    }

    fn page_size(&self) -> usize {
        1
    }

    async fn hold(&self, key: &Key) -> bool {
        fs::write(self.0.path().join(key.id()).join("notes"), "someone's").is_ok()
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let inner = format!("{}/inner", team(owner));
        fs::create_dir_all(self.0.path().join(&inner)).unwrap();
        Some(vec![key(&inner), key(&team(owner))])
    }
}

#[tokio::test]
async fn the_files_plugin_conforms() {
    let skipped = check_all(Files(TempDir::new().unwrap())).await.unwrap();
    assert_eq!(
        Vec::from_iter(skipped.checks()),
        [
            "counted calls",
            "denied reads",
            "tags",
            "namesakes",
            "sharing",
            "holders"
        ]
    );
}

#[test]
fn the_files_plugin_spares_a_namesake() {
    let (root, requests) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (file, request) = (root.path().join("red"), requests.path().join("delete.json"));
    fs::write(&file, "").unwrap();
    let delete = r#"{"operation": "delete", "resource": {"kind": "file", "id": "red", "incarnation": "1-1"}}"#;
    fs::write(&request, delete).unwrap();
    let output = std::process::Command::new("python3")
        .arg(repository().join("examples/files-plugin/files.py"))
        .arg(root.path())
        .stdin(fs::File::open(request).unwrap())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("not_found"));
    assert!(file.exists());
}
