//! The claims of a release's StatefulSets, which `--data delete` takes too.
//!
//! The claims are identified from Helm's record, which is deleted last, so that a later run finds them after their
//! StatefulSet is gone.

use std::sync::Arc;

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim};
use serde::Deserialize;
use serde_json::Value;
use teardown_core::{Key, Result};

use crate::{
    api::ApiKind,
    helm::Release,
    object::{Labels, Object},
    provider::Job,
    target::documents,
};

/// A StatefulSet, as the release's record has it.
#[derive(Debug)]
pub(crate) struct ClaimingSet {
    name: String,
    namespace: String,
    templates: Vec<String>,
    /// The controller gives each claim these labels.
    selector: Labels,
}

#[derive(Deserialize)]
struct Document {
    #[serde(default, rename = "apiVersion")]
    api_version: Value,
    #[serde(default)]
    kind: Value,
    #[serde(default)]
    metadata: Value,
    #[serde(default)]
    spec: Value,
}

/// The StatefulSets in a manifest. A set that cannot be parsed is left out, so none of its claims is deleted.
pub(crate) fn sets_in(manifest: &str, home: &str) -> Vec<ClaimingSet> {
    let all = documents::<Document>(manifest)
        .unwrap_or_default()
        .into_iter()
        .flatten();
    let is_deleted = |it: &Document| {
        it.api_version == "apps/v1"
            && it.kind == "StatefulSet"
            && it.metadata["annotations"]["helm.sh/resource-policy"].is_null()
    };
    let set = |Document { metadata, spec, .. }| {
        let templates = spec["volumeClaimTemplates"]
            .as_array()?
            .iter()
            .filter_map(|it| it["metadata"]["name"].as_str());
        Some(ClaimingSet {
            name: metadata["name"].as_str()?.into(),
            namespace: metadata["namespace"]
                .as_str()
                .filter(|it| !it.is_empty())
                .unwrap_or(home)
                .into(),
            templates: templates.map(Into::into).collect(),
            selector: Labels::deserialize(&spec["selector"]["matchLabels"])
                .ok()
                .filter(|it| !it.is_empty())?,
        })
    };
    all.filter(is_deleted).filter_map(set).collect()
}

impl ClaimingSet {
    fn has_made(&self, claim: &Object) -> bool {
        let (stem, ordinal) = claim.key.id().rsplit_once('-').unwrap_or_default();
        ordinal.parse::<u32>().is_ok()
            && self
                .templates
                .iter()
                .any(|template| stem == format!("{template}-{}", self.name))
            && self
                .selector
                .iter()
                .all(|(key, value)| claim.labels.get(key) == Some(value))
    }
}

impl Job<'_> {
    pub(crate) async fn claims_of(self, release: &Release) -> Result<Vec<Key>> {
        let (sets, claims) = (
            Arc::new(ApiKind::of::<StatefulSet>()),
            Arc::new(ApiKind::of::<PersistentVolumeClaim>()),
        );
        let mut keys = Vec::new();
        for set in &release.claiming_sets {
            let live = self
                .server
                .get(&sets, &Key::new(&sets.name, &set.namespace, &set.name))
                .await?;
            if live.is_some_and(|it| it.helm_release() != Some(release.marks())) {
                continue;
            }
            let all = self
                .server
                .list_matching(&claims, &set.namespace, "")
                .await?;
            keys.extend(
                all.into_iter()
                    .filter(|it| set.has_made(it))
                    .map(|it| it.key),
            );
        }
        Ok(keys)
    }
}
