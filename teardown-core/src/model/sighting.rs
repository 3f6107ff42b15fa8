//! Compares and combines sightings. A sighting is what one listing, observation or refusal said of a resource.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    num::NonZeroU64,
};

use super::{Claim, Key, Link, LinkKind, Resource};
use crate::util::FastSet;

/// The fields that distinguish a resource from its namesakes. They are stored as digests, because a run may hold
/// millions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) key: Key,
    incarnation: Option<NonZeroU64>,
    created: Option<NonZeroU64>,
}

impl Version {
    pub(crate) fn of(resource: &Resource) -> Self {
        Self {
            key: resource.key.clone(),
            incarnation: digest(&resource.incarnation),
            created: digest(&resource.created),
        }
    }

    pub(crate) fn has_incarnation(&self) -> bool {
        self.incarnation.is_some()
    }

    /// As [`Resource::is_same_as`].
    pub(crate) fn matches(&self, resource: &Resource) -> bool {
        is_one_version(
            self.incarnation.zip(digest(&resource.incarnation)),
            self.created.zip(digest(&resource.created)),
        )
    }
}

fn digest(value: &Option<impl Hash>) -> Option<NonZeroU64> {
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(value.as_ref()?);
    Some(NonZeroU64::MIN | hash)
}

/// Each argument is `Some` only if both sightings have that field.
fn is_one_version<I: Eq, T: Eq>(incarnations: Option<(I, I)>, created: Option<(T, T)>) -> bool {
    match incarnations {
        Some((one, other)) => one == other,
        None => created.is_none_or(|(one, other)| one == other),
    }
}

impl Resource {
    /// Whether `other`, which has the same key, is the same resource. It counts as the same unless something shows it
    /// to be a namesake.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let incarnations = self.incarnation.as_ref().zip(other.incarnation.as_ref());
        is_one_version(incarnations, self.created.zip(other.created))
    }

    /// The keys that this sighting cites, and `earlier` did not.
    pub(crate) fn cited_since<'r>(&'r self, earlier: &Self) -> Vec<&'r Key> {
        if self.claims.is_empty() || self.claims == earlier.claims {
            return Vec::new();
        }
        let known: FastSet<&Key> = earlier.cited().collect();
        self.cited().filter(|key| !known.contains(key)).collect()
    }

    /// Whether this sighting has a link that could hold its delete, and `earlier` did not.
    pub(crate) fn is_linked_anew(&self, earlier: &Self) -> bool {
        let could_hold = |link: &Link| {
            matches!(
                link.kind,
                LinkKind::TakesAlong | LinkKind::NeededBy | LinkKind::UsedBy
            )
        };
        new_links(self, earlier).iter().any(could_hold)
    }

    /// Whether this sighting uses or needs something that `earlier` did not.
    pub(crate) fn needs_anew(&self, earlier: &Self) -> bool {
        let is_need = |link: &Link| matches!(link.kind, LinkKind::Uses | LinkKind::Needs);
        new_links(self, earlier).iter().any(is_need)
    }

    /// Merges in another sighting, which may be older or newer. Where the two differ, the more cautious reading wins.
    pub(crate) fn unite(&mut self, other: &Self) {
        self.add_links(other);
        self.add_claims(other, |_| true);
        for (key, value) in other.tags.iter() {
            self.tags.insert_also(key, value);
        }
        if self.obstacle.is_none() {
            self.obstacle.clone_from(&other.obstacle);
        }
    }

    /// Completes an observation with what only a listing shows: links, and claims that take several reads.
    pub(crate) fn complete_from(&mut self, listed: &Self) {
        let is_namesake = !self.is_same_as(listed);
        let cites_another = !self.cited_since(listed).is_empty();
        self.add_links(listed);
        self.add_claims(listed, |claim| {
            let is_outdated = is_namesake || (cites_another && !claim.evidence().is_empty());
            claim.spares() || !is_outdated
        });
    }

    /// This sighting without its evidence, for use in a later listing. The resource's proof decides whether the
    /// evidence still counts.
    pub(crate) fn without_evidence(&self) -> Self {
        let mut resource = self.clone();
        resource.claims.retain(|claim| claim.evidence().is_empty());
        resource
    }

    pub(crate) fn add_links(&mut self, other: &Self) {
        let links = new_links(other, self);
        self.links.extend(links);
    }

    fn add_claims(&mut self, other: &Self, counts: impl Fn(&Claim) -> bool) {
        for claim in &other.claims {
            if counts(claim) && !self.claims.contains(claim) {
                self.claims.push(claim.clone());
            }
        }
    }
}

fn new_links(sighting: &Resource, earlier: &Resource) -> Vec<Link> {
    if sighting.links.is_empty() || sighting.links == earlier.links {
        return Vec::new();
    }
    let known: FastSet<&Link> = earlier.links.iter().collect();
    let links = sighting.links.iter();
    links.filter(|it| !known.contains(it)).cloned().collect()
}
