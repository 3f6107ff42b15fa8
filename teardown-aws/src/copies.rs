//! The snapshots of volumes that `--data snapshot` makes.

use aws_sdk_ec2::types::{ResourceType, Snapshot as Listed, SnapshotState, Tag, TagSpecification};
use teardown_core::{Error, ErrorKind, Key, Result, Snapshot, Timestamp};

use crate::{
    errors::from_sdk,
    kinds::ec2::{SNAPSHOT, filter},
    session::Session,
};

const CREATE: &str = "ec2:CreateSnapshot";

pub(crate) async fn snapshot(aws: &Session<'_>, volume: &Key) -> Result<Snapshot> {
    let started = aws
        .provider
        .started_snapshots
        .lock()
        .await
        .get(volume)
        .cloned();
    let listed = ours_of(aws, volume).await?;
    let counts = |it: &&Listed| match &started {
        Some(id) => it.snapshot_id() == Some(id),
        None => it
            .start_time()
            .and_then(|it| Timestamp::from_second(it.secs()).ok())
            .is_some_and(Snapshot::is_recent),
    };
    let best = listed
        .iter()
        .filter(counts)
        .max_by_key(|it| (it.state() != Some(&SnapshotState::Error), it.start_time()));
    let Some(found) = best else {
        let id = match started {
            Some(id) => id,
            None => create(aws, volume).await?,
        };
        return Ok(Snapshot::new(aws.key(SNAPSHOT, &id), false));
    };
    let key = aws.key(SNAPSHOT, found.snapshot_id().unwrap_or_default());
    if found.state() == Some(&SnapshotState::Error) {
        let cause = format!(
            "its snapshot, {key}, has failed: {}",
            found.state_message().unwrap_or("no reason is given")
        );
        return Err(Error::new(ErrorKind::Invalid, cause)
            .with_hint("Delete that snapshot, then run again."));
    }
    Ok(Snapshot::new(
        key,
        found.state() == Some(&SnapshotState::Completed),
    ))
}

/// A copy of a snapshot may have its tags, but names no real volume.
async fn ours_of(aws: &Session<'_>, volume: &Key) -> Result<Vec<Listed>> {
    let tag = filter(&format!("tag:{}", Snapshot::SOURCE_TAG), [volume.id()]);
    let request = aws
        .ec2()
        .describe_snapshots()
        .owner_ids("self")
        .filters(tag)
        .max_results(1000);
    let page = |token| request.clone().set_next_token(token).send();
    let mut all = aws
        .pages("ec2:DescribeSnapshots", page, |page| {
            (page.snapshots, page.next_token)
        })
        .await?;
    all.retain(|it| {
        it.volume_id() == Some(volume.id())
            && it
                .tags()
                .iter()
                .any(|tag| tag.key() == Some(Snapshot::SOURCE_TAG))
    });
    Ok(all)
}

async fn create(aws: &Session<'_>, volume: &Key) -> Result<String> {
    let tags = Snapshot::tags(volume.id());
    let tags = tags
        .iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build());
    let tags = TagSpecification::builder()
        .resource_type(ResourceType::Snapshot)
        .set_tags(Some(tags.collect()));
    let request = aws
        .ec2()
        .create_snapshot()
        .volume_id(volume.id())
        .tag_specifications(tags.build());
    let request = request.description(format!("{}, before teardown deleted it", volume.id()));
    // The call takes no idempotency token. If its reply is lost, the engine must look again before it is repeated.
    let send_once = || async {
        match Box::pin(request.clone().send())
            .await
            .map_err(|error| from_sdk(CREATE, &error))
        {
            Err(error) if error.kind() != ErrorKind::Transient => Err(error),
            reply => Ok(reply),
        }
    };
    let reply = aws.cx.call(aws.api(CREATE), send_once).await??;
    let id = reply
        .snapshot_id
        .ok_or_else(|| Error::new(ErrorKind::Transient, "the reply names no snapshot"))?;
    aws.provider
        .started_snapshots
        .lock()
        .await
        .insert(volume.clone(), id.clone());
    Ok(id)
}
