//! The report of a sweep, owner by owner.

use std::{
    fmt::{self, Formatter},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Audit, Copied, Fate, Finding, Outcome, Planned, Reported, Searched,
    text::{chains, count, footer, place, snapshots, what_would_go},
};
use crate::{
    model::{Gap, Verdict},
    util::{brief, printable, seconds},
};

const VERSION: u32 = 1;

/// What a [sweep](crate::Builder::sweep) found and did. Its `Display` is the text for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SweepReport {
    /// The version of this format.
    pub version: u32,
    /// Whether it only listed. Outcomes are then predictions.
    pub listed_only: bool,
    /// The worst outcome among the owners that were due, or `incomplete` if a listing failed.
    pub outcome: Outcome,
    /// How long it took. Seconds in JSON.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub elapsed: Duration,
    /// Where it looked.
    pub searched: Searched,
    /// Every owner that was found, by id.
    pub owners: Vec<Swept>,
    /// What could not be seen.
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

/// One owner in a [`SweepReport`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Swept {
    /// The owner's id.
    pub id: String,
    /// The age of its newest dated resource, if it has one. Seconds in JSON.
    #[serde(with = "seconds::optional")]
    #[schemars(with = "Option<f64>")]
    pub age: Option<Duration>,
    /// How many of its resources were found.
    pub found: usize,
    /// Whether the rules chose it.
    pub due: bool,
    /// Why it is due, or why it is skipped.
    pub reason: String,
    /// How its teardown ended, or would. None if it was not planned.
    pub outcome: Option<Outcome>,
    /// The owner's resources that are left, or would be, and everything that blocks them.
    pub blocked: Vec<Finding>,
    /// What became of each of its resources, if it was torn down.
    pub resources: Vec<Reported>,
    /// What would be done with each of its resources, if it is due and was only listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planned: Vec<Planned>,
}

impl SweepReport {
    pub(crate) fn new(listed_only: bool, searched: Searched) -> Self {
        Self {
            version: VERSION,
            listed_only,
            outcome: Outcome::NothingFound,
            elapsed: Duration::ZERO,
            searched,
            owners: Vec::new(),
            gaps: Vec::new(),
            skipped_kinds: Vec::new(),
            warnings: Vec::new(),
            snapshots: Vec::new(),
            audit: None,
        }
    }

    fn table(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = self
            .owners
            .iter()
            .map(|owner| printable(&owner.id).chars().count())
            .fold(5, usize::max)
            .min(48);
        writeln!(
            f,
            "\n  {:width$}  {:>7}  {:>9}  {:<15}  why",
            "owner", "age", "resources", "result"
        )?;
        for owner in &self.owners {
            let (id, age) = (
                printable(&owner.id),
                owner.age.map_or("unknown".into(), brief),
            );
            let (result, reason) = (self.result(owner), printable(&owner.reason));
            writeln!(
                f,
                "  {id:width$}  {age:>7}  {:>9}  {result:<15}  {reason}",
                owner.found
            )?;
        }
        Ok(())
    }

    fn result(&self, owner: &Swept) -> &'static str {
        match owner.outcome {
            _ if !owner.due => "skipped",
            Some(Outcome::Blocked) if self.listed_only => "due, blocked",
            _ if self.listed_only => "due",
            Some(Outcome::Clean | Outcome::NothingFound) => "deleted",
            Some(Outcome::Blocked) => "blocked",
            Some(Outcome::TimedOut) => "timed out",
            Some(Outcome::Incomplete) => "incomplete",
            Some(Outcome::Refused) => "refused",
            Some(Outcome::Interrupted) | None => "interrupted",
        }
    }
}

impl Swept {
    pub(crate) fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            age: None,
            found: 0,
            due: false,
            reason: String::new(),
            outcome: None,
            blocked: Vec::new(),
            resources: Vec::new(),
            planned: Vec::new(),
        }
    }
}

impl fmt::Display for SweepReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "In {}", place(&self.searched))?;
        if !self.owners.is_empty() {
            self.table(f)?;
        }
        for owner in &self.owners {
            f.write_str(&what_would_go(&owner.id, &owner.planned))?;
        }
        for owner in self.owners.iter().filter(|owner| !owner.blocked.is_empty()) {
            let is_own = |it: &&Finding| {
                *it.owner == owner.id && !matches!(it.verdict, Verdict::Stray | Verdict::Kept)
            };
            let left: Vec<_> = owner.blocked.iter().filter(is_own).collect();
            writeln!(
                f,
                "\n{} of {}:",
                if self.listed_only {
                    "Would be left"
                } else {
                    "Left"
                },
                printable(&owner.id)
            )?;
            chains(f, &left, owner.blocked.iter())?;
        }
        snapshots(f, &self.snapshots)?;
        footer(f, &self.gaps, &self.skipped_kinds, &self.warnings)?;
        let due: Vec<_> = self.owners.iter().filter(|owner| owner.due).collect();
        let clean = due
            .iter()
            .filter(|owner| owner.outcome.is_some_and(Outcome::is_clean))
            .count();
        let (found, due) = (count(self.owners.len(), "owner"), due.len());
        let resources = self.owners.iter().flat_map(|owner| &owner.resources);
        let deleted = count(
            resources.filter(|it| it.outcome == Fate::Deleted).count(),
            "resource",
        );
        match self.listed_only {
            true => writeln!(
                f,
                "\nFound {found}, {due} of them due. Nothing was changed."
            ),
            false => writeln!(
                f,
                "\nFound {found}. Deleted {deleted}, and finished {clean} of the {due} due, in {}.",
                brief(self.elapsed)
            ),
        }
    }
}
