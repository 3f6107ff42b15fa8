//! Keeps a run within the limit on open files.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use teardown_core::Limits;

/// The descriptors set aside for the standard streams, the runtime, journals and logs.
const RESERVE: usize = 64;
/// A connection in use, and one that is idle or being looked up.
const FOR_A_REQUEST: usize = 2;
/// The pipes of a command and its watchdog, with both ends open while they start.
const FOR_A_COMMAND: usize = 10;

/// What a run keeps open.
pub(crate) struct Demand {
    /// Providers that send requests.
    pub(crate) clouds: usize,
    /// Providers that run commands.
    pub(crate) commands: usize,
    pub(crate) locks: usize,
}

impl Demand {
    /// Lowers the number of calls in flight until their descriptors fit.
    pub(crate) fn fit(&self, limits: Limits) -> Limits {
        let most = getrlimit(Resource::Nofile)
            .current
            .and_then(|it| usize::try_from(it).ok());
        let free = most
            .unwrap_or(usize::MAX)
            .saturating_sub(self.locks.saturating_add(RESERVE));
        let for_a_call_each = self.clouds * FOR_A_REQUEST + self.commands * FOR_A_COMMAND;
        let calls = (free / for_a_call_each.max(1)).clamp(1, limits.concurrent_calls);
        limits.with_concurrent_calls(calls)
    }
}

/// Raises the limit on open files to its maximum. A sweep needs this, because each owner's lock is an open file.
pub(crate) fn raise_limit() {
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: most,
            maximum: most,
        },
    );
}
