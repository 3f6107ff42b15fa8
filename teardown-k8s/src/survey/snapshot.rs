//! Lists every kind, in the places that the target can reach.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, future::join_all, stream};
use k8s_openapi::api::core::v1::Namespace;
use teardown_core::{Error, ErrorKind, Key, Result};

use crate::{
    api::{ApiKind, Catalog, LISTS_AT_ONCE, kind},
    blockers::{
        apiservice::{self, Outage},
        conversion::definition_key,
    },
    listed::Listed,
    object::{Labels, Object},
    provider::Job,
};

pub(super) struct Snapshot {
    pub(super) catalog: Catalog,
    pub(super) objects: Vec<Object>,
    pub(super) failures: Vec<Failure>,
    pub(super) outages: Vec<Outage>,
    /// Each object that the user named, and its alias in the owner.
    pub(super) named: HashMap<Key, Key>,
    pub(super) listed: Arc<Listed>,
    /// Kinds that the user named, and the server does not have.
    pub(super) unknown_kinds: Vec<String>,
    pub(super) is_cluster_wide: bool,
    /// Why other namespaces were searched, if the target itself does not reach them.
    pub(super) precaution: Option<Precaution>,
    /// The run starts no deletion that Kubernetes itself would not.
    only_terminating: bool,
    /// The namespaces that the target names, or names something in.
    places: BTreeSet<String>,
    listed_kinds: HashSet<String>,
    by_key: HashMap<Key, usize>,
    by_uid: HashMap<String, usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Precaution {
    /// A finalizer of the target may delete objects in other namespaces.
    Finalizer,
    /// A stuck cluster-scoped object, which may well be someone else's, may own objects there.
    StrandedOwner,
}

/// How far to list.
#[derive(Clone, Copy)]
pub(super) enum Extent<'a> {
    /// Every kind, in the places that the target names.
    Target,
    Cluster,
    /// Only these kinds, in the places that the target names.
    Kinds(&'a HashSet<String>),
}

pub(super) struct Failure {
    pub(super) kind: Arc<ApiKind>,
    /// Empty for the whole cluster.
    pub(super) namespace: String,
    pub(super) error: Error,
    /// The namespaces that were then listed one by one, and so are no part of this failure.
    retried_in: BTreeSet<String>,
}

impl Failure {
    /// Whether it hides what lies in, or is, this namespace.
    pub(super) fn covers(&self, place: &str) -> bool {
        match self.namespace.as_str() {
            "" => !self.retried_in.contains(place),
            own => own == place,
        }
    }

    /// Whether trying again would not help: the kind is denied, or whatever serves it is broken.
    pub(super) fn is_lasting(&self) -> bool {
        match self.error.kind() {
            ErrorKind::Denied => true,
            ErrorKind::Credentials | ErrorKind::Cancelled => false,
            _ => self.kind.is_custom(),
        }
    }
}

impl Snapshot {
    pub(super) async fn take(job: Job<'_>, extent: Extent<'_>) -> Result<Self> {
        let (catalog, api_services) =
            futures::try_join!(job.catalog(), apiservice::list(job.server))?;
        let mut listed = Listed::read(job, &catalog).await?;
        let mut snapshot = Self {
            outages: Outage::all(job.server, &api_services, &catalog.silent),
            catalog,
            objects: Vec::new(),
            failures: Vec::new(),
            named: job
                .namespaces()
                .map(|name| (kind::namespace_key(name), job.namespace_target(name)))
                .collect(),
            listed: Arc::default(),
            unknown_kinds: Vec::new(),
            places: BTreeSet::new(),
            is_cluster_wide: matches!(extent, Extent::Cluster),
            precaution: None,
            only_terminating: job.scope.only_terminating,
            listed_kinds: HashSet::new(),
            by_key: HashMap::new(),
            by_uid: HashMap::new(),
        };
        snapshot.resolve_target(job, &listed)?;
        if let Extent::Kinds(kinds) = extent {
            snapshot.catalog.kinds.retain(|it| kinds.contains(&it.name));
        }
        snapshot.list(job).await;
        snapshot.drop_mirrors(&mut listed);
        snapshot.index();
        job.memory
            .forget_replaced(|key, uid| snapshot.find(key).is_some() && !snapshot.has_uid(uid));
        listed.settle_rivals(|key| Some(&snapshot.objects[snapshot.find(key)?]));
        snapshot.listed = Arc::new(listed);
        job.memory.note_listed(snapshot.listed.clone());
        Ok(snapshot)
    }

    fn index(&mut self) {
        self.find_claims_of_stateful_sets();
        self.objects.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        for (at, object) in self.objects.iter().enumerate() {
            self.by_key.insert(object.key.clone(), at);
            self.by_uid.insert(object.uid.clone(), at);
        }
    }

