//! The real binary against the strict Google Cloud server, judged by an inventory from Google's Python client.

#![cfg(feature = "gcp")]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod application;
mod approval;
mod assets;
mod bed;
mod blockers;
mod clusters;
mod dns;
mod faults;
mod input;
mod library;
mod makers;
mod managed;
mod managers;
mod ownership;
mod rights;
mod sparing;
mod sweep;
