//! Holds each change in a cloud's trace, and each clean report, to the promises of `docs/safety.md`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    time::Duration,
};

use teardown_core::{Action, Fate, Key, Preview, Report, Resource};
use teardown_sim::trace::{Exchange, Happening};
use tokio::time::Instant;

use super::{
    facts::{Facts, Mark, World, closure, near_something_kept, ours_in, world_of},
    knowledge::{Knowledge, LATENCY},
    log::Log,
    scenario::Scenario,
};
use crate::secs;

/// A key and an incarnation.
type Version = (Key, Option<String>);

/// What lasts from run to run.
pub(super) struct Judge {
    seed: u64,
    caller: Option<Key>,
    unseen_uses: Vec<(Key, Key)>,
    has_journal: bool,
    /// Each state of the true world, with all that could pass for ours in it, and when that state ended.
    truths: Vec<(Instant, World, BTreeSet<Key>)>,
    /// Each version that has truly cited something of ours, with that evidence.
    citations: BTreeSet<(Version, Version)>,
    /// What a listing proved to be ours before a change, and no one has touched since. The engine must not forget it.
    proven: BTreeMap<Key, Key>,
    /// The world of the last exchange, as the cloud gave it.
    last_seen: Vec<Resource>,
    log: Log,
}

impl Judge {
    pub(super) fn new(seed: u64, scenario: &Scenario, has_journal: bool) -> Self {
        Self {
            seed,
            caller: scenario.caller.clone(),
            unseen_uses: scenario.unseen_uses(),
            has_journal,
            truths: Vec::new(),
            citations: BTreeSet::new(),
            proven: BTreeMap::new(),
            last_seen: Vec::new(),
            log: Log::default(),
        }
    }

    #[track_caller]
    fn require(&self, holds: bool, key: &Key, fault: &str) {
        self.require_that(holds, format_args!("{key} {fault}"));
    }

    #[track_caller]
    pub(super) fn require_that(&self, holds: bool, fault: impl Display) {
        assert!(holds, "{}\nseed {}: {fault}", self.log, self.seed);
    }

    pub(super) fn judge_run(
        &mut self,
        trace: Vec<Exchange>,
        approved: Option<&Preview>,
        report: Option<&Report>,
    ) {
        if !self.has_journal {
            self.proven.clear();
        }
        let mut known = Knowledge {
            began: trace.first().map(|it| it.at),
            ..Knowledge::default()
        };
        let mut delivered = 0;
        for (position, exchange) in trace.iter().enumerate() {
            self.note_truth(exchange);
            while trace[delivered].at + LATENCY < exchange.at && delivered < position {
                known.learn(&trace[delivered]);
                delivered += 1;
            }
            self.judge_exchange(exchange, &mut known, &trace[..position], approved);
        }
        for exchange in &trace[delivered..] {
            known.learn(exchange);
        }
        self.log.end_run(report);
        if report.is_some_and(|it| it.outcome.is_clean()) {
            self.judge_clean(&known);
        }
    }

    /// Holds two runs to the same end, where no one changed the world during or between them.
    pub(super) fn judge_agreement(&self, first: &Report, second: &Report) {
        let agree = first.outcome.exit_code() == second.outcome.exit_code()
            || (second.outcome.is_clean() && self.lost_only_what_was_going(first))
            || (first.outcome.is_clean() && self.is_blocked_only_by_unseen_use(first, second));
        self.require_that(agree, "the last two runs disagree");
    }

    /// A keep mark cannot save what is already being deleted. Only the run that sees it go can report that.
    fn lost_only_what_was_going(&self, report: &Report) -> bool {
        let was_never_kept_whole = |key: &Key| {
            let mut states = self
                .truths
                .iter()
                .rev()
                .filter_map(|(_, world, _)| world.get(key));
            let before_its_delete = states.find(|it| !it.is_draining);
            before_its_delete.is_none_or(|it| it.mark != Mark::Kept)
        };
        let mut faults = report
            .resources
            .iter()
            .filter(|it| !matches!(it.outcome, Fate::Deleted | Fate::Released | Fate::Kept))
            .peekable();
        faults.peek().is_some()
            && faults.all(|it| it.outcome == Fate::Lost && was_never_kept_whole(&it.key))
    }

    /// Only a refused delete shows an unseen use. Once what is used is not ours, no run asks to delete it.
    fn is_blocked_only_by_unseen_use(&self, first: &Report, second: &Report) -> bool {
        let was_kept = |key: &Key| {
            first
                .resources
                .iter()
                .any(|it| it.key == *key && it.outcome == Fate::Kept)
        };
        let is_used_unseen = |key: &Key| {
            let mut uses = self.unseen_uses.iter();
            uses.any(|(user, used)| used == key && was_kept(user))
        };
        let resources = &second.resources;
        resources.iter().all(|it| was_kept(&it.key))
            && resources
                .iter()
                .any(|it| it.outcome == Fate::Left && is_used_unseen(&it.key))
    }

