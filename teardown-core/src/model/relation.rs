use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Completes "the held resource (is) ... its blocker".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Relation {
    /// The blocker uses it.
    UsedBy,
    /// The blocker would stop working without it.
    NeededBy,
    /// Deleting it would delete the blocker.
    WouldTakeAlong,
    /// It goes when the blocker does.
    GoesWith,
    /// The blocker has to go first.
    WaitsFor,
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UsedBy => "used by",
            Self::NeededBy => "needed by",
            Self::WouldTakeAlong => "would take along",
            Self::GoesWith => "goes with",
            Self::WaitsFor => "waits for",
        })
    }
}
