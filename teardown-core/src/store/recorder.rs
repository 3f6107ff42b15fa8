//! One provider's part of a run's journal, and the proof files of its owners.

use std::{path::Path, sync::Arc};

use super::{
    status::{Record, Subject},
    writer::{Message, Writer},
};
use crate::{
    model::{Key, OwnerIx, ProofLine},
    report::{EventKind, Fate},
};

#[derive(Debug)]
pub(crate) struct Recorder {
    provider: Arc<str>,
    writer: Writer,
    /// Where the proofs of each owner go.
    files: Vec<Arc<Path>>,
}

impl Recorder {
    pub(super) fn new(provider: Arc<str>, writer: Writer, files: Vec<Arc<Path>>) -> Self {
        Self {
            provider,
            writer,
            files,
        }
    }

    /// Queues the lines, and says whether there were any.
    pub(crate) fn store(&self, lines: Vec<(OwnerIx, ProofLine)>) -> bool {
        let has_lines = !lines.is_empty();
        for (owner, line) in lines {
            self.writer
                .send(Message::Proof(self.files[owner].clone(), line));
        }
        has_lines
    }

    /// Returns once all that is queued is on disk, or cannot be put there.
    pub(crate) async fn flush(&self) {
        self.writer.flushed().await;
    }

    /// Whether some proof could not be written.
    pub(crate) fn has_failed(&self) -> bool {
        self.writer.has_lost_proofs()
    }

    /// Removes the proof file of every owner that does not need one.
    pub(crate) fn retire_proofs(&self, is_needed: impl Fn(OwnerIx) -> bool) {
        for owner in OwnerIx::all(self.files.len()).filter(|&owner| !is_needed(owner)) {
            self.writer.send(Message::Remove(self.files[owner].clone()));
        }
    }

    pub(crate) fn pass_started(&self, resources: usize) {
        let provider = self.provider.clone();
        self.writer.send(Message::Record(Record::Pass {
            provider,
            resources,
        }));
    }

    pub(crate) fn note(&self, key: &Key, event: &EventKind) {
        let subject = Subject {
            provider: self.provider.clone(),
            key: key.clone(),
        };
        let record = match event {
            EventKind::Started => Record::Started(subject),
            EventKind::Deleted { .. } => Record::Outcome(subject, Fate::Deleted, None),
            EventKind::Vanished => Record::Vanished(subject),
            EventKind::Released => Record::Outcome(subject, Fate::Released, None),
            EventKind::Failed { error } => {
                Record::Outcome(subject, Fate::Failed, Some(error.clone()))
            }
            EventKind::TimedOut { error, .. } => {
                Record::Outcome(subject, Fate::TimedOut, Some(error.clone()))
            }
            _ => return,
        };
        self.writer.send(Message::Record(record));
    }
}
