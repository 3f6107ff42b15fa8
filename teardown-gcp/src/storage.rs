//! Buckets, with every version of every object. The SDK has these calls only over gRPC, so they use the JSON API.

use futures::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};
use teardown_core::{
    Context, Data, Error, ErrorKind, Item, Key, Kind, Resource, Result, Step, async_trait,
    kit::KindHandler,
};

use crate::{
    Gcp,
    barriers::machines_gone,
    cloud::{Cloud, items, labels, next_token, segment, text},
    error,
};

pub(crate) const BUCKET: &str = "storage:bucket";
const DELETES_AT_ONCE: usize = 32;

fn path(bucket: &Key) -> String {
    format!("storage/v1/b/{}", segment(bucket.id()))
}

fn describe(bucket: &Value) -> Resource {
    let data = json!({"metageneration": bucket["metageneration"], "location": text(&bucket["location"]).to_lowercase()});
    let mut resource = Resource::new(Key::new(BUCKET, "", text(&bucket["name"])))
        .tagged(labels(&bucket["labels"]))
        .with_data(data)
        .goes_after(machines_gone());
    resource.incarnation = bucket["timeCreated"].as_str().map(str::to_owned);
    resource.created = text(&bucket["timeCreated"]).parse().ok();
    resource
}

pub(crate) fn location(bucket: &Resource) -> &str {
    text(&bucket.data["location"])
}

pub(crate) async fn list(cloud: &Cloud, cx: &Context) -> Result<Vec<Resource>> {
    list_by_prefix(cloud, cx, "").await
}

async fn list_by_prefix(cloud: &Cloud, cx: &Context, prefix: &str) -> Result<Vec<Resource>> {
    cx.pages("storage.buckets.list", |token| async move {
        let query = [
            ("prefix", prefix),
            ("project", cloud.site.project()),
            ("pageToken", &token.unwrap_or_default()),
        ];
        let page = cloud
            .json(Method::GET, "storage", "storage/v1/b", &query, None)
            .await?;
        Ok((
            items(&page["items"]).iter().map(describe).collect(),
            next_token(&page),
        ))
    })
    .await
}

/// OpenShift's role for deleting a cluster may list buckets, but not read one.
async fn read(cloud: &Cloud, cx: &Context, key: &Key) -> Result<Option<Resource>> {
    let path = path(key);
    let request = || cloud.json(Method::GET, "storage", &path, &[], None);
    match error::optional(cx.call("storage.buckets.get", request).await) {
        Err(error) if error.kind() == ErrorKind::Denied => {
            let listed = list_by_prefix(cloud, cx, key.id()).await?;
            Ok(listed.into_iter().find(|it| it.key == *key))
        }
        bucket => Ok(bucket?.as_ref().map(describe)),
    }
}

/// A page may be empty though more follow.
async fn first_versions(cloud: &Cloud, cx: &Context, bucket: &str) -> Result<Vec<Value>> {
    let path = &format!("{bucket}/o");
    cx.pages("storage.objects.list", |token| async move {
        let query = [
            ("versions", "true"),
            ("pageToken", &token.unwrap_or_default()),
        ];
        let page = cloud
            .json(Method::GET, "storage", path, &query, None)
            .await?;
        let versions = items(&page["items"]).to_vec();
        let next = next_token(&page).filter(|_| versions.is_empty());
        Ok((versions, next))
    })
    .await
}

async fn delete_version(cloud: &Cloud, cx: &Context, bucket: &str, version: &Value) -> Result<()> {
    let path = format!("{bucket}/o/{}", segment(text(&version["name"])));
    let query = [("generation", text(&version["generation"]))];
    let request = || cloud.json(Method::DELETE, "storage", &path, &query, None);
    error::optional(cx.call("storage.objects.delete", request).await).map(drop)
}

pub(crate) struct Buckets;

#[async_trait]
impl KindHandler<Gcp> for Buckets {
    fn name(&self) -> &str {
        BUCKET
    }

    fn kind(&self) -> Kind {
        Kind::default().with_data(Data::Storage)
    }

    fn spares_namesakes(&self) -> bool {
        true
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        read(cloud, cx, key).await
    }

    /// Deletes one page of object versions, or the bucket once there are none.
    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        let (path, unchanged) = (
            path(&item.key),
            [("ifMetagenerationMatch", text(&item.data["metageneration"]))],
        );
        let versions = first_versions(cloud, cx, &path).await?;
        // Deleting an object takes no condition on its bucket, and no condition tells a bucket from a later namesake.
        let fresh = read(cloud, cx, &item.key).await?;
        let Some(fresh) = fresh.filter(|it| it.incarnation == item.incarnation) else {
            return Err(Error::new(
                ErrorKind::NotFound,
                "it has gone, or another bucket has taken its name",
            ));
        };
        if fresh.data["metageneration"] != item.data["metageneration"] {
            return Err(error::classify(
                412,
                &["conditionNotMet"],
                "the bucket has changed since it was listed",
            ));
        }
        if versions.is_empty() {
            cx.call("storage.buckets.delete", || {
                cloud.json(Method::DELETE, "storage", &path, &unchanged, None)
            })
            .await?;
            return Ok(Step::Gone);
        }
        let deletes: Vec<_> = versions
            .iter()
            .map(|version| delete_version(cloud, cx, &path, version))
            .collect();
        let results: Vec<_> = stream::iter(deletes)
            .buffer_unordered(DELETES_AT_ONCE)
            .collect()
            .await;
        if !results.iter().any(Result::is_ok) {
            results.into_iter().collect::<Result<()>>()?;
        }
        Ok(Step::Progress)
    }

    async fn untag(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        keys: &[&str],
    ) -> Result<()> {
        let labels: Value = keys.iter().map(|&key| (key, Value::Null)).collect();
        let (path, body) = (path(&item.key), json!({"labels": labels}));
        cx.call("storage.buckets.patch", || {
            cloud.json(Method::PATCH, "storage", &path, &[], Some(&body))
        })
        .await
        .map(drop)
    }
}
