//! What the cloud says of its things, read from their JSON.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde_json::Value;
use teardown_core::{Key, Resource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Kept,
    Shared,
    Theirs,
    /// By its tag or its whole name.
    Ours,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Facts {
    pub(super) incarnation: Option<String>,
    pub(super) mark: Mark,
    pub(super) is_named: bool,
    pub(super) is_draining: bool,
    pub(super) cites: Option<Key>,
    pub(super) only_while_listed: bool,
    pub(super) container: Option<Key>,
    /// What it uses or needs.
    pub(super) wants: Vec<Key>,
    pub(super) takes_along: Vec<Key>,
}

pub(super) type World = BTreeMap<Key, Facts>;

pub(super) fn world_of(resources: &[Resource]) -> World {
    resources
        .iter()
        .map(|it| (it.key.clone(), Facts::of(it)))
        .collect()
}

impl Facts {
    pub(super) fn of(resource: &Resource) -> Self {
        let json = serde_json::to_value(resource).unwrap();
        let key = |json: &Value| serde_json::from_value::<Key>(json.clone()).ok();
        let linked = |kinds: &[&str]| {
            let links = json["links"].as_array().into_iter().flatten();
            links
                .filter(|link| kinds.iter().any(|kind| link["link"] == *kind))
                .filter_map(key)
                .collect()
        };
        let claim = &json["claims"][0];
        let is_named = claim["suffix"]
            .as_str()
            .is_some_and(|suffix| resource.key.id() == format!("us{suffix}"));
        let tags = &resource.tags;
        let has = |key, value| tags.values(key).any(|it| it == value);
        let mark = if has("teardown-keep", "true") {
            Mark::Kept
        } else if has("cluster/us", "shared") {
            Mark::Shared
        } else if has("cluster/them", "owned") {
            Mark::Theirs
        } else if has("cluster/us", "owned") || is_named {
            Mark::Ours
        } else {
            Mark::None
        };
        Self {
            incarnation: resource.incarnation.clone(),
            mark,
            is_named,
            is_draining: resource.draining,
            cites: key(&claim["evidence"][0]),
            only_while_listed: claim["fleeting"] == true,
            container: key(&claim["container"]),
            wants: linked(&["uses", "needs"]),
            takes_along: linked(&["takes_along"]),
        }
    }

    pub(super) fn must_stay(&self) -> bool {
        matches!(self.mark, Mark::Kept | Mark::Shared | Mark::Theirs)
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let incarnation = self.incarnation.as_deref().unwrap_or("-");
        write!(out, "#{incarnation} {:?}", self.mark)?;
        let cites = if self.only_while_listed {
            "cites, while listed,"
        } else {
            "cites"
        };
        for (relation, keys) in [
            (cites, self.cites.as_slice()),
            ("is an entry in", self.container.as_slice()),
            ("wants", &self.wants),
            ("takes along", &self.takes_along),
        ] {
            for key in keys {
                write!(out, "; {relation} {}", key.id())?;
            }
        }
        out.write_str(if self.is_draining { "; draining" } else { "" })
    }
}

/// `roots`, and all of `world` that `next` leads to from them.
pub(super) fn closure(
    world: &World,
    roots: impl IntoIterator<Item = Key>,
    next: impl Fn(&Key, &Facts) -> Vec<Key>,
) -> BTreeSet<Key> {
    let mut reached = BTreeSet::new();
    let mut unexplored: Vec<Key> = roots.into_iter().collect();
    while let Some(key) = unexplored.pop() {
        if let Some(facts) = world.get(&key)
            && reached.insert(key.clone())
        {
            unexplored.extend(next(&key, facts));
        }
    }
    reached
}

/// What is ours by its own mark, as an entry in something shared, or by a chain of evidence from either or from `given`.
pub(super) fn ours_in(world: &World, given: impl Fn(&Key, &Facts) -> bool) -> BTreeSet<Key> {
    let is_shared = |key: &Key| world.get(key).is_some_and(|it| it.mark == Mark::Shared);
    let is_root = |key: &Key, facts: &Facts| match facts.mark {
        Mark::None => facts.container.as_ref().is_some_and(is_shared) || given(key, facts),
        mark => mark == Mark::Ours,
    };
    let roots = world
        .iter()
        .filter(|(key, facts)| is_root(key, facts))
        .map(|(key, _)| key.clone());
    closure(world, roots, |evidence, _| {
        let citing = world
            .iter()
            .filter(|(_, it)| it.mark == Mark::None && it.cites.as_ref() == Some(evidence));
        citing.map(|(key, _)| key.clone()).collect()
    })
}

/// What a kept thing could have a reason to hold, by any chain of links.
pub(super) fn near_something_kept(world: &World) -> BTreeSet<Key> {
    let kept = world
        .iter()
        .filter(|(_, it)| it.mark == Mark::Kept)
        .map(|(key, _)| key.clone());
    closure(world, kept, |key, facts| {
        let takers = world
            .iter()
            .filter(|(_, it)| it.takes_along.contains(key))
            .map(|(taker, _)| taker);
        facts
            .wants
            .iter()
            .chain(&facts.takes_along)
            .chain(takers)
            .cloned()
            .collect()
    })
}
