//! Phase 2: gives each selected resource a disposition, holding what must not go.

#[cfg(test)]
mod tests;

use super::{
    Decision, Disposition, Entry, Ground, Inputs,
    needs::{NeededBy, Needs, mark_needed},
    retried,
};
use crate::{
    model::{
        Cause, Data, DataPolicy, ErrorKind, Gap, Key, Kinds, LinkKind, Options, Relation, Resource,
        ResourceIx, Verdict,
    },
    util::FastMap,
};

pub(super) fn choose(decision: &mut Decision, inputs: &Inputs<'_>) -> Needs {
    let callers: Vec<ResourceIx> = inputs
        .known
        .caller
        .iter()
        .filter_map(|key| decision.find(key))
        .collect();
    let mut needs = vec![None; decision.entries.len()];

    let kept = decision.those(|entry| entry.is(Verdict::Kept) && entry.ownership.owner.is_some());
    mark_needed(decision, &mut needs, kept, NeededBy::Kept);

    let mut others = decision.those(|entry| entry.ownership.protects());
    others.extend(&callers);
    mark_needed(decision, &mut needs, others, NeededBy::Foreign);

    let mut causes = own_causes(decision, &needs, inputs);
    let mut whole: Vec<ResourceIx> = causes.keys().copied().collect();
    whole.retain(|&ix| stays_whole(&decision.entries[ix], &causes[&ix], inputs));
    whole.sort_unstable();
    mark_needed(decision, &mut needs, whole.into(), NeededBy::Held);
    retried::hold_needs(decision, &mut needs, inputs);

    for ix in ResourceIx::all(decision.entries.len()) {
        let entry = &decision.entries[ix];
        if entry.ownership.owner.is_none() {
            continue;
        }
        let disposition = match needs[ix].map(|need| need.by) {
            _ if entry.is(Verdict::Shared) => {
                unless_held(entry, Disposition::Release, &decision.gaps, inputs)
            }
            _ if entry.is(Verdict::Foreign) => Disposition::Hold(Cause::Contested),
            Some(NeededBy::Kept) => Disposition::Keep,
            _ if callers.contains(&ix) => Disposition::Hold(Cause::Caller),
            Some(_) => Disposition::Hold(causes.remove(&ix).unwrap_or(Cause::Another)),
            None => match best_cause(causes.remove(&ix), gap_holding(entry, &decision.gaps)) {
                Some(cause) => Disposition::Hold(cause),
                None if entry.ground == Ground::Deleting => Disposition::Await,
                None => Disposition::Delete,
            },
        };
        decision.entries[ix].disposition = disposition;
    }
    needs
}

/// Picks the cause to report. A real refusal comes first, then a gap, and then an obstacle that is only predicted.
fn best_cause(own: Option<Cause>, gap: Option<Cause>) -> Option<Cause> {
    match own {
        Some(Cause::GaveUp(_)) => own,
        _ => gap.or(own),
    }
}

/// The reasons why resources of ours are held on their own account, for those that no other resource needs.
fn own_causes(
    decision: &mut Decision,
    needs: &Needs,
    inputs: &Inputs<'_>,
) -> FastMap<ResourceIx, Cause> {
    let mut causes = FastMap::default();
    let mut orphans = Vec::new();
    for (ix, entry) in decision.iter() {
        if let Some(doubt) = decision.doubt_about(entry).filter(|_| entry.is_ours()) {
            causes.insert(ix, Cause::Unconfirmed(doubt.clone()));
        } else if let Some(cause) = decision.managers.held.get(&ix).filter(|_| entry.is_ours()) {
            causes.insert(ix, cause.clone());
        } else if entry.is_ours() && needs[ix].is_none_or(|need| need.only_as_taker) {
            let cause = obstruction(entry, &Disposition::Delete, inputs);
            if let Some(cause) = cause.or_else(|| unseen_cascade(entry, decision, inputs)) {
                causes.insert(ix, cause);
            }
        } else if entry.is(Verdict::Foreign)
            && !entry.resource.draining
            && let Some((parent, remedy)) = inputs.rules.controller(&entry.resource)
            && let Some(parent) = decision.find(parent)
        {
            orphans.push((parent, ix, remedy.to_owned()));
        }
    }
    for (parent, orphan, remedy) in orphans {
        let entry = &mut decision.entries[parent];
        if entry.is_ours() && needs[parent].is_none() {
            entry.held_by = Some((orphan, Relation::WouldTakeAlong));
            causes.insert(parent, Cause::WouldOrphan(remedy.into()));
        }
    }
    causes
}

