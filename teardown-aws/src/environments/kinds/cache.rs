//! ElastiCache's replication groups, clusters and serverless caches.

use async_trait::async_trait;
use teardown_core::{Error, ErrorKind, Item, Result, Snapshot, Step};

use crate::{
    environments::{
        DELETE_MANAGED,
        interfaces::Maker,
        kinds::cache_snapshot,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec},
    },
    kinds::{Found, Spec, tags},
    session::Session,
};

const TAGS: &str = "elasticache:ListTagsForResource";
const BUSY: &str = "its tags cannot be read while it is being changed";

/// ElastiCache gives no tags while a cache is not available, and then says that it is not found.
pub(super) async fn with_cache_tags(aws: &Session<'_>, found: Found) -> Result<Found> {
    let request = aws
        .elasticache()
        .list_tags_for_resource()
        .resource_name(found.resource.key.id());
    let is_available = found.resource.data["status"]
        .as_str()
        .is_none_or(|it| it.eq_ignore_ascii_case("available"));
    match call!(aws, TAGS, request) {
        Ok(reply) => Ok(found.tagged(tags!(reply.tag_list()))),
        Err(error)
            if is_available || !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InUse) =>
        {
            Err(error)
        }
        Err(_) if found.resource.draining => Ok(found),
        Err(_) => Err(Error::new(ErrorKind::Transient, BUSY).with_detail(found.resource.key.id())),
    }
}

fn is_busy(error: &Error) -> bool {
    error.message().starts_with(BUSY)
}

fn cache(aws: &Session<'_>, kind: &str, name: &str, status: Option<&str>) -> Found {
    let is_going = status.is_some_and(|it| it.eq_ignore_ascii_case("deleting"));
    named(by_name(aws, kind, name), name)
        .data("status", status)
        .draining(is_going)
}

pub(crate) struct ReplicationGroups;

#[async_trait]
impl Service for ReplicationGroups {
    const DELETE: &str = "elasticache:DeleteReplicationGroup";

    fn spec(&self) -> Spec {
        spec(CACHE_GROUP).store().with_snapshots().takes(120)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws.elasticache().describe_replication_groups();
        let request = request.set_replication_group_id(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "elasticache:DescribeReplicationGroups",
            request,
            replication_groups,
            set_marker,
            marker
        )?;
        let groups = all.iter().filter_map(|it| {
            // Without cluster mode, a snapshot is made of one member.
            let sole_shard = it
                .member_clusters()
                .first()
                .filter(|_| it.cluster_enabled() != Some(true));
            Some(
                cache(aws, CACHE_GROUP, it.replication_group_id()?, it.status())
                    .uses(refs::to(aws, KEY, it.kms_key_id()))
                    .with_parts(refs::to(aws, CACHE, it.member_clusters()))
                    .data("member", sole_shard.cloned())
                    .created(it.replication_group_create_time()),
            )
        });
        Ok(groups.collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_cache_tags(aws, group).await.map(Some)
    }

    fn is_usual(&self, error: &Error) -> bool {
        is_busy(error)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.elasticache()
                .delete_replication_group()
                .replication_group_id(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        cache_snapshot::of_nodes(aws, item, item.data["member"].as_str()).await
    }
}

pub(crate) struct Clusters;

#[async_trait]
impl Service for Clusters {
    const DELETE: &str = "elasticache:DeleteCacheCluster";

    fn spec(&self) -> Spec {
        spec(CACHE).store().with_snapshots().takes(120)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .elasticache()
            .describe_cache_clusters()
            .set_cache_cluster_id(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "elasticache:DescribeCacheClusters",
            request,
            cache_clusters,
            set_marker,
            marker
        )?;
        let clusters = all.iter().filter_map(|it| {
            let groups = it
                .security_groups()
                .iter()
                .filter_map(|it| it.security_group_id());
            let parameters = it
                .cache_parameter_group()
                .and_then(|it| it.cache_parameter_group_name());
            let cluster = cache(
                aws,
                CACHE,
                it.cache_cluster_id()?,
                it.cache_cluster_status(),
            )
            .uses(refs::to_network(aws, groups))
            .uses(refs::to(aws, CACHE_SUBNETS, it.cache_subnet_group_name()))
            .uses(refs::to(aws, CACHE_PARAMETERS, parameters))
            .makes_interfaces(Maker::Named("ElastiCache", it.cache_cluster_id()?))
            .created(it.cache_cluster_create_time());
            Some(cluster.each(
                refs::to(aws, CACHE_GROUP, it.replication_group_id()),
                |it, group| {
                    it.goes_with(group.clone())
                        .managed_by(group.clone(), DELETE_MANAGED)
                        .derived_from([group], "it is a member of our replication group")
                        .without_data()
                },
            ))
        });
        Ok(clusters.collect())
    }

    async fn complete(&self, aws: &Session<'_>, cluster: Found) -> Result<Option<Found>> {
        with_cache_tags(aws, cluster).await.map(Some)
    }

    fn is_usual(&self, error: &Error) -> bool {
        is_busy(error)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.elasticache()
                .delete_cache_cluster()
                .cache_cluster_id(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        cache_snapshot::of_nodes(aws, item, Some(name_of(item))).await
    }
}

pub(crate) struct ServerlessCaches;

#[async_trait]
impl Service for ServerlessCaches {
    const DELETE: &str = "elasticache:DeleteServerlessCache";

    fn spec(&self) -> Spec {
        spec(SERVERLESS_CACHE).store().with_snapshots().takes(60)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws.elasticache().describe_serverless_caches();
        let request = request.set_serverless_cache_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "elasticache:DescribeServerlessCaches",
            request,
            serverless_caches
        )?;
        let caches = all.iter().filter_map(|it| {
            Some(
                cache(
                    aws,
                    SERVERLESS_CACHE,
                    it.serverless_cache_name()?,
                    it.status(),
                )
                .uses(refs::to_network(
                    aws,
                    it.subnet_ids().iter().chain(it.security_group_ids()),
                ))
                .uses(refs::to(aws, KEY, it.kms_key_id()))
                .makes_interfaces(Maker::InItsNetwork("ElastiCache"))
                .created(it.create_time()),
            )
        });
        Ok(caches.collect())
    }

    async fn complete(&self, aws: &Session<'_>, cache: Found) -> Result<Option<Found>> {
        with_cache_tags(aws, cache).await.map(Some)
    }

    fn is_usual(&self, error: &Error) -> bool {
        is_busy(error)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.elasticache()
                .delete_serverless_cache()
                .serverless_cache_name(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        cache_snapshot::of_serverless(aws, item).await
    }
}
