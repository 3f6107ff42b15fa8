//! Finds the objects that the target covers, and on what ground. The engine checks each ground again.

use std::collections::HashMap;

use teardown_core::{Key, Tags};

use super::snapshot::Snapshot;
use crate::{api::kind, listed::Standing, object::Object, provider::Job};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ground {
    Named,
    Labelled,
    /// A manifest or a release lists it, or it is among all that is terminating.
    Listed,
    /// It is in a namespace of ours that is named or terminating, or is the furniture of any other.
    Content,
    /// Its CRD is ours, and is terminating.
    Instance,
    /// It is in a named namespace that is already gone, or is not to be deleted.
    Loose,
    /// It goes with its owners, its claim or its Service.
    Dependent,
    /// It appeared while this run deleted its owners, and a finalizer may keep the garbage collector from removing it.
    Late,
}

pub(super) struct Selection {
    grounds: Vec<Option<Ground>>,
    kept: Vec<bool>,
    /// Whether its labels may count.
    in_reach: Vec<bool>,
    /// What each object goes with, once all of that is gone.
    carriers: Vec<Vec<usize>>,
}

impl Selection {
    pub(super) fn new(job: Job<'_>, snapshot: &Snapshot) -> Self {
        let (objects, scope, cx) = (&snapshot.objects, job.scope, job.server.cx);
        let eligible: Vec<_> = objects
            .iter()
            .map(|it| !scope.only_terminating || has_begun(snapshot, it))
            .collect();
        let in_reach = objects.iter().zip(&eligible).map(|(object, &eligible)| {
            eligible
                && scope
                    .in_namespace
                    .as_ref()
                    .is_none_or(|name| name == object.key.scope())
        });
        let mut selection = Self {
            grounds: vec![None; objects.len()],
            kept: objects.iter().map(|object| job.keeps(object)).collect(),
            in_reach: in_reach.collect(),
            carriers: objects
                .iter()
                .map(|object| carriers(snapshot, object))
                .collect(),
        };
        for (at, object) in objects.iter().enumerate().filter(|&(at, _)| eligible[at]) {
            if snapshot.named.contains_key(&object.key) {
                selection.grounds[at] = Some(Ground::Named);
            } else if selection.in_reach[at] && cx.selects(&Tags::from(object.labels.clone())) {
                selection.grounds[at] = Some(Ground::Labelled);
            } else if matches!(job.standing(object), Some(Standing::Ours(_))) {
                selection.grounds[at] = Some(Ground::Listed);
            }
        }
        // What is carried may be a namespace, whose content may carry more.
        loop {
            for (at, object) in objects.iter().enumerate().filter(|&(at, _)| eligible[at]) {
                selection.grounds[at] = selection.grounds[at]
                    .or_else(|| selection.by_namespace(job, snapshot, object))
                    .or_else(|| selection.by_definition(snapshot, object))
                    .or_else(|| is_late(job, snapshot, object).then_some(Ground::Late));
            }
            if !selection.follow_carriers(job, objects) {
                return selection;
            }
        }
    }

    fn by_definition(&self, snapshot: &Snapshot, object: &Object) -> Option<Ground> {
        let definition = snapshot.definition_of(object)?;
        (self.is_going(definition) && snapshot.objects[definition].is_terminating())
            .then_some(Ground::Instance)
    }

    fn by_namespace(&self, job: Job<'_>, snapshot: &Snapshot, object: &Object) -> Option<Ground> {
        if let Some(volume) = object
            .details
            .volume
            .as_ref()
            .filter(|volume| volume.released && object.is_reclaimed())
        {
            let name = volume.claim.scope();
            let Some(namespace) = snapshot.find(&kind::namespace_key(name)) else {
                return (job.has_namespace(name) && snapshot.lacks_namespace(name))
                    .then_some(Ground::Loose);
            };
            return (self.is_going(namespace) && self.grounds[namespace] == Some(Ground::Named))
                .then_some(Ground::Content);
        }
        let name = object.key.scope();
        match snapshot.namespace_of(object) {
            Some(namespace) if self.kept[namespace] => None,
            Some(namespace) if self.grounds[namespace] == Some(Ground::Named) => {
                Some(Ground::Content)
            }
            Some(namespace) if self.is_going(namespace) => {
                let is_doomed = snapshot.objects[namespace].is_terminating();
                (is_doomed || object.is_furniture()).then_some(Ground::Content)
            }
            Some(_) => job.has_namespace(name).then_some(Ground::Loose),
            None => {
                (job.has_namespace(name) && snapshot.lacks_namespace(name)).then_some(Ground::Loose)
            }
        }
    }

