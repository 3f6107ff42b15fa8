//! The one check before every change: does the decision still stand, on facts that are fresh?
//!
//! The gate never makes a new decision. It compares each reading with the listing. A reading that would have changed
//! the decision closes the gate until there is a new decision. So a keep mark protects its resource, and everything
//! that the resource needs, from the moment that it is read.

mod bars;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{Decision, Disposition, Entry, Ground, LinkType, Rules};
use crate::{
    model::{Claim, Error, ErrorKind, Kinds, LinkKind, Resource, ResourceIx, Verdict},
    util::{FastMap, FastSet},
};

/// How long a reading counts, from the end of the observation or listing that gave it.
pub(crate) const FRESH_FOR: Duration = Duration::from_secs(30);

/// A change that rests on more resources than this is cheaper to check with one listing.
const MOST_READS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A delete, or a remedy that clears its way.
    Delete(ResourceIx),
    /// A release, an adoption or a snapshot.
    Retag(ResourceIx),
    Detach {
        from: ResourceIx,
        to: ResourceIx,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Clearance {
    /// The change may be sent until this time.
    Until(Instant),
    /// These have to be observed first.
    AfterReading(Vec<ResourceIx>),
    /// Only a new listing can tell.
    AfterListing,
    /// The resource is gone. Anything that has its name now is a different resource.
    Gone,
}

/// What an observation showed, compared with the listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum News {
    None,
    /// The listed resource has gone, and a namesake has its place.
    Replaced,
    /// The resource has changed in a way that affects the decision.
    Changed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Present,
    /// It is being deleted, which no later reading could prevent.
    Going,
    Gone,
}

#[derive(Debug)]
enum Reading {
    Taken {
        at: Instant,
        resource: Arc<Resource>,
    },
    /// An observation did not show all that the verdict rests on.
    Useless,
}

pub(crate) struct Gate<'a> {
    decision: &'a Decision,
    rules: &'a Rules,
    kinds: &'a Kinds,
    listed: Instant,
    life: Vec<Life>,
    readings: FastMap<ResourceIx, Reading>,
    /// Kinds whose observations leave evidence out.
    silent_kinds: FastSet<&'a str>,
    /// For each resource, the resources that this pass has detached from it so that it does not take them along, and
    /// the time of each detach.
    detached: FastMap<ResourceIx, Vec<(ResourceIx, Instant)>>,
    /// For each piece of evidence, the resources that cite it and that depend on a claim which holds only while listed.
    passing_citers: FastMap<ResourceIx, Vec<ResourceIx>>,
    /// The resources that have turned out to stay, and those whose change would take them along or expose them.
    barred: FastSet<ResourceIx>,
    newly_barred: Vec<ResourceIx>,
    /// The barred resources that a protected resource needs.
    needed: FastSet<ResourceIx>,
    /// The sightings that the next listing has to agree with.
    contradictions: Vec<Arc<Resource>>,
    is_closed: bool,
}

/// Whether a sighting would change a decision that was made on `earlier`. It must be [complete](Resource::complete_from).
pub(crate) fn is_news(sighting: &Resource, earlier: &Resource, rules: &Rules) -> bool {
    if sighting.is_same_as(earlier)
        && (!sighting.cited_since(earlier).is_empty() || sighting.is_linked_anew(earlier))
    {
        return true;
    }
    let is_protected = sighting
        .obstacle
        .as_ref()
        .is_some_and(|it| it.kind() == ErrorKind::Protected);
    if sighting.needs_anew(earlier) && (is_protected || rules.ownership(sighting).protects()) {
        return true;
    }
    if (&sighting.tags, &sighting.name, &sighting.claims)
        == (&earlier.tags, &earlier.name, &earlier.claims)
    {
        return false;
    }
    let was = rules.ownership(earlier);
    let is = rules.ownership(sighting);
    let is_adopted = is.verdict == Some(Verdict::Owned)
        && (was.verdict.is_none() || was.is_ours() && was.owner == is.owner);
    let changed_hands = (was.verdict, was.owner) != (is.verdict, is.owner)
        || (is.verdict == Some(Verdict::Foreign) && was.evidence != is.evidence);
    let has_another_expiry = |key: &String| !sighting.tags.values(key).eq(earlier.tags.values(key));
    (changed_hands && !is_adopted) || rules.options().expiry_tags.iter().any(has_another_expiry)
}

