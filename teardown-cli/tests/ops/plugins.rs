//! Programs that speak the protocol, well or badly.

use serde_json::{Value, json};

use crate::desk::{Desk, STORE, is_running, keys, red, thing};

fn shell_plugin(script: &str, more: &str) -> Desk {
    let run = json!(["sh", "-c", script]);
    Desk::with_config(&format!(
        "name = \"red\"\n[[plugin]]\nname = \"p\"\nrun = {run}\ntags.team = \"red\"\n{more}"
    ))
}

#[test]
fn the_files_example_deletes_real_files_in_dependency_order() {
    let desk = Desk::copy_of("examples/files-plugin");
    assert!(desk.read("files.py").lines().count() < 50);
    desk.shell("rm -rf scratch");
    for file in [
        "red-a/b/c/deep",
        "red-a/b/$(touch x); y",
        "red-a/top",
        "red-b/é\n",
        "blue-a/theirs",
    ] {
        desk.write(&format!("scratch/{file}"), "data");
    }
    desk.shell("ln -s ../blue-a scratch/red-a/link");

    let run = desk.destroy().exits(0);
    assert_eq!(
        (desk.list("scratch"), desk.read("scratch/blue-a/theirs")),
        (vec!["blue-a".into()], "data".into())
    );
    // The file system refuses to remove a directory before its contents, which would cost an attempt.
    assert_eq!(
        run.resources()
            .iter()
            .map(|it| &it["attempts"])
            .collect::<Vec<_>>(),
        [1; 9]
    );
}

#[test]
fn a_plugin_that_misbehaves_gives_a_clear_error() {
    for (script, cause) in [
        (
            "echo 'Loading...'",
            r#"printed something other than one JSON object (expected value at line 1 column 1): "Loading...""#,
        ),
        (
            r"printf '\377\033[2J'",
            "printed something other than one JSON object",
        ),
        ("true", "printed no answer"),
        ("yes", "printed more than 64 MiB, and was killed"),
        (
            "echo 'Traceback: KeyError' >&2; exit 1",
            "exited with code 1; its last output: Traceback: KeyError",
        ),
        ("kill -s KILL $$", "was ended by signal: 9"),
        (
            r#"echo '{"protocol": 2, "items": []}'"#,
            "speaks protocol 2, and teardown speaks 1",
        ),
        (r#"echo '{"resources": []}'"#, "missing field `protocol`"),
        (r#"echo '{"protocol": 1}'"#, "must have `resources`"),
        (
            r#"echo '{"protocol": 1, "resources": [{"kind": "a", "id": "b", "use": []}]}'"#,
            "unknown field `use`",
        ),
        (
            r#"echo '{"protocol": 1, "resources": [{"kind": "a", "id": "b", "uses": [{"kind": "a", "id": "c", "scop": "d"}]}]}'"#,
            "unknown field `scop`",
        ),
        (
            r#"echo '{"protocol": 1, "resources": [], "state": "failed", "error": {"kind": "denied", "message": "no list"}}'"#,
            "no list",
        ),
        (
            r#"echo '{"protocol": 1, "error": {"kind": "denied", "message": "not today"}}'"#,
            "discover: not today",
        ),
    ] {
        let run = shell_plugin(script, "").destroy().exits(5).says(cause);
        assert!(
            run.stdout.len() < 2000 && !format!("{run}").contains('\u{1b}'),
            "{run}"
        );
    }
}

#[test]
fn a_plugin_that_hangs_or_floods_its_log_is_killed_at_its_deadline() {
    for child in ["sleep 600", "yes >&2"] {
        let desk = shell_plugin(
            &format!("{child} & echo $$ $! >pids; wait"),
            "timeout = \"2s\"",
        );
        let run = desk
            .destroy()
            .exits(5)
            .says("did not end in 2s, and was killed with its children");
        assert!(run.stdout.len() < 2000 && !desk.wait_for_pids("pids").into_iter().any(is_running));
    }
}

#[test]
fn a_plugin_that_crashes_on_a_delete_fails_that_resource() {
    let listing = json!({ "protocol": 1, "resources": [red("a")] });
    let desk = shell_plugin(
        &format!("tee -a requests | grep -q discover && echo '{listing}'"),
        "",
    );
    assert_eq!(
        desk.destroy()
            .exits(3)
            .says("exited with code 1")
            .resource("a")["outcome"],
        "failed"
    );
    let owners = json!([{ "id": "red", "tags": [{ "team": "red" }] }]);
    let first: Value = serde_json::from_str(desk.read("requests").lines().next().unwrap()).unwrap();
    assert_eq!(
        first,
        json!({ "protocol": 1, "operation": "discover", "owners": owners })
    );
}

#[test]
fn a_plugin_that_ignores_the_selector_gets_only_what_is_owned_deleted() {
    let false_claim = thing(
        "hanger-on",
        "",
        json!({ "derived_from": keys(&["theirs"]) }),
    );
    let desk = Desk::store(&[
        red("ours"),
        thing("theirs", "blue", json!({})),
        thing("bare", "", json!({})),
        false_claim,
    ]);
    desk.destroy().exits(0);
    assert_eq!(desk.list("world"), ["bare", "hanger-on", "theirs"]);
}

#[test]
fn when_retries_run_out_the_exit_is_never_0() {
    for refusal in ["transient", "in_use", "throttled", "not_found"] {
        let desk = Desk::store(&[
            red("fine"),
            thing("stuck", "red", json!({ "data": { "refuse": refusal } })),
        ]);
        let run = desk
            .destroyer("--resource-deadline 2s --deadline 10s")
            .run()
            .exits(4);
        assert_eq!(run.resource("stuck")["outcome"], "timed_out", "{refusal}");
        assert_eq!(desk.list("world"), ["stuck"]);
    }
}

#[test]
fn with_nothing_to_confirm_what_appears_after_the_plan_is_reported_and_not_deleted() {
    // The second stage is listed again when its turn comes.
    let config =
        format!("{STORE}[[step]]\nname = \"none\"\nrun = [\"true\"]\napplies = [\"false\"]");
    let desk = Desk::with_config(&config).stocked(&[]);
    desk.write("arriving/late", red("late").to_string());
    let run = desk
        .teardown("destroy --config teardown.toml")
        .on_terminal("")
        .run()
        .exits(3);
    assert!(
        !run.says("thing late")
            .says("the plan does not delete it")
            .stdout
            .contains("Type yes")
    );
    assert_eq!(desk.list("world"), ["late"]);

    desk.teardown("destroy --config teardown.toml")
        .on_terminal("yes\n")
        .run()
        .exits(0)
        .says("Type yes");
    assert!(desk.list("world").is_empty());
}
