//! A platform's table, whose keys and schema follow from its flags. [`Platform::Flags`](crate::Platform::Flags) has the rules.

use std::{collections::BTreeMap, ops::Range, path::Path};

use clap::{Arg, ArgAction};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml::{
    Spanned,
    de::{DeValue, ValueDeserializer},
};

use super::{Section, pairs, typos};
use crate::targets::{AnyPlatform, Purpose, TargetFlags, is_path};

const ACCOUNT: &str = "account";
const STAGE: &str = "stage";

/// A cause, and the place in the file that it is about.
pub(super) type Fault = (Range<usize>, String);

enum Shape {
    Switch,
    Pairs,
    List,
    Single,
}

fn shape_of(arg: &Arg) -> Shape {
    let takes_pairs = arg.get_value_names().is_some_and(|names| names == ["K=V"]);
    match arg.get_action() {
        ArgAction::Append if takes_pairs => Shape::Pairs,
        ArgAction::Append => Shape::List,
        action if action.takes_values() => Shape::Single,
        _ => Shape::Switch,
    }
}

fn keys_of(platform: &dyn AnyPlatform) -> BTreeMap<String, Arg> {
    let parser = platform.parser(Purpose::Target);
    let args = parser.get_arguments().filter(|arg| !arg.is_hide_set());
    args.map(|arg| (arg.get_id().as_str().replace('_', "-"), arg.clone()))
        .collect()
}

/// Finds a group of keys of which the table needs at least one, but has none.
fn unmade_choice(platform: &dyn AnyPlatform, has: impl Fn(&str) -> bool) -> Option<Vec<String>> {
    let mut parser = platform.parser(Purpose::Target);
    // Only a built parser knows the members of its groups.
    parser.build();
    let required = parser.get_groups().filter(|it| it.is_required_set());
    let mut choices = required
        .map(|group| Vec::from_iter(group.get_args().map(|id| id.as_str().replace('_', "-"))));
    choices.find(|keys| !keys.iter().any(|key| has(key)))
}

/// A key that the command itself gives every table.
pub(super) fn reserved_key_of(platform: &dyn AnyPlatform) -> Option<String> {
    keys_of(platform)
        .into_keys()
        .find(|key| key == ACCOUNT || key == STAGE)
}

pub(super) fn read(
    platform: &dyn AnyPlatform,
    table: &Spanned<DeValue<'_>>,
    dir: &Path,
) -> Result<Section, Fault> {
    let name = platform.name();
    let DeValue::Table(entries) = table.get_ref() else {
        return Err((table.span(), format!("expected a table, as [{name}]")));
    };
    let keys = keys_of(platform);
    let mut flags = Vec::new();
    let mut account = None;
    let mut stage = platform.stage().to_owned();
    for (key, value) in entries {
        let path = format!("`{name}.{}`", key.get_ref());
        let here = |cause| (key.span(), cause);
        match (key.get_ref().as_ref(), keys.get(key.get_ref().as_ref())) {
            (ACCOUNT, _) => account = Some(text_of(&path, value.get_ref()).map_err(here)?),
            (STAGE, _) => stage = text_of(&path, value.get_ref()).map_err(here)?,
            (_, Some(arg)) => flags.extend(flags_of(arg, &path, value, dir).map_err(here)?),
            (unknown, None) => {
                let known = keys.keys().map(String::as_str).chain([ACCOUNT, STAGE]);
                return Err(here(typos::unknown("key", unknown, known)));
            }
        }
    }
    if let Some((key, _)) = keys
        .iter()
        .find(|(key, arg)| arg.is_required_set() && !entries.contains_key(key.as_str()))
    {
        return Err((table.span(), format!("missing key `{key}`")));
    }
    if let Some(choice) = unmade_choice(platform, |key| entries.contains_key(key)) {
        return Err((
            table.span(),
            format!("missing key `{}`", choice.join("` or `")),
        ));
    }
    if flags.is_empty() {
        return Err((table.span(), format!("[{name}] has an empty selector")));
    }
    Ok(Section {
        name,
        stage,
        target: TargetFlags::new(flags, account.as_deref()),
    })
}

