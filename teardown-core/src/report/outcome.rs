//! What a run did, and how it ended.

use std::{collections::BTreeMap, fmt, ops::Deref, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Audit, Finding};
use crate::{
    model::{Gap, Identity, Key, Snapshot},
    util::{printable, seconds},
};

const VERSION: u32 = 1;

/// How a run ended, or is expected to. Where several apply, the greatest is given.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// A complete listing found nothing to begin with.
    NothingFound,
    /// A fresh, complete listing found nothing but what is kept.
    Clean,
    /// A deadline passed. Running again may finish.
    TimedOut,
    /// A person is needed: there is a blocker, a denial, a protection or an unsupported kind.
    Blocked,
    /// Not everything could be seen: a listing failed, or the credentials were refused or are another account's.
    Incomplete,
    /// The caller cancelled the run.
    Interrupted,
    /// A keep rule or skipped kind matches nothing, and is treated as a typo. Nothing was changed.
    Refused,
}

impl Outcome {
    /// Whether everything is verified gone, apart from what was kept.
    pub fn is_clean(self) -> bool {
        self <= Self::Clean
    }

    /// The exit code that the `teardown` command uses for this outcome.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::NothingFound | Self::Clean => 0,
            Self::Refused => 1,
            Self::Blocked => 3,
            Self::TimedOut => 4,
            Self::Incomplete => 5,
            Self::Interrupted => 130,
        }
    }
}

/// Where one provider looked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Searched {
    /// The provider's name.
    pub provider: String,
    /// Its stage, from 1.
    pub stage: u32,
    /// The account, project or server.
    #[serde(flatten)]
    pub identity: Identity,
    /// Requests sent so far, by API.
    pub calls: BTreeMap<String, u64>,
}

/// What a run did. Its `Display` is the text for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub version: u32,
    /// How the run ended.
    pub outcome: Outcome,
    /// How long it took, planning included. Seconds in JSON.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub elapsed: Duration,
    /// Where it looked.
    pub searched: Vec<Searched>,
    /// What was ours, and what stood in the way.
    pub resources: Vec<Reported>,
    /// What the last listing could not see.
    pub gaps: Vec<Gap>,
    /// The patterns of kinds that were skipped.
    pub skipped_kinds: Vec<String>,
    /// Things to know that do not change the outcome.
    pub warnings: Vec<String>,
    /// The snapshots that were made, or were found from an earlier run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<Copied>,
    /// When and how it ran, and each change that it made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
}

/// A snapshot in a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Copied {
    /// The provider that has it.
    pub provider: Arc<str>,
    /// The resource that the snapshot was made from.
    pub source: Key,
    /// Which snapshot, and whether it is ready.
    pub snapshot: Snapshot,
}

impl Report {
    /// The report of a run that ended with `outcome` before it had a plan.
    pub fn empty(outcome: Outcome, elapsed: Duration) -> Self {
        Self {
            version: VERSION,
            outcome,
            elapsed,
            searched: Vec::new(),
            resources: Vec::new(),
            gaps: Vec::new(),
            skipped_kinds: Vec::new(),
            warnings: Vec::new(),
            snapshots: Vec::new(),
            audit: None,
        }
    }
}

/// One resource in a [`Report`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reported {
    /// Which resource, whose, and what holds it.
    #[serde(flatten)]
    pub finding: Finding,
    /// What became of it.
    pub outcome: Fate,
    /// How often a delete was sent.
    pub attempts: u32,
    /// The remedies that were applied to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<AppliedRemedy>,
}

/// What became of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[doc(alias = "resource outcome")]
pub enum Fate {
    /// The run deleted it, or saw its deletion through.
    Deleted,
    /// It is shared, and our mark has been removed from it.
    Released,
    /// It is kept, or something kept needs it.
    Kept,
    /// It is not ours, and stands in the way or has had a remedy applied to it.
    Left,
    /// It was not tried, because of a blocker or an obstacle.
    Blocked,
    /// It was tried, and failed for good.
    Failed,
    /// Its deadline, or the run's, passed.
    TimedOut,
    /// The run was stopped first. A delete may be under way.
    Unfinished,
    /// It should have been kept, but it is gone.
    Lost,
}

/// A remedy that was applied, and what it risks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AppliedRemedy {
    /// As it was allowed.
    pub remedy: String,
    /// What was changed.
    pub change: String,
    /// What can go wrong because of that.
    pub risk: String,
}

impl fmt::Display for AppliedRemedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "applied {}. {} {}",
            printable(&self.remedy),
            printable(&self.change),
            printable(&self.risk)
        )
    }
}

impl Deref for Reported {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}