impl<'a> Gate<'a> {
    /// `listed` is when the decision's listing ended.
    pub(crate) fn new(
        decision: &'a Decision,
        rules: &'a Rules,
        kinds: &'a Kinds,
        listed: Instant,
    ) -> Self {
        let life = |entry: &Entry| {
            if entry.resource.draining {
                Life::Going
            } else {
                Life::Present
            }
        };
        let mut gate = Self {
            decision,
            rules,
            kinds,
            listed,
            life: decision.entries.iter().map(life).collect(),
            readings: FastMap::default(),
            silent_kinds: FastSet::default(),
            detached: FastMap::default(),
            passing_citers: FastMap::default(),
            barred: FastSet::default(),
            newly_barred: Vec::new(),
            needed: FastSet::default(),
            contradictions: Vec::new(),
            is_closed: false,
        };
        for &(derived, evidence) in &decision.citations {
            if decision.entries[derived].rests_on_a_passing_claim {
                gate.passing_citers
                    .entry(evidence)
                    .or_default()
                    .push(derived);
            }
        }
        for ix in decision.those(|entry| entry.rests_on_a_passing_claim) {
            gate.bar_if_outlived(ix);
        }
        // No change is waiting yet, so none has to be withdrawn.
        gate.newly_barred.clear();
        gate
    }

