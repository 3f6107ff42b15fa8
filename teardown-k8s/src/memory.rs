//! What one run has to carry from call to call.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use jiff::Timestamp;
use teardown_core::{Error, ErrorKind, Key, Resource, Result, Tags};
use tokio::time::Instant;

use crate::{
    api::{ApiKind, Catalog},
    blockers::conversion::definition_key,
    helm::Release,
    listed::Listed,
    object::Object,
    survey::Footprint,
};

const LISTING_IS_FRESH: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Memory {
    /// The service account that this run uses, if it uses one.
    pub(crate) caller: OnceLock<Key>,
    /// The user and groups that this run has.
    pub(crate) people: OnceLock<Vec<String>>,
    /// What gave this run its rights, once it has been deleted.
    pub(crate) lost_access: OnceLock<Key>,
    kinds: Mutex<HashMap<String, Arc<ApiKind>>>,
    releases: Mutex<HashMap<String, Arc<Release>>>,
    /// The releases of which some object has been seen with Helm's marks.
    marked_releases: Mutex<HashSet<String>>,
    lists: Mutex<Arc<Listed>>,
    /// The kinds of what has been seen to go with something of ours.
    carried_kinds: Mutex<HashSet<String>>,
    /// The labels of what this run has deleted, by which it is known if a controller puts it back.
    deleted: Mutex<HashMap<Key, Tags>>,
    /// The UIDs of what this run has deleted.
    deleted_uids: Mutex<HashSet<String>>,
    /// By UID: what was due to go when it was last read.
    going: Mutex<HashMap<String, Key>>,
    /// By a CRD's UID and version: the Service of its conversion webhook.
    converters: Mutex<HashMap<(String, String), Option<Key>>>,
    /// By topic: warnings that still hold once what showed them has gone.
    lasting_notes: Mutex<BTreeMap<String, String>>,
    /// By UID: what an object went with, where nothing else made it ours.
    carriers: Mutex<HashMap<String, Vec<String>>>,
    /// By UID: the owners of an object, where only the engine can tell whether they were ours.
    unproven_owners: Mutex<HashMap<String, Vec<String>>>,
    /// By the UID of an owner: what has been detached from it.
    detached: Mutex<HashMap<String, Vec<Resource>>>,
    /// The UIDs of namespaces that a remedy created again.
    restored: Mutex<HashSet<String>>,
    /// By the name of a webhook or the key of a container: when it first failed or was refused.
    failing: Mutex<HashMap<String, Timestamp>>,
    unconverted: Mutex<HashSet<String>>,
    listed: Mutex<Option<Instant>>,
    /// What the last whole survey found, where a narrower one can confirm its end.
    footprint: Mutex<Option<Footprint>>,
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

    /// The kind that a CRD defined when it was last seen in discovery.
    pub(crate) fn kind_defined_by(&self, definition: &Key) -> Option<Arc<ApiKind>> {
        let kinds = lock(&self.kinds);
        kinds
            .values()
            .find(|kind| definition_key(kind) == *definition)
            .cloned()
    }

    pub(crate) fn kind_names(&self) -> Vec<String> {
        lock(&self.kinds).keys().cloned().collect()
    }

    pub(crate) fn has_known(&self, spelling: &str) -> bool {
        lock(&self.kinds)
            .values()
            .any(|kind| kind.answers_to(spelling))
    }

    pub(crate) fn release(&self, name: &str) -> Option<Arc<Release>> {
        lock(&self.releases).get(name).cloned()
    }

    pub(crate) fn note_release(&self, release: Release) -> Arc<Release> {
        let release = Arc::new(release);
        lock(&self.releases).insert(release.name.clone(), release.clone());
        release
    }

    /// What the manifests and releases listed at the last listing.
    pub(crate) fn listed(&self) -> Arc<Listed> {
        lock(&self.lists).clone()
    }

    pub(crate) fn note_listed(&self, listed: Arc<Listed>) {
        *lock(&self.lists) = listed;
    }

    pub(crate) fn note_marked(&self, release: &str) {
        lock(&self.marked_releases).insert(release.into());
    }

    pub(crate) fn was_marked(&self, release: &str) -> bool {
        lock(&self.marked_releases).contains(release)
    }

    pub(crate) fn has_deleted(&self, key: &Key) -> bool {
        lock(&self.deleted).contains_key(key)
    }

    pub(crate) fn note_deleted(&self, resource: &Resource) {
        lock(&self.deleted).insert(resource.key.clone(), resource.tags.clone());
        lock(&self.deleted_uids).extend(resource.incarnation.clone());
        self.note_gone(resource);
    }

    pub(crate) fn note_gone(&self, resource: &Resource) {
        if let Some(uid) = &resource.incarnation {
            lock(&self.going).insert(uid.clone(), resource.key.clone());
        }
    }

    pub(crate) fn was_going(&self, object: &Object) -> bool {
        lock(&self.going).contains_key(&object.uid)
    }

    /// Whether an object with none of these UIDs has been due to go.
    pub(crate) fn was_going_besides(&self, uids: &HashSet<String>) -> bool {
        lock(&self.going).keys().any(|uid| !uids.contains(uid))
    }

    /// Notes the newest reading of whether an object is due to go, and to take its dependents along.
    pub(crate) fn note_going(&self, object: &Object, is_going: bool) {
        let mut going = lock(&self.going);
        if is_going && !object.has_finalizer("orphan") {
            going.insert(object.uid.clone(), object.key.clone());
        } else {
            going.remove(&object.uid);
        }
    }

    /// Forgets what someone else has replaced. The engine knows an owner by its key, and would judge the namesake.
    pub(crate) fn forget_replaced(&self, is_replaced: impl Fn(&Key, &str) -> bool) {
        let deleted = lock(&self.deleted_uids);
        lock(&self.going).retain(|uid, key| !is_replaced(key, uid) || deleted.contains(uid));
    }

    /// The keys of an object's owners, if each was due to go when it was last read.
    pub(crate) fn going_owners(&self, object: &Object) -> Option<Vec<Key>> {
        let going = lock(&self.going);
        let key_of = |uid: &String| going.get(uid).cloned();
        object.owners.iter().map(|it| key_of(&it.uid)).collect()
    }

    /// Whether a listing has shown the object as a dependent of something of ours.
    pub(crate) fn was_carried(&self, object: &Object) -> bool {
        lock(&self.carriers).contains_key(&object.uid)
    }

    pub(crate) fn was_put_back(&self, object: &Object) -> bool {
        lock(&self.deleted)
            .get(&object.key)
            .is_some_and(|labels| *labels == Tags::from(object.labels.clone()))
    }

    pub(crate) fn converter(&self, definition: &Object) -> Option<Option<Key>> {
        lock(&self.converters)
            .get(&(definition.uid.clone(), definition.version.clone()))
            .cloned()
    }

    pub(crate) fn note_converter(&self, definition: &Object, service: Option<Key>) {
        lock(&self.converters).insert(
            (definition.uid.clone(), definition.version.clone()),
            service,
        );
    }

    /// Adds those whose topic is new, and returns all.
    pub(crate) fn lasting_notes(&self, new: Vec<(String, String)>) -> Vec<String> {
        let mut notes = lock(&self.lasting_notes);
        for (topic, note) in new {
            notes.entry(topic).or_insert(note);
        }
        notes.values().cloned().collect()
    }

    pub(crate) fn has_carried(&self, kind: &str) -> bool {
        lock(&self.carried_kinds).contains(kind)
    }

    pub(crate) fn note_carriers(&self, object: &Object) {
        lock(&self.carried_kinds).insert(object.kind.name.clone());
        note_first_carriers(&mut lock(&self.carriers), object);
    }

    pub(crate) fn note_unproven_owners(&self, object: &Object) {
        note_first_carriers(&mut lock(&self.unproven_owners), object);
    }

    /// Whether it was ours only through owners that have since given it up, as an operator does to spare a Secret.
    pub(crate) fn was_let_go(&self, object: &Object) -> bool {
        let has_changed = |before: &Vec<String>| {
            let now = carriers(object);
            now.is_empty() || now.iter().any(|carrier| !before.contains(carrier))
        };
        [&self.carriers, &self.unproven_owners]
            .into_iter()
            .any(|known| lock(known).get(&object.uid).is_some_and(has_changed))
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

    pub(crate) fn note_footprint(&self, footprint: Option<Footprint>) {
        *lock(&self.footprint) = footprint;
    }

    pub(crate) fn take_footprint(&self) -> Option<Footprint> {
        lock(&self.footprint).take()
    }

    pub(crate) fn has_listed(&self) -> bool {
        lock(&self.listed).is_some()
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
        lock(&self.failing).contains_key(webhook)
    }

    pub(crate) fn failing_since(&self, subject: &str, now: Timestamp) -> Timestamp {
        *lock(&self.failing).entry(subject.into()).or_insert(now)
    }
}

fn note_first_carriers(known: &mut HashMap<String, Vec<String>>, object: &Object) {
    let carriers = carriers(object);
    // Endpoints and OLM's webhooks go with something that they do not refer to.
    if !carriers.is_empty() {
        known.entry(object.uid.clone()).or_insert(carriers);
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

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Secret;
    use serde_json::json;

    use super::*;

    fn secret_owned_by(uids: &[&str]) -> Object {
        let owners: Vec<_> = uids
            .iter()
            .map(|uid| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": uid, "uid": uid}))
            .collect();
        let metadata = json!({"name": "child", "namespace": "n", "uid": "child", "resourceVersion": "1", "ownerReferences": owners});
        let raw = serde_json::from_value(json!({"metadata": metadata})).unwrap();
        Object::new(&Arc::new(ApiKind::of::<Secret>()), raw)
    }

    #[test]
    fn a_late_dependent_that_is_released_or_adopted_has_been_let_go() {
        let (memory, late) = (Memory::default(), secret_owned_by(&["gone"]));
        memory.note_unproven_owners(&late);
        assert!(!memory.was_let_go(&late));
        assert!(!memory.was_carried(&late));
        assert!(memory.was_let_go(&secret_owned_by(&[])));
        assert!(memory.was_let_go(&secret_owned_by(&["gone", "living"])));
    }

    #[test]
    fn a_replaced_owner_is_remembered_only_if_this_run_deleted_that_very_object() {
        let (memory, ours) = (Memory::default(), secret_owned_by(&[]));
        let mut namesake = secret_owned_by(&[]);
        namesake.uid = "namesake".into();
        memory.note_deleted(&ours.resource());
        memory.note_going(&namesake, true);
        memory.forget_replaced(|_, _| true);
        let owners = |uid| memory.going_owners(&secret_owned_by(&[uid]));
        assert_eq!(owners(&ours.uid), Some(vec![ours.key.clone()]));
        assert_eq!(owners("namesake"), None);
    }
}
