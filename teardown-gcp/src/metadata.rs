//! The installer's `metadata.json`.

use std::path::Path;

use serde::Deserialize;
use teardown_core::{StartError, input::read_json};

use crate::names::{check_name, check_project};

const MAX_BYTES: u64 = 1 << 20;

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
#[serde(expecting = "an object with `infraID` and `gcp`")]
struct File {
    #[serde(rename = "infraID")]
    infra_id: String,
    gcp: Option<Platform>,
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
        let path = dir.as_ref().join("metadata.json");
        Self::check(read_json(&path, MAX_BYTES)?)
            .map_err(|cause| StartError::Input(format!("{}: {cause}", path.display())))
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        &self.region
    }

    fn check(file: File) -> Result<Self, String> {
        let gcp = file
            .gcp
            .ok_or("has no `gcp` section, so it is not for a cluster on Google Cloud")?;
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
            infra_id: check_name("`infraID`", &file.infra_id)?,
            project: check_project("`gcp.projectID`", &gcp.project)?,
            region: check_name("`gcp.region`", &gcp.region)?,
            network_project: other_project("`gcp.networkProjectID`", gcp.network_project)?,
            dns_project: other_project("`gcp.privateZoneProjectID`", gcp.dns_project)?,
            domain: given(gcp.private_zone_domain)
                .as_deref()
                .map(check_domain)
                .transpose()?,
            private_endpoint: endpoint
                .map(|it| check_name("`gcp.endpoint.name`", &it.name))
                .transpose()?,
            user_made_firewalls,
        })
    }
}

fn check_domain(text: &str) -> Result<String, String> {
    let domain = text.trim().trim_end_matches('.').to_ascii_lowercase();
    match domain
        .split('.')
        .all(|label| check_name("", label).as_deref() == Ok(label))
    {
        true => Ok(format!("{domain}.")),
        false => Err(format!(
            "`gcp.privateZoneDomain` is {text:?}, which is not a domain name"
        )),
    }
}
