//! Credential helpers that the cloud SDKs started and gave up on. The SDKs leave them running.
//!
//! They are found through `/proc`, so only on Linux.

use std::fs;

use rustix::process::{Pid, Signal, getpid, kill_process};

/// Kills, when dropped, the processes that have been started beneath this one and still run.
pub(crate) struct Helpers {
    /// The children that an embedding program had already.
    earlier: Vec<Pid>,
}

impl Helpers {
    pub(crate) fn from_now_on() -> Self {
        Self {
            earlier: children_of(getpid(), &parents()).collect(),
        }
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        let parents = parents();
        let mut doomed: Vec<Pid> = children_of(getpid(), &parents)
            .filter(|it| !self.earlier.contains(it))
            .collect();
        while let Some(process) = doomed.pop() {
            doomed.extend(children_of(process, &parents));
            let _ = kill_process(process, Signal::KILL);
        }
    }
}

fn children_of(parent: Pid, parents: &[(Pid, Pid)]) -> impl Iterator<Item = Pid> {
    parents
        .iter()
        .filter(move |it| it.1 == parent)
        .map(|it| it.0)
}

/// Each process, and its parent.
fn parents() -> Vec<(Pid, Pid)> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
    // In a `/proc` of another PID namespace, these numbers would be those of strangers.
    if fs::read_link("/proc/self")
        .ok()
        .and_then(|it| pid(it.to_str()?))
        != Some(getpid())
    {
        return Vec::new();
    }
    let with_parent = |entry: fs::DirEntry| {
        let process = pid(entry.file_name().to_str()?)?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (_, after_name) = stat.rsplit_once(") ")?;
        Some((process, pid(after_name.split(' ').nth(1)?)?))
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(with_parent)
        .collect()
}
