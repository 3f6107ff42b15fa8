//! RDS instances and clusters, which include DocumentDB's and Neptune's.

use async_trait::async_trait;
use aws_sdk_rds::types::{DbCluster, DbInstance};
use teardown_core::{Error, ErrorKind, Item, Result, Snapshot, Step};

use crate::{
    arn::Arn,
    environments::{
        DELETE_MANAGED,
        interfaces::Maker,
        kinds::database_snapshot,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, outside_the_target, pages, spec_with_role},
    },
    errors::protected,
    kinds::{Found, Spec, tags},
    session::Session,
};

pub(crate) struct Instances;

#[async_trait]
impl Service for Instances {
    const DELETE: &str = "rds:DeleteDBInstance";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(DB_INSTANCE)
            .store()
            .with_snapshots()
            .takes(120)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws
            .rds()
            .describe_db_instances()
            .set_db_instance_identifier(only.map(|it| name_in(it).into()));
        let all = pages!(
            aws,
            "rds:DescribeDBInstances",
            request,
            db_instances,
            set_marker,
            marker
        )?;
        Ok(all.iter().filter_map(|it| instance(aws, it)).collect())
    }

    /// The delete of a cluster's member sets no option for a final snapshot, since the data is the cluster's.
    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let cluster = item.data["cluster"].as_str();
        if let Some(cluster) = cluster.filter(|_| item.data["stopped"] == true) {
            start_if_stopped(aws, cluster).await?;
        }
        let request = aws
            .rds()
            .delete_db_instance()
            .db_instance_identifier(name_of(item));
        call!(
            aws,
            Self::DELETE,
            request.set_skip_final_snapshot(cluster.is_none().then_some(true))
        )?;
        Ok(Step::Accepted(None))
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        database_snapshot::of_instance(aws, item).await
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws
            .rds()
            .modify_db_instance()
            .db_instance_identifier(name_of(item));
        call!(
            aws,
            "rds:ModifyDBInstance",
            request.deletion_protection(false)
        )
        .map(drop)
    }
}

fn instance(aws: &Session<'_>, it: &DbInstance) -> Option<Found> {
    let name = it.db_instance_identifier()?;
    let subnet_group = it.db_subnet_group();
    let subnets = subnet_group
        .into_iter()
        .flat_map(|it| it.subnets())
        .filter_map(|it| it.subnet_identifier());
    let groups = it
        .vpc_security_groups()
        .iter()
        .filter_map(|it| it.vpc_security_group_id());
    let parameters = it
        .db_parameter_groups()
        .iter()
        .filter_map(|it| it.db_parameter_group_name());
    let options = it
        .option_group_memberships()
        .iter()
        .filter_map(|it| it.option_group_name());
    let roles = it
        .associated_roles()
        .iter()
        .filter_map(|it| it.role_arn())
        .chain(it.monitoring_role_arn());
    let replicas = it
        .read_replica_db_instance_identifiers()
        .iter()
        .chain(it.read_replica_db_cluster_identifiers());
    let far_replica = outside_the_target(aws, regions_of(replicas));
    let instance = named(by_name(aws, DB_INSTANCE, name), name)
        .tagged(tags!(it.tag_list()))
        .uses(refs::to_network(aws, subnets.chain(groups)))
        .uses(refs::to(
            aws,
            DB_SUBNETS,
            subnet_group.and_then(|it| it.db_subnet_group_name()),
        ))
        .uses(refs::to(aws, DB_PARAMETERS, parameters))
        .uses(refs::to(aws, DB_OPTIONS, options))
        .uses(refs::to(
            aws,
            KEY,
            it.kms_key_id()
                .into_iter()
                .chain(it.performance_insights_kms_key_id()),
        ))
        .uses(refs::to_arns(aws, roles))
        // A replica that outlived its source would be promoted, and run on.
        .uses(refs::to(
            aws,
            DB_INSTANCE,
            it.read_replica_source_db_instance_identifier(),
        ))
        .makes_interfaces(Maker::InItsNetwork("RDS"))
        .incarnation(it.dbi_resource_id())
        .created(it.instance_create_time())
        .draining(it.db_instance_status() == Some("deleting"));
    let Some(cluster) = it.db_cluster_identifier().filter(|it| !it.is_empty()) else {
        let is_protected = it.deletion_protection() == Some(true);
        let size = it.allocated_storage().map(|gib| i64::from(gib) << 30);
        return Some(
            instance
                .size(size)
                .obstacle(is_protected.then(|| protected("deletion protection")))
                .barred_by(far_replica),
        );
    };
    // A cluster's protection does not stop the delete of a member, so the member has to stay with it.
    let key = by_name(aws, DB_CLUSTER, cluster);
    let member = instance
        .data("cluster", cluster)
        .data("stopped", it.db_instance_status() == Some("stopped"));
    Some(member.with(|it| {
        it.uses(key.clone())
            .managed_by(key.clone(), DELETE_MANAGED)
            .derived_from([key], "it is a member of our cluster")
            .without_data()
    }))
}

