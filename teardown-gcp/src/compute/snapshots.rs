//! The snapshots of disks that `--data snapshot` makes.
//!
//! Each is named after its disk's unique id, so Compute itself refuses to make one twice.

use futures::FutureExt;
use serde_json::{Value, json};
use teardown_core::{Context, Error, ErrorKind, Item, Key, Result, Snapshot};

use super::{
    calls,
    changes::{poll, start},
    kinds::SNAPSHOT,
    path::Path,
};
use crate::{
    cloud::{Cloud, text},
    error,
    operations::Change,
};

/// How many snapshots of one disk there may be. A new one is made only once the last is no longer recent.
const MOST: u32 = 100;

pub(super) async fn of(cloud: &Cloud, cx: &Context, disk: &Item) -> Result<Snapshot> {
    let id = disk
        .incarnation
        .as_deref()
        .ok_or_else(error::malformed_reply)?;
    let project = cloud.project_of(&disk.key);
    for number in 1..=MOST {
        let name = format!("teardown-{id}-{number}");
        let path = Path {
            project,
            place: "",
            collection: "snapshots",
            name: &name,
        };
        let key = cloud.key(SNAPSHOT, project, "", &name);
        let Some(found) = error::optional(
            cx.call("compute.snapshots.get", || calls::get(cloud, path))
                .await,
        )?
        else {
            create(cloud, cx, disk, path).await?;
            return Ok(Snapshot::new(key, false));
        };
        if text(&found["creationTimestamp"])
            .parse()
            .is_ok_and(Snapshot::is_recent)
        {
            return state(key, &found, id);
        }
    }
    Err(Error::new(
        ErrorKind::Invalid,
        format!("teardown already has {MOST} older snapshots of this disk, which is its limit"),
    )
    .with_hint("Delete some of those snapshots, then run again."))
}

fn state(key: Key, found: &Value, disk_id: &str) -> Result<Snapshot> {
    let fault = match text(&found["status"]) {
        "CREATING" | "UPLOADING" => return Ok(Snapshot::new(key, false)),
        "READY" if found["sourceDiskId"] == disk_id => return Ok(Snapshot::new(key, true)),
        "READY" => "is of another disk".into(),
        status => format!("is {status}"),
    };
    Err(
        Error::new(ErrorKind::Invalid, format!("its snapshot, {key}, {fault}"))
            .with_hint("Delete that snapshot, then run again."),
    )
}

async fn create(cloud: &Cloud, cx: &Context, disk: &Item, snapshot: Path<'_>) -> Result<()> {
    let source = Path::of(cloud, &disk.key)?;
    let body = json!({
        "name": snapshot.name,
        "sourceDisk": source.url().trim_start_matches("compute/v1/"),
        "description": format!("Disk {} in {}, before teardown deleted it", source.name, source.place),
        "labels": Snapshot::tags(source.name),
    });
    let change = Change::new(disk, snapshot.name);
    let insert = start(cloud, cx, &change, snapshot, "insert", |id| {
        calls::insert(cloud, snapshot, &body, id).boxed()
    });
    match cloud
        .pending
        .finish(&change, insert, |operation| {
            poll(cloud, cx, snapshot, operation)
        })
        .await
    {
        // Its operation still runs, or another run has just started it.
        Err(error) if error.kind() == ErrorKind::Transient && error.operation().is_none() => Ok(()),
        Err(error) if error.kind() == ErrorKind::InUse => Ok(()),
        ended => ended,
    }
}
