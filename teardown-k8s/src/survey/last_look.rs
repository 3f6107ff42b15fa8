//! Confirms that named objects have gone, by listing only their kinds and the kinds that they were seen to take along.
//!
//! It can only answer "nothing is left". On any other sign the whole survey runs.

use std::collections::HashSet;

use teardown_core::{Key, Result};

use super::{
    selection::Selection,
    snapshot::{Extent, Snapshot, has_selector},
};
use crate::{api::kind, object::Object, provider::Job};

/// What a whole survey found the target to be.
pub(crate) struct Footprint {
    keys: HashSet<Key>,
    uids: HashSet<String>,
    kinds: HashSet<String>,
}

impl Footprint {
    /// `None` unless the target is plain named objects, all of which were seen whole and are to go.
    pub(super) fn of(job: Job<'_>, snapshot: &Snapshot, selection: &Selection) -> Option<Self> {
        let scope = job.scope;
        let is_only_named = job.namespaces().next().is_none()
            && scope.releases.is_empty()
            && scope.manifest.is_empty()
            && !has_selector(job);
        let is_whole = snapshot.failures.is_empty()
            && snapshot.outages.is_empty()
            && snapshot.unknown_kinds.is_empty();
        let selected = (0..snapshot.objects.len()).filter(|&at| selection.ground(at).is_some());
        let going: Vec<&Object> = selection.going().map(|at| &snapshot.objects[at]).collect();
        // An operator, a provisioner or the controller of a finalizer may leave objects of any kind behind.
        let is_plain = going
            .iter()
            .all(|it| !it.kind.is_custom() && !it.is(kind::CLAIM) && it.finalizers.is_empty());
        if !is_only_named
            || !is_whole
            || !is_plain
            || snapshot.is_cluster_wide
            || selected.count() > going.len()
        {
            return None;
        }
        let keys: HashSet<Key> = going
            .iter()
            .map(|it| &it.key)
            .chain(snapshot.named.keys())
            .cloned()
            .collect();
        // A remedy may have left an exemption on a webhook.
        let kinds = keys
            .iter()
            .map(Key::kind)
            .chain([kind::MUTATING_WEBHOOKS, kind::VALIDATING_WEBHOOKS]);
        Some(Self {
            kinds: kinds.map(String::from).collect(),
            uids: going.iter().map(|it| it.uid.clone()).collect(),
            keys,
        })
    }

    pub(super) async fn has_gone(&self, job: Job<'_>) -> Result<bool> {
        if !self.keys.iter().any(|key| job.memory.has_deleted(key)) {
            return Ok(false);
        }
        // An object that was ours only by a proof is not in the footprint, and may have left dependents of any kind.
        if job.memory.was_going_besides(&self.uids) {
            return Ok(false);
        }
        let snapshot = Snapshot::take(job, Extent::Kinds(&self.kinds)).await?;
        let is_a_sign = |object: &Object| {
            self.keys.contains(&object.key)
                || object
                    .owners
                    .iter()
                    .any(|owner| self.uids.contains(&owner.uid))
                || object.annotations.exemptions.is_some()
        };
        // A named object's kind may have come back since the footprint was taken, and so was not listed.
        let covers_all_names = snapshot.named.keys().all(|key| self.keys.contains(key));
        Ok(covers_all_names
            && snapshot.failures.is_empty()
            && snapshot.outages.is_empty()
            && !snapshot.objects.iter().any(is_a_sign)
            && Selection::new(job, &snapshot).going().next().is_none())
    }
}
