//! Turns verdicts into intents: what stays for another's sake, and what is in our way.

use std::collections::{HashSet, VecDeque};

use super::{Circumstances, Intent, Judged, Links, NO_PROOF, Tie, Verdict};
use crate::{Error, ErrorKind, Relation, model::KeyIndex};

/// Why a resource has to go on working.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sake {
    /// Something of ours that is kept. The run can still be clean.
    Kept,
    /// Something that is not ours to keep or delete. A person has to decide.
    Other,
}

struct Holds<'a> {
    items: &'a mut [Judged],
    links: &'a Links,
    needed: Vec<Option<Sake>>,
}

pub(super) fn settle(
    items: &mut [Judged],
    index: &KeyIndex,
    links: &Links,
    around: &Circumstances<'_>,
) {
    let mut holds = Holds {
        needed: vec![None; items.len()],
        items,
        links,
    };
    let callers: Vec<u32> = around
        .caller
        .iter()
        .filter_map(|key| index.get(key).copied())
        .collect();

    let kept = holds.those(|item| item.is(Verdict::Kept) && item.standing.owner.is_some());
    holds.spread(kept, Sake::Kept);
    let mut others = holds.those(|item| {
        [Verdict::Kept, Verdict::Foreign, Verdict::Shared]
            .iter()
            .any(|&v| item.is(v))
    });
    others.extend(&callers);
    holds.spread(others, Sake::Other);

    holds.choose_for_selected(around);
    for item in callers.into_iter().map(|at| at as usize) {
        if holds.items[item].is_ours() && holds.items[item].intent == Intent::Held {
            let error = Error::new(
                ErrorKind::Protected,
                "this run's own credentials depend on it",
            );
            holds.items[item].reason = Some(error.with_hint("Run again with other credentials."));
        }
    }
    holds.keep_marks_on_shared_holders();
    // A cascade would override a protection, whereas what is merely stuck may well go with its parent.
    holds.hold_for_obstacles(around, |error| error.kind() == ErrorKind::Protected);
    holds.hold_what_would_take_too_much();
    holds.reveal_blockers(around);
    holds.reveal_chains_to_kept();
    holds.hold_for_obstacles(around, |_| true);
    if around.door.settings.remove_blockers {
        holds.remove_plumbing(around);
        holds.hold_for_obstacles(around, |_| true);
    }
}

