//! The OpenShift installer's `metadata.json`.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use teardown_core::{Owner, StartError, Tags};
use teardown_openshift::{dns::plain, names::is_own_domain};

use crate::{
    arn::{Arn, is_region},
    marks,
};

const CLUSTER_ID: &str = "openshiftClusterID";

/// The AWS part of a cluster's `metadata.json`. Unknown keys are ignored, since installers keep adding them.
#[derive(Clone, Debug)]
pub struct Metadata {
    pub(crate) infra_id: String,
    pub(crate) platform: Platform,
    /// The name that the user gave the cluster. Other clusters may have it too.
    pub(crate) name: Option<String>,
    /// The cluster's own domain, if the file shows it.
    pub(crate) domain: Option<String>,
    /// A domain that is not believed, but may be the cluster's own, and so is searched.
    pub(crate) possible_domain: Option<String>,
    /// Warnings about fields that contradict the rest of the file, and so are not believed.
    pub(crate) doubts: Vec<String>,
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

    /// The cluster as an owner: its infra id, the tags of its `identifier`, and its other marks.
    ///
    /// The installer needs only one mark, since it deletes all that lies in the cluster's VPC.
    pub fn owner(&self) -> Owner {
        let mut terms = self.platform.terms();
        if terms
            .iter()
            .any(|term| marks::cluster_of(term) == Some(&self.infra_id))
        {
            let marked = Owner::marked(&self.infra_id, &marks::all());
            let others: Vec<Tags> = marked
                .terms()
                .iter()
                .filter(|it| !terms.contains(it))
                .cloned()
                .collect();
            terms.extend(others);
        }
        terms
            .into_iter()
            .fold(Owner::new(&self.infra_id), Owner::tags)
    }

    /// The id in the marks stands in for an `infraID` that is missing, and beats one that contradicts it.
    fn settle_infra_id(&mut self, given: Option<String>) {
        let terms = self.platform.terms();
        let marked: Vec<&str> = terms.iter().filter_map(marks::cluster_of).collect();
        self.infra_id = match (given, marked.first()) {
            (Some(given), Some(&first)) if !marked.contains(&given.as_str()) => {
                self.doubts.push(format!(
                    "metadata.json has the infraID {given:?}, but the tags in `aws.identifier` \
                     name the cluster {first:?}. teardown uses the id from the tags"
                ));
                first.into()
            }
            (Some(given), _) => given,
            (None, Some(&first)) => first.into(),
            (None, None) => terms
                .first()
                .map(|it| marks::owner_of(it.clone()).id().into())
                .unwrap_or_default(),
        };
    }

    fn settle_domain(&mut self) {
        let given = self
            .platform
            .cluster_domain
            .as_deref()
            .map(|it| plain(it.trim()));
        let Some(given) = given.filter(|it| !it.is_empty()) else {
            return;
        };
        let fits_id = |domain: &str| is_own_domain(domain, None, &self.infra_id);
        let fits_name = |domain: &str| is_own_domain(domain, self.name.as_deref(), &self.infra_id);
        let may_be_own = fits_id(&given) || fits_name(&given);
        // Hive rebuilds the file with the base domain here, and with no term for the cluster's UUID.
        let is_installers = self
            .platform
            .usable_identifier()
            .any(|term| term.contains_key(CLUSTER_ID));
        let claimed = match &self.name {
            // A file that gives two ids has parts of two clusters.
            _ if !self.doubts.is_empty() => None,
            _ if is_installers => Some(given.clone()),
            Some(name) if !may_be_own => Some(format!("{}.{given}", plain(name))),
            // A base domain may itself begin with the cluster's name.
            _ => None,
        };
        self.domain = claimed.filter(|it| fits_id(it) && fits_name(it));
        self.possible_domain = (self.domain.is_none() && may_be_own).then(|| given.clone());
        match &self.domain {
            Some(domain) if *domain == given => {}
            Some(domain) => self.doubts.push(format!(
                "metadata.json has the clusterDomain {given:?}, which is taken for the base domain of {domain:?}"
            )),
            None => self.doubts.push(format!(
                "metadata.json has the clusterDomain {given:?}, which might not be this \
                 cluster's own domain. It therefore proves nothing about who owns a DNS record"
            )),
        }
    }

    fn fault(&self) -> Option<String> {
        let region = &self.platform.region;
        let identifier: Vec<_> = self.platform.usable_identifier().cloned().collect();
        let blank = |text: &String| text.trim().is_empty();
        let is_web = |url: &String| {
            url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        let is_role = |arn: &str| Arn::parse(arn).is_some_and(|arn| arn.resource_type() == "role");
        if !is_region(region) {
            Some(format!(
                "`aws.region` is {region:?}, which is not the name of a region"
            ))
        } else if self.platform.identifier.is_empty() {
            Some("`aws.identifier` is empty, so nothing says what belongs to the cluster".into())
        } else if identifier.iter().any(BTreeMap::is_empty) {
            Some(
                "`aws.identifier` has an empty entry, which would match everything in the account"
                    .into(),
            )
        } else if identifier.is_empty()
            || identifier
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
        let mut metadata = Self {
            infra_id: String::new(),
            platform: file.section("aws")?,
            name: file.cluster_name()?,
            domain: None,
            possible_domain: None,
            doubts: Vec::new(),
        };
        if let Some(fault) = metadata.fault() {
            return Err(file.refusal(fault));
        }
        metadata.settle_infra_id(file.infra_id_if_given()?);
        metadata.settle_domain();
        Ok(metadata)
    }
}

/// A cluster mark with a wrong value would match nothing, and the cluster would seem to be gone.
fn is_miswritten_mark((key, value): &(&String, &String)) -> bool {
    key.contains("/cluster/") && *value != "owned"
}

impl Platform {
    /// Scripts that do not know the cluster's UUID leave its term empty.
    fn usable_identifier(&self) -> impl Iterator<Item = &BTreeMap<String, String>> {
        let lacks_the_uuid = |term: &BTreeMap<String, String>| {
            term.len() == 1 && term.get(CLUSTER_ID).is_some_and(|id| id.trim().is_empty())
        };
        self.identifier
            .iter()
            .filter(move |term| !lacks_the_uuid(term))
    }

    fn terms(&self) -> Vec<Tags> {
        self.usable_identifier().cloned().map(Tags::from).collect()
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
            .map(|it| {
                (
                    it.name.to_lowercase().replace(' ', ""),
                    with_scheme(&it.url),
                )
            })
            .collect()
    }
}

#[cfg(test)]
mod tests;
