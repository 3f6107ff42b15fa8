//! GKE and Dataproc clusters. Their machines and other members are deleted through the cluster, and never while it
//! stays.

use std::collections::HashMap;

use data_encoding::BASE32_NOPAD;
use teardown_core::{Context, Key, Resource, Sink, Tags, Timestamp};

use crate::{
    cloud::{Cloud, text, texts},
    clusters::GKE_LABEL,
    compute::{
        self,
        kinds::{DISK, ENDPOINTS, NETWORK},
        peerings,
    },
    remedies::DELETE_MANAGED,
    search::Search,
    services::{self, DATAPROC, GKE, Listed},
};

pub(crate) const DATAPROC_LABEL: &str = "goog-dataproc-cluster-uuid";
const GKE_ID_LABELS: [&str; 2] = ["goog-gke-cluster-id-base32", "cluster-id-gke-io"];

/// Labels by which a service that has no kind here marks what it made in another.
const OTHER_MANAGERS: [(&str, &str); 2] = [
    ("goog-managed-by", "service"),
    ("goog-composer-environment", "composer:environment"),
];

pub(crate) struct Manager {
    key: Key,
    is_selected: bool,
    created: Option<Timestamp>,
    network: Option<Key>,
    /// As its members' labels have it. Unlike a name, it is never used again.
    id: String,
    /// The name prefix of GKE's firewall rules and private endpoints.
    prefix: Option<String>,
    /// The members that it names itself.
    pub(crate) parts: Vec<Key>,
}

impl Manager {
    fn new(cloud: &Cloud, cx: &Context, Listed { resource, body }: &Listed) -> Self {
        let id = resource.incarnation.clone().unwrap_or_default();
        let groups = texts(body, "nodePools.instanceGroupUrls").into_iter();
        let mut parts: Vec<Key> = groups
            .filter_map(|url| compute::key_of(cloud, url))
            .collect();
        let network = resource.used().find(|it| it.kind() == NETWORK);
        if let Some(network) = network {
            parts.push(peerings::key_on(
                network,
                text(&body["privateClusterConfig"]["peeringName"]),
            ));
        }
        let is_gke = resource.key.kind() == GKE;
        Self {
            key: resource.key.clone(),
            is_selected: cx.selects(&resource.tags),
            created: resource.created,
            network: network.cloned(),
            prefix: id
                .get(..8)
                .filter(|_| is_gke)
                .map(|start| format!("gke-{}-{start}-", resource.key.id())),
            id: match hex::decode(&id) {
                Ok(bytes) if is_gke => BASE32_NOPAD.encode(&bytes).to_lowercase(),
                _ => id,
            },
            parts,
        }
    }

    pub(crate) fn has_made(&self, key: &Key, labels: &Tags, created: Option<Timestamp>) -> bool {
        if self.key.kind() == DATAPROC {
            return labels.get(DATAPROC_LABEL) == Some(&self.id);
        }
        let has_its_name = labels.get(GKE_LABEL) == Some(self.key.id())
            && labels
                .get("goog-k8s-cluster-location")
                .is_none_or(|it| it == self.key.scope());
        let has_its_mark = match GKE_ID_LABELS.iter().find_map(|it| labels.get(it)) {
            Some(id) => id == self.id,
            // A name is enough to hold a resource, but an earlier or a distant cluster may have had it too.
            None if self.is_selected => {
                has_its_name && created >= self.created && self.is_near(key.scope())
            }
            None => has_its_name,
        };
        has_its_mark
            || self
                .prefix
                .as_ref()
                .is_some_and(|it| key.id().starts_with(it))
    }

    /// Whether a zone or region lies in its own region. A global resource has neither.
    fn is_near(&self, place: &str) -> bool {
        place.is_empty()
            || place
                .split('-')
                .take(2)
                .eq(self.key.scope().split('-').take(2))
    }
}

#[derive(Default)]
pub(crate) struct Managers {
    all: Vec<Manager>,
    /// Each member, and its manager's position.
    members: HashMap<Key, usize>,
    /// GKE's listing was complete, so a cluster that it lacks is gone.
    knows_all_of_gke: bool,
}

impl Managers {
    pub(crate) fn new(
        search: &Search<'_>,
        services: &services::Listing,
        compute: &compute::Listing,
    ) -> Self {
        let &Search {
            cloud, cx, sink, ..
        } = search;
        let listed = services
            .iter()
            .filter(|it| [GKE, DATAPROC].contains(&it.resource.key.kind()));
        let mut managers = Self {
            all: listed.map(|it| Manager::new(cloud, cx, it)).collect(),
            members: HashMap::new(),
            knows_all_of_gke: services.is_complete(GKE),
        };
        // Of two namesakes that claim a member, the one that stays comes last, and wins.
        managers.all.sort_by_key(|it| !it.is_selected);
        for (at, manager) in managers.all.iter().enumerate() {
            for member in compute.members_of(cloud, manager) {
                managers.members.insert(member, at);
            }
        }
        for (kind, label, service) in [
            (GKE, GKE_LABEL, "GKE"),
            (DATAPROC, DATAPROC_LABEL, "Dataproc"),
        ] {
            let has_members = compute
                .labels()
                .any(|it| it.get(label).is_some() && cx.selects(it));
            if has_members && !services.is_complete(kind) {
                sink.note(format!(
                    "some selected resources have {service}'s labels. {service} could not \
                     be read, so their cluster may still be live"
                ));
            }
        }
        managers
    }

