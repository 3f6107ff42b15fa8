//! The one door through which providers reach their service, and the guard around provider code.

mod call;
mod context;
mod guard;
mod rate;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

pub(crate) use context::Door;
pub use context::{Api, Context};
pub(crate) use guard::{Activity, guarded};

/// Doubling delays without end. Jitter adds up to as much again.
pub(crate) fn backoff(first: Duration, longest: Duration, seed: u64) -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(longest)
        .without_max_times()
        .with_jitter()
        .with_jitter_seed(seed)
        .build()
}
