use std::time::Duration;

use super::StartError;

pub(super) const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// How long and how hard a run tries. Nothing waits for ever.
///
/// ```
/// # use std::time::Duration;
/// let limits = teardown_core::Limits::default().with_deadline(Duration::from_secs(600));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The time limit for the whole run, planning included. Default: 1 hour.
    pub deadline: Duration,
    /// The time limit for one resource, counted from its first attempt or its last progress. Time spent throttled does
    /// not count. Default: 20 minutes.
    pub resource_deadline: Duration,
    /// How long a retried error stays at DEBUG before it is logged at WARN. Default: 1 minute.
    pub warn_after: Duration,
    /// The time limit for one request. Default: 30 seconds.
    pub call_timeout: Duration,
    /// How long a finalizer or pod may be overdue before it counts as a blocker. Default: 5 minutes.
    pub stuck_after: Duration,
    /// Requests in flight at once, for each provider. Default: 128.
    pub concurrent_calls: usize,
    /// How many times the engine deletes what a new listing finds, before it reports that something keeps recreating
    /// resources. Default: 6.
    pub passes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            deadline: Duration::from_secs(3600),
            resource_deadline: Duration::from_secs(20 * 60),
            warn_after: Duration::from_secs(60),
            call_timeout: Duration::from_secs(30),
            stuck_after: Duration::from_secs(5 * 60),
            concurrent_calls: 128,
            passes: 6,
        }
    }
}

impl Limits {
    /// Sets [`deadline`](Self::deadline).
    #[must_use]
    pub fn with_deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// Sets [`resource_deadline`](Self::resource_deadline).
    #[must_use]
    pub fn with_resource_deadline(mut self, resource_deadline: Duration) -> Self {
        self.resource_deadline = resource_deadline;
        self
    }

    /// Sets [`warn_after`](Self::warn_after).
    #[must_use]
    pub fn with_warn_after(mut self, warn_after: Duration) -> Self {
        self.warn_after = warn_after;
        self
    }

    /// Sets [`call_timeout`](Self::call_timeout).
    #[must_use]
    pub fn with_call_timeout(mut self, call_timeout: Duration) -> Self {
        self.call_timeout = call_timeout;
        self
    }

    /// Sets [`stuck_after`](Self::stuck_after).
    #[must_use]
    pub fn with_stuck_after(mut self, stuck_after: Duration) -> Self {
        self.stuck_after = stuck_after;
        self
    }

    /// Sets [`concurrent_calls`](Self::concurrent_calls).
    #[must_use]
    pub fn with_concurrent_calls(mut self, concurrent_calls: usize) -> Self {
        self.concurrent_calls = concurrent_calls;
        self
    }

    /// Sets [`passes`](Self::passes).
    #[must_use]
    pub fn with_passes(mut self, passes: u32) -> Self {
        self.passes = passes;
        self
    }

    pub(crate) fn validate(&self) -> Result<(), StartError> {
        for (name, value, may_be_zero) in [
            ("deadline", self.deadline, false),
            ("resource-deadline", self.resource_deadline, false),
            ("call-timeout", self.call_timeout, false),
            ("warn-after", self.warn_after, true),
            ("stuck-after", self.stuck_after, true),
        ] {
            if value > LONGEST {
                return Err(StartError::Input(format!(
                    "{name} must be at most 365 days"
                )));
            }
            if value.is_zero() && !may_be_zero {
                return Err(StartError::Input(format!("{name} must be more than zero")));
            }
        }
        if !(1..=1_000_000).contains(&self.concurrent_calls) || self.passes == 0 {
            return Err(StartError::Input(
                "concurrent calls must be 1 to 1,000,000, and passes at least 1".into(),
            ));
        }
        Ok(())
    }
}