impl Holds<'_> {
    fn those(&self, test: impl Fn(&Judged) -> bool) -> VecDeque<u32> {
        (0..)
            .zip(self.items.iter())
            .filter(|(_, item)| test(item))
            .map(|(at, _)| at)
            .collect()
    }

    fn item(&self, at: u32) -> &Judged {
        &self.items[at as usize]
    }

    /// Marks all that `roots` need in order to work, and whatever would take any of that along.
    fn spread(&mut self, mut roots: VecDeque<u32>, sake: Sake) {
        roots.retain(|&root| self.needed[root as usize].is_none());
        roots
            .iter()
            .for_each(|&root| self.needed[root as usize] = Some(sake));
        let links = self.links;
        while let Some(holder) = roots.pop_front() {
            let wanted = links.from(holder).filter_map(|link| match link.tie {
                Tie::Uses => Some((link.to, Relation::UsedBy)),
                Tie::Needs => Some((link.to, Relation::NeededBy)),
                Tie::TakesAlong | Tie::GoesBefore => None,
            });
            let takers = links
                .to(holder)
                .filter(|link| link.tie == Tie::TakesAlong && !link.detachable);
            for (held, relation) in
                wanted.chain(takers.map(|link| (link.from, Relation::WouldTakeAlong)))
            {
                let item = &mut self.items[held as usize];
                let harmless = item.is(Verdict::Shared)
                    || (relation == Relation::WouldTakeAlong && !item.is_ours());
                if !harmless && self.needed[held as usize].is_none() {
                    self.needed[held as usize] = Some(sake);
                    item.held_by = Some((holder, relation));
                    roots.push_back(held);
                }
            }
        }
    }

    fn choose_for_selected(&mut self, around: &Circumstances<'_>) {
        for (item, needed) in self
            .items
            .iter_mut()
            .zip(&self.needed)
            .filter(|(item, _)| item.standing.owner.is_some())
        {
            item.intent = match (item.standing.verdict, needed) {
                (Some(Verdict::Shared), _) => {
                    item.reason = around.door.rules.claim_beneath_mark(&item.resource).map(|claim| {
                        let cause =
                            format!("it is marked as shared, but without that mark it would be deleted: {claim}");
                        Error::new(ErrorKind::Protected, cause).with_hint("Remove whichever is wrong, or --keep it.")
                    });
                    if item.reason.is_some() {
                        Intent::Held
                    } else {
                        Intent::Release
                    }
                }
                (Some(Verdict::Foreign), _) => {
                    let cause = "it matches the selector, but is not ours alone";
                    let hint = "Tear down the other owner first, or remove its mark.";
                    item.reason = Some(Error::new(ErrorKind::Protected, cause).with_hint(hint));
                    Intent::Held
                }
                (_, Some(Sake::Kept)) => Intent::Keep,
                (_, Some(Sake::Other)) => Intent::Held,
                (_, None) => Intent::Delete,
            };
            let gap = around
                .gaps
                .iter()
                .find(|gap| item.intent.is_work() && gap.holds(&item.resource.key));
            if let Some(gap) = gap {
                let cause = format!("held, because {} could not be listed", gap.subject());
                (item.intent, item.reason) =
                    (Intent::Held, Some(Error::new(gap.error.kind(), cause)));
            }
        }
    }

    /// Without our mark it would look like a stray, and no longer protect what it needs.
    fn keep_marks_on_shared_holders(&mut self) {
        let mut queue = self.those(|item| item.intent == Intent::Held && item.held_by.is_some());
        let mut seen: HashSet<u32> = queue.iter().copied().collect();
        while let Some(held) = queue.pop_front() {
            let users = self
                .links
                .to(held)
                .filter(|link| matches!(link.tie, Tie::Uses | Tie::Needs))
                .map(|link| link.from);
            let taken = self
                .links
                .from(held)
                .filter(|link| link.tie == Tie::TakesAlong && !link.detachable);
            for holder in users.chain(taken.map(|link| link.to)) {
                if self.needed[holder as usize].is_none() || !seen.insert(holder) {
                    continue;
                }
                let item = &mut self.items[holder as usize];
                if item.intent == Intent::Release {
                    let error = Error::new(
                        ErrorKind::Protected,
                        "it keeps our mark while it depends on something of ours",
                    );
                    (item.intent, item.reason) = (
                        Intent::Held,
                        Some(error.with_hint("Remove that dependency, then run again.")),
                    );
                }
                queue.push_back(holder);
            }
        }
    }

    fn hold_what_would_take_too_much(&mut self) {
        let mut staying = self.those(|item| item.intent != Intent::Delete);
        while let Some(at) = staying.pop_front() {
            let is_due = self.item(at).is_ours_and_held();
            for link in self
                .links
                .to(at)
                .filter(|link| link.tie == Tie::TakesAlong && (is_due || !link.detachable))
            {
                let taker = &mut self.items[link.from as usize];
                if taker.intent == Intent::Delete {
                    (taker.intent, taker.held_by) =
                        (Intent::Held, Some((at, Relation::WouldTakeAlong)));
                    staying.push_back(link.from);
                }
            }
        }
    }

    /// Brings into view whatever stands between us and a delete, however long the chain.
    fn reveal_blockers(&mut self, around: &Circumstances<'_>) {
        let links = self.links;
        let mut queue = self.those(|item| matches!(item.intent, Intent::Delete | Intent::Held));
        while let Some(held) = queue.pop_front() {
            let users = links
                .to(held)
                .filter(|link| link.tie == Tie::Uses)
                .map(|link| link.from);
            let ours = self.item(held).is_ours();
            let taken = links
                .from(held)
                .filter(|link| ours && link.tie == Tie::TakesAlong && !link.detachable)
                .map(|link| link.to);
            let first_holder = self.item(held).held_by.map(|(holder, _)| holder);
            for blocker in users.chain(taken).chain(first_holder) {
                if self.item(blocker).intent != Intent::Ignore {
                    continue;
                }
                self.reveal(blocker, held, Intent::Leave);
                let item = &mut self.items[blocker as usize];
                if item.resource.draining && self.needed[blocker as usize].is_none() {
                    item.intent = Intent::Await;
                } else if item.is(Verdict::Stray) {
                    let removable = around.door.provider.kind(item.resource.key.kind()).plumbing;
                    let advice =
                        || stray_reason(removable && !around.door.settings.remove_blockers);
                    item.reason = item.resource.obstacle.clone().or_else(|| Some(advice()));
                }
                queue.push_back(blocker);
            }
        }
    }

    fn reveal_chains_to_kept(&mut self) {
        let mut queue = self.those(|item| item.intent == Intent::Keep);
        while let Some(held) = queue.pop_front() {
            if let Some((holder, _)) = self.item(held).held_by
                && self.item(holder).intent == Intent::Ignore
            {
                self.reveal(holder, held, Intent::Keep);
                queue.push_back(holder);
            }
        }
    }

    fn reveal(&mut self, blocker: u32, held: u32, intent: Intent) {
        let (owner, key) = (
            self.item(held).standing.owner,
            self.item(held).resource.key.clone(),
        );
        let item = &mut self.items[blocker as usize];
        (item.intent, item.standing.owner, item.outsider) = (intent, owner, true);
        if item.standing.verdict.is_none() {
            item.standing.verdict = Some(Verdict::Stray);
            item.standing.evidence = format!("holds {key}").into();
        }
    }

    fn hold_for_obstacles(&mut self, around: &Circumstances<'_>, counts: fn(&Error) -> bool) {
        for item in self.items.iter_mut().filter(|item| item.intent.is_work()) {
            let liftable = |obstacle: &&Error| {
                item.intent == Intent::Delete
                    && obstacle
                        .remedies()
                        .iter()
                        .any(|it| around.door.settings.allows(it))
            };
            // What guards against a delete is no reason to keep our mark on a shared resource.
            let moot = |obstacle: &&Error| {
                item.intent == Intent::Release && !obstacle.remedies().is_empty()
            };
            let obstacle = item
                .resource
                .obstacle
                .as_ref()
                .filter(|obstacle| !liftable(obstacle) && !moot(obstacle));
            let withdrawn = item
                .standing
                .owner
                .and_then(|owner| around.memory.withdrawn(owner));
            if let Some(error) = withdrawn
                .or(around.memory.given_up(&item.resource))
                .or(obstacle)
                .filter(|error| counts(error))
            {
                item.reason = Some(error.clone());
                item.intent = if item.is(Verdict::Stray) {
                    Intent::Leave
                } else {
                    Intent::Held
                };
            }
        }
    }

    /// Lets stray plumbing go, but only where that frees something that is to be deleted.
    fn remove_plumbing(&mut self, around: &Circumstances<'_>) {
        let links = self.links;
        let removable: Vec<bool> = (0..self.items.len() as u32)
            .map(|at| self.is_removable(at, around))
            .collect();
        let staying = self.staying(&removable);
        let mut queue = self.those(|item| item.intent == Intent::Delete);
        queue.retain(|&ours| !staying[ours as usize]);
        while let Some(held) = queue.pop_front() {
            for stray in links
                .to(held)
                .filter(|link| link.tie == Tie::Uses)
                .map(|link| link.from as usize)
            {
                let item = &mut self.items[stray];
                if item.intent == Intent::Leave && removable[stray] && !staying[stray] {
                    (item.intent, item.reason) = (Intent::Delete, None);
                    queue.push_back(stray as u32);
                }
            }
        }
        for (item, _) in self
            .items
            .iter_mut()
            .zip(removable)
            .filter(|(item, can)| *can && item.intent == Intent::Leave)
        {
            let hint =
                "It is left while something else blocks the way. Clear that, then run again.";
            item.reason = Some(Error::new(ErrorKind::Protected, NO_PROOF).with_hint(hint));
        }
    }

    fn is_removable(&self, stray: u32, around: &Circumstances<'_>) -> bool {
        let item = self.item(stray);
        let (key, allows) = (&item.resource.key, |remedy: &String| {
            around.door.settings.allows(remedy)
        });
        item.is(Verdict::Stray)
            && item.intent == Intent::Leave
            && !item.resource.draining
            && self.needed[stray as usize].is_none()
            && around.door.provider.kind(key.kind()).plumbing
            && !around.gaps.iter().any(|gap| gap.holds(key))
            && item
                .resource
                .obstacle
                .as_ref()
                .is_none_or(|obstacle| obstacle.remedies().iter().any(allows))
            && around.memory.given_up(&item.resource).is_none()
            && self
                .links
                .from(stray)
                .all(|link| link.tie != Tie::TakesAlong || goes_anyway(self.item(link.to)))
    }

    /// What will stay even if all that is removable goes, with the strays that it needs in order to work.
    fn staying(&self, removable: &[bool]) -> Vec<bool> {
        let stays = |(item, removable): (&Judged, &bool)| {
            matches!(item.intent, Intent::Leave | Intent::Held) && !removable
        };
        let mut staying: Vec<bool> = self.items.iter().zip(removable).map(stays).collect();
        let mut queue: Vec<u32> = (0..)
            .zip(&staying)
            .filter(|(_, stays)| **stays)
            .map(|(at, _)| at)
            .collect();
        while let Some(holder) = queue.pop() {
            for link in self.links.from(holder) {
                let held = link.tie == Tie::Uses
                    || (link.tie == Tie::Needs && removable[link.to as usize]);
                if held && !std::mem::replace(&mut staying[link.to as usize], true) {
                    queue.push(link.to);
                }
            }
        }
        staying
    }
}

fn goes_anyway(item: &Judged) -> bool {
    item.resource.draining || item.intent == Intent::Delete
}

fn stray_reason(removable: bool) -> Error {
    let hint = match removable {
        true => "Delete it, or run again with --remove-blockers.",
        false => "Delete it or move it elsewhere, then run again.",
    };
    Error::new(ErrorKind::Protected, NO_PROOF).with_hint(hint)
}
