//! Uses every public item of version 0.1 of the libraries that need no cloud SDK.

// This file can never be edited, so no later lint or deprecation may stop its build.
#![allow(warnings, clippy::all)]

mod commands;
mod conformance;
mod documents;
mod model;
mod providers;
mod runs;
mod simulator;
mod statements;
mod store;
mod sweeps;
mod traits;

use std::time::Duration;

use teardown_core::{Builder, CancellationToken, Key, Report, Reported};

fn key(id: &str) -> Key {
    Key::new("thing", "", id)
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

async fn destroy(builder: Builder) -> Report {
    let plan = builder.plan().await.unwrap();
    plan.destroy(CancellationToken::new()).await
}

#[track_caller]
fn entry<'a>(report: &'a Report, id: &str) -> &'a Reported {
    let found = report.resources.iter().find(|it| it.key.id() == id);
    found.unwrap_or_else(|| panic!("{id} is not in {report:#?}"))
}
