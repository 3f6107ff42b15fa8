//! Mount targets, which have no tags and belong to their file system.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{Item, Result, Step};

use super::{FILE_SYSTEM, MOUNT_TARGET, unless_deleted};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Need, Query, Spec, ec2, gather},
    session::Session,
};

pub(crate) struct MountTargets;

#[async_trait]
impl Handler for MountTargets {
    fn spec(&self) -> Spec {
        Spec::new(MOUNT_TARGET)
            .need(Need::UnlessCluster)
            .untagged()
            .one_by_one()
            .takes(20)
            .vetoes(&[FILE_SYSTEM, ec2::SUBNET, ec2::SECURITY_GROUP])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let describe = || aws.efs().describe_mount_targets();
        let requests: Vec<_> = match query {
            Query::Ids(ids) => ids
                .iter()
                .map(|id| describe().mount_target_id(id))
                .collect(),
            Query::Filter(_, systems) => systems
                .iter()
                .map(|id| describe().file_system_id(id))
                .collect(),
            Query::Ours(_) | Query::All => Vec::new(),
        };
        let calls = requests.into_iter().map(|request| {
            async move {
                let page = |marker| request.clone().set_marker(marker).send();
                let action = "elasticfilesystem:DescribeMountTargets";
                let all = aws
                    .pages(action, page, |page| (page.mount_targets, page.next_marker))
                    .await;
                Ok(all.if_found()?.unwrap_or_default())
            }
            .boxed()
        });
        let targets = gather(calls.collect()).await?.into_iter().filter_map(|it| {
            let system = aws.key(FILE_SYSTEM, it.file_system_id());
            let target = Found::new(
                aws.key(MOUNT_TARGET, it.mount_target_id()),
                Default::default(),
            )
            .holds_vpc(it.vpc_id())
            .uses([system.clone(), aws.key(ec2::SUBNET, it.subnet_id())])
            .with(|it| {
                it.needed_by(system.clone())
                    .derived_from([system], "mounts our file system")
            });
            unless_deleted(target, Some(it.life_cycle_state()))
        });
        Ok(targets.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.efs()
                .delete_mount_target()
                .mount_target_id(item.key.id())
                .send()
        };
        aws.send("elasticfilesystem:DeleteMountTarget", request)
            .await
            .map(|_| Step::Accepted(None))
    }
}
