//! Finalizers, pods and volumes that are overdue.

use std::collections::{BTreeSet, HashMap};

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;
use serde_json::Value;
use teardown_core::{Key, Result, brief};

use super::{
    Causes, FORCE_PODS, REMOVE_FINALIZER,
    webhook::{Gate, Operation, refusals},
};
use crate::{
    api::{ApiKind, Server, unless_denied},
    object::{Labels, Object, condition},
};

/// Kubernetes removes each of these once something else is gone, so that other thing is the blocker. Stripping one
/// leaves objects behind in etcd, frees a disk that is in use, or deletes dependents that were to be spared.
const NEVER_REMOVED: [(&str, &str); 8] = [
    ("kubernetes", "its content"),
    (
        "customresourcecleanup.apiextensions.k8s.io",
        "its custom resources",
    ),
    ("kubernetes.io/pvc-protection", "the pods that use it"),
    (
        "resource.kubernetes.io/delete-protection",
        "the pods that use it",
    ),
    ("kubernetes.io/vac-protection", "the claims that use it"),
    ("kubernetes.io/pv-protection", "its claim"),
    ("foregroundDeletion", "its dependents"),
    ("orphan", "the garbage collector"),
];

/// Kubernetes' own controllers remove these.
pub(crate) const RELIABLE: [&str; 1] = ["batch.kubernetes.io/job-tracking"];

/// Beginnings of finalizers that are known to guard something in a cloud.
const CLOUD_GUARDS: [(&str, &str); 10] = [
    (
        "service.kubernetes.io/load-balancer-cleanup",
        "a cloud load balancer",
    ),
    ("service.k8s.aws/resources", "an AWS load balancer"),
    ("ingress.k8s.aws/resources", "an AWS load balancer"),
    ("group.ingress.k8s.aws/", "an AWS load balancer"),
    ("elbv2.k8s.aws/resources", "an AWS target group's members"),
    (
        "networking.gke.io/ingress-finalizer",
        "a Google Cloud load balancer",
    ),
    (
        "networking.gke.io/neg-finalizer",
        "a Google Cloud network endpoint group",
    ),
    (
        "external-provisioner.volume.kubernetes.io/finalizer",
        "a disk",
    ),
    ("external-attacher/", "a disk's attachment"),
    (
        "finalizer.managedresource.crossplane.io",
        "a cloud resource",
    ),
];

/// Finalizers that some controller other than Kubernetes' own clean-up has to remove.
pub(crate) fn removable_finalizers(object: &Object) -> impl Iterator<Item = &str> {
    all_finalizers(object).filter(|name| NEVER_REMOVED.iter().all(|(own, _)| own != name))
}

fn all_finalizers(object: &Object) -> impl Iterator<Item = &str> {
    object
        .finalizers
        .iter()
        .chain(&object.details.spec_finalizers)
        .map(String::as_str)
}

pub(crate) fn guarded_by(finalizer: &str) -> Option<&'static str> {
    CLOUD_GUARDS
        .iter()
        .find(|(start, _)| finalizer.starts_with(start))
        .map(|&(_, what)| what)
}

/// What a terminating object is waiting for.
pub(crate) fn waiting_for(object: &Object) -> Option<String> {
    let node = object
        .awaited_node()
        .map(|node| format!("node {node} to stop it"));
    let finalizers = all_finalizers(object).map(|name| {
        match NEVER_REMOVED.iter().find(|(own, _)| *own == name) {
            Some((_, what)) => (*what).to_owned(),
            None => format!("finalizer {name}"),
        }
    });
    let awaited: Vec<_> = node.into_iter().chain(finalizers).collect();
    (!awaited.is_empty()).then(|| format!("waiting for {}", awaited.join(" and ")))
}

/// Whether [`Inspector::causes`] will have something to say.
pub(crate) fn is_stuck(server: Server<'_>, object: &Object) -> bool {
    object
        .deleted
        .and_then(|since| server.overdue(since))
        .is_some()
        && (object.awaited_node().is_some() || removable_finalizers(object).next().is_some())
}

