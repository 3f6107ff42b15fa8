//! The snapshots that `--data snapshot` makes of caches. Memcached has none, and its refusal says so.

use aws_sdk_elasticache::types::{ServerlessCacheSnapshot, Snapshot as NodeSnapshot, Tag};
use teardown_core::{Item, Result, Snapshot};

use crate::{
    environments::{
        copies::{self, State},
        names::KEY,
        refs,
        service::{call, name_of, pages},
    },
    kinds::Found,
    session::Session,
};

const OF_NODES: &str = "elasticache:snapshot";
const OF_SERVERLESS: &str = "elasticache:serverlesscachesnapshot";

fn our_tags(source: &Item) -> Option<Vec<Tag>> {
    let tags = Snapshot::tags(name_of(source));
    Some(
        tags.iter()
            .map(|(key, value)| Tag::builder().key(key).value(value).build())
            .collect(),
    )
}

async fn list_of_nodes(
    aws: &Session<'_>,
    cluster: Option<&str>,
    group: Option<&str>,
) -> Result<Vec<NodeSnapshot>> {
    let request = aws
        .elasticache()
        .describe_snapshots()
        .set_cache_cluster_id(cluster.map(Into::into));
    let request = request.set_replication_group_id(group.map(Into::into));
    pages!(
        aws,
        "elasticache:DescribeSnapshots",
        request,
        snapshots,
        set_marker,
        marker
    )
}

async fn list_of_serverless(
    aws: &Session<'_>,
    cache: Option<&str>,
) -> Result<Vec<ServerlessCacheSnapshot>> {
    let request = aws
        .elasticache()
        .describe_serverless_cache_snapshots()
        .set_serverless_cache_name(cache.map(Into::into));
    pages!(
        aws,
        "elasticache:DescribeServerlessCacheSnapshots",
        request,
        serverless_cache_snapshots
    )
}

/// A snapshot of one `cluster`, or else of the whole replication group.
pub(super) async fn of_nodes(
    aws: &Session<'_>,
    item: &Item,
    cluster: Option<&str>,
) -> Result<Snapshot> {
    let group = cluster.is_none().then(|| name_of(item));
    let all = list_of_nodes(aws, cluster, group).await?;
    let listed = all
        .iter()
        .filter_map(|it| Some((it.snapshot_name()?, State::of(it.snapshot_status()))));
    let create = |name: String| async move {
        let request = aws
            .elasticache()
            .create_snapshot()
            .set_cache_cluster_id(cluster.map(Into::into))
            .set_replication_group_id(group.map(Into::into));
        call!(
            aws,
            "elasticache:CreateSnapshot",
            request.snapshot_name(name).set_tags(our_tags(item))
        )
        .map(drop)
    };
    let (name, is_ready) = copies::ensure(aws, item, listed.collect(), create).await?;
    Ok(Snapshot::new(aws.key(OF_NODES, &name), is_ready))
}

pub(super) async fn of_serverless(aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
    let all = list_of_serverless(aws, Some(name_of(item))).await?;
    let listed = all
        .iter()
        .filter_map(|it| Some((it.serverless_cache_snapshot_name()?, State::of(it.status()))));
    let create = |name: String| async move {
        let request = aws
            .elasticache()
            .create_serverless_cache_snapshot()
            .serverless_cache_name(name_of(item));
        let request = request
            .serverless_cache_snapshot_name(name)
            .set_tags(our_tags(item));
        call!(aws, "elasticache:CreateServerlessCacheSnapshot", request).map(drop)
    };
    let (name, is_ready) = copies::ensure(aws, item, listed.collect(), create).await?;
    Ok(Snapshot::new(aws.key(OF_SERVERLESS, &name), is_ready))
}

/// All that `--data snapshot` has made, each with the key that a restore needs.
pub(crate) async fn ours(aws: &Session<'_>) -> Result<Vec<Found>> {
    let (of_nodes, of_serverless) = futures::try_join!(
        list_of_nodes(aws, None, None),
        list_of_serverless(aws, None)
    )?;
    let of_nodes = of_nodes
        .iter()
        .map(|it| (OF_NODES, it.snapshot_name(), it.kms_key_id()));
    let of_serverless = of_serverless.iter().map(|it| {
        (
            OF_SERVERLESS,
            it.serverless_cache_snapshot_name(),
            it.kms_key_id(),
        )
    });
    let found = of_nodes
        .chain(of_serverless)
        .filter_map(|(kind, name, key)| {
            let name = name.filter(|it| copies::is_ours(it))?;
            Some(copies::kept(aws.key(kind, name)).uses(refs::to(aws, KEY, key)))
        });
    Ok(found.collect())
}
