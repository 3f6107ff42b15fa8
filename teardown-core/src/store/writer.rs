//! Writes on a thread of its own, so that a slow disk stalls no delete. Its queue loses nothing.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    time::Duration,
};

use super::{
    lines::{Appender, Reader},
    status::Record,
};
use crate::model::ProofLine;

const PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum Message {
    Record(Record),
    Proof(Arc<Path>, ProofLine),
    Remove(Arc<Path>),
    /// The writer replies once all earlier messages are written, and all proofs are on disk.
    Flush(Sender<()>),
}

#[derive(Clone, Debug)]
pub(super) struct Writer {
    queue: Sender<Message>,
    trouble: Arc<Trouble>,
}

#[derive(Debug, Default)]
struct Trouble {
    first: OnceLock<String>,
    has_lost_proofs: AtomicBool,
}

impl Trouble {
    fn note(&self, cause: String, affects_proofs: bool) {
        let _ = self.first.set(cause);
        self.has_lost_proofs
            .fetch_or(affects_proofs, Ordering::Relaxed);
    }
}

struct Files {
    run: Arc<Path>,
    /// A file's entry is `None` once a write to it has failed, so that the file is cut short and never has a hole.
    open: HashMap<Arc<Path>, Option<Appender>>,
    unflushed: HashSet<Arc<Path>>,
    unsynced: HashSet<Arc<Path>>,
    /// Holds the lock that tells `status` that the run is live, even after a failed write.
    liveness: Option<File>,
    trouble: Arc<Trouble>,
}

impl Writer {
    pub(super) fn start(run: Arc<Path>, first: impl FnOnce() + Send + 'static) -> Self {
        let (queue, messages) = mpsc::channel();
        let trouble = Arc::new(Trouble::default());
        let files = Files {
            run,
            open: HashMap::new(),
            unflushed: HashSet::new(),
            unsynced: HashSet::new(),
            liveness: None,
            trouble: trouble.clone(),
        };
        let work = move || {
            first();
            files.serve(&messages);
        };
        if let Err(error) = std::thread::Builder::new()
            .name("journal".into())
            .spawn(work)
        {
            trouble.note(error.to_string(), true);
        }
        Self { queue, trouble }
    }

    pub(super) fn send(&self, message: Message) {
        let _ = self.queue.send(message);
    }

    /// Blocks, for a limited time.
    pub(super) fn flush(&self) {
        let (done, answer) = mpsc::channel();
        self.send(Message::Flush(done));
        if answer.recv_timeout(PATIENCE).is_err() {
            self.trouble.note("the disk does not answer".into(), true);
        }
    }

    /// As [`flush`](Self::flush), without blocking the runtime.
    pub(super) async fn flushed(&self) {
        let writer = self.clone();
        let _ = tokio::task::spawn_blocking(move || writer.flush()).await;
    }

    pub(super) fn trouble(&self) -> Option<&String> {
        self.trouble.first.get()
    }

    pub(super) fn has_lost_proofs(&self) -> bool {
        self.trouble.has_lost_proofs.load(Ordering::Relaxed)
    }
}

impl Files {
    fn serve(mut self, messages: &Receiver<Message>) {
        while let Ok(first) = messages.recv() {
            for message in std::iter::once(first).chain(messages.try_iter()) {
                match message {
                    Message::Record(record) => self.append(self.run.clone(), &record),
                    Message::Proof(path, proof) => self.append(path, &proof),
                    Message::Remove(path) => {
                        self.open.remove(&path);
                        // A file that cannot be read may yet be of use to another version, or another user.
                        if Reader::open(&path).is_some() {
                            let _ = fs::remove_file(path);
                        }
                    }
                    Message::Flush(done) => {
                        self.flush(true);
                        let _ = done.send(());
                    }
                }
            }
            self.flush(false);
        }
    }

    fn append(&mut self, path: Arc<Path>, line: &impl serde::Serialize) {
        if !self.open.contains_key(&path) {
            let opened = self.create(&path).map_err(|error| self.note(&path, &error));
            self.open.insert(path.clone(), opened.ok());
        }
        self.with(&path, |file| file.append(line));
        self.unflushed.insert(path);
    }

    fn create(&mut self, path: &Path) -> io::Result<Appender> {
        let file = super::open(path, File::options().append(true))?;
        if *path == *self.run {
            // This blocks only while a reader briefly tests the lock.
            file.lock()?;
            self.liveness = Some(file.try_clone()?);
        }
        Appender::new(file)
    }

    fn flush(&mut self, to_disk: bool) {
        for path in std::mem::take(&mut self.unflushed) {
            self.with(&path, |file| file.flush(false));
            if path != self.run {
                self.unsynced.insert(path);
            }
        }
        if to_disk {
            for path in std::mem::take(&mut self.unsynced) {
                self.with(&path, |file| file.flush(true));
            }
        }
    }

    fn with(&mut self, path: &Arc<Path>, write: impl FnOnce(&mut Appender) -> io::Result<()>) {
        if let Some(Err(error)) = self.open.get_mut(path).and_then(Option::as_mut).map(write) {
            self.note(path, &error);
            self.open.insert(path.clone(), None);
        }
    }

    fn note(&self, path: &Path, error: &io::Error) {
        self.trouble
            .note(format!("{}: {error}", path.display()), *path != *self.run);
    }
}
