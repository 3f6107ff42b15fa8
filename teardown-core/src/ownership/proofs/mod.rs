//! The proofs that resources are derived, from this run and from earlier ones. No other module remembers them.
//!
//! A proof is about one version of a resource, and one version of each piece of its evidence.
//! [`Proofs::check`] is the only rule for whether it still holds:
//!
//! | The evidence is | The provider still cites it | It no longer does |
//! |---|---|---|
//! | listed and ours | holds | withdrawn |
//! | listed and not ours | void | void |
//! | replaced by a namesake | the fresh claim decides | unconfirmed |
//! | unlisted, and seen to be gone | holds | holds, unless it was only while listed and the resource is not going |
//! | unlisted, and not seen to be gone | unconfirmed | unconfirmed |
//!
//! Whatever else the resource has begun to cite must be ours too, or the proof is void.

mod check;
mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use thin_vec::ThinVec;

pub(super) use check::Check;

use super::{Decision, Entry, Ground, Rules};
use crate::{
    model::{Claim, Doubt, Key, Listing, OwnerIx, ProofLine, Resource, Verdict, Version},
    util::{FastMap, FastSet},
};

#[derive(Debug)]
struct Proof {
    /// The resource as it was listed when it was proven.
    resource: Arc<Resource>,
    /// The position of the claim that held.
    claim: u32,
    owner: OwnerIx,
    /// Positions in [`Proofs::evidence`].
    evidence: Box<[u32]>,
    status: Status,
    /// Whether an earlier run made this proof.
    is_loaded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Derived,
    /// The resource was kept. In a later run the proof says whose it is, and never allows a delete.
    Kept,
    /// Its evidence has been replaced, or was in doubt. Only a fresh claim ends that doubt.
    Unconfirmed,
    /// This run deleted the resource. The proof lasts until a later reading confirms that.
    Deleted,
}

#[derive(Debug)]
struct Evidence {
    version: Version,
    state: EvidenceState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum EvidenceState {
    /// The evidence exists, as far as is known.
    Exists,
    Gone,
    /// It is unlisted, and an observation showed a namesake.
    Replaced,
    /// It is unlisted, and an observation showed that it is no longer ours.
    Disowned,
}

/// Evidence that may still exist, with what it takes to observe it.
#[derive(Debug)]
struct Standing {
    position: u32,
    resource: Arc<Resource>,
    /// The owners whose files have it.
    filed_under: ThinVec<OwnerIx>,
}

/// A resource that a proof names, and that a listing omits.
pub(crate) enum Unlisted {
    Derived(Arc<Resource>),
    Evidence(Arc<Resource>),
}

#[derive(Debug, Default)]
pub(crate) struct Proofs {
    by_key: FastMap<Key, Proof>,
    evidence: Vec<Evidence>,
    standing: FastMap<Key, Standing>,
    unobservable: FastSet<Key>,
    /// The lines that have yet to be stored, or `None` if proofs are not being stored.
    unstored: Option<Vec<(OwnerIx, ProofLine)>>,
    notes: Vec<String>,
}

impl Proof {
    fn claim(&self) -> &Claim {
        &self.resource.claims[self.claim as usize]
    }
}

fn add_evidence(all: &mut Vec<Evidence>, resource: &Resource, state: EvidenceState) -> u32 {
    all.push(Evidence {
        version: Version::of(resource),
        state,
    });
    all.len() as u32 - 1
}

impl Proofs {
    /// What has to be observed before `listing` is judged.
    pub(crate) fn unlisted<'a>(
        &'a self,
        listing: &'a Listing,
        rules: &'a Rules,
    ) -> impl Iterator<Item = Unlisted> {
        let is_unlisted =
            |it: &&Arc<Resource>| listing.find(&it.key).is_none() && !rules.skips(it.key.kind());
        let derived = self.by_key.values().map(|proof| &proof.resource);
        let evidence = self.standing.values().map(|standing| &standing.resource);
        let derived = derived.filter(is_unlisted).cloned().map(Unlisted::Derived);
        derived.chain(
            evidence
                .filter(is_unlisted)
                .cloned()
                .map(Unlisted::Evidence),
        )
    }

