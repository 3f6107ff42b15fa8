//! The real binary against VMware's simulator behind a strict proxy, judged by an inventory from `pyvmomi`.

#![cfg(feature = "vsphere")]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod bed;
mod clusters;
mod failures;
mod secrets;
mod sparing;
