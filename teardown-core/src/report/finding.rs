use std::{fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::text::label;
use crate::{
    model::{Error, Key, Relation, Verdict},
    util::printable,
};

/// One resource in a plan or report: whose it is, and what stands in its way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The provider that listed it.
    pub provider: Arc<str>,
    /// Its identity within that provider.
    #[serde(flatten)]
    pub key: Key,
    /// What people call it, where that is not its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Box<str>>,
    /// Its account, where that is not the one that was searched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Box<str>>,
    /// What tells it from a later resource with the same id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incarnation: Option<Box<str>>,
    /// The owner whose teardown it is part of, or stands in the way of.
    pub owner: Arc<str>,
    /// Whose it is.
    pub verdict: Verdict,
    /// The grounds for the verdict.
    pub evidence: Arc<str>,
    /// Its last error, or its own reason for staying.
    pub error: Option<Error>,
    /// Up to 20 resources that hold it. Each has its own entry, so following them gives the whole chain.
    pub blocked_by: Vec<Blocker>,
}

/// The kind, name and id. The alternate form, `{:#}`, adds the scope.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = label(&self.key, self.name.as_deref());
        match self.key.scope() {
            scope if f.alternate() && !scope.is_empty() => {
                write!(f, "{label} in {}", printable(scope))
            }
            _ => f.pad(&label),
        }
    }
}

/// A resource of the same provider that holds another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Blocker {
    /// Which resource.
    #[serde(flatten)]
    pub key: Key,
    /// How it holds the other.
    pub relation: Relation,
}
