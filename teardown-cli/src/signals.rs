//! The first SIGINT, SIGTERM or SIGQUIT cancels the run; the second ends the process.

use std::sync::{Arc, OnceLock};

use teardown_core::{CancellationToken, Level, Outcome};
use tokio::signal::unix::{SignalKind, signal};

use crate::console;

#[derive(Clone, Debug, Default)]
pub(crate) struct Signals {
    pub(crate) cancel: CancellationToken,
    exit_code: Arc<OnceLock<u8>>,
}

impl Signals {
    pub(crate) fn install() -> std::io::Result<Self> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut quit = signal(SignalKind::quit())?;
        let signals = Self::default();
        let shared = signals.clone();
        tokio::spawn(async move {
            loop {
                let code = tokio::select! {
                    _ = interrupt.recv() => 130,
                    _ = quit.recv() => 131,
                    _ = terminate.recv() => 143,
                };
                if shared.exit_code.set(code).is_err() {
                    std::process::exit(code.into());
                }
                shared.cancel.cancel();
                // On a thread of its own, since a full pipe must not keep the second signal waiting.
                std::thread::spawn(|| {
                    console::log(Level::Warn, "Stopping; interrupt again to exit at once")
                });
            }
        });
        Ok(signals)
    }

    pub(crate) fn exit_code(&self, outcome: Outcome) -> u8 {
        self.exit_code
            .get()
            .copied()
            .filter(|_| outcome == Outcome::Interrupted)
            .unwrap_or(outcome.exit_code())
    }
}
