//! Our shared mark protects a shared resource from our own deletes. The mark stays for as long as removing it would
//! expose any resource to deletion.

use super::{Decision, Disposition, Inputs, LinkType, needs::Needs};
use crate::{
    model::{Cause, Claim, ResourceIx, Verdict},
    util::FastSet,
};

pub(super) fn hold_marks(decision: &mut Decision, needs: &Needs, inputs: &Inputs<'_>) {
    let releases = decision.those(|entry| entry.disposition == Disposition::Release);
    for &ix in &releases {
        if let Some(mark) = inputs
            .rules
            .unknown_mark(&decision.entries[ix].resource.tags)
        {
            decision.entries[ix].disposition = Disposition::Hold(Cause::UnknownMark(mark.into()));
            continue;
        }
        match beneath_the_mark(decision, ix, inputs) {
            Ok(evidence) => decision
                .mark_waits
                .extend(evidence.into_iter().map(|it| (it, ix))),
            Err(reason) => {
                decision.entries[ix].disposition =
                    Disposition::Hold(Cause::MarkProtectsIt(reason.into()))
            }
        }
    }
    if !releases.is_empty() {
        hold_marks_of_holders(decision, needs);
    }
}

/// The evidence that must be deleted before the shared mark is removed. The error is the reason why the resource would
/// be deleted even then.
fn beneath_the_mark(
    decision: &Decision,
    ix: ResourceIx,
    inputs: &Inputs<'_>,
) -> Result<Vec<ResourceIx>, String> {
    let resource = &*decision.entries[ix].resource;
    let marks: Vec<&str> = inputs
        .rules
        .shared_marks(&resource.tags)
        .map(|(key, _)| key)
        .collect();
    let unmarked = resource.clone().tagged(resource.tags.without(&marks));
    let beneath = inputs.rules.ownership(&unmarked);
    if beneath.is_ours() {
        return Err(beneath.evidence.to_string());
    }
    if beneath.protects() {
        return Ok(Vec::new());
    }
    let mut first = Vec::new();
    for claim in &resource.claims {
        let evidence = match claim {
            Claim::EntryInShared { container, .. } => decision
                .find(container)
                .filter(|&it| decision.entries[it].is(Verdict::Shared))
                .map(|it| vec![it]),
            _ => evidence_of_ours(decision, claim),
        };
        for evidence in evidence.unwrap_or_default() {
            if !decision.entries[evidence].disposition.is_work() {
                return Err(claim.reason().to_string());
            }
            first.push(evidence);
        }
    }
    Ok(first)
}

/// A claim's evidence, if all of it is listed and could be ours in a later run.
fn evidence_of_ours(decision: &Decision, claim: &Claim) -> Option<Vec<ResourceIx>> {
    let could_be_ours = |&ix: &ResourceIx| {
        let entry = &decision.entries[ix];
        entry.is_ours() || (entry.is(Verdict::Kept) && entry.ownership.owner.is_some())
    };
    claim
        .evidence()
        .iter()
        .map(|key| decision.find(key).filter(could_be_ours))
        .collect()
}

/// Without our mark a shared resource would look like a stray, and no longer protect what it needs.
fn hold_marks_of_holders(decision: &mut Decision, needs: &Needs) {
    let mut queue = decision.those(|entry| entry.disposition.is_held() && entry.held_by.is_some());
    let mut seen: FastSet<ResourceIx> = queue.iter().copied().collect();
    let links = &decision.links;
    while let Some(held) = queue.pop_front() {
        let users = links
            .to(held, LinkType::Uses)
            .iter()
            .chain(links.to(held, LinkType::Needs));
        let taken = links
            .from(held, LinkType::TakesAlong)
            .iter()
            .filter(|it| !it.is_detachable());
        for holder in users.chain(taken).map(|edge| edge.other()) {
            if needs[holder].is_none() || !seen.insert(holder) {
                continue;
            }
            let entry = &mut decision.entries[holder];
            if entry.disposition == Disposition::Release {
                entry.disposition = Disposition::Hold(Cause::MarkProtectsItsNeeds);
            }
            queue.push_back(holder);
        }
    }
}
