use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Key, Tags};

/// How long a snapshot counts as recent. After that, the resource may have been used since the snapshot was made.
const COUNTS_FOR: Duration = Duration::from_secs(24 * 3600);

/// A copy of a resource's data, from [`Provider::snapshot`](crate::Provider::snapshot).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Snapshot {
    /// The snapshot's own identity.
    #[serde(flatten)]
    pub key: Key,
    /// Whether the service says that it is complete, and is of that very resource.
    pub ready: bool,
}

impl Snapshot {
    /// The key of the tag that says what a snapshot is of.
    pub const SOURCE_TAG: &str = "teardown-snapshot-of";

    /// A snapshot in the state in which the service shows it.
    pub fn new(key: Key, ready: bool) -> Self {
        Self { key, ready }
    }

    /// The tags to give a new snapshot: a keep mark, and a tag that names `source`. A snapshot gets no owner's mark.
    pub fn tags(source: &str) -> Tags {
        [("teardown-keep", "true"), (Self::SOURCE_TAG, source)].into()
    }

    /// Whether a snapshot of ours that was made at this time is recent enough to use instead of making another.
    pub fn is_recent(created: Timestamp) -> bool {
        Timestamp::now().duration_since(created).unsigned_abs() < COUNTS_FOR
    }
}
