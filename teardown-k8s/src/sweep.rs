//! Which namespaces a run names: those of the target, or in a sweep those of the engine's owners.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use teardown_core::{Error, ErrorKind, Key, Owner, Resource, Result, Sink};

use crate::{
    api::{ApiKind, kind},
    object::Object,
    provider::Job,
    target::{is_system_namespace, namespace_alias},
};

impl<'a> Job<'a> {
    pub(crate) fn namespaces(self) -> impl Iterator<Item = &'a str> {
        let owners = self
            .scope
            .sweep
            .iter()
            .flat_map(move |_| self.server.cx.selector().owners());
        let swept = owners
            .flat_map(Owner::resources)
            .filter(|key| key.kind() == kind::NAMESPACE)
            .map(Key::id);
        self.scope
            .namespaces
            .iter()
            .map(String::as_str)
            .chain(swept)
    }

    pub(crate) fn has_namespace(self, name: &str) -> bool {
        self.namespaces().any(|named| named == name)
    }

    /// The key by which its owner names a namespace.
    pub(crate) fn namespace_target(self, name: &str) -> Key {
        if self.scope.sweep.is_some() {
            kind::namespace_key(name)
        } else {
            namespace_alias(name)
        }
    }

    pub(crate) async fn census(self, sink: &Sink) -> Result<()> {
        let Some(labels) = &self.scope.sweep else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "a sweep needs a selector for its namespaces",
            ));
        };
        let namespaces = self.sweepable(labels).await?;
        self.memory.note_census(&namespaces);
        namespaces.iter().for_each(|namespace| {
            sink.found(self.with_sweeps_marks(namespace, namespace.resource()))
        });
        Ok(())
    }

    /// Checks that a sweep's namespaces still match. The sweep chose them by their labels and age, so a name alone is
    /// not enough later on.
    pub(crate) async fn confirm_swept(self) -> Result<()> {
        if let Some(labels) = &self.scope.sweep {
            self.memory.note_sweepable(&self.sweepable(labels).await?);
        }
        Ok(())
    }

    /// In a sweep, some tools' marks spare the whole owner, unless their remedy is allowed.
    pub(crate) fn with_sweeps_marks(self, object: &Object, resource: Resource) -> Resource {
        let mut marks = self.scope.sweep.iter().flat_map(|_| object.keep_marks());
        match marks.find(|(tool, _)| tool.spares_an_owner()) {
            Some((_, reason)) if self.server.cx.keeps(&resource) => resource.kept_because(reason),
            _ => resource,
        }
    }

    pub(crate) fn has_left_sweep(self, object: &Object) -> bool {
        self.scope.sweep.is_some()
            && object.is(kind::NAMESPACE)
            && !self.memory.is_sweepable(object)
            && self.has_namespace(object.key.id())
    }

    async fn sweepable(self, labels: &str) -> Result<Vec<Object>> {
        let mut namespaces = self
            .server
            .list_matching(&Arc::new(ApiKind::of::<Namespace>()), "", labels)
            .await?;
        let home = self.memory.caller.get().map(Key::scope);
        namespaces.retain(|namespace| {
            !is_reserved(namespace.key.id()) && Some(namespace.key.id()) != home
        });
        Ok(namespaces)
    }
}

/// Whether a namespace belongs to the system. A selector such as `!team` would match these by accident.
fn is_reserved(name: &str) -> bool {
    is_system_namespace(name)
        || name == "openshift"
        || name.starts_with("kube-")
        || name.starts_with("openshift-")
}
