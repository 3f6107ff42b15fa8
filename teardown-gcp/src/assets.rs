//! Names the labelled resources that no kind here covers, from Cloud Asset Inventory.
//!
//! Its index lags by minutes or hours, so a hit counts only once the resource's own service confirms it.

use std::collections::BTreeSet;

use futures::future::join_all;
use http::Method;
use serde_json::Value;
use teardown_core::{Api, Error, ErrorKind, Key, Resource, Result, Tags};

use crate::{
    cloud::{self, Cloud, items, labels, next_token, segment, segments, text},
    compute::{self, kinds},
    dns, error, filestore,
    scoped::QUOTA_HEADER,
    search::Search,
    services, storage,
};

/// Google's limit on the comparisons in one query.
const MOST_LABELS: usize = 10;
const MOST_CONFIRMED: usize = 200;
/// The prefixes of the asset types that are deleted with a parent of a supported kind, and that may show the parent's
/// labels.
const PARTS: [&str; 8] = [
    "artifactregistry.googleapis.com/",
    "container.googleapis.com/NodePool",
    "dataproc.googleapis.com/Job",
    "file.googleapis.com/Snapshot",
    "run.googleapis.com/Execution",
    "run.googleapis.com/Revision",
    "secretmanager.googleapis.com/SecretVersion",
    "sqladmin.googleapis.com/Backup",
];

struct Asset {
    /// As in `//SERVICE.googleapis.com/PATH`.
    name: String,
    asset_type: String,
    labels: Tags,
    /// Our kind for it, if we list such things ourselves.
    kind: Option<&'static str>,
}

pub(crate) struct Assets(Result<Vec<Asset>>);

impl Assets {
    pub(crate) async fn read(search: &Search<'_>) -> Self {
        let &Search { cloud, cx, .. } = search;
        Self(match find(search, false).await {
            // A person's login has no project of its own in which the API could be on.
            Err(error)
                if error::is_disabled(&error)
                    && !cloud.has_quota_project().await
                    && cloud.is_disabled_here(cx, &error).await != Some(true) =>
            {
                find(search, true).await
            }
            found => found,
        })
    }

    /// Whether it shows a selected resource of one of our own kinds, in one place or in any.
    pub(crate) fn has(&self, kind: &str, place: Option<&str>) -> bool {
        let is_there =
            |asset: &Asset| place.is_none_or(|place| asset.name.contains(&format!("/{place}/")));
        self.0
            .iter()
            .flatten()
            .any(|it| it.kind == Some(kind) && is_there(it))
    }

    /// The regions in which it shows a selected resource of one of our own kinds.
    pub(crate) fn regions_of(&self, kind: &str) -> Vec<String> {
        let assets = self.0.iter().flatten().filter(|it| it.kind == Some(kind));
        assets
            .filter_map(|it| it.name.split_once("/regions/")?.1.split('/').next())
            .map(Into::into)
            .collect()
    }

    pub(crate) async fn report(&self, search: &Search<'_>) {
        let Ok(assets) = &self.0 else {
            let note = "Cloud Asset Inventory could not be read, so services that teardown does \
                 not support were not searched. Dataproc was searched only in regions where \
                 it has machines";
            return search.sink.note(note);
        };
        let others: Vec<&Asset> = assets
            .iter()
            .filter(|it| it.kind.is_none() && !it.is_a_part())
            .collect();
        let (first, rest) = others.split_at(others.len().min(MOST_CONFIRMED));
        let reads: Vec<_> = first.iter().map(|it| it.confirm(search)).collect();
        for (asset, answer) in first.iter().zip(join_all(reads).await) {
            match answer {
                Ok(Some(resource)) => search.sink.found(resource),
                Ok(None) => {}
                Err(error) => search.sink.note(format!(
                    "Cloud Asset Inventory shows our labels on {}, which teardown cannot \
                     delete. teardown could not confirm that with the resource's own \
                     service: {error}",
                    asset.name
                )),
            }
        }
        if !rest.is_empty() {
            search.sink.note(format!(
                "Cloud Asset Inventory shows our labels on {} more resources of other kinds",
                rest.len()
            ));
        }
    }
}

