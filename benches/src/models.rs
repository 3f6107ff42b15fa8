//! Models, not measurements, of two common ways to tear down. Neither pays for listing or polling.

use std::{collections::HashMap, time::Duration};

use teardown_sim::{Cloud, Part};

use crate::bound::{in_order, time_for_calls};

const BETWEEN_ROUNDS: Duration = Duration::from_secs(10);

/// The loop can be quadratic, so it gives up after this many calls.
const MOST_CALLS: u64 = 100_000_000;

/// Tries each remaining resource in turn, one call at a time, and sleeps 10 seconds between rounds. No call is throttled.
pub fn serial_loop(parts: &[Part], latency: Duration) -> Option<Duration> {
    let mut holders = vec![0_u32; parts.len()];
    parts
        .iter()
        .flat_map(|part| &part.holds)
        .for_each(|&held| holders[held as usize] += 1);
    let mut free_at = vec![Duration::ZERO; parts.len()];
    let mut left: Vec<usize> = (0..parts.len()).collect();
    let (mut now, mut end, mut calls) = (Duration::ZERO, Duration::ZERO, 0);
    while !left.is_empty() {
        calls += left.len() as u64;
        if calls > MOST_CALLS {
            return None;
        }
        left.retain(|&at| {
            let part = &parts[at];
            now += if part.taken_along {
                Duration::ZERO
            } else {
                latency
            };
            if holders[at] > 0 || (!part.taken_along && free_at[at] > now) {
                return true;
            }
            let gone = part.takes + if part.taken_along { free_at[at] } else { now };
            end = end.max(gone);
            for &held in &part.holds {
                holders[held as usize] -= 1;
                free_at[held as usize] = free_at[held as usize].max(gone);
            }
            false
        });
        now += BETWEEN_ROUNDS;
    }
    Some(end)
}

/// Deletes all that is free at once, and waits for all of it before the next wave.
pub fn waves(cloud: &Cloud, parts: &[Part], latency: Duration) -> Duration {
    let mut depth = vec![0_usize; parts.len()];
    let mut groups: HashMap<(usize, &str), (usize, Duration)> = HashMap::new();
    for at in in_order(parts) {
        let (part, wave) = (&parts[at], depth[at]);
        part.holds
            .iter()
            .for_each(|&held| depth[held as usize] = depth[held as usize].max(wave + 1));
        let (calls, slowest) = groups.entry((wave, part.key.kind())).or_default();
        (*calls, *slowest) = (
            *calls + usize::from(!part.taken_along),
            part.takes.max(latency).max(*slowest),
        );
    }
    let mut waves: HashMap<usize, Duration> = HashMap::new();
    for ((wave, kind), (calls, slowest)) in groups {
        let time = waves.entry(wave).or_default();
        *time = (time_for_calls(cloud, kind, calls) + slowest).max(*time);
    }
    waves.into_values().sum()
}
