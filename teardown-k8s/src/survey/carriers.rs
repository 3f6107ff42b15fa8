//! Links an object to its carriers: the owners, claim or Service whose deletion would take it along.

use teardown_core::Resource;

use super::{Survey, selection::Ground, side_effects::SideEffects};
use crate::blockers::DELETE_CONTROLLED;

/// A depth limit, because owner references may form a cycle.
const DEEPEST_OWNER: usize = 8;

impl Survey<'_> {
    /// Whether all its owners are gone or will go, so that the garbage collector would delete it.
    pub(super) fn is_garbage(&self, at: usize) -> bool {
        self.is_garbage_within(at, DEEPEST_OWNER)
    }

    fn is_garbage_within(&self, at: usize, depth: usize) -> bool {
        let objects = &self.snapshot.objects;
        let goes = |owner: usize| {
            !objects[owner].has_finalizer("orphan")
                && (self.selection.is_going(owner) || self.is_garbage_within(owner, depth - 1))
        };
        depth > 0
            && !objects[at].owners.is_empty()
            && self.snapshot.owners_of(&objects[at]).into_iter().all(goes)
    }

    /// Whether it is terminating or garbage, and the target gives no ground for that. The engine may still have a proof
    /// that it is ours, from when its own owner was listed.
    fn may_go_by_proof(&self, at: usize) -> bool {
        self.selection.ground(at).is_none()
            && (self.object(at).is_terminating() || self.is_garbage(at))
    }

    /// Its carriers, if each of them may go by a proof. A container's content goes whoever owns it, so it has none.
    pub(super) fn carriers_by_proof(&self, at: usize) -> &[usize] {
        let is_content = matches!(
            self.selection.ground(at),
            Some(Ground::Content | Ground::Instance | Ground::Loose)
        );
        let carriers = self.selection.carriers(at);
        if is_content && self.selection.is_going(at) {
            return &[];
        }
        match carriers.iter().all(|&it| self.may_go_by_proof(it)) {
            true => carriers,
            false => &[],
        }
    }

    /// Detaching cannot save a kept object whose other owners are on their way out, so its owners that are ours have to
    /// stay until the others are gone.
    fn with_last_owners(&self, at: usize, resource: Resource) -> Resource {
        let (ours, others): (Vec<usize>, Vec<usize>) = self
            .selection
            .carriers(at)
            .iter()
            .partition(|&&carrier| self.selection.is_going(carrier));
        let is_leaving =
            |&other: &usize| self.object(other).is_terminating() || self.may_go_by_proof(other);
        if !self.selection.is_kept(at) || !others.iter().all(is_leaving) {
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
        // If one of these carriers is someone else's, detaching the object from the rest does not save it.
        let is_bound = is_bound || by_proof.len() > 1;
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
        if !by_proof.is_empty() && self.selection.ground(at).is_some() {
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
