//! A resource as a plugin describes it.

use serde::Deserialize;
use serde_json::Value;
use teardown_core::{Error, Key, Resource, Tags, Timestamp};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Described {
    kind: String,
    id: String,
    #[serde(default)]
    scope: String,
    name: Option<String>,
    account: Option<String>,
    incarnation: Option<String>,
    created: Option<Timestamp>,
    #[serde(default)]
    draining: bool,
    obstacle: Option<Error>,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    data: Value,
    #[serde(default)]
    uses: Vec<Link>,
    #[serde(default)]
    used_by: Vec<Link>,
    #[serde(default)]
    needs: Vec<Link>,
    #[serde(default)]
    needed_by: Vec<Link>,
    #[serde(default)]
    takes_along: Vec<Link>,
    #[serde(default)]
    goes_with: Vec<Link>,
    #[serde(default)]
    goes_before: Vec<Link>,
    #[serde(default)]
    goes_after: Vec<Link>,
    #[serde(default)]
    derived_from: Vec<Link>,
    #[serde(default)]
    claims: Vec<Claim>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    kind: String,
    id: String,
    #[serde(default)]
    scope: String,
    #[serde(default)]
    detachable: bool,
}

/// Each is named after the method of [`Resource`] that makes it.
#[derive(Deserialize)]
#[serde(tag = "claim", rename_all = "snake_case", deny_unknown_fields)]
enum Claim {
    DerivedFrom { evidence: Vec<Link>, reason: String },
    DerivedWhile { evidence: Vec<Link>, reason: String },
    EntryInShared { container: Link, reason: String },
    NamedAfter { owner: String, suffix: String },
    NamedAs { target: Link },
    PartOfNamed { target: Link, reason: String },
    ResemblesOurs { reason: String },
    KeptBecause { reason: String },
    KeptByTool { reason: String, remedy: String },
    ControlledBy { parent: Link, remedy: String },
    ManagedBy { manager: Link, remedy: String },
    AlsoCalled { name: String },
    ForeignBecause { reason: String },
    MadeByRemedy {},
    WithSize { bytes: u64 },
    WithoutData {},
    Detaches { other: Link },
    EntryOf { container: Link },
}

impl Link {
    fn key(&self) -> Key {
        Key::new(&self.kind, &self.scope, &self.id)
    }
}

impl Claim {
    fn add_to(self, it: Resource) -> Resource {
        match self {
            Self::DerivedFrom { evidence, reason } => {
                it.derived_from(evidence.iter().map(Link::key), reason)
            }
            Self::DerivedWhile { evidence, reason } => {
                it.derived_while(evidence.iter().map(Link::key), reason)
            }
            Self::EntryInShared { container, reason } => {
                it.entry_in_shared(container.key(), reason)
            }
            Self::NamedAfter { owner, suffix } => it.named_after(owner, suffix),
            Self::NamedAs { target } => it.named_as(target.key()),
            Self::PartOfNamed { target, reason } => it.part_of_named(target.key(), reason),
            Self::ResemblesOurs { reason } => it.resembles_ours(reason),
            Self::KeptBecause { reason } => it.kept_because(reason),
            Self::KeptByTool { reason, remedy } => it.kept_by_tool(reason, remedy),
            Self::ControlledBy { parent, remedy } => it.controlled_by(parent.key(), remedy),
            Self::ManagedBy { manager, remedy } => it.managed_by(manager.key(), remedy),
            Self::AlsoCalled { name } => it.also_called(name),
            Self::ForeignBecause { reason } => it.foreign_because(reason),
            Self::MadeByRemedy {} => it.made_by_remedy(),
            Self::WithSize { bytes } => it.with_size(bytes),
            Self::WithoutData {} => it.without_data(),
            Self::Detaches { other } => it.detaches(other.key()),
            Self::EntryOf { container } => it.entry_of(container.key()),
        }
    }
}

fn linked(mut resource: Resource, links: &[Link], add: fn(Resource, Key) -> Resource) -> Resource {
    for link in links {
        resource = add(resource, link.key());
        if link.detachable {
            resource = resource.detachable();
        }
    }
    resource
}

impl From<Described> for Resource {
    fn from(it: Described) -> Self {
        let mut resource = Self::new(Key::new(&it.kind, &it.scope, &it.id))
            .tagged(it.tags)
            .with_data(it.data)
            .with_draining(it.draining);
        resource.name = it.name;
        resource.account = it.account;
        resource.incarnation = it.incarnation;
        resource.created = it.created;
        resource.obstacle = it.obstacle;
        resource = linked(resource, &it.uses, Self::uses);
        resource = linked(resource, &it.used_by, Self::used_by);
        resource = linked(resource, &it.needs, Self::needs);
        resource = linked(resource, &it.needed_by, Self::needed_by);
        resource = linked(resource, &it.takes_along, Self::takes_along);
        resource = linked(resource, &it.goes_with, Self::goes_with);
        resource = linked(resource, &it.goes_before, Self::goes_before);
        resource = linked(resource, &it.goes_after, Self::goes_after);
        if let Some(first) = it.derived_from.first() {
            let reason = format!("belongs to {}", first.key());
            resource = resource.derived_from(it.derived_from.iter().map(Link::key), reason);
        }
        it.claims
            .into_iter()
            .fold(resource, |resource, claim| claim.add_to(resource))
    }
}
