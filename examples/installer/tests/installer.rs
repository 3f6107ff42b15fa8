//! The example, against the strict AWS server.

use std::process::Command;

use serde_json::json;
use teardown_testbed::{Server, run_python};

#[test]
fn the_state_is_removed_only_after_a_clean_run() {
    let (server, dir) = (
        Server::start("strict_aws", &["--time-scale", "0"]),
        tempfile::tempdir().unwrap(),
    );
    let fixture = |args: &[&str]| {
        run_python(&[&["aws_cluster.py"], args, &["--endpoint", &server.url]].concat())
    };
    fixture(&["account"]);
    let baseline = fixture(&["inventory"]);
    fixture(&[
        "create",
        "--infra-id",
        "demo-x7k2p",
        "--dir",
        dir.path().to_str().unwrap(),
    ]);
    let destroy = || {
        let keys = [
            ("AWS_ACCESS_KEY_ID", "x"),
            ("AWS_SECRET_ACCESS_KEY", "x"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ];
        let output = Command::new(env!("CARGO_BIN_EXE_installer-example"))
            .arg(dir.path())
            .env_clear()
            .envs(keys)
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("INFO Deleted"),
            "{output:?}"
        );
        (
            output.status.code(),
            dir.path().join("metadata.json").exists(),
        )
    };

    server.faults(&json!([{ "action": "DeleteUser", "error": "AccessDenied", "status": 403 }]));
    assert_eq!(destroy(), (Some(3), true));
    server.faults(&json!([]));
    assert_eq!(destroy(), (Some(0), false));
    assert_eq!(fixture(&["inventory"]), baseline);
}
