//! What runs on one machine share: locks, journals, and the derived ownership that must outlive a run.
//!
//! The cloud stays the source of truth. Whatever cannot be read here is taken as absent, and
//! whatever cannot be written is a warning.

mod due;
mod journal;
mod lines;
mod lock;
mod proof_file;
mod recorder;
mod status;
mod writer;

use std::{
    fmt,
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use due::DueRecord;
pub use journal::Journal;
pub(crate) use recorder::Recorder;
pub use status::{Leftover, RunState, RunStatus};

use crate::util::printable;

const DAY: Duration = Duration::from_secs(24 * 3600);
const RUNS_KEPT: usize = 200;

/// A directory for locks and journals. The library uses one only when it is [given](crate::Builder::journal) one.
///
/// ```
/// # use teardown_core::*;
/// # let dir = std::env::temp_dir().join(format!("teardown-doc-{}", std::process::id()));
/// let state = StateDir::new(&dir);
/// let (first, second) = (state.journal(), state.journal());
/// let cluster = Tenure::new("aws", Some("123456789012"), "demo-x7k2p");
/// first.lock(&cluster)?;
/// assert!(matches!(second.lock(&cluster), Err(StartError::Held { .. })));
/// # std::fs::remove_dir_all(dir).unwrap();
/// # Ok::<(), StartError>(())
/// ```
#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// The directory is created on the first write, and only its user can access it.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The journal of a new run. It stays empty and unlisted until it is given to a builder that plans.
    pub fn journal(&self) -> Journal {
        Journal::new(self.clone())
    }

    /// The runs whose journals are kept, newest first. It takes no target's lock, and changes nothing.
    pub fn runs(&self) -> Vec<RunStatus> {
        newest_first(&self.runs_dir())
            .iter()
            .filter_map(|path| RunStatus::read(path))
            .collect()
    }

    fn runs_dir(&self) -> PathBuf {
        self.0.join("runs")
    }

    fn lock_file(&self, tenure: &Tenure) -> PathBuf {
        self.0.join("locks").join(tenure.digest() + ".lock")
    }

    fn proofs_file(&self, tenure: &Tenure) -> PathBuf {
        self.0.join("derived").join(tenure.digest() + ".jsonl")
    }

    fn due_file(&self, tenure: &Tenure) -> PathBuf {
        self.0.join("due").join(tenure.digest() + ".jsonl")
    }

    fn prune(&self) {
        let is_older = |path: &Path, days: u32| {
            let modified = fs::metadata(path).and_then(|file| file.modified());
            modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY * days))
        };
        let runs = newest_first(&self.runs_dir()).into_iter().enumerate();
        let runs = runs.filter(|(at, path)| {
            (*at >= RUNS_KEPT || is_older(path, 30)) && !status::is_live(path)
        });
        let proofs = newest_first(&self.0.join("derived"))
            .into_iter()
            .chain(newest_first(&self.0.join("due")))
            .filter(|path| is_older(path, 90));
        for path in runs.map(|(_, path)| path).chain(proofs) {
            let _ = fs::remove_file(path);
        }
    }
}

/// Sorts by file name, since the name of a run's file begins with the run's time.
fn newest_first(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|it| it == "jsonl"))
        .collect();
    paths.sort_unstable_by(|a, b| b.cmp(a));
    paths
}

/// Opens or creates a file, and its directory. A pipe or device is refused, since opening it may never end.
fn open(path: &Path, options: &mut fs::OpenOptions) -> io::Result<fs::File> {
    if path.exists() && !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    path.parent().map_or(Ok(()), |dir| {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)
    })?;
    options.read(true).create(true).open(path)
}

/// What one lock covers: an owner's resources at one provider, in one account.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
#[doc(alias = "lock key")]
pub struct Tenure {
    /// The provider's name.
    pub provider: String,
    /// The account, project or server, if the provider has one.
    pub account: Option<String>,
    /// The owner's id.
    pub owner: String,
}

impl Tenure {
    /// `account` is what the provider's [`Identity`](crate::Identity) gives.
    pub fn new(provider: &str, account: Option<&str>, owner: &str) -> Self {
        Self {
            provider: provider.into(),
            account: account.map(Into::into),
            owner: owner.into(),
        }
    }

    fn digest(&self) -> String {
        let parts = serde_json::json!([self.provider, self.account, self.owner]).to_string();
        hex::encode(&Sha256::digest(parts)[..16])
    }
}

impl fmt::Display for Tenure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let account = self
            .account
            .as_ref()
            .map(|account| format!(" {}", printable(account)))
            .unwrap_or_default();
        write!(
            f,
            "{} ({}{account})",
            printable(&self.owner),
            printable(&self.provider)
        )
    }
}
