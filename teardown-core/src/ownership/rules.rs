//! Judges one resource by itself: its tags, its name and the keep rules.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::{Keep, KindPattern, Mark, Owner, OwnerIndex, Selector, Verdict};
use crate::{Key, Resource, Tags, model::Claim};

/// These are read for every tag of every resource.
type ByText<V> = HashMap<String, V, foldhash::fast::RandomState>;

const KEEP_TAG: &str = "teardown-keep";

#[derive(Clone, Debug, Default)]
pub(crate) struct Standing {
    pub(crate) verdict: Option<Verdict>,
    /// Set whenever the resource is selected, even if a keep rule or another's mark overrules that.
    pub(crate) owner: Option<OwnerIndex>,
    pub(crate) evidence: Arc<str>,
}

struct Term {
    tags: Tags,
    owner: OwnerIndex,
    evidence: Arc<str>,
}

pub(crate) struct Rules {
    selector: Selector,
    marks: Vec<Mark>,
    keeps: Vec<Keep>,
    skipped: Vec<KindPattern>,
    /// Every selector key and value. A term is filed under its rarest pair, so many owners cost no more than one.
    terms: ByText<ByText<Vec<Term>>>,
    /// Each owner's id, and the id in each mark that is a whole term.
    aliases: ByText<OwnerIndex>,
    /// Ids in marks that other tags narrow. They are not foreign, but their names and shared marks are not ours.
    partly_selected: HashSet<String>,
    named: HashMap<Key, OwnerIndex>,
}

impl Rules {
    pub(crate) fn new(
        selector: Selector,
        marks: Vec<Mark>,
        keeps: &[Keep],
        skipped_kinds: &[String],
    ) -> Self {
        let mut terms: ByText<ByText<Vec<Term>>> = ByText::default();
        let (mut aliases, mut named, mut uses) =
            (ByText::default(), HashMap::new(), HashMap::new());
        let mut partly_selected = HashSet::new();
        for (index, owner) in (0..).zip(selector.owners()) {
            aliases.insert(owner.id().to_owned(), index);
            named.extend(owner.resources().iter().map(|key| (key.clone(), index)));
            for (term, (key, value)) in owner
                .terms()
                .iter()
                .flat_map(|term| term.iter().map(move |tag| (term, tag)))
            {
                *uses.entry((key, value)).or_insert(0_usize) += 1;
                terms
                    .entry(key.into())
                    .or_default()
                    .entry(value.into())
                    .or_default();
                for alias in marks.iter().filter_map(|mark| mark.owner(key, value)) {
                    if term.iter().count() == 1 {
                        aliases.entry(alias.to_owned()).or_insert(index);
                    } else {
                        partly_selected.insert(alias.to_owned());
                    }
                }
            }
        }
        for (owner, tags) in (0..)
            .zip(selector.owners())
            .flat_map(|(at, o)| o.terms().iter().map(move |t| (at, t)))
        {
            let Some((key, value)) = tags.iter().min_by_key(|pair| uses.get(pair)) else {
                continue;
            };
            let pairs: Vec<_> = tags
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            let term = Term {
                tags: tags.clone(),
                owner,
                evidence: format!("tagged {}", pairs.join(" and ")).into(),
            };
            terms
                .entry(key.into())
                .or_default()
                .entry(value.into())
                .or_default()
                .push(term);
        }
        let skipped = skipped_kinds
            .iter()
            .map(|glob| KindPattern::new(glob))
            .collect();
        Self {
            selector,
            marks,
            keeps: keeps.to_vec(),
            skipped,
            terms,
            aliases,
            partly_selected,
            named,
        }
    }

    pub(crate) fn selector(&self) -> &Selector {
        &self.selector
    }

    pub(crate) fn owner(&self, index: Option<OwnerIndex>) -> Option<&Arc<Owner>> {
        self.selector.owners.get(index? as usize)
    }

