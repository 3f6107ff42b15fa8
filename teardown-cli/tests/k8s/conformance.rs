//! The provider keeps the engine's contract.

use serde_json::json;
use teardown_core::{Key, Selector, async_trait};
use teardown_k8s::{Kubernetes, Target};
use teardown_sim::conformance;

use crate::{
    bed::{Bed, config_at},
    manifests::*,
    proxy::Gateway,
};

const HOME: &str = "conform";

struct Secrets {
    bed: &'static Bed,
    api: Gateway,
}

#[async_trait]
impl conformance::Bed for Secrets {
    type Provider = Kubernetes;

    async fn target(&self, owner: &str) -> (Kubernetes, Selector) {
        let target = Target::default()
            .selector(format!("owner={owner}"))
            .in_namespace(HOME);
        let cluster = Kubernetes::with_config(config_at(&self.bed.kubeconfig()), &target).unwrap();
        let selector = cluster.selector();
        (cluster, selector)
    }

    async fn create(&self, owner: &str, count: usize) -> Vec<Key> {
        let create = |n| {
            let name = format!("{owner}.{n}");
            let object = secret(&format!("{HOME}/{name}")).labelled("owner", owner);
            self.api
                .call(
                    "POST",
                    &format!("/api/v1/namespaces/{HOME}/secrets"),
                    &object,
                )
                .unwrap();
            Key::new("secret", HOME, &name)
        };
        (0..count).map(create).collect()
    }

    async fn inventory(&self) -> Vec<Key> {
        let names = self.bed.names(&format!("secrets -n {HOME}"));
        names
            .iter()
            .map(|name| Key::new("secret", HOME, name.trim_start_matches("secret/")))
            .collect()
    }

    fn page_size(&self) -> usize {
        500
    }

    /// By a live admission policy.
    async fn hold(&self, key: &Key) -> bool {
        const ADMISSION: &str = "admissionregistration.k8s.io/v1";
        let secrets = json!({
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "resources": ["secrets"],
            "resourceNames": [key.id()],
            "operations": ["DELETE"],
        });
        let policy = json!({ "matchConstraints": { "resourceRules": [secrets] }, "validations": [{ "expression": "false" }] });
        let binding = json!({ "policyName": HOME, "validationActions": ["Deny"] });
        self.bed.apply(&[
            object(
                ADMISSION,
                "ValidatingAdmissionPolicy",
                HOME,
                json!({ "spec": policy }),
            ),
            object(
                ADMISSION,
                "ValidatingAdmissionPolicyBinding",
                HOME,
                json!({ "spec": binding }),
            ),
        ]);
        self.bed.wait_for_refusal(
            &format!("delete secret/{} -n {HOME} --dry-run=server", key.id()),
            "denied request",
        );
        true
    }
}

#[tokio::test]
async fn the_provider_conforms() {
    let bed = Bed::shared();
    bed.apply(&[namespace(HOME)]);
    conformance::check(Secrets {
        bed,
        api: Gateway::start(bed, &bed.kubeconfig()),
    })
    .await
    .unwrap();
}
