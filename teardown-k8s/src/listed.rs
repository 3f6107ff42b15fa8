//! The objects that manifests and releases list, and whether each is still theirs.

use std::{collections::HashMap, sync::Arc};

use teardown_core::{DataPolicy, Error, ErrorKind, Key, Resource, Result};

use crate::{
    api::{Catalog, kind},
    helm::Release,
    object::{Object, Tool},
    provider::Job,
    target::{Reference, is_namespace_name, whole_target},
};

/// What lists an object.
#[derive(Clone)]
pub(crate) enum Entry {
    Manifest,
    /// With the resource policy in the release's record. Helm spares an object that has any.
    Release(Arc<Release>, Option<String>),
    Record(Arc<Release>),
    /// A claim of one of its StatefulSets.
    Claim(Arc<Release>),
}

#[derive(Default)]
pub(crate) struct Listed {
    pub(crate) entries: HashMap<Key, Entry>,
    /// The entries that a later one for the same object has replaced.
    rivals: Vec<(Key, Entry)>,
    pub(crate) releases: Vec<Arc<Release>>,
    /// Releases of which there is no record.
    pub(crate) unknown_releases: Vec<String>,
    /// Kinds that are listed, and that the server does not show.
    pub(crate) unknown_kinds: Vec<String>,
}

/// What a list means for the object that now has the name.
#[derive(PartialEq, Eq)]
pub(crate) enum Standing {
    /// With the reason.
    Ours(String),
    /// Another release has taken it over.
    Taken(String),
    /// A release lists it, but it lacks Helm's marks.
    Unmarked,
}

impl Listed {
    pub(crate) async fn read(job: Job<'_>, catalog: &Catalog) -> Result<Self> {
        let mut listed = Self::default();
        for name in &job.scope.releases {
            let Some(release) = job.release(name).await? else {
                listed.unknown_releases.push(name.clone());
                continue;
            };
            for object in &release.objects {
                let entry = Entry::Release(release.clone(), object.policy.clone());
                listed.add(catalog, object, &release.namespace, entry)?;
            }
            if job.server.cx.data_policy() == Some(DataPolicy::Delete) {
                for claim in job.claims_of(&release).await? {
                    listed
                        .entries
                        .entry(claim)
                        .or_insert(Entry::Claim(release.clone()));
                }
            }
            let records = release.records.iter();
            listed
                .entries
                .extend(records.map(|key| (key.clone(), Entry::Record(release.clone()))));
            listed.releases.push(release);
        }
        for object in &job.scope.manifest {
            let key = listed.add(catalog, object, job.home(), Entry::Manifest)?;
            if let Some((key, place)) = key.zip(job.scope.in_namespace.as_ref())
                && !["", place].contains(&key.scope())
            {
                let cause = format!("the manifest lists {key}, which is not in {place}");
                return Err(
                    Error::new(ErrorKind::Invalid, cause).with_hint("Leave out --in-namespace.")
                );
            }
        }
        Ok(listed)
    }

    fn add(
        &mut self,
        catalog: &Catalog,
        object: &Reference,
        home: &str,
        entry: Entry,
    ) -> Result<Option<Key>> {
        let Some(key) = key_of(catalog, object, home) else {
            catalog.insist_not_unusable(&object.kind_name())?;
            self.unknown_kinds.push(object.kind_name());
            return Ok(None);
        };
        // A placeholder that was never filled in must not pass for a namespace that has gone.
        if !key.scope().is_empty() && !is_namespace_name(key.scope()) {
            let cause = format!(
                "{} {} is listed in {:?}, which is not a valid namespace name",
                key.kind(),
                key.id(),
                key.scope()
            );
            return Err(Error::new(ErrorKind::Invalid, cause));
        }
        let replaced = self.entries.insert(key.clone(), entry);
        self.rivals.extend(replaced.map(|it| (key.clone(), it)));
        Ok(Some(key))
    }

