//! A run's journal, and the status that it adds up to.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    fs::{self, File, TryLockError},
    path::Path,
    sync::Arc,
};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Tenure, lines::Reader};
use crate::{
    model::{Error, Key},
    report::{Fate, Outcome, Report},
    util::{MOST_NAMED, brief, printable},
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record {
    Began {
        pid: u32,
        at: Timestamp,
    },
    Targets(Vec<Tenure>),
    Pass {
        provider: Arc<str>,
        resources: usize,
    },
    Started(Subject),
    Outcome(Subject, Fate, Option<Error>),
    Vanished(Subject),
    /// A summary of all earlier records, so that the status of an ended run is read from its last line alone.
    Ended(Box<RunStatus>),
    Dropped {
        at: Timestamp,
        outcome: Outcome,
    },
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Subject {
    pub(super) provider: Arc<str>,
    #[serde(flatten)]
    pub(super) key: Key,
}

/// Whether a run still runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunState {
    /// Its process holds its journal's lock.
    Live,
    /// It recorded its outcome.
    Ended,
    /// Its process is gone, and recorded no outcome.
    Died,
}

/// One run on this machine. Its `Display` is the text for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunStatus {
    /// Whether it still runs.
    pub state: RunState,
    /// How it ended, if it did.
    pub outcome: Option<Outcome>,
    /// Its process.
    pub pid: u32,
    /// When it began.
    #[schemars(with = "String")]
    pub began: Timestamp,
    /// When it ended, or last wrote to its journal.
    #[schemars(with = "String")]
    pub updated: Timestamp,
    /// What it locked.
    pub targets: Vec<Tenure>,
    /// How many resources it has deleted or released.
    pub finished: usize,
    /// How many are left. Until it ends, this counts only the stages that have begun.
    pub remaining: usize,
    /// Up to 20 of the remaining resources. Until the run ends, these are the ones that are under way or have failed.
    pub left: Vec<Leftover>,
}

/// A resource in a [`RunStatus`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Leftover {
    /// The provider that listed it.
    pub provider: Arc<str>,
    /// Its identity within that provider.
    #[serde(flatten)]
    pub key: Key,
    /// What became of it; `unfinished` while it is under way.
    pub outcome: Fate,
    /// Its last error or first blocker.
    pub cause: Option<String>,
}

pub(super) fn is_live(path: &Path) -> bool {
    path.is_file()
        && File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl RunStatus {
    pub(super) fn new(pid: u32, began: Timestamp) -> Self {
        Self {
            state: RunState::Live,
            outcome: None,
            pid,
            began,
            updated: began,
            targets: Vec::new(),
            finished: 0,
            remaining: 0,
            left: Vec::new(),
        }
    }

    pub(super) fn ended(mut self, report: &Report) -> Self {
        self.state = RunState::Ended;
        self.outcome = Some(report.outcome);
        self.updated = Timestamp::now();
        let with = |fates: &'static [Fate]| {
            report
                .resources
                .iter()
                .filter(|entry| fates.contains(&entry.outcome))
        };
        // Resources that failed come before those that only wait for them.
        let left =
            with(&[Fate::Failed, Fate::TimedOut]).chain(with(&[Fate::Blocked, Fate::Unfinished]));
        self.finished = with(&[Fate::Deleted, Fate::Released]).count();
        self.remaining = left.clone().count();
        self.left.extend(left.take(MOST_NAMED).map(|entry| {
            let blocker = entry
                .blocked_by
                .first()
                .map(|blocker| format!("{} {}", blocker.relation, blocker.key));
            let cause = entry.error.as_ref().map(Error::to_string).or(blocker);
            Leftover {
                provider: entry.provider.clone(),
                key: entry.key.clone(),
                outcome: entry.outcome,
                cause,
            }
        }));
        self
    }

    pub(super) fn read(path: &Path) -> Option<Self> {
        // Check the lock before reading. If the run ends in between, it has already written its last line.
        let live = is_live(path);
        if let Some(Record::Ended(status)) = Reader::open(path)?.last() {
            return Some(*status);
        }
        let mut records = Reader::open(path)?.records();
        let Record::Began { pid, at } = records.next()? else {
            return None;
        };
        let mut status = Self::new(pid, at);
        status.state = if live { RunState::Live } else { RunState::Died };
        status.updated = fs::metadata(path)
            .ok()
            .and_then(|file| file.modified().ok()?.try_into().ok())
            .unwrap_or(at);
        let mut to_go = HashMap::<_, usize>::new();
        let mut open = BTreeMap::new();
        for record in records {
            status.finished += usize::from(matches!(
                record,
                Record::Outcome(_, Fate::Deleted | Fate::Released, _)
            ));
            match record {
                Record::Began { .. } => {}
                Record::Targets(mut tenures) => status.targets.append(&mut tenures),
                Record::Pass {
                    provider,
                    resources,
                } => {
                    to_go.insert(provider, resources);
                }
                Record::Started(subject) => {
                    open.insert(subject, (Fate::Unfinished, None));
                }
                Record::Outcome(subject, Fate::Deleted | Fate::Released, _)
                | Record::Vanished(subject) => {
                    open.remove(&subject);
                    if let Some(left) = to_go.get_mut(&subject.provider) {
                        *left = left.saturating_sub(1);
                    }
                }
                Record::Outcome(subject, fate, error) => {
                    open.insert(subject, (fate, error));
                }
                Record::Ended(status) => return Some(*status),
                Record::Dropped { at, outcome } => {
                    status.state = RunState::Ended;
                    status.outcome = Some(outcome);
                    status.updated = at;
                }
            }
        }
        status.remaining = to_go
            .into_values()
            .fold(0, usize::saturating_add)
            .max(open.len());
        status.left.extend(open.into_iter().take(MOST_NAMED).map(
            |(Subject { provider, key }, (outcome, error))| Leftover {
                provider,
                key,
                outcome,
                cause: error.map(|error| error.to_string()),
            },
        ));
        Some(status)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets: Vec<_> = self
            .targets
            .iter()
            .take(MOST_NAMED)
            .map(Tenure::to_string)
            .collect();
        let more = if self.targets.len() > targets.len() {
            " and more"
        } else {
            ""
        };
        writeln!(f, "{}{more}", targets.join(", "))?;
        let until = |end: Timestamp| {
            brief(
                end.duration_since(self.began)
                    .try_into()
                    .unwrap_or_default(),
            )
        };
        let outcome = serde_json::to_value(self.outcome).unwrap_or_default();
        match self.state {
            RunState::Live => write!(f, "  in progress for {}", until(Timestamp::now()))?,
            RunState::Ended => write!(
                f,
                "  {} after {}",
                outcome.as_str().unwrap_or("ended"),
                until(self.updated)
            )?,
            RunState::Died => write!(
                f,
                "  died after running for at least {}",
                until(self.updated)
            )?,
        }
        let advice = match self.state {
            RunState::Died => "; run the command again",
            _ => "",
        };
        writeln!(
            f,
            ": {} done, {} left (process {}, began {:.0}){advice}",
            self.finished, self.remaining, self.pid, self.began
        )?;
        for Leftover { key, cause, .. } in &self.left {
            let otherwise = if self.state == RunState::Live {
                "under way"
            } else {
                "unfinished"
            };
            writeln!(
                f,
                "    {key}: {}",
                printable(cause.as_deref().unwrap_or(otherwise))
            )?;
        }
        Ok(())
    }
}
