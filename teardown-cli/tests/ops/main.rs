//! Configs, commands, saved plans, locks and journals: the real binary with real processes and files.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, reason = "shared with another test target")]
#[path = "../aws/account.rs"]
mod aws;
#[allow(dead_code, reason = "shared with another test target")]
#[path = "../gcp/bed.rs"]
mod gcp;
#[allow(dead_code, reason = "shared with another test target")]
#[path = "../k8s/bed.rs"]
mod k8s;

mod desk;

mod action;
mod audit;
mod bad_days;
#[cfg(all(feature = "aws", feature = "gcp", feature = "k8s"))]
mod clouds;
mod config;
mod described;
mod drawings;
mod formats;
mod journal;
mod plugins;
mod saved_plans;
mod saved_sweeps;
mod steps;
mod tkgi;
