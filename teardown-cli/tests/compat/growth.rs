//! Decides whether one JSON Schema has only grown from another.
//!
//! Each is first flattened into the shapes that a value may have, so that the names of definitions, and the way in
//! which they are combined, do not matter. Each old shape must then live on in a new one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Keywords that say nothing about which values are valid, or what they mean.
const ANNOTATIONS: [&str; 6] = [
    "$defs",
    "$schema",
    "deprecated",
    "description",
    "examples",
    "title",
];
/// Where a shape keeps the schemas of an array's items and of a map's values, beside its properties.
const ITEMS: &str = "[]";
const VALUES: &str = "*";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Users write it, so it may accept more and never less.
    Input,
    /// Users read it, so it may gain fields and variants, and must keep every guarantee.
    Output,
    /// Both: the command writes it, and a later version reads it.
    Stored,
}

impl Role {
    fn is_input(self) -> bool {
        self != Self::Output
    }

    fn is_output(self) -> bool {
        self != Self::Input
    }
}

/// One alternative, with no references or combinators left at its top level.
#[derive(Clone, Default)]
struct Shape<'a> {
    json_type: Option<&'a str>,
    constant: Option<&'a Value>,
    /// A child must satisfy all of its schemas.
    children: BTreeMap<&'a str, Vec<&'a Value>>,
    required: BTreeSet<&'a str>,
    default: Option<&'a Value>,
    /// All other keywords. One that this module does not know is thus never passed over.
    limits: BTreeMap<&'a str, &'a Value>,
}

fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The alternatives that remain when `schema` also applies to `shape`.
fn refine<'a>(root: &'a Value, shape: Shape<'a>, schema: &'a Value) -> Vec<Shape<'a>> {
    let mut shapes = if schema == false {
        Vec::new()
    } else {
        vec![shape]
    };
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        shapes = shapes
            .into_iter()
            .flat_map(|shape| apply(root, shape, keyword, value))
            .collect();
    }
    shapes
}

fn refine_by_all<'a>(
    root: &'a Value,
    shape: Shape<'a>,
    schemas: impl IntoIterator<Item = &'a Value>,
) -> Vec<Shape<'a>> {
    let mut shapes = vec![shape];
    for schema in schemas {
        shapes = shapes
            .into_iter()
            .flat_map(|shape| refine(root, shape, schema))
            .collect();
    }
    shapes
}

fn apply<'a>(
    root: &'a Value,
    mut shape: Shape<'a>,
    keyword: &'a str,
    value: &'a Value,
) -> Vec<Shape<'a>> {
    let each = list(value).iter();
    match keyword {
        "$ref" => {
            let pointer = value.as_str().unwrap().trim_start_matches('#');
            return refine(root, shape, root.pointer(pointer).unwrap());
        }
        "allOf" => return refine_by_all(root, shape, each),
        "anyOf" | "oneOf" => {
            return each
                .flat_map(|it| refine(root, shape.clone(), it))
                .collect();
        }
        "type" => {
            let possible = each.filter(|name| shape.json_type.is_none_or(|known| *name == known));
            return possible
                .map(|name| Shape {
                    json_type: name.as_str(),
                    ..shape.clone()
                })
                .collect();
        }
        "enum" => {
            return each
                .map(|it| Shape {
                    constant: Some(it),
                    ..shape.clone()
                })
                .collect();
        }
        "const" => shape.constant = Some(value),
        "default" => shape.default = Some(value).filter(|value| !value.is_null()),
        "required" => shape.required.extend(each.filter_map(Value::as_str)),
        "properties" => {
            for (name, child) in value.as_object().unwrap() {
                shape.children.entry(name).or_default().push(child);
            }
        }
        "items" => shape.children.entry(ITEMS).or_default().push(value),
        "additionalProperties" if value == true => {}
        "additionalProperties" if value.is_object() => {
            shape.children.entry(VALUES).or_default().push(value)
        }
        _ if ANNOTATIONS.contains(&keyword) => {}
        _ => {
            shape.limits.insert(keyword, value);
        }
    }
    vec![shape]
}

