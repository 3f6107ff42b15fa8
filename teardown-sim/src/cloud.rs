use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use teardown_core::{Error, Key, Kind, Resource, Tags};
use tokio::time::Instant;

use crate::{
    Part, RateLimit, Thing, Weather,
    trace::{Exchange, Happening},
    world::World,
};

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
    pub(crate) observation_failure: Option<Error>,
    pub(crate) failing_kinds: BTreeMap<String, Error>,
    /// What listings show while they are frozen, and when that was true.
    pub(crate) snapshot: Option<(Vec<Resource>, Instant)>,
    pub(crate) caller: Vec<Key>,
    /// When each snapshot of a thing is ready.
    pub(crate) copies: HashMap<Key, Instant>,
    trace: Option<Vec<Exchange>>,
    /// Tokens, and when they were counted.
    pub(crate) buckets: HashMap<String, (f64, Instant)>,
    pub(crate) dice: fastrand::Rng,
    pub(crate) stats: Stats,
    pub(crate) calls_open: usize,
}

impl State {
    pub(crate) fn is_traced(&self) -> bool {
        self.trace.is_some()
    }

    /// Records an exchange. Call it before the change, since the record copies the world as it was.
    pub(crate) fn trace(&mut self, what: impl FnOnce() -> Happening) {
        if let Some(trace) = &mut self.trace {
            trace.push(Exchange {
                at: Instant::now(),
                what: what(),
                world: self.world.truth(),
            });
        }
    }
}

impl Cloud {
    /// An empty cloud, whose provider is called `sim`.
    pub fn new(weather: Weather) -> Self {
        let state = State {
            world: World::new(&weather),
            kinds: HashMap::default(),
            delete_limits: HashMap::new(),
            failure: None,
            listing_failure: None,
            observation_failure: None,
            failing_kinds: BTreeMap::new(),
            snapshot: None,
            caller: Vec::new(),
            copies: HashMap::new(),
            trace: None,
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
        let mut state = self.meddle_with(&thing.key);
        let spread = 1.0 + self.weather.spread * (2.0 * state.dice.f64() - 1.0);
        thing.takes = thing
            .takes
            .mul_f64((self.weather.time_scale * spread).max(0.0));
        state.world.create(thing, Instant::now());
    }

    /// Removes a thing at once, as a person might.
    pub fn remove(&self, key: &Key) {
        self.meddle_with(key).world.remove(key, Instant::now());
    }

    /// Replaces a thing's tags.
    pub fn retag(&self, key: &Key, tags: impl Into<Tags>) {
        if let Some(old) = self.meddle_with(key).world.tags_mut(key) {
            *old = tags.into();
        }
    }

    /// Makes listings stop citing evidence for a thing, as when a person takes a disk out of an instance.
    pub fn withdraw_evidence(&self, key: &Key) {
        self.meddle_with(key).world.withdraw_evidence(key);
    }

    /// Cuts a link that can be detached, as a person might.
    pub fn cut_link(&self, from: &Key, to: &Key) {
        self.meddle_with(to).world.detach(from, to, Instant::now());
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

    /// Leaves a kind out of every listing from now on, with a gap that has this error, or stops doing so.
    pub fn fail_listing_of(&self, kind: &str, error: Option<Error>) {
        let mut state = self.state();
        match error {
            Some(error) => state.failing_kinds.insert(kind.into(), error),
            None => state.failing_kinds.remove(kind),
        };
    }

    /// Answers every observation with this error from now on, or stops doing so.
    pub fn fail_observations(&self, error: Option<Error>) {
        self.state().observation_failure = error;
    }

    /// Has listings show the world as it is now, whatever happens to it, or stops doing so. Observations stay true.
    pub fn freeze_listings(&self, is_frozen: bool) {
        let mut state = self.state();
        let now = Instant::now();
        state.snapshot = is_frozen.then(|| {
            (
                state
                    .world
                    .page(0, usize::MAX, self.weather.stale_for, now)
                    .0,
                now,
            )
        });
    }

    /// Says that the provider's own credentials depend on this thing.
    pub fn acting_as(&self, key: &Key) {
        self.state().caller.push(key.clone());
    }

    /// Returns the exchanges since the last time. None is recorded before the first, since each copies the whole world.
    pub fn take_trace(&self) -> Vec<Exchange> {
        self.state().trace.replace(Vec::new()).unwrap_or_default()
    }

    /// All that exists, including what is still going.
    pub fn inventory(&self) -> BTreeSet<Key> {
        self.state().world.inventory().cloned().collect()
    }

    /// What the cloud has seen so far.
    pub fn stats(&self) -> Stats {
        self.state().stats
    }

    fn meddle_with(&self, key: &Key) -> MutexGuard<'_, State> {
        let mut state = self.state();
        state.trace(|| Happening::Meddled(key.clone()));
        state
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.world.advance(Instant::now());
        state
    }
}