    pub(crate) fn has_ours(&self) -> bool {
        self.all.iter().any(|it| it.is_selected)
    }

    /// Ties a member to its manager.
    fn bind(&self, cx: &Context, resource: Resource) -> Resource {
        let manager = self.members.get(&resource.key).map(|&at| &self.all[at]);
        let resource = self.read_label(cx, resource);
        match manager {
            Some(Manager {
                key,
                is_selected: true,
                ..
            }) => resource
                .derived_from([key.clone()], format!("{key} manages it"))
                .goes_with(key.clone())
                .managed_by(key.clone(), DELETE_MANAGED),
            Some(manager) => resource.managed_by(manager.key.clone(), DELETE_MANAGED),
            None => resource,
        }
    }

    /// Also ties the balancers that a cluster's controllers made to it: they would be made again while it runs.
    pub(crate) fn bind_all(&self, cx: &Context, resources: Vec<Resource>) -> Vec<Resource> {
        let mut parts: HashMap<Key, usize> = HashMap::new();
        let mut open: Vec<&Resource> = resources
            .iter()
            .filter(|it| !self.members.contains_key(&it.key))
            .collect();
        open.retain(|it| {
            let kind = it.key.kind();
            !self.all.is_empty()
                && (kind == ENDPOINTS || compute::is_a_controllers_name(kind, it.key.id()))
        });
        loop {
            let known = parts.len();
            for resource in &open {
                let manager = resource
                    .cited()
                    .find_map(|it| self.members.get(it).or(parts.get(it)));
                parts.extend(manager.copied().map(|at| (resource.key.clone(), at)));
            }
            if parts.len() == known {
                break;
            }
        }
        let bind = |resource: Resource| {
            match parts.get(&resource.key).map(|&at| &self.all[at]) {
            Some(Manager {
                key,
                is_selected: true,
                ..
            }) => resource.managed_by(key.clone(), DELETE_MANAGED).goes_after(key.clone()),
            Some(manager) => resource.managed_by(manager.key.clone(), DELETE_MANAGED),
            None if self.may_be_an_idle_part(&resource) => resource.resembles_ours(
                "GKE made it in our cluster's network, but without endpoints neither it nor its balancer can be traced",
            ),
            None => self.bind(cx, resource),
        }
        };
        resources.into_iter().map(bind).collect()
    }

    fn may_be_an_idle_part(&self, group: &Resource) -> bool {
        let mut networks = self
            .all
            .iter()
            .filter(|it| it.is_selected)
            .filter_map(|it| it.network.as_ref());
        group.key.kind() == ENDPOINTS
            && !self.members.contains_key(&group.key)
            && compute::is_a_controllers_name(ENDPOINTS, group.key.id())
            && networks.any(|network| group.used().any(|it| it == network))
    }

    /// GKE's label names another owner, unless that cluster is ours, is gone, or holds the resource anyway.
    pub(crate) fn read_label(&self, cx: &Context, mut resource: Resource) -> Resource {
        if resource.tags.get(GKE_LABEL).is_none() {
            return resource;
        }
        let others = resource.tags.without(&[GKE_LABEL]);
        let is_explained = match self.members.get(&resource.key) {
            Some(&at) => self.all[at].is_selected || cx.selects(&others),
            // A volume that outlived our cluster has only the journal's proof, which the label would overrule.
            None => {
                let is_a_loose_volume =
                    resource.key.kind() == DISK && resource.cited().next().is_none();
                self.knows_all_of_gke && (is_a_loose_volume || cx.selects(&others))
            }
        };
        let is_selected_by_it = cx.selects(&resource.tags) && !cx.selects(&others);
        if is_explained && !is_selected_by_it {
            resource.tags = others;
        }
        resource
    }
}

fn other_manager(resource: &Resource) -> Option<Key> {
    let named = |(label, kind): &(&str, &str)| Some(Key::new(kind, "", resource.tags.get(label)?));
    OTHER_MANAGERS.iter().find_map(named)
}

/// For a bucket. A manager that cannot be read does not hold one, since it may be long gone.
pub(crate) fn warn_of_manager(cx: &Context, sink: &Sink, bucket: &Resource) {
    if let Some(manager) =
        other_manager(bucket).filter(|_| cx.selects(&bucket.tags) && !cx.keeps(bucket))
    {
        sink.note(format!(
            "{} was made by {manager}, which may still use it",
            bucket.key
        ));
    }
}

/// Holds a resource that another service made, such as the Cloud Run service behind a function.
pub(crate) fn guard(resource: Resource) -> Resource {
    match other_manager(&resource) {
        Some(manager) => resource.managed_by(manager, DELETE_MANAGED),
        None => resource,
    }
}
