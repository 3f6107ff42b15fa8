//! Finds the resources that have to stay so that another resource keeps working.

use std::collections::VecDeque;

use super::{Decision, Entry, LinkType};
use crate::model::{Relation, ResourceIx, Verdict};

/// The type of resource that makes another one stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NeededBy {
    /// Something of ours that is kept. The run can still be clean.
    Kept,
    /// Something that is not ours to keep or delete. A person has to decide.
    Foreign,
    /// Something of ours that a protection or a restriction holds.
    Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Need {
    pub(super) by: NeededBy,
    /// The resource stays only because it would take another along, so resources that are ordered before it may still
    /// be deleted.
    pub(super) only_as_taker: bool,
}

/// For each resource, why it has to stay.
pub(super) type Needs = Vec<Option<Need>>;

/// Marks `roots`, all that they need in order to work, their derived parts, and whatever would take any of that along.
pub(super) fn mark_needed(
    decision: &mut Decision,
    needs: &mut Needs,
    mut queue: VecDeque<ResourceIx>,
    by: NeededBy,
) {
    queue.retain(|&root| needs[root].is_none_or(|need| need.only_as_taker));
    for &root in &queue {
        let by = needs[root].map_or(by, |need| need.by);
        needs[root] = Some(Need {
            by,
            only_as_taker: false,
        });
    }
    while let Some(holder) = queue.pop_front() {
        let only_as_taker = needs[holder].is_some_and(|need| need.only_as_taker);
        for (held, relation) in wanted_by(decision, holder, only_as_taker, by) {
            let only_as_taker = relation == Relation::WouldTakeAlong;
            match &mut needs[held] {
                None => {
                    needs[held] = Some(Need { by, only_as_taker });
                    decision.entries[held].held_by = Some((holder, relation));
                }
                Some(need) if need.only_as_taker && !only_as_taker => need.only_as_taker = false,
                Some(_) => continue,
            }
            queue.push_back(held);
        }
    }
}

fn wanted_by(
    decision: &Decision,
    holder: ResourceIx,
    only_as_taker: bool,
    by: NeededBy,
) -> Vec<(ResourceIx, Relation)> {
    let Decision { entries, links, .. } = decision;
    let mut wanted = Vec::new();
    for (link_type, relation) in [
        (LinkType::Uses, Relation::UsedBy),
        (LinkType::Needs, Relation::NeededBy),
    ] {
        // A shared resource stays anyway, and only loses our mark.
        let edges = links.from(holder, link_type).iter();
        wanted.extend(
            edges
                .filter(|it| !entries[it.other()].is(Verdict::Shared))
                .map(|it| (it.other(), relation)),
        );
    }
    // A shared container does not protect its parts, because our entries in it are meant to be deleted.
    if !entries[holder].is(Verdict::Shared) {
        for part in links.from(holder, LinkType::TakesAlong) {
            let goes_first = only_as_taker && links.has(part.other(), LinkType::GoesBefore, holder);
            if is_part_of(&entries[part.other()], &entries[holder]) && !goes_first {
                wanted.push((part.other(), Relation::GoesWith));
            }
        }
    }
    // Phase 3 holds the resources that would take a held one along. They need not keep working, so they are not marked
    // here.
    if by != NeededBy::Held {
        for taker in links.to(holder, LinkType::TakesAlong) {
            if !taker.is_detachable() && entries[taker.other()].is_ours() {
                wanted.push((taker.other(), Relation::WouldTakeAlong));
            }
        }
    }
    wanted
}

/// Whether `taken` is a part of `taker`. A part is not derived if `taker` is kept or foreign, or if the part has our
/// tag. In those cases it is enough that the part cites `taker`.
pub(super) fn is_part_of(taken: &Entry, taker: &Entry) -> bool {
    let cites_it = || taken.resource.cited().any(|key| *key == taker.resource.key);
    taken.is(Verdict::Derived) || (!taken.ownership.protects() && cites_it())
}
