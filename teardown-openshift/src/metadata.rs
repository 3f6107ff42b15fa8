//! The installer's `metadata.json`.

use std::{fmt, marker::PhantomData, path::Path};

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor,
};
use serde_json::{Map, Value};
use teardown_core::{StartError, input};

const SIZE_LIMIT: u64 = 1 << 20;
const INFRA_ID: &str = "infraID";
const CLUSTER_FIELDS: [&str; 3] = [INFRA_ID, "clusterName", "clusterID"];
/// The one object at the top of the file that is no platform's section.
const FEATURES: &str = "customFeatureSet";
/// vSphere's section, for one, has the password of its vCenter.
const SECRET_WORDS: [&str; 3] = ["password", "secret", "token"];

/// What `openshift-install` recorded about a cluster. Unknown keys are ignored, since installers keep adding them.
#[derive(Clone)]
pub struct Metadata {
    /// The file's name in errors.
    source: String,
    /// Sections are read from the text, so that errors have its lines.
    text: String,
    fields: Map<String, Value>,
}

impl Metadata {
    /// Reads `metadata.json` in `dir`. It may be UTF-8 or UTF-16, of up to 1 MiB and 128 levels.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self, StartError> {
        let path = dir.as_ref().join("metadata.json");
        Self::parse(
            path.display().to_string(),
            input::read_text(&path, SIZE_LIMIT)?,
        )
    }

    /// Reads the text of such a file. `source` names it in errors.
    pub fn parse(source: impl Into<String>, text: impl Into<String>) -> Result<Self, StartError> {
        let (source, text) = (source.into(), text.into());
        // Parse as any value first. A file that was encoded twice is one string, which a parser that expects an object
        // would quote in its error.
        let Value::Object(fields) = input::parse_json(&source, &text, PhantomData)? else {
            return Err(StartError::Input(format!(
                "{source}: has the wrong content: expected a JSON object"
            )));
        };
        Ok(Self {
            source,
            text,
            fields,
        })
    }

    /// The id that the installer puts in the cluster's marks and names.
    pub fn infra_id(&self) -> Result<String, StartError> {
        match self.field::<String>(INFRA_ID)? {
            None => Err(self.refusal("has no `infraID`")),
            Some(id) if id.trim().is_empty() => Err(self.refusal("`infraID` is empty")),
            Some(id) => Ok(id.trim().into()),
        }
    }

    /// Like [`infra_id`](Self::infra_id), for a platform whose section can replace the id. Scripts that rebuild the
    /// file leave the id out.
    pub fn infra_id_if_given(&self) -> Result<Option<String>, StartError> {
        self.text_field(INFRA_ID)
    }

    /// The name that the user gave the cluster.
    pub fn cluster_name(&self) -> Result<Option<String>, StartError> {
        self.text_field("clusterName")
    }

    /// The names of its sections, such as `aws`. The installer writes exactly one.
    pub fn platforms(&self) -> impl Iterator<Item = &str> {
        let sections = self
            .fields
            .iter()
            .filter(|(name, value)| value.is_object() && *name != FEATURES);
        sections.map(|(name, _)| name.as_str())
    }

    /// One platform's section. An error names the field and the line.
    pub fn section<T: DeserializeOwned>(&self, platform: &str) -> Result<T, StartError> {
        self.field(platform)?
            .ok_or_else(|| self.refusal(format_args!("has no `{platform}` section")))
    }

    /// An error about this file.
    pub fn refusal(&self, cause: impl fmt::Display) -> StartError {
        StartError::Input(format!("{}: {cause}", self.source))
    }

    /// What a saved plan keeps: the cluster's ids and one section, without any key that names a password, secret or token.
    pub fn without_secrets(&self, platform: &str) -> Map<String, Value> {
        let mut fields = self.fields.clone();
        fields.retain(|name, _| CLUSTER_FIELDS.contains(&name.as_str()) || name == platform);
        fields.values_mut().for_each(remove_secrets);
        fields
    }

    fn text_field(&self, name: &str) -> Result<Option<String>, StartError> {
        let text = self.field::<String>(name)?;
        Ok(text
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty()))
    }

    fn field<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StartError> {
        let field = Field {
            name,
            value: PhantomData,
        };
        input::parse_json(&self.source, &self.text, field)
    }
}

fn remove_secrets(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| {
                !SECRET_WORDS
                    .iter()
                    .any(|word| name.to_lowercase().contains(word))
            });
            // The keys of AWS's `identifier` are tags, and a cluster may be called anything.
            for (_, value) in fields.iter_mut().filter(|(name, _)| *name != "identifier") {
                remove_secrets(value);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(remove_secrets),
        _ => {}
    }
}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Metadata")
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}

/// Picks one field out of the file's object.
struct Field<'a, T> {
    name: &'a str,
    value: PhantomData<T>,
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Field<'_, T> {
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Option<T>, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Field<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> Result<Option<T>, M::Error> {
        let mut found = None;
        while let Some(name) = fields.next_key::<String>()? {
            if name != self.name {
                fields.next_value::<IgnoredAny>()?;
            } else if found.replace(fields.next_value::<Option<T>>()?).is_some() {
                return Err(M::Error::custom(format_args!("`{name}` is given twice")));
            }
        }
        Ok(found.flatten())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    fn parse(text: &str) -> Metadata {
        Metadata::parse("the file", text).unwrap()
    }

    #[test]
    fn a_fault_is_named_with_its_field_and_line() {
        let section = |text| {
            parse(text)
                .section::<BTreeMap<String, String>>("aws")
                .unwrap_err()
                .to_string()
        };
        let wrong = section("{\n\"aws\": {\n\"region\": 1}}");
        assert!(
            wrong.contains("has a wrong `aws.region`") && wrong.contains("line 3"),
            "{wrong}"
        );
        assert_eq!(
            section(r#"{"aws": null}"#),
            "the file: has no `aws` section"
        );
        assert!(section(r#"{"aws": {}, "aws": {}}"#).contains("`aws` is given twice"));
    }

    #[test]
    fn the_infra_id_is_trimmed_and_never_empty_or_ambiguous() {
        assert_eq!(
            parse(r#"{"infraID": " demo "}"#).infra_id().unwrap(),
            "demo"
        );
        for text in [
            "{}",
            r#"{"infraID": " "}"#,
            r#"{"infraID": 1}"#,
            r#"{"infraID": "a", "infraID": "b"}"#,
        ] {
            assert!(parse(text).infra_id().is_err(), "{text}");
        }
    }

    #[test]
    fn no_secret_is_saved_or_printed() {
        let center = json!({"vCenter": "a", "password": "hunter2"});
        let file = json!({
            "infraID": "demo", "pullSecret": "hunter2", "customFeatureSet": {},
            "vsphere": {"Password": "hunter2", "vCenters": [center]},
        });
        let metadata = parse(&file.to_string());
        let expected = json!({"infraID": "demo", "vsphere": {"vCenters": [{"vCenter": "a"}]}});
        assert_eq!(Value::from(metadata.without_secrets("vsphere")), expected);
        assert!(!format!("{metadata:?}").contains("hunter2"));
        let encoded_twice = Value::from(file.to_string()).to_string();
        let error = Metadata::parse("the file", encoded_twice).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }

    #[test]
    fn a_cluster_that_is_named_like_a_secret_keeps_its_tags() {
        let file = serde_json::json!({"aws": {"identifier": [{"kubernetes.io/cluster/token-b7k2p": "owned"}]}});
        let metadata = Metadata::parse("metadata.json", file.to_string()).unwrap();
        assert_eq!(Value::from(metadata.without_secrets("aws")), file);
    }
}
