//! Links an object to its carriers: the owners, claim or Service whose deletion would take it along.

use teardown_core::Resource;

use super::{Survey, selection::Ground, side_effects::SideEffects};
use crate::blockers::DELETE_CONTROLLED;

/// A depth limit, because owner references may form a cycle.
const DEEPEST_OWNER: usize = 8;

/// What to assume of an owner that the listing cannot show.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unseen {
    Gone,
    Alive,
}

impl Survey<'_> {
    /// Whether no listed owner of it will stay, so that the garbage collector may delete it.
    pub(super) fn is_garbage(&self, at: usize) -> bool {
        self.loses_its_owners(at, Unseen::Gone, DEEPEST_OWNER)
    }

    /// Whether it is terminating, or is known to be garbage.
    fn is_leaving(&self, at: usize) -> bool {
        self.object(at).is_terminating() || self.loses_its_owners(at, Unseen::Alive, DEEPEST_OWNER)
    }

    fn loses_its_owners(&self, at: usize, unseen: Unseen, depth: usize) -> bool {
        let object = self.object(at);
        if depth == 0 || object.owners.is_empty() {
            return false;
        }
        let goes = |owner: usize| {
            !self.object(owner).has_finalizer("orphan")
                && (self.selection.is_going(owner)
                    || self.loses_its_owners(owner, unseen, depth - 1))
        };
        match self.snapshot.seen_owners_of(object) {
            Some(owners) => owners.into_iter().all(goes),
            None => unseen == Unseen::Gone,
        }
    }

    /// Whether it is terminating or garbage, and the target gives no ground for that. The engine may still have a proof
    /// that it is ours, from when its own owner was listed.
    fn may_go_by_proof(&self, at: usize) -> bool {
        self.selection.ground(at).is_none()
            && (self.object(at).is_terminating() || self.is_garbage(at))
    }

    /// Its carriers, if all of them may go, and only a proof can show that of some.
    pub(super) fn carriers_by_proof(&self, at: usize) -> &[usize] {
        let is_content = matches!(
            self.selection.ground(at),
            Some(Ground::Content | Ground::Instance | Ground::Loose)
        );
        // A container's content goes whoever owns it.
        if is_content && self.selection.is_going(at) {
            return &[];
        }
        let carriers = self.selection.carriers(at);
        let (going, others): (Vec<usize>, Vec<usize>) = carriers
            .iter()
            .partition(|&&it| self.selection.is_going(it));
        if others.is_empty() || !others.iter().all(|&it| self.may_go_by_proof(it)) {
            return &[];
        }
        // A link may hold a carrier of the target, so a guess is not enough. `with_last_owners` links what is kept.
        let may_link_the_target = || {
            !self.selection.is_kept(at)
                && others.iter().all(|&it| self.is_leaving(it))
                && !going
                    .iter()
                    .any(|&it| self.object(it).would_adopt(self.object(at)))
        };
        if going.is_empty() || may_link_the_target() {
            carriers
        } else {
            &[]
        }
    }

    /// Makes what is not going hold its namespace and its CRD, where the engine may delete those by a proof.
    pub(super) fn with_containers_by_proof(&self, at: usize, resource: Resource) -> Resource {
        let object = self.object(at);
        if self.selection.is_going(at) || (object.is_furniture() && !self.selection.is_kept(at)) {
            return resource;
        }
        let containers = [
            self.snapshot.namespace_of(object),
            self.snapshot.definition_of(object),
        ];
        containers
            .into_iter()
            .flatten()
            .filter(|&it| self.selection.ground(it).is_none())
            .filter(|&it| !self.object(it).is_terminating() && self.is_leaving(it))
            .map(|it| self.key(it))
            .fold(resource, Resource::goes_with)
    }

    /// Detaching cannot save a kept object whose other owners are on their way out, so its owners that are ours have to
    /// stay until the others are gone.
    fn with_last_owners(&self, at: usize, resource: Resource) -> Resource {
        let (ours, others): (Vec<usize>, Vec<usize>) = self
            .selection
            .carriers(at)
            .iter()
            .partition(|&&carrier| self.selection.is_going(carrier));
        let goes = |&it: &usize| {
            self.object(it).is_terminating() || (self.may_go_by_proof(it) && self.is_leaving(it))
        };
        if !self.selection.is_kept(at) || !others.iter().all(goes) {
            return resource;
        }
        ours.into_iter().fold(resource, |resource, carrier| {
            resource.goes_with(self.key(carrier))
        })
    }

    pub(super) fn with_carriers(
        &self,
        at: usize,
        mut resource: Resource,
        effects: &SideEffects,
    ) -> Resource {
        let objects = &self.snapshot.objects;
        // An object that a kept object created stays with it. If deleted, it would only be created again.
        for &carrier in self.selection.carriers(at) {
            if self.selection.is_kept(carrier) || self.selection.ground(carrier).is_some() {
                resource = resource.needed_by(self.key(carrier));
            }
        }
        let by_proof = self.carriers_by_proof(at);
        let carriers = match by_proof {
            [] => self.selection.carried_by(at),
            _ => by_proof,
        };
        let Some(&first) = carriers.first() else {
            return self.with_last_owners(at, resource);
        };
        // With no owner reference to remove, or a reason to stay only as long as its owner, it cannot be detached.
        let is_bound = self
            .snapshot
            .service_of(&objects[at])
            .or(self.snapshot.installer_of(&objects[at]))
            .is_some()
            || effects.pinned.contains(&at);
        // If one of these carriers is someone else's, detaching a kept object from the rest does not save it.
        let is_bound = is_bound || (by_proof.len() > 1 && self.selection.is_kept(at));
        for &carrier in carriers {
            resource = resource.goes_with(self.key(carrier));
            let inseparable = is_bound || objects[carrier].would_adopt(&objects[at]);
            resource = if inseparable {
                resource
            } else {
                resource.detachable()
            };
            if objects[at].is_controlled_by(&objects[carrier]) {
                resource = resource.controlled_by(self.key(carrier), DELETE_CONTROLLED);
            }
            if objects[carrier].is_terminating()
                && objects[carrier].has_finalizer("foregroundDeletion")
            {
                resource = resource.goes_before(self.key(carrier));
            }
        }
        // A claim would make an object of the target a part of a carrier that may be someone else's.
        // A container gets no claim either, since its content has not been surveyed.
        let takes_no_claim = self.selection.ground(at).is_some() || objects[at].is_container();
        if !by_proof.is_empty() && takes_no_claim {
            return resource;
        }
        let relation = if objects[at].is_reclaimed() {
            "deleted, data and all, with"
        } else {
            "owned by"
        };
        let reason = format!(
            "{relation} {} {}",
            objects[first].key.kind(),
            objects[first].key.id()
        );
        resource.derived_from(carriers.iter().map(|&carrier| self.key(carrier)), reason)
    }
}
