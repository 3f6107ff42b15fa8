//! The `azure` section of the installer's `metadata.json`.

use std::path::Path;

use serde::Deserialize;
use teardown_core::{Owner, StartError};

use crate::{Cloud, id, marks};

/// An OpenShift cluster on Azure. The file does not say in which subscription it is.
#[derive(Clone, Debug)]
pub struct Metadata {
    pub(crate) infra_id: String,
    pub(crate) cluster_name: Option<String>,
    pub(crate) cloud: Cloud,
    /// Group names are in lower case.
    pub(crate) group: String,
    pub(crate) dns_group: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Section {
    cloud_name: Option<String>,
    resource_group_name: Option<String>,
    base_domain_resource_group_name: Option<String>,
}

impl Metadata {
    /// Reads `metadata.json` in `dir`.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self, StartError> {
        Self::try_from(&teardown_openshift::Metadata::read(dir)?)
    }

    /// The owner of whatever has the cluster's marks.
    pub fn owner(&self) -> Owner {
        Owner::marked(&self.infra_id, &marks::all())
    }
}

impl TryFrom<&teardown_openshift::Metadata> for Metadata {
    type Error = StartError;

    fn try_from(file: &teardown_openshift::Metadata) -> Result<Self, StartError> {
        let section: Section = file.section("azure")?;
        let infra_id = file.infra_id()?;
        // The installer writes an empty string for what is unset.
        let given = |value: Option<String>| {
            value
                .map(|it| it.trim().to_owned())
                .filter(|it| !it.is_empty())
        };
        let group = |field: &str, value: Option<String>| match given(value) {
            Some(name) if !id::is_group_name(&name) => Err(file.refusal(format_args!(
                "has an `azure.{field}` that is not a valid resource group name"
            ))),
            name => Ok(name.map(|it| it.to_lowercase())),
        };
        let cloud = given(section.cloud_name).map(|it| it.parse()).transpose();
        let cloud = cloud.map_err(|error| {
            file.refusal(format_args!(
                "has an `azure.cloudName` that cannot be used: {error}"
            ))
        })?;
        let own_group = group("resourceGroupName", section.resource_group_name)?;
        Ok(Self {
            cluster_name: file.cluster_name()?,
            cloud: cloud.unwrap_or_default(),
            group: own_group.unwrap_or_else(|| format!("{}-rg", infra_id.to_lowercase())),
            dns_group: group(
                "baseDomainResourceGroupName",
                section.base_domain_resource_group_name,
            )?,
            infra_id,
        })
    }
}
