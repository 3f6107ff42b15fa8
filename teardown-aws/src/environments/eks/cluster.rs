//! The clusters themselves.

use async_trait::async_trait;
use aws_sdk_eks::types::ClusterStatus;
use teardown_core::{Item, Result, Step};

use crate::{
    environments::{
        interfaces::Maker,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec_with_role},
        targets::target,
    },
    errors::protected,
    kinds::{Found, Spec, ec2, iam},
    session::Session,
};

pub(crate) struct Clusters;

/// The one cluster that an ARN names or lies in, or else all.
pub(super) async fn names(aws: &Session<'_>, only: Option<&str>) -> Result<Vec<String>> {
    match only {
        Some(arn) => Ok(Vec::from_iter(
            name_in(arn).split('/').next().map(Into::into),
        )),
        None => pages!(aws, "eks:ListClusters", aws.eks().list_clusters(), clusters),
    }
}

#[async_trait]
impl Service for Clusters {
    const DELETE: &str = "eks:DeleteCluster";
    // Any of them may manage something of ours, so all are read.
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec_with_role(EKS_CLUSTER).takes(120)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let names = names(aws, only).await?;
        Ok(names
            .iter()
            .map(|name| named(by_name(aws, EKS_CLUSTER, name), name))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, cluster: Found) -> Result<Option<Found>> {
        let name = name_of(&cluster.resource).to_owned();
        let Some(it) = call!(
            aws,
            "eks:DescribeCluster",
            aws.eks().describe_cluster().name(&name)
        )?
        .cluster
        else {
            return Ok(None);
        };
        let config = it.resources_vpc_config();
        let network = config
            .into_iter()
            .flat_map(|it| it.subnet_ids().iter().chain(it.security_group_ids()));
        let own_group = config.and_then(|it| it.cluster_security_group_id());
        let roles = [
            it.role_arn(),
            it.compute_config().and_then(|it| it.node_role_arn()),
        ];
        let keys = it
            .encryption_config()
            .iter()
            .filter_map(|it| it.provider()?.key_arn());
        let issuer = it
            .identity()
            .and_then(|it| it.oidc()?.issuer()?.split_once("://"));
        let provider = issuer.map(|(_, address)| {
            let (partition, account) = (&aws.caller.partition, &aws.caller.account);
            iam::key(
                iam::OIDC_PROVIDER,
                &format!("arn:{partition}:iam::{account}:oidc-provider/{address}"),
            )
        });
        let is_protected = it.deletion_protection() == Some(true);
        Ok(Some(
            cluster
                .tagged(it.tags().into_iter().flatten().collect())
                .with(|it| it.named_as(target(EKS_CLUSTER, &name)))
                .uses(refs::to_network(aws, network))
                .uses(refs::to_arns(aws, roles.into_iter().flatten().chain(keys)))
                .with_parts(ec2::keys(aws, ec2::SECURITY_GROUP, own_group))
                .with_parts(provider)
                .with_parts([by_name(aws, LOG_GROUP, &format!("/aws/eks/{name}/cluster"))])
                .makes_interfaces(Maker::Named("EKS", &name))
                .created(it.created_at())
                .obstacle(is_protected.then(|| protected("deletion protection")))
                .draining(it.status() == Some(&ClusterStatus::Deleting)),
        ))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.eks().delete_cluster().name(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = aws.eks().update_cluster_config().name(name_of(item));
        call!(
            aws,
            "eks:UpdateClusterConfig",
            request.deletion_protection(false)
        )
        .map(drop)
    }
}
