//! Deletes and the other changes, and the operations that carry them out.

use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};
use teardown_core::{
    Api, Context, Data, Error, ErrorKind, Item, Key, Kind, Resource, Result, Snapshot, Step, Tags,
    async_trait,
    kit::{self, KindHandler},
};

use super::{
    Found,
    calls::{self, Reply},
    key_of,
    kinds::{self, Collection},
    path::Path,
    snapshots,
};
use crate::{
    Gcp,
    cloud::{Cloud, items, next_token, text, texts},
    clusters::Clusters,
    error,
    operations::{Change, Progress},
    volumes,
};

fn api(path: Path<'_>, verb: &str) -> Api {
    Api::new(format!("compute.{}.{verb}", path.collection))
}

pub(super) async fn read(cloud: &Cloud, cx: &Context, key: &Key) -> Result<Option<Found>> {
    let path = Path::of(cloud, key)?;
    let body = match error::optional(cx.call(api(path, "get"), || calls::get(cloud, path)).await) {
        // OpenShift's roles may list some collections, but not read their members.
        Err(error) if error.kind() == ErrorKind::Denied => {
            let pages = list_at(cloud, cx, path).await.map_err(|other| {
                if other.kind() == ErrorKind::Denied {
                    error
                } else {
                    other
                }
            })?;
            pages
                .iter()
                .flat_map(|page| items(&page["items"]))
                .find(|it| it["name"] == path.name)
                .cloned()
        }
        body => body?,
    };
    let with_link = |mut body: Value| {
        body.as_object_mut()?
            .entry("selfLink")
            .or_insert_with(|| path.url().into());
        Found::new(cloud, body).filter(|it| it.body["name"].is_string())
    };
    body.map(|body| with_link(body).ok_or_else(error::malformed_reply))
        .transpose()
}

/// The pages of a collection in one place: all of it, or only the resource that `path` names.
pub(super) async fn list_at(cloud: &Cloud, cx: &Context, path: Path<'_>) -> Result<Vec<Value>> {
    cx.pages(api(path, "list"), |token| async move {
        let page = calls::list_at(cloud, path, token.unwrap_or_default()).await?;
        let next = next_token(&page);
        Ok((vec![page], next))
    })
    .await
}

#[async_trait]
impl KindHandler<Gcp> for Collection {
    fn name(&self) -> &str {
        self.kind
    }

    fn kind(&self) -> Kind {
        let data = match self.kind {
            kinds::DISK | kinds::IMAGE => Data::Storage,
            kinds::SNAPSHOT => Data::Store,
            _ => Data::None,
        };
        Kind::default()
            .with_estimate(Duration::from_secs(self.seconds))
            .with_plumbing(self.plumbing)
            .with_data(data)
            .with_snapshots(self.kind == kinds::DISK)
    }

    async fn get(&self, gcp: &Gcp, cx: &Context, key: &Key) -> Result<Option<Resource>> {
        let cloud = &gcp.cloud;
        let found = read(cloud, cx, key)
            .await
            .map_err(|error| cloud.excuse_denial(key, error))?;
        Ok(found.map(
            |found| match gcp.managers().read_label(cx, found.describe(cloud)) {
                fresh if volumes::may_have_old_label(&fresh) => {
                    Clusters::selected(&cloud.site, cx.selector())
                        .volumes()
                        .read_label(fresh)
                }
                fresh => fresh,
            },
        ))
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        let path = Path::of(cloud, &item.key)?;
        let send = |id| calls::delete(cloud, path, id);
        Ok(Step::Accepted(Some(
            start(
                cloud,
                cx,
                &Change::new(item, "delete"),
                path,
                "delete",
                send,
            )
            .await?,
        )))
    }

    async fn operation(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        token: &str,
    ) -> Result<kit::Operation> {
        Ok(poll(cloud, cx, Path::of(cloud, &item.key)?, token.into())
            .await?
            .into())
    }

