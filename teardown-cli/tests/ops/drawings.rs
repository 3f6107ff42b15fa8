//! `plan --output dot|mermaid`.

use serde_json::{Value, json};

use crate::desk::{Desk, keys, red, thing};

fn user(id: &str, team: &str, of: &str) -> Value {
    thing(id, team, json!({ "uses": keys(&[of]) }))
}

/// Each arrow of a drawing in Graphviz's language, as `LABEL -> LABEL`.
fn arrows(dot: &str) -> Vec<String> {
    let label = |node: &str| {
        let line = dot
            .lines()
            .find_map(|line| line.trim().strip_prefix(&format!("{node} [label=\"")))
            .unwrap();
        line.split("\", ").next().unwrap().replace("\\n", " ")
    };
    let pairs = dot
        .lines()
        .filter_map(|line| line.trim().split_once(" -> "));
    let mut arrows: Vec<_> = pairs
        .map(|(a, b)| format!("{} -> {}", label(a), label(b.split(' ').next().unwrap())))
        .collect();
    arrows.sort();
    arrows
}

#[test]
fn blockers_and_the_critical_path_are_marked() {
    let chain = [
        user("vm", "red", "subnet"),
        user("subnet", "red", "vpc"),
        red("vpc"),
        user("ip", "red", "vpc"),
    ];
    let desk = Desk::store(&[&chain[..], &[user("rule", "", "net"), red("net")]].concat());
    let expected = [
        "thing ip -> thing vpc (critical path)",
        "thing rule (BLOCKER) -> thing net (blocked)",
        "thing subnet (critical path) -> thing vpc (critical path)",
        "thing vm (critical path) -> thing subnet (critical path)",
    ];
    assert_eq!(arrows(&desk.plan("--output dot").exits(3).stdout), expected);
    let mermaid = desk
        .plan("--output mermaid")
        .exits(3)
        .says("rule<br>(BLOCKER)")
        .stdout;
    assert_eq!(
        [" ==> ", " -.-> ", " --> "].map(|arrow| mermaid.matches(arrow).count()),
        [2, 1, 1]
    );
}

#[test]
fn a_large_graph_is_grouped_by_kind_and_its_blocker_keeps_a_box() {
    let machine = |at| {
        thing(
            &format!("vm-{at}"),
            "red",
            json!({ "kind": "vm", "uses": keys(&["net"]) }),
        )
    };
    let things: Vec<_> = (0..2000)
        .map(machine)
        .chain([red("net"), user("rule", "", "net")])
        .collect();
    let expected = [
        "thing rule (BLOCKER) -> thing net (blocked)",
        "vm 2000 resources (critical path) -> thing net (blocked)",
    ];
    assert_eq!(
        arrows(&Desk::store(&things).plan("--output dot").exits(3).stdout),
        expected
    );
}

#[test]
fn a_name_stays_text() {
    let desk = Desk::store(&[thing("a", "red", json!({ "name": "\\\"]; x\n<b>`y`" }))]);
    desk.plan("--output dot")
        .exits(0)
        .says(r#"thing\n\\\"]; x\\n<b>`y`\n"#);
    desk.plan("--output mermaid")
        .exits(0)
        .says("thing<br>#92;#34;#93;#59; x#92;n#60;b#62;#96;y#96;<br>");
}
