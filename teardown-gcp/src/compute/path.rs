//! Converts between Compute's URLs and the engine's keys.

use teardown_core::{Error, ErrorKind, Key, Result};

use super::kinds;
use crate::{
    cloud::{Cloud, segment},
    filestore,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    Global,
    Region,
    Zone,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Path<'a> {
    pub(super) project: &'a str,
    /// A zone, a region, or empty.
    pub(super) place: &'a str,
    pub(super) collection: &'a str,
    pub(super) name: &'a str,
}

impl<'a> Path<'a> {
    /// From a URL, or its tail from `projects/` on.
    pub(super) fn parse(url: &'a str) -> Option<Self> {
        let (_, tail) = url.split_once("projects/")?;
        match tail.split('/').collect::<Vec<_>>()[..] {
            [project, "global", collection, name] => Some(Self {
                project,
                place: "",
                collection,
                name,
            }),
            [project, "regions" | "zones", place, collection, name] => Some(Self {
                project,
                place,
                collection,
                name,
            }),
            _ => None,
        }
    }

    pub(super) fn of(cloud: &'a Cloud, key: &'a Key) -> Result<Self> {
        let unknown = || {
            Error::new(
                ErrorKind::Unsupported,
                format!("{} is not a supported kind", key.kind()),
            )
        };
        let collection = kinds::by_kind(key.kind()).ok_or_else(unknown)?.segment;
        let (project, place) = cloud.site.locate(key.scope());
        Ok(Self {
            project,
            place,
            collection,
            name: key.id(),
        })
    }

    pub(super) fn key(self, cloud: &Cloud) -> Key {
        match kinds::by_name(self.collection) {
            Some(known) => cloud.key(known.kind, self.project, self.place, self.name),
            None => cloud.key(
                &format!("compute:{}", self.collection),
                self.project,
                self.place,
                self.name,
            ),
        }
    }

    pub(super) fn level(self) -> Level {
        match self.place.chars().last() {
            None => Level::Global,
            Some('0'..='9') => Level::Region,
            Some(_) => Level::Zone,
        }
    }

    pub(super) fn url(self) -> String {
        format!("{}/{}", self.collection_url(), segment(self.name))
    }

    pub(super) fn collection_url(self) -> String {
        let scope = match self.level() {
            Level::Global => "global".into(),
            Level::Region => format!("regions/{}", segment(self.place)),
            Level::Zone => format!("zones/{}", segment(self.place)),
        };
        format!(
            "compute/v1/projects/{}/{scope}/{}",
            segment(self.project),
            self.collection
        )
    }
}

pub(crate) fn key_of(cloud: &Cloud, url: &str) -> Option<Key> {
    Path::parse(url).map(|path| path.key(cloud))
}

/// Who holds a resource, by a message that ends `is already being used by 'projects/...'`.
pub(crate) fn holder_in(cloud: &Cloud, message: &str) -> Option<Key> {
    let (_, rest) = message.split_once("used by '")?;
    let (name, _) = rest.split_once('\'')?;
    let known = key_of(cloud, name).or_else(|| filestore::key_of(cloud, name));
    Some(known.unwrap_or_else(|| Key::new("gcp:resource", "", name)))
}

/// Some collections have permissions of their own for their global or regional members.
pub(crate) fn permission_to_delete(cloud: &Cloud, key: &Key) -> Result<String> {
    let path = Path::of(cloud, key)?;
    let resource = match (path.collection, path.level()) {
        ("addresses", Level::Global) => "globalAddresses",
        ("forwardingRules", Level::Global) => "globalForwardingRules",
        ("networkEndpointGroups", Level::Global) => "globalNetworkEndpointGroups",
        ("networkEndpointGroups", Level::Region) => "regionNetworkEndpointGroups",
        ("backendServices", Level::Region) => "regionBackendServices",
        ("healthChecks", Level::Region) => "regionHealthChecks",
        ("targetTcpProxies", Level::Region) => "regionTargetTcpProxies",
        ("targetHttpProxies", Level::Region) => "regionTargetHttpProxies",
        ("targetHttpsProxies", Level::Region) => "regionTargetHttpsProxies",
        ("urlMaps", Level::Region) => "regionUrlMaps",
        ("sslCertificates", Level::Region) => "regionSslCertificates",
        ("backendBuckets", Level::Region) => "regionBackendBuckets",
        (collection, _) => collection,
    };
    Ok(format!("compute.{resource}.delete"))
}
