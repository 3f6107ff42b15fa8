//! A record of all that a [`Cloud`](crate::Cloud) was asked and answered, by which a test can judge a run.

use teardown_core::{Key, Resource};
use tokio::time::Instant;

/// One call that the cloud served, or one change that a test made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exchange {
    /// When it took effect. Its answer arrives one [latency](crate::Weather::latency) later.
    pub at: Instant,
    /// What happened.
    pub what: Happening,
    /// All that truly existed just before.
    pub world: Vec<Resource>,
}

/// What an [`Exchange`] was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Happening {
    /// A page of a listing showed these, as they were at that time.
    Listed(Vec<Resource>, Instant),
    /// A listing had a gap.
    Gap,
    /// An observation showed this thing, or that it is gone.
    Observed(Key, Option<Box<Resource>>),
    /// A delete reached this thing, whether or not it was refused.
    Deleted(Key),
    /// A shared mark was removed.
    Released(Key),
    /// A link from the first to the second was cut.
    Detached(Key, Key),
    /// A thing was tagged as its owner's.
    Adopted(Key),
    /// A thing's protection was lifted.
    Unprotected(Key),
    /// The test changed a thing.
    Meddled(Key),
}
