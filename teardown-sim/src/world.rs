//! What exists, and the rules by which it may be deleted.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
    time::Duration,
};

use teardown_core::{Error, ErrorKind, Key, Resource, Step, Tags, Timestamp};
use tokio::time::Instant;

use crate::{
    Thing, Trouble, UNPROTECT, Weather,
    thing::{Description, Tie},
};

/// One thing as the cloud itself knows it, for working out how fast any tool could be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Which thing.
    pub key: Key,
    /// How long it takes to go.
    pub takes: Duration,
    /// The positions of the parts that cannot go until it has. Links that can be detached are left out.
    pub holds: Vec<u32>,
    /// Whether something else takes it along, so that it needs no call.
    pub taken_along: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    /// Only referred to so far.
    Unborn,
    Alive,
    Dying,
    /// Taken along, but still held. It goes when the last holder does.
    Doomed,
    Gone(Instant),
}

#[derive(Debug)]
struct Slot {
    key: Key,
    tags: Tags,
    takes: Duration,
    ties: Box<[(Tie, u32)]>,
    trouble: Option<Box<Trouble>>,
    life: Life,
    generation: u32,
    /// How many existing things hold it.
    holds: u32,
}

#[derive(Debug, Default)]
pub(crate) struct World {
    slots: Vec<Slot>,
    index: HashMap<Key, u32, foldhash::fast::RandomState>,
    /// Dates are kept apart from the slots, since few things have one.
    dates: HashMap<u32, Timestamp>,
    descriptions: HashMap<u32, Description>,
    dying: BinaryHeap<Reverse<(Instant, u32)>>,
    has_incarnations: bool,
    observes_evidence: bool,
}

