//! Turns a provider's panic or hang into an error.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::MutexGuard,
    time::Duration,
};

use futures::FutureExt;
use tokio::time::{Instant, sleep_until};

use super::Context;
use crate::{
    model::{Error, ErrorKind, Result},
    util::{Mutex, brief},
};

/// What one provider method has been doing.
#[derive(Debug)]
pub(crate) struct Activity(Mutex<Record>);

#[derive(Debug)]
pub(crate) struct Record {
    calls_open: u32,
    last_seen: Instant,
    /// One of the method's requests has succeeded.
    pub(crate) has_begun: bool,
    /// One of the method's requests was sent, and was not throttled.
    pub(crate) has_reached_the_service: bool,
    /// One of the method's requests was not sent, because the run had stopped or the permit had ended.
    pub(crate) was_withdrawn: bool,
    pub(crate) retries: u32,
    pub(crate) throttled: Duration,
    /// The last error after which a request was to be sent again.
    pub(crate) last_retried: Option<Error>,
}

pub(super) struct OpenCall<'a>(&'a Activity);

impl Activity {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Record {
            calls_open: 0,
            last_seen: Instant::now(),
            has_begun: false,
            has_reached_the_service: false,
            was_withdrawn: false,
            retries: 0,
            last_retried: None,
            throttled: Duration::ZERO,
        }))
    }

    pub(crate) fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock()
    }

    pub(super) fn touch(&self) {
        self.record().last_seen = Instant::now();
    }

    pub(super) fn open_call(&self) -> OpenCall<'_> {
        self.record().calls_open += 1;
        OpenCall(self)
    }

    /// Ends once the provider has been silent for `limit`. Calls have their own timeout, so they do not count.
    async fn silent_for(&self, limit: Duration) {
        loop {
            let now = Instant::now();
            let due = match &*self.record() {
                Record {
                    calls_open: 0,
                    last_seen,
                    ..
                } => *last_seen + limit,
                _ => now + limit,
            };
            if due <= now {
                return;
            }
            sleep_until(due).await;
        }
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        let mut record = self.0.record();
        record.calls_open -= 1;
        record.last_seen = Instant::now();
    }
}

/// `work` must not call the provider until it is polled, so that a panic while creating the provider's future is caught
/// too.
pub(crate) async fn guarded<T>(cx: &Context, work: impl Future<Output = Result<T>>) -> Result<T> {
    let limit = cx.limits().call_timeout;
    cx.activity.touch();
    tokio::select! {
        biased;
        result = AssertUnwindSafe(work).catch_unwind() => result.unwrap_or_else(|panic| Err(panicked(&*panic))),
        () = cx.activity.silent_for(limit) => {
            Err(Error::new(ErrorKind::Transient, format!("the provider gave no answer in {}", brief(limit))))
        }
    }
}

pub(super) fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| panicked(&*panic))
}

fn panicked(panic: &(dyn Any + Send)) -> Error {
    let literal = panic.downcast_ref::<&str>().copied();
    let message = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Error::new(
        ErrorKind::Invalid,
        format!("the provider panicked: {}", message.unwrap_or("no message")),
    )
    .with_hint("Report this to the provider's authors.")
}
