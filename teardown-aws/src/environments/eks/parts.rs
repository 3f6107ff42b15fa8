//! Node groups, Fargate profiles and add-ons. Each is named `CLUSTER/NAME`.

use async_trait::async_trait;
use aws_sdk_eks::types::{AddonStatus, FargateProfileStatus, NodegroupStatus};
use futures::FutureExt;
use teardown_core::{Error, ErrorKind, Item, Result, Step, kit::Operation};

use super::cluster;
use crate::{
    environments::{
        DELETE_MANAGED,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec_with_role},
    },
    errors::Tolerate,
    kinds::{AUTO_SCALING_GROUP, Found, Spec, ec2, gather},
    session::Session,
};

async fn in_each_cluster<L, R>(
    aws: &Session<'_>,
    only: Option<&str>,
    list: impl Fn(String) -> L,
    read: impl Fn(String, String) -> R,
) -> Result<Vec<Found>>
where
    L: Future<Output = Result<Vec<String>>>,
    R: Future<Output = Result<Option<Found>>> + Send,
{
    let mut reads = Vec::new();
    for cluster in cluster::names(aws, only).await? {
        let names = match only.and_then(|arn| name_in(arn).split('/').nth(1)) {
            Some(name) => vec![name.to_owned()],
            None => list(cluster.clone()).await.if_found()?.unwrap_or_default(),
        };
        let read = |name| {
            read(cluster.clone(), name)
                .map(|it| Ok(it.if_found()?.flatten()))
                .boxed()
        };
        reads.extend(names.into_iter().map(read));
    }
    gather(reads).await
}

fn part(aws: &Session<'_>, kind: &str, arn: &str, cluster: &str, name: &str) -> Found {
    let key = by_name(aws, EKS_CLUSTER, cluster);
    named(aws.key(kind, arn), &format!("{cluster}/{name}")).with(|it| {
        it.also_called(name)
            .uses(key.clone())
            .managed_by(key.clone(), DELETE_MANAGED)
            .derived_from([key], "it is part of our EKS cluster")
    })
}

fn split(item: &Item) -> (&str, &str) {
    name_of(item).split_once('/').unwrap_or_default()
}

pub(crate) struct NodeGroups;

#[async_trait]
impl Service for NodeGroups {
    const DELETE: &str = "eks:DeleteNodegroup";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(NODE_GROUP).takes(120)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let list = |cluster: String| async {
            pages!(
                aws,
                "eks:ListNodegroups",
                aws.eks().list_nodegroups().cluster_name(cluster),
                nodegroups
            )
        };
        let read = |cluster: String, name: String| async move {
            let request = aws
                .eks()
                .describe_nodegroup()
                .cluster_name(&cluster)
                .nodegroup_name(&name);
            let described = call!(aws, "eks:DescribeNodegroup", request)?.nodegroup;
            Ok(described.and_then(|it| {
                let scaling = it
                    .resources()
                    .into_iter()
                    .flat_map(|it| it.auto_scaling_groups())
                    .filter_map(|it| it.name());
                let template = it.launch_template().and_then(|it| it.id());
                Some(
                    part(aws, NODE_GROUP, it.nodegroup_arn()?, &cluster, &name)
                        .tagged(it.tags().into_iter().flatten().collect())
                        .uses(refs::to_network(aws, it.subnets()))
                        .uses(refs::to_arns(aws, it.node_role()))
                        .uses(ec2::keys(aws, ec2::LAUNCH_TEMPLATE, template))
                        .with_parts(ec2::keys(aws, AUTO_SCALING_GROUP, scaling))
                        .created(it.created_at())
                        .draining(it.status() == Some(&NodegroupStatus::Deleting)),
                )
            }))
        };
        in_each_cluster(aws, only, list, read).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let (cluster, name) = split(item);
        call!(
            aws,
            Self::DELETE,
            aws.eks()
                .delete_nodegroup()
                .cluster_name(cluster)
                .nodegroup_name(name)
        )?;
        Ok(Step::Accepted(Some(name.into())))
    }

    async fn operation(&self, aws: &Session<'_>, item: &Item) -> Result<Operation> {
        let (cluster, name) = split(item);
        let request = aws
            .eks()
            .describe_nodegroup()
            .cluster_name(cluster)
            .nodegroup_name(name);
        let Some(it) = call!(aws, "eks:DescribeNodegroup", request)?.nodegroup else {
            return Ok(Operation::Unknown);
        };
        if it.status() == Some(&NodegroupStatus::Deleting) {
            return Ok(Operation::Running);
        }
        let issues = it.health().into_iter().flat_map(|it| it.issues());
        let issues = issues.map(|it| {
            format!(
                ": {} ({})",
                it.message().unwrap_or_default(),
                it.resource_ids().join(", ")
            )
        });
        // The usual cause is an interface that the CNI has leaked, and that this run goes on to delete.
        let cause = format!("its deletion has failed{}", String::from_iter(issues));
        Ok(Operation::Failed(Error::new(ErrorKind::InUse, cause)))
    }
}

