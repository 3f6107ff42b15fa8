//! Graph shapes, the least time that any tool could take on them, and the cost of a run.

pub mod bound;
pub mod models;
pub mod saved;
pub mod shapes;
pub mod usage;

use std::time::Duration;

use teardown_core::{Builder, Limits, Teardown};
use tokio::runtime::Runtime;

/// One thread on a paused clock, so that real time is all CPU.
pub fn runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
}

/// The default limits, except that a chain of a million has time to finish.
pub fn limits() -> Limits {
    Limits::default().with_deadline(Duration::from_secs(365 * 24 * 3600))
}

/// A run with those [`limits`].
pub fn builder(seed: u64) -> Builder {
    Teardown::builder().limits(limits()).seed(seed)
}
