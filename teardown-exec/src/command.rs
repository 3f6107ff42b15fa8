use std::{
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use teardown_core::StartError;

const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);
const LONGEST_NAME: usize = 100;

/// A program and its arguments. No shell reads them. It inherits this process's environment.
#[derive(Clone)]
#[must_use]
pub struct Command {
    argv: Vec<OsString>,
    dir: Option<PathBuf>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) grace: Duration,
}

impl Command {
    /// The program comes first. One without a `/` is looked up in `PATH`.
    pub fn new<S: Into<OsString>>(argv: impl IntoIterator<Item = S>) -> Self {
        let argv = argv.into_iter().map(Into::into).collect();
        Self {
            argv,
            dir: None,
            timeout: None,
            grace: Duration::from_secs(5),
        }
    }

    /// Where it runs, and where a relative program is found.
    pub fn in_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: Some(dir.into()),
            ..self
        }
    }

    /// How long the command may run before its process group gets SIGTERM. The default is the run's resource deadline
    /// for a step, and the run's call timeout for any other command.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// The time between SIGTERM and SIGKILL. Default: 5 seconds.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    pub(crate) fn program(&self) -> &Path {
        self.argv.first().map_or(Path::new(""), Path::new)
    }

    pub(crate) fn fault(&self) -> Option<&'static str> {
        if self.program().as_os_str().is_empty() {
            Some("names no program")
        } else if self
            .argv
            .iter()
            .any(|word| word.as_encoded_bytes().contains(&0))
        {
            Some("has a NUL character")
        } else if self.timeout.is_some_and(|timeout| timeout.is_zero()) {
            Some("has a timeout of zero")
        } else {
            (self.timeout.unwrap_or_default().max(self.grace) > LONGEST_WAIT)
                .then_some("has a timeout or grace period of over 365 days")
        }
    }

    pub(crate) fn prepare(&self) -> std::io::Result<tokio::process::Command> {
        let has_path = self
            .program()
            .as_os_str()
            .as_encoded_bytes()
            .contains(&b'/');
        let mut process = match &self.dir {
            Some(dir) if has_path => {
                tokio::process::Command::new(std::path::absolute(dir.join(self.program()))?)
            }
            _ => tokio::process::Command::new(self.program()),
        };
        process.args(self.argv.iter().skip(1));
        if let Some(dir) = &self.dir {
            process.current_dir(dir);
        }
        Ok(process)
    }
}

/// Leaves out the arguments, which may hold a secret.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("program", &self.program())
            .finish_non_exhaustive()
    }
}

/// Allows only plain names, because they become parts of file names.
pub(crate) fn check_name(what: &str, name: &str) -> Result<(), StartError> {
    let plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if plain && (1..=LONGEST_NAME).contains(&name.len()) {
        return Ok(());
    }
    Err(StartError::Input(format!(
        "the {what} {name:?} must be 1 to {LONGEST_NAME} letters, digits, '-', '_' or '.'"
    )))
}
