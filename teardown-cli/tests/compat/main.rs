//! Holds today's command to what each release under `compat/` promised. `docs/compatibility.md` has the rules.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

#[path = "../support/mod.rs"]
mod support;

mod command;
mod frozen;
mod growth;
mod schemas;

use std::path::PathBuf;

/// Each release's directory under `compat/`, and the SHA-256 of its `SHA256SUMS`.
const RELEASES: [(&str, &str); 1] = [(
    "v0.1",
    "92fa2420a352ca7e589c6a222d1ac646bf77700036ea019835010a53e292d70d",
)];

fn releases() -> impl Iterator<Item = PathBuf> {
    RELEASES
        .iter()
        .map(|(name, _)| support::repository().join("compat").join(name))
}
