//! Judges a sweep's owners again on each later listing, since a name can be reused or a keep mark added meanwhile.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{Sweep, census::parse_expiry};
use crate::{Error, ErrorKind, Key, Resource, Timestamp, calls::Door, ownership::OwnerIndex};

#[derive(Debug)]
pub(in crate::run) struct Watch {
    sweep: Sweep,
    /// The first listing, on which the owners were judged.
    judged: Option<HashMap<Key, Option<String>>>,
    withdrawn: HashMap<OwnerIndex, Error>,
}

impl Watch {
    pub(super) fn new(sweep: Sweep) -> Self {
        Self {
            sweep,
            judged: None,
            withdrawn: HashMap::new(),
        }
    }

    /// Why nothing more of this owner's may be deleted.
    pub(in crate::run) fn objection(&self, owner: OwnerIndex) -> Option<&Error> {
        self.withdrawn.get(&owner)
    }

    pub(in crate::run) fn review(&mut self, door: &Door, listed: &[Arc<Resource>]) {
        let own = listed
            .iter()
            .filter(|it| door.rules.shared_marks(&it.tags).next().is_none());
        let own = own.filter_map(|it| Some((door.rules.standing(it).owner?, &**it)));
        let Some(judged) = &self.judged else {
            return self.judged = Some(
                listed
                    .iter()
                    .map(|it| (it.key.clone(), it.incarnation.clone()))
                    .collect(),
            );
        };
        let (mut unfinished, mut newcomers, mut causes) =
            (HashSet::new(), HashMap::new(), HashMap::new());
        for (owner, resource) in own {
            let is_new = judged.get(&resource.key) != Some(&resource.incarnation);
            if is_new {
                newcomers.entry(owner).or_insert(&resource.key);
            } else {
                unfinished.insert(owner);
            }
            causes.extend(
                self.cause(door, resource, is_new)
                    .map(|cause| (owner, cause)),
            );
        }
        // While the old cluster stands, what is new is its controllers' work. After that, it is another cluster.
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

    fn cause(&self, door: &Door, resource: &Resource, is_new: bool) -> Option<String> {
        let mut expiries = resource
            .tags
            .iter()
            .filter(|(key, _)| self.sweep.is_expiry_tag(key));
        let lasting = expiries
            .find(|(_, value)| parse_expiry(value).is_none_or(|end| end > Timestamp::now()));
        let is_new_foundation = is_new && door.provider.kind(resource.key.kind()).foundation;
        let cause = (door
            .rules
            .keep_mark(resource)
            .map(|reason| format!("is kept: {reason}")))
        .or(lasting.map(|(key, value)| format!("has {key}={value}")))
        .or(is_new_foundation.then(|| "is new".into()))?;
        Some(format!("{} {cause}", resource.key))
    }
}
