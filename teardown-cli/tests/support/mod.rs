//! Runs the real binary, and the test bed's servers, for all end-to-end tests.

#![allow(
    dead_code,
    unused_imports,
    reason = "each test target uses its own part"
)]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

mod teardown;

pub(crate) use teardown::{Run, Running, Teardown};
pub(crate) use teardown_testbed::{
    Server, cache, python, repository, run_python, testbed, wait_until,
};
