//! On a real pseudo-terminal.

use std::{io::Write, process::Stdio};

use tempfile::TempDir;

use crate::support::{Server, python, run_python};

/// Runs the binary on a terminal where someone types `typed`; returns the exit code and the screen's bytes.
fn on_terminal(args: &[&str], typed: &str) -> (Option<i32>, String) {
    let home = TempDir::new().unwrap();
    let mut command = python();
    command.args(["-c", "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"]);
    command.arg(env!("CARGO_BIN_EXE_teardown")).args(args).env("TERM", "xterm").env("HOME", home.path());
    command.env("AWS_ACCESS_KEY_ID", "x").env("AWS_SECRET_ACCESS_KEY", "x");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn destroy_shows_the_account_asks_and_then_shows_what_it_waits_for() {
    let (server, dir) = (Server::start("strict_aws", &["--time-scale", "0.1"]), TempDir::new().unwrap());
    let fixture = |args: &[&str]| run_python(&[&["aws_cluster.py"], args, &["--endpoint", &server.url]].concat());
    let dir = dir.path().to_str().unwrap();
    fixture(&["account"]);
    let baseline = fixture(&["inventory"]);
    fixture(&["create", "--infra-id", "demo-x7k2p", "--dir", dir]);

    let (code, screen) = on_terminal(&["destroy", "--dir", dir], "y\n");
    assert!(code == Some(1) && screen.contains("Delete from AWS account 123456789012 (us-east-1)?"), "{screen}");
    assert_eq!(server.stats()["mutations"], serde_json::json!([]));

    let (code, screen) = on_terminal(&["destroy", "--dir", dir], "yes\n");
    assert_eq!((code, fixture(&["inventory"])), (Some(0), baseline), "{screen}");
    let waiting = |line: &str| line.contains("3s  ec2:natgateway") || line.contains("4s  ec2:natgateway");
    assert!(screen.lines().any(waiting), "{screen}");
}
