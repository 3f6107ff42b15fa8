//! Systems Manager's parameters. No value is ever read.

use async_trait::async_trait;
use aws_sdk_ssm::types::{ParameterStringFilter, ResourceTypeForTagging};
use teardown_core::{Error, ErrorKind, Item, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, pages, spec},
    },
    kinds::{Found, Spec, tags},
    session::Session,
};

pub(crate) struct Parameters;

#[async_trait]
impl Service for Parameters {
    const DELETE: &str = "ssm:DeleteParameter";

    fn spec(&self) -> Spec {
        spec(PARAMETER).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let filters = only.map(|arn| by_either_name(name_in(arn))).transpose()?;
        let request = aws
            .ssm()
            .describe_parameters()
            .set_parameter_filters(filters)
            .max_results(50);
        let all = pages!(aws, "ssm:DescribeParameters", request, parameters)?;
        let parameters = all.iter().filter_map(|it| {
            let name = it.name()?;
            Some(named(by_name(aws, PARAMETER, name), name).uses(refs::to(aws, KEY, it.key_id())))
        });
        Ok(parameters.collect())
    }

    async fn complete(&self, aws: &Session<'_>, parameter: Found) -> Result<Option<Found>> {
        let request = aws
            .ssm()
            .list_tags_for_resource()
            .resource_type(ResourceTypeForTagging::Parameter);
        let reply = call!(
            aws,
            "ssm:ListTagsForResource",
            request.resource_id(name_of(&parameter.resource))
        )?;
        Ok(Some(parameter.tagged(tags!(reply.tag_list()))))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.ssm().delete_parameter().name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

/// An ARN does not show whether the name begins with a slash. Only a name with no other slash may lack it.
fn by_either_name(name: &str) -> Result<Vec<ParameterStringFilter>> {
    let mut names = vec![format!("/{name}")];
    names.extend((!name.contains('/')).then(|| name.to_owned()));
    let filter = ParameterStringFilter::builder()
        .key("Name")
        .option("Equals")
        .set_values(Some(names));
    let filter = filter
        .build()
        .map_err(|it| Error::new(ErrorKind::Invalid, it.to_string()))?;
    Ok(vec![filter])
}