struct Comparison<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    role: Role,
}

/// Each way in which `new` breaks a user of `old`. The old schema must not be recursive.
pub(crate) fn breaks(old: &Value, new: &Value, role: Role) -> Vec<String> {
    Comparison {
        old_root: old,
        new_root: new,
        role,
    }
    .schemas("", &[old], &[new])
}

impl<'a> Comparison<'a> {
    fn schemas(&self, path: &str, old: &[&'a Value], new: &[&'a Value]) -> Vec<String> {
        let old = refine_by_all(self.old_root, Shape::default(), old.iter().copied());
        let new = refine_by_all(self.new_root, Shape::default(), new.iter().copied());
        let mut breaks = Vec::new();
        for was in &old {
            let heirs = new.iter().filter(|now| {
                now.json_type == was.json_type
                    && now.constant.is_none_or(|it| was.constant == Some(it))
            });
            match heirs
                .map(|now| self.shapes(path, was, now))
                .min_by_key(Vec::len)
            {
                Some(fewest) => breaks.extend(fewest),
                None => breaks.push(format!("{path}: can no longer be {}", describe(was))),
            }
        }
        if self.role.is_output() {
            let is_expected = |now: &&Shape| {
                old.iter()
                    .any(|was| was.json_type.is_none() || was.json_type == now.json_type)
            };
            for now in new.iter().filter(|now| !is_expected(now)) {
                breaks.push(format!("{path}: can now be {}", describe(now)));
            }
        }
        breaks
    }

    fn shapes(&self, path: &str, was: &Shape<'a>, now: &Shape<'a>) -> Vec<String> {
        let mut breaks = Vec::new();
        // A list of types shares its keywords, and null takes none of them.
        if was.json_type == Some("null") && was.default.is_none() {
            return breaks;
        }
        for (name, old) in &was.children {
            let path = format!("{path}/{name}");
            match now.children.get(name) {
                Some(new) => breaks.extend(self.schemas(&path, old, new)),
                None => breaks.push(format!("{path}: is gone")),
            }
        }
        if self.role.is_input() {
            // Without a schema, any item or value was valid. A closed map had no values to narrow.
            let may_be = |json_type| was.json_type.is_none_or(|it| it == json_type);
            let was_open = |name| match name {
                ITEMS => may_be("array"),
                _ => may_be("object") && !was.limits.contains_key("additionalProperties"),
            };
            for name in [ITEMS, VALUES] {
                if let (None, Some(new)) = (was.children.get(name), now.children.get(name))
                    && was_open(name)
                {
                    breaks.extend(self.schemas(&format!("{path}/{name}"), &[], new));
                }
            }
            for name in now.required.difference(&was.required) {
                breaks.push(format!("{path}/{name}: is now required"));
            }
            if was.default.is_some() && was.default != now.default {
                breaks.push(format!("{path}: has another default"));
            }
        }
        if self.role.is_output() {
            for name in was.required.difference(&now.required) {
                breaks.push(format!("{path}/{name}: may now be missing"));
            }
        }
        let keywords: BTreeSet<_> = was.limits.keys().chain(now.limits.keys()).collect();
        for keyword in keywords {
            let is_harmless = match (was.limits.get(keyword), now.limits.get(keyword)) {
                (_, None) => !self.role.is_output(),
                (None, _) => !self.role.is_input(),
                (old, new) => old == new,
            };
            if !is_harmless {
                breaks.push(format!("{path}: has another {keyword}"));
            }
        }
        breaks
    }
}

fn describe(shape: &Shape) -> String {
    let json_type = shape.json_type.unwrap_or("anything");
    shape
        .constant
        .map_or(json_type.to_owned(), Value::to_string)
}
