//! One run's locks, and what it writes down.

use std::{
    collections::{HashMap, hash_map::Entry},
    path::Path,
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;

use super::{
    StateDir, Tenure,
    lock::Lock,
    proofs::{Proof, Proofs},
    status::{Record, RunStatus, Subject},
    writer::{Message, Writer},
};
use crate::{Error, EventKind, Fate, Key, Outcome, Report, Resource, StartError, shared::Shared};

/// One run's locks and journal, from [`StateDir::journal`]. Clones share them.
///
/// They end with the run, or with the last clone. A run that is dropped is recorded as interrupted.
#[derive(Clone, Debug)]
pub struct Journal(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    dir: StateDir,
    began: Timestamp,
    /// `None` where the lock could not be kept.
    locks: Shared<HashMap<Tenure, Option<Lock>>>,
    unlocked: OnceLock<String>,
    /// From the run's beginning to its end.
    open: Shared<Option<(Writer, RunStatus)>>,
}

impl Journal {
    pub(super) fn new(dir: StateDir) -> Self {
        let (locks, unlocked, open) = Default::default();
        Self(Arc::new(Inner {
            dir,
            began: Timestamp::now(),
            locks,
            unlocked,
            open,
        }))
    }

    /// Takes a lock ahead of planning, which takes all the others, so that a caller can leave out owners that are held.
    ///
    /// A lock that cannot be stored is no error, but a warning in the report.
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

    /// The part of the journal for one provider, whose `tenures` are locked. The first begins the run.
    pub(crate) fn recorder(&self, provider: Arc<str>, tenures: &[Tenure]) -> Recorder {
        let mut open = self.0.open.lock();
        let (writer, status) = open.get_or_insert_with(|| {
            let (dir, began, pid) = (self.0.dir.clone(), self.0.began, std::process::id());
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
        Recorder {
            provider,
            writer: writer.clone(),
            files,
            written: Shared::default(),
        }
    }

    fn writer(&self) -> Option<Writer> {
        self.0
            .open
            .lock()
            .as_ref()
            .map(|(writer, _)| writer.clone())
    }

    pub(crate) async fn record_verified(&self, stage: &Tenure) {
        let Some(writer) = self.writer() else { return };
        writer.send(Message::Proof(
            self.0.dir.proofs_file(stage).into(),
            Proof::Verified(Timestamp::now()),
        ));
        flush(&writer).await;
    }

    pub(crate) fn forget_verified(&self, stage: &Tenure) {
        self.writer()
            .iter()
            .for_each(|writer| writer.send(Message::Remove(self.0.dir.proofs_file(stage).into())));
    }

    /// Records the end and lets go of the locks. What went wrong with either becomes a warning.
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
            flush(&writer).await;
            report.warnings.extend(
                writer
                    .trouble()
                    .map(|cause| format!("the journal is incomplete: {cause}")),
            );
        }
        report.warnings.extend(
            self.0
                .unlocked
                .get()
                .map(|cause| format!("this run held no lock: {cause}")),
        );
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

async fn flush(writer: &Writer) {
    let writer = writer.clone();
    let _ = tokio::task::spawn_blocking(move || writer.flush()).await;
}

#[derive(Debug)]
pub(crate) struct Recorder {
    provider: Arc<str>,
    writer: Writer,
    /// Where the proofs of each owner go.
    files: Vec<Arc<Path>>,
    written: Shared<Written>,
}

#[derive(Debug, Default)]
struct Written {
    derived: HashMap<Key, (u32, Arc<Resource>)>,
    evidence: HashMap<(u32, Key), Arc<Resource>>,
}

impl Recorder {
    /// Takes note of what is in an owner's file already.
    pub(crate) fn resume(&self, owner: u32, proofs: &Proofs) {
        let mut written = self.written.lock();
        written.derived.extend(
            proofs
                .derived
                .iter()
                .map(|(key, it)| (key.clone(), (owner, it.clone()))),
        );
        written.evidence.extend(
            proofs
                .evidence
                .iter()
                .map(|(key, it)| ((owner, key.clone()), it.clone())),
        );
    }

    /// Returns once each owner, derived resource and piece of evidence is on disk, or cannot be put there.
    pub(crate) async fn prove(&self, citations: Vec<(u32, &Arc<Resource>, &Arc<Resource>)>) {
        let mut news = false;
        {
            let mut written = self.written.lock();
            for &(owner, _, evidence) in &citations {
                let earlier = written
                    .evidence
                    .insert((owner, evidence.key.clone()), evidence.clone());
                if earlier.is_none_or(|earlier| !earlier.is_same_as(evidence)) {
                    self.write(owner, Proof::Evidence(evidence.clone()));
                    news = true;
                }
            }
            for (owner, derived, _) in citations {
                let earlier = written
                    .derived
                    .insert(derived.key.clone(), (owner, derived.clone()));
                if earlier.is_none_or(|(_, earlier)| earlier != *derived) {
                    self.write(owner, Proof::Derived(derived.clone()));
                    news = true;
                }
            }
        }
        if news {
            flush(&self.writer).await;
        }
    }

    fn write(&self, owner: u32, proof: Proof) {
        if let Some(file) = self.files.get(owner as usize) {
            self.writer.send(Message::Proof(file.clone(), proof));
        }
    }

    pub(crate) fn forget(&self, key: &Key) {
        if let Some((owner, _)) = self.written.lock().derived.remove(key) {
            self.write(owner, Proof::Gone(key.clone()));
        }
    }

    pub(crate) fn forget_where(&self, test: impl Fn(&Resource) -> bool) {
        for (key, (owner, _)) in self
            .written
            .lock()
            .derived
            .extract_if(|_, (_, derived)| test(derived))
        {
            self.write(owner, Proof::Gone(key));
        }
    }

    pub(crate) fn forget_all(&self) {
        self.files
            .iter()
            .for_each(|file| self.writer.send(Message::Remove(file.clone())));
    }

    /// Called as each event is made, before the stream that may lose it.
    pub(crate) fn note(&self, resource: Option<&Resource>, event: &EventKind) {
        let subject = resource.map(|it| Subject {
            provider: self.provider.clone(),
            key: it.key.clone(),
        });
        let outcome =
            |subject, fate, error: Option<&Error>| Record::Outcome(subject, fate, error.cloned());
        let record = match (event, subject) {
            (&EventKind::PassStarted { resources, .. }, _) => Record::Pass {
                provider: self.provider.clone(),
                resources,
            },
            (EventKind::Started, Some(subject)) => Record::Started(subject),
            (EventKind::Deleted { .. }, Some(subject)) => {
                self.forget(&subject.key);
                outcome(subject, Fate::Deleted, None)
            }
            (EventKind::Released, Some(subject)) => outcome(subject, Fate::Released, None),
            (EventKind::Failed { error }, Some(subject)) => {
                outcome(subject, Fate::Failed, Some(error))
            }
            (EventKind::TimedOut { error, .. }, Some(subject)) => {
                outcome(subject, Fate::TimedOut, Some(error))
            }
            _ => return,
        };
        self.writer.send(Message::Record(record));
    }
}