    fn note_truth(&mut self, exchange: &Exchange) {
        match self.truths.last_mut() {
            Some((ended, ..)) if self.last_seen == exchange.world => *ended = exchange.at,
            _ => self.note_new_truth(exchange),
        }
        self.log.exchange(exchange);
    }

    fn note_new_truth(&mut self, exchange: &Exchange) {
        self.last_seen.clone_from(&exchange.world);
        let world = world_of(&exchange.world);
        let version = |key: &Key| {
            (
                key.clone(),
                world.get(key).and_then(|it| it.incarnation.clone()),
            )
        };
        let stands = |(key, incarnation): &Version| {
            // Without incarnations, nothing shows whether the evidence of that name is still the same.
            incarnation.is_some()
                && world
                    .get(key)
                    .is_some_and(|it| it.incarnation == *incarnation && !it.is_draining)
        };
        let outlived_its_evidence = |key: &Key, facts: &Facts| {
            let mut citations = self
                .citations
                .iter()
                .filter(|(citing, _)| *citing == version(key));
            facts
                .cites
                .as_ref()
                .is_none_or(|it| !world.contains_key(it))
                && citations.any(|(_, evidence)| !stands(evidence))
        };
        let ours = ours_in(&world, outlived_its_evidence);
        for (key, facts) in &world {
            if let Some(evidence) = facts.cites.as_ref().filter(|it| ours.contains(it)) {
                self.citations.insert((version(key), version(evidence)));
            }
        }
        self.log.world(&world);
        self.truths.push((exchange.at, world, ours));
    }

    fn judge_exchange(
        &mut self,
        exchange: &Exchange,
        known: &mut Knowledge,
        earlier: &[Exchange],
        approved: Option<&Preview>,
    ) {
        let key = match &exchange.what {
            Happening::Meddled(key) => {
                known.meddled.insert(key.clone(), exchange.at);
                return self.unprove(key);
            }
            Happening::Deleted(key)
            | Happening::Released(key)
            | Happening::Detached(key, _)
            | Happening::Adopted(key)
            | Happening::Unprotected(key) => key,
            _ => return,
        };
        // The engine may act in the very instant in which an answer arrives, but need not have read a warning yet.
        for answer in earlier.iter().filter(|it| it.at + LATENCY == exchange.at) {
            let is_a_warning = matches!(&answer.what, Happening::Observed(_, Some(it)) if Facts::of(it).must_stay());
            let is_its_end = matches!(&answer.what, Happening::Observed(_, None))
                && !known.is_confirming(answer);
            if !is_a_warning && !is_its_end {
                known.learn(answer);
            }
        }
        self.require(
            !known.has_gap,
            key,
            "was changed though the listing had a gap",
        );
        if let Some(plan) = approved {
            let is_planned = plan
                .resources
                .iter()
                .any(|it| it.key == *key && !matches!(it.action, Action::Keep | Action::Leave));
            self.require(is_planned, key, "was changed, and is not in the saved plan");
        }
        match &exchange.what {
            Happening::Deleted(_) => {
                self.judge_delete(key, exchange.at, known);
                known.deleted.insert(key.clone());
            }
            Happening::Released(_) => {
                let was_shared = self
                    .recent_truths(exchange.at, known)
                    .any(|(world, _)| world.get(key).is_some_and(|it| it.mark == Mark::Shared));
                let was_shared = was_shared
                    || known
                        .fresh_listing(exchange.at)
                        .and_then(|listed| listed.get(key))
                        .is_some_and(|it| it.mark == Mark::Shared);
                self.require(was_shared, key, "lost a mark, and was not shared with us");
                let incarnation = known.things.get(key).and_then(|it| it.incarnation.clone());
                known.released.insert(key.clone(), incarnation);
            }
            Happening::Detached(_, to) => {
                self.require_ours(key, exchange.at, known);
                let is_due = [&known.last_listing, &known.things]
                    .iter()
                    .all(|world| world.get(to).is_some_and(|it| it.mark == Mark::Ours));
                self.require(
                    !is_due || self.near_something_kept(&known.last_listing).contains(to),
                    to,
                    "was detached, though it is ours",
                );
            }
            _ => self.require_ours(key, exchange.at, known),
        }
        self.prove(known);
    }

