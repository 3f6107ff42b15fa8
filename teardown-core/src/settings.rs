use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

use crate::{Journal, Keep, Limits, Listener, StateDir};

/// The user's choices, which all providers of a run share.
#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    /// In a sweep, each owner's budget.
    pub(crate) owner_deadline: Option<std::time::Duration>,
    pub(crate) keeps: Vec<Keep>,
    pub(crate) skipped_kinds: Vec<String>,
    pub(crate) allowed: Vec<String>,
    pub(crate) remove_blockers: bool,
    pub(crate) wait_for_blockers: bool,
    pub(crate) listener: Option<Listener>,
    pub(crate) journal: Option<Journal>,
    /// Where earlier runs left their proofs.
    pub(crate) state: Option<StateDir>,
    /// Ends the run: on cancellation, at the deadline, or when credentials are refused.
    pub(crate) stop: CancellationToken,
    pub(crate) seed: AtomicU64,
}

impl Settings {
    pub(crate) fn allows(&self, remedy: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == remedy)
    }

    pub(crate) fn next_seed(&self) -> u64 {
        self.seed
            .fetch_add(0x9e37_79b9_7f4a_7c15, Ordering::Relaxed)
    }
}
