//! Access points. Ours may be on someone else's file system.

use async_trait::async_trait;
use teardown_core::{Item, Result, Step};

use super::{ACCESS_POINT, FILE_SYSTEM, unless_deleted};
use crate::{
    kinds::{Found, Handler, Need, Query, Spec, tags},
    session::Session,
};

pub(crate) struct AccessPoints;

#[async_trait]
impl Handler for AccessPoints {
    fn spec(&self) -> Spec {
        Spec::new(ACCESS_POINT)
            .need(Need::UnlessCluster)
            .arn_type("elasticfilesystem:access-point")
            .takes(1)
            .vetoes(&[FILE_SYSTEM, super::MOUNT_TARGET])
    }

    async fn list(&self, aws: &Session<'_>, _query: Query<'_>) -> Result<Vec<Found>> {
        let page = |token| {
            aws.efs()
                .describe_access_points()
                .max_results(100)
                .set_next_token(token)
                .send()
        };
        let action = "elasticfilesystem:DescribeAccessPoints";
        let all = aws
            .pages(action, page, |page| (page.access_points, page.next_token))
            .await?;
        let points = all.iter().filter_map(|it| {
            let system = aws.key(FILE_SYSTEM, it.file_system_id()?);
            let point = Found::new(
                aws.key(ACCESS_POINT, it.access_point_id()?),
                tags!(it.tags()),
            )
            .data("arn", it.access_point_arn())
            .with(|it| {
                it.uses(system.clone())
                    .derived_from([system], "opens our file system")
            });
            unless_deleted(point, it.life_cycle_state())
        });
        Ok(points.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let request = || {
            aws.efs()
                .delete_access_point()
                .access_point_id(item.key.id())
                .send()
        };
        aws.send("elasticfilesystem:DeleteAccessPoint", request)
            .await
            .map(|_| Step::Accepted(None))
    }
}
