use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
    time::Duration,
};

use tokio::{sync::Semaphore, time::timeout};

use super::{
    Activity,
    call::{Call, Failure},
    rate::{Limiter, Rate},
};
use crate::{
    Error, Limits, Provider, Resource, Result, Selector, Tags, output::Emitter, ownership::Rules,
    settings::Settings, shared::Shared,
};

/// Names a remote call, for rate limits, counts and errors. A `&'static str` converts into one.
#[derive(Clone, Debug)]
pub struct Api {
    pub(super) name: Cow<'static, str>,
    bucket: Option<Cow<'static, str>>,
    rate: Option<Rate>,
    pub(super) timeout: Option<Duration>,
}

impl Api {
    /// A call with a rate limit of its own, which is learnt from throttles.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self {
            name: name.into(),
            bucket: None,
            rate: None,
            timeout: None,
        }
    }

    /// Shares one rate limit with the other calls that name this bucket.
    #[must_use]
    pub fn bucket(mut self, bucket: impl Into<Cow<'static, str>>) -> Self {
        self.bucket = Some(bucket.into());
        self
    }

    /// States the service's published limit, which is then never exceeded.
    #[must_use]
    pub fn rate(mut self, burst: u32, per_second: f64) -> Self {
        self.rate = (per_second >= 1e-3).then_some(Rate {
            burst: f64::from(burst.max(1)),
            per_second,
        });
        self
    }

    /// Replaces [`Limits::call_timeout`] for a call that is known to be long.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }
}

impl From<&'static str> for Api {
    fn from(name: &'static str) -> Self {
        Self::new(name)
    }
}

/// One provider's part in a run: what all of its contexts share.
pub(crate) struct Door {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) rules: Rules,
    pub(crate) settings: Arc<Settings>,
    pub(crate) events: Emitter,
    pub(super) slots: Semaphore,
    limiters: Shared<HashMap<String, Arc<Limiter>>>,
    counts: Shared<BTreeMap<String, u64>>,
    refusal: Shared<Option<Error>>,
}

impl Door {
    pub(crate) fn new(
        provider: Arc<dyn Provider>,
        selector: Selector,
        settings: Arc<Settings>,
    ) -> Self {
        Self {
            rules: Rules::new(
                selector,
                provider.marks(),
                &settings.keeps,
                &settings.skipped_kinds,
            ),
            events: Emitter::new(
                provider.name(),
                settings.listener.clone(),
                settings.limits.warn_after,
            ),
            slots: Semaphore::new(settings.limits.concurrent_calls),
            limiters: Shared::default(),
            counts: Shared::default(),
            refusal: Shared::default(),
            provider,
            settings,
        }
    }

    /// A door for other owners, which goes on with this one's rate limits and counts.
    pub(crate) fn reopen(&self, selector: Selector) -> Self {
        let door = Self::new(self.provider.clone(), selector, self.settings.clone());
        door.limiters.lock().clone_from(&self.limiters.lock());
        door.counts.lock().clone_from(&self.counts.lock());
        door
    }

    pub(crate) fn listing_context(self: &Arc<Self>) -> Context {
        Context {
            door: self.clone(),
            activity: Arc::new(Activity::new()),
            listing: true,
        }
    }

    pub(crate) fn resource_context(self: &Arc<Self>) -> Context {
        Context {
            listing: false,
            ..self.listing_context()
        }
    }

    pub(crate) fn counts(&self) -> BTreeMap<String, u64> {
        self.counts.lock().clone()
    }

    /// Ends the run: nothing more can be seen or deleted with these credentials.
    pub(crate) fn refuse_credentials(&self, error: &Error) {
        self.refusal.lock().get_or_insert_with(|| error.clone());
        self.settings.stop.cancel();
    }

    pub(crate) fn refused_credentials(&self) -> Option<Error> {
        self.refusal.lock().clone()
    }

    pub(super) fn limiter(&self, api: &Api) -> Arc<Limiter> {
        let bucket = api.bucket.as_deref().unwrap_or(&api.name);
        let mut limiters = self.limiters.lock();
        match limiters.get(bucket) {
            Some(limiter) => limiter.clone(),
            None => limiters
                .entry(bucket.into())
                .or_insert(Arc::new(Limiter::new(api.rate)))
                .clone(),
        }
    }

    pub(super) fn count(&self, api: &Api) {
        let mut counts = self.counts.lock();
        match counts.get_mut(&*api.name) {
            Some(count) => *count += 1,
            None => drop(counts.insert(api.name.to_string(), 1)),
        }
    }
}

/// A provider's view of the run, and its way to the remote service.
pub struct Context {
    pub(super) door: Arc<Door>,
    pub(crate) activity: Arc<Activity>,
    pub(super) listing: bool,
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("provider", &self.door.provider.name())
            .finish_non_exhaustive()
    }
}

impl Context {
    /// Whose resources are wanted.
    pub fn selector(&self) -> &Selector {
        self.door.rules.selector()
    }

    /// Whether a [sweep](crate::Builder::sweep) is looking for owners, so that the selector has none yet.
    ///
    /// Send all that [`selects`](Self::selects) accepts, wherever it is, with its tags and creation
    /// time. Links and holders are not needed, and nothing will be deleted on this listing's word.
    pub fn is_census(&self) -> bool {
        self.selector().census.is_some()
    }

    /// The run's limits.
    pub fn limits(&self) -> &Limits {
        &self.door.settings.limits
    }

    /// Whether these tags match the selector or are shared with it. Use it to narrow a search; it is no verdict.
    pub fn selects(&self, tags: &Tags) -> bool {
        self.door.rules.selects(tags)
    }

    /// The keys of those tags that mark a resource as shared with a selected owner.
    pub fn shared_marks<'t>(&self, tags: &'t Tags) -> Vec<&'t str> {
        self.door
            .rules
            .shared_marks(tags)
            .map(|(key, _)| key)
            .collect()
    }

    /// Whether a keep rule, tag or claim covers `resource`.
    pub fn keeps(&self, resource: &Resource) -> bool {
        self.door.rules.keep_reason(resource).is_some()
    }

    /// Whether the user asked to skip this kind. What is listed all the same is kept.
    pub fn skips(&self, kind: &str) -> bool {
        self.door.rules.skips(kind)
    }

    /// Makes one remote request, under the timeout and the API's rate limit.
    ///
    /// `request` runs again after a throttle, a transient error or refreshed credentials, so it
    /// must be safe to repeat, and must not itself use this method. Once the run is ending, the
    /// answer is [`Cancelled`](crate::ErrorKind::Cancelled).
    pub async fn call<T, F>(&self, api: impl Into<Api>, mut request: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        // This body is compiled once for each of a provider's calls, so all that can be is left to `Call`.
        let _open = self.activity.open_call();
        let mut call = Call::new(self, api.into());
        loop {
            let slot = call.admit().await?;
            let failure = match timeout(call.timeout(), request()).await {
                Ok(Ok(value)) => {
                    call.served();
                    return Ok(value);
                }
                Ok(Err(error)) => Failure::Answered(error),
                Err(_) => Failure::TimedOut,
            };
            drop(slot);
            call.pause_or_give_up(failure).await?;
        }
    }
}
