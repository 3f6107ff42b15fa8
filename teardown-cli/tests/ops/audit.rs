//! What a run leaves for whoever asks later what happened.

use serde_json::{Value, json};
use teardown_core::Timestamp;

use crate::desk::{Desk, STORE, keys, red, thing};

#[test]
fn the_report_has_the_times_the_command_and_each_change() {
    let refusing = thing("locked", "red", json!({ "data": { "refuse": "denied" } }));
    let desk = Desk::store(&[
        thing("vm", "red", json!({ "uses": keys(&["net"]) })),
        red("net"),
        refusing,
    ]);
    let before = Timestamp::now();
    let run = desk.destroyer("--keep db-password=hunter2").run().exits(3);
    let audit = &run.report["audit"];
    let time = |value: &Value| value.as_str().unwrap().parse::<Timestamp>().unwrap();
    let changes = audit["changes"].as_array().unwrap();
    let times = [
        before,
        time(&audit["began"]),
        time(&changes[0]["at"]),
        time(&audit["ended"]),
        Timestamp::now(),
    ];
    assert!(
        times.is_sorted() && audit["teardown_version"] == env!("CARGO_PKG_VERSION"),
        "{audit}"
    );
    assert_eq!(
        changes
            .iter()
            .map(|it| json!([it["id"], it["change"]]))
            .collect::<Value>(),
        json!([
            ["vm", "deleted"],
            ["net", "deleted"],
            ["locked", "delete_sent"]
        ])
    );
    let command = audit["command"].to_string();
    assert!(
        command.contains(r#""destroy","--config""#) && !command.contains("hunter2"),
        "{command}"
    );
}

#[test]
fn the_log_file_has_the_debug_log_whatever_the_console_shows() {
    let desk = Desk::store(&[red("vm")]);
    desk.write("job.log", "earlier\n");
    let run = desk
        .destroyer("--log-level error --log-file job.log")
        .run()
        .exits(0);
    let log = desk.read("job.log");
    assert!(
        run.stderr.is_empty() && log.starts_with("earlier\n"),
        "{run}"
    );
    assert!(
        [
            "runs as:",
            "DEBUG",
            "Deleted thing vm",
            "Deleted 1 resource"
        ]
        .iter()
        .all(|it| log.contains(it)),
        "{log}"
    );

    desk.write(
        "teardown.toml",
        format!("log-file = 'other.log'\npreflight = true\nonly-kinds = ['thing']\n{STORE}"),
    );
    desk.put(&red("again"));
    desk.destroy()
        .exits(0)
        .says("could not ask")
        .says("every kind is skipped but thing");
    assert!(desk.read("other.log").contains("Deleted thing again"));
    for (path, cause) in [
        ("teardown.toml", "given twice"),
        ("no/such.log", "cannot be written"),
    ] {
        desk.destroyer(&format!("--log-file {path}"))
            .run()
            .exits(2)
            .logs(cause);
    }
}

#[test]
fn a_declined_question_is_on_record_with_what_is_left() {
    let desk = Desk::store(&[red("a"), red("b")]);
    desk.teardown("destroy --config teardown.toml")
        .on_terminal("no\n")
        .run()
        .exits(1);
    desk.teardown("status").run().says("2 left");
    assert_eq!(desk.list("world"), ["a", "b"]);
}

#[test]
fn a_plan_on_a_terminal_has_colour_unless_that_is_turned_off() {
    let desk = Desk::store(&[red("a")]);
    let plan = |no_color| {
        desk.teardown("plan --config teardown.toml")
            .env("NO_COLOR", no_color)
            .on_terminal("")
            .run()
            .stdout
    };
    assert!(plan("").contains("\x1b[1mTo delete:") && !plan("1").contains('\x1b'));
    assert!(!desk.plan("").stdout.contains('\x1b'));
}
