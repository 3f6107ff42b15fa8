//! Plain commands.

use rustix::process::{Pid, Signal, getpgid, kill_process};
use serde_json::json;

use crate::desk::{Desk, is_running};

fn step(name: &str, script: &str, more: &str) -> String {
    format!(
        "[[step]]\nname = {name:?}\nrun = {}\n{more}\n",
        json!(["sh", "-c", script])
    )
}

fn desk(parts: &[String]) -> Desk {
    Desk::with_config(&format!("name = \"red\"\n{}", parts.concat()))
}

#[test]
fn arguments_reach_the_program_untouched_in_the_directory_of_the_config() {
    let desk = Desk::with_config("");
    let run = json!(["touch", "--", "a b; touch c", "$(touch d)", "*"]);
    desk.write(
        "site/teardown.toml",
        format!("name = \"red\"\n[[step]]\nname = \"touch\"\nrun = {run}"),
    );
    desk.teardown("destroy --yes --config site/teardown.toml")
        .run()
        .exits(0);
    assert_eq!(
        desk.list("site"),
        ["$(touch d)", "*", "a b; touch c", "teardown.toml"]
    );
}

#[test]
fn a_failed_step_holds_only_what_comes_after_it_and_the_end_of_its_output_is_reported() {
    let chatty =
        r#"seq 2000000; echo "login with $API_TOKEN"; printf '\033[2Jout of luck'; exit 7"#;
    let desk = desk(&[
        step("first", chatty, ""),
        step(
            "skipped",
            "touch skipped",
            "after = [\"first\"]\napplies = [\"false\"]",
        ),
        step("last", "touch last", r#"after = ["skipped"]"#),
        step("apart", "touch apart", ""),
    ]);
    let run = desk
        .destroyer("")
        .env("API_TOKEN", "hunter2-hunter2")
        .run()
        .exits(3)
        .says("exited with code 7");
    let message = run.resource("first")["error"]["message"].as_str().unwrap();
    assert!(
        message.contains("2000000 | login with [$API_TOKEN]") && message.len() < 1200,
        "{message}"
    );
    assert!(
        !format!("{run}").contains("hunter2") && !format!("{run}").contains('\u{1b}'),
        "{run}"
    );
    assert_eq!(run.resource("last")["blocked_by"][0]["id"], "first");
    assert_eq!(
        ["apart", "skipped", "last"].map(|name| desk.has(name)),
        [true, false, false]
    );
}

#[test]
fn waiting_for_blockers_does_not_start_a_failed_step_again() {
    // Its test says yes the fifth time, as if someone had done the work by hand.
    let done = json!(["sh", "-c", "echo >>asked; test $(wc -l <asked) -ge 5"]);
    let desk = desk(&[step(
        "fails",
        "echo once >>started; exit 1",
        &format!("done = {done}"),
    )]);
    desk.destroyer("--wait-for-blockers").run().exits(0);
    assert_eq!(desk.read("started"), "once\n");
}

#[test]
fn at_its_deadline_a_step_and_its_children_get_sigterm_before_sigkill() {
    let child = "(trap 'touch child-told; exit' TERM; while :; do sleep 1; done) &";
    let script =
        format!("{child} trap 'touch told' TERM; echo $$ $! >pids; while :; do sleep 1; done");
    let desk = desk(&[step(
        "stubborn",
        &script,
        "timeout = \"3s\"\ngrace = \"3s\"",
    )]);
    desk.destroy().exits(4).says("was killed with its children");
    assert!(desk.has("told") && desk.has("child-told"));
    assert!(!desk.wait_for_pids("pids").into_iter().any(is_running));
}

#[test]
fn what_a_finished_step_leaves_in_the_background_is_ended() {
    let desk = desk(&[step("forks", "sleep 600 & echo $! >pids", "")]);
    desk.destroy().exits(0);
    assert!(!is_running(desk.wait_for_pids("pids")[0]));
}

#[test]
fn an_interrupted_run_ends_its_step_and_still_reports() {
    let desk = desk(&[step("slow", "sleep 600 & echo $$ $! >pids; wait", "")]);
    let run = desk.destroyer("").start();
    let processes = desk.wait_for_pids("pids");
    run.signal(Signal::TERM);
    assert_eq!(
        run.finish().exits(143).resource("slow")["outcome"],
        "unfinished"
    );
    assert!(!processes.into_iter().any(is_running));
    assert_eq!(desk.runs()[0]["outcome"], "interrupted");
}

#[test]
fn a_step_waits_for_a_copy_that_outlived_both_its_run_and_its_watchdog() {
    let script = "echo start >>log; echo $$ >pids; timeout 120 sh -c 'until [ -e go ]; do sleep 0.1; done'; echo end >>log";
    let desk = desk(&[step("slow", script, "")]);
    let first = desk.destroyer("").start();
    let orphan = desk.wait_for_pids("pids")[0];
    kill_process(getpgid(Pid::from_raw(orphan)).unwrap(), Signal::KILL).unwrap();
    drop(first);

    let mut second = desk.destroyer("--log-level debug").start();
    second.wait_for_log("an earlier copy is still running");
    assert!(is_running(orphan));
    desk.write("go", "");
    second.finish().exits(0);
    assert_eq!(desk.read("log"), "start\nend\nstart\nend\n");
}

#[test]
fn a_step_that_asks_to_be_tried_again_is_and_never_ends_clean_unless_it_succeeds() {
    let third_time = desk(&[step(
        "shy",
        "echo >>tries; [ $(wc -l <tries) = 3 ] || exit 75",
        "",
    )]);
    assert_eq!(third_time.destroy().exits(0).resource("shy")["attempts"], 3);
    let never = desk(&[step("shy", "exit 75", "timeout = \"1m\"")]);
    never
        .destroyer("--resource-deadline 1s")
        .run()
        .exits(4)
        .says("asked to be tried again");
}

#[test]
fn a_step_that_exits_0_is_not_done_until_its_test_says_so() {
    let desk = desk(&[step(
        "liar",
        "echo all gone",
        "done = [\"false\"]\ntimeout = \"2s\"",
    )]);
    desk.destroy()
        .exits(4)
        .says("it exited 0, but is not done after 2s; its last output: all gone");
}

#[test]
fn a_test_that_breaks_is_neither_yes_nor_no() {
    for test in [
        r#"applies = ["sh", "-c", "exit 2"]"#,
        r#"done = ["./no-such-program"]"#,
    ] {
        let desk = desk(&[
            step("unsure", "touch ran", test),
            step("next", "touch ran", r#"after = ["unsure"]"#),
        ]);
        desk.destroy().exits(5).says("step unsure");
        assert!(!desk.has("ran"));
    }
}

#[test]
fn stages_go_in_order_and_an_unclean_one_holds_the_rest_unless_it_is_optional() {
    let staged = |name: &str, script| step(name, script, &format!("stage = {name:?}"));
    let log = |name: &str| {
        step(
            name,
            &format!("echo {name} >>log"),
            &format!("stage = {name:?}"),
        )
    };
    let by_default = desk(&["credentials", "cloud", "steps", "kubernetes"].map(log));
    by_default.destroy().exits(0);
    assert_eq!(
        by_default.read("log"),
        "kubernetes\nsteps\ncloud\ncredentials\n"
    );

    for optional in [false, true] {
        let stages =
            format!("[[stage]]\nname = \"a\"\noptional = {optional}\n[[stage]]\nname = \"b\"\n");
        let desk = desk(&[stages, staged("b", "touch ran"), staged("a", "exit 1")]);
        desk.destroy().exits(3);
        assert_eq!(desk.has("ran"), optional);
    }
}
