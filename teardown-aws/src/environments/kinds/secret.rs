//! Secrets Manager's secrets. No value is ever read, and one that is marked for deletion counts as gone.

use std::collections::HashMap;

use async_trait::async_trait;
use teardown_core::{Item, Key, Resource, Result, Step};

use crate::{
    arn::is_region,
    discovery::Inventory,
    environments::{
        DELETE_MANAGED,
        names::*,
        refs::{self},
        service::{Service, call, named, outside_the_target, pages, spec},
    },
    errors::{Tolerate, managed_by_service},
    kinds::{Found, Spec, tags},
    session::Session,
};

/// The tags by which RDS says whose password a secret is.
const DATABASE_TAGS: [&str; 2] = [
    "aws:rds:primaryDBInstanceArn",
    "aws:rds:primaryDBClusterArn",
];

pub(crate) struct Secrets;

#[async_trait]
impl Service for Secrets {
    const DELETE: &str = "secretsmanager:DeleteSecret";
    const LISTS_NO_TAGS: bool = false;

    fn spec(&self) -> Spec {
        spec(SECRET).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        if let Some(arn) = only {
            return read(aws, arn).await.map(Vec::from_iter);
        }
        let request = aws.secrets().list_secrets().max_results(100);
        let mut found = Vec::new();
        for it in pages!(aws, "secretsmanager:ListSecrets", request, secret_list)? {
            let (Some(arn), Some(name), None) = (it.arn(), it.name(), it.deleted_date()) else {
                continue;
            };
            let listed = named(aws.key(SECRET, arn), name).tagged(tags!(it.tags()));
            // The listing lags, and lacks the replicas.
            match aws.may_be_ours(&listed.resource) {
                true => found.extend(read(aws, arn).await.if_found()?.flatten()),
                false => found.push(with_links(
                    aws,
                    listed,
                    it.kms_key_id(),
                    it.rotation_lambda_arn(),
                )),
            }
        }
        Ok(found)
    }

    /// With the default window, the secret can be restored for 30 days. Only its primary can remove a replica.
    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let Some(primary) = item.data["primary"].as_str() else {
            call!(
                aws,
                Self::DELETE,
                aws.secrets().delete_secret().secret_id(item.key.id())
            )?;
            return Ok(Step::Gone);
        };
        let there = aws.provider.session(aws.cx, primary);
        let request = there.secrets().remove_regions_from_replication();
        let request = request
            .secret_id(twin(&item.key, primary).id())
            .remove_replica_regions(&aws.region);
        call!(
            there,
            "secretsmanager:RemoveRegionsFromReplication",
            request
        )?;
        Ok(Step::Accepted(None))
    }
}

fn with_links(aws: &Session<'_>, secret: Found, key: Option<&str>, rotator: Option<&str>) -> Found {
    let secret = secret.uses(refs::to(aws, KEY, key));
    secret.each(refs::to_arns(aws, rotator), Resource::needs)
}

/// The same secret in another region.
fn twin(secret: &Key, region: &str) -> Key {
    let arn = secret.id().replacen(secret.scope(), region, 1);
    Key::new(SECRET, region, &arn)
}

async fn read(aws: &Session<'_>, arn: &str) -> Result<Option<Found>> {
    let it = call!(
        aws,
        "secretsmanager:DescribeSecret",
        aws.secrets().describe_secret().secret_id(arn)
    )?;
    let (Some(name), None) = (it.name(), it.deleted_date()) else {
        return Ok(None);
    };
    let key = aws.key(SECRET, arn);
    let primary = it
        .primary_region()
        .filter(|&region| region != aws.region && is_region(region));
    let replicas = it.replication_status().iter().filter(|_| primary.is_none());
    let replicas: Vec<&str> = replicas.filter_map(|it| it.region()).collect();
    let beyond = outside_the_target(aws, replicas.iter().copied().chain(primary));
    let secret = named(key.clone(), name)
        .tagged(tags!(it.tags()))
        .data("primary", primary)
        .each(
            replicas.iter().map(|region| twin(&key, region)),
            Resource::used_by,
        )
        .each(
            primary.map(|region| twin(&key, region)),
            Resource::needed_by,
        )
        .created(it.created_date())
        .obstacle(beyond);
    let secret = with_links(aws, secret, it.kms_key_id(), it.rotation_lambda_arn());
    let database = DATABASE_TAGS
        .iter()
        .find_map(|tag| secret.resource.tags.get(tag));
    Ok(Some(
        match (refs::to_arns(aws, database).pop(), it.owning_service()) {
            (Some(database), _) => secret.with(|it| {
                it.goes_with(database.clone())
                    .managed_by(database, DELETE_MANAGED)
            }),
            (None, service) => {
                secret.obstacle(service.filter(|it| !it.is_empty()).map(managed_by_service))
            }
        },
    ))
}

/// A secret's ARN ends in six random characters, which those who name it may leave out.
pub(crate) fn bind(inventory: &mut Inventory<'_>) {
    let secrets = inventory.of_kind(SECRET).map(|it| &it.resource.key);
    let by_partial: HashMap<Key, Key> = secrets
        .filter_map(|key| {
            Some((
                Key::new(SECRET, key.scope(), key.id().rsplit_once('-')?.0),
                key.clone(),
            ))
        })
        .collect();
    inventory.edit_all(|found| {
        let named = found
            .resource
            .links()
            .filter_map(|(_, it)| by_partial.get(it));
        let named: Vec<Key> = named.cloned().collect();
        found.relies_on(named)
    });
}