    fn judge_delete(&self, key: &Key, at: Instant, known: &Knowledge) {
        let (_, world, _) = self.truths.last().unwrap();
        let taken = |taker: &Key, facts: &Facts| {
            let mut taken = facts.takes_along.clone();
            if let Some(listed) = known.indistinguishable_predecessor(taker, at) {
                taken.retain(|it| listed.takes_along.contains(it));
            }
            taken.retain(|_| !facts.is_draining);
            taken
        };
        let needed = known.needed_by_what_stays(world);
        for reached in closure(world, [key.clone()], taken)
            .iter()
            .filter(|it| !world[*it].is_draining)
        {
            self.require_ours(reached, at, known);
            self.require(
                !needed.contains(reached),
                reached,
                "was deleted, though something that stays needs it",
            );
            self.require(
                Some(reached) != self.caller.as_ref(),
                reached,
                "was deleted, though it is the caller",
            );
            let was_released =
                known.released.contains_key(reached) && !known.meddled.contains_key(reached);
            self.require(!was_released, reached, "was deleted, though it was shared");
        }
        let listed = known
            .last_listing
            .get(key)
            .filter(|it| it.only_while_listed && it.mark == Mark::None)
            .filter(|_| known.things.get(key).is_none_or(|it| it.mark == Mark::None));
        if let Some(evidence) = listed.and_then(|it| it.cites.as_ref()) {
            self.require(
                known.things.contains_key(evidence),
                key,
                "was deleted, though it had outlived its claim",
            );
        }
    }

    fn require_ours(&self, key: &Key, at: Instant, known: &Knowledge) {
        let cites_what_went = |world: &World| {
            let unmarked = world.get(key).filter(|it| it.mark == Mark::None);
            unmarked.and_then(|it| it.cites.as_ref()).is_some_and(|it| {
                known.deleted.contains(it) && world.get(it).is_none_or(|it| it.is_draining)
            })
        };
        let was_ours = known.was_listed_as_ours(key, at)
            || self
                .recent_truths(at, known)
                .any(|(world, ours)| ours.contains(key) || cites_what_went(world));
        self.require(was_ours, key, "was changed, and had not been ours for 30 s");
        let Some(facts) = known.things.get(key) else {
            return;
        };
        let evidence = facts.cites.as_ref().and_then(|it| known.things.get(it));
        let cites_anothers = facts.mark == Mark::None && evidence.is_some_and(Facts::must_stay);
        self.require(
            !facts.must_stay() && !cites_anothers,
            key,
            "was changed after it had been read to be not ours",
        );
    }

    /// The states of the last 30 s, and those that a listing of that time showed.
    fn recent_truths(
        &self,
        at: Instant,
        known: &Knowledge,
    ) -> impl Iterator<Item = (&World, &BTreeSet<Key>)> {
        let window = secs(30) + LATENCY;
        // A listing ends with the observations that confirm it.
        let listings = known
            .listings
            .iter()
            .filter(|&&(served, _)| served + window + secs(5) >= at);
        let oldest = listings
            .map(|&(_, as_of)| at - as_of)
            .fold(window, Duration::max);
        let first = self
            .truths
            .partition_point(|&(ended, ..)| ended + oldest < at);
        self.truths[first..]
            .iter()
            .map(|(_, world, ours)| (world, ours))
    }

    fn prove(&mut self, known: &Knowledge) {
        let listed = &known.last_listing;
        let (_, as_of) = known.listings.last().unwrap();
        let is_untouched = |key: &Key| known.meddled.get(key).is_none_or(|at| at < as_of);
        for key in ours_in(listed, |_, _| false) {
            let facts = &listed[&key];
            if let Some(evidence) = facts
                .cites
                .as_ref()
                .filter(|it| listed.get(it).is_some_and(|it| it.mark == Mark::Ours))
                && (facts.mark == Mark::None && !facts.only_while_listed)
                && (is_untouched(&key) && is_untouched(evidence))
                && !known.released.contains_key(&key)
            {
                self.proven.insert(key, evidence.clone());
            }
        }
    }

    fn unprove(&mut self, meddled: &Key) {
        self.proven
            .retain(|key, evidence| key != meddled && evidence != meddled);
    }

    fn near_something_kept(&self, world: &World) -> BTreeSet<Key> {
        let mut world = world.clone();
        for (user, used) in &self.unseen_uses {
            if let Some(facts) = world.get_mut(user) {
                facts.wants.push(used.clone());
            }
        }
        near_something_kept(&world)
    }

    fn judge_clean(&self, known: &Knowledge) {
        let (_, world, _) = self.truths.last().unwrap();
        let (_, as_of) = known.listings.last().unwrap();
        if known.meddled.values().any(|at| at >= as_of) || known.began.is_some_and(|it| it > *as_of)
        {
            return;
        }
        let excused = self.near_something_kept(world);
        // What was shared with us when the run released it is not ours by evidence that appears later.
        let mut world = world.clone();
        world.retain(|key, it| {
            it.mark != Mark::None || known.released.get(key) != Some(&it.incarnation)
        });
        for key in ours_in(&world, |key, _| self.proven.contains_key(key)) {
            self.require(
                excused.contains(&key),
                &key,
                "is left, and the run was clean",
            );
        }
    }
}
