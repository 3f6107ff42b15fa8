//! The real binary against the strict BOSH and NSX servers, judged by an inventory from Broadcom's `vcf-nsx`.

#![cfg(feature = "tkgi")]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod bed;
mod bosh;
mod clusters;
mod nsx;
