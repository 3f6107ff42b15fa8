//! The test bed's Python servers and scripts.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
};

use serde_json::Value;

use super::paths::{cache, testbed};

/// The test bed's Python, in its directory, with nothing of the developer's own cloud set-up.
pub(crate) fn python() -> Command {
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
        .env("AWS_EC2_METADATA_DISABLED", "true");
    command
        .env("HOME", "/nonexistent")
        .env("PATH", "/usr/bin:/bin");
    command
}

/// Runs Python to a successful end, and returns its output.
pub(crate) fn run_python(args: &[&str]) -> String {
    let output = python().args(args).output().unwrap();
    assert!(
        output.status.success(),
        "python {args:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// A strict server on a free loopback port, stopped when dropped.
pub(crate) struct Server {
    child: Child,
    pub(crate) url: String,
}

impl Server {
    /// `module` is `strict_aws` or `strict_gcp`.
    pub(crate) fn start(module: &str, args: &[&str]) -> Self {
        let mut command = python();
        let mut child = command
            .args(["-m", module, "--port", "0"])
            .args(args)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let url = line.trim().strip_prefix("listening on ").map(str::to_owned);
        let server = Self {
            child,
            url: url.unwrap_or_default(),
        };
        assert!(!server.url.is_empty(), "{module} did not start: {line}");
        server
    }

    pub(crate) fn stats(&self) -> Value {
        self.request("GET", "/_strict/stats", "")
    }

    /// One of the `totals` in the statistics, such as `calls` or `refusals`.
    pub(crate) fn total(&self, name: &str) -> u64 {
        self.stats()["totals"][name].as_u64().unwrap()
    }

    pub(crate) fn reset_stats(&self) {
        self.control("reset-stats", &Value::Null);
    }

    pub(crate) fn faults(&self, rules: &Value) {
        self.control("faults", rules);
    }

    /// Posts to `/_strict/{path}`.
    pub(crate) fn control(&self, path: &str, body: &Value) -> Value {
        self.request("POST", &format!("/_strict/{path}"), &body.to_string())
    }

    pub(crate) fn request(&self, method: &str, path: &str, body: &str) -> Value {
        let address = self.url.trim_start_matches("http://");
        let mut stream = TcpStream::connect(address).unwrap();
        let head = format!(
            "{method} {path} HTTP/1.0\r\nHost: {address}\r\nContent-Length: {}\r\n",
            body.len()
        );
        stream
            .write_all(format!("{head}Content-Type: application/json\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert_eq!(
            reply.split(' ').nth(1),
            Some("200"),
            "{method} {path}: {reply}"
        );
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
