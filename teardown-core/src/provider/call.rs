//! One remote call through all of its attempts: admission, counts, and whether to try again.

use std::{
    future::pending,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use backon::ExponentialBackoff;
use tokio::{
    sync::SemaphorePermit,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Api, Context, context::Purpose, rate::Limiter};
use crate::{
    model::{Error, ErrorKind, Result},
    report::{EventKind, Level},
    util::{backoff, brief},
};

/// The scheduler does not retry a listing, so a listing's calls get more attempts.
const LISTING_ATTEMPTS: u32 = 9;
const RESOURCE_ATTEMPTS: u32 = 4;

/// How one attempt failed.
pub(super) enum Failure {
    Answered(Error),
    TimedOut,
}

pub(super) struct Call<'a> {
    cx: &'a Context,
    api: Api,
    limiter: Arc<Limiter>,
    /// When the [`Permit`](super::Permit) for this call's change expires.
    valid_until: Option<Instant>,
    revoked: Option<&'a CancellationToken>,
    started: Instant,
    last_sent: Instant,
    delays: Option<Box<ExponentialBackoff>>,
    transient_failures: u32,
    has_refreshed: bool,
}

impl<'a> Call<'a> {
    pub(super) fn new(cx: &'a Context, api: Api) -> Self {
        let started = Instant::now();
        let permit = match &cx.purpose {
            Purpose::Change(permit) => Some(permit),
            Purpose::Listing | Purpose::Reading | Purpose::Checking => None,
        };
        let has_begun = cx.activity.record().has_begun;
        Self {
            cx,
            limiter: cx.calls.limiter(&api),
            api,
            valid_until: permit.and_then(|it| it.end_for_a_call(has_begun, started)),
            revoked: permit
                .filter(|it| !(has_begun && it.must_finish))
                .map(|it| &it.revoked),
            started,
            last_sent: started,
            delays: None,
            transient_failures: 0,
            has_refreshed: false,
        }
    }