fn flags_of(
    arg: &Arg,
    path: &str,
    value: &Spanned<DeValue<'_>>,
    dir: &Path,
) -> Result<Vec<String>, String> {
    let flag = format!("--{}", arg.get_long().unwrap_or_default());
    let values = match (shape_of(arg), value.get_ref()) {
        (Shape::Switch, &DeValue::Boolean(is_on)) => {
            return Ok(Vec::from_iter(is_on.then_some(flag)));
        }
        (Shape::Switch, _) => return Err(format!("{path} must be true or false")),
        (Shape::Pairs, _) => pairs_of(path, value)?,
        (Shape::List, DeValue::Array(items)) => items
            .iter()
            .map(|item| text_of(path, item.get_ref()))
            .collect::<Result<_, _>>()?,
        (Shape::List | Shape::Single, value) => vec![text_of(path, value)?],
    };
    if values.is_empty() && arg.is_required_set() {
        return Err(format!("{path} is empty"));
    }
    let with = |value: &String| match is_path(arg) {
        true => format!("{flag}={}", dir.join(value).display()),
        false => format!("{flag}={value}"),
    };
    Ok(values.iter().map(with).collect())
}

/// A key's value, or several where the flag may be given with each.
#[derive(Deserialize)]
#[serde(untagged)]
enum Values {
    One(String),
    Several(Vec<String>),
}

fn pairs_of(path: &str, value: &Spanned<DeValue<'_>>) -> Result<Vec<String>, String> {
    let table = BTreeMap::<String, Values>::deserialize(ValueDeserializer::from(value.clone()));
    let mut all = Vec::new();
    for (key, values) in table.map_err(|_| format!("{path} must be a table of strings"))? {
        let values = match values {
            Values::One(value) => vec![value],
            Values::Several(values) if values.is_empty() => vec![String::new()],
            Values::Several(values) => values,
        };
        all.extend(values.into_iter().map(|value| (key.clone(), value)));
    }
    pairs(path, all.iter().map(|(key, value)| (key, value)))
}

fn text_of(path: &str, value: &DeValue<'_>) -> Result<String, String> {
    match value {
        DeValue::String(text) if text.trim().is_empty() => Err(format!("{path} is empty")),
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str().into()),
        other => Err(format!(
            "{path} must be a string, but is of type {}",
            other.type_str()
        )),
    }
}

/// A platform whose clusters are named only by `metadata.json` has no table to offer.
pub(super) fn has_keys(platform: &dyn AnyPlatform) -> bool {
    platform
        .parser(Purpose::Target)
        .get_arguments()
        .next()
        .is_some()
}

pub(super) fn schema(platform: &dyn AnyPlatform) -> Value {
    let text = |description: String| json!({"description": description, "type": ["string", "integer", "null"]});
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (key, arg) in keys_of(platform) {
        let mut schema = text(arg.get_help().map(ToString::to_string).unwrap_or_default());
        match shape_of(&arg) {
            Shape::Switch => {
                schema["type"] = "boolean".into();
                schema["default"] = false.into();
            }
            Shape::Pairs => {
                schema["type"] = "object".into();
                schema["additionalProperties"] =
                    json!({"type": ["string", "array"], "items": {"type": "string"}});
            }
            Shape::List => {
                schema["type"] = json!(["array", "string", "integer", "null"]);
                schema["items"] = json!({"type": ["string", "integer"]});
                schema["default"] = json!([]);
            }
            Shape::Single => {}
        }
        required.extend(arg.is_required_set().then(|| key.clone()));
        properties.insert(key, schema);
    }
    properties.insert(
        ACCOUNT.into(),
        text(
            "Nothing is changed unless the credentials are for this account, project or server."
                .into(),
        ),
    );
    properties.insert(
        STAGE.into(),
        text(format!("Default: `{}`.", platform.stage())),
    );
    json!({
        "description": platform.parser(Purpose::Target).get_about().map(ToString::to_string).unwrap_or_default(),
        "type": ["object", "null"],
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}
