//! A whole run: build, plan, then for each stage delete and list again until nothing is left to do.

mod approved;
mod builder;
mod findings;
mod ledger;
mod milestones;
mod outcome;
mod plan;
mod recalled;
mod seat;
mod sketch;
mod stage;
mod survey;
mod sweep;
mod target;

pub use builder::{Builder, Teardown};
pub use plan::Plan;
pub use sweep::Sweep;

use crate::settings::Settings;
