//! One run's locks, and what it writes down.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;

use super::{
    Recorder, StateDir, Tenure,
    lock::Lock,
    status::{Record, RunStatus, Subject},
    writer::{Message, Writer},
};
use crate::{
    model::{ProofLine, StartError},
    report::{Fate, Outcome, Report},
    util::Mutex,
};

/// One run's locks and journal, from [`StateDir::journal`]. Clones share them.
///
/// The locks and the journal are closed when the run ends, or when the last clone is dropped. A run that is dropped is
/// recorded as interrupted.
#[derive(Clone, Debug)]
pub struct Journal(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    dir: StateDir,
    began: Timestamp,
    /// `None` where the lock could not be kept.
    locks: Mutex<HashMap<Tenure, Option<Lock>>>,
    unlocked: OnceLock<String>,
    /// `Some` from the run's beginning to its end.
    open: Mutex<Option<(Writer, RunStatus)>>,
}

impl Journal {
    pub(super) fn new(dir: StateDir) -> Self {
        Self(Arc::new(Inner {
            dir,
            began: Timestamp::now(),
            locks: Mutex::default(),
            unlocked: OnceLock::new(),
            open: Mutex::default(),
        }))
    }

    /// Takes one lock before planning, so that a caller can leave out the owners that another run has locked. Planning
    /// takes all the other locks.
    ///
    /// If the lock file cannot be written, the report gets a warning and this returns no error.
    pub fn lock(&self, tenure: &Tenure) -> Result<(), StartError> {
        let mut locks = self.0.locks.lock();
        let Entry::Vacant(place) = locks.entry(tenure.clone()) else {
            return Ok(());
        };
        let holder = format!("process {}, since {:.0}", std::process::id(), self.0.began);
        let path = self.0.dir.lock_file(tenure);
        match Lock::take(path.clone(), &holder) {
            Ok(Ok(lock)) => place.insert(Some(lock)),
            Ok(Err(other)) => {
                return Err(StartError::Held {
                    message: format!("another run holds {tenure}: {other}"),
                });
            }
            Err(error) => {
                let _ = self.0.unlocked.set(format!("{}: {error}", path.display()));
                place.insert(None)
            }
        };
        Ok(())
    }

    pub(crate) fn dir(&self) -> &StateDir {
        &self.0.dir
    }

    /// The part of the journal for one provider, whose `tenures` are locked. The first call records the start of the
    /// run.
    pub(crate) fn recorder(&self, provider: Arc<str>, tenures: &[Tenure]) -> Recorder {
        let mut open = self.0.open.lock();
        let (writer, status) = open.get_or_insert_with(|| {
            let dir = self.0.dir.clone();
            let began = self.0.began;
            let pid = std::process::id();
            let name = format!("{}-{pid}.jsonl", began.strftime("%Y%m%dT%H%M%S%.9fZ"));
            let writer = Writer::start(dir.runs_dir().join(name).into(), move || dir.prune());
            writer.send(Message::Record(Record::Began { pid, at: began }));
            (writer, RunStatus::new(pid, began))
        });
        status.targets.extend_from_slice(tenures);
        writer.send(Message::Record(Record::Targets(tenures.to_vec())));
        let files = tenures
            .iter()
            .map(|tenure| self.0.dir.proofs_file(tenure).into())
            .collect();
        Recorder::new(provider, writer.clone(), files)
    }

    fn writer(&self) -> Option<Writer> {
        self.0
            .open
            .lock()
            .as_ref()
            .map(|(writer, _)| writer.clone())
    }

    pub(crate) fn record_verified(&self, stage: &Tenure) {
        if let Some(writer) = self.writer() {
            let line = ProofLine::Verified(Timestamp::now());
            writer.send(Message::Proof(self.0.dir.proofs_file(stage).into(), line));
        }
    }

    pub(crate) fn forget_verified(&self, stage: &Tenure) {
        if let Some(writer) = self.writer() {
            writer.send(Message::Remove(self.0.dir.proofs_file(stage).into()));
        }
    }

    /// Records the end of the run and releases the locks. A failure of the journal or of a lock becomes a warning in
    /// `report`.
    pub(crate) async fn close(&self, report: &mut Report) {
        let open = self.0.open.lock().take();
        if let Some((writer, status)) = open {
            // The others were recorded as they happened.
            for entry in report
                .resources
                .iter()
                .filter(|it| !matches!(it.outcome, Fate::Deleted | Fate::Released))
            {
                let subject = Subject {
                    provider: entry.provider.clone(),
                    key: entry.key.clone(),
                };
                writer.send(Message::Record(Record::Outcome(
                    subject,
                    entry.outcome,
                    entry.error.clone(),
                )));
            }
            writer.send(Message::Record(Record::Ended(Box::new(
                status.ended(report),
            ))));
            writer.flushed().await;
            if let Some(cause) = writer.trouble() {
                report
                    .warnings
                    .push(format!("the journal is incomplete: {cause}"));
            }
        }
        if let Some(cause) = self.0.unlocked.get() {
            report
                .warnings
                .push(format!("this run held no lock: {cause}"));
        }
        self.0.locks.lock().clear();
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Some((writer, _)) = self.open.lock().take() {
            writer.send(Message::Record(Record::Dropped {
                at: Timestamp::now(),
                outcome: Outcome::Interrupted,
            }));
            writer.flush();
        }
    }
}
