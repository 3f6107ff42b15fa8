//! The managed services. Each is one row of [`ALL`], since their APIs differ little.
//!
//! Only labels claim their resources. All are optional: a cluster's teardown needs no right to any of them.

pub(crate) mod connection;
mod handler;
mod links;
mod listing;
mod table;

use serde_json::Value;
use teardown_core::{Data, Key, Resource, Result};

pub(crate) use listing::{Listed, Listing, Locations};
pub(crate) use table::{ALL, DATAPROC, GKE, REDIS, RUN_SERVICE};

use crate::{
    cloud::{Cloud, labels, last_segment, segment, text},
    error,
};

pub(crate) struct Service {
    pub(crate) kind: &'static str,
    /// What people call the service.
    title: &'static str,
    /// The first label of its host name.
    api: &'static str,
    version: &'static str,
    /// As in URLs and permissions.
    collection: &'static str,
    /// As in Cloud Asset Inventory, after `API.googleapis.com/`.
    asset: &'static str,
    places: Places,
    ending: Ending,
    /// JSON pointers to its labels, and to the flag that protects it from deletion.
    labels: &'static str,
    protection: Option<&'static str>,
    data: Data,
    /// The usual time to delete one.
    seconds: u64,
    /// Adds its size, and what it uses and needs.
    links: fn(&Cloud, &Value, Resource) -> Resource,
}

/// Where a collection is listed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Places {
    Project,
    /// In all locations at once.
    Everywhere,
    EachLocation,
    /// In the project, and in each location at that location's own host.
    ProjectAndEachLocation,
    /// In the regions that its machines are in.
    Regions,
}

/// How a change ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    AtOnce,
    /// In an operation that has a whole name, and becomes `done`.
    Done,
    /// In an operation that has a bare id, and whose `status` becomes `DONE`.
    Status,
}

pub(crate) fn by_kind(kind: &str) -> Option<&'static Service> {
    ALL.iter().find(|it| it.kind == kind)
}

impl Service {
    pub(crate) fn permission(&self, verb: &str) -> String {
        let service = if self.kind == table::SQL {
            "cloudsql"
        } else {
            self.api
        };
        format!("{service}.{}.{verb}", self.collection.to_lowercase())
    }

    pub(crate) fn asset_type(&self) -> String {
        format!("{}.googleapis.com/{}", self.api, self.asset)
    }

    fn host(&self, place: &str) -> String {
        match self.places {
            Places::ProjectAndEachLocation if !place.is_empty() => {
                format!("{}.{}.rep", self.api, segment(place))
            }
            _ => self.api.into(),
        }
    }

    /// The URL's path up to the collection.
    fn parent(&self, cloud: &Cloud, place: &str) -> String {
        let project = format!(
            "{}/projects/{}",
            self.version,
            segment(cloud.site.project())
        );
        match self.places {
            _ if place.is_empty() => project,
            Places::Regions => format!("{project}/regions/{}", segment(place)),
            _ => format!("{project}/locations/{}", segment(place)),
        }
    }

    fn path(&self, cloud: &Cloud, key: &Key) -> String {
        format!(
            "{}/{}/{}",
            self.parent(cloud, key.scope()),
            self.collection,
            segment(key.id())
        )
    }

    /// `place` is where it was asked for. `body` can hold secrets, so it never reaches the engine.
    fn describe(&self, cloud: &Cloud, place: &str, body: &Value) -> Result<Resource> {
        let first = |fields: &[&str]| fields.iter().find_map(|it| body.pointer(it)?.as_str());
        let name = first(&["/name", "/clusterName"]).ok_or_else(error::malformed_reply)?;
        let place = match place {
            "-" => location_in(name)
                .or(first(&["/location"]))
                .ok_or_else(error::malformed_reply)?,
            place => place,
        };
        let mut resource = Resource::new(Key::new(self.kind, place, last_segment(name)))
            .tagged(body.pointer(self.labels).map(labels).unwrap_or_default());
        resource.incarnation =
            first(&["/uid", "/id", "/clusterUuid", "/createTime"]).map(Into::into);
        resource.created = first(&["/createTime", "/statusHistory/0/stateStartTime"])
            .and_then(|it| it.parse().ok());
        resource.draining = match first(&["/state", "/status", "/status/state"]) {
            Some("DELETING" | "PENDING_DELETE") => true,
            Some("STOPPING") => self.kind == GKE,
            _ => !text(&body["deleteTime"]).is_empty(),
        };
        if self.protection.and_then(|it| body.pointer(it)) == Some(&Value::Bool(true)) {
            resource.obstacle = Some(error::protected());
        }
        Ok((self.links)(cloud, body, resource))
    }
}

/// The location in a name such as `projects/P/locations/L/instances/I`.
fn location_in(name: &str) -> Option<&str> {
    name.split_once("/locations/")?.1.split('/').next()
}
