//! What the suite has to say.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Names of checks, each with a sentence.
type Lines = Vec<(&'static str, String)>;

/// What a provider got wrong. `Debug` is the same text as `Display`, so that `unwrap` reads well.
#[derive(Clone, PartialEq, Eq)]
pub struct Failures(Lines);

/// The checks that could not be made, each with the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a check that was skipped has shown nothing"]
pub struct Skipped(Lines);

impl Failures {
    /// The names of the checks that failed.
    pub fn checks(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|&(check, _)| check)
    }
}

impl Skipped {
    /// The names of the checks that were skipped.
    pub fn checks(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|&(check, _)| check)
    }
}

fn write_lines(f: &mut fmt::Formatter<'_>, heading: &str, lines: &Lines) -> fmt::Result {
    f.write_str(heading)?;
    lines
        .iter()
        .try_for_each(|(check, text)| write!(f, "\n  {check}: {text}"))
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_lines(f, "the provider does not conform:", &self.0)
    }
}

impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failures {}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = if self.0.is_empty() {
            "no check was skipped"
        } else {
            "these checks were skipped:"
        };
        write_lines(f, heading, &self.0)
    }
}

/// The first fault of each check, and the checks that were skipped.
#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<(Lines, Lines)>>);

impl Log {
    fn lock(&self) -> MutexGuard<'_, (Lines, Lines)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn fail(&self, check: &'static str, fault: String) {
        add_once(&mut self.lock().0, check, fault);
    }

    pub(super) fn skip(&self, check: &'static str, reason: &str) {
        add_once(&mut self.lock().1, check, reason.into());
    }

    pub(super) fn finish(&self) -> Result<Skipped, Failures> {
        match std::mem::take(&mut *self.lock()) {
            (faults, skipped) if faults.is_empty() => Ok(Skipped(skipped)),
            (faults, _) => Err(Failures(faults)),
        }
    }
}

fn add_once(lines: &mut Lines, check: &'static str, text: String) {
    if lines.iter().all(|(known, _)| *known != check) {
        lines.push((check, text));
    }
}
