//! Judges one resource by itself: its tags, its name and the keep rules.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::{
    model::{
        Claim, Key, KindPattern, Mark, Options, Owner, OwnerIx, Resource, Selector, Tags, Verdict,
    },
    util::FastMap,
};

/// Who owns a resource, and the reason in words.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ownership {
    pub(crate) verdict: Option<Verdict>,
    /// Set whenever the resource is selected, even if a keep rule or another's mark overrules that.
    pub(crate) owner: Option<OwnerIx>,
    pub(crate) evidence: Arc<str>,
}

impl Ownership {
    pub(super) fn new(verdict: Verdict, owner: OwnerIx, evidence: impl Into<Arc<str>>) -> Self {
        Self {
            verdict: Some(verdict),
            owner: Some(owner),
            evidence: evidence.into(),
        }
    }

    pub(crate) fn is_ours(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Owned | Verdict::Derived))
    }

    /// Whether it stays, and so keeps what it needs.
    pub(crate) fn protects(&self) -> bool {
        matches!(
            self.verdict,
            Some(Verdict::Kept | Verdict::Foreign | Verdict::Shared)
        )
    }

    pub(super) fn overrule(&mut self, verdict: Verdict, evidence: impl Into<Arc<str>>) {
        self.verdict = Some(verdict);
        self.evidence = evidence.into();
    }
}

type KindTest = Box<dyn Fn(&str) -> bool + Send + Sync>;

struct Term {
    tags: Tags,
    owner: OwnerIx,
    evidence: Arc<str>,
}

pub(crate) struct Rules {
    selector: Selector,
    marks: Vec<Mark>,
    options: Arc<Options>,
    skipped: Vec<KindPattern>,
    only: Vec<KindPattern>,
    /// The kinds that are skipped only if the user names them, and never by `only_kinds`.
    auxiliary: Vec<String>,
    pub(super) holds_data: KindTest,
    /// In place of owners, the marks by which a sweep looks for them.
    census: Option<Vec<Mark>>,
    /// Every selector key and value. A term is filed under its rarest pair, so many owners cost no more than one.
    terms: FastMap<String, FastMap<String, Vec<Term>>>,
    /// Each owner's id, and the id in each mark that is a whole term.
    aliases: FastMap<String, OwnerIx>,
    /// The ids in marks that the selector combines with other tags. Such an owner is not foreign, but its names and
    /// shared marks do not count as ours.
    partly_selected: HashSet<String>,
    named: HashMap<Key, OwnerIx>,
}

impl Rules {
    pub(crate) fn new(selector: Selector, marks: Vec<Mark>, options: Arc<Options>) -> Self {
        let owners = selector.owners.clone();
        let mut rules = Self {
            selector,
            marks,
            skipped: options
                .skipped_kinds
                .iter()
                .map(|glob| KindPattern::new(glob))
                .collect(),
            only: options
                .only_kinds
                .iter()
                .map(|glob| KindPattern::new(glob))
                .collect(),
            auxiliary: Vec::new(),
            holds_data: Box::new(|_| false),
            options,
            census: None,
            terms: FastMap::default(),
            aliases: FastMap::default(),
            partly_selected: HashSet::new(),
            named: HashMap::new(),
        };
        let mut popularity = HashMap::new();
        for pair in owners.iter().flat_map(|it| it.terms()).flat_map(Tags::iter) {
            *popularity.entry(pair).or_insert(0) += 1;
        }
        for (ix, owner) in OwnerIx::all(owners.len()).zip(&owners) {
            rules.aliases.insert(owner.id().to_owned(), ix);
            rules
                .named
                .extend(owner.resources().iter().map(|key| (key.clone(), ix)));
            for tags in owner.terms() {
                rules.add_term(tags, ix, &popularity);
            }
        }
        rules
    }

    /// Adds what the provider says of its kinds.
    pub(crate) fn with_kinds(mut self, auxiliary: Vec<String>, holds_data: KindTest) -> Self {
        self.auxiliary = auxiliary;
        self.holds_data = holds_data;
        self
    }

    /// Makes these the rules of a sweep's first listing, which selects whatever has one of `marks`.
    pub(crate) fn looking_for_owners(mut self, marks: Vec<Mark>) -> Self {
        self.census = Some(marks);
        self
    }

