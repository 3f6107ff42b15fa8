//! A plugin that describes itself: its conformance, sweeps, account and data.

use std::fs;

use serde_json::json;

use crate::{desk::Desk, support::repository};

/// A copy of the example.
pub(crate) fn example() -> Desk {
    let desk = Desk::with_config("");
    desk.shell(&format!(
        "cp '{}'/examples/store-plugin/*.* . && mkdir queues",
        repository().display()
    ));
    desk
}

pub(crate) fn edit(desk: &Desk, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(desk.path(file)).unwrap();
    assert!(text.contains(old), "{old}");
    desk.write(file, text.replace(old, new));
}

pub(crate) fn put(desk: &Desk, name: &str, cluster: &str) {
    let tags = json!({format!("cluster/{cluster}"): "owned"});
    let queue = json!({"name": name, "uid": name, "tags": tags, "created": "2020-01-01T00:00:00Z"});
    desk.write(&format!("queues/{name}.json"), queue.to_string());
}

const CONFORMANCE: &str = "conformance --config teardown.toml";

#[test]
fn the_example_conforms_and_the_configs_own_owner_is_untouched() {
    let desk = example();
    put(&desk, "real", "red");
    let run = desk.teardown(CONFORMANCE).run().exits(0);
    assert_eq!(
        run.stdout,
        "store: it conforms, and these checks were skipped:\n  counted calls: the bed has no `requests`\n"
    );
    assert!(desk.has("queues/real.json"));
}

#[test]
fn a_plugins_mistakes_are_named() {
    let desk = example();
    edit(
        &desk,
        "plugin.py",
        r#"refusal("denied", "reading is not allowed")"#,
        r#"{"resources": []}"#,
    );
    edit(
        &desk,
        "plugin.py",
        r#"if key not in request["keys"]"#,
        "if False",
    );
    desk.teardown(CONFORMANCE)
        .run()
        .exits(3)
        .says("denied listing:")
        .says("sharing:");
}

#[test]
fn a_bed_that_is_broken_or_missing_is_not_a_pass() {
    let desk = example();
    desk.write("bed.py", "raise SystemExit('no such service')");
    desk.teardown(CONFORMANCE)
        .run()
        .exits(1)
        .logs("no such service");
    edit(&desk, "teardown.toml", "bed = ", "# ");
    desk.teardown(CONFORMANCE)
        .run()
        .exits(2)
        .logs("has a `bed`");
}

#[test]
fn a_plugin_is_swept_by_its_marks_and_only_in_its_account() {
    let desk = example();
    for (name, cluster) in [
        ("a", "ci-1"),
        ("b", "ci-1"),
        ("c", "prod"),
        ("d", "ci-2"),
        ("e", "red"),
    ] {
        put(&desk, name, cluster);
    }
    let sweep = "sweep --config teardown.toml --include ci-* --older-than 1d --yes --account";
    desk.teardown(&format!("{sweep} elsewhere")).run().exits(5);
    assert_eq!(desk.list("queues").len(), 5);
    desk.teardown(&format!("{sweep} local")).run().exits(0);
    assert_eq!(desk.list("queues"), ["c.json", "e.json"]);
}

#[test]
fn a_managed_store_goes_only_when_that_is_chosen_and_was_planned() {
    let desk = example();
    edit(&desk, "plugin.py", r#""storage""#, r#""store""#);
    put(&desk, "orders", "red");
    desk.destroy().exits(3).says("--data delete");
    desk.plan("--out plan.json").exits(3);
    desk.teardown("destroy --yes --plan plan.json --data delete")
        .run()
        .exits(2)
        .logs("goes beyond the saved plan");
    assert!(desk.has("queues/orders.json"));
    desk.plan("--data delete --out plan.json").exits(0);
    desk.teardown("destroy --yes --plan plan.json")
        .run()
        .exits(0);
    assert!(desk.list("queues").is_empty());
}

#[test]
fn a_store_stays_though_it_is_listed_as_draining_or_its_kind_is_misspelt() {
    let desk = example();
    edit(&desk, "plugin.py", r#""storage""#, r#""store""#);
    put(&desk, "orders", "red");
    edit(
        &desk,
        "plugin.py",
        r#""uses": sources"#,
        r#""draining": True"#,
    );
    desk.destroy().exits(3).says("--data delete");
    edit(
        &desk,
        "plugin.py",
        r#""draining": True"#,
        r#""uses": sources"#,
    );
    edit(
        &desk,
        "plugin.py",
        r#""kinds": {"queue""#,
        r#""kinds": {"queues""#,
    );
    desk.destroy().exits(5).says("do not declare it");
    assert!(desk.has("queues/orders.json"));
}

#[test]
fn nothing_takes_along_a_store_that_is_not_listed() {
    let desk = example();
    edit(
        &desk,
        "plugin.py",
        r#""kinds": {"#,
        r#""kinds": {"db": {"data": "store"}, "#,
    );
    edit(
        &desk,
        "plugin.py",
        r#""uses": sources"#,
        r#""takes_along": [{"kind": "db", "id": "d"}]"#,
    );
    put(&desk, "orders", "red");
    desk.destroy().exits(3).says("it would take along db d");
    assert!(desk.has("queues/orders.json"));
}

#[test]
fn a_store_can_conform_and_nothing_is_made_in_another_account() {
    let desk = example();
    edit(&desk, "plugin.py", r#""storage""#, r#""store""#);
    edit(
        &desk,
        "teardown.toml",
        "describe = true",
        "describe = true\naccount = 'other'",
    );
    desk.teardown(CONFORMANCE).run().exits(3);
    assert!(desk.list("queues").is_empty());
    edit(&desk, "teardown.toml", "'other'", "'local'");
    desk.teardown(CONFORMANCE).run().exits(0);
}

#[test]
fn a_plugin_may_answer_a_preflight_and_make_snapshots() {
    let desk = example();
    put(&desk, "orders", "red");
    desk.destroyer("--data snapshot")
        .run()
        .exits(3)
        .says("its kind has no snapshot");
    desk.plan("--preflight")
        .exits(0)
        .says("could not ask about 1 queue");
    edit(
        &desk,
        "plugin.py",
        r#""release"]"#,
        r#""release", "snapshot", "preflight"]"#,
    );
    edit(
        &desk,
        "plugin.py",
        r#""storage""#,
        r#""storage", "snapshots": True"#,
    );
    let cases = r#"        case "preflight":
            return refusal("denied", "it takes queues.delete")
        case "snapshot":
            json.dump(request["tags"], open("copy", "w"))
            return {"snapshot": {"kind": "backup", "id": "b-1", "ready": True}}
        case "identify":"#;
    edit(&desk, "plugin.py", r#"        case "identify":"#, cases);
    desk.destroyer("--data snapshot --preflight")
        .run()
        .exits(3)
        .says("it takes queues.delete");
    assert!(desk.has("queues/orders.json") && !desk.has("copy"));
    desk.destroyer("--data snapshot")
        .run()
        .exits(0)
        .says("backup b-1, of queue orders");
    assert!(desk.list("queues").is_empty() && desk.read("copy").contains("teardown-keep"));
}
