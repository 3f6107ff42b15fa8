//! The facts that a listing passes on to a later delete.

use serde::{Deserialize, Serialize};
use teardown_core::{Error, ErrorKind, Resource, Result};

/// These facts are stored in [`Resource::data`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Handling {
    /// The version on which it was judged, so that a keep label added since then stops the delete.
    pub(crate) version: Option<String>,
    pub(crate) last_look: LastLook,
    /// Kinds of which a namespace takes along many objects.
    pub(crate) bulk: Vec<String>,
    /// A volume that is left to its provisioner. Deleting it would leak the disk.
    pub(crate) awaited: bool,
    /// A container that goes with its owner, and that a policy may let only the garbage collector delete.
    pub(crate) collected: bool,
    /// Nothing in the listing made it ours. The engine may still recall an owner reference that has since been removed.
    pub(crate) unproven: bool,
    /// The UIDs of content that goes with a namespace, though the rest goes before it.
    pub(crate) riders: Vec<String>,
    /// It gives this run its rights, or holds what does.
    pub(crate) grants_access: bool,
    /// The server's refusal to let this run delete its namespace or CRD.
    pub(crate) container_denied: Option<String>,
}

/// What is checked just before a live namespace is deleted, since its content may have changed since the listing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum LastLook {
    /// Its content goes first, so whatever it still holds has not been judged.
    #[default]
    ForAnything,
    /// Its plain content goes with it, unless any has come to be kept or to need a controller.
    ForExceptions,
    /// Nothing is deleted before the namespace, so the listing is enough while it is fresh.
    Needless,
}

impl Handling {
    pub(crate) fn of(resource: &Resource) -> Self {
        Self::deserialize(&resource.data).unwrap_or_default()
    }

    /// A plan needs no right to delete, so this is not known to be an obstacle until a change is due.
    pub(crate) fn insist_container_may_go(&self) -> Result<()> {
        let Some(denial) = &self.container_denied else {
            return Ok(());
        };
        let error = Error::new(ErrorKind::Denied, format!("it is left, since {denial}"));
        Err(error.with_hint(
            "Grant that permission, or target only the contents and not their container.",
        ))
    }

    pub(crate) fn attach(&self, resource: Resource) -> Resource {
        resource.with_data(serde_json::to_value(self).unwrap_or_default())
    }
}