    /// Whether a reading has contradicted the decision, so that no change may start.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(crate) fn into_contradictions(self) -> Vec<Arc<Resource>> {
        self.contradictions
    }

    /// The newest sighting of a resource, and when it was read.
    pub(crate) fn newest(&self, ix: ResourceIx) -> (&Arc<Resource>, Instant) {
        match self.readings.get(&ix) {
            Some(Reading::Taken { at, resource }) => (resource, *at),
            _ => (&self.decision.entries[ix].resource, self.listed),
        }
    }

    pub(crate) fn check(&self, change: Change, now: Instant) -> Clearance {
        let (Change::Delete(subject)
        | Change::Retag(subject)
        | Change::Detach { from: subject, .. }) = change;
        if self.life[subject] == Life::Gone {
            return Clearance::Gone;
        }
        if self.is_closed || self.barred.contains(&subject) || self.has_outlived_its_claim(subject)
        {
            return Clearance::AfterListing;
        }
        if now < self.listed + FRESH_FOR {
            return Clearance::Until(self.listed + FRESH_FOR);
        }
        let Some(facts) = self.facts_behind(change, subject) else {
            return Clearance::AfterListing;
        };
        let mut until = now + FRESH_FOR;
        let mut stale = Vec::new();
        let is_delete = matches!(change, Change::Delete(_));
        for ix in facts {
            // Only a listing shows what has been put in a container.
            let kind = self.decision.entries[ix].resource.key.kind();
            if is_delete && self.kinds.get(kind).container {
                return Clearance::AfterListing;
            }
            // Observations need not show links, so only a listing can renew a detach.
            for &(_, at) in self.detached_from(ix).filter(|_| is_delete) {
                if now >= at + FRESH_FOR {
                    return Clearance::AfterListing;
                }
                until = until.min(at + FRESH_FOR);
            }
            match self.readings.get(&ix) {
                Some(Reading::Taken { at, .. }) if now < *at + FRESH_FOR => {
                    until = until.min(*at + FRESH_FOR)
                }
                Some(Reading::Useless) => return Clearance::AfterListing,
                _ if !self.can_be_observed(ix) => return Clearance::AfterListing,
                _ => stale.push(ix),
            }
        }
        if stale.is_empty() {
            Clearance::Until(until)
        } else {
            Clearance::AfterReading(stale)
        }
    }

    fn detached_from(&self, ix: ResourceIx) -> impl Iterator<Item = &(ResourceIx, Instant)> {
        self.detached.get(&ix).into_iter().flatten()
    }

    /// Whether an observation shows a resource taking along what this pass has detached from it.
    fn is_attached_again(&self, ix: ResourceIx, fresh: &Resource) -> bool {
        self.detached_from(ix).any(|&(to, _)| {
            let key = &self.decision.entries[to].resource.key;
            let mut links = fresh.links.iter();
            links.any(|link| link.kind == LinkKind::TakesAlong && link.other == *key)
        })
    }

    /// The resources that a change would touch, and the evidence for each. `None` if they are too many.
    fn facts_behind(&self, change: Change, subject: ResourceIx) -> Option<Vec<ResourceIx>> {
        let mut facts = vec![subject];
        if let Change::Detach { to, .. } = change {
            self.add_fact(&mut facts, to)?;
        }
        let mut next = 0;
        while let (Change::Delete(_), Some(&taker)) = (change, facts.get(next)) {
            for edge in self.decision.links.from(taker, LinkType::TakesAlong) {
                if !(edge.is_detachable() && self.decision.entries[edge.other()].is_spared()) {
                    self.add_fact(&mut facts, edge.other())?;
                }
            }
            next += 1;
        }
        let mut next = 0;
        while let Some(&fact) = facts.get(next) {
            for ground in self
                .decision
                .evidence_of(fact)
                .chain(self.held_by_stray(fact))
            {
                self.add_fact(&mut facts, ground)?;
            }
            next += 1;
        }
        Some(facts)
    }

    /// The resources that a stray blocks. A stray is deleted only in order to unblock them.
    fn held_by_stray(&self, ix: ResourceIx) -> impl Iterator<Item = ResourceIx> {
        let Decision { entries, links, .. } = self.decision;
        let is_removed =
            entries[ix].is(Verdict::Stray) && entries[ix].disposition == Disposition::Delete;
        let used = if is_removed {
            links.from(ix, LinkType::Uses)
        } else {
            &[]
        };
        used.iter()
            .map(|edge| edge.other())
            .filter(|&it| entries[it].disposition == Disposition::Delete)
    }

    fn add_fact(&self, facts: &mut Vec<ResourceIx>, ix: ResourceIx) -> Option<()> {
        if self.life[ix] == Life::Present && !facts.contains(&ix) {
            facts.push(ix);
        }
        (facts.len() <= MOST_READS).then_some(())
    }

    /// Whether an observation could show all that a resource's verdict rests on.
    fn can_be_observed(&self, ix: ResourceIx) -> bool {
        let entry = &self.decision.entries[ix];
        match entry.ground {
            _ if !entry.is_ours() => true,
            Ground::Itself if entry.claim_to_repeat().is_none() => true,
            Ground::Itself | Ground::Claim(_) => {
                !self.silent_kinds.contains(entry.resource.key.kind())
            }
            Ground::Proof { .. } | Ground::Doubt(_) | Ground::Deleting => false,
        }
    }

    /// Records an observation of a resource that is present.
    pub(crate) fn read(&mut self, ix: ResourceIx, mut fresh: Resource, now: Instant) -> News {
        let decision = self.decision;
        let entry = &decision.entries[ix];
        let listed = &*entry.resource;
        let has_gone = self.life[ix] == Life::Gone;
        let needed_claim = entry.claim_to_repeat();
        let shows_its_ground =
            needed_claim.is_none_or(|claim| fresh.claims.iter().any(|it| it.repeats(claim)));
        let is_attached_again = self.is_attached_again(ix, &fresh);
        fresh.complete_from(listed);
        let fresh = Arc::new(fresh);
        let is_news = is_attached_again || is_news(&fresh, listed, self.rules);
        if is_news {
            self.close(fresh.clone());
        }
        if has_gone || !fresh.is_same_as(listed) {
            self.contradictions.extend((!is_news).then_some(fresh));
            // A container would take the namesake along, which no listing has judged.
            if self.life[ix] == Life::Present {
                self.stays(ix);
            }
            // Without its mark, a shared resource would be derived from the namesake.
            for &(_, shared) in decision.mark_waits.iter().filter(|it| it.0 == ix) {
                self.bar(shared);
            }
            self.gone(ix);
            return News::Replaced;
        }
        self.life[ix] = Life::Present;
        if is_news {
            return News::Changed;
        }
        if let Some(obstacle) = fresh
            .obstacle
            .as_ref()
            .filter(|it| !self.rules.options().lifts(it))
            && self.is_left_for(ix, obstacle)
        {
            self.contradictions.push(fresh.clone());
        }
        if !shows_its_ground {
            self.silent_kinds.insert(listed.key.kind());
        }
        let reading = if shows_its_ground && self.is_confirmed_by(ix, &fresh) {
            Reading::Taken {
                at: now,
                resource: fresh,
            }
        } else if now < self.listed + FRESH_FOR {
            // The listing still counts, but the provider should get the newest data.
            Reading::Taken {
                at: self.listed,
                resource: fresh,
            }
        } else {
            Reading::Useless
        };
        self.readings.insert(ix, reading);
        News::None
    }

    /// Whether an observation can renew a verdict. It cannot if the verdict rests on a proof, or on the key of evidence
    /// that is gone, because only a listing checks those.
    fn is_confirmed_by(&self, ix: ResourceIx, fresh: &Resource) -> bool {
        let entry = &self.decision.entries[ix];
        match entry.claim() {
            _ if !entry.is_ours() || entry.ground == Ground::Itself => true,
            Some(claim) => {
                !self.cites_what_has_gone(ix, claim) || self.rules.ownership(fresh).is_ours()
            }
            None => false,
        }
    }

    fn cites_what_has_gone(&self, ix: ResourceIx, claim: &Claim) -> bool {
        claim.evidence().iter().any(|key| {
            let listed = self.decision.find_evidence(ix, key);
            listed.is_none_or(|it| self.life[it] == Life::Gone)
        })
    }

    /// Records what a refusal said about a holder. A refusal may give only part of the facts, so it does not count as a
    /// fresh reading.
    pub(crate) fn hear(&mut self, holder: &Resource) {
        let Some(ix) = self.decision.find(&holder.key) else {
            self.is_closed |= self.rules.ownership(holder).protects();
            return;
        };
        let listed = &self.decision.entries[ix].resource;
        let mut heard = holder.clone();
        heard.complete_from(listed);
        if is_news(&heard, listed, self.rules) {
            self.close(Arc::new(heard));
        }
    }

    fn close(&mut self, sighting: Arc<Resource>) {
        self.is_closed = true;
        self.contradictions.push(sighting);
    }

    /// An observation has shown nothing of a resource's tags.
    pub(crate) fn unreadable(&mut self, ix: ResourceIx) {
        self.readings.insert(ix, Reading::Useless);
    }

    pub(crate) fn detached(&mut self, from: ResourceIx, to: ResourceIx, now: Instant) {
        if self.decision.links.has(from, LinkType::TakesAlong, to) {
            self.detached.entry(from).or_default().push((to, now));
        }
    }

    /// A resource is being deleted.
    pub(crate) fn going(&mut self, ix: ResourceIx) {
        if self.life[ix] == Life::Present {
            self.life[ix] = Life::Going;
        }
    }

    /// A resource's delete was refused, or has failed in the background.
    pub(crate) fn not_going(&mut self, ix: ResourceIx) {
        if self.life[ix] == Life::Going && !self.decision.entries[ix].resource.draining {
            self.life[ix] = Life::Present;
        }
    }

    /// Records that the pass has given up on a resource. Unless its deletion has already begun, nothing may take it
    /// along.
    pub(crate) fn failed(&mut self, ix: ResourceIx, error: &Error) {
        if self.life[ix] == Life::Present || error.kind() == ErrorKind::Protected {
            self.is_left_for(ix, error);
        }
    }

    pub(crate) fn gone(&mut self, ix: ResourceIx) {
        self.life[ix] = Life::Gone;
        self.readings.remove(&ix);
        for citer in self.passing_citers.remove(&ix).unwrap_or_default() {
            self.bar_if_outlived(citer);
        }
    }
}
