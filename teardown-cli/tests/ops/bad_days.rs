//! Full pipes and disks, hangups and low limits.

use rustix::process::Signal;
use serde_json::json;

use crate::{
    desk::{Desk, STORE, red, thing},
    support::{Run, Teardown},
};

const SLEEPER: &str = "name = 'red'\n[[step]]\nname = 'slow'\nrun = ['sh', '-c', 'echo $$ >pid; until [ -e go ]; do sleep 0.1; done']";

/// `$@` is the command.
fn in_shell(teardown: Teardown, script: &str) -> Run {
    teardown.through(&["sh", "-c", script, "sh"]).run()
}

/// Its stream `fd` is a full pipe that nobody reads.
fn stalled(teardown: Teardown, fd: &str) -> Run {
    let script = "import fcntl, os, sys
reader, writer = os.pipe()
os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
os.set_inheritable(reader, True)
os.dup2(writer, int(sys.argv[1]))
os.execv(sys.argv[2], sys.argv[2:])";
    teardown.through(&["python3", "-c", script, fd]).run()
}

#[test]
fn a_stalled_reader_holds_up_neither_the_deletes_nor_the_end() {
    for (fd, flags, code) in [("1", "", 1), ("1", "--output json", 1), ("2", "", 0)] {
        let desk = Desk::store(&[red("a")]);
        let run = stalled(desk.destroyer(&format!("--deadline 8s {flags}")), fd).exits(code);
        assert!(
            desk.list("world").is_empty() && run.report["outcome"] == "clean",
            "{run}"
        );
    }
}

#[test]
fn a_result_that_cannot_be_written_is_an_error_but_a_reader_may_leave() {
    let desk = Desk::store(&[red("a")]);
    for command in [
        "plan --config teardown.toml",
        "schema plan",
        "status",
        "destroy --yes --config teardown.toml --output json",
    ] {
        in_shell(desk.teardown(command), r#"exec "$@" >/dev/full"#)
            .exits(1)
            .logs("stdout cannot be written");
    }
    desk.put(&red("b"));
    in_shell(desk.destroyer(""), r#"("$@"; echo $? >code) | true"#);
    assert!(desk.list("world").is_empty() && desk.read("code") == "0\n");
}

#[test]
fn a_report_to_a_redirected_stream_is_appended() {
    for (name, redirection) in [
        ("/dev/stdout", ">>"),
        ("/dev/stderr", "2>>"),
        ("job.log", ">>"),
    ] {
        let desk = Desk::store(&[red("a")]);
        let destroy = desk.teardown(&format!(
            "destroy --yes --config teardown.toml --report {name}"
        ));
        in_shell(
            destroy,
            &format!(r#"echo earlier >job.log; exec "$@" {redirection}job.log"#),
        )
        .exits(0);
        let log = desk.read("job.log");
        assert!(
            log.starts_with("earlier\n") && log.contains(r#""outcome": "clean""#),
            "{log}"
        );
    }
}

#[test]
fn a_hangup_ends_the_run_with_a_report_unless_it_is_ignored() {
    for (wrapper, code, outcome) in [
        (&["env", "--default-signal=HUP"][..], 129, "interrupted"),
        (&["nohup"], 0, "clean"),
    ] {
        let desk = Desk::with_config(SLEEPER);
        let mut running = desk.destroyer("").through(wrapper).start();
        desk.wait_for_pids("pid");
        running.signal(Signal::HUP);
        if code == 0 {
            desk.write("go", "");
        } else {
            running.wait_for_log("Stopping");
        }
        assert_eq!(running.finish().exits(code).report["outcome"], outcome);
    }
}

#[test]
fn a_run_keeps_within_the_limit_on_open_files() {
    let things: Vec<_> = (0..40)
        .map(|it| {
            thing(
                &format!("t{it}"),
                "red",
                json!({ "scope": format!("s{it}") }),
            )
        })
        .collect();
    let desk = Desk::with_config(STORE).stocked(&things);
    let run = in_shell(
        desk.destroyer("--log-level debug"),
        r#"ulimit -n 100; exec "$@""#,
    )
    .exits(0);
    assert!(
        desk.list("world").is_empty() && !run.stderr.contains("Too many open files"),
        "{run}"
    );
}
