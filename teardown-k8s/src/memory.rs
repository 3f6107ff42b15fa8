//! What one run has to carry from call to call.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use teardown_core::{Error, ErrorKind, Key, Resource, Result};
use tokio::time::Instant;

use crate::{
    api::{ApiKind, Catalog},
    object::Object,
};

const LISTING_IS_FRESH: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Memory {
    /// The service account that this run uses, if it uses one.
    pub(crate) caller: OnceLock<Key>,
    kinds: Mutex<HashMap<String, Arc<ApiKind>>>,
    /// By UID: what an object went with, where nothing else made it ours.
    carriers: Mutex<HashMap<String, Vec<String>>>,
    /// By the UID of an owner: what has been detached from it.
    detached: Mutex<HashMap<String, Vec<Resource>>>,
    /// The UIDs of namespaces that a remedy created again.
    restored: Mutex<HashSet<String>>,
    failing_webhooks: Mutex<HashMap<String, Timestamp>>,
    unconverted: Mutex<HashSet<String>>,
    listed: Mutex<Option<Instant>>,
    /// Namespaces in which a custom resource was to be deleted.
    operated: Mutex<HashSet<String>>,
    /// The UID with which a sweep first saw each namespace.
    census: Mutex<HashMap<Key, String>>,
    /// Those of the UIDs in `census` that still match.
    sweepable: Mutex<HashSet<String>>,
}

impl Memory {
    /// Kinds are never forgotten, since objects are still observed after their CRD has gone.
    pub(crate) fn learn(&self, catalog: &Catalog) {
        lock(&self.kinds).extend(
            catalog
                .kinds
                .iter()
                .map(|kind| (kind.name.clone(), kind.clone())),
        );
    }

    pub(crate) fn kind(&self, name: &str) -> Result<Arc<ApiKind>> {
        let unknown = || {
            Error::new(
                ErrorKind::Unsupported,
                format!("the server offers no kind {name}"),
            )
        };
        lock(&self.kinds).get(name).cloned().ok_or_else(unknown)
    }

    pub(crate) fn kind_names(&self) -> Vec<String> {
        lock(&self.kinds).keys().cloned().collect()
    }

    pub(crate) fn has_known(&self, spelling: &str) -> bool {
        lock(&self.kinds)
            .values()
            .any(|kind| kind.answers_to(spelling))
    }

    pub(crate) fn note_carriers(&self, object: &Object) {
        lock(&self.carriers)
            .entry(object.uid.clone())
            .or_insert_with(|| carriers(object));
    }

    /// Whether it was ours only through owners that have since given it up, as an operator does to spare a Secret.
    pub(crate) fn was_let_go(&self, object: &Object) -> bool {
        lock(&self.carriers).get(&object.uid).is_some_and(|before| {
            let now = carriers(object);
            now.is_empty() || now.iter().any(|carrier| !before.contains(carrier))
        })
    }

    pub(crate) fn note_let_go(&self, uid: &str) {
        lock(&self.carriers).insert(uid.into(), Vec::new());
    }

    pub(crate) fn note_detached(&self, owner_uid: &str, dependent: &Object) {
        lock(&self.detached)
            .entry(owner_uid.into())
            .or_default()
            .push(dependent.resource());
    }

    pub(crate) fn detached_from(&self, owner_uid: &str) -> Vec<Resource> {
        lock(&self.detached)
            .get(owner_uid)
            .cloned()
            .unwrap_or_default()
    }

    pub(crate) fn note_restored(&self, uid: &str) {
        lock(&self.restored).insert(uid.into());
    }

    pub(crate) fn was_restored(&self, namespace: &Object) -> bool {
        lock(&self.restored).contains(&namespace.uid)
    }

    pub(crate) fn note_listing(&self) {
        *lock(&self.listed) = Some(Instant::now());
    }

    pub(crate) fn is_listing_fresh(&self) -> bool {
        lock(&self.listed).is_some_and(|listed| listed.elapsed() < LISTING_IS_FRESH)
    }

    pub(crate) fn note_operated(&self, namespace: &str) {
        lock(&self.operated).insert(namespace.into());
    }

    pub(crate) fn is_operated(&self, namespace: &str) -> bool {
        lock(&self.operated).contains(namespace)
    }

    pub(crate) fn note_census(&self, namespaces: &[Object]) {
        *lock(&self.census) = namespaces
            .iter()
            .map(|it| (it.key.clone(), it.uid.clone()))
            .collect();
    }

    pub(crate) fn note_sweepable(&self, namespaces: &[Object]) {
        let mut census = lock(&self.census);
        let same = namespaces
            .iter()
            .filter(|it| *census.entry(it.key.clone()).or_insert(it.uid.clone()) == it.uid);
        *lock(&self.sweepable) = same.map(|it| it.uid.clone()).collect();
    }

    pub(crate) fn is_sweepable(&self, namespace: &Object) -> bool {
        lock(&self.sweepable).contains(&namespace.uid)
    }

    pub(crate) fn note_conversion_disabled(&self, definition: &str) {
        lock(&self.unconverted).insert(definition.into());
    }

    pub(crate) fn is_conversion_disabled(&self, definition: &str) -> bool {
        lock(&self.unconverted).contains(definition)
    }

    pub(crate) fn has_failed(&self, webhook: &str) -> bool {
        lock(&self.failing_webhooks).contains_key(webhook)
    }

    /// When this webhook first failed.
    pub(crate) fn failing_since(&self, webhook: &str, now: Timestamp) -> Timestamp {
        *lock(&self.failing_webhooks)
            .entry(webhook.into())
            .or_insert(now)
    }
}

fn carriers(object: &Object) -> Vec<String> {
    let claim = object
        .details
        .volume
        .as_ref()
        .filter(|_| object.is_reclaimed())
        .map(|volume| &volume.claim_uid);
    object
        .owners
        .iter()
        .map(|owner| &owner.uid)
        .chain(claim)
        .cloned()
        .collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a listing tells a later delete, in [`Resource::data`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Handling {
    /// The version on which it was judged, so that a keep label added since then stops the delete.
    pub(crate) version: Option<String>,
    pub(crate) last_look: LastLook,
    /// Kinds of which a namespace takes along many objects.
    pub(crate) bulk: Vec<String>,
    /// A volume that is left to its provisioner. Deleting it would leak the disk.
    pub(crate) awaited: bool,
    /// Nothing in the listing made it ours. The engine may still recall an owner reference that has since been removed.
    pub(crate) unproven: bool,
}

/// What is checked just before a live namespace is deleted, since its content may have changed since the listing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum LastLook {
    /// Its content goes first, so whatever it still holds has not been judged.
    #[default]
    ForAnything,
    /// Its plain content goes with it, unless any has come to be kept or to need a controller.
    ForExceptions,
    /// Nothing goes before it, so the listing will do while it is fresh.
    Needless,
}

impl Handling {
    pub(crate) fn of(resource: &Resource) -> Self {
        Self::deserialize(&resource.data).unwrap_or_default()
    }

    pub(crate) fn attach(&self, resource: Resource) -> Resource {
        resource.with_data(serde_json::to_value(self).unwrap_or_default())
    }
}
