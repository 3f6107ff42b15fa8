//! Writes on a thread of its own, so that a slow disk stalls no delete. Its queue loses nothing.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io,
    path::Path,
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, Sender},
    },
    time::Duration,
};

use super::{lines::Appender, proofs::Proof, status::Record};

const PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum Message {
    Record(Record),
    Proof(Arc<Path>, Proof),
    Remove(Arc<Path>),
    /// Answered once all before it is written, and all proofs are on disk.
    Flush(Sender<()>),
}

#[derive(Clone, Debug)]
pub(super) struct Writer {
    queue: Sender<Message>,
    trouble: Arc<OnceLock<String>>,
}

struct Files {
    run: Arc<Path>,
    /// `None` once writing it has failed, so that a file is cut short and never has a hole.
    open: HashMap<Arc<Path>, Option<Appender>>,
    unflushed: HashSet<Arc<Path>>,
    unsynced: HashSet<Arc<Path>>,
    /// Tells `status` that the run lives, even after a failed write.
    liveness: Option<File>,
    trouble: Arc<OnceLock<String>>,
}

impl Writer {
    pub(super) fn start(run: Arc<Path>, first: impl FnOnce() + Send + 'static) -> Self {
        let ((queue, messages), trouble) = (mpsc::channel(), Arc::<OnceLock<_>>::default());
        let (open, unflushed, unsynced) = Default::default();
        let files = Files {
            run,
            open,
            unflushed,
            unsynced,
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
            let _ = trouble.set(error.to_string());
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
            let _ = self.trouble.set("the disk does not answer".into());
        }
    }

    pub(super) fn trouble(&self) -> Option<&String> {
        self.trouble.get()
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
                        let _ = fs::remove_file(path);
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
            // It waits only for a reader's momentary test of the lock.
            file.lock()?;
            self.liveness = Some(file.try_clone()?);
        }
        Appender::new(file)
    }

    fn flush(&mut self, to_disk: bool) {
        for path in std::mem::take(&mut self.unflushed) {
            self.with(&path, |file| file.flush(false));
            self.unsynced.extend((path != self.run).then_some(path));
        }
        if to_disk {
            std::mem::take(&mut self.unsynced)
                .iter()
                .for_each(|path| self.with(path, |file| file.flush(true)));
        }
    }

    fn with(&mut self, path: &Arc<Path>, write: impl FnOnce(&mut Appender) -> io::Result<()>) {
        if let Some(Err(error)) = self.open.get_mut(path).and_then(Option::as_mut).map(write) {
            self.note(path, &error);
            self.open.insert(path.clone(), None);
        }
    }

    fn note(&self, path: &Path, error: &io::Error) {
        let _ = self.trouble.set(format!("{}: {error}", path.display()));
    }
}
