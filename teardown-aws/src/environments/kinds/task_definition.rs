//! ECS task definitions, each revision by itself. One that is being deleted counts as gone.

use async_trait::async_trait;
use aws_sdk_ecs::types::{
    ContainerDefinition, TaskDefinitionField, TaskDefinitionStatus as Status,
};
use teardown_core::{ErrorKind, Item, Key, Result, Step};

use crate::{
    environments::{
        kinds::repository,
        names::*,
        refs::{self, name_in},
        service::{Service, call, named, pages, spec_with_role},
    },
    errors::from_code,
    kinds::{Found, Spec, ec2, efs, tags},
    session::Session,
};

pub(crate) struct TaskDefinitions;

#[async_trait]
impl Service for TaskDefinitions {
    const DELETE: &str = "ecs:DeleteTaskDefinitions";

    fn spec(&self) -> Spec {
        spec_with_role(TASK_DEFINITION)
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let mut arns = Vec::from_iter(only.map(str::to_owned));
        for status in [Status::Active, Status::Inactive]
            .into_iter()
            .filter(|_| only.is_none())
        {
            let request = aws.ecs().list_task_definitions().status(status);
            arns.extend(pages!(
                aws,
                "ecs:ListTaskDefinitions",
                request,
                task_definition_arns
            )?);
        }
        Ok(arns
            .iter()
            .map(|arn| named(aws.key(TASK_DEFINITION, arn), name_in(arn)))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, definition: Found) -> Result<Option<Found>> {
        let request = aws
            .ecs()
            .describe_task_definition()
            .task_definition(definition.resource.key.id());
        let reply = call!(
            aws,
            "ecs:DescribeTaskDefinition",
            request.include(TaskDefinitionField::Tags)
        )?;
        let Some(it) = reply
            .task_definition()
            .filter(|it| it.status() != Some(&Status::DeleteInProgress))
        else {
            return Ok(None);
        };
        let roles = [it.task_role_arn(), it.execution_role_arn()];
        let file_systems = it
            .volumes()
            .iter()
            .filter_map(|it| Some(it.efs_volume_configuration()?.file_system_id()));
        Ok(Some(
            definition
                .tagged(tags!(reply.tags()))
                .relies_on(refs::to_arns(aws, roles.into_iter().flatten()))
                .relies_on(ec2::keys(aws, efs::FILE_SYSTEM, file_systems))
                .relies_on(
                    it.container_definitions()
                        .iter()
                        .flat_map(|it| needs_of(aws, it)),
                )
                .data("active", it.status() != Some(&Status::Inactive))
                .created(it.registered_at()),
        ))
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let mut deregistered = Ok(());
        if item.data["active"] == true {
            let request = aws
                .ecs()
                .deregister_task_definition()
                .task_definition(item.key.id());
            deregistered = call!(aws, "ecs:DeregisterTaskDefinition", request).map(drop);
        }
        // An earlier try may have deregistered it, so only the delete shows whether a refusal matters.
        if let Err(error) = &deregistered
            && error.kind() != ErrorKind::Invalid
        {
            return Err(error.clone());
        }
        let reply = call!(
            aws,
            Self::DELETE,
            aws.ecs()
                .delete_task_definitions()
                .task_definitions(item.key.id())
        )?;
        match reply.failures().first() {
            Some(failure) => {
                deregistered?;
                Err(from_code(
                    Self::DELETE,
                    "Failure",
                    failure.reason().unwrap_or("no reason is given"),
                    None,
                ))
            }
            None => Ok(Step::Gone),
        }
    }
}

fn needs_of(aws: &Session<'_>, container: &ContainerDefinition) -> Vec<Key> {
    let logs = container
        .log_configuration()
        .and_then(|it| it.options()?.get("awslogs-group"));
    // A secret that is named without an ARN is a parameter.
    let secrets = container.secrets().iter().map(|it| it.value_from());
    let mut keys = refs::to(aws, PARAMETER, secrets);
    keys.extend(refs::to(aws, LOG_GROUP, logs));
    keys.extend(
        container
            .image()
            .and_then(|it| repository::of_image(aws, it)),
    );
    keys
}
