//! ECS clusters, their services, and the tasks that no service runs. An `INACTIVE` one is gone.

use async_trait::async_trait;
use aws_sdk_ecs::types::{ClusterField, Failure, ServiceField, TaskField};
use teardown_core::{Error, ErrorKind, Item, Resource, Result, Step};

use crate::{
    arn::last_segment,
    environments::{
        interfaces::Maker,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec, spec_with_role},
    },
    errors::Tolerate,
    kinds::{Found, Spec, ec2, tags},
    session::Session,
};

/// ECS reports what it could not describe inside a successful reply.
fn check(action: &str, failures: &[Failure]) -> Result<()> {
    match failures.iter().find(|it| it.reason() != Some("MISSING")) {
        Some(it) => {
            let cause = format!(
                "{}: {}",
                it.arn().unwrap_or_default(),
                it.reason().unwrap_or("no reason is given")
            );
            Err(Error::new(ErrorKind::Transient, cause).with_operation(action))
        }
        None => Ok(()),
    }
}

async fn cluster_arns(aws: &Session<'_>) -> Result<Vec<String>> {
    pages!(
        aws,
        "ecs:ListClusters",
        aws.ecs().list_clusters(),
        cluster_arns
    )
}

/// The clusters in which to look for a service or task. An ARN in the older form does not name its own.
async fn clusters_for(aws: &Session<'_>, only: Option<&str>) -> Result<Vec<String>> {
    match only.and_then(|arn| name_in(arn).split_once('/')) {
        Some((cluster, _)) => Ok(vec![cluster.into()]),
        None => cluster_arns(aws).await,
    }
}

pub(crate) struct Clusters;

#[async_trait]
impl Service for Clusters {
    const DELETE: &str = "ecs:DeleteCluster";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec(ECS_CLUSTER).takes(2)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        const DESCRIBE: &str = "ecs:DescribeClusters";
        let arns = match only {
            Some(arn) => vec![arn.to_owned()],
            None => cluster_arns(aws).await?,
        };
        let mut found = Vec::new();
        for arns in arns.chunks(100) {
            let request = aws
                .ecs()
                .describe_clusters()
                .set_clusters(Some(arns.into()))
                .include(ClusterField::Tags);
            let reply = call!(aws, DESCRIBE, request)?;
            check(DESCRIBE, reply.failures())?;
            let live = reply
                .clusters()
                .iter()
                .filter(|it| it.status() != Some("INACTIVE"));
            found.extend(live.filter_map(|it| {
                let name = it.cluster_name()?;
                let cluster = named(by_name(aws, ECS_CLUSTER, name), name).tagged(tags!(it.tags()));
                let cluster = cluster.data(
                    "has_instances",
                    it.registered_container_instances_count() > 0,
                );
                Some(cluster.draining(it.status() == Some("DEPROVISIONING")))
            }));
        }
        Ok(found)
    }

    async fn complete(&self, aws: &Session<'_>, cluster: Found) -> Result<Option<Found>> {
        if cluster.resource.data["has_instances"] != true || !aws.may_be_ours(&cluster.resource) {
            return Ok(Some(cluster));
        }
        let mut machines = Vec::new();
        for arns in container_instances(aws, &cluster.resource)
            .await?
            .chunks(100)
        {
            let request = aws
                .ecs()
                .describe_container_instances()
                .cluster(name_of(&cluster.resource));
            let reply = call!(
                aws,
                "ecs:DescribeContainerInstances",
                request.set_container_instances(Some(arns.into()))
            )?;
            machines.extend(
                reply
                    .container_instances
                    .into_iter()
                    .flatten()
                    .filter_map(|it| it.ec2_instance_id),
            );
        }
        Ok(Some(cluster.used_by(ec2::keys(
            aws,
            ec2::INSTANCE,
            machines,
        ))))
    }

    /// An instance that was stopped before it ended stays registered.
    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        if item.data["has_instances"] == true {
            for arn in container_instances(aws, item).await? {
                let request = aws
                    .ecs()
                    .deregister_container_instance()
                    .cluster(name_of(item))
                    .container_instance(arn);
                call!(aws, "ecs:DeregisterContainerInstance", request).if_found()?;
            }
        }
        call!(
            aws,
            Self::DELETE,
            aws.ecs().delete_cluster().cluster(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }
}

async fn container_instances(aws: &Session<'_>, cluster: &Resource) -> Result<Vec<String>> {
    let request = aws
        .ecs()
        .list_container_instances()
        .cluster(name_of(cluster));
    pages!(
        aws,
        "ecs:ListContainerInstances",
        request,
        container_instance_arns
    )
}

pub(crate) struct Services;

#[async_trait]
impl Service for Services {
    const DELETE: &str = "ecs:DeleteService";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(ECS_SERVICE).takes(60)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for cluster in clusters_for(aws, only).await? {
            found.extend(
                services(aws, &cluster, only)
                    .await
                    .if_found()?
                    .unwrap_or_default(),
            );
        }
        Ok(found)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = aws
            .ecs()
            .delete_service()
            .set_cluster(item.data["cluster"].as_str().map(Into::into));
        call!(
            aws,
            Self::DELETE,
            request.service(name_of(item)).force(true)
        )?;
        Ok(Step::Accepted(None))
    }
}