/// Why a delete is held because it would take along an unlisted resource. Such a link is ignored unless that resource
/// would have had to stay.
pub(super) fn unseen_cascade(
    entry: &Entry,
    decision: &Decision,
    inputs: &Inputs<'_>,
) -> Option<Cause> {
    let taken = entry
        .resource
        .links
        .iter()
        .filter(|link| link.kind == LinkKind::TakesAlong);
    taken.map(|link| &link.other).find_map(|key| {
        let cause = if inputs.known.caller.contains(key) {
            Cause::Caller
        } else if inputs.rules.skips(key.kind()) {
            Cause::TakesAlongSkipped(key.clone())
        } else if is_guarded_unseen(key, inputs) {
            Cause::TakesAlongStore(key.clone())
        } else {
            return None;
        };
        decision.find(key).is_none().then_some(cause)
    })
}

fn is_guarded_store(resource: &Resource, inputs: &Inputs<'_>) -> bool {
    inputs.options.data.is_none()
        && inputs.kinds.is_store(&resource.key)
        && !resource.is_without_data()
}

/// Whether the data policy protects an unlisted resource, which can be neither detached nor given a snapshot.
fn is_guarded_unseen(key: &Key, inputs: &Inputs<'_>) -> bool {
    match inputs.options.data {
        None => inputs.kinds.is_store(key),
        Some(DataPolicy::Delete) => false,
        Some(DataPolicy::Snapshot | DataPolicy::Keep) => {
            inputs.kinds.get(key.kind()).data != Data::None
        }
    }
}

/// Whether a resource may go only once a snapshot of it is ready.
pub(crate) fn is_copied_first(resource: &Resource, options: &Options, kinds: &Kinds) -> bool {
    options.data == Some(DataPolicy::Snapshot)
        && !resource.draining
        && kinds.data_in(resource) != Data::None
}

pub(super) fn was_refused_as_protected(entry: &Entry, inputs: &Inputs<'_>) -> bool {
    let refusal = inputs.known.past.last_failure(&entry.resource);
    refusal.is_some_and(|error| error.kind() == ErrorKind::Protected)
}

/// Whether someone may want the held resource to keep working. A resource that is only stuck or denied is still meant
/// to be deleted.
fn stays_whole(entry: &Entry, cause: &Cause, inputs: &Inputs<'_>) -> bool {
    let obstacle = entry.resource.obstacle.as_ref();
    let is_protected =
        obstacle.is_some_and(|it| it.kind() == ErrorKind::Protected && !inputs.options.lifts(it));
    match cause {
        _ if is_protected || was_refused_as_protected(entry, inputs) => true,
        Cause::Obstacle | Cause::GaveUp(_) => false,
        Cause::Restricted(_) => {
            let forbidden = inputs
                .known
                .restriction
                .and_then(|it| it.forbids(entry, inputs.rules));
            forbidden.is_some_and(|it| it.keeps_its_needs)
        }
        _ => true,
    }
}

fn unless_held(entry: &Entry, work: Disposition, gaps: &[Gap], inputs: &Inputs<'_>) -> Disposition {
    let cause = gap_holding(entry, gaps).or_else(|| obstruction(entry, &work, inputs));
    cause.map_or(work, Disposition::Hold)
}

pub(super) fn gap_holding(entry: &Entry, gaps: &[Gap]) -> Option<Cause> {
    let position = gaps.iter().position(|gap| gap.holds(&entry.resource.key))?;
    Some(Cause::Gap(position as u32))
}

/// What forbids `work` on this very resource: a restriction, an earlier failure, its data or an obstacle.
pub(super) fn obstruction(entry: &Entry, work: &Disposition, inputs: &Inputs<'_>) -> Option<Cause> {
    let Inputs {
        known,
        kinds,
        options,
        ..
    } = inputs;
    let resource = &entry.resource;
    if let Some(forbidden) = known
        .restriction
        .and_then(|it| it.forbids(entry, inputs.rules))
    {
        return Some(Cause::Restricted(forbidden.error.clone()));
    }
    if let Some(error) = known
        .past
        .gave_up(resource)
        .or_else(|| kinds.fault(resource.key.kind()))
    {
        return Some(Cause::GaveUp(error.clone()));
    }
    if *work == Disposition::Delete && is_guarded_store(resource, inputs) {
        return Some(Cause::HoldsData);
    }
    if *work == Disposition::Delete
        && is_copied_first(resource, options, kinds)
        && !kinds.get(resource.key.kind()).snapshots
    {
        return Some(Cause::NoSnapshot);
    }
    let obstacle = resource.obstacle.as_ref()?;
    let is_passable = match work {
        Disposition::Delete => options.lifts(obstacle),
        // A protection against deletion is no reason to leave our mark on a shared resource.
        Disposition::Release => !obstacle.remedies().is_empty(),
        _ => false,
    };
    (!is_passable).then_some(Cause::Obstacle)
}
