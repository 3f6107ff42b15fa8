//! Instance profiles: tagged, named as the installer names them, or holding a role of ours.

use async_trait::async_trait;
use aws_sdk_iam::types::Tag;
use futures::FutureExt;
use teardown_core::{ErrorKind, Item, Result, Step};
use teardown_openshift::names::{self, Prefix};

use super::{PROFILE, ROLE, key};
use crate::{
    arn::last_segment,
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, compute, gather, tags},
    session::Session,
};

pub(crate) struct Profiles;

#[async_trait]
impl Handler for Profiles {
    fn spec(&self) -> Spec {
        Spec::new(PROFILE).global().vetoes(&[ROLE])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let mut names: Vec<String> = match query {
            Query::Ours(indexed) => {
                let is_name = |id: &&str| {
                    id.len() < 100
                        && id
                            .chars()
                            .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
                };
                let owners = aws
                    .cx
                    .selector()
                    .owners()
                    .map(|owner| owner.id())
                    .filter(is_name);
                let usual = owners.flat_map(|id| {
                    names::AWS
                        .whole(PROFILE)
                        .map(move |suffix| format!("{id}{suffix}"))
                });
                indexed
                    .iter()
                    .map(|arn| last_segment(arn).into())
                    .chain(usual)
                    .collect()
            }
            other => other.values().into(),
        };
        names.sort();
        names.dedup();
        gather(names.iter().map(|name| read(aws, name).boxed()).collect()).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let name = item.key.id();
        // Its role may be the only proof, so it is tagged before the role comes out.
        if let Some(term) = item.owner_tags().filter(|_| !aws.cx.selects(&item.tags)) {
            let tags = term
                .iter()
                .filter_map(|(key, value)| Tag::builder().key(key).value(value).build().ok());
            let request = aws
                .iam()
                .tag_instance_profile()
                .instance_profile_name(name)
                .set_tags(Some(tags.collect()));
            aws.send("iam:TagInstanceProfile", || request.clone().send())
                .await
                .unless(ErrorKind::Denied)?;
        }
        for role in Found::strings(item, "roles") {
            let request = || {
                aws.iam()
                    .remove_role_from_instance_profile()
                    .instance_profile_name(name)
                    .role_name(role)
                    .send()
            };
            aws.unlink("iam:RemoveRoleFromInstanceProfile", request)
                .await?;
        }
        let request = || {
            aws.iam()
                .delete_instance_profile()
                .instance_profile_name(name)
                .send()
        };
        aws.remove("iam:DeleteInstanceProfile", request).await
    }

    async fn untag(&self, aws: &Session<'_>, item: &Item, keys: &[String]) -> Result<()> {
        let request = aws
            .iam()
            .untag_instance_profile()
            .instance_profile_name(item.key.id())
            .set_tag_keys(Some(keys.into()));
        aws.send("iam:UntagInstanceProfile", || request.clone().send())
            .await
            .map(drop)
    }
}

async fn read(aws: &Session<'_>, name: &str) -> Result<Option<Found>> {
    let request = || {
        aws.iam()
            .get_instance_profile()
            .instance_profile_name(name)
            .send()
    };
    let reply = aws
        .send("iam:GetInstanceProfile", request)
        .await
        .if_found()?;
    let Some(it) = reply.and_then(|reply| reply.instance_profile) else {
        return Ok(None);
    };
    let roles: Vec<&str> = it.roles().iter().map(|role| role.role_name()).collect();
    let mut profile = Found::new(key(PROFILE, name), tags!(it.tags()))
        .each(roles.iter().map(|role| key(ROLE, role)), |it, role| {
            it.uses(role.clone())
                .detaches(role.clone())
                .derived_from([role], "holds our role")
        })
        .data("roles", roles)
        .data("arn", it.arn())
        .with(|it| it.goes_after(compute()));
    profile.resource.name = None;
    let ids = aws.infra_ids();
    // An environment's tags may select the roles of many clusters, so a name counts only if the target is a cluster.
    let targets_a_cluster = ids.ours().any(|id| ids.is_distinctive(id));
    let name_counts = targets_a_cluster || matches!(ids.prefix(name), Some(Prefix::Ours(..)));
    if name_counts && !aws.cx.selects(&profile.resource.tags) {
        profile = profile.with(|it| ids.claim(it, "", name));
    }
    Ok(Some(
        profile
            .incarnation(Some(it.instance_profile_id()))
            .created(Some(it.create_date())),
    ))
}