    async fn untag(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        _keys: &[&str],
    ) -> Result<()> {
        if self.kind == kinds::TEMPLATE {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "a template's labels cannot be changed",
            ));
        }
        relabel(cloud, cx, item, |labels| {
            labels.without(&cx.shared_marks(labels))
        })
        .await
    }

    /// Labels what can be labelled. This only helps a later run, so a refusal does not hold up this one.
    async fn tag(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        item: &Item,
        ours: &Tags,
    ) -> Result<()> {
        if ![kinds::ADDRESS, kinds::RULE, kinds::DISK].contains(&self.kind) {
            return Ok(());
        }
        match relabel(cloud, cx, item, |labels| {
            labels.iter().chain(ours.iter()).collect()
        })
        .await
        {
            Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Invalid) => Ok(()),
            result => result,
        }
    }

    async fn snapshot(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        disk: &Item,
    ) -> Result<Snapshot> {
        snapshots::of(cloud, cx, disk).await
    }

    /// Keeps `disk` from being deleted with `instance`.
    async fn detach(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        instance: &Item,
        disk: &Resource,
    ) -> Result<()> {
        let disk = &disk.key;
        let (path, change) = (
            Path::of(cloud, &instance.key)?,
            Change::new(instance, format!("spare {disk}")),
        );
        let Some(fresh) = read(cloud, cx, &instance.key).await? else {
            return Ok(());
        };
        let is_doomed = |it: &&Value| {
            it["autoDelete"] == true && key_of(cloud, text(&it["source"])).as_ref() == Some(disk)
        };
        let Some(attachment) = items(&fresh.body["disks"]).iter().find(is_doomed) else {
            return Ok(());
        };
        let send = |id| calls::spare_disk(cloud, path, text(&attachment["deviceName"]), id);
        let start = start(cloud, cx, &change, path, "setDiskAutoDelete", send);
        match cloud
            .pending
            .finish(&change, start, |operation| poll(cloud, cx, path, operation))
            .await
        {
            // The engine would treat "not found" as success. Only the read above may report that.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(error.with_kind(ErrorKind::Transient))
            }
            result => result,
        }
    }

    async fn apply_remedy(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        instance: &Item,
        _remedy: &str,
    ) -> Result<String> {
        if self.kind != kinds::INSTANCE {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "only a machine's protection can be turned off",
            ));
        }
        let (path, change) = (
            Path::of(cloud, &instance.key)?,
            Change::new(instance, "unprotect"),
        );
        let start = start(cloud, cx, &change, path, "setDeletionProtection", |id| {
            calls::unprotect(cloud, path, id)
        });
        cloud
            .pending
            .finish(&change, start, |operation| poll(cloud, cx, path, operation))
            .await?;
        Ok(error::UNPROTECTED.into())
    }
}

async fn relabel(
    cloud: &Cloud,
    cx: &Context,
    item: &Item,
    edit: impl FnOnce(&Tags) -> Tags,
) -> Result<()> {
    let (path, change) = (Path::of(cloud, &item.key)?, Change::new(item, "relabel"));
    let is_same = |fresh: &Found| fresh.body["id"].as_str() == item.incarnation.as_deref();
    let Some(fresh) = read(cloud, cx, &item.key).await?.filter(is_same) else {
        return Ok(());
    };
    let labels = edit(&fresh.labels);
    if labels == fresh.labels {
        return Ok(());
    }
    let body = json!({"labels": labels, "labelFingerprint": fresh.body["labelFingerprint"]});
    let start = start(cloud, cx, &change, path, "setLabels", |_| {
        calls::set_labels(cloud, path, &body).boxed()
    });
    cloud
        .pending
        .finish(&change, start, |operation| poll(cloud, cx, path, operation))
        .await
}

/// Gives the operation's name. `send` takes the request id.
pub(super) async fn start<'a>(
    cloud: &Cloud,
    cx: &Context,
    change: &Change,
    path: Path<'_>,
    verb: &str,
    send: impl Fn(String) -> Reply<'a>,
) -> Result<String> {
    let call = |id: String| {
        cx.call(api(path, verb), move || {
            send(id.clone()).map(|reply| {
                reply?["name"]
                    .as_str()
                    .map(str::to_owned)
                    .ok_or_else(error::malformed_reply)
            })
        })
    };
    cloud.pending.once(change, call).await
}

pub(super) async fn poll(
    cloud: &Cloud,
    cx: &Context,
    path: Path<'_>,
    name: String,
) -> Result<Progress> {
    let reply = cx
        .call("compute.operations.get", || {
            calls::operation(cloud, path, &name)
        })
        .await;
    let Some(operation) = error::if_readable(reply)? else {
        return Ok(Progress::Expired);
    };
    if operation["status"] != "DONE" {
        return Ok(Progress::Running);
    }
    // A failed operation is DONE too, and comes with HTTP 200.
    let status = operation["httpErrorStatusCode"]
        .as_u64()
        .and_then(|status| u16::try_from(status).ok());
    let codes = texts(&operation, "error.errors.code");
    if operation["error"].is_null() && status.is_none_or(|status| status < 400) {
        return Ok(Progress::Succeeded);
    }
    let error = error::classify(
        status.unwrap_or(500),
        &codes,
        &texts(&operation, "error.errors.message").join("; "),
    );
    let call = format!(
        "compute.{}.{}",
        path.collection,
        text(&operation["operationType"])
    );
    Ok(Progress::Failed(
        error.with_operation(call).with_request_id(name),
    ))
}
