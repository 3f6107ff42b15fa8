//! Lambda functions, and the mappings that feed them.

use async_trait::async_trait;
use aws_sdk_lambda::types::{
    EventSourceMappingConfiguration as Mapping, FunctionConfiguration, PackageType,
};
use teardown_core::{Item, Key, Resource, Result, Step, Tags};

use crate::{
    environments::{
        interfaces::Maker,
        kinds::repository,
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec, spec_with_role},
    },
    errors::Tolerate,
    kinds::{Found, Spec},
    session::Session,
};

pub(crate) const IS_IMAGE: &str = "is_image";

pub(crate) struct Functions;

#[async_trait]
impl Service for Functions {
    const DELETE: &str = "lambda:DeleteFunction";

    fn spec(&self) -> Spec {
        spec_with_role(FUNCTION)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let all = match only {
            Some(arn) => {
                let request = aws.lambda().get_function().function_name(name_in(arn));
                Vec::from_iter(call!(aws, "lambda:GetFunction", request)?.configuration)
            }
            None => pages!(
                aws,
                "lambda:ListFunctions",
                aws.lambda().list_functions(),
                functions,
                set_marker,
                next_marker
            )?,
        };
        Ok(all.iter().filter_map(|it| function(aws, it)).collect())
    }

    /// GetFunction leaves the tags out in silence if they may not be read.
    async fn complete(&self, aws: &Session<'_>, function: Found) -> Result<Option<Found>> {
        let tags = tags_of(aws, &function).await?;
        let mut image = None;
        if function.resource.data[IS_IMAGE] == true {
            let request = aws
                .lambda()
                .get_function()
                .function_name(name_of(&function.resource));
            image = call!(aws, "lambda:GetFunction", request)?
                .code
                .and_then(|it| it.image_uri);
        }
        let repository = image.and_then(|it| repository::of_image(aws, &it));
        Ok(Some(function.tagged(tags).uses(repository)))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.lambda().delete_function().function_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

fn function(aws: &Session<'_>, it: &FunctionConfiguration) -> Option<Found> {
    let name = it.function_name()?;
    let network = it
        .vpc_config()
        .into_iter()
        .flat_map(|it| it.subnet_ids().iter().chain(it.security_group_ids()));
    let own_logs = format!("/aws/lambda/{name}");
    let logs = it
        .logging_config()
        .and_then(|it| it.log_group())
        .unwrap_or(&own_logs);
    let dead_letters = it.dead_letter_config().and_then(|it| it.target_arn());
    let file_systems = it.file_system_configs().iter().map(|it| it.arn());
    let variables = it.environment().and_then(|it| it.variables());
    let mut configured = refs::to_arns(aws, variables.into_iter().flat_map(|it| it.values()));
    configured.sort();
    Some(
        named(by_name(aws, FUNCTION, name), name)
            .data(IS_IMAGE, it.package_type() == Some(&PackageType::Image))
            .each(configured, Resource::needs)
            .uses(refs::to_arns(
                aws,
                it.role()
                    .into_iter()
                    .chain(it.kms_key_arn())
                    .chain(file_systems),
            ))
            .uses(refs::to_network(aws, network))
            .relies_on(refs::to_arns(aws, dead_letters))
            .relies_on(refs::to(aws, LOG_GROUP, [logs]))
            .with_parts([by_name(aws, LOG_GROUP, &own_logs)])
            .makes_interfaces(Maker::InItsNetwork("Lambda")),
    )
}

async fn tags_of(aws: &Session<'_>, found: &Found) -> Result<Tags> {
    let request = aws.lambda().list_tags().resource(found.resource.key.id());
    Ok(call!(aws, "lambda:ListTags", request)?
        .tags
        .into_iter()
        .flatten()
        .collect())
}

pub(crate) struct Mappings;

#[async_trait]
impl Service for Mappings {
    const DELETE: &str = "lambda:DeleteEventSourceMapping";

    fn spec(&self) -> Spec {
        spec(MAPPING).takes(10)
    }

    async fn list(&self, aws: &Session<'_>, _only: Option<&str>) -> Result<Vec<Found>> {
        let request = aws.lambda().list_event_source_mappings();
        let all = pages!(
            aws,
            "lambda:ListEventSourceMappings",
            request,
            event_source_mappings,
            set_marker,
            next_marker
        )?;
        Ok(all.iter().filter_map(|it| mapping(aws, it)).collect())
    }

    /// Only a listing shows that a mapping is gone, since an old one has no ARN by which to read tags.
    async fn complete(&self, aws: &Session<'_>, mapping: Found) -> Result<Option<Found>> {
        let tags = tags_of(aws, &mapping).await.if_found()?;
        Ok(Some(mapping.tagged(tags.unwrap_or_default())))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.lambda()
                .delete_event_source_mapping()
                .uuid(name_of(item))
        )?;
        Ok(Step::Accepted(None))
    }
}

fn mapping(aws: &Session<'_>, it: &Mapping) -> Option<Found> {
    let feeds = |it: Resource, function: Key| {
        it.uses(function.clone())
            .needed_by(function.clone())
            .derived_from([function], "it feeds our function")
    };
    Some(
        named(by_name(aws, MAPPING, it.uuid()?), it.uuid()?)
            .each(refs::to_arns(aws, it.function_arn()), feeds)
            .uses(refs::to_arns(aws, it.event_source_arn()))
            .draining(it.state() == Some("Deleting")),
    )
}
