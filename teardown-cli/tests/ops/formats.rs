//! The published schemas, and files that earlier releases wrote.

use std::fs;

use serde_json::{Value, json};
use teardown_core::{Outcome, Report};

use crate::{
    desk::{Desk, keys, pool_and_check, red, thing},
    support::{Teardown, repository, run_python},
};

/// Never edit these: a new version of a format gets new samples beside them.
const SAMPLES: &str = "teardown-cli/tests/ops/samples/v1";

/// Checks each `SCHEMA=FILE` with an independent validator, and prints how many documents fail.
const VALIDATE: &str = r#"
import json, sys, tomllib, jsonschema
for pair in sys.argv[1:]:
    schema, path = pair.split("=")
    schema, text = json.load(open(f"../schemas/{schema}.json")), open(path).read()
    jsonschema.Draft202012Validator.check_schema(schema)
    parts = text.splitlines() if path.endswith(".jsonl") else [text]
    documents = [(tomllib if path.endswith(".toml") else json).loads(part) for part in parts]
    print(sum(not jsonschema.Draft202012Validator(schema).is_valid(it) for it in documents), end=" ")
"#;

pub(crate) fn failures(desk: &Desk, pairs: &[(&str, &str)]) -> Vec<usize> {
    let pairs: Vec<_> = pairs
        .iter()
        .map(|(schema, file)| format!("{schema}={}", desk.path(file).display()))
        .collect();
    let args: Vec<_> = ["-c", VALIDATE]
        .into_iter()
        .chain(pairs.iter().map(String::as_str))
        .collect();
    run_python(&args)
        .split_whitespace()
        .map(|count| count.parse().unwrap())
        .collect()
}

#[test]
fn the_published_schemas_are_those_of_the_code() {
    for name in [
        "config",
        "events",
        "plan",
        "report",
        "saved-plan",
        "saved-sweep",
        "status",
        "sweep-report",
    ] {
        let published =
            fs::read_to_string(repository().join(format!("schemas/{name}.json"))).unwrap();
        let printed = Teardown::new(["schema", name]).run().exits(0).stdout;
        // Cargo's features decide the order of keys.
        let [published, printed] =
            [published, printed].map(|text| serde_json::from_str::<Value>(&text).unwrap());
        assert!(
            published == printed,
            "run `teardown schema {name} >schemas/{name}.json`"
        );
    }
}

#[test]
fn json_output_is_one_versioned_event_a_line_then_the_report_and_all_fits_the_schemas() {
    let refusing = |id, kind| thing(id, "red", json!({ "data": { "refuse": kind } }));
    let stray = thing("stray", "", json!({ "uses": keys(&["net"]) }));
    let more = [
        red("net"),
        stray,
        refusing("denied", "denied"),
        refusing("flaky", "transient"),
    ];
    let desk = Desk::store(&[&pool_and_check()[..], &more].concat());
    desk.write(
        "plan.json",
        desk.plan("--output json --out saved.json").exits(3).stdout,
    );
    let run = desk
        .destroyer("--output json --log-level debug --resource-deadline 3s")
        .run()
        .exits(3);

    let mut lines: Vec<Value> = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(lines.iter().all(|line| line["version"] == 1));
    for event in [
        "listing",
        "started",
        "deleted",
        "blocked",
        "failed",
        "call_retried",
        "timed_out",
    ] {
        assert!(
            lines.iter().any(|line| line["event"] == event),
            "no {event}: {run}"
        );
    }
    let mut last = lines.pop().unwrap();
    assert_eq!(
        (last.as_object_mut().unwrap().remove("event"), &last),
        (Some("report".into()), &run.report)
    );

    desk.write("events.jsonl", &run.stdout);
    desk.write("report.json", run.report.to_string());
    desk.write(
        "status.json",
        desk.teardown("status --output json").run().stdout,
    );
    desk.write(
        "error.jsonl",
        desk.destroyer("--output json --deadline 0s")
            .run()
            .exits(2)
            .says("error")
            .stdout,
    );
    let examples = ["tkgi", "files-plugin"]
        .map(|it| format!("{}/examples/{it}/teardown.toml", repository().display()));
    let good = [
        ("events", "events.jsonl"),
        ("events", "error.jsonl"),
        ("report", "report.json"),
        ("status", "status.json"),
        ("plan", "plan.json"),
        ("saved-plan", "saved.json"),
        ("config", &examples[0]),
        ("config", &examples[1]),
    ];
    assert_eq!(failures(&desk, &good), [0; 8]);
    desk.write("typo.toml", "[limits]\ndedline = \"1h\"");
    assert_eq!(
        failures(
            &desk,
            &[
                ("config", "typo.toml"),
                ("report", "plan.json"),
                ("events", "status.json")
            ]
        ),
        [1; 3]
    );
}

#[test]
fn a_config_and_a_saved_plan_of_version_1_still_run() {
    for source in ["--config teardown.toml", "--plan saved-plan.json"] {
        let desk =
            Desk::copy_of(SAMPLES).stocked(&[&pool_and_check()[..], &[red("db-1")]].concat());
        desk.shell("rm -r state");
        desk.teardown(&format!("destroy --yes {source}"))
            .run()
            .exits(0);
        assert!(desk.list("world") == ["db-1"] && desk.has("drained") && desk.has("revoked"));
    }
}

#[test]
fn journals_of_version_1_still_give_their_status_and_their_proofs() {
    let [_, check] = pool_and_check();
    let desk = Desk::copy_of(SAMPLES).stocked(&[check, red("db-1")]);
    let summary = |run: &Value| json!([run["state"], run["outcome"], run["finished"]]);
    assert_eq!(
        desk.runs().iter().map(summary).collect::<Value>(),
        json!([["died", null, 1], ["ended", "blocked", 4]])
    );
    desk.destroy().exits(0);
    assert_eq!(desk.list("world"), ["db-1"]);
}

#[test]
fn a_report_of_version_1_still_opens() {
    let desk = Desk::copy_of(SAMPLES);
    let report: Report = serde_json::from_str(&desk.read("report.json")).unwrap();
    assert_eq!(report.outcome, Outcome::Blocked);
    assert!(
        report
            .to_string()
            .contains("used by thing stray, which is not part of red"),
        "{report}"
    );
    let samples = [
        ("report", "report.json"),
        ("saved-plan", "saved-plan.json"),
        ("config", "teardown.toml"),
    ];
    assert_eq!(failures(&desk, &samples), [0; 3]);
}

#[test]
fn a_sweep_report_of_version_1_still_opens() {
    let desk = Desk::copy_of(SAMPLES);
    let report: teardown_core::SweepReport =
        serde_json::from_str(&desk.read("sweep-report.json")).unwrap();
    assert!(
        report
            .to_string()
            .contains("which is not part of ci-1-q9w8z"),
        "{report}"
    );
    assert_eq!(
        failures(&desk, &[("sweep-report", "sweep-report.json")]),
        [0]
    );
}
