//! A platform in memory, and its provider with only the required methods.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use teardown_core::{
    Builder, Context, Error, ErrorKind, Item, Key, Observation, Owner, Provider, Resource, Result,
    Sink, Step, Teardown, async_trait,
};

use crate::key;

#[derive(Clone, Default)]
pub struct Store {
    resources: Arc<Mutex<BTreeMap<Key, Resource>>>,
    /// The ids of what has been deleted, in order.
    deleted: Arc<Mutex<Vec<String>>>,
}

pub fn owner() -> Owner {
    Owner::new("red").tags([("cluster/red", "owned")])
}

pub fn ours(id: &str) -> Resource {
    untagged(id).tagged([("cluster/red", "owned")])
}

pub fn untagged(id: &str) -> Resource {
    Resource::new(key(id))
}

impl Store {
    pub fn with(resources: impl IntoIterator<Item = Resource>) -> Self {
        let store = Self::default();
        for resource in resources {
            store.put(resource);
        }
        store
    }

    pub fn put(&self, resource: Resource) {
        self.resources
            .lock()
            .unwrap()
            .insert(resource.key.clone(), resource);
    }

    pub fn get(&self, key: &Key) -> Option<Resource> {
        self.resources.lock().unwrap().get(key).cloned()
    }

    pub fn all(&self) -> Vec<Resource> {
        self.resources.lock().unwrap().values().cloned().collect()
    }

    pub fn remove(&self, key: &Key) {
        if self.resources.lock().unwrap().remove(key).is_some() {
            self.deleted.lock().unwrap().push(key.id().to_owned());
        }
    }

    /// The ids of what exists, sorted.
    pub fn left(&self) -> Vec<String> {
        let mut ids: Vec<String> = self.all().iter().map(|it| it.key.id().to_owned()).collect();
        ids.sort();
        ids
    }

    pub fn deleted(&self) -> Vec<String> {
        self.deleted.lock().unwrap().clone()
    }

    pub fn builder(&self) -> Builder {
        Teardown::builder().provider(self.clone(), owner())
    }
}

#[async_trait]
impl Provider for Store {
    async fn discover(&self, _: &Context, sink: &Sink) -> Result<()> {
        for resource in self.all() {
            sink.found(resource);
        }
        Ok(())
    }

    async fn delete(&self, _: &Context, item: &Item) -> Result<Step> {
        match item.key.id() {
            "refused" => return Err(Error::new(ErrorKind::Denied, "the store says no")),
            // So that what should have waited for this one gets the chance to overtake it.
            "slow" => tokio::time::sleep(crate::seconds(1)).await,
            _ => {}
        }
        self.remove(&item.key);
        Ok(Step::Gone)
    }

    async fn observe(&self, _: &Context, item: &Item) -> Result<Observation> {
        Ok(self.get(&item.key).into())
    }
}