    /// Waits for the rate limit and for a slot, which the attempt holds until it is answered.
    pub(super) async fn admit(&mut self) -> Result<Option<SemaphorePermit<'a>>> {
        let calls = &self.cx.calls;
        let queued = Instant::now();
        self.ensure_wanted(queued)?;
        let admission = pin!(self.limiter.admit(&calls.slots));
        let slot = self.unless_withdrawn(admission).await;
        self.last_sent = Instant::now();
        self.cx.activity.record().throttled += self.last_sent - queued;
        let slot = slot?;
        self.ensure_wanted(self.last_sent)?;
        calls.count(&self.api);
        Ok(slot)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.api.timeout.unwrap_or(self.cx.limits().call_timeout)
    }

    pub(super) fn served(&self) {
        self.limiter.served();
        if !self.only_checks() {
            let mut record = self.cx.activity.record();
            record.has_begun = true;
            record.has_reached_the_service = true;
        }
    }

    fn only_checks(&self) -> bool {
        matches!(self.cx.purpose, Purpose::Checking)
    }

    /// Returns when the next attempt is due, or with the error that ends the call.
    pub(super) async fn pause_or_give_up(&mut self, failure: Failure) -> Result<()> {
        let cx = self.cx;
        let timed_out = matches!(failure, Failure::TimedOut);
        let error = self.describe(failure);
        let delay = self.next_delay();
        let mut age = self.started.elapsed();
        if let Some(pause) = error
            .retry_after()
            .filter(|_| matches!(error.kind(), ErrorKind::Throttled | ErrorKind::Transient))
        {
            self.limiter.pause_for(pause);
        }
        cx.activity.record().has_reached_the_service |=
            error.kind() != ErrorKind::Throttled && !self.only_checks();
        match error.kind() {
            ErrorKind::Throttled => {
                // A throttled change is withdrawn and sent again as a new call, so report how long the API has been
                // throttled.
                age = age.max(self.limiter.throttled(self.last_sent));
                cx.activity.record().throttled += self.last_sent.elapsed() + delay;
            }
            ErrorKind::Transient if self.may_try_again(&error, timed_out) => {
                cx.activity.record().retries += 1
            }
            ErrorKind::Credentials if !self.has_refreshed => {
                self.has_refreshed = true;
                let refresh = cx.calls.plugin.provider.refresh_credentials();
                if timeout(cx.limits().call_timeout, refresh).await.is_err() {
                    return Err(error.with_detail("new credentials did not come in time"));
                }
            }
            _ => return Err(error),
        }
        cx.activity.record().last_retried = Some(error.clone());
        self.log_retry(error, age);
        self.unless_withdrawn(pin!(sleep(delay))).await
    }

    fn may_try_again(&mut self, error: &Error, timed_out: bool) -> bool {
        self.transient_failures += 1;
        match self.cx.purpose {
            Purpose::Listing => self.transient_failures < LISTING_ATTEMPTS,
            // For a long wait the scheduler takes over, so that its warnings and deadline come on time.
            _ => {
                self.transient_failures < RESOURCE_ATTEMPTS
                    && !timed_out
                    && error.retry_after().is_none()
            }
        }
    }

    fn describe(&self, failure: Failure) -> Error {
        let error = match failure {
            Failure::Answered(error) => error,
            Failure::TimedOut => Error::new(
                ErrorKind::Transient,
                format!("no answer in {}", brief(self.timeout())),
            ),
        };
        match error.operation() {
            Some(_) => error,
            None => error.with_operation(self.api.name.clone()),
        }
    }

    fn next_delay(&mut self) -> Duration {
        let seeds = &self.cx.calls.seeds;
        let delays = self.delays.get_or_insert_with(|| {
            let (first, longest) = (Duration::from_millis(50), Duration::from_secs(4));
            Box::new(backoff(first, longest, seeds.next()))
        });
        delays.next().unwrap_or_default()
    }

    fn log_retry(&self, error: Error, age: Duration) {
        let calls = &self.cx.calls;
        if matches!(self.cx.purpose, Purpose::Listing) {
            *calls.last_listing_error.lock() = Some(error.clone());
        }
        let is_warning =
            age >= self.cx.limits().warn_after && calls.events.warning_is_due(&self.api.name);
        let level = if is_warning {
            Level::Warn
        } else {
            Level::Debug
        };
        calls
            .events
            .emit(level, None, EventKind::CallRetried { error, age });
    }

    /// Awaits `wait`, unless the run stops or the permit ends first.
    async fn unless_withdrawn<T>(&self, wait: Pin<&mut impl Future<Output = T>>) -> Result<T> {
        // Most calls do not wait, so this future is boxed to keep theirs small.
        let withdrawal = async { Box::pin(self.withdrawal()).await };
        tokio::select! {
            biased;
            value = wait => Ok(value),
            () = withdrawal => Err(self.withdraw()),
        }
    }

    fn ensure_wanted(&self, now: Instant) -> Result<()> {
        let is_withdrawn = self.cx.calls.stop.is_cancelled()
            || self.revoked.is_some_and(CancellationToken::is_cancelled)
            || self.valid_until.is_some_and(|time| now >= time);
        if is_withdrawn {
            Err(self.withdraw())
        } else {
            Ok(())
        }
    }

    async fn withdrawal(&self) {
        let revocation = async {
            match self.revoked {
                Some(token) => token.cancelled().await,
                None => pending().await,
            }
        };
        let expiry = async {
            match self.valid_until {
                Some(time) => sleep_until(time).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            () = self.cx.calls.stop.cancelled() => {}
            () = revocation => {}
            () = expiry => {}
        }
    }

    fn withdraw(&self) -> Error {
        self.cx.activity.record().was_withdrawn = true;
        let is_stopped = self.cx.calls.stop.is_cancelled();
        Error::new(
            ErrorKind::Cancelled,
            if is_stopped {
                "the run was stopped"
            } else {
                "the resource has to be judged again"
            },
        )
    }
}
