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
    /// It must be gone before the other can go.
    Uses,
    /// The other must be gone before it can go.
    UsedBy,
    /// If it stays, so does the other.
    Needs,
    /// If the other stays, so does it.
    NeededBy,
    /// Deleting it deletes the other.
    TakesAlong,
    /// Deleting the other deletes it.
    GoesWith,
    /// If both go, it goes first.
    GoesBefore,
    /// If both go, the other goes first.
    GoesAfter,
}