impl World {
    pub(crate) fn new(weather: &Weather) -> Self {
        Self {
            has_incarnations: weather.has_incarnations,
            observes_evidence: weather.observes_evidence,
            ..Self::default()
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn create(&mut self, thing: Thing, now: Instant) {
        let at = self.slot_for(&thing.key);
        if self.exists(at) {
            self.let_go(at, now);
        }
        match thing.created {
            Some(date) => self.dates.insert(at, date),
            None => self.dates.remove(&at),
        };
        match thing.description {
            Some(description) => self.descriptions.insert(at, description),
            None => self.descriptions.remove(&at),
        };
        let ties = thing
            .ties
            .iter()
            .map(|(tie, other)| (*tie, self.slot_for(other)))
            .collect();
        let slot = &mut self.slots[at as usize];
        slot.generation += u32::from(slot.life != Life::Unborn);
        slot.tags = thing.tags;
        slot.takes = thing.takes;
        slot.ties = ties;
        slot.trouble = thing.trouble;
        self.bring_to_life(at);
        if matches!(
            self.slots[at as usize].trouble.as_deref(),
            Some(Trouble::Draining)
        ) {
            self.begin_to_go(at, now);
        }
    }

    fn slot_for(&mut self, key: &Key) -> u32 {
        *self.index.entry(key.clone()).or_insert_with(|| {
            self.slots.push(Slot {
                key: key.clone(),
                tags: Tags::default(),
                takes: Duration::ZERO,
                ties: Box::default(),
                trouble: None,
                life: Life::Unborn,
                generation: 0,
                holds: 0,
            });
            self.slots.len() as u32 - 1
        })
    }

    fn exists(&self, at: u32) -> bool {
        matches!(
            self.slots[at as usize].life,
            Life::Alive | Life::Dying | Life::Doomed
        )
    }

    fn find(&self, key: &Key) -> Option<u32> {
        self.index.get(key).copied().filter(|&at| self.exists(at))
    }

    fn tied(&self, at: u32, test: impl Fn(Tie) -> bool) -> Vec<u32> {
        self.slots[at as usize]
            .ties
            .iter()
            .filter(|(tie, _)| test(*tie))
            .map(|&(_, other)| other)
            .collect()
    }

    fn bring_to_life(&mut self, at: u32) {
        self.slots[at as usize].life = Life::Alive;
        for held in self.tied(at, Tie::holds) {
            self.slots[held as usize].holds += 1;
        }
    }

    fn let_go(&mut self, at: u32, now: Instant) {
        for held in self.tied(at, Tie::holds) {
            self.release(held, now);
        }
    }

    fn release(&mut self, held: u32, now: Instant) {
        let slot = &mut self.slots[held as usize];
        slot.holds -= 1;
        if slot.holds == 0 && slot.life == Life::Doomed {
            slot.life = Life::Dying;
            self.dying.push(Reverse((now, held)));
        }
    }

    fn begin_to_go(&mut self, at: u32, now: Instant) {
        let slot = &mut self.slots[at as usize];
        if slot.life == Life::Alive {
            slot.life = Life::Dying;
            self.dying.push(Reverse((now + slot.takes, at)));
        }
    }

    /// Finishes the deletions that are due.
    pub(crate) fn advance(&mut self, now: Instant) {
        while let Some(&Reverse((when, at))) = self.dying.peek().filter(|next| next.0.0 <= now) {
            self.dying.pop();
            if self.slots[at as usize].life != Life::Dying {
                continue;
            }
            if self.slots[at as usize].holds > 0 {
                self.slots[at as usize].life = Life::Doomed;
                continue;
            }
            let comes_back = match self.slots[at as usize].trouble.as_deref_mut() {
                Some(Trouble::FailsLater) => {
                    self.slots[at as usize].life = Life::Alive;
                    continue;
                }
                Some(Trouble::Recreated(times @ 1..)) => {
                    *times -= 1;
                    true
                }
                Some(Trouble::RecreatedBy(creator)) => {
                    let creator = creator.clone();
                    self.find(&creator).is_some()
                }
                _ => false,
            };
            self.let_go(at, when);
            self.slots[at as usize].life = Life::Gone(when);
            for taken in self.tied(at, Tie::cascades) {
                self.begin_to_go(taken, when);
            }
            if comes_back {
                self.slots[at as usize].generation += 1;
                self.bring_to_life(at);
            }
        }
    }

    pub(crate) fn remove(&mut self, key: &Key, now: Instant) {
        if let Some(at) = self.find(key) {
            self.let_go(at, now);
            self.slots[at as usize].life = Life::Gone(now);
        }
    }

    /// The thing that a delete of `wanted` would reach.
    pub(crate) fn target_of(&self, wanted: &Resource) -> Option<u32> {
        let is_wanted =
            |&at: &u32| !self.has_incarnations || wanted.incarnation == self.incarnation(at);
        self.find(&wanted.key).filter(is_wanted)
    }

    fn incarnation(&self, at: u32) -> Option<String> {
        self.has_incarnations
            .then(|| self.slots[at as usize].generation.to_string())
    }

    pub(crate) fn delete(&mut self, wanted: &Resource, now: Instant) -> Result<Step, Error> {
        let at = self
            .target_of(wanted)
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "no such thing"))?;
        let slot = &self.slots[at as usize];
        match slot.trouble.as_deref() {
            Some(Trouble::Refuses(error)) => return Err(error.clone()),
            Some(Trouble::Protected) => return Err(protected()),
            _ if slot.holds > 0 && slot.life == Life::Alive => {
                return Err(Error::new(ErrorKind::InUse, "something still uses it")
                    .with_code("DependencyViolation"));
            }
            _ => {}
        }
        let at_once =
            slot.takes.is_zero() && !matches!(slot.trouble.as_deref(), Some(Trouble::FailsLater));
        self.begin_to_go(at, now);
        self.advance(now);
        Ok(if at_once {
            Step::Gone
        } else {
            Step::Accepted(None)
        })
    }

    pub(crate) fn observe(&self, key: &Key) -> Option<Resource> {
        self.find(key)
            .map(|at| self.describe_with(at, self.observes_evidence))
    }

    /// All that exists, whether listings show it or not.
    pub(crate) fn truth(&self) -> Vec<Resource> {
        let existing = (0..self.slots.len() as u32).filter(|&at| self.exists(at));
        existing.map(|at| self.describe(at)).collect()
    }

    pub(crate) fn holders(&self, key: &Key) -> Vec<Resource> {
        let Some(held) = self.find(key) else {
            return Vec::new();
        };
        // A search, since refusals are rare and an index would cost every thing memory.
        let holding = |&at: &u32| self.exists(at) && self.tied(at, Tie::holds).contains(&held);
        (0..self.slots.len() as u32)
            .filter(holding)
            .map(|at| self.describe(at))
            .collect()
    }

    pub(crate) fn detach(&mut self, from: &Key, to: &Key, now: Instant) {
        let (Some(from), Some(&to)) = (self.find(from), self.index.get(to)) else {
            return;
        };
        let cut = |&(tie, other): &(Tie, u32)| {
            other == to && matches!(tie, Tie::Names | Tie::TakesAlongUnlessDetached)
        };
        let (gone, stay): (Vec<_>, Vec<_>) = self.slots[from as usize]
            .ties
            .iter()
            .copied()
            .partition(cut);
        self.slots[from as usize].ties = stay.into();
        for _ in gone.iter().filter(|(tie, _)| tie.holds()) {
            self.release(to, now);
        }
    }

