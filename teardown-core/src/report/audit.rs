//! Who changed what, and when.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EventKind, Fate, Reported};
use crate::{model::Key, util::Mutex};

/// The trail of a run that was [audited](crate::Builder::audit). Each caller is in the report's `searched`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Audit {
    /// When planning began.
    #[schemars(with = "String")]
    pub began: Timestamp,
    /// When the run ended.
    #[schemars(with = "String")]
    pub ended: Timestamp,
    /// The version of teardown.
    pub teardown_version: String,
    /// The command line, without secrets.
    pub command: Vec<String>,
    /// In the order in which they were seen to take effect.
    pub changes: Vec<Change>,
}

/// One change in an [`Audit`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// When it was seen to take effect.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The provider that made it.
    pub provider: Arc<str>,
    /// The resource that it was made to.
    #[serde(flatten)]
    pub key: Key,
    /// What was done.
    pub change: ChangeKind,
    /// The other end of a detachment, the snapshot, or the remedy and its effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<str>>,
}

/// What a [`Change`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It was deleted.
    Deleted,
    /// A delete was sent, but the run did not see it finish. It may have removed parts, or may yet take effect.
    DeleteSent,
    /// Our shared mark was removed.
    Released,
    /// It was detached from another resource.
    Detached,
    /// It was given our mark, if its kind can be tagged.
    Adopted,
    /// A snapshot of it was started, or was found ready.
    Snapshot,
    /// A remedy was applied to it.
    Remedy,
    /// A sweep tagged it as due.
    MarkedDue,
}

/// Gathers the changes of all of a run's providers. Unlike a listener, it loses none.
#[derive(Debug)]
pub(crate) struct Trail {
    began: Timestamp,
    command: Vec<String>,
    changes: Mutex<Vec<Change>>,
}

impl Trail {
    pub(crate) fn begin(command: Vec<String>) -> Self {
        Self {
            began: Timestamp::now(),
            command,
            changes: Mutex::default(),
        }
    }

    pub(super) fn note(&self, provider: &Arc<str>, key: &Key, event: &EventKind) {
        let (change, detail) = match event {
            EventKind::Deleted { .. } => (ChangeKind::Deleted, None),
            EventKind::Released => (ChangeKind::Released, None),
            EventKind::Adopted => (ChangeKind::Adopted, None),
            EventKind::MarkedDue => (ChangeKind::MarkedDue, None),
            EventKind::Detached { other } => (ChangeKind::Detached, Some(other.to_string())),
            EventKind::Snapshot { snapshot } => {
                let state = if snapshot.ready { "ready" } else { "under way" };
                (
                    ChangeKind::Snapshot,
                    Some(format!("{} is {state}", snapshot.key)),
                )
            }
            EventKind::RemedyApplied { remedy } => (
                ChangeKind::Remedy,
                Some(format!("{}: {}", remedy.remedy, remedy.change)),
            ),
            _ => return,
        };
        self.add(provider, key, change, detail);
    }

    fn add(&self, provider: &Arc<str>, key: &Key, change: ChangeKind, detail: Option<String>) {
        self.changes.lock().push(Change {
            at: Timestamp::now(),
            provider: provider.clone(),
            key: key.clone(),
            change,
            detail: detail.map(Into::into),
        });
    }

    /// `resources` are those of the run's report.
    pub(crate) fn end(&self, resources: &[Reported]) -> Audit {
        let announced: HashSet<(Arc<str>, Key)> = self
            .changes
            .lock()
            .iter()
            .filter(|it| matches!(it.change, ChangeKind::Deleted | ChangeKind::Released))
            .map(|it| (it.provider.clone(), it.key.clone()))
            .collect();
        for entry in resources.iter().filter(|it| it.attempts > 0) {
            let change = match entry.outcome {
                Fate::Deleted | Fate::Released
                    if announced.contains(&(entry.provider.clone(), entry.key.clone())) =>
                {
                    continue;
                }
                // Only a later listing showed that it had gone.
                Fate::Deleted => ChangeKind::Deleted,
                _ => ChangeKind::DeleteSent,
            };
            self.add(&entry.provider, &entry.key, change, None);
        }
        Audit {
            began: self.began,
            ended: Timestamp::now(),
            teardown_version: env!("CARGO_PKG_VERSION").into(),
            command: self.command.clone(),
            changes: std::mem::take(&mut self.changes.lock()),
        }
    }
}
