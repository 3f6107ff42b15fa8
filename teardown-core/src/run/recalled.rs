//! What earlier runs proved to be derived. A proof holds only for the very same resource, and only
//! if its evidence is still ours or is seen to be gone.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::survey::{View, observe_all};
use crate::{
    ErrorKind, Gap, Key, Observation, Resource,
    calls::Door,
    model::Claim,
    ownership::{OwnerIndex, lapses_if_unmade},
    state::Proofs,
};

#[derive(Debug, Default)]
pub(super) struct Recalled {
    derived: HashMap<Key, (Arc<Resource>, OwnerIndex)>,
    /// Until it is seen to be gone.
    evidence: HashMap<Key, Arc<Resource>>,
    /// What the last listing omits, though it may exist.
    unlisted: HashSet<Key>,
    notes: Vec<String>,
}

impl Recalled {
    pub(super) fn add(&mut self, door: &Door, owner: OwnerIndex, mut proofs: Proofs) {
        if let Some(recorder) = door.events.recorder() {
            recorder.resume(owner, &proofs);
        }
        self.evidence.extend(
            proofs
                .derived
                .values()
                .flat_map(|it| cited(it))
                .filter_map(|key| proofs.evidence.remove_entry(key)),
        );
        self.derived.extend(
            proofs
                .derived
                .into_iter()
                .map(|(key, resource)| (key, (resource, owner))),
        );
    }

    pub(super) fn proof(&self, resource: &Resource) -> Option<(&Resource, OwnerIndex)> {
        let (was, owner) = self.derived.get(&resource.key)?;
        (is_unchanged(was, resource) && !cited(was).any(|key| self.unlisted.contains(key)))
            .then_some((was, *owner))
    }

    /// Whether no proof waits for evidence that could not be judged.
    pub(super) fn is_settled(&self) -> bool {
        self.unlisted.is_empty()
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let in_doubt = self.derived.values().filter_map(|(was, _)| {
            let evidence = cited(was).find(|&key| self.unlisted.contains(key))?;
            Some(format!(
                "{} may be ours, but is left: its evidence, {evidence}, is neither ours nor gone",
                was.key
            ))
        });
        self.notes.iter().cloned().chain(in_doubt)
    }

    /// Asks about whatever the listing omits, and adds the derived resources that still exist.
    pub(super) async fn complete(
        &mut self,
        door: &Arc<Door>,
        view: &mut View,
        gaps: &mut Vec<Gap>,
    ) {
        let evidence = self
            .evidence
            .values()
            .filter(|it| !self.derived.contains_key(&it.key));
        let known = self
            .derived
            .values()
            .map(|(resource, _)| resource)
            .chain(evidence);
        let omitted = known
            .filter(|it| view.get(&it.key).is_none() && !door.rules.skips(it.key.kind()))
            .cloned()
            .collect();
        self.unlisted.clear();
        for (was, seen) in observe_all(door, omitted).await {
            let (key, is_derived) = (was.key.clone(), self.derived.contains_key(&was.key));
            match seen {
                Ok(Observation::Gone) => self.forget(door, &key),
                Ok(Observation::Present(fresh)) if !fresh.is_same_as(&was) => {
                    self.forget(door, &key)
                }
                Ok(Observation::Present(mut fresh)) if is_derived => {
                    if is_unchanged(&was, &fresh) {
                        fresh.inherit_all_but_proof(&was);
                    }
                    view.add_if_absent(Arc::new(*fresh));
                }
                Ok(Observation::Deleting(_)) if is_derived => {
                    let mut going = Arc::unwrap_or_clone(was);
                    going.draining = true;
                    view.add_if_absent(Arc::new(going));
                }
                Ok(Observation::Deleting(_)) => {}
                Ok(_) => drop(self.unlisted.insert(key)),
                // Asking again will not help, and an old journal must not keep a run from ending clean.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::Unsupported | ErrorKind::NotFound | ErrorKind::Invalid
                    ) =>
                {
                    if self.derived.remove(&key).is_some() {
                        self.notes.push(format!(
                            "{key}, which an earlier run left, cannot be checked: {error}"
                        ));
                    }
                    self.unlisted.insert(key);
                }
                Err(error) => {
                    if gaps.iter().all(|gap| gap.kind != key.kind()) {
                        gaps.push(Gap::new(key.kind(), error).holding_only([key.kind()]));
                    }
                    self.unlisted.insert(key);
                }
            }
        }
        let is_skipped = |key: &&Key| view.get(key).is_none() && door.rules.skips(key.kind());
        self.unlisted
            .extend(self.evidence.keys().filter(is_skipped).cloned());
        let changed = self
            .derived
            .iter()
            .filter(|(key, (was, _))| view.get(key).is_some_and(|now| !is_unchanged(was, now)));
        for key in changed.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.forget(door, &key);
        }
        if gaps.is_empty() {
            self.forget_withdrawn(door, view);
        }
    }

    /// Otherwise such a proof would count again, once its evidence has gone.
    fn forget_withdrawn(&mut self, door: &Door, view: &View) {
        let is_withdrawn = |was: &Resource| {
            let mut proofs = was
                .claims
                .iter()
                .filter(|claim| matches!(claim, Claim::DerivedFrom { .. }));
            view.get(&was.key)
                .is_some_and(|now| cited(now).next().is_none())
                && proofs.all(|claim| lapses_if_unmade(claim, |key| view.get(key).map(|it| &**it)))
        };
        self.derived.retain(|_, (was, _)| !is_withdrawn(was));
        door.events
            .recorder()
            .iter()
            .for_each(|recorder| recorder.forget_where(is_withdrawn));
    }

    fn forget(&mut self, door: &Door, key: &Key) {
        self.evidence.remove(key);
        if let Some((_, recorder)) = self.derived.remove(key).zip(door.events.recorder()) {
            recorder.forget(key);
        }
    }
}

pub(super) fn cited(resource: &Resource) -> impl Iterator<Item = &Key> {
    resource.claims.iter().flat_map(|claim| match claim {
        Claim::DerivedFrom { evidence, .. } => &evidence[..],
        _ => &[],
    })
}

/// Much time may have passed, so without an incarnation all that is known of it must be the same.
fn is_unchanged(was: &Resource, now: &Resource) -> bool {
    was.incarnation == now.incarnation
        && (was.incarnation.is_some()
            || (was.created, &was.name, &was.tags) == (now.created, &now.name, &now.tags))
}