async fn services(aws: &Session<'_>, cluster: &str, only: Option<&str>) -> Result<Vec<Found>> {
    const DESCRIBE: &str = "ecs:DescribeServices";
    let arns = match only {
        Some(arn) => vec![last_segment(arn).to_owned()],
        None => pages!(
            aws,
            "ecs:ListServices",
            aws.ecs().list_services().cluster(cluster).max_results(100),
            service_arns
        )?,
    };
    let mut found = Vec::new();
    for arns in arns.chunks(10) {
        let request = aws
            .ecs()
            .describe_services()
            .cluster(cluster)
            .set_services(Some(arns.into()));
        let reply = call!(aws, DESCRIBE, request.include(ServiceField::Tags))?;
        check(DESCRIBE, reply.failures())?;
        let live = reply
            .services()
            .iter()
            .filter(|it| it.status() != Some("INACTIVE"));
        found.extend(live.filter_map(|it| {
            let network = it
                .network_configuration()
                .and_then(|it| it.awsvpc_configuration());
            let network = network
                .into_iter()
                .flat_map(|it| it.subnets().iter().chain(it.security_groups()));
            let target_groups = it
                .load_balancers()
                .iter()
                .filter_map(|it| it.target_group_arn());
            let definition = refs::to(aws, TASK_DEFINITION, it.task_definition());
            Some(
                named(aws.key(ECS_SERVICE, it.service_arn()?), it.service_name()?)
                    .tagged(tags!(it.tags()))
                    .uses(refs::to(aws, ECS_CLUSTER, [cluster]))
                    .uses(definition.clone())
                    .leads_to(definition)
                    .uses(refs::to_network(aws, network))
                    .uses(refs::to_arns(aws, target_groups.chain(it.role_arn())))
                    .makes_interfaces(Maker::InItsNetwork("ECS"))
                    .data("cluster", name_in(cluster))
                    .created(it.created_at())
                    .draining(it.status() == Some("DRAINING")),
            )
        }));
    }
    Ok(found)
}

pub(crate) struct Tasks;

#[async_trait]
impl Service for Tasks {
    const DELETE: &str = "ecs:StopTask";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(TASK).takes(30)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for cluster in clusters_for(aws, only).await? {
            found.extend(
                tasks(aws, &cluster, only)
                    .await
                    .if_found()?
                    .unwrap_or_default(),
            );
        }
        Ok(found)
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = aws
            .ecs()
            .stop_task()
            .set_cluster(item.data["cluster"].as_str().map(Into::into));
        call!(aws, Self::DELETE, request.task(item.key.id()))?;
        Ok(Step::Accepted(None))
    }
}

async fn tasks(aws: &Session<'_>, cluster: &str, only: Option<&str>) -> Result<Vec<Found>> {
    const DESCRIBE: &str = "ecs:DescribeTasks";
    let arns = match only {
        Some(arn) => vec![arn.to_owned()],
        None => pages!(
            aws,
            "ecs:ListTasks",
            aws.ecs().list_tasks().cluster(cluster),
            task_arns
        )?,
    };
    let mut found = Vec::new();
    for arns in arns.chunks(100) {
        let request = aws
            .ecs()
            .describe_tasks()
            .cluster(cluster)
            .set_tasks(Some(arns.into()));
        let reply = call!(aws, DESCRIBE, request.include(TaskField::Tags))?;
        check(DESCRIBE, reply.failures())?;
        let alone = reply
            .tasks()
            .iter()
            .filter(|it| !it.group().is_some_and(|it| it.starts_with("service:")));
        let live = alone.filter(|it| !matches!(it.last_status(), Some("STOPPED" | "DELETED")));
        found.extend(live.filter_map(|it| {
            let details = it.attachments().iter().flat_map(|it| it.details());
            let interface = details
                .filter(|it| it.name() == Some("networkInterfaceId"))
                .find_map(|it| it.value());
            let definition = refs::to(aws, TASK_DEFINITION, it.task_definition_arn());
            let task = named(aws.key(TASK, it.task_arn()?), last_segment(it.task_arn()?))
                .tagged(tags!(it.tags()))
                .uses(definition.clone())
                .leads_to(definition)
                .makes_interfaces(Maker::Named("ECS", interface.unwrap_or_default()))
                .data("cluster", name_in(cluster))
                .created(it.created_at())
                .draining(it.desired_status() == Some("STOPPED"));
            Some(
                task.each(refs::to(aws, ECS_CLUSTER, [cluster]), |it, cluster| {
                    it.uses(cluster.clone())
                        .goes_with(cluster.clone())
                        .derived_from([cluster], "it runs on our cluster")
                }),
            )
        }));
    }
    Ok(found)
}
