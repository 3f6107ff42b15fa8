//! What a run would do.

use std::{ops::Deref, time::Duration};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, Outcome, Searched};
use crate::{
    model::{Data, Gap, Key},
    util::seconds,
};

const VERSION: u32 = 1;

/// What a run would do. Its `Display` is the text for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Preview {
    /// The version of this format.
    pub version: u32,
    /// How the run is expected to end.
    pub outcome: Outcome,
    /// The critical path, by the providers' estimates. Seconds in JSON.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub estimate: Duration,
    /// Where it looked.
    pub searched: Vec<Searched>,
    /// What is ours, in order of deletion; then what stays.
    pub resources: Vec<Planned>,
    /// What could not be seen.
    pub gaps: Vec<Gap>,
    /// The patterns of kinds that are skipped.
    pub skipped_kinds: Vec<String>,
    /// Things to know that do not change the outcome.
    pub warnings: Vec<String>,
    /// The remedies that the user has not allowed, and that will or may be needed to finish.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<String>,
}

impl Preview {
    pub(crate) fn new(skipped_kinds: Vec<String>) -> Self {
        Self {
            version: VERSION,
            outcome: Outcome::NothingFound,
            estimate: Duration::ZERO,
            searched: Vec::new(),
            resources: Vec::new(),
            gaps: Vec::new(),
            skipped_kinds,
            warnings: Vec::new(),
            remedies: Vec::new(),
        }
    }

    /// How many resources would be deleted or released.
    pub fn changes(&self) -> usize {
        self.resources
            .iter()
            .filter(|planned| matches!(planned.action, Action::Delete | Action::Release))
            .count()
    }
}

/// One resource in a [`Preview`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Planned {
    /// Which resource, whose, and what holds it.
    #[serde(flatten)]
    pub finding: Finding,
    /// What would be done.
    pub action: Action,
    /// Its depth in the order of deletion, from 1; 0 if it stays. Steps do not run as rounds: each resource waits only
    /// for its own blockers.
    pub step: u32,
    /// When it was created, if known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub created: Option<Timestamp>,
    /// How long a delete of its kind usually takes. Seconds in JSON.
    #[serde(default, with = "seconds")]
    #[schemars(with = "f64")]
    pub estimate: Duration,
    /// The planned resources that cannot be deleted until this one is gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Key>,
    /// The resources that are deleted along with this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub takes_along: Vec<Key>,
    /// The resources that are first detached from this one, and that stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub detaches: Vec<Key>,
    /// The resource that stays and loses this one as an entry, as a zone loses a record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry_of: Option<Key>,
    /// What kind of data it holds, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Data>,
    /// How many bytes it holds or has room for, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Whether a snapshot of it is made first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub snapshot: bool,
}

/// What a run would do with one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Delete it.
    Delete,
    /// Remove our mark from it.
    Release,
    /// Wait for it to go by itself.
    Wait,
    /// Nothing: it is kept, or something kept needs it.
    Keep,
    /// Nothing: it is not ours, and stands in the way.
    Leave,
    /// Nothing: it is ours, but something holds it.
    Blocked,
}

impl Deref for Planned {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}
