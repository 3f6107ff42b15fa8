//! Phase 1: decides who owns each resource. Tags and names are judged first. Evidence is then followed from the
//! resources that they prove to be ours.

use std::{collections::VecDeque, sync::Arc};

use super::{
    Decision, Disposition, Entry, Ground, Inputs, Links, Managers, Ownership, proofs::Check,
};
use crate::{
    model::{Claim, Doubt, Key, Listing, OwnerIx, Resource, ResourceIx, Verdict},
    util::FastMap,
};

/// Claims are followed in this order, so that each resource rests on the firmest ground that it has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Lasting,
    WhileListed,
    Doubtful,
}

/// A claim that holds once all the listed resources that it cites prove to be ours.
struct OpenClaim<'a> {
    subject: ResourceIx,
    cited: Vec<ResourceIx>,
    unproven: usize,
    owner: Option<OwnerIx>,
    made: &'a Claim,
    ground: Ground,
    /// A doubt, if there is one, replaces `ground`.
    doubt: Option<Doubt>,
    strength: Strength,
}

impl OpenClaim<'_> {
    fn doubt(&mut self, evidence: &Key) {
        if self.strength != Strength::Doubtful {
            self.doubt = Some(Doubt::EvidenceUnconfirmed(evidence.clone()));
            self.strength = Strength::Doubtful;
        }
    }
}

struct Derivation<'a> {
    listing: &'a Listing,
    inputs: &'a Inputs<'a>,
    entries: Vec<Entry>,
    claims: Vec<OpenClaim<'a>>,
    /// For each resource that is not yet ours, the claims that cite it.
    waiting: FastMap<ResourceIx, Vec<usize>>,
    /// For each [`Strength`], the claims whose evidence is all ours. Shorter chains of evidence come first.
    ready: [VecDeque<usize>; 3],
    citations: Vec<(ResourceIx, ResourceIx)>,
    doubts: Vec<Arc<Doubt>>,
}

pub(super) fn judge(listing: Listing, inputs: &Inputs<'_>) -> Decision {
    let by_itself = |resource| judge_by_itself(resource, inputs);
    let mut derivation = Derivation {
        listing: &listing,
        inputs,
        entries: listing.resources.iter().map(by_itself).collect(),
        claims: Vec::with_capacity(listing.resources.iter().map(|it| it.claims.len()).sum()),
        waiting: FastMap::default(),
        ready: Default::default(),
        citations: Vec::new(),
        doubts: Vec::new(),
    };
    for ix in ResourceIx::all(listing.resources.len()) {
        derivation.open_claims_of(ix);
    }
    derivation.follow();
    let Derivation {
        mut entries,
        mut citations,
        doubts,
        ..
    } = derivation;
    citations.sort_unstable();
    for entry in &mut entries {
        recognise_our_own_delete(entry, inputs);
    }
    let managers = Managers::find(&listing, &entries, inputs);
    let links = Links::resolve(&listing, &managers);
    Decision {
        managers,
        entries,
        index: listing.index.into(),
        links,
        citations,
        mark_waits: Vec::new(),
        doubts,
        gaps: listing.gaps,
    }
}

fn judge_by_itself(resource: &Arc<Resource>, inputs: &Inputs<'_>) -> Entry {
    let mut ownership = inputs.rules.ownership(resource);
    if ownership.verdict.is_none() && inputs.known.past.released(resource) {
        ownership.overrule(Verdict::Foreign, "it was only shared with us");
    }
    Entry {
        resource: resource.clone(),
        ownership,
        ground: Ground::Itself,
        rests_on_a_passing_claim: false,
        disposition: Disposition::Ignore,
        held_by: None,
        is_blocker: false,
    }
}

/// A service may drop a resource's tags and links before the resource itself. The run still has to see it go.
fn recognise_our_own_delete(entry: &mut Entry, inputs: &Inputs<'_>) {
    if entry.ownership.verdict.is_none()
        && entry.resource.draining
        && let Some((verdict, owner)) = inputs.known.past.deleting(&entry.resource)
    {
        entry.ownership = Ownership::new(verdict, owner, "this run began to delete it");
        entry.ground = Ground::Deleting;
    }
}

impl<'a> Derivation<'a> {
    fn open_claims_of(&mut self, ix: ResourceIx) {
        let resource = &*self.listing.resources[ix];
        let entry = &self.entries[ix];
        if entry.ownership.owner.is_some() {
            return;
        }
        if entry.is(Verdict::Foreign) {
            return self.open_claims_of_controlled(ix, resource);
        }
        let is_kept = entry.is(Verdict::Kept);
        // Of two claims that are ready together the later is taken, and a fresh claim should beat a proof.
        if let Some(check) =
            self.inputs
                .known
                .proofs
                .check(resource, is_kept, self.listing, self.inputs)
        {
            self.open_proof(ix, check);
        }
        for (position, claim) in resource.claims.iter().enumerate().rev() {
            self.open_fresh(ix, position, claim);
        }
    }

    /// If the user allowed its remedy, a resource that is foreign only by a selector key's value may be derived from
    /// its controller.
    fn open_claims_of_controlled(&mut self, ix: ResourceIx, resource: &'a Resource) {
        let Some((parent, remedy)) = self.inputs.rules.controller(resource) else {
            return;
        };
        for (position, claim) in resource.claims.iter().enumerate() {
            if self.inputs.options.allows(remedy) && claim.evidence().contains(parent) {
                self.open_fresh(ix, position, claim);
            }
        }
    }

