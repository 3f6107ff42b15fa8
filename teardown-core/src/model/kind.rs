use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Key, Resource, Result};
use crate::util::FastMap;

/// Whether deleting a kind of resource destroys data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Data {
    /// It holds none.
    #[default]
    None,
    /// A cluster's own storage, such as a disk or a bucket. It goes with its owner.
    Storage,
    /// A managed store, such as a database. It is held unless the user [chooses otherwise](crate::Builder::data).
    Store,
}

/// How the engine treats one kind of resource.
///
/// ```
/// # use std::time::Duration;
/// # use teardown_core::{Data, Kind};
/// let disks = Kind::default().with_estimate(Duration::from_secs(3)).with_data(Data::Storage);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// How long a delete usually takes to finish. The engine uses it to prioritise work and to space out polls.
    /// Default: 1 second.
    pub estimate: Duration,
    /// Whether the kind is network plumbing, which holds no data. A stray of such a kind may be removed on request.
    /// Default: false.
    pub plumbing: bool,
    /// Whether such a resource lasts as long as its owner, as a network does. Its expiry tag then applies to the whole
    /// owner. Default: false.
    pub foundation: bool,
    /// Whether a delete takes along whatever the resource contains at that moment. The engine deletes a container only
    /// after a fresh listing. Default: false.
    pub container: bool,
    /// The most items for one [`Provider::delete_batch`](crate::Provider::delete_batch). Default: 1.
    pub delete_batch: usize,
    /// The most items for one [`Provider::observe_batch`](crate::Provider::observe_batch). Default: 1.
    pub observe_batch: usize,
    /// The most deletes, and the most observations, in flight for one scope. Default: 32.
    pub concurrency: usize,
    /// What data the kind holds. A kind that holds data never counts as plumbing. Default: none.
    pub data: Data,
    /// Whether [`Provider::snapshot`](crate::Provider::snapshot) can copy the kind's data. Default: false.
    pub snapshots: bool,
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
            data: Data::None,
            snapshots: false,
        }
    }
}

impl Kind {
    /// Sets [`estimate`](Self::estimate).
    #[must_use]
    pub fn with_estimate(mut self, estimate: Duration) -> Self {
        self.estimate = estimate;
        self
    }

    /// Sets [`plumbing`](Self::plumbing).
    #[must_use]
    pub fn with_plumbing(mut self, plumbing: bool) -> Self {
        self.plumbing = plumbing;
        self
    }

    /// Sets [`foundation`](Self::foundation).
    #[must_use]
    pub fn with_foundation(mut self, foundation: bool) -> Self {
        self.foundation = foundation;
        self
    }

    /// Sets [`container`](Self::container).
    #[must_use]
    pub fn with_container(mut self, container: bool) -> Self {
        self.container = container;
        self
    }

    /// Sets [`delete_batch`](Self::delete_batch).
    #[must_use]
    pub fn with_delete_batch(mut self, delete_batch: usize) -> Self {
        self.delete_batch = delete_batch;
        self
    }

    /// Sets [`observe_batch`](Self::observe_batch).
    #[must_use]
    pub fn with_observe_batch(mut self, observe_batch: usize) -> Self {
        self.observe_batch = observe_batch;
        self
    }

    /// Sets [`concurrency`](Self::concurrency).
    #[must_use]
    pub fn with_concurrency(mut self, concurrency: usize) -> Self {
        self.concurrency = concurrency;
        self
    }

    /// Sets [`data`](Self::data).
    #[must_use]
    pub fn with_data(mut self, data: Data) -> Self {
        self.data = data;
        self
    }

    /// Sets [`snapshots`](Self::snapshots).
    #[must_use]
    pub fn with_snapshots(mut self, snapshots: bool) -> Self {
        self.snapshots = snapshots;
        self
    }
}

/// The provider's description of each kind that has been seen. The provider is asked once for each kind.
#[derive(Debug, Default)]
pub(crate) struct Kinds {
    /// The kinds that are a [`Data::Store`]. Most providers have none.
    stores: Vec<String>,
    described: FastMap<Box<str>, Kind>,
    faults: FastMap<Box<str>, Error>,
    fallback: Kind,
}

impl Kinds {
    pub(crate) fn is_store(&self, key: &Key) -> bool {
        self.stores.iter().any(|kind| kind == key.kind())
    }

    /// The data that a resource holds. This is the same as for its kind, unless the resource is declared to hold none.
    pub(crate) fn data_in(&self, resource: &Resource) -> Data {
        if resource.is_without_data() {
            return Data::None;
        }
        self.get(resource.key.kind()).data
    }

    /// Calls `describe` if the kind is new.
    pub(crate) fn learn(&mut self, name: &str, describe: impl FnOnce() -> Result<Kind>) {
        if self.described.contains_key(name) {
            return;
        }
        let mut kind = describe().unwrap_or_else(|fault| {
            self.faults.insert(name.into(), fault);
            Kind::default()
        });
        if kind.data == Data::Store {
            self.stores.push(name.into());
        }
        kind.plumbing &= kind.data == Data::None;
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
