//! A provider's view of the run, and how it names its calls.

use std::{borrow::Cow, fmt, sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{
    Calls, Permit,
    call::{Call, Failure},
    guard::Activity,
    rate::Rate,
};
use crate::model::{DataPolicy, Limits, Resource, Result, Selector, Tags};

/// Names a remote call, for rate limits, counts and errors. A `&'static str` converts into one.
#[derive(Clone, Debug)]
pub struct Api {
    pub(super) name: Cow<'static, str>,
    pub(super) bucket: Option<Cow<'static, str>>,
    pub(super) rate: Option<Rate>,
    pub(super) timeout: Option<Duration>,
}

impl Api {
    /// A call that has its own rate limit. The engine learns the limit from throttled requests.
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

/// A provider's view of the run. The provider sends its remote requests through it.
pub struct Context {
    pub(super) calls: Arc<Calls>,
    pub(crate) activity: Arc<Activity>,
    pub(super) purpose: Purpose,
}

pub(super) enum Purpose {
    Listing,
    Reading,
    /// A read just before a change.
    Checking,
    Change(Permit),
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("provider", &self.calls.plugin.name)
            .finish_non_exhaustive()
    }
}

impl Context {
    /// The context for a read that is made during a change. The read does not count as the start of the change, so the
    /// change still needs a valid permit.
    pub(crate) fn for_reading(&self) -> Self {
        Self {
            calls: self.calls.clone(),
            activity: self.activity.clone(),
            purpose: Purpose::Checking,
        }
    }

    /// The owners whose resources the provider should list.
    pub fn selector(&self) -> &Selector {
        self.calls.rules.selector()
    }

    /// Whether a [sweep](crate::Builder::sweep) is looking for owners. If so, the selector has no owners yet.
    ///
    /// In a census, send every resource that [`selects`](Self::selects) accepts, wherever it is, with its tags and
    /// creation time. Links and holders are not needed, because the engine deletes nothing on the basis of this
    /// listing.
    pub fn is_census(&self) -> bool {
        self.calls.rules.is_census()
    }

    /// The run's limits.
    pub fn limits(&self) -> &Limits {
        &self.calls.rules.options().limits
    }

    /// The user's choice for resources that hold data. The engine enforces it.
    pub fn data_policy(&self) -> Option<DataPolicy> {
        self.calls.rules.options().data
    }

    /// Whether the user has allowed this remedy. Use it to skip reads that only the remedy needs. The engine itself
    /// enforces the choice.
    pub fn allows(&self, remedy: &str) -> bool {
        self.calls.rules.options().allows(remedy)
    }

    /// Whether these tags match the selector, or mark a resource as shared with a selected owner. Use it to narrow a
    /// search. The engine still decides the verdict.
    pub fn selects(&self, tags: &Tags) -> bool {
        self.calls.rules.selects(tags)
    }

    /// The keys of those tags that mark a resource as shared with a selected owner.
    pub fn shared_marks<'t>(&self, tags: &'t Tags) -> Vec<&'t str> {
        self.calls
            .rules
            .shared_marks(tags)
            .map(|(key, _)| key)
            .collect()
    }

    /// Whether a keep rule, tag or claim covers `resource`.
    pub fn keeps(&self, resource: &Resource) -> bool {
        self.calls.rules.keep_reason(resource).is_some()
    }

    /// Whether `now`, a later reading of a resource, is kept, has become someone else's, or has lost the tags that
    /// selected it.
    pub(crate) fn has_stopped_being_ours(&self, before: &Resource, now: &Resource) -> bool {
        let rules = &self.calls.rules;
        self.keeps(now)
            || (rules.ownership(now).protects() && !rules.ownership(before).protects())
            || (rules.selects(&before.tags) && !rules.selects(&now.tags))
    }

    /// Whether the user asked to skip this kind. If the provider lists such a resource anyway, the engine keeps it.
    pub fn skips(&self, kind: &str) -> bool {
        self.calls.rules.skips(kind)
    }

    /// Makes one remote request, under the timeout and the API's rate limit.
    ///
    /// `request` runs again after a throttle, a transient error or refreshed credentials, so it
    /// must be safe to repeat, and must not itself use this method. Once the run is ending, or the
    /// engine has to judge the resource again, the answer is [`Cancelled`](crate::ErrorKind::Cancelled).
    /// Pass that error on.
    pub async fn call<T, F>(&self, api: impl Into<Api>, mut request: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        // This body is compiled once for each of a provider's calls, so as much code as possible is in `Call`.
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
            // The rare path is boxed, so that each of a provider's futures stays small.
            Box::pin(call.pause_or_give_up(failure)).await?;
        }
    }
}
