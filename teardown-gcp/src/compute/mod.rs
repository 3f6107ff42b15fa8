//! Compute Engine.
//!
//! `listing` reads whole projects, `links` and `evidence` say how their resources relate and whose
//! they seem to be, and `changes` deletes them. `kinds` is the table that drives all four.

mod balancers;
mod calls;
pub(crate) mod changes;
mod evidence;
pub(crate) mod kinds;
mod links;
mod listing;
mod path;
pub(crate) mod peerings;
mod snapshots;

use serde_json::Value;
use teardown_core::{Key, Resource, Tags};

pub(crate) use evidence::Witnesses;
pub(crate) use listing::{Holder, Listing};
pub(crate) use path::{holder_in, key_of, permission_to_delete};

use crate::{
    cloud::{Cloud, labels, text, texts},
    error,
};

/// A resource as Compute gave it. `body` can hold secrets, so it never reaches the engine.
struct Found {
    key: Key,
    collection: &'static kinds::Collection,
    labels: Tags,
    body: Value,
    /// The machines or groups behind a group, pool or backend service.
    members: Vec<Key>,
}

impl Found {
    fn new(cloud: &Cloud, body: Value) -> Option<Self> {
        let key = key_of(cloud, text(&body["selfLink"]))?;
        let collection = kinds::by_kind(key.kind())?;
        // A template has no labels but those that it gives its machines.
        let labels = labels(
            &if key.kind() == kinds::TEMPLATE {
                &body["properties"]
            } else {
                &body
            }["labels"],
        );
        let mut found = Self {
            key,
            collection,
            labels,
            body,
            members: Vec::new(),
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
        self.keys(cloud, self.collection.uses)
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
        let gib = ["sizeGb", "diskSizeGb"]
            .iter()
            .find_map(|field| text(&self.body[field]).parse::<u32>().ok());
        resource = gib
            .into_iter()
            .fold(resource, |it, gib| it.with_size(u64::from(gib) << 30));
        self.used(cloud).into_iter().fold(resource, Resource::uses)
    }
}
