//! Snapshots, of this account only.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_ec2::types::{Filter, TagDescription};
use teardown_core::{ErrorKind, Item, Result, Step, Tags};

use super::{FILTER_VALUES, IMAGE, Images, SNAPSHOT, describe, filter, found, own_filters};
use crate::{
    kinds::{Found, Handler, Query, Spec},
    marks::{search_terms, spare_backup},
    session::Session,
};

pub(crate) struct Snapshots;

#[async_trait]
impl Handler for Snapshots {
    fn spec(&self) -> Spec {
        // The image is the only way to its snapshots.
        Spec::new(SNAPSHOT).storage().vetoes(&[IMAGE])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let snapshots = match described(aws, query).await {
            // The installer's policy may delete snapshots, but not describe them.
            Err(denial) if denial.kind() == ErrorKind::Denied => match by_tags(aws, query).await {
                Err(error) if error.kind() == ErrorKind::Denied => return Err(denial),
                found => found?,
            },
            found => found?,
        };
        Ok(snapshots
            .into_iter()
            .map(|it| it.with(spare_backup))
            .collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.ec2()
                .delete_snapshot()
                .snapshot_id(item.key.id())
                .send()
        };
        let result = aws.remove("ec2:DeleteSnapshot", request).await;
        if result
            .as_ref()
            .err()
            .is_none_or(|error| error.code() == Some("InvalidSnapshot.NotFound"))
        {
            aws.provider
                .gone_snapshots
                .lock()
                .await
                .insert(item.key.id().into());
        }
        result
    }
}

async fn described(aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
    let request = aws.ec2().describe_snapshots().owner_ids("self");
    let request = request
        .set_filters(own_filters(aws, query, "snapshot-id"))
        .max_results(1000);
    let page = |token| request.clone().set_next_token(token).send();
    let all = aws
        .pages("ec2:DescribeSnapshots", page, |page| {
            (page.snapshots, page.next_token)
        })
        .await?;
    let snapshots = all.iter().filter_map(|it| {
        Some(
            found(aws, SNAPSHOT, it.snapshot_id(), it.tags())?
                .size(it.volume_size().map(|gib| i64::from(gib) << 30))
                .data("key", it.kms_key_id())
                .created(it.start_time()),
        )
    });
    Ok(snapshots.collect())
}

/// EC2's own list of tags shows a change at once, unlike the tag index. A snapshot with no tags shows only behind its image.
async fn by_tags(aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
    let ids: Vec<String> = match query {
        Query::Ids(ids) => ids.into(),
        _ => {
            let keys: Vec<String> = search_terms(aws).into_keys().collect();
            let narrowing = (1..=FILTER_VALUES)
                .contains(&keys.len())
                .then(|| filter("key", keys));
            tags_of(aws, narrowing).await?.into_keys().collect()
        }
    };
    let mut snapshots = BTreeMap::new();
    for ids in ids.chunks(FILTER_VALUES) {
        snapshots.extend(tags_of(aws, Some(filter("resource-id", ids))).await?);
        let mut untagged = ids.to_vec();
        untagged.retain(|id| !snapshots.contains_key(id));
        if !untagged.is_empty() {
            let images = Images
                .list(
                    aws,
                    Query::Filter("block-device-mapping.snapshot-id", &untagged),
                )
                .await?;
            untagged.retain(|id| {
                images
                    .iter()
                    .flat_map(|it| &it.parts)
                    .any(|part| part.id() == id)
            });
            snapshots.extend(untagged.into_iter().map(|id| (id, Tags::default())));
        }
    }
    let gone = aws.provider.gone_snapshots.lock().await;
    snapshots.retain(|id, _| !gone.contains(id));
    Ok(snapshots
        .into_iter()
        .map(|(id, tags)| Found::new(aws.key(SNAPSHOT, &id), tags))
        .collect())
}

/// The tags that pass `narrowing`, by snapshot.
async fn tags_of(aws: &Session<'_>, narrowing: Option<Filter>) -> Result<BTreeMap<String, Tags>> {
    let filters = narrowing
        .into_iter()
        .chain([filter("resource-type", ["snapshot"])]);
    let rows: Vec<TagDescription> = describe!(
        aws,
        "ec2:DescribeTags",
        describe_tags,
        Some(filters.collect()),
        1000,
        tags
    )?;
    let mut all: BTreeMap<String, Tags> = BTreeMap::new();
    for row in rows {
        if let (Some(id), Some(key)) = (row.resource_id, row.key) {
            all.entry(id)
                .or_default()
                .insert_also(key, row.value.unwrap_or_default());
        }
    }
    Ok(all)
}