async fn find(search: &Search<'_>, at_the_targets_cost: bool) -> Result<Vec<Asset>> {
    let &Search { cloud, cx, .. } = search;
    let terms = cx.selector().owners().flat_map(|owner| owner.terms());
    // One label of each term narrows it enough, since every hit is compared again.
    let wanted: BTreeSet<_> = terms
        .filter_map(|term| term.iter().next())
        .map(|(key, value)| format!("labels.{key}={value:?}"))
        .collect();
    let filter = &match wanted.len() {
        1..=MOST_LABELS => Vec::from_iter(wanted).join(" OR "),
        _ => "labels:*".into(),
    };
    let path = &format!(
        "v1/projects/{}:searchAllResources",
        segment(cloud.site.project())
    );
    cx.pages("cloudasset.assets.searchAllResources", |token| async move {
        let query = [
            ("query", &**filter),
            ("pageSize", "500"),
            ("pageToken", &token.unwrap_or_default()),
        ];
        let mut request = cloud
            .request(Method::GET, "cloudasset", path, &query)
            .await?;
        if at_the_targets_cost {
            request = request.header(QUOTA_HEADER, cloud.site.project());
        }
        let page = cloud::send(request).await?;
        let assets = items(&page["results"])
            .iter()
            .map(|it| Asset::new(cloud, it));
        Ok((
            assets.filter(|it| cx.selects(&it.labels)).collect(),
            next_token(&page),
        ))
    })
    .await
}

impl Asset {
    fn new(cloud: &Cloud, result: &Value) -> Self {
        let (name, asset_type) = (text(&result["name"]), text(&result["assetType"]));
        let kind = match asset_type {
            "dns.googleapis.com/ManagedZone" => Some(dns::ZONE),
            "file.googleapis.com/Instance" => Some(filestore::INSTANCE),
            "storage.googleapis.com/Bucket" => Some(storage::BUCKET),
            _ if name.starts_with("//compute.googleapis.com/") => compute::key_of(cloud, name)
                // Only global snapshots are listed.
                .filter(|key| key.kind() != kinds::SNAPSHOT || key.scope().is_empty())
                .and_then(|key| Some(kinds::by_kind(key.kind())?.kind)),
            _ => services::ALL
                .iter()
                .find(|it| it.asset_type() == asset_type)
                .map(|it| it.kind),
        };
        Self {
            name: name.into(),
            asset_type: asset_type.into(),
            labels: labels(&result["labels"]),
            kind,
        }
    }

    /// The project itself may have the labels too, and so may Kubernetes' objects in a GKE cluster.
    fn is_a_part(&self) -> bool {
        PARTS.iter().any(|it| self.asset_type.starts_with(it))
            || self.asset_type.ends_with("/Project")
            || self.name.contains("/k8s/")
    }

    /// Reads it from its own service. `None` if it has gone.
    async fn confirm(&self, search: &Search<'_>) -> Result<Option<Resource>> {
        let parts = self
            .name
            .strip_prefix("//")
            .and_then(|it| it.split_once(".googleapis.com/"));
        // The token goes to this host, so nothing but a service's plain name may come before the universe.
        let (service, path) = parts
            .filter(|(service, _)| {
                !service.is_empty() && service.bytes().all(|it| it.is_ascii_alphanumeric())
            })
            .ok_or_else(|| Error::new(ErrorKind::Unsupported, "its service is unknown"))?;
        let (host, version) = match service {
            "bigquery" => (service, "bigquery/v2"),
            "bigtable" => ("bigtableadmin", "v2"),
            "cloudfunctions" => (service, "v2"),
            "compute" => (service, "compute/v1"),
            _ => (service, "v1"),
        };
        let url = format!("{version}/{}", segments(path));
        let request = || search.cloud.json(Method::GET, host, &url, &[], None);
        let Some(body) = error::optional(
            search
                .cx
                .call(Api::new(format!("{service}.get")), request)
                .await,
        )?
        else {
            return Ok(None);
        };
        // Some services keep labels elsewhere, so only labels that are there can refute the index.
        let labels = body
            .get("labels")
            .map_or_else(|| self.labels.clone(), labels);
        let kind = format!(
            "{service}:{}",
            cloud::last_segment(&self.asset_type).to_lowercase()
        );
        let id = path
            .strip_prefix("projects/")
            .and_then(|it| it.split_once('/'))
            .map_or(path, |(_, rest)| rest);
        let obstacle = Error::new(ErrorKind::Unsupported, "teardown cannot delete this kind")
            .with_hint("Delete it by hand, or leave it with --keep.");
        // One of our own kinds would claim a handler that is not for it.
        let kind = if kinds::by_kind(&kind).is_some() {
            format!("{kind}-regional")
        } else {
            kind
        };
        Ok(Some(
            Resource::new(Key::new(&kind, "", id))
                .tagged(labels)
                .with_obstacle(obstacle),
        ))
    }
}