    fn add_term(&mut self, tags: &Tags, owner: OwnerIx, popularity: &HashMap<(&str, &str), usize>) {
        let rarest = tags.iter().min_by_key(|pair| popularity.get(pair));
        let is_narrowed = tags.iter().count() > 1;
        let pairs: Vec<_> = tags
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        for (key, value) in tags.iter() {
            let values = self.terms.entry(key.into()).or_default();
            let filed = values.entry(value.into()).or_default();
            if rarest == Some((key, value)) {
                let evidence = format!("tagged {}", pairs.join(" and ")).into();
                filed.push(Term {
                    tags: tags.clone(),
                    owner,
                    evidence,
                });
            }
            let marks = self.marks.iter().filter(|mark| !mark.is_controllers());
            for alias in marks.filter_map(|mark| mark.owner(key, value)) {
                if is_narrowed {
                    self.partly_selected.insert(alias.to_owned());
                } else {
                    self.aliases.entry(alias.to_owned()).or_insert(owner);
                }
            }
        }
    }

    pub(crate) fn selector(&self) -> &Selector {
        &self.selector
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    pub(crate) fn is_census(&self) -> bool {
        self.census.is_some()
    }

    pub(crate) fn owner(&self, ix: OwnerIx) -> &Arc<Owner> {
        &self.selector.owners[ix]
    }

    fn owner_called(&self, id: &str) -> Option<OwnerIx> {
        self.aliases.get(id).copied()
    }

    /// The owner that names this resource as a target.
    pub(crate) fn naming_owner(&self, resource: &Resource) -> Option<OwnerIx> {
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
        let is_among = |patterns: &[KindPattern]| patterns.iter().any(|it| it.matches(kind));
        let is_wanted = self.only.is_empty()
            || is_among(&self.only)
            || self.auxiliary.iter().any(|it| it == kind);
        is_among(&self.skipped) || !is_wanted
    }

    pub(crate) fn selects(&self, tags: &Tags) -> bool {
        match &self.census {
            Some(marks) => tags
                .iter()
                .any(|(key, value)| marks.iter().any(|it| it.sole_owner(key, value).is_some())),
            None => self.matching_term(tags).is_some() || self.shared_marks(tags).next().is_some(),
        }
    }

    /// The keys of the tags that share a resource with a selected owner, each with that owner.
    ///
    /// A resource that one selected owner owns and shares with another counts as the first owner's. It is deleted after
    /// the second owner's resources that use it. A resource that has an owner's creator mark also counts as that
    /// owner's own.
    pub(crate) fn shared_marks<'t>(
        &self,
        tags: &'t Tags,
    ) -> impl Iterator<Item = (&'t str, OwnerIx)> {
        tags.iter().filter_map(|(key, value)| {
            let guest = self.guest(key, value)?;
            let is_owned = self
                .matching_term(tags)
                .is_some_and(|host| host.owner != guest || self.was_made_by(guest, tags));
            (!is_owned).then_some((key, guest))
        })
    }

    fn was_made_by(&self, owner: OwnerIx, tags: &Tags) -> bool {
        let creators = self.marks.iter().filter(|mark| mark.is_creators());
        creators
            .flat_map(|mark| {
                tags.iter()
                    .filter_map(|(key, value)| mark.sole_owner(key, value))
            })
            .any(|id| self.owner_called(id) == Some(owner))
    }

    /// A mark that names a selected owner, but whose value is neither `owned` nor `shared`.
    pub(super) fn unknown_mark(&self, tags: &Tags) -> Option<String> {
        let (key, value) = tags.iter().find(|&(key, value)| {
            let mut named = self
                .marks
                .iter()
                .filter_map(|it| it.owner_of_unknown_value(key, value));
            named.any(|id| self.aliases.contains_key(id))
        })?;
        Some(format!("tagged {key}={value}"))
    }

    /// The selected owner with which this tag shares a resource.
    fn guest(&self, key: &str, value: &str) -> Option<OwnerIx> {
        let mut shared = self.marks.iter().filter(|mark| mark.is_shared(value));
        shared.find_map(|mark| self.owner_called(mark.owner(key, value)?))
    }

    /// Every selected owner whose mark is among these tags.
    pub(crate) fn claimants(&self, tags: &Tags) -> BTreeSet<OwnerIx> {
        let named = tags.iter().flat_map(|(key, value)| {
            self.marks
                .iter()
                .filter_map(move |mark| mark.owner(key, value))
        });
        named.filter_map(|id| self.owner_called(id)).collect()
    }

