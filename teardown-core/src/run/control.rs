//! What the providers of one run share.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use tokio_util::sync::CancellationToken;

use super::{resume::VerifiedStages, spelling::Spelling};
use crate::{
    model::Options,
    report::{Listener, Trail},
    store::{Journal, StateDir},
    util::{Mutex, Seeds},
};

#[derive(Debug)]
pub(crate) struct RunControl {
    pub(crate) options: Arc<Options>,
    pub(crate) journal: Option<Journal>,
    /// Where earlier runs left their proofs.
    pub(crate) state: Option<StateDir>,
    pub(super) listener: Option<Listener>,
    pub(crate) trail: Option<Arc<Trail>>,
    /// Ends the run: on cancellation, at the deadline, or when it is refused.
    pub(super) stop: CancellationToken,
    pub(super) seeds: Arc<Seeds>,
    pub(super) spelling: Mutex<Spelling>,
    pub(super) verified_stages: Mutex<VerifiedStages>,
    passes_ended: AtomicU64,
}

impl RunControl {
    pub(super) fn new(
        options: Options,
        journal: Option<Journal>,
        state: Option<StateDir>,
        listener: Option<Listener>,
        seed: u64,
    ) -> Arc<Self> {
        let options = Arc::new(options);
        Arc::new(Self {
            spelling: Mutex::new(Spelling::new(options.clone())),
            trail: options
                .audit
                .clone()
                .map(|command| Arc::new(Trail::begin(command))),
            options,
            journal,
            state,
            listener,
            stop: CancellationToken::new(),
            seeds: Arc::new(Seeds::new(seed)),
            verified_stages: Mutex::default(),
            passes_ended: AtomicU64::new(0),
        })
    }

    /// A listing is out of date if this has grown since it began.
    pub(super) fn passes_ended(&self) -> u64 {
        self.passes_ended.load(Ordering::Relaxed)
    }

    pub(super) fn end_pass(&self) {
        self.passes_ended.fetch_add(1, Ordering::Relaxed);
    }
}
