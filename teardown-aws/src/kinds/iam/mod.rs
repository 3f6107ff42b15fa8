//! IAM. Identities go after the instances, whose controllers could recreate them.

mod oidc_provider;
mod policy;
mod profile;
mod role;
mod user;
mod user_parts;

use aws_sdk_iam::{
    operation::get_account_authorization_details::GetAccountAuthorizationDetailsOutput as Details,
    types::{AttachedPermissionsBoundary, AttachedPolicy, EntityType},
};
use teardown_core::{Error, ErrorKind, Key, Resource, Result, Tags};

pub(super) use oidc_provider::OidcProviders;
pub(super) use policy::Policies;
pub(super) use profile::Profiles;
pub(super) use role::Roles;
pub(super) use user::Users;

use super::{Found, Query, compute};
use crate::{
    arn::{Arn, last_segment},
    errors::Tolerate,
    session::Session,
};

pub(crate) const OIDC_PROVIDER: &str = "iam:oidc-provider";
pub(crate) const POLICY: &str = "iam:policy";
pub(crate) const PROFILE: &str = "iam:instance-profile";
pub(crate) const ROLE: &str = "iam:role";
pub(crate) const USER: &str = "iam:user";

pub(crate) fn key(kind: &str, id: &str) -> Key {
    Key::new(kind, "", id)
}

/// Gets every page of an IAM list: `paged!(aws, action, request, field)`.
macro_rules! paged {
    ($aws:expr, $action:literal, $request:expr, $field:ident) => {{
        let page = |marker| $request.max_items(1000).set_marker(marker).send();
        $aws.pages($action, page, |page| {
            (
                page.$field.into(),
                page.marker.filter(|_| page.is_truncated),
            )
        })
        .await
    }};
}
use paged;

/// All users or all roles, with their tags and policies, a thousand to a page. `None` if that is denied.
async fn in_bulk<T>(
    aws: &Session<'_>,
    kind: EntityType,
    pick: impl Fn(Details) -> Option<Vec<T>>,
) -> Result<Option<Vec<T>>> {
    let page = |marker| {
        aws.iam()
            .get_account_authorization_details()
            .filter(kind.clone())
            .max_items(1000)
            .set_marker(marker)
            .send()
    };
    let split = |mut page: Details| {
        let marker = page.marker.take().filter(|_| page.is_truncated);
        (pick(page), marker)
    };
    aws.pages("iam:GetAccountAuthorizationDetails", page, split)
        .await
        .unless(ErrorKind::Denied)
}

/// A user or role. Its policies may be ours too; those that are not are only detached.
fn identity(
    kind: &str,
    name: &str,
    tags: Tags,
    attached: &[AttachedPolicy],
    boundary: Option<&AttachedPermissionsBoundary>,
) -> Found {
    let arns = attached
        .iter()
        .filter_map(AttachedPolicy::policy_arn)
        .chain(boundary.and_then(|it| it.permissions_boundary_arn()));
    let customers = arns.filter(|arn| Arn::parse(arn).is_some_and(|arn| arn.account != "aws"));
    let policies: Vec<Key> = customers.map(|arn| key(POLICY, arn)).collect();
    let mut found = Found::new(key(kind, name), tags)
        .data("attached", !attached.is_empty())
        .uses(policies.clone())
        .each(policies.clone(), Resource::detaches)
        .with_parts(policies);
    found.resource.name = None;
    found.with(|it| it.goes_after(compute()))
}

/// Without the bulk call, each identity is read by itself. An installer's are named after their cluster, so one that
/// is denied by name, and shows no sign of being ours, is only reported.
fn unless_hidden(
    aws: &Session<'_>,
    key: Key,
    indexed: Query<'_>,
    read: Result<Found>,
) -> Result<Option<Found>> {
    let may_be_ours = aws.provider.cluster.is_none()
        || aws
            .cx
            .selector()
            .owners()
            .any(|owner| key.id().starts_with(owner.id()))
        || indexed
            .values()
            .iter()
            .any(|arn| last_segment(arn) == key.id());
    let is_hidden = |error: &Error| {
        error.kind() == ErrorKind::Denied
            && matches!(error.operation(), Some("iam:GetRole" | "iam:GetUser"))
            && error.message().contains("explicit deny")
    };
    match read.if_found() {
        Err(error) if is_hidden(&error) && !may_be_ours => {
            Ok(Some(Found::new(key, Tags::default()).with(|it| {
                it.resembles_ours("a policy forbids reading its tags")
            })))
        }
        other => other,
    }
}
