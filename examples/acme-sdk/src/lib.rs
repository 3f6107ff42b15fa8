//! Stands in for a vendor's SDK. Its cloud is a directory, with a file for each object: `server/web.json`.
//!
//! It behaves as such APIs do. Listings come in pages, deletes take a while, names can be reused, a
//! network cannot go while a server is on it, and errors have HTTP statuses.

use std::{
    collections::BTreeMap,
    fs, io,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

/// The most objects in one [`Page`].
pub const PAGE_SIZE: usize = 3;
const DELETION_TIME: Duration = Duration::from_millis(100);
const KINDS: [&str; 2] = ["network", "server"];

/// A network or a server.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Object {
    /// Unique within its kind, at one time.
    pub name: String,
    /// Never reused.
    pub uid: String,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// The network that a server is on.
    pub network: Option<String>,
    /// When it was made, in RFC 3339.
    pub created: String,
    /// Set while it is being deleted.
    pub ends: Option<SystemTime>,
}

/// Part of a listing.
#[derive(Debug)]
pub struct Page {
    /// In order of name.
    pub objects: Vec<Object>,
    /// The token of the next page, if there is one.
    pub next: Option<String>,
}

/// A refusal.
#[derive(Debug)]
pub struct Fault {
    /// The HTTP status.
    pub status: u16,
    /// The `Retry-After` header.
    pub retry_after: Option<String>,
    /// The cause.
    pub message: String,
}

/// A connection to the cloud in one directory. Clones share it.
#[derive(Clone, Debug)]
pub struct Client(Arc<Cloud>);

#[derive(Debug, Default)]
struct Cloud {
    dir: PathBuf,
    turn: Mutex<()>,
    requests: AtomicU64,
    denies_reads: AtomicBool,
}

fn fault(status: u16, message: impl ToString) -> Fault {
    Fault {
        status,
        retry_after: None,
        message: message.to_string(),
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        fault(500, error)
    }
}

impl Client {
    /// It makes no request.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Cloud {
            dir: dir.into(),
            ..Cloud::default()
        }))
    }

    /// The account that this client acts in.
    pub fn account(&self) -> String {
        self.0.dir.display().to_string()
    }

    /// One page of a kind's objects.
    pub async fn list(&self, kind: &str, token: Option<String>) -> Result<Page, Fault> {
        let _turn = self.begin_read()?;
        let mut objects = self.all(kind)?;
        objects.retain(|it| token.as_ref().is_none_or(|last| it.name > *last));
        let next = (objects.len() > PAGE_SIZE).then(|| objects[PAGE_SIZE - 1].name.clone());
        objects.truncate(PAGE_SIZE);
        Ok(Page { objects, next })
    }

    /// One object.
    pub async fn get(&self, kind: &str, name: &str) -> Result<Object, Fault> {
        let _turn = self.begin_read()?;
        self.find(kind, name)
    }

    /// Begins to delete an object, and gives the id of that operation.
    pub async fn delete(&self, kind: &str, name: &str) -> Result<String, Fault> {
        let _turn = self.begin();
        let mut object = self.find(kind, name)?;
        let is_on_it =
            |server: &Object| kind == "network" && server.network.as_deref() == Some(name);
        if let Some(server) = self.all("server")?.into_iter().find(is_on_it) {
            return Err(fault(409, format!("the server {} is on it", server.name)));
        }
        object.ends.get_or_insert(SystemTime::now() + DELETION_TIME);
        self.put(kind, &object)?;
        Ok(object.uid)
    }

    /// Whether an operation has ended.
    pub async fn is_done(&self, operation: &str) -> Result<bool, Fault> {
        let _turn = self.begin_read()?;
        let objects = [self.all(KINDS[0])?, self.all(KINDS[1])?].concat();
        Ok(objects.iter().all(|it| it.uid != operation))
    }

    /// Removes some of an object's labels.
    pub async fn unlabel(&self, kind: &str, name: &str, keys: &[&str]) -> Result<(), Fault> {
        let _turn = self.begin();
        let mut object = self.find(kind, name)?;
        object.labels.retain(|key, _| !keys.contains(&key.as_str()));
        self.put(kind, &object)
    }

    /// For tests: creates or replaces an object.
    pub fn put(&self, kind: &str, object: &Object) -> Result<(), Fault> {
        fs::create_dir_all(self.0.dir.join(kind))?;
        let json = serde_json::to_vec(object).map_err(io::Error::from)?;
        Ok(fs::write(self.path(kind, &object.name), json)?)
    }

    /// For tests: every object of a kind, in order of name.
    pub fn all(&self, kind: &str) -> Result<Vec<Object>, Fault> {
        let mut objects = Vec::new();
        if !fs::read_dir(&self.0.dir)?
            .flatten()
            .any(|it| it.file_name() == kind)
        {
            return Ok(objects);
        }
        for file in fs::read_dir(self.0.dir.join(kind))? {
            let path = file?.path();
            let object: Object =
                serde_json::from_slice(&fs::read(&path)?).map_err(io::Error::from)?;
            if object.ends.is_some_and(|end| end <= SystemTime::now()) {
                fs::remove_file(path)?;
            } else {
                objects.push(object);
            }
        }
        objects.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(objects)
    }

    /// For tests: has reads answer 403, or work again.
    pub fn deny_reads(&self, deny: bool) {
        self.0.denies_reads.store(deny, Ordering::Relaxed);
    }

    /// For tests: how many requests it has had.
    pub fn requests(&self) -> u64 {
        self.0.requests.load(Ordering::Relaxed)
    }

    fn begin(&self) -> MutexGuard<'_, ()> {
        self.0.requests.fetch_add(1, Ordering::Relaxed);
        self.0.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin_read(&self) -> Result<MutexGuard<'_, ()>, Fault> {
        let turn = self.begin();
        if self.0.denies_reads.load(Ordering::Relaxed) {
            return Err(fault(403, "reading is not allowed"));
        }
        Ok(turn)
    }

    fn find(&self, kind: &str, name: &str) -> Result<Object, Fault> {
        let found = self.all(kind)?.into_iter().find(|it| it.name == name);
        found.ok_or_else(|| fault(404, format!("there is no {kind} {name}")))
    }

    fn path(&self, kind: &str, name: &str) -> PathBuf {
        self.0.dir.join(kind).join(format!("{name}.json"))
    }
}