/// A released volume that its provisioner should have deleted by now.
pub(crate) fn unreclaimed(server: Server<'_>, object: &Object) -> Causes {
    let volume = object
        .details
        .volume
        .as_ref()
        .filter(|volume| volume.released && !object.is_terminating());
    let Some(age) = volume.and_then(|volume| server.overdue(volume.since?)) else {
        return Causes::default();
    };
    let cause = format!(
        "its claim was deleted {} ago, and its provisioner has not deleted it",
        brief(age)
    );
    Causes::one(
        cause,
        "Restore the storage driver, or delete the disk by hand and then this volume.",
        None,
    )
}

/// Knows what lies behind a set of stuck objects.
pub(crate) struct Inspector<'a> {
    server: Server<'a>,
    gates: &'a [Gate],
    /// Completes "node NAME, ...".
    nodes: HashMap<String, String>,
}

impl<'a> Inspector<'a> {
    pub(crate) async fn new(
        server: Server<'a>,
        gates: &'a [Gate],
        objects: &[&Object],
    ) -> Result<Self> {
        let stuck = objects.iter().filter(|object| is_stuck(server, object));
        let names: BTreeSet<_> = stuck.filter_map(|object| object.awaited_node()).collect();
        let states = try_join_all(names.iter().map(|name| node_state(server, name))).await?;
        Ok(Self {
            server,
            gates,
            nodes: names.into_iter().map(Into::into).zip(states).collect(),
        })
    }

    /// `namespace` is the labels of the object's namespace.
    pub(crate) fn causes(&self, object: &Object, namespace: Option<&Labels>) -> Causes {
        let Some(age) = object
            .deleted
            .and_then(|since| self.server.overdue(since))
            .map(brief)
        else {
            return Causes::default();
        };
        let mut causes = Causes::default();
        if let Some(node) = object.awaited_node() {
            let state = self.nodes.get(node).map_or("", String::as_str);
            let cause =
                format!("its grace period ended {age} ago, but it is on node {node}, {state}");
            let hint = "Bring the node back, or make sure that the machine is off before you force the pod.";
            causes.add(Causes::one(cause, hint, Some(FORCE_PODS.into())));
            causes.add(refusals(
                self.gates,
                (Operation::Delete, "forcing it"),
                object,
                namespace,
            ));
        }
        for name in removable_finalizers(object) {
            let guard = guarded_by(name)
                .map(|what| format!(", which guards {what},"))
                .unwrap_or_default();
            let cause = format!("finalizer {name}{guard} has held it for {age}");
            let hint = "Restore the controller that should remove the finalizer.";
            causes.add(Causes::one(
                cause,
                hint,
                Some(format!("{REMOVE_FINALIZER}={name}")),
            ));
        }
        if removable_finalizers(object).next().is_some() {
            causes.add(refusals(
                self.gates,
                (Operation::Update, "removing a finalizer"),
                object,
                namespace,
            ));
        }
        causes
    }
}

/// Whether a pod on this node could never confirm that it has stopped.
pub(crate) async fn is_node_down(server: Server<'_>, name: &str) -> Result<bool> {
    let node = server
        .get_whole::<Value>(&ApiKind::of::<Node>(), &Key::new("node", "", name))
        .await;
    let is_ready =
        |node: Value| condition(&node["status"], "Ready").is_some_and(|it| it.status == "True");
    Ok(unless_denied(node)?.is_some_and(|node| !node.is_some_and(is_ready)))
}

async fn node_state(server: Server<'_>, name: &str) -> Result<String> {
    let node = server
        .get_whole::<Value>(&ApiKind::of::<Node>(), &Key::new("node", "", name))
        .await;
    let ready = match unless_denied(node)? {
        None => return Ok("which has not confirmed that it stopped".into()),
        Some(None) => return Ok("which no longer exists".into()),
        Some(Some(node)) => {
            condition(&node["status"], "Ready").filter(|it| it.reason != "NodeStatusNeverUpdated")
        }
    };
    let Some(ready) = ready else {
        return Ok("which has never reported".into());
    };
    let age = ready
        .last_transition_time
        .map(|since| format!(" for {}", brief(server.age(since))))
        .unwrap_or_default();
    Ok(match ready.status.as_str() {
        "True" => "which is ready and yet has not stopped it".into(),
        "False" => format!("which has not been ready{age}"),
        _ => format!("which has been silent{age}"),
    })
}
