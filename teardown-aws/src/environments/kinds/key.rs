//! KMS keys and their aliases. A key that is pending deletion counts as gone.

use async_trait::async_trait;
use aws_sdk_kms::types::{AliasListEntry, KeyManagerType, KeyState, MultiRegionKeyType};
use teardown_core::{Error, ErrorKind, Item, Key, Resource, Result, Step};

use crate::{
    environments::{
        names::*,
        refs::{self, by_name, name_in},
        service::{Service, call, name_of, named, outside_the_target, pages, spec},
    },
    kinds::{Found, Spec, iam},
    session::Session,
};

pub(crate) struct Keys;

#[async_trait]
impl Service for Keys {
    const DELETE: &str = "kms:ScheduleKeyDeletion";

    fn spec(&self) -> Spec {
        spec(KEY).store()
    }

    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>> {
        let ids = match only {
            Some(arn) => vec![name_in(arn).to_owned()],
            None => {
                let request = aws.kms().list_keys().limit(1000);
                let all = pages!(aws, "kms:ListKeys", request, keys, set_marker, next_marker)?;
                all.into_iter().filter_map(|it| it.key_id).collect()
            }
        };
        Ok(ids
            .iter()
            .map(|id| named(by_name(aws, KEY, id), id))
            .collect())
    }

    async fn complete(&self, aws: &Session<'_>, key: Found) -> Result<Option<Found>> {
        let id = name_of(&key.resource).to_owned();
        let described =
            call!(aws, "kms:DescribeKey", aws.kms().describe_key().key_id(&id))?.key_metadata;
        let Some(it) = described.filter(|it| {
            it.key_manager() != Some(&KeyManagerType::Aws)
                && !matches!(
                    it.key_state(),
                    Some(KeyState::PendingDeletion | KeyState::PendingReplicaDeletion)
                )
        }) else {
            return Ok(None);
        };
        let request = aws.kms().list_resource_tags().key_id(&id);
        let tags = pages!(
            aws,
            "kms:ListResourceTags",
            request,
            tags,
            set_marker,
            next_marker
        )?;
        let key = key
            .tagged(
                tags.iter()
                    .map(|it| (it.tag_key(), it.tag_value()))
                    .collect(),
            )
            .created(it.creation_date());
        if !aws.may_be_ours(&key.resource) {
            return Ok(Some(key));
        }
        // AWS puts off the deletion of a primary key for as long as it has a replica.
        let family = it.multi_region_configuration();
        let primary =
            family.filter(|it| it.multi_region_key_type() == Some(&MultiRegionKeyType::Primary));
        let replicas = primary.map_or(&[][..], |it| it.replica_keys());
        let key = key
            .used_by(refs::to_arns(
                aws,
                replicas.iter().filter_map(|it| it.arn()),
            ))
            .barred_by(outside_the_target(
                aws,
                replicas.iter().filter_map(|it| it.region()),
            ));
        let aliases = aliases(aws, Some(&id)).await?;
        let aliases: Vec<&str> = aliases.iter().filter_map(|it| it.alias_name()).collect();
        let key = key
            .with_parts(refs::to(aws, ALIAS, &aliases))
            .relies_on(administrators(aws, &id).await?);
        let also_called = |it: Resource, alias: &&str| {
            it.also_called(*alias)
                .also_called(alias.trim_start_matches("alias/"))
        };
        Ok(Some(key.with(|it| aliases.iter().fold(it, also_called))))
    }

    /// A key's own policy may shut out even an administrator.
    fn is_usual(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Denied && error.operation() == Some("kms:DescribeKey")
    }

    /// With the default window, the key can be recovered for 30 days.
    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.kms().schedule_key_deletion().key_id(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}

/// The roles and users in a key's policy. Once they are gone, only AWS Support may be able to reach it.
async fn administrators(aws: &Session<'_>, id: &str) -> Result<Vec<Key>> {
    let request = aws.kms().get_key_policy().key_id(id).policy_name("default");
    let policy = call!(aws, "kms:GetKeyPolicy", request)?.policy;
    let policy: serde_json::Value = policy
        .and_then(|it| serde_json::from_str(&it).ok())
        .unwrap_or_default();
    let mut named = refs::to_arns(aws, refs::strings_in(&policy));
    named.retain(|it| [iam::ROLE, iam::USER].contains(&it.kind()));
    Ok(named)
}

async fn aliases(aws: &Session<'_>, key: Option<&str>) -> Result<Vec<AliasListEntry>> {
    let request = aws
        .kms()
        .list_aliases()
        .set_key_id(key.map(Into::into))
        .limit(100);
    pages!(
        aws,
        "kms:ListAliases",
        request,
        aliases,
        set_marker,
        next_marker
    )
}

pub(crate) struct Aliases;

#[async_trait]
impl Service for Aliases {
    const DELETE: &str = "kms:DeleteAlias";

    fn spec(&self) -> Spec {
        spec(ALIAS).untagged()
    }

    async fn list(&self, aws: &Session<'_>, _only: Option<&str>) -> Result<Vec<Found>> {
        let all = aliases(aws, None).await?;
        let aliases = all.iter().filter_map(|it| {
            let (name, key) = (it.alias_name()?, by_name(aws, KEY, it.target_key_id()?));
            Some(named(by_name(aws, ALIAS, name), name).with(|it| {
                it.uses(key.clone())
                    .needed_by(key.clone())
                    .derived_from([key], "it is a name of our key")
            }))
        });
        Ok(aliases.collect())
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        call!(
            aws,
            Self::DELETE,
            aws.kms().delete_alias().alias_name(name_of(item))
        )?;
        Ok(Step::Gone)
    }
}
