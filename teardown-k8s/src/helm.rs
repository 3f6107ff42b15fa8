//! Reads a release from Helm's own records. They hold values and secrets, so no error quotes them.

use std::{io::Read, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::Deserialize;
use teardown_core::{Error, ErrorKind, Key, Result};

use crate::{
    api::{ApiKind, kind},
    provider::Job,
    release_claims::{ClaimingSet, sets_in},
    target::{Reference, references},
};

const LARGEST: u64 = 64 << 20;
const GZIP: [u8; 3] = [0x1f, 0x8b, 0x08];

/// A release, as its newest record has it.
#[derive(Debug)]
pub(crate) struct Release {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) status: String,
    /// Oldest first.
    pub(crate) records: Vec<Key>,
    pub(crate) objects: Vec<Reference>,
    pub(crate) claiming_sets: Vec<ClaimingSet>,
    /// The hooks that `helm uninstall` would run, each with its event.
    pub(crate) delete_hooks: Vec<String>,
    pub(crate) hook_objects: Vec<Reference>,
    /// What is in the chart's `crds/`.
    pub(crate) definitions: Vec<Reference>,
}

/// The Secret or ConfigMap.
#[derive(Deserialize)]
struct Stored {
    data: StoredData,
}

#[derive(Deserialize)]
struct StoredData {
    release: String,
}

#[derive(Deserialize)]
struct Record {
    name: String,
    info: Info,
    #[serde(default)]
    manifest: String,
    hooks: Option<Vec<Hook>>,
    chart: Option<Chart>,
}

#[derive(Deserialize)]
struct Info {
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hook {
    name: String,
    kind: String,
    manifest: String,
    events: Vec<String>,
}

#[derive(Deserialize)]
struct Chart {
    files: Option<Vec<ChartFile>>,
}

#[derive(Deserialize)]
struct ChartFile {
    name: String,
    data: Option<String>,
}

impl Job<'_> {
    /// Reads a release. Once its records are gone, this returns the release as it last was, so that its objects can
    /// still be verified.
    pub(crate) async fn release(self, name: &str) -> Result<Option<Arc<Release>>> {
        let known = self.memory.release(name);
        let mut drivers = vec![ApiKind::of::<Secret>(), ApiKind::of::<ConfigMap>()];
        // A namesake under the other driver is another release.
        drivers.retain(|driver| {
            known
                .iter()
                .flat_map(|it| &it.records)
                .all(|it| it.kind() == driver.name)
        });
        for driver in drivers.into_iter().map(Arc::new) {
            let records = self.records(&driver, name).await?;
            let Some(newest) = records.last().cloned() else {
                continue;
            };
            let Some(stored) = self.server.get_whole::<Stored>(&driver, &newest).await? else {
                // It may be going with its namespace, or Helm may be at work.
                return known
                    .map(Some)
                    .ok_or_else(|| unreadable(&newest, "it was deleted while it was being read"));
            };
            let release = decode(&stored.data.release, driver.name == kind::SECRET)
                .and_then(|record| Release::of(record, name, self.home(), records))
                .map_err(|cause| unreadable(&newest, &cause))?;
            return Ok(Some(self.memory.note_release(release)));
        }
        Ok(known)
    }

    async fn records(self, driver: &Arc<ApiKind>, name: &str) -> Result<Vec<Key>> {
        let labels = format!("owner=helm,name={name}");
        let listed = self
            .server
            .list_matching(driver, self.home(), &labels)
            .await?;
        let prefix = format!("sh.helm.release.v1.{name}.v");
        let revision = |key: &Key| key.id().strip_prefix(&prefix)?.parse::<u64>().ok();
        let mut records: Vec<Key> = listed.into_iter().map(|it| it.key).collect();
        records.retain(|key| revision(key).is_some());
        records.sort_by_key(revision);
        Ok(records)
    }
}

