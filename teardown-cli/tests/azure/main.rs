//! The real binary against the strict Azure server, judged by an inventory from Microsoft's Python clients.

#![cfg(feature = "azure")]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod bed;
mod clusters;
mod environments;
mod faults;
mod field_reports;
mod rights;
mod signing_in;
mod sparing;
