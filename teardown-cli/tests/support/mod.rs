//! Runs the real binary, and the test bed's servers, for all end-to-end tests.

#![allow(dead_code, unused_imports, reason = "each test target uses its own part")]

mod server;
mod teardown;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

pub(crate) use server::{Server, python, run_python};
pub(crate) use teardown::{Run, Running, Teardown};

/// Where `testbed/install` puts Python and the Kubernetes control plane.
pub(crate) fn cache() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    variable("TEARDOWN_CACHE").or_else(|| Some(shared()?.join("teardown"))).expect("HOME is not set")
}

pub(crate) fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub(crate) fn testbed() -> PathBuf {
    repository().join("testbed")
}

/// Polls until `done`. The limit only keeps a broken test from hanging.
pub(crate) fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let end = Instant::now() + Duration::from_secs(300);
    while !done() {
        assert!(Instant::now() < end, "gave up waiting until {what}");
        std::thread::park_timeout(Duration::from_millis(20));
    }
}
