//! File systems.

use async_trait::async_trait;
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use super::{ACCESS_POINT, FILE_SYSTEM, MOUNT_TARGET, unless_deleted};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Need, Query, Spec, tags},
    session::Session,
};

pub(crate) struct FileSystems;

#[async_trait]
impl Handler for FileSystems {
    fn spec(&self) -> Spec {
        Spec::new(FILE_SYSTEM)
            .need(Need::UnlessCluster)
            .storage()
            .arn_type("elasticfilesystem:file-system")
            .takes(5)
            .vetoes(&[ACCESS_POINT, MOUNT_TARGET])
    }

    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let page = |marker| {
            aws.efs()
                .describe_file_systems()
                .max_items(100)
                .set_marker(marker)
                .send()
        };
        let action = "elasticfilesystem:DescribeFileSystems";
        let all = aws
            .pages(action, page, |page| (page.file_systems, page.next_marker))
            .await?;
        let systems = all.iter().filter_map(|it| {
            let system = Found::new(aws.key(FILE_SYSTEM, it.file_system_id()), tags!(it.tags()));
            unless_deleted(
                system
                    .data("arn", it.file_system_arn())
                    .data("key", it.kms_key_id())
                    .size(it.size_in_bytes().map(|it| it.value()))
                    .created(Some(it.creation_time())),
                Some(it.life_cycle_state()),
            )
        });
        Ok(systems.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let id = item.key.id();
        let request = || aws.efs().delete_file_system().file_system_id(id).send();
        match aws
            .send("elasticfilesystem:DeleteFileSystem", request)
            .await
        {
            Err(refusal) if matches!(refusal.kind(), ErrorKind::InUse | ErrorKind::Invalid) => {
                end_replication(aws, id, refusal).await
            }
            other => other.map(|_| Step::Accepted(None)),
        }
    }
}

/// Replication is rare, so it is looked for only after a refusal. Ending it leaves the other file system.
async fn end_replication(aws: &Session<'_>, id: &str, refusal: Error) -> Result<Step> {
    let request = || {
        aws.efs()
            .describe_replication_configurations()
            .file_system_id(id)
            .send()
    };
    let reply = aws
        .send(
            "elasticfilesystem:DescribeReplicationConfigurations",
            request,
        )
        .await;
    let replications = reply
        .if_found()
        .unless(ErrorKind::Denied)?
        .flatten()
        .and_then(|it| it.replications);
    // Only a replication that starts at our file system is ours to end.
    if replications
        .iter()
        .flatten()
        .any(|it| it.source_file_system_id() == id)
    {
        let request = || {
            aws.efs()
                .delete_replication_configuration()
                .source_file_system_id(id)
                .send()
        };
        aws.send("elasticfilesystem:DeleteReplicationConfiguration", request)
            .await
            .if_found()?;
        return Err(refusal.with_kind(ErrorKind::InUse));
    }
    Err(refusal)
}
