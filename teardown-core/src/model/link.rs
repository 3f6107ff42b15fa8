//! How a provider says that two resources are related.

use serde::{Deserialize, Serialize};

use super::Key;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Link {
    #[serde(rename = "link")]
    pub(crate) kind: LinkKind,
    #[serde(flatten)]
    pub(crate) other: Key,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) detachable: bool,
}

/// How one resource is related to another. Each is named after the method of [`Resource`](crate::Resource) that adds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LinkKind {
    /// This resource must be deleted before the other can be.
    Uses,
    /// The other resource must be deleted before this one can be.
    UsedBy,
    /// If this resource stays, the other stays too.
    Needs,
    /// If the other resource stays, this one stays too.
    NeededBy,
    /// Deleting this resource also deletes the other.
    TakesAlong,
    /// Deleting the other resource also deletes this one.
    GoesWith,
    /// If both are deleted, this resource is deleted first.
    GoesBefore,
    /// If both are deleted, the other resource is deleted first.
    GoesAfter,
}
