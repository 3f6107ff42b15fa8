//! How the cloud as a whole behaves.

use std::time::Duration;

/// The cloud's speed and reliability. The default is perfect, with 100 ms of latency.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Weather {
    /// Seeds the faults and the spread of deletion times.
    pub seed: u64,
    /// The round trip of one call.
    pub latency: Duration,
    /// Multiplies every deletion time and estimate.
    pub time_scale: f64,
    /// Each deletion time varies by up to this share, either way.
    pub spread: f64,
    /// How long listings go on showing what is gone.
    pub stale_for: Duration,
    /// Whether things have incarnations. If not, a delete goes by name, and reaches a namesake. Default: true.
    pub has_incarnations: bool,
    /// Whether the provider can add tags, as it does to adopt a thing. Default: true.
    pub adopts: bool,
    /// Whether observations cite [evidence](crate::Thing::derived_from), as listings do. Default: true.
    pub observes_evidence: bool,
    /// Things in one page of a listing.
    pub page_size: usize,
    /// The limit on deletes, for each kind.
    pub delete_limit: Option<RateLimit>,
    /// The limit on reads, for each kind.
    pub read_limit: Option<RateLimit>,
    /// What goes wrong at random.
    pub faults: Faults,
}

impl Default for Weather {
    fn default() -> Self {
        Self {
            seed: 0,
            latency: Duration::from_millis(100),
            time_scale: 1.0,
            spread: 0.0,
            stale_for: Duration::ZERO,
            has_incarnations: true,
            adopts: true,
            observes_evidence: true,
            page_size: 1000,
            delete_limit: None,
            read_limit: None,
            faults: Faults::default(),
        }
    }
}

/// A token bucket, past which calls are throttled.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RateLimit {
    /// Calls that can be made at once.
    pub burst: u32,
    /// Calls a second after that.
    pub per_second: f64,
    /// Whether the provider knows the limit, or the engine has to find it.
    pub published: bool,
}

impl RateLimit {
    /// A limit that the provider tells the engine.
    pub fn published(burst: u32, per_second: f64) -> Self {
        Self {
            burst,
            per_second,
            published: true,
        }
    }

    /// A limit that only throttles reveal.
    pub fn secret(burst: u32, per_second: f64) -> Self {
        Self {
            burst,
            per_second,
            published: false,
        }
    }
}

/// The chance of each fault on each call, from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Faults {
    /// The call is throttled, whatever the rate.
    pub throttle: f64,
    /// The call fails without taking effect.
    pub error: f64,
    /// The call takes effect, and its reply is lost.
    pub lost_reply: f64,
    /// The call is never answered.
    pub hang: f64,
}
