//! The roles of one service account in one project's policy. The id is the account's email.

use std::collections::{BTreeSet, HashSet};

use google_cloud_iam_v1::model::{GetPolicyOptions, Policy};
use google_cloud_resourcemanager_v3::client::Projects;
use teardown_core::{
    Context, ErrorKind, Item, Key, Kind, Resource, Result, Step, async_trait, kit::KindHandler,
};

use super::{ACCOUNT, account_key, by_email, local_part};
use crate::{
    Gcp,
    barriers::machines_gone,
    cloud::Cloud,
    clusters::Clusters,
    compute::Witnesses,
    error::{self, from_sdk},
};

pub(crate) const BINDINGS: &str = "iam:role-bindings";
/// Below this version, Google hides conditions, and a write would lose them.
const VERSION: i32 = 3;

async fn sdk(cloud: &Cloud) -> Result<Projects> {
    cloud.client().await
}

/// From `serviceAccount:EMAIL`, or `deleted:serviceAccount:EMAIL?uid=N`.
fn email_in(member: &str) -> Option<&str> {
    member
        .strip_prefix("deleted:")
        .unwrap_or(member)
        .strip_prefix("serviceAccount:")?
        .split('?')
        .next()
}

async fn read(cloud: &Cloud, cx: &Context, project: &str) -> Result<Policy> {
    let request = || async {
        let options = GetPolicyOptions::new().set_requested_policy_version(VERSION);
        let request = sdk(cloud)
            .await?
            .get_iam_policy()
            .set_resource(format!("projects/{project}"));
        request.set_options(options).send().await.map_err(from_sdk)
    };
    cx.call("resourcemanager.projects.getIamPolicy", request)
        .await
}

pub(crate) async fn list(cloud: &Cloud, cx: &Context, project: &str) -> Result<Vec<Resource>> {
    let policy = read(cloud, cx, project).await?;
    let members = policy.bindings.iter().flat_map(|binding| &binding.members);
    let describe = |email| {
        cloud
            .resource(cloud.key(BINDINGS, project, "", email))
            .derived_from(
                [account_key(email)],
                "they are the roles of our service account",
            )
            .entry_of(Key::new("iam:policy", "", project))
            .goes_before(account_key(email))
            .needed_by(account_key(email))
            .goes_after(machines_gone())
    };
    Ok(members
        .filter_map(|member| email_in(member))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(describe)
        .collect())
}

/// Roles outlive their account. Then only the email is left to tell whose they are.
pub(crate) fn add_evidence(
    cloud: &Cloud,
    clusters: &Clusters,
    witnesses: &Witnesses,
    accounts: &HashSet<Key>,
    roles: Resource,
) -> Resource {
    let key = roles.key.clone();
    let is_local = key
        .id()
        .ends_with(&format!("@{}", cloud.site.account_domain()));
    if !is_local || accounts.contains(&account_key(key.id())) {
        return roles;
    }
    let kops = clusters.kops();
    let of_kops = kops
        .maker(ACCOUNT, "", local_part(key.id()))
        .filter(|it| kops.is_ours(it));
    match (by_email(clusters, key.id()), of_kops) {
        (Some(id), _) => roles.named_after(id, &key.id()[id.len()..]),
        (None, Some(cluster)) => witnesses.cite_kops(
            roles,
            cluster,
            &format!("they were the roles of {cluster}'s account"),
        ),
        (None, None) => roles,
    }
}

/// Takes accounts out of one project's policy, in a single write that fails if anyone else wrote since the read.
async fn remove(cloud: &Cloud, cx: &Context, items: &[Item]) -> Result<()> {
    let Some(project) = items.first().map(|item| cloud.project_of(&item.key)) else {
        return Ok(());
    };
    let emails: HashSet<_> = items.iter().map(|item| item.key.id()).collect();
    let before = read(cloud, cx, project).await?;
    let mut policy = before.clone();
    for binding in &mut policy.bindings {
        binding
            .members
            .retain(|member| email_in(member).is_none_or(|email| !emails.contains(email)));
    }
    if policy == before {
        return Ok(());
    }
    policy
        .bindings
        .retain(|binding| !binding.members.is_empty());
    policy.version = VERSION;
    let request = || async {
        let request = sdk(cloud)
            .await?
            .set_iam_policy()
            .set_resource(format!("projects/{project}"));
        error::or_conflict(
            request
                .set_policy(policy.clone())
                .send()
                .await
                .map_err(from_sdk),
        )
    };
    let api = "resourcemanager.projects.setIamPolicy";
    match cx
        .call(api, request)
        .await
        .and_then(|written| written.map_err(|error| error.with_operation(api)))
    {
        // Someone deleted another member's account since the read.
        Err(error)
            if error.kind() == ErrorKind::Invalid && error.message().contains("does not exist") =>
        {
            Err(error.with_kind(ErrorKind::Transient))
        }
        written => written.map(drop),
    }
}

pub(crate) struct RoleBindings;

#[async_trait]
impl KindHandler<Gcp> for RoleBindings {
    fn name(&self) -> &str {
        BINDINGS
    }

    /// One writer for each policy, or our own writes would race.
    fn kind(&self) -> Kind {
        Kind::default().with_delete_batch(250).with_concurrency(1)
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        let all = list(cloud, cx, cloud.project_of(key)).await?;
        Ok(all.into_iter().find(|roles| roles.key == *key))
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        remove(cloud, cx, std::slice::from_ref(item)).await?;
        Ok(Step::Gone)
    }

    /// No one member is to blame for a refusal, so the batch is not to be split.
    async fn delete_batch(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Step>>> {
        let removed = remove(cloud, cx, items).await;
        Ok(vec![removed.map(|()| Step::Gone); items.len()])
    }
}
