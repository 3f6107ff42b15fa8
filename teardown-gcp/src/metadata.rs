//! The installer's `metadata.json`.

use std::path::Path;

use serde::Deserialize;
use teardown_core::StartError;

use crate::names::{check_domain, check_name, check_project};

/// What `openshift-install` recorded about a cluster on Google Cloud. It converts into a [`Target`](crate::Target).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    pub(crate) infra_id: String,
    pub(crate) project: String,
    pub(crate) region: String,
    pub(crate) network_project: Option<String>,
    pub(crate) dns_project: Option<String>,
    /// With its final dot.
    pub(crate) domain: Option<String>,
    /// The name of a Private Service Connect endpoint for Google's APIs.
    pub(crate) private_endpoint: Option<String>,
    pub(crate) user_made_firewalls: bool,
}

#[derive(Deserialize)]
#[serde(
    rename_all = "camelCase",
    expecting = "an object with `projectID` and `region`"
)]
struct Platform {
    #[serde(rename = "projectID")]
    project: String,
    region: String,
    #[serde(rename = "networkProjectID")]
    network_project: Option<String>,
    #[serde(rename = "privateZoneProjectID")]
    dns_project: Option<String>,
    private_zone_domain: Option<String>,
    endpoint: Option<Endpoint>,
    firewall_rules_management: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `name`")]
struct Endpoint {
    name: String,
    cluster_use_only: Option<bool>,
}

impl Metadata {
    /// Reads `metadata.json` in `dir`. The file may be up to 1 MiB, and unknown keys are ignored.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self, StartError> {
        Self::try_from(&teardown_openshift::Metadata::read(dir)?)
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        &self.region
    }

    fn check(infra_id: &str, gcp: Platform) -> Result<Self, String> {
        let given = |value: Option<String>| value.filter(|value| !value.trim().is_empty());
        let other_project = |field, value| {
            given(value)
                .map(|value| check_project(field, &value))
                .transpose()
        };
        let endpoint = gcp
            .endpoint
            .filter(|endpoint| endpoint.cluster_use_only != Some(true));
        let user_made_firewalls = match given(gcp.firewall_rules_management)
            .as_deref()
            .map(str::trim)
        {
            None | Some("Managed") => false,
            Some("Unmanaged") => true,
            Some(other) => {
                return Err(format!(
                    "`gcp.firewallRulesManagement` is {other:?}, not Managed or Unmanaged"
                ));
            }
        };
        Ok(Self {
            infra_id: check_name("`infraID`", infra_id)?,
            project: check_project("`gcp.projectID`", &gcp.project)?,
            region: check_name("`gcp.region`", &gcp.region)?,
            network_project: other_project("`gcp.networkProjectID`", gcp.network_project)?,
            dns_project: other_project("`gcp.privateZoneProjectID`", gcp.dns_project)?,
            domain: given(gcp.private_zone_domain)
                .map(|it| check_domain("`gcp.privateZoneDomain`", &it))
                .transpose()?
                .map(|domain| format!("{domain}.")),
            private_endpoint: endpoint
                .map(|it| check_name("`gcp.endpoint.name`", &it.name))
                .transpose()?,
            user_made_firewalls,
        })
    }
}

impl TryFrom<&teardown_openshift::Metadata> for Metadata {
    type Error = StartError;

    fn try_from(file: &teardown_openshift::Metadata) -> Result<Self, StartError> {
        Self::check(&file.infra_id()?, file.section("gcp")?).map_err(|cause| file.refusal(cause))
    }
}