    /// The evidence that is known to be gone. A listing that still shows it is stale, or shows a namesake.
    pub(crate) fn gone_evidence(&self) -> impl Iterator<Item = &Key> {
        let cited = self
            .by_key
            .values()
            .flat_map(|proof| &proof.evidence)
            .map(|&it| &self.evidence[it as usize]);
        cited
            .filter(|it| it.state == EvidenceState::Gone)
            .map(|it| &it.version.key)
    }

    /// Updates the proofs from a decision: adds those that its claims prove, and forgets those that it refutes.
    pub(crate) fn record(&mut self, decision: &Decision, rules: &Rules) {
        let has_earlier = !self.by_key.is_empty();
        if !has_earlier {
            self.by_key
                .reserve(decision.citations.chunk_by(|a, b| a.0 == b.0).count());
        }
        for entry in &decision.entries {
            match (&entry.ground, entry.claim()) {
                (&Ground::Claim(position), Some(claim)) if !claim.evidence().is_empty() => {
                    self.prove(entry, position, decision);
                }
                // A doubt refutes nothing.
                (Ground::Doubt(_), _) => {}
                (Ground::Proof { .. }, _) => self.revive(&entry.resource.key),
                _ if has_earlier => self.refute(entry, decision, rules),
                _ => {}
            }
        }
        self.unobservable.clear();
        self.forget_uncited_evidence();
    }

    /// Stores the doubts that would leave no trace once the evidence has gone. A failed read is not one of them.
    pub(crate) fn keep_doubts(&mut self, decision: &Decision, is_weak: impl Fn(&Key) -> bool) {
        for entry in &decision.entries {
            let is_lasting = match decision.doubt_about(entry).map(|it| &**it) {
                Some(Doubt::EvidenceReplaced(_)) => true,
                Some(Doubt::EvidenceUnconfirmed(key)) if is_weak(key) => true,
                // A doubt records only one reason, and there may be another.
                Some(_) => self.by_key.get(&entry.resource.key).is_some_and(|proof| {
                    let mut cited = proof
                        .claim()
                        .evidence()
                        .iter()
                        .chain(entry.resource.cited());
                    cited.any(&is_weak)
                }),
                None => false,
            };
            if is_lasting {
                self.mark_unconfirmed(&entry.resource.key);
            }
        }
    }

    fn prove(&mut self, entry: &Entry, claim: u32, decision: &Decision) {
        let Some(owner) = entry.ownership.owner else {
            return;
        };
        let resource = &entry.resource;
        let cited = resource.claims[claim as usize].evidence();
        let earlier = self.by_key.remove(&resource.key);
        let listed = |key| decision.find(key).map(|ix| &decision.entries[ix].resource);
        let evidence = cited
            .iter()
            .map(|key| self.cite(key, listed(key), owner, earlier.as_ref()))
            .collect();
        let proof = Proof {
            resource: resource.clone(),
            claim,
            owner,
            evidence,
            status: if entry.is(Verdict::Kept) {
                Status::Kept
            } else {
                Status::Derived
            },
            is_loaded: false,
        };
        if earlier.is_none_or(|it| !it.is_stored_as(&proof)) {
            self.store(owner, || proof.line());
        }
        self.by_key.insert(resource.key.clone(), proof);
    }

