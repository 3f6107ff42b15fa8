//! The provider keeps the engine's contract.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::path::PathBuf;

use serde_json::{Value, json};
use teardown_core::{Key, Selector, async_trait};
use teardown_k8s::{
    Kubernetes, Target,
    kube::{Config, config::Kubeconfig},
};
use teardown_sim::conformance::{Bed, check_all};
use teardown_testbed::{ControlPlane, wait_until};

const HOME: &str = "conform";
const BIND: &str = "create clusterrolebinding conform --clusterrole cluster-admin --serviceaccount default:conform";

struct Secrets {
    plane: ControlPlane,
    /// Of a service account, whose rights can be taken away.
    kubeconfig: PathBuf,
}

fn secret(name: &str, labels: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": HOME, "labels": labels}})
}

impl Secrets {
    fn make(&self, objects: &[Value]) -> Vec<Key> {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        self.keys(
            &self
                .plane
                .kubectl_with("create -o name -f -", &list.to_string()),
        )
    }

    fn keys(&self, names: &str) -> Vec<Key> {
        names
            .lines()
            .map(|name| name.split_once('/').unwrap())
            .map(|(kind, name)| Key::new(kind, HOME, name))
            .collect()
    }
}

#[async_trait]
impl Bed for Secrets {
    type Provider = Kubernetes;

    async fn target(&self, owner: &str) -> (Kubernetes, Selector) {
        let target = Target::default()
            .selector(format!("owner={owner}"))
            .in_namespace(HOME);
        let mut config =
            Config::try_from(Kubeconfig::read_from(&self.kubeconfig).unwrap()).unwrap();
        config.default_retry = false;
        // It would pick one up from the environment.
        config.proxy_url = None;
        let cluster = Kubernetes::with_config(config, &target).unwrap();
        let selector = cluster.selector();
        (cluster, selector)
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let labels = json!({"owner": owner});
        self.make(&Vec::from_iter(
            (0..count).map(|number| secret(&format!("{owner}.{number}"), &labels)),
        ))
    }

    async fn inventory(&self) -> Vec<Key> {
        self.keys(
            &self
                .plane
                .kubectl(&format!("get secrets,pods -n {HOME} -o name")),
        )
    }

    fn page_size(&self) -> usize {
        500
    }

    /// By a live admission policy.
    async fn hold(&self, key: &Key) -> bool {
        let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": HOME}, "spec": spec});
        let secrets = json!({
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "resources": ["secrets"],
            "resourceNames": [key.id()],
            "operations": ["DELETE"],
        });
        let policy = json!({"matchConstraints": {"resourceRules": [secrets]}, "validations": [{"expression": "false"}]});
        let binding = json!({"policyName": HOME, "validationActions": ["Deny"]});
        self.plane.apply(&[
            object("ValidatingAdmissionPolicy", policy),
            object("ValidatingAdmissionPolicyBinding", binding),
        ]);
        self.plane.wait_for_refusal(
            &format!("delete secret/{} -n {HOME} --dry-run=server", key.id()),
            "denied request",
        );
        true
    }

    async fn deny_reads(&self, deny: bool) -> bool {
        self.plane.kubectl(if deny {
            "delete clusterrolebinding conform"
        } else {
            BIND
        });
        let question = "auth can-i list secrets -A --as system:serviceaccount:default:conform";
        wait_until("the rights change", || {
            self.plane.attempt(question, "").status.success() != deny
        });
        true
    }

    async fn retag(&self, key: &Key, name: &str, value: &str) -> bool {
        self.plane.kubectl(&format!(
            "label secret/{} -n {HOME} {name}={value}",
            key.id()
        ));
        true
    }

    async fn recreate(&self, key: &Key) -> bool {
        let object = format!("secret/{} -n {HOME}", key.id());
        let old = self.plane.get(&object);
        self.plane.kubectl(&format!("delete {object}"));
        self.make(&[secret(key.id(), &old["metadata"]["labels"])]);
        true
    }

    async fn create_chain(&self, owner: &str) -> Option<Vec<Key>> {
        let labels = json!({"owner": owner});
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "reader", "namespace": HOME, "labels": labels},
            "spec": {"containers": [{"name": "main", "image": "none", "envFrom": [{"secretRef": {"name": "read"}}]}]},
        });
        wait_until("pods can be made", || {
            !self
                .plane
                .get(&format!("serviceaccount/default -n {HOME}"))
                .is_null()
        });
        Some(self.make(&[pod, secret("read", &labels)]))
    }
}

#[tokio::test]
async fn secrets_conform() {
    let plane = ControlPlane::start();
    plane.kubectl(&format!("create namespace {HOME}"));
    plane.kubectl("create serviceaccount conform -n default");
    let kubeconfig = plane.kubeconfig_of("default", "conform");
    let bed = Secrets { plane, kubeconfig };
    bed.deny_reads(false).await;
    let skipped = check_all(bed).await.unwrap();
    // Kubernetes has no shared mark.
    assert_eq!(
        Vec::from_iter(skipped.checks()),
        ["counted calls", "sharing"]
    );
}
