//! The few fields that are read from an object.
//!
//! Only named annotations are parsed, since `last-applied-configuration` holds a Secret's values.

mod details;
mod keep_marks;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::Value;
use teardown_core::{Key, Resource};

pub(crate) use details::{Details, condition, has_details, service_of};
pub(crate) use keep_marks::Tool;

use crate::{
    api::{ApiKind, kind},
    target::is_system_namespace,
};

pub(crate) type Labels = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RawObject {
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
    #[serde(default)]
    webhooks: Value,
    #[serde(default)]
    subjects: Value,
    #[serde(default)]
    role_ref: Value,
    #[serde(default)]
    rules: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    /// Required, so that a `Status` cannot pass for an object.
    name: String,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    uid: String,
    #[serde(default)]
    resource_version: String,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    deletion_grace_period_seconds: Option<i64>,
    #[serde(default)]
    labels: Labels,
    #[serde(default)]
    annotations: Annotations,
    #[serde(default)]
    finalizers: Vec<String>,
    #[serde(default)]
    owner_references: Vec<OwnerReference>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Annotations {
    #[serde(rename = "helm.sh/resource-policy")]
    helm_policy: Option<String>,
    #[serde(rename = "kapp.k14s.io/delete-strategy")]
    kapp_strategy: Option<String>,
    #[serde(rename = "argocd.argoproj.io/sync-options")]
    argo_options: Option<String>,
    #[serde(rename = "kustomize.toolkit.fluxcd.io/prune")]
    flux_prune: Option<String>,
    #[serde(rename = "argocd.argoproj.io/tracking-id")]
    pub(crate) argo_tracking: Option<String>,
    #[serde(rename = "meta.helm.sh/release-name")]
    release_name: Option<String>,
    #[serde(rename = "meta.helm.sh/release-namespace")]
    release_namespace: Option<String>,
    #[serde(rename = "pv.kubernetes.io/provisioned-by")]
    provisioner: Option<String>,
    #[serde(rename = "teardown-exemptions")]
    pub(crate) exemptions: Option<String>,
}

pub(crate) struct Object {
    pub(crate) kind: Arc<ApiKind>,
    pub(crate) key: Key,
    pub(crate) uid: String,
    pub(crate) version: String,
    pub(crate) labels: Labels,
    pub(crate) annotations: Box<Annotations>,
    pub(crate) finalizers: Vec<String>,
    pub(crate) owners: Vec<OwnerReference>,
    /// For a pod, this is the end of its grace period.
    pub(crate) deleted: Option<Timestamp>,
    pub(crate) details: Box<Details>,
    created: Option<Timestamp>,
    grace_period: i64,
}

impl Object {
    pub(crate) fn new(kind: &Arc<ApiKind>, raw: RawObject) -> Self {
        let details = Box::new(Details::of(kind, &raw));
        let metadata = raw.metadata;
        Self {
            kind: kind.clone(),
            key: Key::new(&kind.name, &metadata.namespace, &metadata.name),
            uid: metadata.uid,
            version: metadata.resource_version,
            labels: metadata.labels,
            annotations: Box::new(metadata.annotations),
            finalizers: metadata.finalizers,
            owners: metadata.owner_references,
            deleted: metadata.deletion_timestamp,
            details,
            created: metadata.creation_timestamp,
            grace_period: metadata.deletion_grace_period_seconds.unwrap_or_default(),
        }
    }

    pub(crate) fn is(&self, kind: &str) -> bool {
        self.kind.name == kind
    }

    pub(crate) fn is_container(&self) -> bool {
        self.is(kind::NAMESPACE) || self.is(kind::DEFINITION)
    }

    pub(crate) fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }

    pub(crate) fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|own| own == name)
    }

    /// The node whose kubelet has yet to confirm that this pod has stopped.
    pub(crate) fn awaited_node(&self) -> Option<&str> {
        self.details
            .node
            .as_deref()
            .filter(|_| self.grace_period > 0)
    }

    /// Whether the cluster puts this object in every namespace, and recreates it for as long as the namespace exists.
    pub(crate) fn is_furniture(&self) -> bool {
        matches!(
            (self.key.kind(), self.key.id()),
            ("event", _)
                | (
                    kind::CONFIG_MAP,
                    "kube-root-ca.crt"
                        | "openshift-service-ca.crt"
                        | "istio-ca-root-cert"
                        | "istio-ca-crl"
                )
                | (kind::SERVICE_ACCOUNT, "default")
        )
    }

    /// The namespace and name of the Helm release whose marks it has.
    pub(crate) fn helm_release(&self) -> Option<(&str, &str)> {
        let notes = &self.annotations;
        notes
            .release_namespace
            .as_deref()
            .zip(notes.release_name.as_deref())
    }

    /// Whether `owner` is its controller.
    pub(crate) fn is_controlled_by(&self, owner: &Self) -> bool {
        self.owners
            .iter()
            .any(|it| it.uid == owner.uid && it.controller == Some(true))
    }

    /// A volume that its provisioner will delete, with its data, once the claim is gone.
    pub(crate) fn is_reclaimed(&self) -> bool {
        self.annotations.provisioner.is_some()
            && self
                .details
                .volume
                .as_ref()
                .is_some_and(|it| it.policy == "Delete")
    }

    /// Whether a built-in controller would at once take `dependent` back, were its owner reference to this removed.
    pub(crate) fn would_adopt(&self, dependent: &Self) -> bool {
        let is_workload =
            ["apps", "batch"].contains(&&*self.kind.group) || self.is("replicationcontroller");
        let is_adoptable = [kind::POD, "replicaset.apps", "controllerrevision.apps"]
            .contains(&dependent.key.kind())
            || (dependent.is(kind::CLAIM) && self.details.deletes_claims);
        is_workload && is_adoptable && !self.is_terminating() && !dependent.is_terminating()
    }

    /// Its own facts, without links to other objects.
    pub(crate) fn resource(&self) -> Resource {
        let mut resource = Resource::new(self.key.clone()).tagged(self.labels.clone());
        resource = self
            .details
            .size
            .into_iter()
            .fold(resource, Resource::with_size);
        resource.incarnation = Some(self.uid.clone());
        resource.created = self.created;
        // A terminating namespace still gets a delete step, which wakes its controller.
        resource.draining = self.is_terminating() && !self.is(kind::NAMESPACE);
        if self.is(kind::NAMESPACE) && is_system_namespace(self.key.id()) {
            return resource.kept_because("a system namespace");
        }
        self.keep_marks()
            .fold(resource, |resource, (tool, reason)| {
                resource.kept_by_tool(reason, tool.remedy())
            })
    }
}
