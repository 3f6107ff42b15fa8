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
    /// A gap that holds every delete, since what is unseen might have vetoed any of them.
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

    /// Holds only the kinds that an unseen resource could need or be taken along by. That may be none.
    #[must_use]
    pub fn holding_only<K: Into<String>>(mut self, kinds: impl IntoIterator<Item = K>) -> Self {
        self.held_kinds = Some(kinds.into_iter().map(Into::into).collect());
        self
    }

    /// Holds nothing in other scopes. Global resources are still held.
    #[must_use]
    pub fn within(mut self, scope: impl Into<String>) -> Self {
        self.held_scope = Some(scope.into());
        self
    }

    /// Counts even if the user skips this kind, for as long as it holds anything that may be ours.
    ///
    /// It suits a kind that could be destroyed or cut off unseen, as a disk that its machine takes along.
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
