//! The command plans, saves, destroys and sweeps, judged by the files that are left.

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

const ALL: [&str; 4] = ["blue-net", "blue-web", "red-net", "red-web"];
const RED: &str = "--acme-cloud cloud --acme-cluster red";

/// A cloud with the clusters red and blue.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        for cluster in ["red", "blue"] {
            desk.put("network", &format!("{cluster}-net"), cluster, None);
            desk.put(
                "server",
                &format!("{cluster}-web"),
                cluster,
                Some(format!("{cluster}-net")),
            );
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    fn put(&self, kind: &str, name: &str, cluster: &str, network: Option<String>) {
        let labels = json!({format!("cluster/{cluster}"): "owned"});
        let object = json!({"name": name, "uid": name, "labels": labels, "network": network, "created": "2020-01-01T00:00:00Z"});
        self.write(&format!("cloud/{kind}/{name}.json"), object);
    }

    fn left(&self) -> Vec<String> {
        let files =
            ["cloud/network", "cloud/server"].map(|dir| fs::read_dir(self.path(dir)).unwrap());
        let mut names: Vec<String> = files
            .into_iter()
            .flatten()
            .map(|file| {
                file.unwrap()
                    .path()
                    .file_stem()
                    .unwrap()
                    .display()
                    .to_string()
            })
            .collect();
        names.sort();
        names
    }

    /// Checks the exit code, and gives all output.
    #[track_caller]
    fn run_in(&self, dir: &str, code: i32, line: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_custom-command"));
        command
            .args(line.split(' '))
            .current_dir(self.path(dir))
            .env("XDG_STATE_HOME", self.path("state"));
        let ended = command.output().unwrap();
        let output = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
        assert_eq!(ended.status.code(), Some(code), "{line}\n{output}");
        output
    }

    #[track_caller]
    fn run(&self, code: i32, line: &str) -> String {
        self.run_in("", code, line)
    }
}

#[test]
fn flags_name_a_target() {
    let desk = Desk::new();
    assert!(
        desk.run(0, &format!("plan {RED}"))
            .contains("2 resources to delete")
    );
    desk.run(5, &format!("destroy --yes {RED} --account another"));
    assert!(
        desk.run(2, "plan --acme-cloud cloud")
            .contains("--acme-cluster")
    );
    assert_eq!(desk.left(), ALL);
    desk.run(0, &format!("destroy --yes {RED}"));
    assert_eq!(desk.left(), ALL[..2]);
    assert!(desk.run(0, &format!("status {RED}")).contains("clean"));
}

#[test]
fn a_saved_plan_runs_from_another_directory_and_spares_what_is_new() {
    let desk = Desk::new();
    desk.run(0, &format!("plan {RED} --out plan.json"));
    desk.put("network", "red-new", "red", None);
    desk.run_in("cloud", 3, "destroy --yes --plan ../plan.json");
    assert_eq!(desk.left(), ["blue-net", "blue-web", "red-new"]);
}

#[test]
fn the_config_has_a_table_for_it_with_a_schema() {
    let desk = Desk::new();
    desk.write(
        "config/teardown.toml",
        "[acme]\ncloud = \"../cloud\"\nclustre = \"red\"",
    );
    let refusal = desk.run(2, "plan --config config/teardown.toml");
    assert!(
        refusal.contains("line 3") && refusal.contains("the nearest is `cluster`"),
        "{refusal}"
    );
    desk.write(
        "config/teardown.toml",
        "[acme]\ncloud = \"../cloud\"\ncluster = \"red\"",
    );
    desk.run(0, "destroy --yes --config config/teardown.toml");
    assert_eq!(desk.left(), ALL[..2]);

    let schema: Value = serde_json::from_str(&desk.run(0, "schema config")).unwrap();
    assert_eq!(
        schema["properties"]["acme"]["required"],
        json!(["cloud", "cluster"])
    );
    assert!(desk.run(0, "completions bash").contains("--acme-cluster"));
}

#[test]
fn a_plan_from_metadata_needs_no_file_and_holds_no_password() {
    let desk = Desk::new();
    let section = json!({"cloud": desk.path("cloud"), "password": "hunter2"});
    desk.write(
        "install/metadata.json",
        json!({"infraID": "blue", "acme": section}),
    );
    desk.run(0, "plan --dir install --out plan.json");
    assert!(
        !fs::read_to_string(desk.path("plan.json"))
            .unwrap()
            .contains("hunter2")
    );
    fs::remove_dir_all(desk.path("install")).unwrap();
    desk.run(0, "destroy --yes --plan plan.json");
    assert_eq!(desk.left(), ALL[2..]);
}

#[test]
fn a_sweep_deletes_only_the_clusters_that_are_due() {
    let desk = Desk::new();
    let sweep = format!(
        "sweep --acme-cloud cloud --include r* --older-than 1d --account {}",
        desk.path("cloud").display()
    );
    assert!(desk.run(0, &sweep).contains("blue"));
    assert_eq!(desk.left(), ALL);
    desk.run(0, &format!("{sweep} --yes"));
    assert_eq!(desk.left(), ALL[..2]);
}
