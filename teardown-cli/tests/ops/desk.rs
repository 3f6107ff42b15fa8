//! An operator's directory, whose runs share one state directory.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Run, Teardown, cache, repository, wait_until};

pub(crate) const STORE: &str = r#"name = "red"
[[plugin]]
name = "store"
run = ["python3", "-IS", "store.py"]
tags = { team = "red" }
"#;

pub(crate) struct Desk(TempDir);

impl Desk {
    pub(crate) fn with_config(config: &str) -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("teardown.toml", config);
        desk
    }

    /// With a copy of a directory of the repository.
    pub(crate) fn copy_of(dir: &str) -> Self {
        let desk = Self(TempDir::new().unwrap());
        let mut copy = Command::new("cp");
        assert!(
            copy.arg("-R")
                .arg(repository().join(dir).join("."))
                .arg(desk.0.path())
                .status()
                .unwrap()
                .success()
        );
        desk
    }

    /// With the plugin `store.py`, which has these resources.
    pub(crate) fn store(resources: &[Value]) -> Self {
        Self::with_config(STORE).stocked(resources)
    }

    pub(crate) fn stocked(self, resources: &[Value]) -> Self {
        self.write("store.py", include_str!("store.py"));
        fs::create_dir_all(self.path("world")).unwrap();
        resources.iter().for_each(|resource| self.put(resource));
        self
    }

    pub(crate) fn put(&self, resource: &Value) {
        self.write(
            &format!("world/{}", resource["id"].as_str().unwrap()),
            resource.to_string(),
        );
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Empty if there is no such file.
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// The names in a directory, sorted.
    pub(crate) fn list(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(dir)).into_iter().flatten();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub(crate) fn shell(&self, script: &str) {
        assert!(
            Command::new("sh")
                .args(["-ec", script])
                .current_dir(self.0.path())
                .status()
                .unwrap()
                .success()
        );
    }

    /// Makes `teardown` run here.
    pub(crate) fn seat(&self, mut teardown: Teardown) -> Teardown {
        teardown.command.current_dir(self.0.path());
        let path = format!("{}:/usr/bin:/bin", cache().join("venv/bin").display());
        teardown
            .env("XDG_STATE_HOME", self.path("state"))
            .env("PATH", path)
    }

    pub(crate) fn teardown(&self, args: &str) -> Teardown {
        self.seat(Teardown::new(args.split_whitespace()))
    }

    pub(crate) fn destroyer(&self, flags: &str) -> Teardown {
        self.teardown(&format!("destroy --config teardown.toml --yes {flags}"))
            .with_report()
    }

    pub(crate) fn destroy(&self) -> Run {
        self.destroyer("").run()
    }

    pub(crate) fn plan(&self, flags: &str) -> Run {
        self.teardown(&format!("plan --config teardown.toml {flags}"))
            .run()
    }

    /// Newest first.
    pub(crate) fn runs(&self) -> Vec<Value> {
        let status = self.teardown("status --all --output json").run().exits(0);
        serde_json::from_str::<Value>(&status.stdout).unwrap()["runs"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Waits until a command has written a line of process ids to this file.
    pub(crate) fn wait_for_pids(&self, name: &str) -> Vec<i32> {
        wait_until(name, || self.read(name).ends_with('\n'));
        self.read(name)
            .split_whitespace()
            .map(|pid| pid.parse().unwrap())
            .collect()
    }
}

/// A resource of the store, with any `more` fields.
pub(crate) fn thing(id: &str, team: &str, mut more: Value) -> Value {
    (more["id"], more["kind"]) = (
        id.into(),
        more.get("kind").cloned().unwrap_or("thing".into()),
    );
    if !team.is_empty() {
        more["tags"]["team"] = team.into();
    }
    more
}

pub(crate) fn red(id: &str) -> Value {
    thing(id, "red", json!({}))
}

pub(crate) fn keys(ids: &[&str]) -> Value {
    ids.iter()
        .map(|id| json!({ "kind": "thing", "id": id }))
        .collect()
}

/// A health check that only its pool shows to be ours, and that has to go after the pool.
pub(crate) fn pool_and_check() -> [Value; 2] {
    let check = thing(
        "check",
        "",
        json!({ "derived_from": keys(&["pool"]), "incarnation": "1" }),
    );
    [
        thing("pool", "red", json!({ "uses": keys(&["check"]) })),
        check,
    ]
}

/// A zombie has ended, though its new parent may be slow to reap it.
pub(crate) fn is_running(pid: i32) -> bool {
    let stat = fs::read_to_string(Path::new("/proc").join(pid.to_string()).join("stat"));
    stat.is_ok_and(|stat| !stat.rsplit(") ").next().unwrap().starts_with('Z'))
}
