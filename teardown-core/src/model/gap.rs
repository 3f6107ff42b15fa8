use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Key};

/// A listing that failed. What it would have shown is unknown, not empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Gap {
    /// The provider that could not see. The engine fills it in.
    #[serde(default)]
    pub provider: String,
    /// The kind that could not be listed; empty for everything.
    #[serde(default)]
    pub kind: String,
    /// Why not.
    pub error: Error,
    #[serde(skip)]
    held_kinds: Option<Vec<String>>,
    #[serde(skip)]
    held_scope: Option<String>,
    #[serde(skip)]
    pub(crate) counts_if_skipped: bool,
}

impl Gap {
    /// A gap that holds every delete, since a resource that was not listed might have forbidden any of them.
    pub fn new(kind: impl Into<String>, error: Error) -> Self {
        Self {
            provider: String::new(),
            kind: kind.into(),
            error,
            held_kinds: None,
            held_scope: None,
            counts_if_skipped: false,
        }
    }

    /// Limits the hold to these kinds. Give the kinds that an unlisted resource could need, or could be taken along by.
    /// The list may be empty.
    #[must_use]
    pub fn holding_only<K: Into<String>>(mut self, kinds: impl IntoIterator<Item = K>) -> Self {
        self.held_kinds = Some(kinds.into_iter().map(Into::into).collect());
        self
    }

    /// Limits the hold to this scope. Global resources are still held.
    #[must_use]
    pub fn within(mut self, scope: impl Into<String>) -> Self {
        self.held_scope = Some(scope.into());
        self
    }

    /// Makes the gap count even if the user skips its kind, for as long as it holds a resource that may be ours.
    ///
    /// Use it for a kind whose unlisted resources could be destroyed or cut off by another delete, such as a disk that
    /// its machine takes along.
    #[must_use]
    pub fn even_if_skipped(mut self) -> Self {
        self.counts_if_skipped = true;
        self
    }

    pub(crate) fn holds(&self, key: &Key) -> bool {
        self.held_kinds
            .as_ref()
            .is_none_or(|kinds| kinds.iter().any(|kind| kind == key.kind()))
            && self
                .held_scope
                .as_ref()
                .is_none_or(|scope| key.scope().is_empty() || scope == key.scope())
    }

    pub(crate) fn subject(&self) -> &str {
        if self.kind.is_empty() {
            "resources"
        } else {
            &self.kind
        }
    }
}
