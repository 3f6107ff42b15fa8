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
        Self::start_in(TempDir::new().unwrap().keep(), "")
    }

    /// One whose server logs every request, for [`audit_log`](Self::audit_log).
    pub fn start_audited() -> Self {
        let dir = TempDir::new().unwrap().keep();
        let rules =
            json!([{ "level": "Request", "users": ["admin"], "omitStages": ["RequestReceived"] }]);
        let policy = json!({ "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules });
        fs::write(dir.join("audit.json"), policy.to_string()).unwrap();
        let flags = format!(
            "--audit-policy-file {0}/audit.json --audit-log-path {0}/audit",
            dir.display()
        );
        Self::start_in(dir, &flags)
    }

    /// The server's own record of the requests whose User-Agent begins with `agent`.
    pub fn audit_log(&self, agent: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.dir.join("audit")).unwrap();
        let events = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events
            .filter(|it| {
                it["userAgent"]
                    .as_str()
                    .is_some_and(|it| it.starts_with(agent))
            })
            .collect()
    }

    fn start_in(dir: PathBuf, server_flags: &str) -> Self {
        let mut command = Command::new("sh");
        command
            .env("APISERVER_ARGS", server_flags)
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

    /// Helm, with its records in Secrets or ConfigMaps as `driver` says.
    pub fn helm_command(&self, driver: &str, args: &str) -> Command {
        let mut command = Command::new(cache().join("helm/bin/helm"));
        command
            .env_clear()
            .env("HOME", &self.dir)
            .env("KUBECONFIG", self.kubeconfig())
            .env("HELM_DRIVER", driver);
        command.args(args.split_whitespace());
        command
    }

    pub fn try_helm(&self, driver: &str, args: &str) -> Output {
        self.helm_command(driver, args).output().unwrap()
    }

    #[track_caller]
    pub fn helm(&self, args: &str) -> String {
        let output = self.try_helm("secret", args);
        assert!(
            output.status.success(),
            "helm {args}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// `KIND NAMESPACE NAME` of every object in the cluster that has `word` in any of the three, but for events.
    pub fn inventory(&self, word: &str) -> Vec<String> {
        let columns = "custom-columns=A:.kind,B:.metadata.namespace,C:.metadata.name";
        let mut lines = Vec::new();
        // Another test may delete its CRD meanwhile.
        wait_until("every kind can be listed", || {
            let kinds = String::from_utf8(
                self.attempt("api-resources --verbs list,delete -o name", "")
                    .stdout,
            )
            .unwrap();
            let is_wanted = |kind: &&str| {
                !kind.starts_with("events") && (!kind.ends_with(".test") || kind.contains(word))
            };
            let kinds: Vec<&str> = kinds.lines().filter(is_wanted).collect();
            let listed = self.attempt(
                &format!("get {} -A --no-headers -o {columns}", kinds.join(",")),
                "",
            );
            let text = String::from_utf8(listed.stdout).unwrap();
            lines = text
                .lines()
                .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
                .collect();
            listed.status.success()
        });
        lines.retain(|line| {
            line.contains(word)
                && !line.ends_with(" kube-root-ca.crt")
                && !line.ends_with(" default")
        });
        lines.sort();
        lines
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
