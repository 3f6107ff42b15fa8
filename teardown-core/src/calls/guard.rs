//! Turns a provider's panic or hang into an error.

use std::{any::Any, panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;
use tokio::time::{Instant, sleep_until};

use super::Context;
use crate::{Error, ErrorKind, Result, brief, shared::Shared};

/// What one provider method has been doing.
#[derive(Debug)]
pub(crate) struct Activity(Shared<State>);

#[derive(Debug)]
struct State {
    calls_open: u32,
    last_seen: Instant,
    retries: u32,
    throttled: Duration,
}

pub(super) struct OpenCall<'a>(&'a Activity);

impl Activity {
    pub(super) fn new() -> Self {
        Self(Shared::new(State {
            calls_open: 0,
            last_seen: Instant::now(),
            retries: 0,
            throttled: Duration::ZERO,
        }))
    }

    pub(crate) fn touch(&self) {
        self.0.lock().last_seen = Instant::now();
    }

    pub(super) fn open_call(&self) -> OpenCall<'_> {
        self.0.lock().calls_open += 1;
        OpenCall(self)
    }

    pub(super) fn retried(&self) {
        self.0.lock().retries += 1;
    }

    pub(super) fn was_throttled(&self, time: Duration) {
        self.0.lock().throttled += time;
    }

    /// Retries made at the door, and time spent on rate limits.
    pub(crate) fn cost(&self) -> (u32, Duration) {
        let state = self.0.lock();
        (state.retries, state.throttled)
    }

    /// Ends once the provider has been silent for `limit`. Calls have their own timeout, so they do not count.
    async fn silent_for(&self, limit: Duration) {
        loop {
            let now = Instant::now();
            let due = match &*self.0.lock() {
                State {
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
        let mut state = self.0.0.lock();
        state.calls_open -= 1;
        state.last_seen = Instant::now();
    }
}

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

fn panicked(panic: &(dyn Any + Send)) -> Error {
    let message = panic
        .downcast_ref::<&str>()
        .copied()
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Error::new(
        ErrorKind::Invalid,
        format!("the provider panicked: {}", message.unwrap_or("no message")),
    )
    .with_hint("Report this to the provider's authors.")
}