pub(crate) struct FargateProfiles;

#[async_trait]
impl Service for FargateProfiles {
    const DELETE: &str = "eks:DeleteFargateProfile";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(FARGATE_PROFILE).takes(60)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let list = |cluster: String| async {
            pages!(
                aws,
                "eks:ListFargateProfiles",
                aws.eks().list_fargate_profiles().cluster_name(cluster),
                fargate_profile_names
            )
        };
        let read = |cluster: String, name: String| async move {
            let request = aws
                .eks()
                .describe_fargate_profile()
                .cluster_name(&cluster)
                .fargate_profile_name(&name);
            let described = call!(aws, "eks:DescribeFargateProfile", request)?.fargate_profile;
            Ok(described.and_then(|it| {
                Some(
                    part(
                        aws,
                        FARGATE_PROFILE,
                        it.fargate_profile_arn()?,
                        &cluster,
                        &name,
                    )
                    .tagged(it.tags().into_iter().flatten().collect())
                    .uses(refs::to_network(aws, it.subnets()))
                    .uses(refs::to_arns(aws, it.pod_execution_role_arn()))
                    .created(it.created_at())
                    .draining(it.status() == Some(&FargateProfileStatus::Deleting)),
                )
            }))
        };
        in_each_cluster(aws, only, list, read).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let (cluster, name) = split(item);
        call!(
            aws,
            Self::DELETE,
            aws.eks()
                .delete_fargate_profile()
                .cluster_name(cluster)
                .fargate_profile_name(name)
        )?;
        Ok(Step::Accepted(None))
    }
}

pub(crate) struct Addons;

#[async_trait]
impl Service for Addons {
    const DELETE: &str = "eks:DeleteAddon";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(ADDON).takes(10)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let list = |cluster: String| async {
            pages!(
                aws,
                "eks:ListAddons",
                aws.eks().list_addons().cluster_name(cluster),
                addons
            )
        };
        let read = |cluster: String, name: String| async move {
            let request = aws
                .eks()
                .describe_addon()
                .cluster_name(&cluster)
                .addon_name(&name);
            let described = call!(aws, "eks:DescribeAddon", request)?.addon;
            Ok(described.and_then(|it| {
                Some(
                    part(aws, ADDON, it.addon_arn()?, &cluster, &name)
                        .tagged(it.tags().into_iter().flatten().collect())
                        .uses(refs::to_arns(aws, it.service_account_role_arn()))
                        .created(it.created_at())
                        .draining(it.status() == Some(&AddonStatus::Deleting)),
                )
            }))
        };
        in_each_cluster(aws, only, list, read).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let (cluster, name) = split(item);
        call!(
            aws,
            Self::DELETE,
            aws.eks()
                .delete_addon()
                .cluster_name(cluster)
                .addon_name(name)
        )?;
        Ok(Step::Accepted(None))
    }
}