    /// The position of this version of the evidence. If `listed` is `None`, the evidence is known to be gone.
    fn cite(
        &mut self,
        key: &Key,
        listed: Option<&Arc<Resource>>,
        owner: OwnerIx,
        earlier: Option<&Proof>,
    ) -> u32 {
        let Some(listed) = listed else {
            let mut known = earlier.iter().flat_map(|proof| &proof.evidence).copied();
            return known
                .find(|&it| self.is_gone_evidence(it, key))
                .unwrap_or_else(|| {
                    self.store(owner, || ProofLine::EvidenceGone(key.clone()));
                    add_evidence(
                        &mut self.evidence,
                        &Resource::new(key.clone()),
                        EvidenceState::Gone,
                    )
                });
        };
        if self
            .standing
            .get(key)
            .is_some_and(|it| !it.resource.is_same_as(listed))
        {
            self.end_evidence(key, EvidenceState::Replaced);
        }
        let standing = self
            .standing
            .entry(key.clone())
            .or_insert_with(|| Standing {
                position: add_evidence(&mut self.evidence, listed, EvidenceState::Exists),
                resource: listed.clone(),
                filed_under: ThinVec::new(),
            });
        standing.resource = listed.clone();
        let position = standing.position;
        if self.unstored.is_some() && !standing.filed_under.contains(&owner) {
            standing.filed_under.push(owner);
            self.store(owner, || ProofLine::Evidence(listed.clone()));
        }
        position
    }

    fn is_gone_evidence(&self, position: u32, key: &Key) -> bool {
        let evidence = &self.evidence[position as usize];
        evidence.version.key == *key && evidence.state == EvidenceState::Gone
    }

    fn end_evidence(&mut self, key: &Key, state: EvidenceState) {
        let Some(standing) = self.standing.remove(key) else {
            return;
        };
        self.evidence[standing.position as usize].state = state;
        for owner in standing
            .filed_under
            .into_iter()
            .filter(|_| state == EvidenceState::Gone)
        {
            self.store(owner, || ProofLine::EvidenceGone(key.clone()));
        }
    }

    /// Restores the proof of a resource that was recorded as deleted but still exists, because a later run needs it.
    fn revive(&mut self, key: &Key) {
        if let Some(proof) = self
            .by_key
            .get_mut(key)
            .filter(|it| it.status == Status::Deleted)
        {
            proof.status = Status::Derived;
            let (owner, line) = (proof.owner, proof.line());
            self.store(owner, || line);
        }
    }

    fn mark_unconfirmed(&mut self, key: &Key) {
        if let Some(proof) = self
            .by_key
            .get_mut(key)
            .filter(|it| it.status == Status::Derived)
        {
            proof.status = Status::Unconfirmed;
            let owner = proof.owner;
            self.store(owner, || ProofLine::Unconfirmed(key.clone()));
        }
    }

    /// Forgets a proof that did not hold. Otherwise it would count again, once its evidence has gone.
    fn refute(&mut self, entry: &Entry, decision: &Decision, rules: &Rules) {
        let key = &entry.resource.key;
        let Some(proof) = self.by_key.get(key) else {
            return;
        };
        let is_out_of_sight = |key: &Key| rules.skips(key.kind()) && decision.find(key).is_none();
        let is_unjudged = matches!(entry.ownership.verdict, None | Some(Verdict::Stray));
        let is_left = is_unjudged && proof.resource.is_same_as(&entry.resource);
        if is_left
            && let Some(evidence) = proof
                .claim()
                .evidence()
                .iter()
                .find(|key| is_out_of_sight(key))
        {
            self.note(format!(
                "{key} may be ours, but is left: the kind of its evidence, {evidence}, is skipped"
            ));
            return;
        }
        let protects = |key| {
            decision
                .find(key)
                .is_some_and(|ix| decision.entries[ix].ownership.protects())
        };
        if is_left
            && !decision.gaps.is_empty()
            && !entry
                .resource
                .cited()
                .chain(proof.claim().evidence())
                .any(protects)
        {
            // A gap may hide what made its evidence ours.
            return self.mark_unconfirmed(key);
        }
        if is_left && proof.is_loaded {
            self.note(format!(
                "{key} is left: the evidence from an earlier run no longer shows that it is ours"
            ));
        }
        self.forget(key);
    }

    fn forget(&mut self, key: &Key) {
        if let Some(proof) = self
            .by_key
            .remove(key)
            .filter(|it| it.status != Status::Deleted)
        {
            self.store(proof.owner, || ProofLine::Gone(key.clone()));
        }
    }

