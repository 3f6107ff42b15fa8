//! The first SIGINT, SIGTERM, SIGQUIT or SIGHUP cancels the run. A second ends the process, unless it is SIGHUP.

use std::sync::{Arc, OnceLock};

use teardown_core::{CancellationToken, Level, Outcome};
use tokio::signal::unix::{SignalKind, signal};

use crate::{console, helpers};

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
        let mut hangup = (!is_hangup_ignored())
            .then(|| signal(SignalKind::hangup()))
            .transpose()?;
        let signals = Self::default();
        let shared = signals.clone();
        tokio::spawn(async move {
            loop {
                let code = tokio::select! {
                    // A second SIGHUP is ignored, because a closing terminal and its shell may each send one.
                    Some(()) = async { hangup.as_mut()?.recv().await }, if !shared.cancel.is_cancelled() => 129,
                    _ = interrupt.recv() => 130,
                    _ = quit.recv() => 131,
                    _ = terminate.recv() => 143,
                };
                if shared.exit_code.set(code).is_err() {
                    helpers::exit(code);
                }
                shared.cancel.cancel();
                // Log on another thread, since a full pipe must not delay the handling of a second signal.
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

/// Whether SIGHUP is ignored, as it is under `nohup`. Installing a handler would then undo what the user asked for.
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    match status.lines().find_map(|line| line.strip_prefix("SigIgn:")) {
        Some(mask) => !u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 == 0),
        // Without `/proc`: `nohup` never leaves stdout on a terminal.
        None => !std::io::IsTerminal::is_terminal(&std::io::stdout()),
    }
}
