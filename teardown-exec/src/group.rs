//! A process group that does not outlive this process.
//!
//! The group's leader is a watchdog: a shell that waits for its input to close, and then ends the group. The input
//! closes however this process ends. Until the watchdog is reaped, the group's id cannot be reused, so no signal can
//! reach an unrelated process.
//!
//! Known weakness: a process that leaves the group, with `setsid` say, is not followed.

use std::{fs::File, io, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

const WATCHDOG: &str =
    r#"trap '' HUP INT TERM PIPE; echo; read -r _; kill -s TERM 0; sleep "$1"; kill -s KILL 0"#;

pub(crate) struct Group {
    watchdog: Child,
    id: Pid,
}

impl Group {
    /// `lock` stays held until the group has been killed.
    pub(crate) async fn new(grace: Duration, lock: Option<&File>) -> io::Result<Self> {
        let seconds = grace.as_secs_f64().ceil().to_string();
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", WATCHDOG, "teardown-watchdog", &seconds])
            .process_group(0)
            .current_dir("/");
        shell.env_clear().env(
            "PATH",
            std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()),
        );
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(held(lock)?);
        let mut watchdog = shell
            .spawn()
            .map_err(|error| io::Error::other(format!("/bin/sh is needed: {error}")))?;
        let id = watchdog.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let (id, mut ready) = id
            .zip(watchdog.stdout.take())
            .ok_or_else(|| io::Error::other("/bin/sh ended early"))?;
        // Wait for the watchdog to set its traps. Before that, a signal to the group would end it.
        ready.read_u8().await?;
        Ok(Self { watchdog, id })
    }

    pub(crate) fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command
            .process_group(self.id.as_raw_nonzero().get())
            .spawn()
    }

    pub(crate) fn terminate(&self) {
        // A stopped process, such as one that tried to read the terminal, acts on SIGTERM only once it runs.
        for signal in [Signal::TERM, Signal::CONT] {
            let _ = kill_process_group(self.id, signal);
        }
    }

    pub(crate) async fn kill(mut self) {
        let _ = kill_process_group(self.id, Signal::KILL);
        let _ = self.watchdog.wait().await;
    }
}

/// A child's copy of `lock`, which keeps it held.
pub(crate) fn held(lock: Option<&File>) -> io::Result<Stdio> {
    lock.map_or_else(
        || Ok(Stdio::null()),
        |lock| lock.try_clone().map(Stdio::from),
    )
}
