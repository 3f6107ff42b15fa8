//! `plan --out` and `destroy --plan`.

use serde_json::json;

use crate::{
    desk::{Desk, keys, red, thing},
    support::Run,
};

fn carry_out(desk: &Desk, flags: &str) -> Run {
    desk.teardown(&format!("destroy --yes --plan plan.json {flags}"))
        .with_report()
        .run()
}

#[test]
fn what_is_retagged_marked_keep_replaced_or_new_since_the_plan_survives() {
    let namesake = |incarnation| thing("replaced", "red", json!({ "incarnation": incarnation }));
    let desk = Desk::store(&[
        red("same"),
        red("retagged"),
        red("marked"),
        red("network"),
        namesake("1"),
    ]);
    desk.plan("--out plan.json")
        .exits(0)
        .says("5 resources to delete");
    desk.put(&thing("retagged", "blue", json!({})));
    desk.put(&thing(
        "marked",
        "red",
        json!({ "tags": { "teardown-keep": "true" } }),
    ));
    desk.put(&namesake("2"));
    desk.put(&thing("new", "red", json!({ "uses": keys(&["network"]) })));

    let run = carry_out(&desk, "")
        .exits(3)
        .says("gone or no longer ours: thing retagged");
    assert_eq!(
        desk.list("world"),
        ["marked", "network", "new", "replaced", "retagged"]
    );
    assert_eq!(run.resource("marked")["outcome"], "kept");
    assert_eq!(
        run.resource("new")["error"]["message"],
        "the plan does not delete it"
    );
    assert!(
        run.resource("replaced")["error"]["message"]
            .as_str()
            .unwrap()
            .contains("replaced")
    );
    assert!(!desk.has("refused"));
}

#[test]
fn a_planned_delete_is_held_if_it_would_take_along_something_new() {
    let desk = Desk::store(&[thing(
        "folder",
        "red",
        json!({ "takes_along": keys(&["new"]) }),
    )]);
    desk.plan("--out plan.json").exits(0);
    desk.put(&red("new"));
    carry_out(&desk, "")
        .exits(3)
        .says("would take along thing new");
    assert_eq!(desk.list("world"), ["folder", "new"]);
}

#[test]
fn a_plan_needs_no_config_and_keeps_what_was_kept_even_if_the_mark_is_gone() {
    let marked = thing(
        "marked",
        "red",
        json!({ "tags": { "teardown-keep": "true" } }),
    );
    let desk = Desk::store(&[red("a"), red("by-flag"), red("by-later-flag"), marked]);
    desk.plan("--out plan.json --keep thing/by-flag").exits(0);
    desk.shell("rm teardown.toml");
    desk.put(&red("marked"));
    let mut elsewhere =
        desk.teardown("destroy --yes --plan ../plan.json --keep thing/by-later-flag");
    elsewhere.command.current_dir(desk.path("world"));
    elsewhere.run().exits(3);
    assert_eq!(desk.list("world"), ["by-flag", "by-later-flag", "marked"]);
}

#[test]
fn a_step_that_did_not_apply_when_the_plan_was_made_is_not_run() {
    let step = "[[step]]\nname = \"late\"\nrun = [\"touch\", \"ran\"]\napplies = [\"test\", \"-e\", \"due\"]";
    let desk = Desk::with_config(&format!("name = \"red\"\n{step}"));
    desk.plan("--out plan.json").exits(0);
    desk.write("due", "");
    carry_out(&desk, "").exits(3).says("step late");
    assert!(!desk.has("ran"));
}

#[test]
fn a_bad_plan_or_a_flag_that_goes_beyond_it_is_refused_before_any_call() {
    let desk = Desk::store(&[red("a")]);
    desk.plan("--out teardown.toml")
        .exits(2)
        .logs("would be overwritten");
    desk.plan("--out plan.json --report preview.json").exits(0);
    desk.shell("rm calls");
    carry_out(&desk, "--remove-blockers")
        .exits(2)
        .logs("--remove-blockers goes beyond the saved plan");
    carry_out(&desk, "--config teardown.toml")
        .exits(2)
        .logs("--plan has its own target");
    let plan = desk.read("plan.json");
    for (content, cause) in [
        (plan[..plan.len() / 2].to_owned(), "is cut short"),
        (
            plan.replacen("\"version\": 1", "\"version\": 2", 1),
            "it is version 2, and this teardown reads version 1",
        ),
        (plan.replace("\"keep\"", "\"kept\""), "unknown field `kept`"),
        (
            desk.read("preview.json"),
            "make a saved plan with `teardown plan --out FILE`",
        ),
        (desk.read("teardown.toml"), "is not valid JSON"),
    ] {
        desk.write("plan.json", content);
        carry_out(&desk, "").exits(2).logs(cause);
    }
    assert!(!desk.has("calls"));
}

#[test]
fn chosen_kinds_may_narrow_a_saved_plan_and_not_widen_it() {
    let desk = Desk::store(
        &["vm", "disk", "network"]
            .map(|kind| crate::desk::thing(kind, "red", serde_json::json!({ "kind": kind }))),
    );
    desk.plan("--only-kind vm --only-kind disk --out plan.json")
        .exits(0);
    let destroy = |kind| {
        desk.teardown(&format!(
            "destroy --yes --plan plan.json --only-kind {kind}"
        ))
        .run()
    };
    destroy("network")
        .exits(2)
        .logs("goes beyond the saved plan");
    destroy("vm").exits(0);
    assert_eq!(desk.list("world"), ["disk", "network"]);
}