    /// Finds the named objects, and where to search.
    fn resolve_target(&mut self, job: Job<'_>, listed: &Listed) -> Result<()> {
        let (scope, home) = (job.scope, job.home());
        let places = job
            .namespaces()
            .chain(scope.in_namespace.as_deref())
            .chain(listed.places());
        self.places = places.map(String::from).collect();
        self.is_cluster_wide |=
            scope.all_terminating || (has_selector(job) && scope.in_namespace.is_none());
        for named in &scope.resources {
            match self.catalog.resolve(&named.kind)? {
                // A user who writes this, as for kubectl, does not mean to delete the whole namespace.
                Some(kind)
                    if kind.namespaced
                        && scope.in_namespace.is_none()
                        && !scope.namespaces.is_empty() =>
                {
                    let cause = format!(
                        "{}/{} is given together with a namespace that is to be deleted whole",
                        named.kind, named.name
                    );
                    return Err(Error::new(ErrorKind::Invalid, cause)
                        .with_hint("Say where it is with --in-namespace."));
                }
                Some(kind) => {
                    let namespace = if kind.namespaced { home } else { "" };
                    self.named
                        .insert(Key::new(&kind.name, namespace, &named.name), named.alias());
                    self.places.insert(namespace.into());
                }
                // Its CRD went during the run.
                None if job.memory.has_known(&named.kind) && self.outages.is_empty() => {}
                None => self.unknown_kinds.push(named.kind.clone()),
            }
        }
        self.is_cluster_wide |= self.places.remove("");
        Ok(())
    }

    async fn list(&mut self, job: Job<'_>) {
        let wide = self.is_cluster_wide;
        let mut lists = Vec::new();
        for kind in self
            .catalog
            .kinds
            .iter()
            .filter(|kind| !self.outages.iter().any(|outage| outage.covers(kind)))
        {
            let places = match kind.namespaced {
                true if !wide => self.places.iter().map(String::as_str).collect(),
                false if kind.name == kind::NAMESPACE && !wide => Vec::new(),
                _ => vec![""],
            };
            lists.extend(places.into_iter().map(|place| async move {
                (
                    kind.clone(),
                    place.to_owned(),
                    job.server.list(kind, place).await,
                )
            }));
        }
        // Read singly, since a namespace's admin may read it but not list the others.
        let reads = self.places.iter().filter(|_| !wide).map(|name| async move {
            let found = job
                .namespace(name)
                .await
                .map(|found| found.into_iter().collect());
            (Arc::new(ApiKind::of::<Namespace>()), name.clone(), found)
        });
        let (read, listed) = futures::join!(
            join_all(reads),
            stream::iter(lists)
                .buffer_unordered(LISTS_AT_ONCE)
                .collect::<Vec<_>>()
        );
        self.add(read.into_iter().chain(listed));
    }

    /// Where a list of the whole cluster failed, perhaps on someone else's object, the namespaces that matter may
    /// still answer. Returns whether any was asked.
    pub(super) async fn list_again_in(
        &mut self,
        job: Job<'_>,
        mut namespaces: BTreeSet<String>,
    ) -> bool {
        namespaces.extend(self.places.iter().cloned());
        let mut lists = Vec::new();
        for failure in &mut self.failures {
            if failure.kind.namespaced && failure.namespace.is_empty() && failure.is_lasting() {
                failure.retried_in.clone_from(&namespaces);
                lists.extend(
                    namespaces
                        .iter()
                        .map(|place| (failure.kind.clone(), place.clone())),
                );
            }
        }
        if lists.is_empty() {
            return false;
        }
        let lists: Vec<_> = lists
            .into_iter()
            .map(|(kind, place)| async move {
                let found = job.server.list(&kind, &place).await;
                (kind, place, found)
            })
            .collect();
        self.add(
            stream::iter(lists)
                .buffer_unordered(LISTS_AT_ONCE)
                .collect::<Vec<_>>()
                .await,
        );
        self.index();
        true
    }

    fn add(
        &mut self,
        answers: impl IntoIterator<Item = (Arc<ApiKind>, String, Result<Vec<Object>>)>,
    ) {
        for (kind, namespace, result) in answers {
            match result {
                Ok(objects) => {
                    self.objects.extend(objects);
                    self.listed_kinds.insert(kind.name.clone());
                }
                Err(error) => self.failures.push(Failure {
                    kind,
                    namespace,
                    error,
                    retried_in: BTreeSet::new(),
                }),
            }
        }
        self.failures
            .sort_by(|a, b| (&a.kind.name, &a.namespace).cmp(&(&b.kind.name, &b.namespace)));
        self.listed_kinds.retain(|kind| {
            self.failures
                .iter()
                .all(|failure| failure.kind.name != *kind)
        });
    }

    /// An aggregated API may show a built-in object under a second kind, as OpenShift shows a namespace as a project.
    /// Deleting that would bypass all that holds the original.
    fn drop_mirrors(&mut self, listed: &mut Listed) {
        let (custom, built_in): (Vec<_>, Vec<_>) = self
            .objects
            .drain(..)
            .partition(|object| object.kind.is_custom());
        let originals: HashMap<_, _> = built_in
            .iter()
            .map(|object| (&object.uid, &object.key))
            .collect();
        for object in custom {
            match originals
                .get(&object.uid)
                .filter(|_| !object.uid.is_empty())
            {
                Some(&original) => {
                    let alias = self.named.remove(&object.key);
                    self.named
                        .extend(alias.map(|alias| (original.clone(), alias)));
                    let entry = listed.entries.remove(&object.key);
                    listed
                        .entries
                        .extend(entry.map(|entry| (original.clone(), entry)));
                }
                None => self.objects.push(object),
            }
        }
        self.objects.extend(built_in);
    }

