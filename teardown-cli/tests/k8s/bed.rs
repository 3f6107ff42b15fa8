//! A control plane, and kubectl as the independent view of it.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::LazyLock,
    time::Instant,
};

use serde_json::{Value, json};
use teardown_k8s::kube::{Config, config::Kubeconfig};
use tempfile::TempDir;

use crate::support::{Run, Teardown, cache, testbed, wait_until};

/// Stops the servers when its input closes, which happens however the tests end.
const SUPERVISOR: &str = r#""$0/k8s-up.sh" "$1" >/dev/null && echo ready && read -r _; "$0/k8s-down.sh" "$1"; rm -rf "$1""#;

pub(crate) struct Bed {
    supervisor: Child,
    dir: PathBuf,
}

impl Bed {
    /// For tests that keep to their own namespaces, labels and API groups.
    pub(crate) fn shared() -> &'static Self {
        static SHARED: LazyLock<Bed> = LazyLock::new(Bed::start);
        &SHARED
    }

    /// For tests that break the whole cluster.
    pub(crate) fn start() -> Self {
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

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// A kubeconfig with only the rights of this service account.
    pub(crate) fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let mut config: Value =
            serde_json::from_str(&self.kubectl("config view --raw -o json")).unwrap();
        config["users"][0]["user"] =
            json!({ "token": self.kubectl(&format!("create token {account} -n {namespace}")) });
        let path = self.dir.join(format!("kubeconfig-{namespace}-{account}"));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    pub(crate) fn command(&self, kubeconfig: &Path) -> Command {
        let mut command = Command::new(cache().join("k8s/bin/kubectl"));
        command
            .env_clear()
            .env("HOME", &self.dir)
            .env("KUBECONFIG", kubeconfig);
        command
    }

    pub(crate) fn attempt(&self, args: &str, input: &str) -> Output {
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
    pub(crate) fn kubectl_with(&self, args: &str, input: &str) -> String {
        let output = self.attempt(args, input);
        assert!(
            output.status.success(),
            "kubectl {args}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    #[track_caller]
    pub(crate) fn kubectl(&self, args: &str) -> String {
        self.kubectl_with(args, "")
    }

    pub(crate) fn wait_for_refusal(&self, args: &str, words: &str) {
        wait_until(words, || {
            String::from_utf8_lossy(&self.attempt(args, "").stderr).contains(words)
        });
    }

    #[track_caller]
    pub(crate) fn apply(&self, objects: &[Value]) {
        self.kubectl_with(
            "apply -f -",
            &json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string(),
        );
    }

    /// Applies a CRD, and waits until its kind can be used.
    pub(crate) fn define(&self, definition: Value) {
        let name = definition["metadata"]["name"].as_str().unwrap().to_owned();
        self.apply(&[definition]);
        self.wait_for_kind(&name);
    }

    pub(crate) fn wait_for_kind(&self, name: &str) {
        wait_until(name, || {
            String::from_utf8_lossy(&self.attempt("api-resources -o name", "").stdout)
                .contains(name)
        });
    }

    /// Applies a file from `testbed/k8s/cases`.
    pub(crate) fn apply_case(&self, name: &str) {
        self.kubectl_with("apply -f -", &case(name));
    }

    /// Null if there is no such object.
    #[track_caller]
    pub(crate) fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {object} --ignore-not-found -o json")))
            .unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn uid(&self, object: &str) -> String {
        self.get(object)["metadata"]["uid"]
            .as_str()
            .unwrap_or_else(|| panic!("{object} does not exist"))
            .into()
    }

    /// `KIND/NAME` of what `kubectl get` finds, without what every namespace has.
    #[track_caller]
    pub(crate) fn names(&self, query: &str) -> Vec<String> {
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
    pub(crate) fn assert_erased(&self, namespace: &str) {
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

    pub(crate) fn teardown(&self, args: &str) -> Teardown {
        teardown_at(&self.kubeconfig(), args)
    }

    pub(crate) fn destroy(&self, args: &str) -> Run {
        self.teardown(&format!("destroy --yes {args}")).run()
    }

    /// For a case that is stuck already. It prints its time, which `--nocapture` shows.
    #[track_caller]
    pub(crate) fn explain_stuck(&self, args: &str) -> Run {
        let started = Instant::now();
        let run = self
            .teardown(&format!("explain --stuck-after 0s {args}"))
            .run();
        println!(
            "explain {args} took {:.2?}\n{}",
            started.elapsed(),
            run.stdout
        );
        run.exits(3)
    }

    /// Waits until the end of a terminating pod's grace period.
    pub(crate) fn wait_out_grace(&self, pod: &str) {
        let mut end = None;
        wait_until("the pod is deleted", || {
            end = self.get(pod)["metadata"]["deletionTimestamp"]
                .as_str()
                .map(|time| time.parse().unwrap());
            end.is_some()
        });
        wait_until("its grace period ends", || {
            Some(teardown_core::Timestamp::now()) > end
        });
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        drop(self.supervisor.stdin.take());
        let _ = self.supervisor.wait();
    }
}

pub(crate) fn case(name: &str) -> String {
    fs::read_to_string(testbed().join(format!("k8s/cases/{name}.yaml"))).unwrap()
}

/// For the library, which in a test's process would pick up a proxy from the environment.
pub(crate) fn config_at(kubeconfig: &Path) -> Config {
    let mut config = Config::try_from(Kubeconfig::read_from(kubeconfig).unwrap()).unwrap();
    (config.default_retry, config.proxy_url) = (false, None);
    config
}

pub(crate) fn teardown_at(kubeconfig: &Path, args: &str) -> Teardown {
    Teardown::new(args.split_whitespace())
        .env("KUBECONFIG", kubeconfig)
        .with_report()
}
