//! A random cloud, and random changes to it.

use std::{collections::BTreeSet, time::Duration};

use fastrand::Rng;
use teardown_core::{Error, ErrorKind, Key, Kind, Tags};
use teardown_sim::{Cloud, RateLimit, Thing, Trouble, Weather, owned_by};
use tokio::time::sleep;

use crate::{KEPT, denied, secs};

const KINDS: [&str; 2] = ["machine", "data"];

#[derive(Clone, Copy)]
enum Link {
    Uses,
    UsesUnseen,
    Needs,
    TakesAlong,
    TakesAlongUnlessDetached,
    GoesBefore,
}

pub(super) struct Scenario {
    pub(super) rng: Rng,
    pub(super) cloud: Cloud,
    pub(super) caller: Option<Key>,
    pub(super) lifts_protection: bool,
    /// Without tags, only names and evidence show what is ours.
    has_tags: bool,
    keys: Vec<Key>,
    /// For each thing, its links to later ones. A namesake has the same.
    links: Vec<Vec<(Link, usize)>>,
}

impl Scenario {
    pub(super) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let has_tags = rng.usize(..8) > 0;
        let cloud = Cloud::new(weather(&mut rng, has_tags));
        for name in KINDS {
            let mut kind = Kind::default();
            kind.delete_batch = rng.usize(1..3);
            kind.observe_batch = rng.usize(1..4);
            kind.concurrency = rng.usize(1..4);
            cloud.define_kind(name, kind);
        }
        let size = rng.usize(2..10);
        let keys: Vec<Key> = (0..size)
            .map(|number| Key::new(KINDS[rng.usize(..2)], "", &format!("us-{number}")))
            .collect();
        let links = (0..size).map(|from| links(from, size, &mut rng)).collect();
        let caller = (rng.usize(..10) == 0).then(|| keys[rng.usize(..size)].clone());
        if let Some(key) = &caller {
            cloud.acting_as(key);
        }
        let lifts_protection = rng.bool();
        let mut scenario = Self {
            rng,
            cloud,
            caller,
            lifts_protection,
            has_tags,
            keys,
            links,
        };
        for number in 0..size {
            scenario.create(number);
        }
        scenario.cloud.take_trace();
        scenario
    }

    fn create(&mut self, number: usize) {
        let time = secs([0, 0, 5, 45, 100][self.rng.usize(..5)]);
        let mut thing = Thing::new(self.keys[number].clone()).takes(time);
        for &(link, other) in &self.links[number] {
            let other = &self.keys[other];
            thing = match link {
                Link::Uses => thing.uses(other),
                Link::UsesUnseen => thing.uses_unseen(other),
                Link::Needs => thing.needs(other),
                Link::TakesAlong => thing.takes_along(other),
                Link::TakesAlongUnlessDetached => thing.takes_along_unless_detached(other),
                Link::GoesBefore => thing.goes_before(other),
            };
        }
        thing = match self.rng.usize(..14) {
            0 => thing.with(denied()),
            1 => thing.with(Trouble::Protected),
            _ => thing,
        };
        let thing = self.give_it_an_owner(thing, number);
        self.cloud.create(thing);
    }

    fn give_it_an_owner(&mut self, thing: Thing, number: usize) -> Thing {
        let other =
            self.keys[(number + self.rng.usize(1..self.keys.len())) % self.keys.len()].clone();
        // Most evidence is what uses a thing or takes it along, and so has to go first.
        let parent = self
            .links
            .iter()
            .position(|links| links.iter().any(|&(_, to)| to == number));
        let evidence = parent
            .filter(|_| self.rng.usize(..4) > 0)
            .map_or(other, |parent| self.keys[parent].clone());
        let suffix = format!("-{number}");
        let shared = [("cluster/us", "shared")];
        match self.rng.usize(..22) {
            0..4 => thing.derived_from(&evidence),
            4 | 5 => thing.derived_while(&evidence),
            6 => thing.described(move |it| it.entry_in_shared(evidence.clone(), "it is an entry")),
            7 => thing.described(|it| it.named_after("us", "-lookalike")),
            8 => thing,
            9 if self.has_tags => thing
                .tagged(shared)
                .described(move |it| it.derived_from([evidence.clone()], "it was made from it")),
            10..=13 if self.has_tags => thing.tagged(self.tags()),
            15.. if self.has_tags => thing.tagged(owned_by("us")),
            _ => thing.described(move |it| it.named_after("us", suffix.clone())),
        }
    }

    fn tags(&mut self) -> Tags {
        match self.rng.usize(..7) {
            0 | 1 => KEPT.into(),
            2 => owned_by("them"),
            3 => [("cluster/us", "owned"), ("cluster/them", "owned")].into(),
            4 => [("cluster/us", "shared")].into(),
            5 => Tags::default(),
            _ => owned_by("us"),
        }
    }

    pub(super) async fn meddle_for_a_while(&mut self) {
        for _ in 0..self.rng.usize(..7) {
            sleep(Duration::from_millis(self.rng.u64(..30_000))).await;
            self.meddle();
        }
    }

    pub(super) fn meddle(&mut self) {
        let number = self.rng.usize(..self.keys.len());
        let key = self.keys[number].clone();
        let takes_it = |links: &Vec<(Link, usize)>| {
            links.iter().any(|&(link, to)| {
                to == number && matches!(link, Link::TakesAlong | Link::TakesAlongUnlessDetached)
            })
        };
        let taker = self.links.iter().position(takes_it);
        match (self.rng.usize(..14), taker) {
            (0..5, _) if self.has_tags => self.cloud.clone().retag(&key, self.tags()),
            // A real cascade follows an id, and would not reach a namesake.
            (0..9, None) => self.create(number),
            (5..9, Some(taker)) => self.cloud.cut_link(&self.keys[taker], &key),
            (0..10, _) => self.cloud.withdraw_evidence(&key),
            (10, _) => self.cloud.remove(&key),
            (11 | 12, _) => self.cloud.freeze_listings(self.rng.usize(..3) > 0),
            _ => {
                let error = self
                    .rng
                    .bool()
                    .then(|| Error::new(ErrorKind::Denied, "no listing"));
                self.cloud.fail_listing_of(key.kind(), error);
            }
        }
    }

    pub(super) fn calm_down(&self) {
        self.cloud.freeze_listings(false);
        for kind in KINDS {
            self.cloud.fail_listing_of(kind, None);
        }
    }

    /// Each user and what it uses, where only a refusal shows that.
    pub(super) fn unseen_uses(&self) -> Vec<(Key, Key)> {
        let mut pairs = Vec::new();
        for (user, links) in self.keys.iter().zip(&self.links) {
            for &(link, used) in links {
                if matches!(link, Link::UsesUnseen) {
                    pairs.push((user.clone(), self.keys[used].clone()));
                }
            }
        }
        pairs
    }

    pub(super) fn inventory(&self) -> BTreeSet<(Key, String)> {
        let with_tags = |key: Key| {
            let tags = format!("{:?}", self.cloud.tags(&key));
            (key, tags)
        };
        self.cloud.inventory().into_iter().map(with_tags).collect()
    }
}

fn weather(rng: &mut Rng, has_tags: bool) -> Weather {
    let mut weather = Weather::default();
    weather.seed = rng.u64(..);
    weather.has_incarnations = rng.usize(..4) > 0;
    weather.adopts = has_tags && rng.bool();
    weather.observes_evidence = rng.bool();
    // At this rate a change waits for longer than its facts are fresh.
    weather.delete_limit = (rng.usize(..4) == 0).then(|| RateLimit::published(1, 0.02));
    weather.faults.throttle = [0.0, 0.1][rng.usize(..2)];
    weather
}

fn links(from: usize, size: usize, rng: &mut Rng) -> Vec<(Link, usize)> {
    use Link::*;
    let count = if from + 1 == size { 0 } else { rng.usize(..3) };
    let choices = [
        Uses,
        Uses,
        Uses,
        UsesUnseen,
        Needs,
        Needs,
        TakesAlong,
        TakesAlongUnlessDetached,
        TakesAlongUnlessDetached,
        GoesBefore,
    ];
    (0..count)
        .map(|_| {
            (
                choices[rng.usize(..choices.len())],
                rng.usize(from + 1..size),
            )
        })
        .collect()
}
