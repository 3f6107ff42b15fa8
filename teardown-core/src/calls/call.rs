//! One remote call through all of its attempts: admission, counts, and whether to try again.

use std::{sync::Arc, time::Duration};

use backon::ExponentialBackoff;
use tokio::{
    sync::SemaphorePermit,
    time::{Instant, sleep},
};

use super::{Api, Context, backoff, rate::Limiter};
use crate::{Error, ErrorKind, EventKind, Level, Result, brief};

/// A listing has no scheduler behind it to try again, so its calls get more attempts.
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
    started: Instant,
    last_sent: Instant,
    delays: Option<ExponentialBackoff>,
    transient_failures: u32,
    has_refreshed: bool,
}

impl<'a> Call<'a> {
    pub(super) fn new(cx: &'a Context, api: Api) -> Self {
        let started = Instant::now();
        Self {
            cx,
            limiter: cx.door.limiter(&api),
            api,
            started,
            last_sent: started,
            delays: None,
            transient_failures: 0,
            has_refreshed: false,
        }
    }

    /// Waits for the rate limit and for a slot, which the attempt holds until it is answered.
    pub(super) async fn admit(&mut self) -> Result<Option<SemaphorePermit<'a>>> {
        let door = &self.cx.door;
        let queued = Instant::now();
        let admission = self.limiter.admit(door.slots.acquire());
        let slot = self.unless_stopped(admission).await?;
        self.last_sent = Instant::now();
        self.cx.activity.was_throttled(self.last_sent - queued);
        door.count(&self.api);
        // The semaphore is never closed.
        Ok(slot.ok())
    }

    pub(super) fn timeout(&self) -> Duration {
        self.api.timeout.unwrap_or(self.cx.limits().call_timeout)
    }

    pub(super) fn served(&self) {
        self.limiter.served();
    }

    /// Returns when the next attempt is due, or with the error that ends the call.
    pub(super) async fn pause_or_give_up(&mut self, failure: Failure) -> Result<()> {
        let cx = self.cx;
        let timed_out = matches!(failure, Failure::TimedOut);
        let error = self.describe(failure);
        let delay = self.next_delay();
        match error.kind() {
            ErrorKind::Throttled => {
                self.limiter.throttled(self.last_sent);
                cx.activity.was_throttled(self.last_sent.elapsed() + delay);
            }
            ErrorKind::Transient => {
                self.transient_failures += 1;
                let attempts = if cx.listing {
                    LISTING_ATTEMPTS
                } else {
                    RESOURCE_ATTEMPTS
                };
                // After a long silence the scheduler takes over, so that its warnings come on time.
                if self.transient_failures >= attempts || (timed_out && !cx.listing) {
                    return Err(error);
                }
                cx.activity.retried();
            }
            ErrorKind::Credentials if !self.has_refreshed => {
                self.has_refreshed = true;
                cx.door.provider.refresh_credentials().await;
            }
            ErrorKind::Credentials => {
                cx.door.refuse_credentials(&error);
                return Err(error);
            }
            _ => return Err(error),
        }
        self.log_retry(error);
        self.unless_stopped(sleep(delay)).await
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
        let settings = &self.cx.door.settings;
        let delays = self.delays.get_or_insert_with(|| {
            backoff(
                Duration::from_millis(50),
                Duration::from_secs(4),
                settings.next_seed(),
            )
        });
        delays.next().unwrap_or_default()
    }

    fn log_retry(&self, error: Error) {
        let events = &self.cx.door.events;
        let age = self.started.elapsed();
        let warn = age >= self.cx.limits().warn_after && events.warning_is_due(&self.api.name);
        let level = if warn { Level::Warn } else { Level::Debug };
        events.emit(level, None, || EventKind::CallRetried { error, age });
    }

    async fn unless_stopped<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cx.door.settings.stop.cancelled() => Err(Error::new(ErrorKind::Cancelled, "the run was stopped")),
            value = wait => Ok(value),
        }
    }
}
