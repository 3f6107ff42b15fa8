//! Runs the real binary, and the test bed's servers, for all end-to-end tests.

#![allow(
    dead_code,
    unused_imports,
    reason = "each test target uses its own part"
)]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

mod paths;
mod python;
mod server;
mod teardown;

use std::time::{Duration, Instant};

pub(crate) use paths::{cache, repository, testbed};
pub(crate) use python::{python, run_python};
pub(crate) use server::Server;
pub(crate) use teardown::{Run, Running, Teardown};

/// Polls until `done`. The limit only keeps a broken test from hanging.
pub(crate) fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let end = Instant::now() + Duration::from_secs(300);
    while !done() {
        assert!(Instant::now() < end, "gave up waiting until {what}");
        std::thread::park_timeout(Duration::from_millis(20));
    }
}
