//! The content of a plan, sorted and grouped. The text and the Markdown are both made from it.

use std::collections::{BTreeMap, HashSet};

use unit_prefix::NumberPrefix;

use super::{count, render::Scopes};
use crate::{
    model::{Key, Verdict},
    report::{Action, Finding, Planned},
};

pub(super) struct Outline<'p> {
    resources: &'p [Planned],
    pub(super) scopes: Scopes<'p>,
}

/// Resources of one kind. A group is never empty.
pub(super) struct Group<'p>(pub(super) Vec<&'p Planned>);

/// A change to something that stays.
pub(super) struct Edit<'p> {
    pub(super) subject: String,
    pub(super) change: &'static str,
    /// The resources that are detached or removed from the subject.
    pub(super) others: Option<Group<'p>>,
}

impl<'p> Outline<'p> {
    pub(super) fn of(resources: &'p [Planned]) -> Self {
        Self {
            resources,
            scopes: Scopes::of(resources.iter().map(|it| &it.finding)),
        }
    }

    pub(super) fn with(&self, action: Action) -> impl Iterator<Item = &'p Planned> + use<'p> {
        self.resources.iter().filter(move |it| it.action == action)
    }

    /// The resources that have no step in the plan, and so may be part of a chain of blockers.
    pub(super) fn staying(&self) -> impl Iterator<Item = &'p Finding> + use<'p> {
        self.resources
            .iter()
            .filter(|it| it.step == 0)
            .map(|it| &it.finding)
    }

    pub(super) fn data(&self) -> Vec<Group<'p>> {
        let data = self.with(Action::Delete).filter(|it| it.data.is_some());
        grouped(data, |it| (it.snapshot, it.key.kind()))
    }

    pub(super) fn edits(&self) -> Vec<Edit<'p>> {
        let mut parted: BTreeMap<(&'static str, &Key, &str), Vec<&Planned>> = BTreeMap::new();
        for planned in self.with(Action::Delete) {
            let detached = planned.detaches.iter().map(|key| ("is detached from", key));
            for (change, key) in detached.chain(planned.entry_of.iter().map(|key| ("loses", key))) {
                parted
                    .entry((change, key, planned.key.kind()))
                    .or_default()
                    .push(planned);
            }
        }
        let parted = parted.into_iter().map(|((change, key, _), others)| Edit {
            subject: key.to_string(),
            change,
            others: Some(Group(others)),
        });
        let released = self.with(Action::Release).map(|it| Edit {
            subject: self.scopes.label(it),
            change: "loses our mark",
            others: None,
        });
        parted.chain(released).collect()
    }

    /// What is deleted. Groups with the same [grounds](Group::grounds) are next to each other, the owned ones first.
    pub(super) fn deletes(&self) -> Vec<Group<'p>> {
        grouped(self.with(Action::Delete), |it| {
            (
                it.verdict != Verdict::Owned,
                it.verdict as u8,
                pattern(it),
                it.key.kind(),
            )
        })
    }

    /// The resources that a delete takes along, and that have no step of their own in the plan.
    pub(super) fn taken_along(&self) -> Vec<&'p Key> {
        let mut keys: HashSet<&Key> = self
            .with(Action::Delete)
            .flat_map(|it| &it.takes_along)
            .collect();
        for planned in self.resources.iter().filter(|it| it.step > 0) {
            keys.remove(&planned.key);
        }
        let mut keys: Vec<&Key> = keys.into_iter().collect();
        keys.sort_unstable();
        keys
    }

    /// Every id that the plan may mention.
    pub(super) fn ids(&self) -> impl Iterator<Item = &'p str> + use<'p> {
        let keys = self.resources.iter().flat_map(|it| {
            let others = it
                .detaches
                .iter()
                .chain(&it.entry_of)
                .chain(&it.takes_along);
            others
                .chain(it.blocked_by.iter().map(|it| &it.key))
                .chain([&it.key])
        });
        keys.map(Key::id)
    }
}

fn grouped<'p, K: Ord>(
    resources: impl Iterator<Item = &'p Planned>,
    by: impl Fn(&'p Planned) -> K,
) -> Vec<Group<'p>> {
    let mut groups: BTreeMap<K, Vec<&Planned>> = BTreeMap::new();
    for planned in resources {
        groups.entry(by(planned)).or_default().push(planned);
    }
    for members in groups.values_mut() {
        members.sort_by_key(|&it| (&it.name, it.key.id()));
    }
    groups.into_values().map(Group).collect()
}

/// The part of the evidence by which resources are grouped. A mark is compared whole. Other evidence names individual
/// resources, so only its plain words are compared.
fn pattern(planned: &Planned) -> Vec<&str> {
    match planned.verdict {
        Verdict::Owned => vec![&planned.evidence],
        _ => planned
            .evidence
            .split(' ')
            .filter(|word| word.chars().all(char::is_alphabetic))
            .collect(),
    }
}

impl<'p> Group<'p> {
    pub(super) fn kind(&self) -> &'p str {
        self.0[0].key.kind()
    }

    pub(super) fn has_snapshots(&self) -> bool {
        self.0[0].snapshot
    }

    pub(super) fn has_the_grounds_of(&self, other: &Self) -> bool {
        self.0[0].verdict == other.0[0].verdict && pattern(self.0[0]) == pattern(other.0[0])
    }

    /// The verdict and evidence that `groups` have in common.
    pub(super) fn grounds(groups: &[Self]) -> String {
        let first = groups[0].0[0];
        let is_uniform = groups
            .iter()
            .flat_map(|it| &it.0)
            .all(|it| it.evidence == first.evidence);
        let example = if is_uniform {
            ""
        } else {
            ", with a reason such as"
        };
        format!("{}{example}: {}", first.verdict, first.evidence)
    }
}

/// How much data these hold, as far as is known.
pub(super) fn amount<'p>(resources: impl Iterator<Item = &'p Planned>) -> String {
    let sizes: Vec<Option<u64>> = resources.map(|it| it.size).collect();
    let unknown = sizes.iter().filter(|it| it.is_none()).count();
    let known = match NumberPrefix::binary(sizes.iter().flatten().map(|&it| it as f64).sum::<f64>())
    {
        NumberPrefix::Standalone(bytes) => count(bytes as usize, "byte"),
        NumberPrefix::Prefixed(prefix, number) => {
            format!("{} {prefix}B", (number * 10.0).round() / 10.0)
        }
    };
    match unknown {
        0 => known,
        _ if unknown == sizes.len() => "size unknown".into(),
        _ => format!("{known}, and {unknown} of unknown size"),
    }
}
