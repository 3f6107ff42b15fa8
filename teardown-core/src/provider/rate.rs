//! A token bucket that finds an API's real limit. It cuts the rate by a fraction after a throttle, and raises it
//! steadily after successes.

use std::time::Duration;

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep, sleep_until},
};

use crate::util::Mutex;

const SLOW_DOWN: f64 = 0.7;
const SLOWEST: f64 = 0.1;
/// After the first throttle, an API with no declared limit is assumed to have had at least this rate, however few calls
/// were made.
const FIRST_GUESS: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rate {
    pub(super) burst: f64,
    pub(super) per_second: f64,
}

#[derive(Debug)]
pub(super) struct Limiter {
    // Tokio's mutex is fair, so calls leave in the order in which the scheduler ranked them.
    queue: tokio::sync::Mutex<()>,
    bucket: Mutex<Bucket>,
}

#[derive(Debug)]
struct Bucket {
    declared: Option<Rate>,
    rate: Option<Rate>,
    tokens: f64,
    refilled: Instant,
    adjusted: Instant,
    slowed: Option<Instant>,
    /// The first throttle since a call was last served.
    throttled_since: Option<Instant>,
    /// The service has asked that no call be sent before this time.
    paused_until: Instant,
    /// Successes, decaying with a time constant of one second.
    recent: f64,
}

impl Limiter {
    pub(super) fn new(declared: Option<Rate>) -> Self {
        let now = Instant::now();
        let tokens = declared.map_or(0.0, |rate| rate.burst);
        let bucket = Bucket {
            declared,
            rate: declared,
            tokens,
            refilled: now,
            adjusted: now,
            slowed: None,
            throttled_since: None,
            paused_until: now,
            recent: 0.0,
        };
        Self {
            queue: tokio::sync::Mutex::new(()),
            bucket: Mutex::new(bucket),
        }
    }

    /// Waits for a token and then for a slot. The token is spent last, or calls would bunch up behind the slots.
    pub(super) async fn admit<'s>(&self, slots: &'s Semaphore) -> Option<SemaphorePermit<'s>> {
        let _turn = self.queue.lock().await;
        loop {
            let Some(wait) = self.bucket.lock().refill(Instant::now()) else {
                break;
            };
            sleep(wait).await;
        }
        // The semaphore is never closed.
        let slot = slots.acquire().await.ok();
        // Another call may have been told to wait meanwhile.
        let paused_until = self.bucket.lock().paused_until;
        let mut now = Instant::now();
        if paused_until > now {
            sleep_until(paused_until).await;
            now = Instant::now();
        }
        let mut bucket = self.bucket.lock();
        bucket.refill(now);
        bucket.tokens -= 1.0;
        slot
    }

    pub(super) fn served(&self) {
        let mut bucket = self.bucket.lock();
        let now = Instant::now();
        let seconds = (now - bucket.adjusted).as_secs_f64();
        bucket.adjusted = now;
        bucket.throttled_since = None;
        bucket.recent = bucket.recent * (-seconds).exp() + 1.0;
        let ceiling = bucket.declared.map_or(1e6, |rate| rate.per_second);
        if let Some(rate) = &mut bucket.rate {
            rate.per_second =
                (rate.per_second + seconds.min(1.0) * (0.5 + 0.1 * rate.per_second)).min(ceiling);
        }
    }

    /// Obeys a `Retry-After`, for every call of this API.
    pub(super) fn pause_for(&self, pause: Duration) {
        let mut bucket = self.bucket.lock();
        bucket.paused_until = bucket.paused_until.max(Instant::now() + pause);
    }

    /// Lowers the API's rate, and returns how long the API has been throttled without a successful call.
    pub(super) fn throttled(&self, sent: Instant) -> Duration {
        let mut bucket = self.bucket.lock();
        // Calls sent before the last slow-down say nothing about the new rate.
        if bucket.slowed.is_none_or(|slowed| sent > slowed) {
            bucket.slow_down(Instant::now());
        }
        bucket.throttled_since.get_or_insert(sent).elapsed()
    }
}

impl Bucket {
    fn slow_down(&mut self, now: Instant) {
        let mut rate = self.rate.unwrap_or(Rate {
            burst: FIRST_GUESS,
            per_second: self.recent.max(FIRST_GUESS),
        });
        rate.per_second = (rate.per_second * SLOW_DOWN).max(SLOWEST.min(rate.per_second));
        self.rate = Some(rate);
        self.tokens = 0.0;
        self.refilled = now;
        self.adjusted = now;
        self.slowed = Some(now);
    }

    /// Refills the bucket. If it still has no token, returns how long to wait for one.
    fn refill(&mut self, now: Instant) -> Option<Duration> {
        if now < self.paused_until {
            return Some(self.paused_until - now);
        }
        let rate = self.rate?;
        self.tokens =
            (self.tokens + (now - self.refilled).as_secs_f64() * rate.per_second).min(rate.burst);
        self.refilled = now;
        if self.tokens >= 1.0 {
            return None;
        }
        Some(
            Duration::from_secs_f64((1.0 - self.tokens) / rate.per_second)
                .max(Duration::from_millis(1)),
        )
    }
}
