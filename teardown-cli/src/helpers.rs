//! Credential helpers that the cloud SDKs started and gave up on. The SDKs leave them running.
//!
//! They are found through `/proc`, so only on Linux.

use std::{fs, sync::OnceLock};

use rustix::process::{Pid, Signal, getpgid, getpgrp, getpid, kill_process};

/// The children that an embedding program had already.
static EARLIER: OnceLock<Vec<Pid>> = OnceLock::new();

pub(crate) fn watch_from_now_on() {
    EARLIER.get_or_init(|| children_of(getpid(), &parents()).collect());
}

/// Kills the descendants of this process that are still running. Steps and plugins are not included, since their own
/// process groups end them.
pub(crate) fn kill() {
    let (Some(earlier), parents) = (EARLIER.get(), parents()) else {
        return;
    };
    let is_helper = |it: &Pid| !earlier.contains(it) && getpgid(Some(*it)) == Ok(getpgrp());
    let mut doomed: Vec<Pid> = children_of(getpid(), &parents).filter(is_helper).collect();
    while let Some(process) = doomed.pop() {
        doomed.extend(children_of(process, &parents));
        let _ = kill_process(process, Signal::KILL);
    }
}

/// Ends this process at once, and its helpers.
pub(crate) fn exit(code: u8) -> ! {
    kill();
    std::process::exit(code.into())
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
    // If `/proc` belongs to another PID namespace, its ids would name unrelated processes here.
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
