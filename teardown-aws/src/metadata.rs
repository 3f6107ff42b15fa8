//! The OpenShift installer's `metadata.json`.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use teardown_core::{Owner, StartError};

use crate::arn::{Arn, is_region};

/// The AWS part of a cluster's `metadata.json`. Unknown keys are ignored, since installers keep adding them.
#[derive(Clone, Debug)]
pub struct Metadata {
    pub(crate) infra_id: String,
    pub(crate) platform: Platform,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an object with `region` and `identifier`"
)]
pub(crate) struct Platform {
    region: String,
    identifier: Vec<BTreeMap<String, String>>,
    cluster_domain: Option<String>,
    service_endpoints: Option<Vec<Endpoint>>,
    hosted_zone_role: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Endpoint {
    name: String,
    url: String,
}

impl Metadata {
    /// Reads and checks `metadata.json` in `dir`. It may be UTF-8 or UTF-16, of up to 1 MiB.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self, StartError> {
        Self::try_from(&teardown_openshift::Metadata::read(dir)?)
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        &self.platform.region
    }

    /// The cluster as an owner: its infra id, and the tags of its `identifier`.
    pub fn owner(&self) -> Owner {
        self.platform
            .identifier
            .iter()
            .cloned()
            .fold(Owner::new(&self.infra_id), Owner::tags)
    }

    fn fault(&self) -> Option<String> {
        let Platform {
            region, identifier, ..
        } = &self.platform;
        let blank = |text: &String| text.trim().is_empty();
        let is_web = |url: &String| {
            url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        let is_role = |arn: &str| Arn::parse(arn).is_some_and(|arn| arn.resource_type() == "role");
        if !is_region(region) {
            Some(format!(
                "`aws.region` is {region:?}, which is not the name of a region"
            ))
        } else if identifier.is_empty() {
            Some("`aws.identifier` is empty, so nothing says what belongs to the cluster".into())
        } else if identifier.iter().any(BTreeMap::is_empty) {
            Some(
                "`aws.identifier` has an empty entry, which would match everything in the account"
                    .into(),
            )
        } else if identifier
            .iter()
            .flatten()
            .any(|(key, value)| blank(key) || blank(value))
        {
            Some("`aws.identifier` has an empty key or value".into())
        } else if let Some((key, value)) = identifier.iter().flatten().find(is_miswritten_mark) {
            Some(format!(
                r#"`aws.identifier` gives {key} the value {value:?}, but a cluster's own resources have "owned""#
            ))
        } else if let Some((name, _)) = self
            .platform
            .endpoints()
            .iter()
            .find(|(_, url)| !is_web(url))
        {
            Some(format!(
                "the entry {name:?} of `aws.serviceEndpoints` is not an http or https URL"
            ))
        } else {
            let role = self.platform.zone_role().filter(|role| !is_role(role))?;
            Some(format!(
                "`aws.hostedZoneRole` is {role:?}, which is not the ARN of a role"
            ))
        }
    }
}

impl TryFrom<&teardown_openshift::Metadata> for Metadata {
    type Error = StartError;

    fn try_from(file: &teardown_openshift::Metadata) -> Result<Self, StartError> {
        let metadata = Self {
            infra_id: file.infra_id()?,
            platform: file.section("aws")?,
        };
        match metadata.fault() {
            Some(fault) => Err(file.refusal(fault)),
            None => Ok(metadata),
        }
    }
}

/// It would match nothing, and so pass for a cluster that is gone.
fn is_miswritten_mark((key, value): &(&String, &String)) -> bool {
    key.contains("/cluster/") && *value != "owned"
}

impl Platform {
    pub(crate) fn domain(&self) -> Option<&str> {
        self.cluster_domain
            .as_deref()
            .filter(|domain| !domain.trim_matches('.').is_empty())
    }

    pub(crate) fn zone_role(&self) -> Option<&str> {
        self.hosted_zone_role
            .as_deref()
            .filter(|role| !role.is_empty())
    }

    /// The installer reads a URL without a scheme as https.
    pub(crate) fn endpoints(&self) -> BTreeMap<String, String> {
        let with_scheme = |url: &String| {
            if url.contains("://") {
                url.clone()
            } else {
                format!("https://{url}")
            }
        };
        self.service_endpoints
            .iter()
            .flatten()
            .map(|it| (it.name.to_lowercase(), with_scheme(&it.url)))
            .collect()
    }
}
