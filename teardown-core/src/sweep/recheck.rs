//! Judges a sweep's owners again on each later listing, since a name can be reused or a keep mark added meanwhile.

use jiff::Timestamp;

use super::{Sweep, owners::parse_expiry};
use crate::{
    model::{Error, ErrorKind, Key, Kinds, Listing, Options, OwnerIx, Resource, Verdict, Version},
    ownership::{Decision, Entry, Forbidden, Restriction, Rules},
    report::SweepReport,
    run::SavedPlanLimit,
    util::{FastMap, FastSet},
};

#[derive(Debug)]
pub(super) struct OwnerRecheck {
    sweep: Sweep,
    saved: Option<SavedPlanLimit>,
    /// The first listing, on which the owners were judged.
    judged: Option<FastMap<Key, Judged>>,
    /// The owners of what has no mark of its own.
    derived: FastMap<Key, (Version, OwnerIx)>,
    /// Why nothing more of an owner's may be deleted.
    withdrawn: FastMap<OwnerIx, Error>,
}

#[derive(Debug)]
struct Judged {
    version: Version,
    had_an_expiry: bool,
}

impl OwnerRecheck {
    pub(super) fn new(sweep: Sweep, options: &Options) -> Self {
        let limit = |list: &SweepReport| {
            let due = list.owners.iter().filter(|it| it.due);
            SavedPlanLimit::new(
                due.flat_map(|it| &it.planned),
                &list.searched.provider,
                options,
            )
        };
        Self {
            saved: sweep.saved.as_deref().map(limit),
            sweep,
            judged: None,
            derived: FastMap::default(),
            withdrawn: FastMap::default(),
        }
    }

    fn derived_owner(&self, resource: &Resource) -> Option<OwnerIx> {
        let (version, owner) = self.derived.get(&resource.key)?;
        version.matches(resource).then_some(*owner)
    }

    /// What one resource says against its owner being due. `earlier` is how the first listing had it.
    fn objection(
        &self,
        resource: &Resource,
        earlier: Option<&Judged>,
        rules: &Rules,
        kinds: &Kinds,
    ) -> Option<String> {
        let key = &resource.key;
        if let Some(reason) = rules.keep_mark(resource) {
            return Some(format!("{key} is kept: {reason}"));
        }
        let mut expiries = resource
            .tags
            .iter()
            .filter(|(tag, _)| self.sweep.is_expiry_tag(tag));
        if let Some((tag, value)) =
            expiries.find(|(_, value)| parse_expiry(value).is_none_or(|end| end > Timestamp::now()))
        {
            return Some(format!("{key} has {tag}={value}"));
        }
        match earlier {
            None => kinds
                .get(key.kind())
                .foundation
                .then(|| format!("{key} is new")),
            Some(earlier) => {
                let has_lost_it = earlier.had_an_expiry
                    && !resource.draining
                    && !self.sweep.has_an_expiry(resource);
                has_lost_it.then(|| format!("{key} has lost its expiry tag"))
            }
        }
    }
}

impl Restriction for OwnerRecheck {
    fn review(&mut self, listing: &Listing, rules: &Rules, kinds: &Kinds) {
        let Some(judged) = &self.judged else {
            let judge = |it: &Resource| Judged {
                version: Version::of(it),
                had_an_expiry: self.sweep.has_an_expiry(it),
            };
            self.judged = Some(
                listing
                    .resources
                    .iter()
                    .map(|it| (it.key.clone(), judge(it)))
                    .collect(),
            );
            return;
        };
        let mut unfinished = FastSet::default();
        let mut newcomers = FastMap::default();
        let mut causes = FastMap::default();
        for resource in listing
            .resources
            .iter()
            .filter(|it| rules.shared_marks(&it.tags).next().is_none())
        {
            let ownership = rules.ownership(resource);
            let Some(owner) = ownership.owner.or_else(|| self.derived_owner(resource)) else {
                continue;
            };
            let earlier = judged
                .get(&resource.key)
                .filter(|it| it.version.matches(resource));
            if ownership.is_ours() && earlier.is_some() {
                unfinished.insert(owner);
            } else if ownership.owner.is_some() && earlier.is_none() {
                newcomers.entry(owner).or_insert(&resource.key);
            }
            if let Some(cause) = self.objection(resource, earlier, rules, kinds) {
                for owner in rules.claimants(&resource.tags).into_iter().chain([owner]) {
                    causes.insert(owner, cause.clone());
                }
            }
        }
        // A newcomer that is listed beside the old cluster is its controllers' work. Alone, it may be another cluster.
        for (owner, key) in newcomers
            .into_iter()
            .filter(|(owner, _)| !unfinished.contains(owner))
        {
            causes
                .entry(owner)
                .or_insert_with(|| format!("{key} appeared after all the rest had gone"));
        }
        for (owner, cause) in causes {
            let error = Error::new(
                ErrorKind::Protected,
                format!("its owner may no longer be due: {cause}"),
            );
            self.withdrawn
                .entry(owner)
                .or_insert(error.with_hint("The next sweep judges it afresh."));
        }
    }

    fn take_note(&mut self, decision: &Decision) {
        for entry in decision.entries.iter().filter(|it| it.is(Verdict::Derived)) {
            if let Some(owner) = entry.ownership.owner {
                self.derived.insert(
                    entry.resource.key.clone(),
                    (Version::of(&entry.resource), owner),
                );
            }
        }
    }

    fn forbids(&self, entry: &Entry, rules: &Rules) -> Option<Forbidden<'_>> {
        self.withdrawal(entry, rules)
            .or_else(|| self.saved.as_ref()?.forbids(entry, rules))
    }
}

impl OwnerRecheck {
    /// What several owners have or share stays while any of them does.
    fn withdrawal(&self, entry: &Entry, rules: &Rules) -> Option<Forbidden<'_>> {
        if self.withdrawn.is_empty() {
            return None;
        }
        let mut owners = entry
            .ownership
            .owner
            .into_iter()
            .chain(rules.claimants(&entry.resource.tags));
        let error = owners.find_map(|owner| self.withdrawn.get(&owner))?;
        Some(Forbidden {
            error,
            keeps_its_needs: true,
        })
    }
}
