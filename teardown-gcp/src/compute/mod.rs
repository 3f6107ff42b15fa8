//! Compute Engine.
//!
//! `listing` reads whole projects, `links` and `evidence` say how their resources relate and whose
//! they seem to be, and `changes` deletes them. `kinds` is the table that drives all four.

mod balancers;
mod calls;
mod chains;
pub(crate) mod changes;
mod evidence;
pub(crate) mod kinds;
mod kops;
mod links;
mod listing;
mod members;
mod path;
pub(crate) mod peerings;
mod snapshots;

use serde_json::Value;
use teardown_core::{Error, ErrorKind, Key, Resource, Tags};

pub(crate) use evidence::Witnesses;
pub(crate) use listing::{Holder, Listing};
pub(crate) use path::{holder_in, key_of, permission_to_delete};

use crate::{
    cloud::{Cloud, items, labels, text, texts},
    clusters::CLUSTER_API_LABEL,
    error,
    remedies::DELETE_BACKUPS,
};
use path::Path;

/// A resource as Compute gave it. `body` can hold secrets, so it never reaches the engine.
struct Found {
    key: Key,
    collection: &'static kinds::Collection,
    labels: Tags,
    body: Value,
    /// The machines or groups behind a group, pool or backend service.
    members: Vec<Key>,
    /// A machine's stateful disks that its manager will delete, though they show `autoDelete: false`.
    doomed_by_manager: Vec<Key>,
    /// It is a subnet that an auto mode network made, and goes only with that.
    is_automatic: bool,
}

impl Found {
    fn new(cloud: &Cloud, body: Value) -> Option<Self> {
        let key = key_of(cloud, text(&body["selfLink"]))?;
        let collection = kinds::by_kind(key.kind())?;
        let mut found = Self {
            labels: marks(key.kind(), &body),
            key,
            collection,
            body,
            members: Vec::new(),
            doomed_by_manager: Vec::new(),
            is_automatic: false,
        };
        found.members = found.keys(cloud, &["instances", "backends.group"]);
        Some(found)
    }

    fn is(&self, kind: &str) -> bool {
        self.key.kind() == kind
    }

    fn name(&self) -> &str {
        self.key.id()
    }

    fn place<'a>(&'a self, cloud: &'a Cloud) -> &'a str {
        cloud.site.locate(self.key.scope()).1
    }

    /// What these fields point at.
    fn keys(&self, cloud: &Cloud, fields: &[&str]) -> Vec<Key> {
        fields
            .iter()
            .flat_map(|field| texts(&self.body, field))
            .filter_map(|url| key_of(cloud, url))
            .collect()
    }

    fn used(&self, cloud: &Cloud) -> Vec<Key> {
        if self.is(kinds::URL_MAP) {
            let links = all_texts(&self.body)
                .into_iter()
                .filter_map(|url| key_of(cloud, url));
            return links
                .filter(|it| [kinds::BACKEND, kinds::BACKEND_BUCKET].contains(&it.kind()))
                .collect();
        }
        if self.is_automatic {
            return Vec::new();
        }
        self.keys(cloud, self.collection.uses)
    }

    /// The manager that made this machine.
    fn creator(&self, cloud: &Cloud) -> Option<Key> {
        let item = items(&self.body["metadata"]["items"])
            .iter()
            .find(|item| item["key"] == "created-by")?;
        // It names the project by number.
        let project = cloud.project_of(&self.key);
        Some(
            Path {
                project,
                ..Path::parse(text(&item["value"]))?
            }
            .key(cloud),
        )
    }

    /// Whether it looks like a part of a balancer that Kubernetes' controllers made.
    fn is_controllers(&self) -> bool {
        is_a_controllers_name(self.key.kind(), self.name())
            // A user may choose the name of a group of endpoints.
            || (self.is(kinds::ENDPOINTS) && text(&self.body["description"]).contains("cluster-uid"))
    }

    /// Why a snapshot is meant to outlive its cluster.
    fn backup_mark(&self) -> Option<&'static str> {
        if !self.is(kinds::SNAPSHOT) {
            None
        } else if self.body["autoCreated"] == true {
            Some("a snapshot schedule made it")
        } else {
            text(&self.body["description"])
                .contains("velero.io/backup")
                .then_some("it is a Velero backup")
        }
    }

    fn networks(&self, cloud: &Cloud) -> Vec<Key> {
        self.keys(cloud, &["network", "networkInterfaces.network"])
    }

    /// What can be said of it without a listing.
    fn describe(&self, cloud: &Cloud) -> Resource {
        let mut resource = cloud.resource(self.key.clone()).tagged(self.labels.clone());
        resource.incarnation = self.body["id"].as_str().map(str::to_owned);
        resource.created = text(&self.body["creationTimestamp"]).parse().ok();
        resource.draining = self.body["status"] == "DELETING";
        if self.body["deletionProtection"] == true {
            resource.obstacle.get_or_insert_with(error::protected);
        }
        if self.body["purpose"] == "SERVERLESS" {
            let cause = "Cloud Run holds this address while a service uses the subnet, and for up to two hours afterwards";
            resource.obstacle = Some(
                Error::new(ErrorKind::Protected, cause)
                    .with_hint("Run again when Cloud Run has released it."),
            );
        }
        if let Some(reason) = self.backup_mark() {
            resource = resource.kept_by_tool(reason, DELETE_BACKUPS);
        }
        let gib = ["sizeGb", "diskSizeGb"]
            .iter()
            .find_map(|field| text(&self.body[field]).parse::<u32>().ok());
        resource = gib
            .into_iter()
            .fold(resource, |it, gib| it.with_size(u64::from(gib) << 30));
        self.used(cloud).into_iter().fold(resource, Resource::uses)
    }
}

pub(crate) fn is_a_controllers_name(kind: &str, name: &str) -> bool {
    balancers::family_in(kind, name).is_some()
        || ["k8s-", "k8s1-", "k8s2-", "gkegw1-"]
            .iter()
            .any(|it| name.starts_with(it))
}

/// A resource's labels, or what stands for them in a kind that has none.
fn marks(kind: &str, body: &Value) -> Tags {
    let description = text(&body["description"]);
    match kind {
        kinds::TEMPLATE => labels(&body["properties"]["labels"]),
        // Cluster API writes its label's key there, and deletes them on that mark alone.
        kinds::NETWORK | kinds::SUBNET | kinds::ROUTER
            if description.starts_with(CLUSTER_API_LABEL)
                && !description.contains(char::is_whitespace) =>
        {
            Tags::from([(description, "owned")])
        }
        _ => labels(&body["labels"]),
    }
}

fn all_texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(all_texts).collect(),
        Value::Object(fields) => fields.values().flat_map(all_texts).collect(),
        _ => Vec::new(),
    }
}