/// A replica in another region is named by its ARN.
fn regions_of<'r>(replicas: impl IntoIterator<Item = &'r String>) -> impl Iterator<Item = &'r str> {
    replicas
        .into_iter()
        .filter_map(|it| Arn::parse(it))
        .map(|it| it.region)
}

pub(crate) struct Clusters;

#[async_trait]
impl Service for Clusters {
    const DELETE: &str = "rds:DeleteDBCluster";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(DB_CLUSTER)
            .store()
            .with_snapshots()
            .takes(60)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let all = clusters(aws, only.map(name_in)).await?;
        Ok(all.iter().filter_map(|it| cluster(aws, it)).collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        if item.data["stopped"] == true {
            start_if_stopped(aws, name_of(item)).await?;
        }
        let request = aws
            .rds()
            .delete_db_cluster()
            .db_cluster_identifier(name_of(item));
        call!(aws, Self::DELETE, request.skip_final_snapshot(true))?;
        Ok(Step::Accepted(None))
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        if item.data["stopped"] == true {
            start_if_stopped(aws, name_of(item)).await?;
        }
        database_snapshot::of_cluster(aws, item).await
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws
            .rds()
            .modify_db_cluster()
            .db_cluster_identifier(name_of(item));
        call!(
            aws,
            "rds:ModifyDBCluster",
            request.deletion_protection(false)
        )
        .map(drop)
    }
}

async fn clusters(aws: &Session<'_>, name: Option<&str>) -> Result<Vec<DbCluster>> {
    let request = aws
        .rds()
        .describe_db_clusters()
        .set_db_cluster_identifier(name.map(Into::into));
    pages!(
        aws,
        "rds:DescribeDBClusters",
        request,
        db_clusters,
        set_marker,
        marker
    )
}

fn cluster(aws: &Session<'_>, it: &DbCluster) -> Option<Found> {
    let name = it.db_cluster_identifier()?;
    let groups = it
        .vpc_security_groups()
        .iter()
        .filter_map(|it| it.vpc_security_group_id());
    let members = it
        .db_cluster_members()
        .iter()
        .filter_map(|it| it.db_instance_identifier());
    let roles = it.associated_roles().iter().filter_map(|it| it.role_arn());
    let is_protected = it.deletion_protection() == Some(true);
    let global = it
        .global_cluster_identifier()
        .filter(|it| !it.is_empty())
        .map(|global| {
            Error::new(
                ErrorKind::Protected,
                format!("it is part of the global database {global}"),
            )
            .with_hint("Remove it from the global database, then run again.")
        });
    // RDS refuses to delete the last member of a cluster that replicates another.
    let source = it
        .replication_source_identifier()
        .filter(|it| it.contains(":cluster:"));
    let replicates = source
        .filter(|_| !it.db_cluster_members().is_empty())
        .map(|source| {
            Error::new(ErrorKind::Protected, format!("it is a replica of {source}"))
                .with_hint("Promote it, then run again.")
        });
    let far_replica = outside_the_target(aws, regions_of(it.read_replica_identifiers()));
    Some(
        named(by_name(aws, DB_CLUSTER, name), name)
            .tagged(tags!(it.tag_list()))
            .uses(refs::to_network(aws, groups))
            .uses(refs::to(aws, DB_SUBNETS, it.db_subnet_group()))
            .uses(refs::to(
                aws,
                DB_CLUSTER_PARAMETERS,
                it.db_cluster_parameter_group(),
            ))
            .uses(refs::to(aws, KEY, it.kms_key_id()))
            .uses(refs::to_arns(
                aws,
                roles.chain(it.replication_source_identifier()),
            ))
            .with_parts(refs::to(aws, DB_INSTANCE, members))
            .data("stopped", it.status() == Some("stopped"))
            .incarnation(it.db_cluster_resource_id())
            .created(it.cluster_create_time())
            .obstacle(is_protected.then(|| protected("deletion protection")))
            .barred_by(global.or(replicates).or(far_replica))
            .draining(it.status() == Some("deleting")),
    )
}

/// Neither a stopped cluster nor its members can be deleted. Fails until it runs.
async fn start_if_stopped(aws: &Session<'_>, name: &str) -> Result<()> {
    let listed = clusters(aws, Some(name)).await?;
    match listed.first().and_then(|it| it.status()) {
        Some("stopped") => {
            call!(
                aws,
                "rds:StartDBCluster",
                aws.rds().start_db_cluster().db_cluster_identifier(name)
            )?;
        }
        Some("starting") => {}
        _ => return Ok(()),
    }
    Err(Error::new(
        ErrorKind::Transient,
        "its cluster was stopped, and has to start first",
    ))
}
