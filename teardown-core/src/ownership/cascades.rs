//! Phase 3: holds each resource whose delete would take along one that stays, because a cascade is a delete too.

use super::{Decision, Disposition, Entry, LinkType};
use crate::model::{Cause, ErrorKind, Relation};

pub(super) fn hold_takers(decision: &mut Decision) {
    let mut staying = decision
        .those(|entry| entry.disposition != Disposition::Delete && !is_going_already(entry));
    while let Some(taken) = staying.pop_front() {
        let can_be_spared = decision.entries[taken].is_spared();
        for taker in decision.links.to(taken, LinkType::TakesAlong) {
            let entry = &mut decision.entries[taker.other()];
            if entry.disposition == Disposition::Delete && !(taker.is_detachable() && can_be_spared)
            {
                entry.disposition = Disposition::Hold(Cause::Another);
                entry.held_by = Some((taken, Relation::WouldTakeAlong));
                staying.push_back(taker.other());
            }
        }
    }
}

/// Whether its deletion has begun and is merely slow or stuck, so that a cascade would add nothing to it.
fn is_going_already(entry: &Entry) -> bool {
    let error = match &entry.disposition {
        Disposition::Await => return true,
        Disposition::Hold(Cause::Obstacle) => entry.resource.obstacle.as_ref(),
        Disposition::Hold(Cause::GaveUp(error)) => Some(error),
        _ => None,
    };
    entry.resource.draining && error.is_some_and(|it| it.kind() != ErrorKind::Protected)
}
