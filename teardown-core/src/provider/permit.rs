//! Keeps the gate's approval of a change until the request is sent, which a rate limit may delay by minutes.

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::ownership::FRESH_FOR;

/// The right to send one change.
#[derive(Debug)]
pub(crate) struct Permit {
    /// The time by which the change must have begun.
    pub(crate) valid_until: Instant,
    /// The engine cancels this token when it reads something that contradicts its decision.
    pub(crate) revoked: CancellationToken,
    /// Whether the permit can no longer be revoked once the change has begun. A remedy needs this, since it may have to
    /// undo its own first request.
    pub(crate) must_finish: bool,
}

impl Permit {
    /// The time by which one request must be sent. After a change's first request has succeeded, each later request may
    /// wait for `FRESH_FOR`, or without limit if the change must finish.
    pub(super) fn end_for_a_call(&self, has_begun: bool, now: Instant) -> Option<Instant> {
        match (has_begun, self.must_finish) {
            (false, _) => Some(self.valid_until),
            (true, false) => Some(now + FRESH_FOR),
            (true, true) => None,
        }
    }
}
