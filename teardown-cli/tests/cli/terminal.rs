//! On a real pseudo-terminal.

use tempfile::TempDir;

use crate::support::{Server, Teardown, run_python};

/// The exit code and the screen's bytes.
fn on_terminal(args: &[&str], typed: &str) -> (i32, String) {
    let teardown = Teardown::new(args)
        .env("AWS_ACCESS_KEY_ID", "x")
        .env("AWS_SECRET_ACCESS_KEY", "x");
    let run = teardown.on_terminal(typed).run();
    (run.code, run.stdout)
}

#[test]
fn destroy_shows_the_account_asks_and_then_shows_what_it_waits_for() {
    let (server, dir) = (
        Server::start("strict_aws", &["--time-scale", "0.1"]),
        TempDir::new().unwrap(),
    );
    let fixture = |args: &[&str]| {
        run_python(&[&["aws_cluster.py"], args, &["--endpoint", &server.url]].concat())
    };
    let dir = dir.path().to_str().unwrap();
    fixture(&["account"]);
    let baseline = fixture(&["inventory"]);
    fixture(&["create", "--infra-id", "demo-x7k2p", "--dir", dir]);

    let (code, screen) = on_terminal(&["destroy", "--dir", dir], "y\n");
    assert!(
        code == 1 && screen.contains("Delete from AWS account 123456789012 (us-east-1)?"),
        "{screen}"
    );
    assert_eq!(server.stats()["mutations"], serde_json::json!([]));

    let (code, screen) = on_terminal(&["destroy", "--dir", dir], "yes\n");
    assert_eq!((code, fixture(&["inventory"])), (0, baseline), "{screen}");
    let waiting =
        |line: &str| line.contains("3s  ec2:natgateway") || line.contains("4s  ec2:natgateway");
    assert!(screen.lines().any(waiting), "{screen}");
}
