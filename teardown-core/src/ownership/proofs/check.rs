//! The one rule for whether a proof still holds. The table is in the parent module.

use super::{EvidenceState, Proof, Proofs, Status};
use crate::{
    model::{Claim, Doubt, Listing, OwnerIx, Resource, ResourceIx},
    ownership::Inputs,
};

/// A proof that holds if all of `cited` is ours, unless it is in `doubt`.
pub(in crate::ownership) struct Check<'p> {
    pub(in crate::ownership) claim: &'p Claim,
    pub(in crate::ownership) owner: OwnerIx,
    pub(in crate::ownership) cited: Vec<ResourceIx>,
    pub(in crate::ownership) doubt: Option<Doubt>,
}

impl Check<'_> {
    /// Adds a doubt. A doubt about replaced evidence is never overwritten, since it is stored and the others are
    /// temporary.
    fn add_doubt(&mut self, doubt: Doubt) {
        if !matches!(self.doubt, Some(Doubt::EvidenceReplaced(_))) {
            self.doubt = Some(doubt);
        }
    }
}

impl Proofs {
    /// `None` if this resource has no proof, or if its proof is void or withdrawn.
    pub(in crate::ownership) fn check(
        &self,
        resource: &Resource,
        is_kept: bool,
        listing: &Listing,
        inputs: &Inputs<'_>,
    ) -> Option<Check<'_>> {
        let proof = self.by_key.get(&resource.key)?;
        let was_rescued = proof.status == Status::Kept && proof.is_loaded && !is_kept;
        if !proof.resource.is_same_as(resource) || was_rescued {
            return None;
        }
        let mut check = Check {
            claim: proof.claim(),
            owner: proof.owner,
            cited: Vec::new(),
            doubt: self.doubt_of_resource(proof, resource),
        };
        let is_cited = resource.claims.iter().any(|it| it.repeats(check.claim));
        let all_stands = self.check_evidence(proof, is_cited, listing, inputs, &mut check)?;

        // A kept resource is detached from its evidence in order to protect it, so the detach does not withdraw its
        // proof. A claim that holds only while listed ends with its evidence, unless the evidence has begun to take the
        // resource along.
        let has_passed = check.claim.holds_only_while_listed() && !resource.draining;
        let is_withdrawn = !is_cited && !is_kept && (all_stands || has_passed);
        let mut cites_a_stranger = false;
        for key in resource.cited_since(&proof.resource) {
            match listing.find(key) {
                Some(ix) => check.cited.push(ix),
                None => cites_a_stranger |= inputs.known.past.deleted(key).is_none(),
            }
        }
        if is_withdrawn || cites_a_stranger {
            if listing.gaps.is_empty() {
                return None;
            }
            check.add_doubt(Doubt::ListingIncomplete);
        }
        Some(check)
    }

    fn doubt_of_resource(&self, proof: &Proof, now: &Resource) -> Option<Doubt> {
        let then = &proof.resource;
        let is_identified = then.incarnation.is_some() && now.incarnation.is_some();
        if proof.status == Status::Unconfirmed {
            Some(Doubt::Earlier)
        } else if self.unobservable.contains(&now.key) {
            Some(Doubt::Unobservable)
        } else if !is_identified && (&then.name, &then.tags) != (&now.name, &now.tags) {
            Some(Doubt::Changed)
        } else {
            None
        }
    }

    /// Adds the listed evidence to `check`, and says whether all of it stands. `None` if any is known not to be ours.
    fn check_evidence(
        &self,
        proof: &Proof,
        is_cited: bool,
        listing: &Listing,
        inputs: &Inputs<'_>,
        check: &mut Check<'_>,
    ) -> Option<bool> {
        let mut all_stands = true;
        for evidence in proof.evidence.iter().map(|&it| &self.evidence[it as usize]) {
            let key = &evidence.version.key;
            // Without an incarnation, a listed resource that has the key of deleted evidence counts as a namesake.
            let may_be_listed =
                evidence.state == EvidenceState::Exists || evidence.version.has_incarnation();
            let listed = listing.find(key);
            if let Some(ix) = listed
                && may_be_listed
                && evidence.version.matches(&listing.resources[ix])
            {
                check.cited.push(ix);
                all_stands &=
                    !listing.resources[ix].draining && evidence.state != EvidenceState::Gone;
                continue;
            }
            all_stands = false;
            match (listed, evidence.state) {
                (_, EvidenceState::Disowned) => return None,
                (Some(_), _) | (None, EvidenceState::Replaced) => {
                    check.cited.extend(listed.filter(|_| is_cited));
                    check.add_doubt(Doubt::EvidenceReplaced(key.clone()));
                }
                // The kind is skipped, so the evidence or its namesake would be kept, and a kept resource is not
                // evidence.
                (None, EvidenceState::Exists) if inputs.rules.skips(key.kind()) => return None,
                (None, EvidenceState::Gone) if inputs.rules.skips(key.kind()) => {
                    check.add_doubt(Doubt::EvidenceSkipped(key.clone()))
                }
                (None, EvidenceState::Gone) => {}
                (None, EvidenceState::Exists) => {
                    check.add_doubt(Doubt::EvidenceUnlisted(key.clone()))
                }
            }
        }
        Some(all_stands)
    }
}
