//! Turns one reply into a resource, with all that it shows by itself.

use serde_json::Value;
use teardown_core::{Context, Key, Resource};

use crate::{id, marks, types};

/// The properties in which a type has an id that a namesake would not share.
const INCARNATIONS: [&str; 5] = [
    "resourceGuid",
    "vmId",
    "uniqueId",
    "databaseId",
    "principalId",
];

pub(crate) fn resource(cx: &Context, key: &Key, body: &Value) -> Resource {
    let properties = &body["properties"];
    let is_record = types::is_record(key.kind());
    let tags = marks::read(
        cx,
        if is_record {
            &properties["metadata"]
        } else {
            &body["tags"]
        },
    );
    let name = body["name"]
        .as_str()
        .and_then(|it| it.rsplit('/').next())
        .unwrap_or(id::name(key));
    let state = properties["provisioningState"].as_str().unwrap_or_default();
    let mut resource = Resource::new(key.clone())
        .named(name)
        .tagged(tags)
        .with_draining(state.eq_ignore_ascii_case("deleting"));
    let incarnation = match is_record {
        true => body["etag"].as_str(),
        false => INCARNATIONS.iter().find_map(|it| properties[it].as_str()),
    };
    resource.incarnation = incarnation.map(Into::into);
    resource.created = body["createdTime"].as_str().and_then(|it| it.parse().ok());
    if let Some(gibibytes) = properties["diskSizeGB"].as_u64() {
        resource = resource.with_size(gibibytes.saturating_mul(1 << 30));
    }
    // Keep rules are case-sensitive, but ids are stored in lower case, so add the other spellings.
    let whole_name = is_record.then(|| record_name(key));
    let spellings = [
        body["id"].as_str(),
        Some(id::name(key)),
        whole_name.as_deref(),
    ];
    let resource = spellings
        .into_iter()
        .flatten()
        .fold(resource, Resource::also_called);
    marks::spare_for_tools(cx, resource)
}

/// The whole name of a record set.
pub(crate) fn record_name(key: &Key) -> String {
    let zone = id::parent(key);
    let zone = zone.as_ref().map(id::name).unwrap_or_default();
    match id::name(key) {
        "@" => zone.to_owned(),
        name => format!("{name}.{zone}"),
    }
}

/// The principal that an identity is, or that a resource has of its own.
pub(crate) fn principal(key: &Key, body: &Value) -> Option<String> {
    let holder = match key.kind() {
        types::IDENTITY | types::APPLICATION => &body["properties"],
        _ => &body["identity"],
    };
    holder["principalId"].as_str().map(str::to_lowercase)
}
