//! Machine images, of this account only.

use async_trait::async_trait;
use aws_sdk_ec2::types::ImageState;
use teardown_core::{Item, Result, Step};

use super::{IMAGE, SNAPSHOT, found, keys, own_filters};
use crate::{
    errors::protected,
    kinds::{Found, Handler, Query, Spec},
    marks::spare_backup,
    session::Session,
};

pub(crate) struct Images;

#[async_trait]
impl Handler for Images {
    fn spec(&self) -> Spec {
        Spec::new(IMAGE).vetoes(&[SNAPSHOT])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let filters = own_filters(aws, query, "image-id");
        let page = |token| {
            let request = aws
                .ec2()
                .describe_images()
                .owners("self")
                .include_deprecated(true)
                .include_disabled(true);
            request
                .set_filters(filters.clone())
                .max_results(1000)
                .set_next_token(token)
                .send()
        };
        let all = aws
            .pages("ec2:DescribeImages", page, |page| {
                (page.images, page.next_token)
            })
            .await?;
        let images = all
            .iter()
            .filter(|it| it.state() != Some(&ImageState::Deregistered))
            .filter_map(|it| {
                let snapshots = keys(
                    aws,
                    SNAPSHOT,
                    it.block_device_mappings()
                        .iter()
                        .filter_map(|it| it.ebs()?.snapshot_id()),
                );
                let guarded = it
                    .deregistration_protection()
                    .is_some_and(|protection| protection.starts_with("enabled"));
                let mut image = found(aws, IMAGE, it.image_id(), it.tags())?
                    .uses(snapshots.clone())
                    .with_parts(snapshots);
                image.resource.created = it.creation_date().and_then(|date| date.parse().ok());
                Some(
                    image
                        .obstacle(guarded.then(|| protected("deregistration protection")))
                        .with(spare_backup),
                )
            });
        Ok(images.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        aws.remove("ec2:DeregisterImage", || {
            aws.ec2().deregister_image().image_id(item.key.id()).send()
        })
        .await
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        let request = || {
            aws.ec2()
                .disable_image_deregistration_protection()
                .image_id(item.key.id())
                .send()
        };
        aws.send("ec2:DisableImageDeregistrationProtection", request)
            .await
            .map(drop)
    }
}
