//! Deletes and the other changes, and the operations that carry them out.

use futures::FutureExt;
use serde_json::{Value, json};
use teardown_core::{
    Api, Context, ErrorKind, Item, Key, Observation, Resource, Result, Step, Tags,
};

use super::{
    Found,
    calls::{self, Reply},
    key_of, kinds,
    path::Path,
};
use crate::{
    cloud::{Cloud, items, text, texts},
    error,
    operations::{Change, Progress},
};

fn api(path: Path<'_>, verb: &str) -> Api {
    Api::new(format!("compute.{}.{verb}", path.collection))
}

pub(super) async fn read(cloud: &Cloud, cx: &Context, key: &Key) -> Result<Option<Found>> {
    let path = Path::of(cloud, key)?;
    let body = error::optional(cx.call(api(path, "get"), || calls::get(cloud, path)).await)?;
    body.map(|body| Found::new(cloud, body).ok_or_else(error::malformed_reply))
        .transpose()
}

pub(crate) async fn get(cloud: &Cloud, cx: &Context, key: &Key) -> Result<Option<Resource>> {
    Ok(read(cloud, cx, key)
        .await?
        .map(|found| found.describe(cloud)))
}

pub(crate) async fn delete(cloud: &Cloud, cx: &Context, item: &Item) -> Result<Step> {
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

/// What the delete's operation, if there is one, shows.
pub(crate) async fn outcome(
    cloud: &Cloud,
    cx: &Context,
    key: &Key,
    token: Option<&str>,
) -> Result<Option<Observation>> {
    let Some(operation) = token else {
        return Ok(None);
    };
    Ok(poll(cloud, cx, Path::of(cloud, key)?, operation.to_owned())
        .await?
        .of_delete())
}

pub(crate) async fn unprotect(cloud: &Cloud, cx: &Context, instance: &Item) -> Result<()> {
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
        .await
}

/// Keeps `disk` from being deleted with `instance`.
pub(crate) async fn spare(cloud: &Cloud, cx: &Context, instance: &Item, disk: &Key) -> Result<()> {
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
        // The engine would take that for done. Only the look above may say so.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(error.with_kind(ErrorKind::Transient))
        }
        result => result,
    }
}

pub(crate) async fn release(cloud: &Cloud, cx: &Context, item: &Item) -> Result<()> {
    let without_marks = |labels: &Tags| {
        let marks = cx.shared_marks(labels);
        labels
            .iter()
            .filter(|(key, _)| !marks.contains(key))
            .collect()
    };
    relabel(cloud, cx, item, without_marks).await
}

/// Labels what can be labelled. This only helps a later run, so a refusal does not hold up this one.
pub(crate) async fn adopt(cloud: &Cloud, cx: &Context, item: &Item) -> Result<()> {
    let can_be_labelled = [kinds::ADDRESS, kinds::RULE, kinds::DISK].contains(&item.key.kind());
    let Some(ours) = item
        .owner()
        .and_then(|owner| owner.terms().first())
        .filter(|_| can_be_labelled)
    else {
        return Ok(());
    };
    match relabel(cloud, cx, item, |labels| {
        labels.iter().chain(ours.iter()).collect()
    })
    .await
    {
        Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::Invalid) => Ok(()),
        result => result,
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

async fn poll(cloud: &Cloud, cx: &Context, path: Path<'_>, name: String) -> Result<Progress> {
    let reply = cx
        .call("compute.operations.get", || {
            calls::operation(cloud, path, &name)
        })
        .await;
    let Some(operation) = error::optional(reply)? else {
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
