//! Carries the gate's answer to the moment at which a request leaves, which a rate limit may put minutes later.

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::ownership::FRESH_FOR;

/// The right to send one change.
#[derive(Debug)]
pub(crate) struct Permit {
    /// The change must have begun by then.
    pub(crate) valid_until: Instant,
    /// It is cancelled when the engine reads something that contradicts its decision.
    pub(crate) revoked: CancellationToken,
    /// A remedy may have to undo its own first request, so it is not revoked once it has begun.
    pub(crate) must_finish: bool,
}

impl Permit {
    /// Once one of a change's requests has been served, each later one may wait as long as facts stay fresh.
    pub(super) fn end_for_a_call(&self, has_begun: bool, now: Instant) -> Option<Instant> {
        match (has_begun, self.must_finish) {
            (false, _) => Some(self.valid_until),
            (true, false) => Some(now + FRESH_FOR),
            (true, true) => None,
        }
    }
}
