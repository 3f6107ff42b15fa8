//! EBS volumes. Their instance says which of them end with it.

use async_trait::async_trait;
use aws_sdk_ec2::types::VolumeState;
use teardown_core::{Item, Result, Snapshot, Step};

use super::{INSTANCE, VOLUME, describe, filters, found, keys};
use crate::{
    copies,
    kinds::{Found, Handler, Query, Spec},
    session::Session,
};

pub(crate) struct Volumes;

#[async_trait]
impl Handler for Volumes {
    fn spec(&self) -> Spec {
        Spec::new(VOLUME)
            .storage()
            .with_snapshots()
            .endangered_by(Some(&[INSTANCE, crate::kinds::AUTO_SCALING_GROUP]))
            .takes(3)
            .vetoes(&[INSTANCE, crate::kinds::AUTO_SCALING_GROUP])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let all = describe!(
            aws,
            "ec2:DescribeVolumes",
            describe_volumes,
            filters(aws, query, "volume-id"),
            500,
            volumes,
            include_managed_resources
        )?;
        let volumes = all
            .iter()
            .filter(|it| it.state() != Some(&VolumeState::Deleted))
            .filter_map(|it| {
                let instances = it
                    .attachments()
                    .iter()
                    .filter_map(|attachment| attachment.instance_id());
                let volume = found(aws, VOLUME, it.volume_id(), it.tags())?
                    .used_by(keys(aws, INSTANCE, instances));
                Some(
                    volume
                        .size(it.size().map(|gib| i64::from(gib) << 30))
                        .data("key", it.kms_key_id())
                        .created(it.create_time())
                        .draining(it.state() == Some(&VolumeState::Deleting)),
                )
            });
        Ok(volumes.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || aws.ec2().delete_volume().volume_id(item.key.id()).send();
        aws.send("ec2:DeleteVolume", request)
            .await
            .map(|_| Step::Accepted(None))
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        copies::snapshot(aws, &item.key).await
    }
}
