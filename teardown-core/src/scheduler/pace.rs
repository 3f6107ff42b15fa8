//! The delays before the next poll and before the next attempt.

use std::time::Duration;

use backon::ExponentialBackoff;

use crate::util::backoff;

/// Keeps a provider that reports progress without ever waiting from spinning.
pub(super) const BETWEEN_STEPS: Duration = Duration::from_millis(5);

pub(super) fn retry_delays(seed: u64) -> ExponentialBackoff {
    backoff(Duration::from_millis(250), Duration::from_secs(10), seed)
}

const SHORTEST_POLL: Duration = Duration::from_millis(250);
const LONGEST_POLL: Duration = Duration::from_secs(15);

/// The time until the next poll of a delete that was accepted `age` ago.
///
/// It is a share of `age`, so that a poll is late by a small share of the delete's true duration.
/// `slack` is how late the resource may be without delaying the run, or zero.
pub(super) fn poll_interval(age: Duration, estimate: Duration, slack: Duration) -> Duration {
    let early = estimate.mul_f64(0.3);
    let interval = if age < early {
        age.mul_f64(0.5).min(early - age)
    } else if !slack.is_zero() {
        age.mul_f64(0.07).max(age.min(slack / 10))
    } else if age < estimate.mul_f64(0.8) {
        age.mul_f64(0.05)
    } else if age < estimate {
        // Many deletes take just their usual time, so one poll falls on the estimate.
        age.mul_f64(0.018).min(estimate - age)
    } else {
        age.mul_f64(0.018)
    };
    interval.clamp(SHORTEST_POLL, LONGEST_POLL)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// The ages at which a delete that takes `time` is polled.
    fn polls(time: Duration, estimate: Duration, slack: Duration) -> Vec<Duration> {
        let next =
            |&age: &Duration| (age < time).then(|| age + poll_interval(age, estimate, slack));
        std::iter::successors(Some(Duration::ZERO), next)
            .skip(1)
            .collect()
    }

    #[test]
    fn a_critical_delete_that_takes_its_estimate_is_seen_at_once() {
        for seconds in [20, 50, 60, 600] {
            let estimate = Duration::from_secs(seconds);
            let seen = *polls(estimate, estimate, Duration::ZERO).last().unwrap();
            assert!(seen - estimate <= SHORTEST_POLL, "{seconds}: {seen:?}");
        }
    }

    #[test]
    fn sparse_early_polls_do_not_overshoot_a_quick_delete() {
        for seconds in 18..60 {
            let time = Duration::from_secs(seconds);
            let seen = *polls(time, MINUTE, Duration::ZERO).last().unwrap();
            assert!(seen <= time.mul_f64(1.05), "{seconds}: {seen:?}");
        }
    }

    #[test]
    fn slack_spares_polls_but_does_not_delay_the_first() {
        let (estimate, slack) = (Duration::from_secs(1), Duration::from_secs(15));
        let ages = polls(Duration::from_secs(30), estimate, slack);
        assert_eq!(ages[0], SHORTEST_POLL);
        assert!(ages.len() < 25, "{ages:?}");
    }
}
