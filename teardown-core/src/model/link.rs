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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LinkKind {
    Uses,
    UsedBy,
    Needs,
    NeededBy,
    TakesAlong,
    GoesWith,
    GoesBefore,
    GoesAfter,
}
