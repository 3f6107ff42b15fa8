//! Customer-managed policies. One goes after our users and roles, and is never taken from anyone else's.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{Item, Result, Step};

use super::{POLICY, ROLE, USER, key, paged};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Need, Query, Spec, gather, tags},
    session::Session,
};

pub(crate) struct Policies;

#[async_trait]
impl Handler for Policies {
    fn spec(&self) -> Spec {
        Spec::new(POLICY)
            .need(Need::UnlessCluster)
            .global()
            .vetoes(&[])
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        let reads = query.values().iter().map(|arn| {
            read(aws, arn)
                .map(|it| Ok(it.if_found()?.unwrap_or_default()))
                .boxed()
        });
        gather(reads.collect()).await
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let arn = item.key.id();
        let versions = paged!(
            aws,
            "iam:ListPolicyVersions",
            aws.iam().list_policy_versions().policy_arn(arn),
            versions
        )?;
        for version in versions
            .into_iter()
            .filter(|version| !version.is_default_version)
        {
            let request = aws
                .iam()
                .delete_policy_version()
                .policy_arn(arn)
                .set_version_id(version.version_id);
            aws.unlink("iam:DeletePolicyVersion", || request.clone().send())
                .await?;
        }
        aws.remove("iam:DeletePolicy", || {
            aws.iam().delete_policy().policy_arn(arn).send()
        })
        .await
    }
}

/// The policy, and the groups that hold it: they have no tags, so nothing else lists them.
async fn read(aws: &Session<'_>, arn: &str) -> Result<Vec<Found>> {
    let reply = aws
        .send("iam:GetPolicy", || {
            aws.iam().get_policy().policy_arn(arn).send()
        })
        .await?;
    let Some(it) = reply.policy else {
        return Ok(Vec::new());
    };
    let mut policy = Found::new(key(POLICY, arn), tags!(it.tags()))
        .incarnation(it.policy_id())
        .created(it.create_date());
    policy.resource.name.clone_from(&it.policy_name);
    if !aws.may_be_ours(&policy.resource) || aws.cx.is_census() {
        return Ok(vec![policy]);
    }
    let page = |marker| {
        aws.iam()
            .list_entities_for_policy()
            .policy_arn(arn)
            .max_items(1000)
            .set_marker(marker)
            .send()
    };
    let holders = aws.pages("iam:ListEntitiesForPolicy", page, |page| {
        let users = page
            .policy_users()
            .iter()
            .filter_map(|it| Some(key(USER, it.user_name()?)));
        let roles = page
            .policy_roles()
            .iter()
            .filter_map(|it| Some(key(ROLE, it.role_name()?)));
        let groups = page
            .policy_groups()
            .iter()
            .filter_map(|it| Some(key("iam:group", it.group_name()?)));
        (
            Some(users.chain(roles).chain(groups).collect()),
            page.marker.clone().filter(|_| page.is_truncated),
        )
    });
    let (identities, groups): (Vec<_>, Vec<_>) = holders
        .await?
        .into_iter()
        .partition(|it| it.kind() != "iam:group");
    let groups = groups
        .into_iter()
        .map(|group| Found::new(group, Default::default()).uses([key(POLICY, arn)]));
    Ok(groups.chain([policy.used_by(identities)]).collect())
}
