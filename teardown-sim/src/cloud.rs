use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use teardown_core::{Error, Key, Kind, Tags};
use tokio::time::Instant;

use crate::{Part, RateLimit, Thing, Weather, world::World};

/// A simulated cloud, and its provider. Clones share one cloud, so a test can keep one to look at.
#[derive(Clone, Debug)]
pub struct Cloud {
    pub(crate) name: Arc<str>,
    pub(crate) weather: Arc<Weather>,
    state: Arc<Mutex<State>>,
}

/// What the cloud has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Calls of any sort.
    pub calls: u64,
    /// Calls that would change something.
    pub mutations: u64,
    /// Deletes of something that was in use.
    pub refusals: u64,
    /// Calls over a rate limit.
    pub throttles: u64,
    /// The most calls in flight at once.
    pub peak_calls: usize,
}

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) delete_limits: HashMap<String, RateLimit>,
    pub(crate) world: World,
    pub(crate) kinds: HashMap<String, Kind, foldhash::fast::RandomState>,
    pub(crate) failure: Option<Error>,
    pub(crate) listing_failure: Option<Error>,
    /// Tokens, and when they were counted.
    pub(crate) buckets: HashMap<String, (f64, Instant)>,
    pub(crate) dice: fastrand::Rng,
    pub(crate) stats: Stats,
    pub(crate) calls_open: usize,
}

impl Cloud {
    /// An empty cloud, whose provider is called `sim`.
    pub fn new(weather: Weather) -> Self {
        let state = State {
            world: World::default(),
            kinds: HashMap::default(),
            delete_limits: HashMap::new(),
            failure: None,
            listing_failure: None,
            buckets: HashMap::new(),
            dice: fastrand::Rng::with_seed(weather.seed),
            stats: Stats::default(),
            calls_open: 0,
        };
        Self {
            name: "sim".into(),
            weather: Arc::new(weather),
            state: Arc::new(Mutex::new(state)),
        }
    }

    /// Renames the provider, so that one run can have several.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Tells the engine how to schedule a kind.
    pub fn define_kind(&self, name: &str, mut kind: Kind) {
        kind.estimate = kind.estimate.mul_f64(self.weather.time_scale.max(0.0));
        self.state().kinds.insert(name.into(), kind);
    }

    /// Gives one kind its own limit on deletes, in place of [`Weather::delete_limit`].
    pub(crate) fn limit_deletes(&self, kind: &str, limit: RateLimit) {
        self.state().delete_limits.insert(kind.into(), limit);
    }

    /// The limit on deletes of a kind.
    pub fn delete_limit(&self, kind: &str) -> Option<RateLimit> {
        self.state()
            .delete_limits
            .get(kind)
            .copied()
            .or(self.weather.delete_limit)
    }

    /// All that exists, with its true times and holds.
    pub fn blueprint(&self) -> Vec<Part> {
        self.state().world.blueprint()
    }

    /// Adds a thing. If its key is or was in use, it is a namesake of the earlier one.
    pub fn create(&self, mut thing: Thing) {
        let mut state = self.state();
        let spread = 1.0 + self.weather.spread * (2.0 * state.dice.f64() - 1.0);
        thing.takes = thing
            .takes
            .mul_f64((self.weather.time_scale * spread).max(0.0));
        state.world.create(thing, Instant::now());
    }

    /// Removes a thing at once, as a person might.
    pub fn remove(&self, key: &Key) {
        self.state().world.remove(key, Instant::now());
    }

    /// Replaces a thing's tags.
    pub fn retag(&self, key: &Key, tags: impl Into<Tags>) {
        if let Some(old) = self.state().world.tags_mut(key) {
            *old = tags.into();
        }
    }

    /// Makes listings stop citing evidence for a thing, as when a person takes a disk out of an instance.
    pub fn withdraw_evidence(&self, key: &Key) {
        self.state().world.withdraw_evidence(key);
    }

    /// A thing's tags, if it exists.
    pub fn tags(&self, key: &Key) -> Option<Tags> {
        self.state().world.tags_mut(key).cloned()
    }

    /// Answers every call with this error from now on, or stops doing so.
    pub fn fail_calls(&self, error: Option<Error>) {
        self.state().failure = error;
    }

    /// Answers every listing with this error from now on, or stops doing so.
    pub fn fail_listings(&self, error: Option<Error>) {
        self.state().listing_failure = error;
    }

    /// All that exists, including what is still going.
    pub fn inventory(&self) -> BTreeSet<Key> {
        self.state().world.inventory().cloned().collect()
    }

    /// What the cloud has seen so far.
    pub fn stats(&self) -> Stats {
        self.state().stats
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.world.advance(Instant::now());
        state
    }
}
