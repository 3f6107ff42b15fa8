//! When to look again, and when to try again.

use std::time::Duration;

use backon::ExponentialBackoff;

use crate::util::backoff;

/// Keeps a provider that reports progress without ever waiting from spinning.
pub(super) const BETWEEN_STEPS: Duration = Duration::from_millis(5);

pub(super) fn retry_delays(seed: u64) -> ExponentialBackoff {
    backoff(Duration::from_millis(250), Duration::from_secs(10), seed)
}

/// A share of the time waited so far, so that lateness is a small share of the whole, whatever the true duration.
///
/// Polls are sparser while the resource is still far short of its estimate, and off the critical path.
pub(super) fn poll_interval(age: Duration, estimate: Duration, has_slack: bool) -> Duration {
    let share = match age {
        _ if age < estimate.mul_f64(0.3) => 0.3,
        _ if has_slack => 0.07,
        _ if age < estimate.mul_f64(0.8) => 0.05,
        _ => 0.018,
    };
    age.mul_f64(share)
        .clamp(Duration::from_millis(250), Duration::from_secs(15))
}
