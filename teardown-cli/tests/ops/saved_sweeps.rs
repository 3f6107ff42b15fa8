//! A sweep that is listed, approved and then carried out.

use crate::{
    described::{example, put},
    formats::failures,
};

/// Never edit this: a new version of the format gets a new sample beside it.
const SAMPLE: &str = include_str!("samples/saved-sweep-v1.json");

#[test]
fn nothing_beyond_the_saved_list_is_deleted() {
    let desk = example();
    put(&desk, "approved", "ci-1");
    put(&desk, "production", "prod");
    desk.teardown("sweep --config teardown.toml --include ci-* --older-than 1d --out due.json")
        .run()
        .exits(0)
        .says("1 queue approved");
    assert_eq!(failures(&desk, &[("saved-sweep", "due.json")]), [0]);
    put(&desk, "later", "ci-1");
    put(&desk, "unlisted", "ci-2");

    let sweep = |flags: &str| {
        desk.teardown(&format!("sweep --plan due.json {flags}"))
            .run()
    };
    sweep("").says("Nothing was changed");
    sweep("--yes --remove-blockers")
        .exits(2)
        .logs("goes beyond the saved plan");
    sweep("--yes --account other")
        .exits(2)
        .logs("another account");
    sweep("--yes --report due.json")
        .exits(2)
        .logs("given twice");
    desk.teardown("destroy --yes --plan due.json")
        .run()
        .exits(2);
    assert_eq!(desk.list("queues").len(), 4);
    sweep("--yes --include *")
        .exits(3)
        .says("it is not due in the saved plan")
        .says("Deleted 1 resource, and finished 0 of the 1 due");
    assert_eq!(
        desk.list("queues"),
        ["later.json", "production.json", "unlisted.json"]
    );
}

#[test]
fn a_saved_sweep_of_version_1_still_runs() {
    let desk = example();
    put(&desk, "approved", "ci-1");
    desk.write("due.json", SAMPLE);
    desk.teardown("sweep --plan due.json --yes").run().exits(0);
    assert!(desk.list("queues").is_empty());
    assert_eq!(failures(&desk, &[("saved-sweep", "due.json")]), [0]);
}
