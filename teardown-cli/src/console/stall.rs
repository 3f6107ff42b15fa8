//! Notices output that nobody reads, so that a full pipe cannot keep the process alive past its deadline.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use teardown_core::CancellationToken;
use tokio::time::{Instant, sleep, sleep_until};

/// After the deadline, the command gives up on a reader that reads nothing for this long.
const GRACE: Duration = Duration::from_secs(3);
/// A larger write would show no progress until all of it was taken.
const LARGEST_WRITE: usize = 4096;

static WRITES: AtomicU64 = AtomicU64::new(0);

/// A writer that counts its writes, so that a slow reader is not mistaken for a stalled one.
pub(crate) struct Watched<W>(pub(crate) W);

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = until_ready(|| self.0.write(&bytes[..bytes.len().min(LARGEST_WRITE)]));
        WRITES.fetch_add(1, Ordering::Relaxed);
        written
    }

    fn flush(&mut self) -> io::Result<()> {
        until_ready(|| self.0.flush())
    }
}

/// Retries a write that would block. A parent process may pass a non-blocking pipe, and a full pipe only means that its
/// reader is slow.
fn until_ready<T>(mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match write() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                std::thread::sleep(Duration::from_millis(10))
            }
            other => return other,
        }
    }
}

/// Ends once the run's time is up, or it is cancelled, and nothing more is being written.
pub(super) async fn stalled(deadline: Instant, cancel: CancellationToken) {
    cancel.run_until_cancelled(sleep_until(deadline)).await;
    loop {
        let before = WRITES.load(Ordering::Relaxed);
        sleep(GRACE).await;
        if WRITES.load(Ordering::Relaxed) == before {
            return;
        }
    }
}
