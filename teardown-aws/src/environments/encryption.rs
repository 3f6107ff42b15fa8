//! Finds what a key of ours encrypts, where no listing shows it. Without its key, data that stays is lost.

use std::collections::BTreeSet;

use aws_sdk_sqs::types::QueueAttributeName;
use teardown_core::{Gap, Key, Resource, Result};

use super::{
    kinds::{cache_snapshot, table},
    names::{KEY, STACK},
    refs,
    service::call,
};
use crate::{
    discovery::Inventory,
    errors::{Tolerate, is_out_of_reach},
    kinds::{BUCKET, Found, QUEUE},
    session::Session,
};

pub(super) async fn bind(inventory: &mut Inventory<'_>) {
    let aws = inventory.aws.session(inventory.cx, "");
    let ours = inventory
        .of_kind(KEY)
        .filter(|it| aws.may_be_ours(&it.resource));
    let regions: BTreeSet<String> = ours.map(|it| it.resource.key.scope().into()).collect();
    for region in regions {
        let aws = inventory.aws.session(inventory.cx, &region);
        let here = inventory
            .found
            .values()
            .filter(|it| it.resource.key.scope() == region);
        let here: Vec<Resource> = here.map(|it| it.resource.clone()).collect();
        for resource in here {
            let keys = or_warn(inventory, &region, key_of(&aws, &resource).await);
            inventory.edit(&resource.key, |it| {
                it.each(keys, |it, key| it.needs(key.clone()).goes_before(key))
            });
        }
        let (backups, snapshots) =
            futures::join!(table::our_backups(&aws), cache_snapshot::ours(&aws));
        let copies: Vec<Found> = [backups, snapshots]
            .into_iter()
            .flat_map(|it| or_warn(inventory, &region, it))
            .collect();
        inventory.add_all(copies);
    }
}

fn or_warn<T>(inventory: &Inventory<'_>, region: &str, read: Result<Vec<T>>) -> Vec<T> {
    read.unwrap_or_else(|error| {
        match is_out_of_reach(&error) {
            true => inventory.sink.note(format!(
                "our KMS keys may encrypt more resources than are shown: {error}"
            )),
            false => inventory.sink.gap(
                Gap::new(KEY, error)
                    .within(region)
                    .holding_only([KEY, STACK]),
            ),
        }
        Vec::new()
    })
}

async fn key_of(aws: &Session<'_>, resource: &Resource) -> Result<Vec<Key>> {
    let reference = match resource.key.kind() {
        BUCKET => {
            let request = aws.s3().get_bucket_encryption().bucket(resource.key.id());
            let reply = match call!(aws, "s3:GetEncryptionConfiguration", request) {
                Err(error) if error.code().is_some_and(|it| it.ends_with("NotFoundError")) => None,
                reply => reply.if_found()?,
            };
            let rules = reply
                .and_then(|it| it.server_side_encryption_configuration)
                .map(|it| it.rules);
            rules.into_iter().flatten().find_map(|it| {
                it.apply_server_side_encryption_by_default?
                    .kms_master_key_id
            })
        }
        QUEUE => {
            let request = aws
                .sqs()
                .get_queue_attributes()
                .set_queue_url(resource.data["url"].as_str().map(Into::into));
            let request = request.attribute_names(QueueAttributeName::KmsMasterKeyId);
            let reply = call!(aws, "sqs:GetQueueAttributes", request).if_found()?;
            reply.and_then(|it| it.attributes?.remove(&QueueAttributeName::KmsMasterKeyId))
        }
        _ => resource.data["key"].as_str().map(Into::into),
    };
    Ok(refs::to(aws, KEY, reference))
}
