//! A whole run: build, plan, and then for each stage delete and list again until nothing is left to do.
//!
//! **Input:** providers with their selectors, the user's options, and what earlier runs stored.
//!
//! **Output:** a [`Plan`], and from it a report.
//!
//! Each provider has a [`ProviderRun`], which repeats one loop:
//!
//! ```text
//! list ─► reobserve ─► decide ─► order ─► execute ─► record
//!  ▲                                                   │
//!  └───────────────────────────────────────────────────┘
//! ```
//!
//! **Invariants:**
//!
//! - A run is clean only on listings that began after the last change of their stage.
//! - Where a listing contradicts what the run has read or done, the owning service is asked.
//! - A proof is on disk before the pass that may delete its evidence.
//! - A rule that spares nothing is refused before the first change.
//!
//! **Example.** A controller recreates `bucket` once. The first listing finds it, and pass 1
//! deletes it. The second listing shows it again, so it is observed: it is a namesake, and ours.
//! Pass 2 deletes that, and the third listing finds nothing. Had the observation said "gone", the
//! second listing would only have been stale, and the run clean on it.

mod access;
mod annotate;
mod builder;
mod control;
mod describe;
mod destroy;
mod drawing;
mod executor;
mod history;
mod jobs;
mod listing;
pub(crate) mod outcome;
mod overrides;
mod pass;
mod passes;
mod plan;
mod preflight;
mod preview;
mod provider_run;
mod record;
mod reobserve;
mod resume;
mod saved_plan;
mod spelling;
mod stage;

pub use builder::{Builder, Teardown};
pub(crate) use control::RunControl;
pub use plan::Plan;
pub(crate) use provider_run::ProviderRun;
pub(crate) use saved_plan::SavedPlanLimit;
pub(crate) use stage::Stage;
