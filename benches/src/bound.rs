//! The least time in which any tool could empty a cloud, knowing every true duration and needing no listing or poll.

use std::{collections::HashMap, time::Duration};

use teardown_core::Provider;
use teardown_sim::{Cloud, Part};

/// The two things that limit any schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    /// The longest chain of holds, with one round trip for each delete on it.
    pub critical_path: Duration,
    /// The worst kind's time to get its calls through, plus the least that must come before and after one of them.
    pub rate_limited: Duration,
}

impl Bound {
    /// For `parts`, which is `cloud`'s blueprint.
    pub fn new(cloud: &Cloud, parts: &[Part], latency: Duration) -> Self {
        let order = in_order(parts);
        let cost = |part: &Part| {
            if part.taken_along {
                part.takes
            } else {
                part.takes.max(latency)
            }
        };
        let (mut before, mut from) = (
            vec![Duration::ZERO; parts.len()],
            vec![Duration::ZERO; parts.len()],
        );
        for &at in &order {
            let end = before[at] + cost(&parts[at]);
            parts[at]
                .holds
                .iter()
                .for_each(|&held| before[held as usize] = before[held as usize].max(end));
        }
        for &at in order.iter().rev() {
            from[at] = cost(&parts[at])
                + parts[at]
                    .holds
                    .iter()
                    .map(|&held| from[held as usize])
                    .max()
                    .unwrap_or_default();
        }
        let mut kinds: HashMap<&str, (usize, Duration, Duration)> = HashMap::new();
        for (at, part) in parts
            .iter()
            .enumerate()
            .filter(|(_, part)| !part.taken_along)
        {
            let (count, head, tail) =
                kinds
                    .entry(part.key.kind())
                    .or_insert((0, Duration::MAX, Duration::MAX));
            (*count, *head, *tail) = (*count + 1, before[at].min(*head), from[at].min(*tail));
        }
        let by_kind = kinds
            .into_iter()
            .map(|(kind, (count, head, tail))| head + time_for_calls(cloud, kind, count) + tail);
        Self {
            critical_path: from.iter().copied().max().unwrap_or_default(),
            rate_limited: by_kind.max().unwrap_or_default(),
        }
    }

    /// The larger of the two.
    pub fn least(self) -> Duration {
        self.critical_path.max(self.rate_limited)
    }
}

/// The least time in which the deletes alone get through, with `slots` calls in flight, and each kind within its own limit.
///
/// It is no part of a [`Bound`], since these limits are the run's and not the cloud's.
pub fn time_for_slots(cloud: &Cloud, parts: &[Part], latency: Duration, slots: usize) -> Duration {
    if latency.is_zero() {
        return Duration::ZERO;
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for part in parts.iter().filter(|part| !part.taken_along) {
        *counts.entry(part.key.kind()).or_default() += 1;
    }
    let mut all_calls = 0;
    let mut round_trips = 0;
    for (name, count) in counts {
        let kind = cloud.kind(name);
        let calls = count.div_ceil(kind.delete_batch.max(1));
        all_calls += calls;
        round_trips = round_trips.max(calls.div_ceil(kind.concurrency.max(1)));
    }
    latency * round_trips.max(all_calls.div_ceil(slots)) as u32
}

/// From the first delete of `count` resources of a kind to the last, in the fullest batches.
pub(crate) fn time_for_calls(cloud: &Cloud, kind: &str, count: usize) -> Duration {
    let Some(limit) = cloud.delete_limit(kind) else {
        return Duration::ZERO;
    };
    let calls = count.div_ceil(cloud.kind(kind).delete_batch.max(1));
    Duration::from_secs_f64(calls.saturating_sub(limit.burst as usize) as f64 / limit.per_second)
}

/// Holders before what they hold. Members of a cycle are left out.
pub(crate) fn in_order(parts: &[Part]) -> Vec<usize> {
    let mut holders = vec![0_u32; parts.len()];
    parts
        .iter()
        .flat_map(|part| &part.holds)
        .for_each(|&held| holders[held as usize] += 1);
    let mut order: Vec<usize> = (0..parts.len()).filter(|&at| holders[at] == 0).collect();
    let mut next = 0;
    while let Some(&at) = order.get(next) {
        next += 1;
        for &held in &parts[at].holds {
            holders[held as usize] -= 1;
            order.extend((holders[held as usize] == 0).then_some(held as usize));
        }
    }
    order
}
