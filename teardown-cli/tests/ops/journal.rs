//! Locks, journals and `status`, when things go wrong.

use serde_json::json;

use crate::desk::{Desk, STORE, keys, pool_and_check, red, thing};

/// The pool is gone, and only the journal knows that the check is ours.
fn killed_between_pool_and_check() -> Desk {
    let desk = Desk::store(&pool_and_check());
    desk.destroyer("")
        .env("KILL_AT_CALL", "delete")
        .run()
        .exits(-9);
    assert_eq!(desk.list("world"), ["check"]);
    desk
}

#[test]
fn a_run_killed_at_any_call_is_followed_by_one_that_just_works() {
    let others = [
        thing("vm", "red", json!({ "uses": keys(&["pool"]) })),
        thing("theirs", "blue", json!({})),
    ];
    for call in 1.. {
        let desk = Desk::store(&[pool_and_check(), others.clone()].concat());
        let first = desk
            .destroyer("")
            .env("KILL_AT_CALL", call.to_string())
            .run();
        if first.code == 0 {
            return assert!(call > 8, "only {call} calls were made");
        }
        first.exits(-9);
        assert!(desk.runs().iter().all(|run| run["state"] == "died"));
        desk.destroy().exits(0);
        assert_eq!(
            desk.list("world"),
            ["theirs"],
            "after a kill at call {call}"
        );
        assert_eq!(
            [
                desk.list("state/teardown/derived"),
                desk.list("state/teardown/locks")
            ],
            [[""; 0]; 2]
        );
    }
}

#[test]
fn the_journal_proves_nothing_about_a_namesake_or_what_has_changed_hands() {
    for successor in [
        thing("check", "", json!({ "incarnation": "2" })),
        thing("check", "blue", json!({ "incarnation": "1" })),
    ] {
        let desk = killed_between_pool_and_check();
        desk.plan("").exits(0).says("1  thing  check");
        desk.put(&successor);
        desk.destroy().exits(0);
        assert_eq!(desk.list("world"), ["check"]);
    }
}

#[test]
fn a_proof_that_was_withdrawn_does_not_count_again_once_its_evidence_goes() {
    let [pool, mut check] = pool_and_check();
    let desk = Desk::store(&[
        pool,
        check.clone(),
        red("first"),
        thing("holder", "", json!({ "uses": keys(&["pool"]) })),
    ]);
    desk.destroy().exits(3);
    check["derived_from"] = json!([]);
    desk.put(&check);
    desk.shell("rm world/holder");
    desk.destroy().exits(0);
    assert_eq!(desk.list("world"), ["check"]);
}

#[test]
fn a_torn_last_line_costs_only_that_line() {
    let desk = killed_between_pool_and_check();
    desk.shell(
        r#"for file in state/teardown/*/*.jsonl; do printf '{"gone":{"kind":"thi' >>"$file"; done"#,
    );
    assert_eq!(desk.runs()[0]["state"], "died");
    desk.destroy().exits(0);
    assert!(desk.list("world").is_empty());
}

