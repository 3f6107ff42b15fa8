//! The test bed's Python.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use serde_json::{Value, json};

use super::paths::{cache, testbed};

/// The test bed's Python, in its directory, with nothing of the developer's own cloud set-up.
pub fn python() -> Command {
    let program = cache().join("venv/bin/python");
    assert!(
        program.exists(),
        "{} is missing: run testbed/install",
        program.display()
    );
    let mut command = Command::new(program);
    command
        .current_dir(testbed())
        .env_clear()
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("HOME", "/nonexistent")
        .env("PATH", "/usr/bin:/bin");
    command
}

/// Runs Python to a successful end, in a fork that has the cloud clients loaded, and returns its output.
pub fn run_python(args: &[&str]) -> String {
    static WARM: LazyLock<(Child, String)> = LazyLock::new(|| {
        let (child, mut output) = start_python(&["warm.py"]);
        (child, announced(&mut output, "forking at "))
    });
    let mut fork = UnixStream::connect(&WARM.1).unwrap();
    writeln!(fork, "{}", json!(args)).unwrap();
    let ended: Value = serde_json::from_reader(BufReader::new(fork)).unwrap();
    if let Some(failure) = ended["failure"].as_str() {
        panic!("python {args:?}: {failure}");
    }
    ended["stdout"].as_str().unwrap().into()
}

/// Starts Python, and gives its output. Its input closes however the tests end, which stops one that forks.
pub(crate) fn start_python(args: &[&str]) -> (Child, impl BufRead + use<>) {
    let mut child = python()
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let output = BufReader::new(child.stdout.take().unwrap());
    (child, output)
}

/// Reads a line that must begin with `prefix`, and returns the rest.
pub(crate) fn announced(output: &mut impl BufRead, prefix: &str) -> String {
    let mut line = String::new();
    output.read_line(&mut line).unwrap();
    match line.trim_end().strip_prefix(prefix) {
        Some(rest) => rest.into(),
        None => panic!("Python did not start: expected {prefix:?}, got {line:?}"),
    }
}
