//! RDS snapshots. Automated ones are left out, since they go with their source.

use async_trait::async_trait;
use aws_sdk_rds::types::{DbClusterSnapshot, DbSnapshot, Tag};
use teardown_core::{Item, Result, Snapshot, Step};

use crate::{
    environments::{
        copies::{self, State},
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec},
    },
    kinds::{Found, Spec, tags},
    marks::spare_backup,
    session::Session,
};

pub(crate) struct OfInstances;

#[async_trait]
impl Service for OfInstances {
    const DELETE: &str = "rds:DeleteDBSnapshot";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec(DB_SNAPSHOT).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let all = of_instances(aws, only.map(name_in), None).await?;
        let snapshots = all.iter().filter_map(|it| {
            let found = snapshot(
                aws,
                DB_SNAPSHOT,
                it.db_snapshot_identifier()?,
                it.snapshot_type(),
                it.tag_list(),
            )?;
            Some(
                found
                    .uses(refs::to(aws, KEY, it.kms_key_id()))
                    .uses(refs::to(aws, DB_OPTIONS, it.option_group_name()))
                    .size(it.allocated_storage().map(|gib| i64::from(gib) << 30))
                    .draining(it.status() == Some("deleting")),
            )
        });
        Ok(snapshots.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.rds()
                .delete_db_snapshot()
                .db_snapshot_identifier(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }
}

pub(crate) struct OfClusters;

#[async_trait]
impl Service for OfClusters {
    const DELETE: &str = "rds:DeleteDBClusterSnapshot";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec(DB_CLUSTER_SNAPSHOT).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let all = of_clusters(aws, only.map(name_in), None).await?;
        let snapshots = all.iter().filter_map(|it| {
            let name = it.db_cluster_snapshot_identifier()?;
            let found = snapshot(
                aws,
                DB_CLUSTER_SNAPSHOT,
                name,
                it.snapshot_type(),
                it.tag_list(),
            )?;
            Some(
                found
                    .uses(refs::to(aws, KEY, it.kms_key_id()))
                    .draining(it.status() == Some("deleting")),
            )
        });
        Ok(snapshots.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = aws.rds().delete_db_cluster_snapshot();
        call!(
            aws,
            Self::DELETE,
            request.db_cluster_snapshot_identifier(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }
}

fn snapshot(
    aws: &Session<'_>,
    kind: &str,
    name: &str,
    origin: Option<&str>,
    tags: &[Tag],
) -> Option<Found> {
    let found = named(by_name(aws, kind, name), name).tagged(tags!(tags));
    match origin {
        Some("automated") => None,
        Some("awsbackup") => Some(found.with(|it| it.kept_because("AWS Backup manages it"))),
        _ => Some(found.with(spare_backup)),
    }
}

async fn of_instances(
    aws: &Session<'_>,
    name: Option<&str>,
    source: Option<&str>,
) -> Result<Vec<DbSnapshot>> {
    let request = aws
        .rds()
        .describe_db_snapshots()
        .set_db_snapshot_identifier(name.map(Into::into));
    let request = request.set_db_instance_identifier(source.map(Into::into));
    pages!(
        aws,
        "rds:DescribeDBSnapshots",
        request,
        db_snapshots,
        set_marker,
        marker
    )
}

async fn of_clusters(
    aws: &Session<'_>,
    name: Option<&str>,
    source: Option<&str>,
) -> Result<Vec<DbClusterSnapshot>> {
    let request = aws
        .rds()
        .describe_db_cluster_snapshots()
        .set_db_cluster_snapshot_identifier(name.map(Into::into));
    let request = request.set_db_cluster_identifier(source.map(Into::into));
    pages!(
        aws,
        "rds:DescribeDBClusterSnapshots",
        request,
        db_cluster_snapshots,
        set_marker,
        marker
    )
}

fn our_tags(source: &Item) -> Option<Vec<Tag>> {
    let tags = Snapshot::tags(name_of(source));
    Some(
        tags.iter()
            .map(|(key, value)| Tag::builder().key(key).value(value).build())
            .collect(),
    )
}

pub(super) async fn of_instance(aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
    let all = of_instances(aws, None, Some(name_of(item))).await?;
    let listed = all
        .iter()
        .filter_map(|it| Some((it.db_snapshot_identifier()?, State::of(it.status()))));
    let create = |name: String| async move {
        let request = aws
            .rds()
            .create_db_snapshot()
            .db_instance_identifier(name_of(item));
        call!(
            aws,
            "rds:CreateDBSnapshot",
            request
                .db_snapshot_identifier(name)
                .set_tags(our_tags(item))
        )
        .map(drop)
    };
    let (name, is_ready) = copies::ensure(aws, item, listed.collect(), create).await?;
    Ok(Snapshot::new(by_name(aws, DB_SNAPSHOT, &name), is_ready))
}

pub(super) async fn of_cluster(aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
    let all = of_clusters(aws, None, Some(name_of(item))).await?;
    let listed = all
        .iter()
        .filter_map(|it| Some((it.db_cluster_snapshot_identifier()?, State::of(it.status()))));
    let create = |name: String| async move {
        let request = aws
            .rds()
            .create_db_cluster_snapshot()
            .db_cluster_identifier(name_of(item));
        let request = request
            .db_cluster_snapshot_identifier(name)
            .set_tags(our_tags(item));
        call!(aws, "rds:CreateDBClusterSnapshot", request).map(drop)
    };
    let (name, is_ready) = copies::ensure(aws, item, listed.collect(), create).await?;
    Ok(Snapshot::new(
        by_name(aws, DB_CLUSTER_SNAPSHOT, &name),
        is_ready,
    ))
}
