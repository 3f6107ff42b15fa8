//! Schemas only grow.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    growth::{Role, breaks},
    releases,
    support::Teardown,
};

const SCHEMAS: [(&str, Role); 7] = [
    ("config", Role::Input),
    ("events", Role::Output),
    ("plan", Role::Stored),
    ("report", Role::Stored),
    ("saved-plan", Role::Stored),
    ("status", Role::Stored),
    ("sweep-report", Role::Stored),
];

fn frozen(release: &Path, name: &str) -> Value {
    let path = release.join(format!("written/schemas/{name}.json"));
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn todays_schemas_have_only_grown() {
    for (name, role) in SCHEMAS {
        let printed = Teardown::new(["schema", name]).run().exits(0).stdout;
        let today: Value = serde_json::from_str(&printed).unwrap();
        for release in releases() {
            let found = breaks(&frozen(&release, name), &today, role);
            assert!(found.is_empty(), "{name} breaks {release:?}: {found:#?}");
        }
    }
}

/// Collects a JSON pointer to each property and constant.
fn find_names(value: &Value, pointer: &str, found: &mut Vec<String>) {
    if let Some(fields) = value.as_object() {
        for (key, inner) in fields {
            let inner_pointer = format!("{pointer}/{key}");
            if pointer.ends_with("/properties") || key == "const" {
                found.push(inner_pointer.clone());
            }
            find_names(inner, &inner_pointer, found);
        }
    }
    for (at, inner) in value.as_array().into_iter().flatten().enumerate() {
        find_names(inner, &format!("{pointer}/{at}"), found);
    }
}

#[test]
fn renaming_any_released_property_or_constant_is_a_break() {
    let release = releases().next().unwrap();
    for (name, role) in SCHEMAS {
        let old = frozen(&release, name);
        let mut pointers = Vec::new();
        find_names(&old, "", &mut pointers);
        assert!(pointers.len() > 20, "{name}");
        for pointer in pointers {
            let mut new = old.clone();
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            let parent = new.pointer_mut(parent).unwrap().as_object_mut().unwrap();
            let value = parent.remove(key).unwrap();
            match key {
                "const" => parent.insert(key.into(), "renamed".into()),
                _ => parent.insert("renamed".into(), value),
            };
            assert!(!breaks(&old, &new, role).is_empty(), "{name}: {pointer}");
        }
    }
}

/// Whether the change breaks an input, and whether it breaks an output.
fn verdicts(old: Value, new: Value) -> (bool, bool) {
    let is_broken = |role| !breaks(&old, &new, role).is_empty();
    let input = is_broken(Role::Input);
    let output = is_broken(Role::Output);
    assert_eq!(is_broken(Role::Stored), input || output);
    (input, output)
}

const NEITHER: (bool, bool) = (false, false);
const INPUT: (bool, bool) = (true, false);
const OUTPUT: (bool, bool) = (false, true);
const BOTH: (bool, bool) = (true, true);

fn object(names: &[&str], required: &[&str]) -> Value {
    let properties: Value = names
        .iter()
        .map(|&name| (name, json!({ "type": "string" })))
        .collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

#[test]
fn fields_may_be_added_and_not_removed() {
    let a = |required| object(&["a"], required);
    assert_eq!(verdicts(a(&[]), object(&["a", "b"], &[])), NEITHER);
    assert_eq!(verdicts(a(&[]), object(&["a", "b"], &["b"])), INPUT);
    assert_eq!(verdicts(a(&[]), a(&["a"])), INPUT);
    assert_eq!(verdicts(a(&["a"]), a(&[])), OUTPUT);
    assert_eq!(verdicts(a(&[]), object(&["b"], &[])), BOTH);
}

#[test]
fn types_stay() {
    let text = || json!({ "type": "string" });
    let number = || json!({ "type": "number" });
    let nullable = || json!({ "type": ["string", "null"] });
    assert_eq!(verdicts(text(), number()), BOTH);
    assert_eq!(verdicts(text(), nullable()), OUTPUT);
    assert_eq!(verdicts(nullable(), text()), BOTH);
    for keyword in ["items", "additionalProperties"] {
        assert_eq!(
            verdicts(json!({ keyword: text() }), json!({ keyword: number() })),
            BOTH
        );
        assert_eq!(verdicts(json!({}), json!({ keyword: text() })), INPUT);
    }
}

#[test]
fn variants_may_be_added_and_not_removed() {
    let of = |words: &[&str]| json!({ "type": "string", "enum": words });
    assert_eq!(verdicts(of(&["a"]), of(&["a", "b"])), NEITHER);
    assert_eq!(verdicts(of(&["a", "b"]), of(&["a"])), BOTH);
    assert_eq!(verdicts(json!({ "type": "string" }), of(&["a"])), BOTH);
}

#[test]
fn limits_and_defaults_stay() {
    let with = |keyword: &str, value: Value| json!({ "type": "integer", keyword: value });
    let plain = || json!({ "type": "integer" });
    assert_eq!(verdicts(plain(), with("maximum", json!(9))), INPUT);
    assert_eq!(verdicts(with("maximum", json!(9)), plain()), OUTPUT);
    assert_eq!(
        verdicts(with("maximum", json!(9)), with("maximum", json!(8))),
        BOTH
    );
    assert_eq!(
        verdicts(with("default", json!(1)), with("default", json!(2))),
        INPUT
    );
    assert_eq!(
        verdicts(json!({}), json!({ "additionalProperties": false })),
        INPUT
    );
}

#[test]
fn a_schema_may_be_spelt_anew() {
    let inline = json!({ "type": ["string", "null"], "description": "Old words." });
    let referring = json!({
        "anyOf": [{ "$ref": "#/$defs/Text" }, { "type": "null" }],
        "$defs": { "Text": { "type": "string", "title": "New words" } },
    });
    assert_eq!(verdicts(inline, referring), NEITHER);
    let mut nullable = object(&["a"], &["a"]);
    let either = json!({ "anyOf": [nullable.clone(), { "type": "null" }] });
    nullable["type"] = json!(["object", "null"]);
    assert_eq!(verdicts(either, nullable), NEITHER);
    let parts = json!({ "allOf": [object(&["a"], &["a"]), object(&["b"], &[])] });
    assert_eq!(verdicts(object(&["a", "b"], &["a"]), parts), NEITHER);
}