#[test]
fn a_lost_or_ruined_journal_never_prevents_a_run() {
    let each = |change| format!(r#"for file in state/teardown/*/*; do {change} "$file"; done"#);
    let fifo = each(r#"rm "$file"; mkfifo"#);
    for ruin in [
        "rm -r state".into(),
        each("head -c 9999 /dev/urandom >"),
        each(r#"echo '{"version":2}' >"#),
        fifo,
    ] {
        let desk = killed_between_pool_and_check();
        desk.put(&red("more"));
        desk.shell(&ruin);
        desk.destroy().exits(0);
        assert_eq!(desk.list("world"), ["check"], "after {ruin}");
        assert_eq!(
            desk.runs()
                .iter()
                .map(|run| &run["outcome"])
                .collect::<Vec<_>>(),
            ["clean"]
        );
    }
}

#[test]
fn a_disk_that_is_full_or_fills_up_is_a_warning() {
    let step = |at| format!("[[step]]\nname = \"s{at}\"\nrun = [\"rm\", \"todo/{at}\"]\n");
    for kibibytes in [0, 1] {
        let desk = Desk::with_config(&format!(
            "name = \"red\"\n{}",
            (0..20).map(step).collect::<String>()
        ));
        (0..20).for_each(|at| desk.write(&format!("todo/{at}"), ""));
        // A limit on file size fails writes as a full disk does, and needs no mount.
        let limited = format!(
            r#"set -o pipefail; (trap '' XFSZ; ulimit -f {kibibytes}; exec "$0" "$@") 2>&1 | cat"#
        );
        let teardown = desk
            .teardown("destroy --yes --config teardown.toml")
            .through(&["bash", "-c", &limited]);
        teardown.run().exits(0).says("the journal is incomplete");
        assert!(desk.list("todo").is_empty());
        assert_eq!(
            desk.runs()
                .iter()
                .map(|run| &run["state"])
                .collect::<Vec<_>>(),
            vec!["died"; kibibytes]
        );
    }
}

#[test]
fn with_no_home_named_state_goes_to_the_temporary_directory() {
    let desk = Desk::store(&[red("a")]);
    let mut destroy = desk.destroyer("").env("TMPDIR", desk.path(""));
    destroy.command.env_remove("XDG_STATE_HOME");
    destroy.command.env_remove("HOME");
    destroy.run().exits(0);
    desk.shell("test -d teardown-$(id -u)/runs");
}

#[test]
fn with_a_home_that_cannot_be_written_state_goes_to_the_temporary_directory_or_nowhere() {
    let desk = Desk::store(&[red("a")]);
    // Nothing can be made under a file, even by root.
    desk.write("state", "");
    desk.destroyer("")
        .env("TMPDIR", desk.path(""))
        .run()
        .exits(0);
    desk.teardown("status")
        .env("TMPDIR", desk.path(""))
        .run()
        .exits(0)
        .says("clean after");

    desk.put(&red("b"));
    desk.destroyer("")
        .env("TMPDIR", desk.path("state"))
        .run()
        .exits(0)
        .logs("there is no lock or journal");
    assert!(desk.list("world").is_empty());
}

#[test]
fn old_and_surplus_journals_are_pruned() {
    let desk = Desk::store(&[]);
    (0..230).for_each(|at| desk.write(&format!("state/teardown/runs/2020{at:04}.jsonl"), ""));
    desk.shell("cd state/teardown; mkdir derived; touch derived/new.jsonl");
    desk.shell("cd state/teardown; touch -d '100 days ago' runs/20200229.jsonl derived/old.jsonl");
    desk.destroy().exits(0);
    let runs = desk.list("state/teardown/runs");
    assert_eq!(
        (runs.len(), &*runs[0], &*runs[198]),
        (200, "20200030.jsonl", "20200228.jsonl")
    );
    assert_eq!(desk.list("state/teardown/derived"), ["new.jsonl"]);
}

#[test]
fn a_held_target_stops_neither_a_plan_nor_another_target() {
    let config = "name = \"red\"\n[[step]]\nname = \"a\"\nrun = [\"sh\", \"-c\", \"echo $$ >pids; sleep 600\"]\ngrace = \"0s\"";
    let desk = Desk::with_config(config);
    let _holder = desk.destroyer("").start();
    desk.wait_for_pids("pids");
    desk.destroyer("--output json")
        .run()
        .exits(6)
        .says(r#"{"event":"error","version":1,"exit_code":6,"#);
    desk.plan("").exits(0);
    desk.write(
        "teardown.toml",
        "name = \"blue\"\n[[step]]\nname = \"a\"\nrun = [\"true\"]",
    );
    desk.destroy().exits(0);
    assert!(
        !desk
            .teardown("status red")
            .run()
            .exits(0)
            .says("in progress")
            .stdout
            .contains("blue")
    );
}

#[test]
fn a_stage_that_does_not_answer_is_excused_only_while_the_run_that_verified_it_is_unfinished() {
    let silent = r#"{"protocol": 1, "resources": [], "gaps": [{"error": {"kind": "transient", "message": "refused"}}]}"#;
    let run = json!([
        "sh",
        "-c",
        format!("[ -e down ] && echo '{silent}' || exec python3 store.py")
    ]);
    let store = STORE.replace(r#"["python3", "-IS", "store.py"]"#, &run.to_string());
    let cloud = "stage = \"kubernetes\"\n[[step]]\nname = \"cloud\"\nrun = [\"rm\", \"ready\"]";
    // Nothing has been deleted here that could have silenced the store.
    let desk = Desk::with_config(&format!("{store}{cloud}")).stocked(&[red("a")]);
    desk.destroy().exits(3).says("step cloud");
    desk.shell("touch down ready");
    desk.destroy().exits(5);

    let cloud = cloud.replace(
        "[[step]]",
        "[[step]]\nname = \"api\"\nrun = [\"true\"]\n[[step]]",
    );
    let desk = Desk::with_config(&format!("{store}{cloud}")).stocked(&[red("a")]);
    let verify_and_fail = || desk.destroy().exits(3).says("step cloud");

    verify_and_fail();
    desk.shell("touch down ready");
    desk.destroy().exits(0).says("store was verified clean at");
    desk.shell("test ! -e ready; touch ready");
    desk.destroy().exits(5);

    desk.shell("rm down ready");
    verify_and_fail();
    desk.put(&thing(
        "back",
        "red",
        json!({ "data": { "refuse": "denied" } }),
    ));
    desk.destroy().exits(3);
    desk.shell("touch down ready");
    desk.destroy().exits(5);
    assert!(desk.has("ready"));
}