    fn forget_uncited_evidence(&mut self) {
        if self.by_key.is_empty() {
            self.by_key = FastMap::default();
            self.standing = FastMap::default();
            self.evidence = Vec::new();
        }
        let mut is_cited = vec![false; self.evidence.len()];
        for &position in self.by_key.values().flat_map(|proof| &proof.evidence) {
            is_cited[position as usize] = true;
        }
        self.standing.retain(|_, it| is_cited[it.position as usize]);
    }

    /// A pass has deleted a resource, or seen it go.
    pub(crate) fn went(&mut self, entry: &Entry, was_taken_along: bool) {
        if entry.ground == Ground::Itself {
            self.end_evidence(&entry.resource.key, EvidenceState::Gone);
        } else if was_taken_along {
            // A part that was taken along cannot come back without the resource that it belonged to.
            self.observed_gone(&entry.resource);
        } else {
            self.deleted(&entry.resource);
        }
    }

    pub(super) fn deleted(&mut self, resource: &Resource) {
        let key = &resource.key;
        self.end_evidence(key, EvidenceState::Gone);
        match self.by_key.get_mut(key) {
            // With its evidence gone, only its incarnation could show that it has been put back.
            Some(proof) if resource.incarnation.is_some() => {
                proof.status = Status::Deleted;
                let owner = proof.owner;
                self.store(owner, || ProofLine::Gone(key.clone()));
            }
            Some(_) => self.forget(key),
            None => {}
        }
    }

    /// After a listing, this version was observed to be gone.
    pub(crate) fn observed_gone(&mut self, resource: &Resource) {
        let key = &resource.key;
        if self
            .by_key
            .get(key)
            .is_some_and(|it| it.resource.is_same_as(resource))
        {
            self.forget(key);
        }
        if self
            .standing
            .get(key)
            .is_some_and(|it| it.resource.is_same_as(resource))
        {
            self.end_evidence(key, EvidenceState::Gone);
        }
    }

    /// Unlisted evidence was observed to exist.
    pub(crate) fn observed_evidence(&mut self, fresh: &Resource, rules: &Rules) {
        let Some(standing) = self.standing.get(&fresh.key) else {
            return;
        };
        if !standing.resource.is_same_as(fresh) {
            return self.end_evidence(&fresh.key, EvidenceState::Replaced);
        }
        let mut fresh = fresh.clone();
        fresh.complete_from(&standing.resource);
        let was_ours = rules.ownership(&standing.resource).is_ours();
        let now = rules.ownership(&fresh);
        if now.protects() || (was_ours && !now.is_ours()) {
            self.end_evidence(&fresh.key, EvidenceState::Disowned);
        }
    }

    /// Records that an unlisted resource which is not ours now has the key of evidence that was deleted.
    pub(crate) fn observed_in_place_of_gone_evidence(&mut self, key: &Key) {
        for evidence in &mut self.evidence {
            if evidence.state == EvidenceState::Gone && evidence.version.key == *key {
                evidence.state = EvidenceState::Replaced;
            }
        }
    }

    /// The provider can neither list nor observe this resource.
    pub(crate) fn cannot_observe(&mut self, key: &Key) {
        self.unobservable.insert(key.clone());
    }

    /// Whether only a proof could show a later run that this resource is ours.
    pub(crate) fn is_only_witness_for(&self, key: &Key, is_going: impl Fn(&Key) -> bool) -> bool {
        self.by_key.get(key).is_some_and(|proof| {
            let mut evidence = proof.evidence.iter().map(|&it| &self.evidence[it as usize]);
            !proof.claim().holds_only_while_listed()
                && evidence.any(|it| it.state != EvidenceState::Exists || is_going(&it.version.key))
        })
    }

    /// The owners that have a proof which a later run may need.
    pub(crate) fn owners(&self) -> FastSet<OwnerIx> {
        self.by_key.values().map(|proof| proof.owner).collect()
    }

    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
