//! Checks the evidence that providers cite. Proof always traces back to an owned or shared resource.

use std::{collections::HashMap, sync::Arc};

use super::{Judged, OwnerIndex, Verdict};
use crate::{
    Error, Key, Resource,
    model::{Claim, KeyIndex},
};

/// What earlier passes found out.
pub(crate) trait Memory: Sync {
    /// The owner of a resource of ours that is known to be gone.
    fn deleted(&self, key: &Key) -> Option<OwnerIndex>;

    /// This very resource as it was when it was found to be derived, and its owner.
    fn derived(&self, resource: &Resource) -> Option<(&Resource, OwnerIndex)>;

    /// Whether this very resource was shared with us until we removed our mark.
    fn released(&self, resource: &Resource) -> bool;

    /// Why nothing more of this owner's is to be touched.
    fn withdrawn(&self, owner: OwnerIndex) -> Option<&Error>;

    /// Why this very resource is not to be tried again.
    fn given_up(&self, resource: &Resource) -> Option<&Error>;
}

/// A claim that holds once all the listed resources that it cites prove to be ours.
struct OpenClaim {
    item: u32,
    cited: Vec<u32>,
    unproven: usize,
    owner: Option<OwnerIndex>,
    reason: String,
    /// The claim itself, if only memory has it.
    remembered: Option<Box<Claim>>,
}

/// Gives the derived verdict wherever a claim holds, and returns who cited whom.
pub(super) fn follow_evidence(
    items: &mut [Judged],
    index: &KeyIndex,
    memory: &dyn Memory,
) -> Vec<(u32, u32)> {
    let mut claims = Vec::new();
    for (at, item) in (0..).zip(items.iter()) {
        if item.standing.owner.is_some() || item.is(Verdict::Foreign) {
            continue;
        }
        let fresh = item.resource.claims.iter().map(|claim| (claim, None));
        let earlier = memory.derived(&item.resource).into_iter();
        let remembered = earlier
            .flat_map(|(was, owner)| was.claims.iter().map(move |claim| (claim, Some(owner))));
        let listed = |key: &Key| Some(&*items[*index.get(key)? as usize].resource);
        let remembered = remembered
            .filter(|(claim, _)| item.is(Verdict::Kept) || !lapses_if_unmade(claim, listed));
        claims.extend(
            fresh
                .chain(remembered)
                .filter_map(|(claim, owner)| open(at, claim, owner, items, index, memory)),
        );
    }

    let mut waiting: HashMap<u32, Vec<usize>> = HashMap::new();
    let mut proven = Vec::new();
    for (at, claim) in claims.iter().enumerate() {
        if claim.unproven == 0 {
            proven.push(at);
        } else {
            claim
                .cited
                .iter()
                .for_each(|&cited| waiting.entry(cited).or_default().push(at));
        }
    }
    let mut ours: Vec<u32> = waiting
        .keys()
        .copied()
        .filter(|&cited| items[cited as usize].is_ours())
        .collect();
    ours.sort_unstable();
    let mut citations = Vec::new();
    loop {
        while let Some(at) = proven.pop() {
            let claim = &mut claims[at];
            let item = &mut items[claim.item as usize];
            if item.standing.owner.is_some() {
                continue;
            }
            item.standing.owner = claim.owner;
            // What is remembered of a resource is how the last listing had it, so each has to pass the proof on.
            if let Some(proof) = claim
                .remembered
                .take()
                .filter(|proof| !item.resource.claims.contains(proof))
            {
                Arc::make_mut(&mut item.resource).claims.push(*proof);
            }
            // A kept resource learns whose it is, but proves nothing about others.
            if item.standing.verdict.is_none() {
                item.standing.verdict = Some(Verdict::Derived);
                item.standing.evidence = std::mem::take(&mut claim.reason).into();
                citations.extend(claim.cited.iter().map(|&cited| (claim.item, cited)));
                ours.push(claim.item);
            }
        }
        let Some(evidence) = ours.pop() else {
            return citations;
        };
        for at in waiting.remove(&evidence).unwrap_or_default() {
            let claim = &mut claims[at];
            claim.owner = claim.owner.or(items[evidence as usize].standing.owner);
            claim.unproven -= 1;
            if claim.unproven == 0 {
                proven.push(at);
            }
        }
    }
}

/// While all its evidence stands, a claim that the provider no longer makes has been withdrawn.
pub(crate) fn lapses_if_unmade<'r>(
    claim: &Claim,
    listed: impl Fn(&Key) -> Option<&'r Resource>,
) -> bool {
    let stands = |key| listed(key).is_some_and(|evidence| !evidence.draining);
    matches!(claim, Claim::DerivedFrom { evidence, fleeting, .. } if *fleeting || evidence.iter().all(stands))
}

/// `None` if the claim cannot hold. A claim that held before, for `remembered`, survives the loss of its evidence.
fn open(
    item: u32,
    claim: &Claim,
    remembered: Option<OwnerIndex>,
    items: &[Judged],
    index: &KeyIndex,
    memory: &dyn Memory,
) -> Option<OpenClaim> {
    match claim {
        Claim::DerivedFrom {
            evidence, reason, ..
        } if !evidence.is_empty() => {
            let (mut cited, mut owner) = (Vec::new(), None);
            for key in evidence {
                match index.get(key) {
                    Some(&at) => cited.push(at),
                    None => owner = Some(remembered.or_else(|| memory.deleted(key))?),
                }
            }
            let remembered = remembered.map(|_| Box::new(claim.clone()));
            Some(OpenClaim {
                item,
                unproven: cited.len(),
                cited,
                owner,
                reason: reason.clone(),
                remembered,
            })
        }
        Claim::EntryInShared { container, reason } => {
            let at = *index
                .get(container)
                .filter(|&&at| items[at as usize].is(Verdict::Shared))?;
            let owner = items[at as usize].standing.owner;
            Some(OpenClaim {
                item,
                cited: vec![at],
                unproven: 0,
                owner,
                reason: reason.clone(),
                remembered: None,
            })
        }
        _ => None,
    }
}