    /// Returns whether it came upon a namespace or a CRD.
    fn follow_carriers(&mut self, job: Job<'_>, objects: &[Object]) -> bool {
        let mut has_container = false;
        let mut carried: HashMap<usize, Vec<usize>> = HashMap::new();
        for (at, carriers) in self.carriers.iter().enumerate() {
            carriers
                .iter()
                .for_each(|&carrier| carried.entry(carrier).or_default().push(at));
        }
        let mut unexplored: Vec<_> = self.going().collect();
        while let Some(carrier) = unexplored.pop() {
            for at in carried.remove(&carrier).unwrap_or_default() {
                if self.grounds[at].is_none() && !self.carried_by(at).is_empty() {
                    self.grounds[at] = Some(Ground::Dependent);
                    if !self.kept[at] {
                        unexplored.push(at);
                        job.memory.note_carriers(&objects[at]);
                        has_container |= objects[at].is_container();
                    }
                }
            }
        }
        has_container
    }

    pub(super) fn ground(&self, at: usize) -> Option<Ground> {
        self.grounds[at]
    }

    pub(super) fn is_kept(&self, at: usize) -> bool {
        self.kept[at]
    }

    pub(super) fn is_going(&self, at: usize) -> bool {
        self.grounds[at].is_some() && !self.kept[at]
    }

    pub(super) fn is_in_reach(&self, at: usize) -> bool {
        self.in_reach[at]
    }

    pub(super) fn going(&self) -> impl Iterator<Item = usize> {
        (0..self.grounds.len()).filter(|&at| self.is_going(at))
    }

    pub(super) fn carriers(&self, at: usize) -> &[usize] {
        &self.carriers[at]
    }

    /// Its carriers, if all of them are going.
    pub(super) fn carried_by(&self, at: usize) -> &[usize] {
        let carriers = self.carriers(at);
        if carriers.iter().all(|&carrier| self.is_going(carrier)) {
            carriers
        } else {
            &[]
        }
    }

    /// Whether something is going that could have dependents or instances anywhere.
    pub(super) fn reaches_other_namespaces(&self, snapshot: &Snapshot) -> bool {
        let mut going = self.going().map(|at| &snapshot.objects[at]);
        going.any(has_dependents_anywhere)
    }
}

fn has_dependents_anywhere(object: &Object) -> bool {
    !object.kind.namespaced && !object.is(kind::NAMESPACE) && !object.is(kind::VOLUME)
}

/// Whether something that could have dependents anywhere has outlived its owners. The engine may have a proof that it
/// is ours.
pub(super) fn has_stranded_cluster_object(snapshot: &Snapshot) -> bool {
    snapshot.objects.iter().any(|object| {
        has_dependents_anywhere(object)
            && object.is_terminating()
            && !object.owners.is_empty()
            && snapshot.owners_of(object).is_empty()
    })
}

/// Whether its owners were due to go, and are no longer listed. The engine checks that each one was ours.
fn is_late(job: Job<'_>, snapshot: &Snapshot, object: &Object) -> bool {
    let may_own = |owner: &Key| ["", object.key.scope()].contains(&owner.scope());
    !object.finalizers.is_empty()
        && !object.owners.is_empty()
        && !object.is_container()
        && !job.memory.was_carried(object)
        && object.owners.iter().all(|it| !snapshot.has_uid(&it.uid))
        && job
            .memory
            .going_owners(object)
            .is_some_and(|owners| owners.iter().all(may_own))
}

fn has_begun(snapshot: &Snapshot, object: &Object) -> bool {
    let containers = [
        snapshot.namespace_of(object),
        snapshot.definition_of(object),
    ];
    object.is_terminating()
        || containers
            .into_iter()
            .flatten()
            .any(|at| snapshot.objects[at].is_terminating())
        || (object.kind.namespaced && snapshot.lacks_namespace(object.key.scope()))
}

fn carriers(snapshot: &Snapshot, object: &Object) -> Vec<usize> {
    if let Some(carrier) = snapshot
        .claim_of(object)
        .filter(|_| object.is_reclaimed())
        .or(snapshot.service_of(object))
        .or(snapshot.installer_of(object))
    {
        return vec![carrier];
    }
    let owners = snapshot.owners_of(object);
    // Such an owner is being deleted in a way that spares its dependents.
    if owners
        .iter()
        .any(|&owner| snapshot.objects[owner].has_finalizer("orphan"))
    {
        Vec::new()
    } else {
        owners
    }
}
