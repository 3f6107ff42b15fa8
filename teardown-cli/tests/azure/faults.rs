//! Errors, throttles, lost replies and kills.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    bed::{Bed, TOKEN},
    support::{all_text_below, wait_until},
};

/// About one call in five fails.
fn faults(seed: usize) -> Value {
    json!([
        { "action": "*", "error": "InternalServerError", "status": 500, "probability": 0.08, "seed": seed },
        { "action": "*", "throttle": true, "retry-after": 0, "probability": 0.05, "seed": seed + 100 },
        { "action": "*", "drop": true, "probability": 0.08, "seed": seed + 200 },
        { "action": "DELETE Microsoft.Network/*", "busy": true, "probability": 0.1, "seed": seed + 300 },
    ])
}

/// Each run has a home of its own, and so no journal.
fn killed_after(changes: usize, flags: &[&str]) {
    let bed = Bed::with_cluster(&["--shared-network"]);
    bed.server.faults(&faults(changes));
    let running = bed.on_cluster(flags).start();
    wait_until("enough changes", || bed.mutations().len() >= changes);
    running.signal(Signal::KILL);
    assert!(running.finish().code < 0);
    bed.destroy(&[]).exits(0);
    assert!(bed.server.total("faults") > 10);
    assert_eq!(bed.left(), ["compute-demo"]);
    let now = bed.inventory();
    assert!(bed.baseline.iter().all(|(id, it)| now[id] == *it));
}

#[test]
fn killed_while_it_clears_what_lies_outside_the_group_the_next_run_ends_clean() {
    for changes in [1, 4, 7] {
        killed_after(changes, &[]);
    }
}

#[test]
fn killed_while_it_deletes_one_by_one_the_next_run_ends_clean() {
    for changes in [10, 20] {
        killed_after(changes, &["--skip-kind", "storage:storageaccounts"]);
    }
}

#[test]
fn a_failed_operation_is_tried_again_and_its_signed_url_is_written_nowhere() {
    let bed = Bed::with("az.group('app'); az.disk('app', 'data', env)");
    bed.server.faults(&json!([
        { "action": "DELETE Microsoft.Compute/disks", "operation-error": "InternalOperationError", "status": 500, "times": 1 },
        { "action": "GET Microsoft.Resources/operations", "drop": true, "times": 2 },
    ]));
    let state = bed.dir.path().join("state");
    let run = bed
        .teardown(&["destroy", "--yes", "-v"])
        .args(crate::bed::BY_TAG)
        .env("XDG_STATE_HOME", &state)
        .with_report()
        .run()
        .exits(0);
    assert_eq!((bed.left(), bed.mutations().len()), (vec!["app".into()], 2));
    let written = format!("{run}{}{}", run.report, all_text_below(&state));
    assert!(
        !written.contains("SIGNATURE-SECRET") && !written.contains(TOKEN),
        "{written}"
    );
}
