//! A control plane, and kubectl as the independent view of it.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{cache, testbed, wait_until};

/// Stops the servers when its input closes, which happens however the tests end.
const SUPERVISOR: &str = r#""$0/k8s-up.sh" "$1" >/dev/null && echo ready && read -r _; "$0/k8s-down.sh" "$1"; rm -rf "$1""#;

pub struct ControlPlane {
    supervisor: Child,
    dir: PathBuf,
}

impl ControlPlane {
    pub fn start() -> Self {
        let dir = TempDir::new().unwrap().keep();
        let mut command = Command::new("sh");
        command
            .args(["-c", SUPERVISOR])
            .arg(testbed().join("k8s"))
            .arg(&dir);
        let mut supervisor = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(supervisor.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let bed = Self { supervisor, dir };
        assert_eq!(line, "ready\n", "the control plane did not start");
        bed
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// A kubeconfig with only the rights of this service account.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let mut config: Value =
            serde_json::from_str(&self.kubectl("config view --raw -o json")).unwrap();
        config["users"][0]["user"] =
            json!({ "token": self.kubectl(&format!("create token {account} -n {namespace}")) });
        let path = self.dir.join(format!("kubeconfig-{namespace}-{account}"));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    pub fn command(&self, kubeconfig: &Path) -> Command {
        let mut command = Command::new(cache().join("k8s/bin/kubectl"));
        command
            .env_clear()
            .env("HOME", &self.dir)
            .env("KUBECONFIG", kubeconfig);
        command
    }

    pub fn attempt(&self, args: &str, input: &str) -> Output {
        let mut command = self.command(&self.kubeconfig());
        command
            .args(args.split_whitespace())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn kubectl_with(&self, args: &str, input: &str) -> String {
        let output = self.attempt(args, input);
        assert!(
            output.status.success(),
            "kubectl {args}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    #[track_caller]
    pub fn kubectl(&self, args: &str) -> String {
        self.kubectl_with(args, "")
    }

    pub fn wait_for_refusal(&self, args: &str, words: &str) {
        wait_until(words, || {
            String::from_utf8_lossy(&self.attempt(args, "").stderr).contains(words)
        });
    }

    #[track_caller]
    pub fn apply(&self, objects: &[Value]) {
        self.kubectl_with(
            "apply -f -",
            &json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string(),
        );
    }

    /// Applies a CRD, and waits until its kind can be used.
    pub fn define(&self, definition: Value) {
        let name = definition["metadata"]["name"].as_str().unwrap().to_owned();
        self.apply(&[definition]);
        self.wait_for_kind(&name);
    }

    pub fn wait_for_kind(&self, name: &str) {
        wait_until(name, || {
            String::from_utf8_lossy(&self.attempt("api-resources -o name", "").stdout)
                .contains(name)
        });
    }

    /// Applies a file from `testbed/k8s/cases`.
    pub fn apply_case(&self, name: &str) {
        self.kubectl_with("apply -f -", &case(name));
    }

    /// Null if there is no such object.
    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {object} --ignore-not-found -o json")))
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn uid(&self, object: &str) -> String {
        self.get(object)["metadata"]["uid"]
            .as_str()
            .unwrap_or_else(|| panic!("{object} does not exist"))
            .into()
    }

    /// `KIND/NAME` of what `kubectl get` finds, without what every namespace has.
    #[track_caller]
    pub fn names(&self, query: &str) -> Vec<String> {
        let furniture = ["configmap/kube-root-ca.crt", "serviceaccount/default"];
        let listed = self.kubectl(&format!("get {query} --ignore-not-found -o name"));
        listed
            .lines()
            .filter(|name| !furniture.contains(name))
            .map(Into::into)
            .collect()
    }

    /// The namespace is gone, and nothing of it comes back with a new one of the same name.
    #[track_caller]
    pub fn assert_erased(&self, namespace: &str) {
        assert_eq!(self.get(&format!("namespace/{namespace}")), Value::Null);
        self.kubectl(&format!("create namespace {namespace}"));
        let kinds = self.kubectl("api-resources --namespaced --verbs list -o name");
        // Another test may delete its CRD meanwhile, so each test checks its own custom kinds.
        let kinds: Vec<_> = kinds
            .lines()
            .filter(|kind| !kind.ends_with(".test"))
            .collect();
        assert_eq!(
            self.names(&format!("{} -n {namespace}", kinds.join(","))),
            [""; 0]
        );
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        drop(self.supervisor.stdin.take());
        let _ = self.supervisor.wait();
    }
}

pub fn case(name: &str) -> String {
    fs::read_to_string(testbed().join(format!("k8s/cases/{name}.yaml"))).unwrap()
}
