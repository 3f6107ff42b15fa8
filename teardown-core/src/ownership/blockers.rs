//! Phase 4: finds the resources that block our deletes, and deletes stray plumbing if the user asked for that.

#[cfg(test)]
mod tests;

use super::{
    Decision, Disposition, Entry, Inputs, LinkType,
    needs::Needs,
    protect::{gap_holding, obstruction, unseen_cascade},
};
use crate::model::{Cause, Removal, ResourceIx, Verdict};

pub(super) fn reveal(decision: &mut Decision, needs: &Needs, inputs: &Inputs<'_>) {
    reveal_blockers(decision, needs, inputs);
    reveal_chains_to_kept(decision);
    if inputs.options.remove_blockers {
        remove_plumbing(decision, needs, inputs);
    }
}

/// Adds to the decision every resource that blocks one of our deletes, however long the chain of blockers.
fn reveal_blockers(decision: &mut Decision, needs: &Needs, inputs: &Inputs<'_>) {
    let mut queue = decision.those(|entry| {
        matches!(
            entry.disposition,
            Disposition::Delete | Disposition::Hold(_)
        )
    });
    while let Some(held) = queue.pop_front() {
        for blocker in hidden_blockers(decision, held) {
            if decision.entries[blocker].disposition != Disposition::Ignore {
                continue;
            }
            bring_into_view(decision, blocker, held);
            let entry = &mut decision.entries[blocker];
            entry.disposition = disposition_of_blocker(entry, needs[blocker].is_some(), inputs);
            queue.push_back(blocker);
        }
    }
}

fn hidden_blockers(decision: &Decision, held: ResourceIx) -> Vec<ResourceIx> {
    let entry = &decision.entries[held];
    let users = decision.links.to(held, LinkType::Uses).iter();
    let taken = decision.links.from(held, LinkType::TakesAlong).iter();
    let taken = taken.filter(|edge| entry.is_ours() && !edge.is_detachable());
    let holder = entry.held_by.map(|(holder, _)| holder);
    let all = users.chain(taken).map(|edge| edge.other()).chain(holder);
    all.filter(|&ix| decision.entries[ix].disposition == Disposition::Ignore)
        .collect()
}

fn disposition_of_blocker(entry: &Entry, is_needed: bool, inputs: &Inputs<'_>) -> Disposition {
    if entry.resource.draining && !is_needed {
        return obstruction(entry, &Disposition::Await, inputs)
            .map_or(Disposition::Await, Disposition::blocker);
    }
    let cause = if !entry.is(Verdict::Stray) {
        Cause::Another
    } else if entry.resource.obstacle.is_some() {
        Cause::Obstacle
    } else if is_plumbing(entry, inputs) && !inputs.options.remove_blockers {
        Cause::NoProof(Removal::NotRequested)
    } else {
        Cause::NoProof(Removal::Impossible)
    };
    Disposition::blocker(cause)
}

fn is_plumbing(entry: &Entry, inputs: &Inputs<'_>) -> bool {
    inputs.kinds.get(entry.resource.key.kind()).plumbing
}

fn reveal_chains_to_kept(decision: &mut Decision) {
    let mut queue = decision.those(|entry| entry.disposition == Disposition::Keep);
    while let Some(held) = queue.pop_front() {
        if let Some((holder, _)) = decision.entries[held].held_by
            && decision.entries[holder].disposition == Disposition::Ignore
        {
            bring_into_view(decision, holder, held);
            decision.entries[holder].disposition = Disposition::Keep;
            queue.push_back(holder);
        }
    }
}

fn bring_into_view(decision: &mut Decision, blocker: ResourceIx, held: ResourceIx) {
    let owner = decision.entries[held].ownership.owner;
    let evidence = format!("holds {}", decision.entries[held].resource.key);
    let entry = &mut decision.entries[blocker];
    entry.ownership.owner = owner;
    entry.is_blocker = true;
    if entry.ownership.verdict.is_none() {
        entry.ownership.overrule(Verdict::Stray, evidence);
    }
}

/// Marks stray plumbing for deletion, but only where that unblocks a resource that is to be deleted.
fn remove_plumbing(decision: &mut Decision, needs: &Needs, inputs: &Inputs<'_>) {
    let mut removable = vec![false; decision.entries.len()];
    for ix in decision.those(|entry| entry.is(Verdict::Stray)) {
        if needs[ix].is_some() || !is_harmless_to_remove(decision, ix, inputs) {
            continue;
        }
        let entry = &mut decision.entries[ix];
        let cause = obstruction(entry, &Disposition::Delete, inputs);
        removable[ix] = cause.is_none();
        entry.disposition = Disposition::blocker(cause.unwrap_or(Cause::NoProof(Removal::Useless)));
    }
    let staying = staying(decision, &removable);
    let mut queue = decision.those(|entry| entry.disposition == Disposition::Delete);
    queue.retain(|&ours| !staying[ours]);
    while let Some(held) = queue.pop_front() {
        for stray in decision
            .links
            .to(held, LinkType::Uses)
            .iter()
            .map(|edge| edge.other())
        {
            let entry = &mut decision.entries[stray];
            if removable[stray] && !staying[stray] && entry.disposition != Disposition::Delete {
                entry.disposition = Disposition::Delete;
                queue.push_back(stray);
            }
        }
    }
}

fn is_harmless_to_remove(decision: &Decision, stray: ResourceIx, inputs: &Inputs<'_>) -> bool {
    let entry = &decision.entries[stray];
    let goes_anyway = |taken: &Entry| {
        (taken.resource.draining && !taken.ownership.protects())
            || taken.disposition == Disposition::Delete
    };
    let mut taken = decision.links.from(stray, LinkType::TakesAlong).iter();
    matches!(entry.disposition, Disposition::Blocker(_))
        && is_plumbing(entry, inputs)
        && !entry.resource.draining
        && !decision.managers.held.contains_key(&stray)
        && gap_holding(entry, &decision.gaps).is_none()
        && unseen_cascade(entry, decision, inputs).is_none()
        && taken.all(|edge| goes_anyway(&decision.entries[edge.other()]))
}

/// The resources that will stay even if every removable stray is deleted, and the strays that they need in order to
/// work.
fn staying(decision: &Decision, removable: &[bool]) -> Vec<bool> {
    let mut queue = decision.those(|entry| entry.disposition.cause().is_some());
    queue.retain(|ix| !removable[ix.position()]);
    let mut staying = vec![false; removable.len()];
    while let Some(holder) = queue.pop_front() {
        if std::mem::replace(&mut staying[holder], true) {
            continue;
        }
        let used = decision.links.from(holder, LinkType::Uses).iter();
        let needed = decision.links.from(holder, LinkType::Needs).iter();
        let needed = needed.filter(|edge| !decision.entries[edge.other()].is_ours());
        let is_due = |ix: ResourceIx| decision.entries[ix].disposition.is_due();
        let waiting = decision.links.from(holder, LinkType::GoesBefore).iter();
        let waiting = waiting.filter(|edge| is_due(holder) && is_due(edge.other()));
        queue.extend(used.chain(needed).chain(waiting).map(|edge| edge.other()));
    }
    staying
}
