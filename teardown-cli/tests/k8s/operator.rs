//! A small controller that finalizes Databases.
//!
//! There is no kubelet, so it runs in the test. It is as mortal as one in a pod: it works with its service account's
//! token and RBAC, and only while its Deployment and ConfigMap exist.

use std::{
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{bed::Bed, manifests::*, proxy::Gateway};

pub(crate) const FINALIZER: &str = "teardown.test/operator";

/// Long enough for a teardown that does not wait to kill the operator first.
const PACE: Duration = Duration::from_millis(700);

pub(crate) struct Operator {
    stop: Sender<()>,
    thread: JoinHandle<Vec<String>>,
}

impl Operator {
    /// Installs it in a new namespace, for `databases.NAMESPACE.test`. `clean_up` runs before it lets a Database go.
    pub(crate) fn install(
        bed: &Bed,
        home: &'static str,
        clean_up: impl Fn(&Gateway) + Send + 'static,
    ) -> Self {
        let (group, place) = (format!("{home}.test"), format!("{home}/operator"));
        bed.define(databases(&group));
        bed.apply(&[namespace(home), deployment(&place), config_map(&place)]);
        bed.apply(&account(
            &place,
            false,
            json!([rule(&["", "apps", &group], &["*"], &["*"])]),
        ));
        let api = Gateway::start(bed, &bed.kubeconfig_of(home, "operator"));
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut finalized = Vec::new();
            while stopped.recv_timeout(PACE) == Err(RecvTimeoutError::Timeout) {
                reconcile(&api, home, &clean_up, &mut finalized);
            }
            finalized
        });
        Self { stop, thread }
    }

    /// Returns the Databases that it finalized.
    pub(crate) fn stop(self) -> Vec<String> {
        drop(self.stop);
        let mut finalized = self.thread.join().unwrap();
        finalized.sort();
        finalized
    }
}

fn reconcile(
    api: &Gateway,
    home: &str,
    clean_up: &impl Fn(&Gateway),
    finalized: &mut Vec<String>,
) -> Option<()> {
    let get = |path: &str| api.call("GET", path, &Value::Null);
    get(&format!(
        "/apis/apps/v1/namespaces/{home}/deployments/operator"
    ))?;
    get(&format!("/api/v1/namespaces/{home}/configmaps/operator"))?;
    let collection = format!("/apis/{home}.test/v1/namespaces/{home}/databases");
    let list = get(&collection)?;
    let deleted = list["items"]
        .as_array()?
        .iter()
        .find(|item| item["metadata"]["deletionTimestamp"].is_string())?;
    let name = deleted["metadata"]["name"].as_str()?;
    clean_up(api);
    api.call(
        "PATCH",
        &format!("{collection}/{name}"),
        &json!({ "metadata": { "finalizers": null } }),
    )?;
    finalized.push(name.into());
    Some(())
}
