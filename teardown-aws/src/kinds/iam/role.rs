//! Roles. A profile that holds one is a resource of its own, and goes first.

use async_trait::async_trait;
use aws_sdk_iam::types::{AttachedPolicy, EntityType, InstanceProfile};
use futures::FutureExt;
use teardown_core::{Item, Resource, Result, Step};

use super::{POLICY, PROFILE, ROLE, identity, in_bulk, key, paged, unless_hidden};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, gather, tags},
    session::Session,
};

pub(crate) struct Roles;

#[async_trait]
impl Handler for Roles {
    fn spec(&self) -> Spec {
        Spec::new(ROLE).global().takes(1).vetoes(&[POLICY, PROFILE])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        if let Query::Ids(names) = query {
            return gather(
                names
                    .iter()
                    .map(|name| read(aws, name).map(Tolerate::if_found).boxed())
                    .collect(),
            )
            .await;
        }
        if let Some(all) = in_bulk(aws, EntityType::Role, |page| page.role_detail_list).await? {
            let roles = all.iter().filter_map(|it| {
                let role = identity(
                    ROLE,
                    it.role_name()?,
                    tags!(it.tags()),
                    it.attached_managed_policies(),
                    it.permissions_boundary(),
                );
                Some(
                    in_profiles(role, it.instance_profile_list())
                        .incarnation(it.role_id())
                        .created(it.create_date()),
                )
            });
            return Ok(roles.collect());
        }
        let all = paged!(aws, "iam:ListRoles", aws.iam().list_roles(), roles)?;
        let names = all
            .iter()
            .filter(|it| !it.path().starts_with("/aws-service-role/"))
            .map(|it| it.role_name());
        gather(
            names
                .map(|name| {
                    read(aws, name)
                        .map(move |it| unless_hidden(aws, key(ROLE, name), query, it))
                        .boxed()
                })
                .collect(),
        )
        .await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let role = item.key.id();
        let inline = async {
            paged!(
                aws,
                "iam:ListRolePolicies",
                aws.iam().list_role_policies().role_name(role),
                policy_names
            )
        };
        let (inline, attached) = futures::try_join!(inline, attached_policies(aws, role))?;
        for name in inline {
            aws.unlink("iam:DeleteRolePolicy", || {
                aws.iam()
                    .delete_role_policy()
                    .role_name(role)
                    .policy_name(&name)
                    .send()
            })
            .await?;
        }
        for policy in attached {
            let request = aws
                .iam()
                .detach_role_policy()
                .role_name(role)
                .set_policy_arn(policy.policy_arn);
            aws.unlink("iam:DetachRolePolicy", || request.clone().send())
                .await?;
        }
        aws.remove("iam:DeleteRole", || {
            aws.iam().delete_role().role_name(role).send()
        })
        .await
    }

    async fn untag(&self, aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
        let request = || {
            aws.iam()
                .untag_role()
                .role_name(item.key.id())
                .set_tag_keys(Some(keys.into()))
                .send()
        };
        aws.send("iam:UntagRole", request).await.map(drop)
    }
}

fn in_profiles(role: Found, profiles: &[InstanceProfile]) -> Found {
    role.used_by(
        profiles
            .iter()
            .map(|profile| key(PROFILE, profile.instance_profile_name())),
    )
}

async fn attached_policies(aws: &Session<'_>, role: &str) -> Result<Vec<AttachedPolicy>> {
    paged!(
        aws,
        "iam:ListAttachedRolePolicies",
        aws.iam().list_attached_role_policies().role_name(role),
        attached_policies
    )
}

async fn read(aws: &Session<'_>, name: &str) -> Result<Found> {
    let role = aws
        .send("iam:GetRole", || {
            aws.iam().get_role().role_name(name).send()
        })
        .await?
        .role;
    let tags = role.as_ref().map(|it| tags!(it.tags())).unwrap_or_default();
    let list = aws.iam().list_instance_profiles_for_role().role_name(name);
    let profiles = async {
        paged!(
            aws,
            "iam:ListInstanceProfilesForRole",
            list.clone(),
            instance_profiles
        )
    };
    let (attached, profiles) =
        match aws.may_be_ours(&Resource::new(key(ROLE, name)).tagged(tags.clone())) {
            true => futures::try_join!(attached_policies(aws, name), profiles)?,
            false => Default::default(),
        };
    let found = identity(
        ROLE,
        name,
        tags,
        &attached,
        role.as_ref().and_then(|it| it.permissions_boundary()),
    );
    let found = in_profiles(found, &profiles).incarnation(role.as_ref().map(|it| it.role_id()));
    Ok(found.created(role.as_ref().map(|it| it.create_date())))
}
