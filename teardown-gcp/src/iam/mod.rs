//! Service accounts, which have no labels. An account's id is its email.

pub(crate) mod bindings;
pub(crate) mod caller;

use google_cloud_iam_admin_v1::{client::Iam, model::ServiceAccount};
use teardown_core::{
    Context, ErrorKind, Item, Key, Resource, Result, Step, async_trait, kit::KindHandler,
};
use teardown_openshift::names;

use crate::{
    Gcp,
    barriers::machines_gone,
    cloud::Cloud,
    clusters::{Clusters, Sign},
    compute::Witnesses,
    error::{self, from_sdk},
};

pub(crate) const ACCOUNT: &str = "iam:service-account";
const PAGE_SIZE: i32 = 100;

async fn sdk(cloud: &Cloud) -> Result<Iam> {
    cloud.client().await
}

pub(crate) fn account_key(email: &str) -> Key {
    Key::new(ACCOUNT, "", email)
}

fn name_of(cloud: &Cloud, account: &str) -> String {
    format!(
        "projects/{}/serviceAccounts/{account}",
        cloud.site.project()
    )
}

fn describe(account: ServiceAccount) -> Resource {
    let mut resource = Resource::new(account_key(&account.email)).goes_after(machines_gone());
    resource.name = Some(account.display_name).filter(|name| !name.is_empty());
    resource.incarnation = Some(account.unique_id).filter(|id| !id.is_empty());
    resource
}

fn local_part(email: &str) -> &str {
    email.split('@').next().unwrap_or(email)
}

/// The infra id, if the email is one that the installer gives to a cluster's nodes.
fn by_email<'a>(clusters: &'a Clusters, email: &'a str) -> Option<&'a str> {
    clusters
        .installers(ACCOUNT, "", local_part(email))
        .map(|(id, _)| id)
}

/// The infra id, if the account is named after one of ours.
pub(crate) fn cluster_of<'a>(clusters: &'a Clusters, account: &'a Resource) -> Option<&'a str> {
    let by_display_name = || {
        Some(
            clusters
                .installers(ACCOUNT, "", account.name.as_deref()?)?
                .0,
        )
    };
    by_email(clusters, account.key.id())
        .or_else(by_display_name)
        .or_else(|| minted_for(clusters, account))
}

/// The infra id, if both of the account's names are as the credential operator makes them for any operator.
fn minted_for<'a>(clusters: &'a Clusters, account: &'a Resource) -> Option<&'a str> {
    let Sign::Prefix(id, rest) = clusters.sign(account.name.as_deref()?) else {
        return None;
    };
    let is_minted = names::is_minted_account(id, rest, local_part(account.key.id()));
    (is_minted && clusters.is_distinctive(id)).then_some(id)
}

/// An email has room for 30 characters, so an operator's account has the whole id only in its display name.
pub(crate) fn add_evidence(
    clusters: &Clusters,
    witnesses: &Witnesses,
    account: Resource,
) -> Resource {
    let (key, display_name) = (
        account.key.clone(),
        account.name.clone().unwrap_or_default(),
    );
    let local = local_part(key.id());
    if let Some(id) = minted_for(clusters, &account).map(str::to_owned) {
        return account.named_after(&id, &display_name[id.len()..]);
    }
    let account = match (by_email(clusters, key.id()), clusters.sign(local)) {
        (Some(id), _) => account.named_after(id, &key.id()[id.len()..]),
        (None, Sign::Prefix(..)) => clusters.by_name(account, "", local),
        // Our id, cut short, may well be the whole of another's.
        _ => account,
    };
    let account = clusters.kops().by_name(account, "", local, witnesses);
    clusters.by_name(account, "", &display_name)
}

pub(crate) async fn list(cloud: &Cloud, cx: &Context) -> Result<Vec<Resource>> {
    let project = &format!("projects/{}", cloud.site.project());
    cx.pages("iam.serviceAccounts.list", |token| async move {
        let request = sdk(cloud)
            .await?
            .list_service_accounts()
            .set_name(project)
            .set_page_size(PAGE_SIZE);
        let page = request
            .set_page_token(token.unwrap_or_default())
            .send()
            .await
            .map_err(from_sdk)?;
        Ok((
            page.accounts.into_iter().map(describe).collect(),
            Some(page.next_page_token),
        ))
    })
    .await
}

/// By email or by unique id.
pub(crate) async fn get(cloud: &Cloud, cx: &Context, account: &str) -> Result<Option<Resource>> {
    let name = name_of(cloud, account);
    let request = || async {
        sdk(cloud)
            .await?
            .get_service_account()
            .set_name(&name)
            .send()
            .await
            .map_err(from_sdk)
    };
    match error::optional(cx.call("iam.serviceAccounts.get", request).await) {
        Err(error) if error.kind() == ErrorKind::Denied => in_listing(cloud, cx, account).await,
        found => Ok(found?.map(describe)),
    }
}

/// IAM may answer 403 for an account that does not exist. Only a listing tells that from a denial.
async fn in_listing(cloud: &Cloud, cx: &Context, account: &str) -> Result<Option<Resource>> {
    let is_wanted =
        |it: &Resource| it.key.id() == account || it.incarnation.as_deref() == Some(account);
    Ok(list(cloud, cx).await?.into_iter().find(is_wanted))
}

pub(crate) struct Accounts;

#[async_trait]
impl KindHandler<Gcp> for Accounts {
    fn name(&self) -> &str {
        ACCOUNT
    }

    fn spares_namesakes(&self) -> bool {
        true
    }

    async fn get(
        &self,
        Gcp { cloud, .. }: &Gcp,
        cx: &Context,
        key: &Key,
    ) -> Result<Option<Resource>> {
        get(cloud, cx, key.id()).await
    }

    async fn delete(&self, Gcp { cloud, .. }: &Gcp, cx: &Context, item: &Item) -> Result<Step> {
        // The unique id cannot hit a later account with the same email.
        let account = item.incarnation.as_deref().unwrap_or(item.key.id());
        let name = name_of(cloud, account);
        let request = || async {
            sdk(cloud)
                .await?
                .delete_service_account()
                .set_name(&name)
                .send()
                .await
                .map_err(from_sdk)
        };
        match cx.call("iam.serviceAccounts.delete", request).await {
            Err(error)
                if error.kind() != ErrorKind::Denied
                    || in_listing(cloud, cx, account).await?.is_some() =>
            {
                Err(error)
            }
            _ => Ok(Step::Gone),
        }
    }

    async fn apply_remedy(&self, _: &Gcp, _: &Context, _: &Item, _remedy: &str) -> Result<String> {
        Ok("Assumed that the run does not act as this account.".into())
    }
}