    pub(crate) fn withdraw_evidence(&mut self, key: &Key) {
        if let Some(slot) = self.find(key).map(|at| &mut self.slots[at as usize]) {
            slot.ties = slot
                .ties
                .iter()
                .copied()
                .filter(|&(tie, _)| !tie.cites())
                .collect();
        }
    }

    pub(crate) fn tags_mut(&mut self, key: &Key) -> Option<&mut Tags> {
        self.find(key).map(|at| &mut self.slots[at as usize].tags)
    }

    pub(crate) fn trouble_mut(&mut self, key: &Key) -> Option<&mut Option<Box<Trouble>>> {
        self.find(key)
            .map(|at| &mut self.slots[at as usize].trouble)
    }

    pub(crate) fn inventory(&self) -> impl Iterator<Item = &Key> {
        (0..self.slots.len() as u32)
            .filter(|&at| self.exists(at))
            .map(|at| &self.slots[at as usize].key)
    }

    pub(crate) fn blueprint(&self) -> Vec<Part> {
        let existing: Vec<u32> = (0..self.slots.len() as u32)
            .filter(|&at| self.exists(at))
            .collect();
        let positions = |slots: Vec<u32>| {
            slots
                .into_iter()
                .filter_map(|at| existing.binary_search(&at).ok())
        };
        let part = |&at: &u32| {
            let holds = positions(self.tied(at, |tie| tie.holds() && tie != Tie::Names))
                .map(|at| at as u32)
                .collect();
            let slot = &self.slots[at as usize];
            Part {
                key: slot.key.clone(),
                takes: slot.takes,
                holds,
                taken_along: false,
            }
        };
        let mut parts: Vec<Part> = existing.iter().map(part).collect();
        for taken in existing
            .iter()
            .flat_map(|&at| positions(self.tied(at, Tie::cascades)))
        {
            parts[taken].taken_along = true;
        }
        parts
    }

    /// Up to `size` things from position `from`, and the position of the next page.
    pub(crate) fn page(
        &self,
        from: usize,
        size: usize,
        stale_for: Duration,
        now: Instant,
    ) -> (Vec<Resource>, usize) {
        let shown = (from..self.slots.len()).filter(|&at| {
            match (&self.slots[at].life, self.slots[at].trouble.as_deref()) {
                (Life::Unborn, _) | (_, Some(Trouble::Unlisted)) => false,
                (Life::Gone(when), _) => now - *when < stale_for,
                (Life::Alive | Life::Dying | Life::Doomed, _) => true,
            }
        });
        let shown: Vec<usize> = shown.take(size).collect();
        let next = if shown.len() < size {
            self.slots.len()
        } else {
            shown.last().map_or(self.slots.len(), |at| at + 1)
        };
        (
            shown
                .into_iter()
                .map(|at| self.describe(at as u32))
                .collect(),
            next,
        )
    }

    fn describe(&self, at: u32) -> Resource {
        self.describe_with(at, true)
    }

    fn describe_with(&self, at: u32, cites_evidence: bool) -> Resource {
        let slot = &self.slots[at as usize];
        let mut resource = Resource::new(slot.key.clone()).tagged(slot.tags.clone());
        resource.incarnation = self.incarnation(at);
        resource.created = self.dates.get(&at).copied();
        resource.draining = matches!(slot.life, Life::Dying | Life::Doomed);
        resource.obstacle =
            matches!(slot.trouble.as_deref(), Some(Trouble::Protected)).then(protected);
        for &(tie, other) in slot
            .ties
            .iter()
            .filter(|&&(tie, other)| !tie.cites() || (cites_evidence && self.exists(other)))
        {
            resource = stated(resource, tie, self.slots[other as usize].key.clone());
        }
        match self.descriptions.get(&at) {
            Some(Description(describe)) => describe(resource),
            None => resource,
        }
    }
}

fn stated(resource: Resource, tie: Tie, other: Key) -> Resource {
    match tie {
        Tie::Uses => resource.uses(other),
        Tie::Names => resource.uses(other).detachable(),
        Tie::Needs => resource.needs(other),
        Tie::TakesAlong => resource.takes_along(other),
        Tie::TakesAlongUnlessDetached => resource.takes_along(other).detachable(),
        Tie::DerivedFrom => resource.derived_from([other.clone()], format!("belongs to {other}")),
        Tie::DerivedWhile => resource.derived_while([other.clone()], format!("is part of {other}")),
        Tie::GoesBefore => resource.goes_before(other),
        Tie::GoesAfter => resource.goes_after(other),
        Tie::UsesUnseen => resource,
    }
}

fn protected() -> Error {
    Error::new(ErrorKind::Protected, "deletion protection is on").with_remedy(UNPROTECT)
}