    fn open_fresh(&mut self, subject: ResourceIx, position: usize, claim: &'a Claim) {
        let Some((cited, owner)) = self.resolve(claim) else {
            return;
        };
        self.open(OpenClaim {
            subject,
            cited,
            unproven: 0,
            owner,
            made: claim,
            doubt: None,
            ground: Ground::Claim(position as u32),
            strength: strength_of(claim),
        });
    }

    /// The listed resources that a claim rests on, and its owner if that is known. `None` if it cannot hold.
    fn resolve(&self, claim: &Claim) -> Option<(Vec<ResourceIx>, Option<OwnerIx>)> {
        if let Claim::EntryInShared { container, .. } = claim {
            let ix = self.listing.find(container)?;
            let container = &self.entries[ix];
            return container
                .is(Verdict::Shared)
                .then(|| (vec![ix], container.ownership.owner));
        }
        if claim.evidence().is_empty() {
            return None;
        }
        let mut cited = Vec::with_capacity(claim.evidence().len());
        let mut owner = None;
        for key in claim.evidence() {
            match self.listing.find(key) {
                Some(ix) if self.entries[ix].ownership.protects() && !self.may_be_derived(ix) => {
                    return None;
                }
                Some(ix) => cited.push(ix),
                None => owner = Some(self.inputs.known.past.deleted(key)?),
            }
        }
        Some((cited, owner))
    }

    fn may_be_derived(&self, ix: ResourceIx) -> bool {
        let entry = &self.entries[ix];
        entry.is(Verdict::Foreign) && self.inputs.rules.controller(&entry.resource).is_some()
    }

    fn open_proof(&mut self, subject: ResourceIx, check: Check<'a>) {
        if check
            .cited
            .iter()
            .any(|&ix| self.entries[ix].is(Verdict::Shared))
        {
            return;
        }
        let while_listed = check.claim.holds_only_while_listed();
        let strength = match check.doubt {
            Some(_) => Strength::Doubtful,
            None => strength_of(check.claim),
        };
        self.open(OpenClaim {
            subject,
            cited: check.cited,
            unproven: 0,
            owner: Some(check.owner),
            made: check.claim,
            ground: Ground::Proof { while_listed },
            doubt: check.doubt,
            strength,
        });
    }

    fn open(&mut self, mut claim: OpenClaim<'a>) {
        if let Some(evidence) = self.unconfirmed_evidence(&claim) {
            claim.doubt(evidence);
        }
        let position = self.claims.len();
        for &ix in &claim.cited {
            let evidence = &self.entries[ix];
            // Shared evidence reaches this point only through an `EntryInShared` claim.
            if evidence.is_ours() || evidence.is(Verdict::Shared) {
                claim.owner = claim.owner.or(evidence.ownership.owner);
            } else {
                claim.unproven += 1;
                self.waiting.entry(ix).or_default().push(position);
            }
        }
        if claim.unproven == 0 {
            self.ready[claim.strength as usize].push_front(position);
        }
        self.claims.push(claim);
    }

    fn unconfirmed_evidence(&self, claim: &OpenClaim<'_>) -> Option<&'a Key> {
        let Listing {
            resources,
            unconfirmed,
            ..
        } = self.listing;
        if unconfirmed.is_empty() {
            return None;
        }
        let listed = claim.cited.iter().map(|&ix| &resources[ix].key);
        let mut evidence = listed.chain(resources[claim.subject].cited());
        evidence.find(|key| unconfirmed.contains(*key))
    }

    fn follow(&mut self) {
        while let Some(position) = self.ready.iter_mut().find_map(VecDeque::pop_front) {
            let claim = &self.claims[position];
            let subject = claim.subject;
            let entry = &mut self.entries[subject];
            if entry.ownership.owner.is_some() {
                continue;
            }
            entry.ownership.owner = claim.owner;
            entry.ground = claim.ground;
            if let Some(doubt) = &claim.doubt {
                entry.ground = Ground::Doubt(self.doubts.len() as u32);
                self.doubts.push(Arc::new(doubt.clone()));
            }
            entry.rests_on_a_passing_claim = claim.strength == Strength::WhileListed;
            // A kept resource gets an owner, but is not evidence for other resources.
            if entry.is(Verdict::Kept) {
                continue;
            }
            entry
                .ownership
                .overrule(Verdict::Derived, claim.made.reason());
            if !matches!(claim.doubt, Some(Doubt::EvidenceReplaced(_))) {
                self.citations
                    .extend(claim.cited.iter().map(|&evidence| (subject, evidence)));
            }
            self.pass_on(subject);
        }
    }

    /// Records that `evidence` is ours, in each claim that cites it. Such a claim is no stronger than the evidence's
    /// own.
    fn pass_on(&mut self, evidence: ResourceIx) {
        let entry = &self.entries[evidence];
        let waiting = self.waiting.remove(&evidence).unwrap_or_default();
        for position in waiting.into_iter().rev() {
            let claim = &mut self.claims[position];
            claim.owner = claim.owner.or(entry.ownership.owner);
            if matches!(entry.ground, Ground::Doubt(_)) {
                claim.doubt(&entry.resource.key);
            } else if entry.rests_on_a_passing_claim {
                claim.strength = claim.strength.max(Strength::WhileListed);
            }
            claim.unproven -= 1;
            if claim.unproven == 0 {
                self.ready[claim.strength as usize].push_back(position);
            }
        }
    }
}

fn strength_of(claim: &Claim) -> Strength {
    if claim.holds_only_while_listed() {
        Strength::WhileListed
    } else {
        Strength::Lasting
    }
}