    /// If several lists have the same object, the release whose marks the object has takes precedence.
    pub(crate) fn settle_rivals<'o>(&mut self, find: impl Fn(&Key) -> Option<&'o Object>) {
        for (key, entry) in std::mem::take(&mut self.rivals) {
            if let Entry::Release(release, _) = &entry
                && find(&key).and_then(Object::helm_release) == Some(release.marks())
            {
                self.entries.insert(key, entry);
            }
        }
    }

    /// The release that an object is part of, or is a record of.
    pub(crate) fn release_of(&self, key: &Key) -> Option<&Release> {
        match self.entries.get(key)? {
            Entry::Release(release, _) | Entry::Record(release) | Entry::Claim(release) => {
                Some(release)
            }
            Entry::Manifest => None,
        }
    }

    pub(crate) fn record_of(&self, key: &Key) -> Option<&Release> {
        match self.entries.get(key)? {
            Entry::Record(release) => Some(release),
            _ => None,
        }
    }

    /// The namespace that each key is, or is in. It is empty for any other cluster-wide object.
    pub(crate) fn places(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(kind::place_of)
    }

    fn standing(&self, object: &Object) -> Option<Standing> {
        let release = match self.entries.get(&object.key)? {
            Entry::Manifest => return Some(Standing::Ours("listed in the manifest".into())),
            Entry::Record(release) => {
                return Some(Standing::Ours(format!(
                    "a record of release {}",
                    release.name
                )));
            }
            Entry::Claim(release) if object.helm_release().is_none() => {
                return Some(Standing::Ours(format!(
                    "a claim of a StatefulSet of release {}",
                    release.name
                )));
            }
            Entry::Release(release, _) | Entry::Claim(release) => release,
        };
        let is_ours = |marks| self.releases.iter().any(|it| it.marks() == marks);
        Some(match object.helm_release() {
            Some(marks @ (_, name)) if is_ours(marks) => {
                Standing::Ours(format!("part of release {name}"))
            }
            Some((namespace, name)) => Standing::Taken(format!(
                "release {name} in {namespace} has taken it over from {}",
                release.name
            )),
            None => Standing::Unmarked,
        })
    }
}

/// `None` if the server has no such kind.
pub(crate) fn key_of(catalog: &Catalog, object: &Reference, home: &str) -> Option<Key> {
    let name = object.kind_name();
    let kind = catalog.kinds.iter().find(|kind| kind.name == name)?;
    let namespace = match object.namespace.as_str() {
        _ if !kind.namespaced => "",
        "" => home,
        own => own,
    };
    Some(Key::new(&name, namespace, &object.name))
}

impl Job<'_> {
    pub(crate) fn standing(self, object: &Object) -> Option<Standing> {
        if self.scope.all_terminating {
            self.server.overdue(object.deleted?)?;
            return Some(Standing::Ours("it is terminating".into()));
        }
        if self.scope.only_terminating && !object.is_terminating() {
            return None;
        }
        // The cluster puts a default back at once, without what the manifest gave it.
        if object.is_furniture() && !object.is_terminating() && self.memory.has_deleted(&object.key)
        {
            return None;
        }
        self.memory.listed().standing(object)
    }

    pub(crate) fn with_standing(self, object: &Object, resource: Resource) -> Resource {
        let resource = match self.standing(object) {
            // A stuck object is made a named target, so that keeping it never gives a clean outcome.
            Some(Standing::Ours(_)) if self.scope.all_terminating => {
                resource.named_as(whole_target())
            }
            Some(Standing::Ours(reason)) => resource.part_of_named(whole_target(), reason),
            Some(Standing::Taken(reason)) => return resource.foreign_because(reason),
            Some(Standing::Unmarked) | None => return resource,
        };
        let has_own_mark = object.keep_marks().any(|(tool, _)| tool == Tool::Helm);
        match self.memory.listed().entries.get(&object.key) {
            Some(Entry::Release(_, Some(policy))) if !has_own_mark && !object.is_terminating() => {
                resource.kept_by_tool(
                    format!("its release gives it helm.sh/resource-policy={policy}"),
                    Tool::Helm.remedy(),
                )
            }
            Some(Entry::Record(_)) => resource.without_data(),
            _ => resource,
        }
    }
}