    /// The first of kept, foreign, shared and owned that fits, or derived by a whole name.
    pub(crate) fn ownership(&self, resource: &Resource) -> Ownership {
        let mut ownership = self.selection(resource).unwrap_or_default();
        if let Some(reason) = self.keep_reason(resource) {
            ownership.overrule(Verdict::Kept, reason);
        } else if ownership.verdict != Some(Verdict::Shared)
            && let Some(reason) = self.foreign_reason(resource)
        {
            // A name is too weak a sign to contest another owner's mark.
            if ownership.verdict == Some(Verdict::Derived) {
                ownership.owner = None;
            }
            ownership.overrule(Verdict::Foreign, reason);
        }
        ownership
    }

    fn selection(&self, resource: &Resource) -> Option<Ownership> {
        if let Some((key, owner)) = self.shared_marks(&resource.tags).next() {
            return Some(Ownership::new(
                Verdict::Shared,
                owner,
                format!("tagged {key}=shared"),
            ));
        }
        if let Some(term) = self.matching_term(&resource.tags) {
            return Some(Ownership::new(
                Verdict::Owned,
                term.owner,
                term.evidence.clone(),
            ));
        }
        if let Some(owner) = self.naming_owner(resource) {
            return Some(Ownership::new(Verdict::Owned, owner, "named as a target"));
        }
        resource
            .claims
            .iter()
            .find_map(|claim| self.by_name(resource, claim))
    }

    fn by_name(&self, resource: &Resource, claim: &Claim) -> Option<Ownership> {
        match claim {
            Claim::PartOfNamed { target, reason } => Some(Ownership::new(
                Verdict::Derived,
                *self.named.get(target)?,
                reason.as_str(),
            )),
            Claim::NamedAfter { owner, suffix } => {
                let mut names = [Some(resource.key.id()), resource.name.as_deref()]
                    .into_iter()
                    .flatten();
                names.find(|name| name.strip_prefix(&**owner) == Some(suffix))?;
                let evidence = format!("its whole name is {owner} and the known suffix {suffix:?}");
                Some(Ownership::new(
                    Verdict::Derived,
                    self.owner_called(owner)?,
                    evidence,
                ))
            }
            _ => None,
        }
    }

    fn matching_term(&self, tags: &Tags) -> Option<&Term> {
        let candidates = tags
            .iter()
            .filter_map(|(key, value)| self.terms.get(key)?.get(value));
        candidates.flatten().find(|term| {
            term.tags
                .iter()
                .all(|(key, value)| tags.contains(key, value))
        })
    }

    fn foreign_reason(&self, resource: &Resource) -> Option<String> {
        self.anothers_mark(resource)
            .or_else(|| self.unknown_mark(&resource.tags))
            .or_else(|| self.other_selector_value(&resource.tags))
    }

    fn anothers_mark(&self, resource: &Resource) -> Option<String> {
        let is_another =
            |id: &str| !self.aliases.contains_key(id) && !self.partly_selected.contains(id);
        let names_another = |&(key, value): &(&str, &str)| {
            let mut named = self.marks.iter().filter_map(|mark| mark.owner(key, value));
            // A controller's mark in the selector does not give its owner an alias, so the terms are checked too.
            named.any(is_another) && !self.terms.get(key).is_some_and(|it| it.contains_key(value))
        };
        if let Some((key, value)) = resource.tags.iter().find(names_another) {
            return Some(format!("tagged {key}={value}"));
        }
        resource.claims.iter().find_map(|claim| match claim {
            Claim::Foreign { reason } => Some(reason.clone()),
            _ => None,
        })
    }

    fn other_selector_value(&self, tags: &Tags) -> Option<String> {
        let (key, value) = tags.iter().find(|&(key, value)| {
            let differs = self
                .terms
                .get(key)
                .is_some_and(|values| !values.contains_key(value));
            differs && self.guest(key, value).is_none()
        })?;
        Some(format!("tagged {key}={value}"))
    }

    /// For a foreign resource that has no other owner's mark: what controls it, and the remedy that lets it go too.
    pub(super) fn controller<'r>(&self, foreign: &'r Resource) -> Option<(&'r Key, &'r str)> {
        let controller = foreign.claims.iter().find_map(|claim| match claim {
            Claim::ControlledBy { parent, remedy } => Some((parent, remedy.as_str())),
            _ => None,
        });
        controller.filter(|_| self.anothers_mark(foreign).is_none())
    }
}
