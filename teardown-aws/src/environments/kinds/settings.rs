//! The subnet, parameter and option groups of RDS and ElastiCache.

use async_trait::async_trait;
use teardown_core::{Item, Result, Step};

use crate::{
    environments::{
        kinds::cache::with_cache_tags,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec},
    },
    kinds::{Found, Spec, tags},
    session::Session,
};

/// A service's default groups cannot be deleted.
fn group(aws: &Session<'_>, kind: &str, name: &str) -> Option<Found> {
    let is_default = name.split(['.', ':']).next() == Some("default");
    (!is_default).then(|| named(by_name(aws, kind, name), name))
}

async fn with_database_tags(aws: &Session<'_>, group: Found) -> Result<Found> {
    let request = aws
        .rds()
        .list_tags_for_resource()
        .resource_name(group.resource.key.id());
    let reply = call!(aws, "rds:ListTagsForResource", request)?;
    Ok(group.tagged(tags!(reply.tag_list())))
}

pub(crate) struct DatabaseSubnets;

#[async_trait]
impl Service for DatabaseSubnets {
    const DELETE: &str = "rds:DeleteDBSubnetGroup";

    fn spec(&self) -> Spec {
        spec(DB_SUBNETS)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .rds()
            .describe_db_subnet_groups()
            .set_db_subnet_group_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "rds:DescribeDBSubnetGroups",
            request,
            db_subnet_groups,
            set_marker,
            marker
        )?;
        let groups = all.iter().filter_map(|it| {
            let subnets = it.subnets().iter().filter_map(|it| it.subnet_identifier());
            Some(
                group(aws, DB_SUBNETS, it.db_subnet_group_name()?)?
                    .relies_on(refs::to_network(aws, subnets)),
            )
        });
        Ok(groups.collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_database_tags(aws, group).await.map(Some)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.rds()
                .delete_db_subnet_group()
                .db_subnet_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

pub(crate) struct DatabaseParameters;

#[async_trait]
impl Service for DatabaseParameters {
    const DELETE: &str = "rds:DeleteDBParameterGroup";

    fn spec(&self) -> Spec {
        spec(DB_PARAMETERS)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .rds()
            .describe_db_parameter_groups()
            .set_db_parameter_group_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "rds:DescribeDBParameterGroups",
            request,
            db_parameter_groups,
            set_marker,
            marker
        )?;
        Ok(all
            .iter()
            .filter_map(|it| group(aws, DB_PARAMETERS, it.db_parameter_group_name()?))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_database_tags(aws, group).await.map(Some)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.rds()
                .delete_db_parameter_group()
                .db_parameter_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

pub(crate) struct ClusterParameters;

#[async_trait]
impl Service for ClusterParameters {
    const DELETE: &str = "rds:DeleteDBClusterParameterGroup";

    fn spec(&self) -> Spec {
        spec(DB_CLUSTER_PARAMETERS)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .rds()
            .describe_db_cluster_parameter_groups()
            .set_db_cluster_parameter_group_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "rds:DescribeDBClusterParameterGroups",
            request,
            db_cluster_parameter_groups,
            set_marker,
            marker
        )?;
        Ok(all
            .iter()
            .filter_map(|it| {
                group(
                    aws,
                    DB_CLUSTER_PARAMETERS,
                    it.db_cluster_parameter_group_name()?,
                )
            })
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_database_tags(aws, group).await.map(Some)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.rds()
                .delete_db_cluster_parameter_group()
                .db_cluster_parameter_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

pub(crate) struct DatabaseOptions;

#[async_trait]
impl Service for DatabaseOptions {
    const DELETE: &str = "rds:DeleteOptionGroup";

    fn spec(&self) -> Spec {
        spec(DB_OPTIONS)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .rds()
            .describe_option_groups()
            .set_option_group_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "rds:DescribeOptionGroups",
            request,
            option_groups_list,
            set_marker,
            marker
        )?;
        Ok(all
            .iter()
            .filter_map(|it| group(aws, DB_OPTIONS, it.option_group_name()?))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_database_tags(aws, group).await.map(Some)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.rds()
                .delete_option_group()
                .option_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

pub(crate) struct CacheSubnets;

#[async_trait]
impl Service for CacheSubnets {
    const DELETE: &str = "elasticache:DeleteCacheSubnetGroup";

    fn spec(&self) -> Spec {
        spec(CACHE_SUBNETS)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .elasticache()
            .describe_cache_subnet_groups()
            .set_cache_subnet_group_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "elasticache:DescribeCacheSubnetGroups",
            request,
            cache_subnet_groups,
            set_marker,
            marker
        )?;
        let groups = all.iter().filter_map(|it| {
            let subnets = it.subnets().iter().filter_map(|it| it.subnet_identifier());
            Some(
                group(aws, CACHE_SUBNETS, it.cache_subnet_group_name()?)?
                    .relies_on(refs::to_network(aws, subnets)),
            )
        });
        Ok(groups.collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_cache_tags(aws, group).await.map(Some)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.elasticache()
                .delete_cache_subnet_group()
                .cache_subnet_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

pub(crate) struct CacheParameters;

#[async_trait]
impl Service for CacheParameters {
    const DELETE: &str = "elasticache:DeleteCacheParameterGroup";

    fn spec(&self) -> Spec {
        spec(CACHE_PARAMETERS)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .elasticache()
            .describe_cache_parameter_groups()
            .set_cache_parameter_group_name(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "elasticache:DescribeCacheParameterGroups",
            request,
            cache_parameter_groups,
            set_marker,
            marker
        )?;
        Ok(all
            .iter()
            .filter_map(|it| group(aws, CACHE_PARAMETERS, it.cache_parameter_group_name()?))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, group: Found) -> Result<Option<Found>> {
        with_cache_tags(aws, group).await.map(Some)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.elasticache()
                .delete_cache_parameter_group()
                .cache_parameter_group_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}
