//! ECR repositories. Their images go with them.

use async_trait::async_trait;
use teardown_core::{Item, Key, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec},
    },
    kinds::{Found, Spec, tags},
    session::Session,
};

pub(crate) struct Repositories;

#[async_trait]
impl Service for Repositories {
    const DELETE: &str = "ecr:DeleteRepository";

    fn spec(&self) -> Spec {
        spec(REPOSITORY).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let names = only.map(|arn| vec![name_in(arn).into()]);
        let request = aws
            .ecr()
            .describe_repositories()
            .set_repository_names(names);
        let all = pages!(aws, "ecr:DescribeRepositories", request, repositories)?;
        let repositories = all.iter().filter_map(|it| {
            let name = it.repository_name()?;
            let key = it.encryption_configuration().and_then(|it| it.kms_key());
            Some(
                named(by_name(aws, REPOSITORY, name), name)
                    .uses(refs::to(aws, KEY, key))
                    .created(it.created_at()),
            )
        });
        Ok(repositories.collect())
    }

    async fn complete(&self, aws: &Session<'_>, repository: Found) -> Result<Option<Found>> {
        let request = aws
            .ecr()
            .list_tags_for_resource()
            .resource_arn(repository.resource.key.id());
        let reply = call!(aws, "ecr:ListTagsForResource", request)?;
        Ok(Some(repository.tagged(tags!(reply.tags()))))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        delete_with_images(aws, name_of(item)).await?;
        Ok(Step::Gone)
    }
}

pub(crate) async fn delete_with_images(aws: &Session<'_>, name: &str) -> Result<()> {
    call!(
        aws,
        Repositories::DELETE,
        aws.ecr()
            .delete_repository()
            .repository_name(name)
            .force(true)
    )
    .map(drop)
}

/// The repository of an image such as `ACCOUNT.dkr.ecr.REGION.amazonaws.com/NAME:TAG`, if it is here.
pub(crate) fn of_image(aws: &Session<'_>, image: &str) -> Option<Key> {
    let (host, path) = image.split_once('/')?;
    let here = format!("{}.dkr.ecr.{}.", aws.caller.account, aws.region);
    let name = path.split([':', '@']).next()?;
    host.starts_with(&here)
        .then(|| by_name(aws, REPOSITORY, name))
}