    pub(crate) fn owner_called(&self, id: &str) -> Option<OwnerIndex> {
        self.aliases.get(id).copied()
    }

    /// The owner that names this resource as a target.
    pub(crate) fn naming_owner(&self, resource: &Resource) -> Option<OwnerIndex> {
        let aliases = resource.claims.iter().filter_map(|claim| match claim {
            Claim::NamedAs { target } => Some(target),
            _ => None,
        });
        [&resource.key]
            .into_iter()
            .chain(aliases)
            .find_map(|key| self.named.get(key).copied())
    }

    pub(crate) fn skips(&self, kind: &str) -> bool {
        self.skipped.iter().any(|pattern| pattern.matches(kind))
    }

    pub(crate) fn selects(&self, tags: &Tags) -> bool {
        match &self.selector.census {
            Some(marks) => tags
                .iter()
                .any(|(key, value)| marks.iter().any(|it| it.sole_owner(key, value).is_some())),
            None => self.matching_term(tags).is_some() || self.shared_marks(tags).next().is_some(),
        }
    }

    /// What one selected owner lends to another is simply the first's, and goes after the second's users.
    pub(crate) fn shared_marks<'t>(
        &self,
        tags: &'t Tags,
    ) -> impl Iterator<Item = (&'t str, OwnerIndex)> {
        tags.iter().filter_map(|(key, value)| {
            let mut shared = self.marks.iter().filter(|mark| mark.is_shared(value));
            let guest = shared.find_map(|mark| self.owner_called(mark.owner(key, value)?))?;
            self.matching_term(tags)
                .is_none_or(|host| host.owner == guest)
                .then_some((key, guest))
        })
    }

    /// The first of kept, foreign, shared and owned that fits, or derived by a whole name.
    pub(crate) fn standing(&self, resource: &Resource) -> Standing {
        let mut standing = self.selection(resource);
        let overruled = self
            .keep_reason(resource)
            .map(|reason| (Verdict::Kept, reason))
            .or_else(|| {
                let shared = standing.verdict == Some(Verdict::Shared);
                (!shared)
                    .then(|| self.foreign_reason(resource))
                    .flatten()
                    .map(|reason| (Verdict::Foreign, reason))
            });
        if let Some((verdict, reason)) = overruled {
            // A name is too weak a sign to contest another owner's mark.
            if verdict == Verdict::Foreign && standing.verdict == Some(Verdict::Derived) {
                standing.owner = None;
            }
            (standing.verdict, standing.evidence) = (Some(verdict), reason.into());
        }
        standing
    }

    fn selection(&self, resource: &Resource) -> Standing {
        let Some((key, owner)) = self.shared_marks(&resource.tags).next() else {
            return self.unshared(resource);
        };
        Standing {
            verdict: Some(Verdict::Shared),
            owner: Some(owner),
            evidence: format!("tagged {key}=shared").into(),
        }
    }

    /// Why a shared resource would be deleted, were our shared mark taken off it.
    pub(crate) fn claim_beneath_mark(&self, resource: &Resource) -> Option<Arc<str>> {
        let ours: Vec<&str> = self
            .shared_marks(&resource.tags)
            .map(|(key, _)| key)
            .collect();
        let tags: Tags = resource
            .tags
            .iter()
            .filter(|(key, _)| !ours.contains(key))
            .collect();
        let beneath = self.standing(&resource.clone().tagged(tags));
        matches!(beneath.verdict, Some(Verdict::Owned | Verdict::Derived))
            .then_some(beneath.evidence)
    }

    fn unshared(&self, resource: &Resource) -> Standing {
        let found = |verdict, owner, evidence| Standing {
            verdict: Some(verdict),
            owner: Some(owner),
            evidence,
        };
        if let Some(term) = self.matching_term(&resource.tags) {
            return found(Verdict::Owned, term.owner, term.evidence.clone());
        }
        if let Some(owner) = self.naming_owner(resource) {
            return found(Verdict::Owned, owner, "named as a target".into());
        }
        let by_name = resource.claims.iter().find_map(|claim| {
            if let Claim::PartOfNamed { target, reason } = claim {
                return Some(found(
                    Verdict::Derived,
                    *self.named.get(target)?,
                    reason.as_str().into(),
                ));
            }
            let Claim::NamedAfter { owner, suffix } = claim else {
                return None;
            };
            let mut names = [Some(resource.key.id()), resource.name.as_deref()]
                .into_iter()
                .flatten();
            names.find(|name| name.strip_prefix(owner.as_str()) == Some(suffix))?;
            let evidence = format!("its whole name is {owner} and the known suffix {suffix:?}");
            Some(found(
                Verdict::Derived,
                self.owner_called(owner)?,
                evidence.into(),
            ))
        });
        by_name.unwrap_or_default()
    }

    /// Every selected owner whose mark is among these tags.
    pub(crate) fn claimants(&self, tags: &Tags) -> BTreeSet<OwnerIndex> {
        let named = tags.iter().flat_map(|(key, value)| {
            self.marks
                .iter()
                .filter_map(move |mark| mark.owner(key, value))
        });
        named.filter_map(|id| self.owner_called(id)).collect()
    }

    fn matching_term(&self, tags: &Tags) -> Option<&Term> {
        let candidates = tags
            .iter()
            .filter_map(|(key, value)| self.terms.get(key)?.get(value));
        candidates.flatten().find(|term| {
            term.tags
                .iter()
                .all(|(key, value)| tags.get(key) == Some(value))
        })
    }

    pub(crate) fn keep_reason(&self, resource: &Resource) -> Option<String> {
        self.keep_mark(resource).or_else(|| {
            self.skips(resource.key.kind())
                .then(|| "its kind is skipped".into())
        })
    }

    /// Why this very resource is kept, whatever its kind.
    pub(crate) fn keep_mark(&self, resource: &Resource) -> Option<String> {
        if resource
            .tags
            .get(KEEP_TAG)
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
        {
            return Some(format!("tagged {KEEP_TAG}=true"));
        }
        if let Some(rule) = self.keeps.iter().find(|rule| rule.matches(resource)) {
            return Some(format!("matches the keep rule {rule}"));
        }
        resource.claims.iter().find_map(|claim| match claim {
            Claim::Kept { reason } => Some(reason.clone()),
            _ => None,
        })
    }

    fn foreign_reason(&self, resource: &Resource) -> Option<String> {
        let is_another =
            |id: &str| !self.aliases.contains_key(id) && !self.partly_selected.contains(id);
        let by_tag = resource.tags.iter().find(|&(key, value)| {
            let is_ours_shared = |mark: &Mark| {
                mark.is_shared(value)
                    && mark
                        .owner(key, value)
                        .is_some_and(|id| self.aliases.contains_key(id))
            };
            (self
                .terms
                .get(key)
                .is_some_and(|values| !values.contains_key(value))
                && !self.marks.iter().any(is_ours_shared))
                || self
                    .marks
                    .iter()
                    .filter_map(|mark| mark.owner(key, value))
                    .any(is_another)
        });
        by_tag
            .map(|(key, value)| format!("tagged {key}={value}"))
            .or_else(|| {
                resource.claims.iter().find_map(|claim| match claim {
                    Claim::Foreign { reason } => Some(reason.clone()),
                    _ => None,
                })
            })
    }

    /// Which keep rules, by position, match any of `resources`.
    pub(crate) fn matched_keeps<'r>(
        &self,
        resources: impl Iterator<Item = &'r Resource> + Clone,
    ) -> HashSet<usize> {
        (0..self.keeps.len())
            .filter(|&at| {
                resources
                    .clone()
                    .any(|resource| self.keeps[at].matches(resource))
            })
            .collect()
    }
}
