//! Where locks and journals live.

use std::{
    env,
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use teardown_core::{Builder, Level, StateDir};

use crate::console;

/// `$XDG_STATE_HOME/teardown`, or `~/.local/state/teardown`.
fn usual() -> Option<PathBuf> {
    let dir = xdg::BaseDirectories::with_prefix("teardown").get_state_home()?;
    // A service with neither variable set has its journals in the fallback directory, and must keep finding them there.
    let is_named = env::var_os("XDG_STATE_HOME").is_some() || env::var_os("HOME").is_some();
    (is_named && dir.is_absolute()).then_some(dir)
}

/// The directory to use if the home directory cannot be written, as in many containers.
fn fallback() -> PathBuf {
    env::temp_dir().join(format!("teardown-{}", rustix::process::geteuid().as_raw()))
}

/// A journal can prove ownership, so one that another user could have written is never read.
fn is_private(dir: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    fs::symlink_metadata(dir)
        .is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o022 == 0)
}

fn create(dir: &Path) -> bool {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    made.is_ok() && tempfile::tempfile_in(dir).is_ok()
}

/// The directory for a run to write in, if there is one.
pub(crate) fn writable() -> Option<PathBuf> {
    usual()
        .filter(|dir| create(dir))
        .or_else(|| Some(fallback()).filter(|dir| create(dir) && is_private(dir)))
}

/// The directory that runs write in, found without creating it.
pub(crate) fn existing() -> Option<PathBuf> {
    let (usual, fallback) = (usual(), Some(fallback()).filter(|dir| is_private(dir)));
    let nearest = usual
        .iter()
        .flat_map(|dir| dir.ancestors())
        .find(|dir| dir.exists());
    if fallback.is_none() || nearest.is_some_and(|dir| tempfile::tempfile_in(dir).is_ok()) {
        usual
    } else {
        fallback
    }
}

/// Gives a journal to a run that deletes. `dir` is the [`writable`] directory.
pub(crate) fn with_journal(builder: Builder, dir: Option<PathBuf>) -> Builder {
    let Some(dir) = dir else {
        console::log_without_waiting(
            Level::Warn,
            "No state directory can be written, so there is no lock or journal; set XDG_STATE_HOME",
        );
        return builder;
    };
    builder.journal(StateDir::new(dir).journal())
}

/// Gives the stored proofs to a run that changes nothing.
pub(crate) fn with_recall(builder: Builder) -> Builder {
    existing()
        .map(StateDir::new)
        .into_iter()
        .fold(builder, Builder::recall)
}
