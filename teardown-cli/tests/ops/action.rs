//! The GitHub Action's script, with the real command and a stand-in for `gh`.

use std::process::Command;

use crate::{
    desk::{Desk, red},
    support::{cache, repository},
};

/// It keeps one comment, in the file `comment`, and logs how it was written.
const GH: &str = r#"#!/bin/sh
[ "$GH_TOKEN" = dummy ] || exit 4
case "$*" in
  *--paginate*) [ ! -e comment ] || echo 77 ;;
  *) echo "$4 $5" >>requests; cp "${7#body=@}" comment ;;
esac"#;

fn desk() -> Desk {
    let desk = Desk::store(&[red("a|b"), red("@everyone")]);
    desk.write("bin/gh", GH);
    desk.shell("chmod +x bin/gh");
    desk
}

fn on(desk: &Desk, event: &str, action: &str, args: &str) -> i32 {
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        desk.path("bin").display(),
        cache().join("venv/bin").display()
    );
    let output = Command::new(repository().join("action/run"))
        .current_dir(desk.path(""))
        .env_clear()
        .env("PATH", path)
        .env("XDG_STATE_HOME", desk.path("state"))
        .envs([
            ("GITHUB_EVENT_NAME", event),
            ("PULL_REQUEST_ACTION", action),
            ("INPUT_ARGS", args),
        ])
        .envs([
            ("GITHUB_REPOSITORY", "acme/shop"),
            ("PULL_REQUEST", "12"),
            ("GITHUB_OUTPUT", "outputs"),
            ("GITHUB_STEP_SUMMARY", "summary"),
        ])
        .envs([
            ("INPUT_COMMAND", env!("CARGO_BIN_EXE_teardown")),
            ("INPUT_NAME", "preview"),
            ("INPUT_TOKEN", "dummy"),
        ])
        .output()
        .unwrap();
    output.status.code().unwrap()
}

const ARGS: &str = "--config\r\n  teardown.toml\n\n";

#[test]
fn it_plans_while_the_request_is_open_and_destroys_when_it_closes() {
    let desk = desk();
    assert_eq!(on(&desk, "pull_request", "opened", ARGS), 0);
    let comment = desk.read("comment");
    assert!(
        comment.contains("| `thing` | 2 |")
            && comment.contains("`@everyone`")
            && !comment.contains("a|b"),
        "{comment}"
    );
    assert_eq!(desk.list("world").len(), 2);

    assert_eq!(on(&desk, "pull_request", "closed", ARGS), 0);
    assert!(
        desk.list("world").is_empty() && desk.read("comment").contains("\n    Deleted 2 resources")
    );
    assert_eq!(
        desk.read("requests"),
        "POST repos/acme/shop/issues/12/comments\nPATCH repos/acme/shop/issues/comments/77\n"
    );
}

#[test]
fn it_fails_as_the_command_does_and_no_shell_reads_its_arguments() {
    let desk = desk();
    assert_eq!(on(&desk, "issues", "closed", ARGS), 2);
    assert_eq!(
        on(
            &desk,
            "pull_request",
            "closed",
            "--config\n$(touch run) teardown.toml"
        ),
        2
    );
    assert!(
        desk.list("world").len() == 2
            && !desk.has("run")
            && desk.read("outputs") == "exit-code=2\n"
    );
}
