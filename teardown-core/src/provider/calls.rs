//! What all of one provider's remote calls share: rate limits, slots and counts.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Api, Context, Permit, Plugin, context::Purpose, guard::Activity, rate::Limiter};
use crate::{
    model::Error,
    ownership::Rules,
    report::Emitter,
    util::{FastMap, Mutex, Seeds},
};

pub(crate) struct Calls {
    pub(crate) plugin: Arc<Plugin>,
    pub(super) rules: Arc<Rules>,
    pub(super) events: Arc<Emitter>,
    pub(super) stop: CancellationToken,
    pub(super) seeds: Arc<Seeds>,
    pub(super) slots: Semaphore,
    pub(super) last_listing_error: Arc<Mutex<Option<Error>>>,
    limiters: Mutex<FastMap<String, Arc<Limiter>>>,
    counts: Mutex<BTreeMap<String, u64>>,
}

impl Calls {
    /// No call starts once `stop` is cancelled.
    pub(crate) fn new(
        plugin: Arc<Plugin>,
        rules: Arc<Rules>,
        events: Arc<Emitter>,
        stop: CancellationToken,
        seeds: Arc<Seeds>,
    ) -> Self {
        Self {
            slots: Semaphore::new(rules.options().limits.concurrent_calls),
            plugin,
            rules,
            events,
            stop,
            seeds,
            last_listing_error: Arc::default(),
            limiters: Mutex::default(),
            counts: Mutex::default(),
        }
    }

    /// Continues with the rate limits and counts of `earlier`, which was used for other owners.
    pub(crate) fn continue_from(&self, earlier: &Self) {
        self.limiters.lock().clone_from(&earlier.limiters.lock());
        self.counts.lock().clone_from(&earlier.counts.lock());
    }

    pub(crate) fn listing_context(self: &Arc<Self>) -> Context {
        self.context(Purpose::Listing)
    }

    pub(crate) fn reading_context(self: &Arc<Self>) -> Context {
        self.context(Purpose::Reading)
    }

    pub(crate) fn changing_context(self: &Arc<Self>, permit: Permit) -> Context {
        self.context(Purpose::Change(permit))
    }

    fn context(self: &Arc<Self>, purpose: Purpose) -> Context {
        Context {
            calls: self.clone(),
            activity: Arc::new(Activity::new()),
            purpose,
        }
    }

    pub(crate) fn counts(&self) -> BTreeMap<String, u64> {
        self.counts.lock().clone()
    }

    /// The last error that a listing retried or reported as a gap, since the previous call to this method.
    pub(crate) fn take_listing_error(&self) -> Option<Error> {
        self.last_listing_error.lock().take()
    }

    pub(super) fn limiter(&self, api: &Api) -> Arc<Limiter> {
        let bucket = api.bucket.as_deref().unwrap_or(&api.name);
        let mut limiters = self.limiters.lock();
        if let Some(limiter) = limiters.get(bucket) {
            return limiter.clone();
        }
        let limiter = Arc::new(Limiter::new(api.rate));
        limiters.insert(bucket.into(), limiter.clone());
        limiter
    }

    pub(super) fn count(&self, api: &Api) {
        let mut counts = self.counts.lock();
        if let Some(count) = counts.get_mut(&*api.name) {
            *count += 1;
        } else {
            counts.insert(api.name.to_string(), 1);
        }
    }
}
