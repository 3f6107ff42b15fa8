//! The binary under test.

use std::{
    ffi::OsStr,
    fmt,
    fs::{self, File},
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{cache, wait_until};

/// A command with an empty environment and a home of its own, so it can reach only what a test gives it.
pub(crate) struct Teardown {
    pub(crate) command: Command,
    home: TempDir,
}

impl Teardown {
    pub(crate) fn new<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Self {
        let home = TempDir::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_teardown"));
        command
            .args(args)
            .env_clear()
            .env("HOME", home.path())
            .env("PATH", "/usr/bin:/bin");
        command
            .env("XDG_STATE_HOME", home.path().join("state"))
            .env("TMPDIR", home.path());
        command
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .current_dir(home.path())
            .stdin(Stdio::null());
        Self { command, home }
    }

    pub(crate) fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Asks for the JSON result, which is then in [`Run::report`].
    pub(crate) fn with_report(self) -> Self {
        let path = self.home.path().join("report.json");
        self.args(["--report".as_ref(), path.as_os_str()])
    }

    /// Has `wrapper` start the binary, which it gets as its last arguments.
    pub(crate) fn through(mut self, wrapper: &[&str]) -> Self {
        let mut command = Command::new(wrapper[0]);
        command
            .args(&wrapper[1..])
            .arg(self.command.get_program())
            .args(self.command.get_args())
            .env_clear();
        command.envs(
            self.command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .current_dir(self.command.get_current_dir().unwrap())
            .stdin(Stdio::null());
        self.command = command;
        self
    }

    /// On a real pseudo-terminal, where someone types `typed`. The screen's bytes become stdout.
    pub(crate) fn on_terminal(self, typed: &str) -> Self {
        let spawn =
            "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let (python, keys) = (
            cache().join("venv/bin/python"),
            self.home.path().join("typed"),
        );
        fs::write(&keys, typed).unwrap();
        let mut wrapped =
            self.env("TERM", "xterm")
                .through(&[python.to_str().unwrap(), "-c", spawn]);
        wrapped.command.stdin(File::open(keys).unwrap());
        wrapped
    }

    pub(crate) fn start(mut self) -> Running {
        let file = |name| File::create(self.home.path().join(name)).unwrap();
        let child = self
            .command
            .stdout(file("stdout"))
            .stderr(file("stderr"))
            .spawn()
            .unwrap();
        Running {
            child,
            home: self.home,
        }
    }

    pub(crate) fn run(self) -> Run {
        self.start().finish()
    }
}

/// Killed when dropped.
pub(crate) struct Running {
    child: Child,
    home: TempDir,
}

impl Running {
    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join(name)).unwrap_or_default())
            .into_owned()
    }

    pub(crate) fn log(&self) -> String {
        self.read("stderr")
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub(crate) fn wait_for_log(&mut self, text: &str) {
        wait_until(&format!("the log shows {text:?}"), || {
            self.has_ended() || self.log().contains(text)
        });
        assert!(
            self.log().contains(text),
            "it ended without logging {text:?}:\n{}",
            self.log()
        );
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn finish(mut self) -> Run {
        wait_until("teardown ends", || self.has_ended());
        let status = self.child.wait().unwrap();
        let code = status
            .code()
            .or(status.signal().map(|signal| -signal))
            .unwrap();
        let report = serde_json::from_str(&self.read("report.json")).unwrap_or_default();
        Run {
            code,
            stdout: self.read("stdout"),
            stderr: self.log(),
            report,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A finished run.
pub(crate) struct Run {
    /// Negative if a signal killed it.
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// Null unless asked for.
    pub(crate) report: Value,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit {}\n--- stderr\n{}--- stdout\n{}",
            self.code, self.stderr, self.stdout
        )
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    /// Asserts that stdout contains `text`, wherever its lines are wrapped.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let unwrapped =
            |text: &str| Vec::from_iter(text.split_whitespace().filter(|&it| it != "│")).join(" ");
        assert!(
            unwrapped(&self.stdout).contains(&unwrapped(text)),
            "stdout lacks {text:?}: {self}"
        );
        self
    }

    /// Asserts that stderr contains `text`.
    #[track_caller]
    pub(crate) fn logs(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}: {self}");
        self
    }

    pub(crate) fn resources(&self) -> &[Value] {
        self.report["resources"]
            .as_array()
            .unwrap_or_else(|| panic!("no report: {self}"))
    }

    /// The report's entry with this id.
    #[track_caller]
    pub(crate) fn resource(&self, id: &str) -> &Value {
        self.resources()
            .iter()
            .find(|entry| entry["id"] == id)
            .unwrap_or_else(|| panic!("{id} is not reported: {self}"))
    }
}
