//! What to delete, checked before any remote call.

mod manifest;
mod scope;

use std::path::PathBuf;

use teardown_core::StartError;

pub use manifest::Manifest;
pub(crate) use manifest::{Reference, documents, references};
pub(crate) use scope::{
    Scope, is_namespace_name, is_system_namespace, namespace_alias, whole_target,
};

/// What to delete, and on which cluster. The namespaces, selector, resources, releases and manifests add up.
///
/// ```
/// # use teardown_k8s::Target;
/// let database = Target::default().resource("pxc/cluster1").selector("app=cluster1").in_namespace("shop");
/// assert!(database.validate().is_ok());
/// assert!(Target::default().namespace("kube-system").validate().is_err());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    namespaces: Vec<String>,
    selector: Option<String>,
    resources: Vec<String>,
    helm_releases: Vec<String>,
    manifests: Vec<Manifest>,
    in_namespace: Option<String>,
    only_terminating: bool,
    all_terminating: bool,
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    sweep: Option<String>,
}

impl Target {
    /// Adds a namespace to delete, with all its content.
    #[must_use]
    pub fn namespace(mut self, name: impl Into<String>) -> Self {
        self.namespaces.push(name.into());
        self
    }

    /// Selects the objects that have all of these labels, given as `KEY=VALUE[,KEY=VALUE...]`.
    #[must_use]
    pub fn selector(self, labels: impl Into<String>) -> Self {
        Self {
            selector: Some(labels.into()),
            ..self
        }
    }

    /// Adds one object, as `KIND/NAME`. The kind may be plural or short, and may end in its group.
    #[must_use]
    pub fn resource(mut self, kind_and_name: impl Into<String>) -> Self {
        self.resources.push(kind_and_name.into());
        self
    }

    /// Adds a Helm release. The run deletes the objects that its newest record lists and that it still owns, and then
    /// its records.
    #[must_use]
    pub fn helm_release(mut self, name: impl Into<String>) -> Self {
        self.helm_releases.push(name.into());
        self
    }

    /// Adds the objects that a manifest lists.
    #[must_use]
    pub fn manifest(mut self, manifest: Manifest) -> Self {
        self.manifests.push(manifest);
        self
    }

    /// Selects all that has been terminating for longer than [`stuck_after`](teardown_core::Limits::stuck_after).
    ///
    /// This cannot be combined with another target, and it starts no new deletion.
    #[must_use]
    pub fn all_terminating(self, all_terminating: bool) -> Self {
        Self {
            all_terminating,
            ..self
        }
    }

    /// Sets the namespace in which to look for the other targets. By default, the selector covers the whole cluster,
    /// and resources, releases and manifests are in the context's namespace.
    #[must_use]
    pub fn in_namespace(self, name: impl Into<String>) -> Self {
        Self {
            in_namespace: Some(name.into()),
            ..self
        }
    }

    /// Finishes deletions that have begun, and starts no others.
    #[must_use]
    pub fn only_terminating(self, only_terminating: bool) -> Self {
        Self {
            only_terminating,
            ..self
        }
    }

    /// Replaces `KUBECONFIG`, `~/.kube/config` and the pod's own service account.
    #[must_use]
    pub fn kubeconfig(self, path: impl Into<PathBuf>) -> Self {
        Self {
            kubeconfig: Some(path.into()),
            ..self
        }
    }

    /// Replaces the kubeconfig's current context.
    #[must_use]
    pub fn context(self, name: impl Into<String>) -> Self {
        Self {
            context: Some(name.into()),
            ..self
        }
    }

    /// Makes this the target of a sweep, which names nothing itself. `labels` is any selector that kubectl takes.
    ///
    /// A [census](teardown_core::Context::is_census) then finds the namespaces that match, apart from the system's and
    /// the caller's own. In a run, each [`Owner`](teardown_core::Owner) names one namespace by its key:
    /// `Key::new("namespace", "", NAME)`. A namespace that has been replaced since the census, or that no longer
    /// matches, is kept.
    #[must_use]
    pub fn sweeping(self, labels: impl Into<String>) -> Self {
        Self {
            sweep: Some(labels.into()),
            ..self
        }
    }

    /// Checks all that can be checked without a server. Making a [`Kubernetes`](crate::Kubernetes) does this too.
    pub fn validate(&self) -> Result<(), StartError> {
        Scope::of(self).map(drop)
    }
}
