//! Everything that one listing has read so far.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, future::join_all, stream};
use serde_json::Value;
use teardown_core::{Context, Error, ErrorKind, Gap, Key, Resource, Result, Sink};

use crate::{
    Azure, groups, id,
    links::{self, Hold, Link},
    marks, reading,
    types::{self, DISK, GROUP, PUBLIC_ZONE, RESOURCES_VERSION, ZONE_LINK},
};

const READS_AT_ONCE: usize = 16;

pub(super) struct Found {
    pub(super) resource: Resource,
    /// It may hold secrets, and so never leaves the listing.
    pub(super) body: Value,
    pub(super) links: Vec<Link>,
}

impl Found {
    /// What manages it, as AKS does its node group. A disk's `managedBy` only names the machine that has it attached.
    pub(super) fn manager(&self) -> Option<Key> {
        let named = self.body["managedBy"]
            .as_str()
            .filter(|it| !it.is_empty() && self.resource.key.kind() != DISK)?;
        Some(id::key(named).unwrap_or_else(|| Key::new("manager", "", named)))
    }
}

pub(super) struct Inventory<'a> {
    pub(super) azure: &'a Azure,
    pub(super) cx: &'a Context,
    pub(super) sink: &'a Sink,
    /// Resource Manager's index, which is used only to find candidates: see [`groups::index`].
    pub(super) index: BTreeMap<Key, Value>,
    pub(super) found: BTreeMap<Key, Found>,
    /// The resources that have our tags, or cite one that has. This only guides the search, and the engine decides the
    /// verdict.
    pub(super) ours: BTreeSet<Key>,
    /// The kinds whose own service has listed them all.
    listed: BTreeSet<&'static str>,
}

impl<'a> Inventory<'a> {
    pub(super) async fn start(azure: &'a Azure, cx: &'a Context, sink: &'a Sink) -> Result<Self> {
        let client = &azure.client;
        let path = format!("{}/resourcegroups", client.subscription);
        let request = client.read(
            &path,
            RESOURCES_VERSION,
            "microsoft.resources/subscriptions/resourcegroups",
        );
        let (groups, index) = futures::try_join!(
            client.list(cx, request),
            groups::index(client, cx, &client.subscription)
        )?;
        let mut this = Self {
            azure,
            cx,
            sink,
            index: index.into_iter().collect(),
            found: BTreeMap::new(),
            ours: BTreeSet::new(),
            listed: BTreeSet::new(),
        };
        for (key, body) in groups::keyed(groups)? {
            this.add(key, body);
        }
        Ok(this)
    }

    fn add(&mut self, key: Key, body: Value) {
        let mut resource = reading::resource(self.cx, &key, &body);
        resource.created = self
            .index
            .get(&key)
            .and_then(|it| it["createdTime"].as_str()?.parse().ok());
        let cluster = self
            .azure
            .cluster
            .as_ref()
            .filter(|it| key.kind() == GROUP && it.group == key.scope());
        if let Some(cluster) = cluster.filter(|it| {
            it.group
                .eq_ignore_ascii_case(&format!("{}-rg", it.infra_id))
        }) {
            resource = resource.named_after(&cluster.infra_id, "-rg");
            self.ours.insert(key.clone());
        }
        let links = links::of(&key, &body);
        self.insert(Found {
            resource,
            body,
            links,
        });
    }

    pub(super) fn insert(&mut self, found: Found) {
        let (key, tags) = (found.resource.key.clone(), &found.resource.tags);
        if marks::selects_as_owned(self.cx, tags) {
            self.ours.insert(key.clone());
        } else if self.cx.selects(tags) {
            self.ours.remove(&key);
        }
        self.found.insert(key, found);
    }

    /// Adds what is not in Resource Manager's index, such as a record.
    pub(super) fn add_entry(&mut self, resource: Resource, body: Value) {
        if resource.cited().any(|it| self.ours.contains(it)) {
            self.ours.insert(resource.key.clone());
        }
        self.insert(Found {
            resource,
            body,
            links: Vec::new(),
        });
    }

