//! A run that waits for blockers retries the delete of a protected resource. Until that resource is gone, its parts and
//! the resources that it needs must stay.

use std::collections::VecDeque;

use super::{
    Decision, Inputs, LinkType,
    needs::{NeededBy, Needs, is_part_of, mark_needed},
    protect::was_refused_as_protected,
};
use crate::{
    model::{Key, LinkKind, Relation, ResourceIx, Verdict},
    util::FastSet,
};

/// Holds what such a resource and its parts need, and any part that would go before it.
pub(super) fn hold_needs(decision: &mut Decision, needs: &mut Needs, inputs: &Inputs<'_>) {
    if !inputs.options.wait_for_blockers {
        return;
    }
    let mut roots = VecDeque::new();
    for retried in
        decision.those(|entry| entry.is_ours() && was_refused_as_protected(entry, inputs))
    {
        let whole = what_goes_with(decision, retried, &mut roots);
        let is_member: FastSet<ResourceIx> = whole.iter().copied().collect();
        let Decision { entries, links, .. } = &mut *decision;
        for &member in &whole {
            let used = links.from(member, LinkType::Uses);
            for edge in links.from(member, LinkType::Needs).iter().chain(used) {
                let entry = &mut entries[edge.other()];
                if needs[edge.other()].is_none()
                    && !is_member.contains(&edge.other())
                    && !entry.is(Verdict::Shared)
                {
                    entry.held_by = Some((retried, Relation::NeededBy));
                    roots.push_back(edge.other());
                }
            }
        }
    }
    mark_needed(decision, needs, roots, NeededBy::Held);
}

/// `retried`, and all that goes only once it has gone. The parts that would go sooner are added to `held`.
fn what_goes_with(
    decision: &mut Decision,
    retried: ResourceIx,
    held: &mut VecDeque<ResourceIx>,
) -> Vec<ResourceIx> {
    let mut whole = vec![retried];
    let mut is_member = FastSet::from_iter([retried]);
    let mut next = 0;
    while let Some(&taker) = whole.get(next) {
        let earlier = all_before(decision, taker);
        let Decision { entries, links, .. } = &mut *decision;
        for taken in links
            .from(taker, LinkType::TakesAlong)
            .iter()
            .map(|it| it.other())
        {
            if is_member.contains(&taken) {
                continue;
            }
            if !earlier.contains(&taken) {
                is_member.insert(taken);
                whole.push(taken);
            } else if is_part_of(&entries[taken], &entries[taker]) {
                entries[taken].held_by = Some((taker, Relation::GoesWith));
                held.push_back(taken);
            }
        }
        next += 1;
    }
    whole
}

/// What uses `taker` or goes before it, along any chain of links and barriers.
fn all_before(decision: &Decision, taker: ResourceIx) -> FastSet<ResourceIx> {
    let Decision { entries, links, .. } = decision;
    let mut earlier = FastSet::default();
    if links.from(taker, LinkType::TakesAlong).is_empty() {
        return earlier;
    }
    let mut barriers: FastSet<&Key> = FastSet::default();
    let mut unexplored = vec![taker];
    while let Some(then) = unexplored.pop() {
        let users = links.to(then, LinkType::Uses).iter();
        let mut firsts: Vec<ResourceIx> = users
            .chain(links.to(then, LinkType::GoesBefore))
            .map(|it| it.other())
            .collect();
        for link in &entries[then].resource.links {
            if link.kind == LinkKind::GoesAfter
                && link.other.is_barrier()
                && barriers.insert(&link.other)
            {
                firsts.extend(decision.those(|entry| {
                    let mut links = entry.resource.links.iter();
                    links.any(|it| it.kind == LinkKind::GoesBefore && it.other == link.other)
                }));
            }
        }
        unexplored.extend(firsts.into_iter().filter(|&first| earlier.insert(first)));
    }
    earlier
}
