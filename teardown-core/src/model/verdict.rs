use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whose a resource is. It gets the first verdict that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It matches a keep rule, or has a keep mark such as `teardown-keep=true`. It is left.
    Kept,
    /// It has another owner's mark, or another value of a selector key. It is never deleted.
    Foreign,
    /// It is marked as shared with us. Only our mark is removed.
    Shared,
    /// Its tags match the selector, or it was named. It is deleted.
    Owned,
    /// An owned resource or its whole name shows that it is ours. It is deleted.
    Derived,
    /// None of these, but it holds something of ours. It is deleted only on request, and only if it is plumbing.
    Stray,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
