//! The nine things that block DeleteUser. Policies and groups are only unlinked.

use aws_sdk_iam::types::AttachedPolicy;
use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use teardown_core::{Error, ErrorKind, Result};

use super::paged;
use crate::session::Session;

/// The result of one round of removals.
#[derive(Default)]
pub(super) struct Cleared {
    /// Whether anything was removed. IAM may take a moment to notice, so a refusal just afterwards says little.
    pub(super) any: bool,
    pub(super) denials: Vec<Error>,
}

/// Removes what a cluster's own users have, and any managed policies that the listing showed.
pub(super) async fn remove_usual(
    aws: &Session<'_>,
    user: &str,
    has_policies: bool,
) -> Result<Cleared> {
    let mut steps = vec![
        access_keys(aws, user).boxed(),
        inline_policies(aws, user).boxed(),
    ];
    steps.extend(has_policies.then(|| managed_policies(aws, user).boxed()));
    clear(steps).await
}

/// Removes what only people add. The installer's policy covers none of it, and some partitions lack these calls.
pub(super) async fn remove_rare(aws: &Session<'_>, user: &str) -> Result<Cleared> {
    clear(vec![
        login_profile(aws, user).boxed(),
        signing_certificates(aws, user).boxed(),
        ssh_keys(aws, user).boxed(),
        service_credentials(aws, user).boxed(),
        mfa_devices(aws, user).boxed(),
        managed_policies(aws, user).boxed(),
        groups(aws, user).boxed(),
    ])
    .await
}

/// Runs the steps together. Each step returns whether it removed anything.
async fn clear(steps: Vec<BoxFuture<'_, Result<bool>>>) -> Result<Cleared> {
    let mut cleared = Cleared::default();
    for result in join_all(steps).await {
        match result {
            Ok(any) => cleared.any |= any,
            Err(error) if error.kind() == ErrorKind::Denied => cleared.denials.push(error),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(cleared)
}

pub(super) async fn attached_policies(
    aws: &Session<'_>,
    user: &str,
) -> Result<Vec<AttachedPolicy>> {
    paged!(
        aws,
        "iam:ListAttachedUserPolicies",
        aws.iam().list_attached_user_policies().user_name(user),
        attached_policies
    )
}

async fn login_profile(aws: &Session<'_>, user: &str) -> Result<bool> {
    let request = || aws.iam().delete_login_profile().user_name(user).send();
    aws.send("iam:DeleteLoginProfile", request)
        .await
        .map(|_| true)
}

async fn access_keys(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = paged!(
        aws,
        "iam:ListAccessKeys",
        aws.iam().list_access_keys().user_name(user),
        access_key_metadata
    )?;
    let any = !all.is_empty();
    for key in all {
        let request = aws
            .iam()
            .delete_access_key()
            .user_name(user)
            .set_access_key_id(key.access_key_id);
        aws.unlink("iam:DeleteAccessKey", || request.clone().send())
            .await?;
    }
    Ok(any)
}

async fn signing_certificates(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = paged!(
        aws,
        "iam:ListSigningCertificates",
        aws.iam().list_signing_certificates().user_name(user),
        certificates
    )?;
    let any = !all.is_empty();
    for it in all {
        let request = aws
            .iam()
            .delete_signing_certificate()
            .user_name(user)
            .certificate_id(it.certificate_id);
        aws.unlink("iam:DeleteSigningCertificate", || request.clone().send())
            .await?;
    }
    Ok(any)
}

async fn ssh_keys(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = paged!(
        aws,
        "iam:ListSSHPublicKeys",
        aws.iam().list_ssh_public_keys().user_name(user),
        ssh_public_keys
    )?;
    let any = !all.is_empty();
    for key in all {
        let request = aws
            .iam()
            .delete_ssh_public_key()
            .user_name(user)
            .ssh_public_key_id(key.ssh_public_key_id);
        aws.unlink("iam:DeleteSSHPublicKey", || request.clone().send())
            .await?;
    }
    Ok(any)
}

async fn service_credentials(aws: &Session<'_>, user: &str) -> Result<bool> {
    let list = aws
        .iam()
        .list_service_specific_credentials()
        .user_name(user);
    let all: Vec<_> = paged!(
        aws,
        "iam:ListServiceSpecificCredentials",
        list.clone(),
        service_specific_credentials
    )?;
    let any = !all.is_empty();
    for it in all {
        let request = aws
            .iam()
            .delete_service_specific_credential()
            .user_name(user);
        let request = request.service_specific_credential_id(it.service_specific_credential_id);
        aws.unlink("iam:DeleteServiceSpecificCredential", || {
            request.clone().send()
        })
        .await?;
    }
    Ok(any)
}

async fn mfa_devices(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = paged!(
        aws,
        "iam:ListMFADevices",
        aws.iam().list_mfa_devices().user_name(user),
        mfa_devices
    )?;
    let any = !all.is_empty();
    for device in all {
        let serial = device.serial_number();
        let request = || {
            aws.iam()
                .deactivate_mfa_device()
                .user_name(user)
                .serial_number(serial)
                .send()
        };
        aws.unlink("iam:DeactivateMFADevice", request).await?;
        // Only a virtual device is a resource of its own.
        if serial.contains(":mfa/") {
            let request = || {
                aws.iam()
                    .delete_virtual_mfa_device()
                    .serial_number(serial)
                    .send()
            };
            aws.unlink("iam:DeleteVirtualMFADevice", request).await?;
        }
    }
    Ok(any)
}

async fn inline_policies(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = paged!(
        aws,
        "iam:ListUserPolicies",
        aws.iam().list_user_policies().user_name(user),
        policy_names
    )?;
    let any = !all.is_empty();
    for name in all {
        aws.unlink("iam:DeleteUserPolicy", || {
            aws.iam()
                .delete_user_policy()
                .user_name(user)
                .policy_name(&name)
                .send()
        })
        .await?;
    }
    Ok(any)
}

async fn managed_policies(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = attached_policies(aws, user).await?;
    let any = !all.is_empty();
    for policy in all {
        let request = aws
            .iam()
            .detach_user_policy()
            .user_name(user)
            .set_policy_arn(policy.policy_arn);
        aws.unlink("iam:DetachUserPolicy", || request.clone().send())
            .await?;
    }
    Ok(any)
}

async fn groups(aws: &Session<'_>, user: &str) -> Result<bool> {
    let all: Vec<_> = paged!(
        aws,
        "iam:ListGroupsForUser",
        aws.iam().list_groups_for_user().user_name(user),
        groups
    )?;
    let any = !all.is_empty();
    for group in all {
        let request = aws
            .iam()
            .remove_user_from_group()
            .user_name(user)
            .group_name(group.group_name);
        aws.unlink("iam:RemoveUserFromGroup", || request.clone().send())
            .await?;
    }
    Ok(any)
}
