//! Starts the test bed's servers, and looks into them without teardown's help.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    missing_docs,
    missing_debug_implementations,
    reason = "helpers of tests"
)]

mod kubernetes;
mod paths;
mod python;
mod server;

use std::time::{Duration, Instant};

pub use kubernetes::{ControlPlane, case};
pub use paths::{cache, repository, testbed};
pub use python::{python, run_python};
pub use server::Server;

/// Polls until `done`. The limit only keeps a broken test from hanging.
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let end = Instant::now() + Duration::from_secs(300);
    while !done() {
        assert!(Instant::now() < end, "gave up waiting until {what}");
        std::thread::park_timeout(Duration::from_millis(20));
    }
}
