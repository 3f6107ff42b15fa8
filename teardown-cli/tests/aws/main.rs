//! The binary against moto behind the strict layer, judged by the test bed's own inventory.

#![cfg(feature = "aws")]
#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod account;
mod approval;
mod bad_days;
mod big_accounts;
mod blockers;
mod callers;
mod cluster;
mod dns;
#[cfg(feature = "aws-environments")]
mod environments;
mod faults;
mod holders;
mod makers;
mod manual;
mod marks;
mod ministack;
mod neighbours;
mod ownership;
mod permissions;
mod sharing;
mod snapshots;
#[path = "../support/mod.rs"]
mod support;
mod sweeps;