fn unreadable(record: &Key, cause: &str) -> Error {
    Error::new(
        ErrorKind::Invalid,
        format!("Helm's record {record} cannot be read: {cause}"),
    )
    .with_hint("Check it with `helm get manifest`.")
}

fn decode(text: &str, is_in_a_secret: bool) -> Result<Record, String> {
    let from_base64 = |bytes: &[u8]| {
        BASE64_STANDARD
            .decode(bytes)
            .map_err(|_| "it is not base64")
    };
    let mut bytes = from_base64(text.as_bytes())?;
    if is_in_a_secret {
        bytes = from_base64(&bytes)?;
    }
    if bytes.starts_with(&GZIP) {
        let mut plain = Vec::new();
        let mut unpacked = GzDecoder::new(&bytes[..]).take(LARGEST + 1);
        unpacked
            .read_to_end(&mut plain)
            .map_err(|_| "its gzip data is damaged")?;
        if plain.len() as u64 > LARGEST {
            return Err(format!(
                "it unpacks to more than the limit of {LARGEST} bytes"
            ));
        }
        bytes = plain;
    }
    serde_json::from_slice(&bytes).map_err(|_| "it is not the JSON of a release".into())
}

impl Release {
    /// The namespace and name that its objects are annotated with.
    pub(crate) fn marks(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    fn of(record: Record, name: &str, namespace: &str, records: Vec<Key>) -> Result<Self, String> {
        if record.name != name {
            return Err("it is about another release".into());
        }
        let mut release = Self {
            name: record.name,
            namespace: namespace.into(),
            status: record.info.status,
            records,
            objects: Vec::new(),
            claiming_sets: Vec::new(),
            delete_hooks: Vec::new(),
            hook_objects: Vec::new(),
            definitions: Vec::new(),
        };
        // `--keep-history` left only the records. Any object that now has one of the listed names is someone else's.
        if release.status == "uninstalled" {
            return Ok(release);
        }
        release.objects =
            references(&record.manifest).map_err(|cause| format!("its manifest {cause}"))?;
        release.claiming_sets = sets_in(&record.manifest, namespace);
        for hook in record.hooks.unwrap_or_default() {
            let events = hook
                .events
                .iter()
                .filter(|it| ["pre-delete", "post-delete"].contains(&it.as_str()));
            release
                .delete_hooks
                .extend(events.map(|event| format!("{event} {} {}", hook.kind, hook.name)));
            // These and the definitions are only named, so one that cannot be read does no harm.
            release
                .hook_objects
                .extend(references(&hook.manifest).unwrap_or_default());
        }
        let files = record.chart.and_then(|it| it.files).unwrap_or_default();
        for file in files.into_iter().filter(|it| it.name.starts_with("crds/")) {
            let bytes = BASE64_STANDARD
                .decode(file.data.unwrap_or_default())
                .unwrap_or_default();
            release
                .definitions
                .extend(references(&String::from_utf8_lossy(&bytes)).unwrap_or_default());
        }
        Ok(release)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    fn packed(json: &[u8]) -> String {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(json).unwrap();
        BASE64_STANDARD.encode(encoder.finish().unwrap())
    }

    #[test]
    fn a_record_may_be_plain_json() {
        let json = r#"{"name": "web", "info": {"status": "failed"}, "hooks": null}"#;
        for text in [packed(json.as_bytes()), BASE64_STANDARD.encode(json)] {
            assert_eq!(decode(&text, false).unwrap().info.status, "failed");
        }
    }

    #[test]
    fn a_damaged_record_is_named_and_not_quoted() {
        for (text, cause) in [
            ("hunter2!".into(), "not base64"),
            (
                packed(br#"{"name": "web", "info": "hunter2"}"#),
                "not the JSON",
            ),
            (packed(b"hunter2hunter2")[..20].into(), "damaged"),
        ] {
            let refusal = decode(&text, false).err().unwrap();
            assert!(
                refusal.contains(cause) && !refusal.contains("hunter2"),
                "{refusal}"
            );
        }
    }
}