    /// Matches claims to StatefulSets by name, since nothing else ties a claim to a set that has been scaled down.
    fn find_claims_of_stateful_sets(&mut self) {
        let mut by_stem: HashMap<Key, Vec<Key>> = HashMap::new();
        for Object { key, .. } in self.objects.iter().filter(|object| object.is(kind::CLAIM)) {
            if let Some((stem, _)) = key
                .id()
                .rsplit_once('-')
                .filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok())
            {
                by_stem
                    .entry(Key::new(kind::CLAIM, key.scope(), stem))
                    .or_default()
                    .push(key.clone());
            }
        }
        for details in self.objects.iter_mut().map(|object| &mut *object.details) {
            details.needs.extend(
                details
                    .claim_stems
                    .iter()
                    .filter_map(|stem| by_stem.get(stem))
                    .flatten()
                    .cloned(),
            );
        }
    }

    pub(super) fn find(&self, key: &Key) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    pub(super) fn namespace_of(&self, object: &Object) -> Option<usize> {
        self.find(&kind::namespace_key(object.key.scope()))
    }

    pub(super) fn definition_of(&self, object: &Object) -> Option<usize> {
        self.find(
            &object
                .kind
                .is_custom()
                .then(|| definition_key(&object.kind))?,
        )
    }

    pub(super) fn has_listed(&self, kind: &str) -> bool {
        self.listed_kinds.contains(kind)
    }

    pub(super) fn namespace_labels(&self, object: &Object) -> Option<&Labels> {
        self.namespace_of(object).map(|at| &self.objects[at].labels)
    }

    /// Whether the namespace is known not to exist.
    pub(super) fn lacks_namespace(&self, name: &str) -> bool {
        self.listed_kinds.contains(kind::NAMESPACE)
            && self.find(&kind::namespace_key(name)).is_none()
    }

    /// The living owners, with all of which the garbage collector deletes `object`. Empty if one cannot be seen.
    pub(super) fn owners_of(&self, object: &Object) -> Vec<usize> {
        self.seen_owners_of(object).unwrap_or_default()
    }

    /// The living owners. `None` if the listing cannot show whether one of the owners exists.
    pub(super) fn seen_owners_of(&self, object: &Object) -> Option<Vec<usize>> {
        let mut living = Vec::new();
        for owner in &object.owners {
            let group = owner
                .api_version
                .rsplit_once('/')
                .map_or("", |(group, _)| group);
            match self.by_uid.get(&owner.uid) {
                Some(&at) if ["", object.key.scope()].contains(&self.objects[at].key.scope()) => {
                    living.push(at)
                }
                None if self
                    .listed_kinds
                    .contains(&kind::kind_name(&owner.kind, group)) => {}
                _ => return None,
            }
        }
        Some(living)
    }

    pub(super) fn has_uid(&self, uid: &str) -> bool {
        self.by_uid.contains_key(uid)
    }

    /// The objects whose deletion would directly take `object` along.
    pub(super) fn takers_of(&self, object: &Object) -> Vec<usize> {
        let claim = self.claim_of(object).filter(|_| object.is_reclaimed());
        let containers = [self.namespace_of(object), self.definition_of(object)];
        let mut takers = self.owners_of(object);
        takers.extend(containers.into_iter().chain([claim]).flatten());
        takers
    }

    /// The claim that is bound to a volume.
    pub(super) fn claim_of(&self, volume: &Object) -> Option<usize> {
        self.by_uid
            .get(&volume.details.volume.as_ref()?.claim_uid)
            .copied()
    }

    /// The Service whose controller makes and deletes these Endpoints, which have no owner reference.
    pub(super) fn service_of(&self, endpoints: &Object) -> Option<usize> {
        let key = endpoints
            .is("endpoints")
            .then(|| Key::new(kind::SERVICE, endpoints.key.scope(), endpoints.key.id()));
        self.find(&key?)
    }

    /// The ClusterServiceVersion with which OLM deletes this webhook or APIService. It cannot own what is cluster-wide.
    pub(super) fn installer_of(&self, extension: &Object) -> Option<usize> {
        let is_extension = [
            kind::MUTATING_WEBHOOKS,
            kind::VALIDATING_WEBHOOKS,
            kind::API_SERVICE,
        ]
        .contains(&extension.key.kind());
        let label = |name: &str| {
            extension
                .labels
                .get(name)
                .filter(|_| is_extension && !self.only_terminating)
        };
        label("olm.owner.kind").filter(|it| *it == "ClusterServiceVersion")?;
        self.find(&Key::new(
            "clusterserviceversion.operators.coreos.com",
            label("olm.owner.namespace")?,
            label("olm.owner")?,
        ))
    }
}

pub(super) fn has_selector(job: Job<'_>) -> bool {
    job.server
        .cx
        .selector()
        .owners()
        .any(|owner| !owner.terms().is_empty())
}
