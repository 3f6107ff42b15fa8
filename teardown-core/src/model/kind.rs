use std::time::Duration;

use super::{Error, Result};
use crate::util::FastMap;

/// How the engine schedules one kind of resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// The usual time from delete to gone. It ranks work and paces polls. Default: 1 second.
    pub estimate: Duration,
    /// Network plumbing that holds no data, so that a stray may be removed on request. Default: false.
    pub plumbing: bool,
    /// It lasts as long as its owner, as a network does, so its expiry tag speaks for the whole owner. Default: false.
    pub foundation: bool,
    /// Its delete takes along whatever is in it by then, so it is deleted only on a fresh listing. Default: false.
    pub container: bool,
    /// The most items for one [`Provider::delete_batch`](crate::Provider::delete_batch). Default: 1.
    pub delete_batch: usize,
    /// The most items for one [`Provider::observe_batch`](crate::Provider::observe_batch). Default: 1.
    pub observe_batch: usize,
    /// The most deletes, and the most observations, in flight for one scope. Default: 32.
    pub concurrency: usize,
}

impl Default for Kind {
    fn default() -> Self {
        Self {
            estimate: Duration::from_secs(1),
            plumbing: false,
            foundation: false,
            container: false,
            delete_batch: 1,
            observe_batch: 1,
            concurrency: 32,
        }
    }
}

/// What a provider says of each kind that has been seen. It is asked once for each.
#[derive(Debug, Default)]
pub(crate) struct Kinds {
    described: FastMap<Box<str>, Kind>,
    faults: FastMap<Box<str>, Error>,
    fallback: Kind,
}

impl Kinds {
    /// Calls `describe` if the kind is new.
    pub(crate) fn learn(&mut self, name: &str, describe: impl FnOnce() -> Result<Kind>) {
        if self.described.contains_key(name) {
            return;
        }
        let mut kind = describe().unwrap_or_else(|fault| {
            self.faults.insert(name.into(), fault);
            Kind::default()
        });
        kind.delete_batch = kind.delete_batch.max(1);
        kind.observe_batch = kind.observe_batch.max(1);
        kind.concurrency = kind.concurrency.max(1);
        kind.estimate = kind.estimate.min(super::limits::LONGEST);
        self.described.insert(name.into(), kind);
    }

    pub(crate) fn get(&self, name: &str) -> &Kind {
        self.described.get(name).unwrap_or(&self.fallback)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.described.keys().map(|name| &**name)
    }

    /// Why the provider could not describe this kind.
    pub(crate) fn fault(&self, name: &str) -> Option<&Error> {
        self.faults.get(name)
    }
}
