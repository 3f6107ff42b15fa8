//! A pass may learn something that bars some changes until the next listing, while the rest of the decision still
//! stands.

use super::{Gate, Life};
use crate::{
    model::{Error, ErrorKind, ResourceIx, Verdict},
    ownership::{Decision, Ground, LinkType, needs::is_part_of},
};

impl Gate<'_> {
    /// The resources that have been barred since the previous call. Any unsent change to them must be withdrawn.
    pub(crate) fn take_newly_barred(&mut self) -> Vec<ResourceIx> {
        std::mem::take(&mut self.newly_barred)
    }

    /// Bars changes to a resource. Returns whether it was not barred already.
    pub(super) fn bar(&mut self, ix: ResourceIx) -> bool {
        let is_new = self.barred.insert(ix);
        if is_new && self.life[ix] != Life::Gone {
            self.newly_barred.push(ix);
        }
        is_new
    }

    /// If a resource has outlived its claim, bars all that is derived from it, and what would take any of that along.
    pub(super) fn bar_if_outlived(&mut self, ix: ResourceIx) {
        if self.life[ix] != Life::Present || !self.has_outlived_its_claim(ix) {
            return;
        }
        let mut unexplored = vec![ix];
        while let Some(unproven) = unexplored.pop() {
            self.bar(unproven);
            self.stays(unproven);
            unexplored.extend(self.passing_citers.remove(&unproven).unwrap_or_default());
        }
    }

    /// Whether a resource that was ours only while its evidence existed has outlived that evidence. Someone may have
    /// rescued it.
    pub(super) fn has_outlived_its_claim(&self, ix: ResourceIx) -> bool {
        let entry = &self.decision.entries[ix];
        if !entry.is_ours_only_while_listed() {
            return false;
        }
        if entry.ground == (Ground::Proof { while_listed: true }) && entry.resource.draining {
            return true;
        }
        let all = entry.resource.claims.iter();
        let mut claims = all.filter(|&it| entry.claim().is_none_or(|ground| ground == it));
        claims.any(|it| it.holds_only_while_listed() && self.cites_what_has_gone(ix, it))
    }

    /// Bars the changes that would harm a resource which stays because of `error`. Returns whether there are any.
    pub(super) fn is_left_for(&mut self, ix: ResourceIx, error: &Error) -> bool {
        let has_needs = error.kind() == ErrorKind::Protected && self.stays_whole(ix);
        self.stays(ix) || has_needs
    }

    /// Bars all that a resource needs, and its parts. Returns whether it has any.
    fn stays_whole(&mut self, ix: ResourceIx) -> bool {
        let Decision { entries, links, .. } = self.decision;
        let mut unexplored = vec![ix];
        let mut has_needs = false;
        while let Some(holder) = unexplored.pop() {
            let newest = self.newest(holder).0;
            if newest.needs_anew(&entries[holder].resource) {
                self.close(newest.clone());
            }
            let parts = links.from(holder, LinkType::TakesAlong).iter();
            let parts = parts.filter(|it| is_part_of(&entries[it.other()], &entries[holder]));
            for edge in parts
                .chain(links.from(holder, LinkType::Uses))
                .chain(links.from(holder, LinkType::Needs))
            {
                has_needs = true;
                if !entries[edge.other()].is(Verdict::Shared) && self.needed.insert(edge.other()) {
                    self.bar(edge.other());
                    self.stays(edge.other());
                    unexplored.push(edge.other());
                }
            }
        }
        has_needs
    }

    /// Records that a resource will not be deleted in this pass, and bars whatever would take it along. Returns whether
    /// anything would.
    pub(super) fn stays(&mut self, ix: ResourceIx) -> bool {
        let mut unexplored = vec![ix];
        let mut would_be_taken = false;
        while let Some(taken) = unexplored.pop() {
            let is_spared = self.decision.entries[taken].is_spared();
            for taker in self.decision.links.to(taken, LinkType::TakesAlong) {
                if self.life[taker.other()] != Life::Present || (taker.is_detachable() && is_spared)
                {
                    continue;
                }
                would_be_taken = true;
                if self.bar(taker.other()) {
                    unexplored.push(taker.other());
                }
            }
        }
        would_be_taken
    }
}
