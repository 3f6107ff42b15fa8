//! What a plugin reads and writes. Unknown fields are refused, since a misspelt link would be a lost safeguard.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use teardown_core::{Error, Gap, Key, Resource, Tags};

pub(crate) const VERSION: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Request<'a> {
    pub(crate) protocol: u32,
    pub(crate) operation: &'a str,
    pub(crate) owners: Vec<Selected<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resource: Option<Subject<'a>>,
}

#[derive(Serialize)]
pub(crate) struct Selected<'a> {
    pub(crate) id: &'a str,
    pub(crate) tags: &'a [Tags],
}

#[derive(Serialize)]
pub(crate) struct Subject<'a> {
    #[serde(flatten)]
    pub(crate) key: &'a Key,
    pub(crate) incarnation: Option<&'a str>,
    pub(crate) data: &'a Value,
    pub(crate) token: Option<&'a str>,
}

/// What is read first, since another version may have other fields.
#[derive(Deserialize)]
#[serde(expecting = "an object with `protocol`")]
pub(crate) struct Versioned {
    pub(crate) protocol: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Answer {
    #[serde(rename = "protocol")]
    _protocol: u32,
    pub(crate) error: Option<Error>,
    pub(crate) resources: Option<Vec<Described>>,
    #[serde(default)]
    pub(crate) gaps: Vec<Gap>,
    #[serde(default)]
    pub(crate) warnings: Vec<String>,
    pub(crate) state: Option<State>,
    pub(crate) resource: Option<Described>,
    pub(crate) token: Option<String>,
    pub(crate) detail: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Gone,
    Deleting,
    Progress,
    Present,
    Failed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Described {
    kind: String,
    id: String,
    #[serde(default)]
    scope: String,
    name: Option<String>,
    incarnation: Option<String>,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    data: Value,
    #[serde(default)]
    uses: Vec<Link>,
    #[serde(default)]
    needs: Vec<Link>,
    #[serde(default)]
    takes_along: Vec<Link>,
    #[serde(default)]
    goes_before: Vec<Link>,
    #[serde(default)]
    derived_from: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    kind: String,
    id: String,
    #[serde(default)]
    scope: String,
}

fn keys(links: &[Link]) -> impl Iterator<Item = Key> {
    links
        .iter()
        .map(|link| Key::new(&link.kind, &link.scope, &link.id))
}

impl From<Described> for Resource {
    fn from(it: Described) -> Self {
        let mut resource = Self::new(Key::new(&it.kind, &it.scope, &it.id))
            .tagged(it.tags)
            .with_data(it.data);
        (resource.name, resource.incarnation) = (it.name, it.incarnation);
        let resource = keys(&it.uses).fold(resource, Self::uses);
        let resource = keys(&it.needs).fold(resource, Self::needs);
        let resource = keys(&it.takes_along).fold(resource, Self::takes_along);
        let resource = keys(&it.goes_before).fold(resource, Self::goes_before);
        match keys(&it.derived_from)
            .next()
            .map(|first| format!("belongs to {first}"))
        {
            Some(reason) => resource.derived_from(keys(&it.derived_from), reason),
            None => resource,
        }
    }
}
