//! The `vsphere` section of the installer's `metadata.json`, which holds passwords.

use std::{fmt, path::Path};

use serde_json::Value;
use teardown_core::{Owner, StartError};

use crate::marks;

/// An OpenShift cluster on vSphere, and how to sign in to each of its vCenters.
#[derive(Clone)]
pub struct Metadata {
    pub(crate) infra_id: String,
    pub(crate) logins: Vec<Login>,
}

#[derive(Clone)]
pub(crate) struct Login {
    pub(crate) server: String,
    pub(crate) user: String,
    pub(crate) password: String,
}

impl Metadata {
    /// Reads `metadata.json` in `dir`.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self, StartError> {
        Self::try_from(&teardown_openshift::Metadata::read(dir)?)
    }

    /// The cluster, as the engine selects it.
    pub fn owner(&self) -> Owner {
        marks::owner(&self.infra_id)
    }
}

impl TryFrom<&teardown_openshift::Metadata> for Metadata {
    type Error = StartError;

    fn try_from(file: &teardown_openshift::Metadata) -> Result<Self, StartError> {
        // A typed parser would quote a password of the wrong type in its error.
        let section: Value = file.section("vsphere")?;
        let logins = logins(&section).map_err(|cause| file.refusal(cause))?;
        Ok(Self {
            infra_id: file.infra_id()?,
            logins,
        })
    }
}

/// The installer reads the file with Go, which ignores the case of a key.
fn field<'v>(object: &'v Value, name: &str) -> &'v Value {
    let mut fields = object.as_object().into_iter().flatten();
    let found = fields.find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null());
    found.map_or(&Value::Null, |(_, value)| value)
}

/// Older files have one login in the section itself.
fn logins(section: &Value) -> Result<Vec<Login>, String> {
    let listed = match field(section, "VCenters") {
        Value::Null => &[][..],
        Value::Array(listed) => listed,
        _ => return Err("`vsphere.VCenters` is not a list".into()),
    };
    let mut logins = Vec::new();
    for (position, entry) in listed.iter().enumerate() {
        logins.push(login(entry, &format!("vsphere.VCenters[{position}]"))?);
    }
    let server = field(section, "vCenter")
        .as_str()
        .unwrap_or_default()
        .trim();
    let is_listed = logins
        .iter()
        .any(|it| it.server.eq_ignore_ascii_case(server));
    if logins.is_empty() || !(server.is_empty() || is_listed) {
        logins.push(login(section, "vsphere")?);
    }
    Ok(logins)
}

fn login(entry: &Value, place: &str) -> Result<Login, String> {
    let text = |name: &str| match field(entry, name) {
        Value::String(text) if !text.trim().is_empty() => Ok(text.as_str()),
        Value::String(_) | Value::Null => Err(format!("has no `{place}.{name}`")),
        _ => Err(format!("`{place}.{name}` is not a string")),
    };
    Ok(Login {
        server: text("vCenter")?.trim().into(),
        user: text("username")?.trim().into(),
        password: text("password")?.into(),
    })
}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Metadata")
            .field("infra_id", &self.infra_id)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn servers(section: Value) -> Result<Vec<String>, String> {
        Ok(logins(&section)?.into_iter().map(|it| it.server).collect())
    }

    #[test]
    fn old_and_new_forms_name_every_vcenter() {
        let one = json!({"vCenter": "a", "username": "u", "password": "p"});
        let old = json!({"vCenter": "b", "username": "u", "password": "p", "VCenters": null});
        let both = json!({"vCenter": "b", "username": "u", "password": "p", "vcenters": [one]});
        assert_eq!(servers(old).unwrap(), ["b"]);
        assert_eq!(servers(both).unwrap(), ["a", "b"]);
        assert_eq!(
            servers(json!({"vCenter": "A", "VCenters": [one]})).unwrap(),
            ["a"]
        );
    }

    #[test]
    fn a_fault_is_named_and_no_password_quoted() {
        let numeric = json!({"VCenters": [{"vCenter": "a", "username": "u", "password": 31337}]});
        assert_eq!(
            servers(numeric).unwrap_err(),
            "`vsphere.VCenters[0].password` is not a string"
        );
        assert_eq!(
            servers(json!({"VCenters": []})).unwrap_err(),
            "has no `vsphere.vCenter`"
        );
    }
}