    /// These lists are current, and have the properties by which a stranger holds something of ours.
    pub(super) async fn list_known_types(&mut self) {
        let (client, cx) = (&self.azure.client, self.cx);
        let lists = types::ALL.iter().filter_map(|it| {
            let name = it.listed_as()?;
            let request = client.read(
                &format!("{}/providers/{name}", client.subscription),
                it.version?,
                &name,
            );
            Some(async move {
                (
                    it.kind,
                    client.list(cx, request).await.and_then(groups::keyed),
                )
            })
        });
        for (kind, listed) in join_all(lists).await {
            match listed {
                Ok(listed) => {
                    self.listed.insert(kind);
                    listed
                        .into_iter()
                        .for_each(|(key, body)| self.add(key, body));
                }
                // Those in the index are then read one by one. Missing rights are weighed later.
                Err(error)
                    if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Unsupported) => {}
                Err(error) => self.sink.gap(Gap::new(kind, error).even_if_skipped()),
            }
        }
    }

    /// Reads, of the other types, what has our tags or lies in something that may be ours.
    pub(super) async fn read_what_may_be_ours(&mut self) {
        let (mut asked, mut opened) = (BTreeSet::<Key>::new(), BTreeSet::new());
        loop {
            while self.list_children(&mut opened).await {}
            let managed = self
                .of_kind(GROUP)
                .filter(|it| it.manager().is_some_and(|it| self.is_in_ours(&it)));
            let managed: Vec<Key> = managed.map(|it| it.resource.key.clone()).collect();
            self.ours.extend(managed);
            let is_new = |key: &Key| {
                !self.found.contains_key(key)
                    && !asked.contains(key)
                    && !self.listed.contains(key.kind())
            };
            let is_lead = |key: &Key, summary: &Value| {
                // Anyone's zone may have our records, or be linked to our network.
                [ZONE_LINK, PUBLIC_ZONE].contains(&key.kind())
                    || self.is_in_ours(key)
                    || self.cx.selects(&marks::read(self.cx, &summary["tags"]))
            };
            let leads = self
                .index
                .iter()
                .filter(|(key, summary)| is_new(key) && is_lead(key, summary));
            let mut leads: BTreeSet<Key> = leads.map(|(key, _)| key.clone()).collect();
            // What ours would take along may lie where the caller's lists do not reach.
            let ours = self
                .found
                .values()
                .filter(|it| self.is_in_ours(&it.resource.key));
            let taken = ours
                .flat_map(|it| &it.links)
                .filter(|it| it.hold == Hold::TakesAlong);
            let unseen = taken
                .map(|it| &it.target)
                .filter(|it| self.resolve(it).is_none() && !asked.contains(it));
            leads.extend(unseen.cloned());
            if leads.is_empty() {
                return;
            }
            asked.extend(leads.iter().cloned());
            let (client, cx) = (&self.azure.client, self.cx);
            let reads =
                stream::iter(leads).map(|key| async move { (client.get(cx, &key).await, key) });
            for (body, key) in reads
                .buffer_unordered(READS_AT_ONCE)
                .collect::<Vec<_>>()
                .await
            {
                match body {
                    Ok(Some(body)) => self.add(key, body),
                    Ok(None) => drop(self.index.remove(&key)),
                    Err(error) => self.could_not_read(key, error),
                }
            }
        }
    }

    /// Lists the children of our resources, because the index lags and a parent's delete takes its children along.
    /// Returns whether any parent was new.
    async fn list_children(&mut self, opened: &mut BTreeSet<Key>) -> bool {
        let is_next = |it: &&Key| self.is_in_ours(it) && opened.insert((*it).clone());
        let parents: Vec<Key> = self.found.keys().filter(is_next).cloned().collect();
        let (client, cx) = (&self.azure.client, self.cx);
        let lists = parents.iter().flat_map(|parent| {
            types::children(parent.kind()).map(move |(child, name)| async move {
                let (namespace, of_type) = id::type_of(parent);
                let version = child.version.unwrap_or_default();
                let request = client.read(
                    &format!("{}/{name}", parent.id()),
                    version,
                    &format!("{namespace}/{of_type}/{name}"),
                );
                (
                    child.kind,
                    client.list(cx, request).await.and_then(groups::keyed),
                )
            })
        });
        for (kind, listed) in join_all(lists).await {
            match listed {
                Ok(listed) => listed
                    .into_iter()
                    .for_each(|(key, body)| self.add(key, body)),
                Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::NotFound) => {}
                Err(error) => self.sink.gap(Gap::new(kind, error).even_if_skipped()),
            }
        }
        !parents.is_empty()
    }

    /// Adds a resource that could not be read, so that it still holds its group and is named in the report.
    fn could_not_read(&mut self, key: Key, error: Error) {
        let summary = self.index.get(&key).cloned().unwrap_or_default();
        self.add(key.clone(), summary);
        if !matches!(
            error.kind(),
            ErrorKind::Denied | ErrorKind::Unsupported | ErrorKind::Invalid
        ) {
            self.sink
                .gap(Gap::new(key.kind(), error.clone()).even_if_skipped());
        }
        self.bar(&key, error);
    }

    /// Whether it, its parent or its group may be ours.
    pub(super) fn is_in_ours(&self, key: &Key) -> bool {
        id::lineage(key)
            .chain(id::group_of(key))
            .any(|it| self.ours.contains(&it))
    }

    pub(super) fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Found> {
        self.found
            .values()
            .filter(move |it| it.resource.key.kind() == kind)
    }

    /// The listed resource that a key names, or names a part of.
    pub(super) fn resolve(&self, target: &Key) -> Option<Key> {
        id::lineage(target).find(|it| self.found.contains_key(it))
    }

    pub(super) fn edit(&mut self, key: &Key, change: impl FnOnce(Resource) -> Resource) {
        if let Some(mut found) = self.found.remove(key) {
            found.resource = change(found.resource);
            self.found.insert(key.clone(), found);
        }
    }

    /// Sets an obstacle, unless it has one.
    pub(super) fn bar(&mut self, key: &Key, obstacle: Error) {
        if let Some(found) = self.found.get_mut(key) {
            found.resource.obstacle.get_or_insert(obstacle);
        }
    }

    pub(super) fn hand_over(self) {
        let mut learnt = self.azure.groups.learnt();
        learnt.judged = self.found.keys().cloned().collect();
        learnt.has_listed = true;
        self.found
            .into_values()
            .for_each(|it| self.sink.found(it.resource));
    }
}
