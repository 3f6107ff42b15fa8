//! The nine things that block DeleteUser. Policies and groups are only unlinked.

use aws_sdk_iam::types::AttachedPolicy;
use futures::{FutureExt, future::join_all};
use teardown_core::{Error, ErrorKind, Result};

use super::paged;
use crate::{errors::Tolerate, session::Session};

/// Removes all that it may, and returns the first denial, if any.
pub(super) async fn remove_all(aws: &Session<'_>, user: &str) -> Result<Option<Error>> {
    let steps = [
        login_profile(aws, user).boxed(),
        access_keys(aws, user).boxed(),
        signing_certificates(aws, user).boxed(),
        ssh_keys(aws, user).boxed(),
        service_credentials(aws, user).boxed(),
        mfa_devices(aws, user).boxed(),
        inline_policies(aws, user).boxed(),
        managed_policies(aws, user).boxed(),
        groups(aws, user).boxed(),
    ];
    let failures = join_all(steps)
        .await
        .into_iter()
        .filter_map(|result| result.if_found().err());
    let (denials, others): (Vec<_>, Vec<_>) =
        failures.partition(|error| error.kind() == ErrorKind::Denied);
    others
        .into_iter()
        .next()
        .map_or(Ok(denials.into_iter().next()), Err)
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

async fn login_profile(aws: &Session<'_>, user: &str) -> Result<()> {
    aws.remove("iam:DeleteLoginProfile", || {
        aws.iam().delete_login_profile().user_name(user).send()
    })
    .await
    .map(drop)
}

async fn access_keys(aws: &Session<'_>, user: &str) -> Result<()> {
    for key in paged!(
        aws,
        "iam:ListAccessKeys",
        aws.iam().list_access_keys().user_name(user),
        access_key_metadata
    )? {
        let request = aws
            .iam()
            .delete_access_key()
            .user_name(user)
            .set_access_key_id(key.access_key_id);
        aws.remove("iam:DeleteAccessKey", || request.clone().send())
            .await?;
    }
    Ok(())
}

async fn signing_certificates(aws: &Session<'_>, user: &str) -> Result<()> {
    for it in paged!(
        aws,
        "iam:ListSigningCertificates",
        aws.iam().list_signing_certificates().user_name(user),
        certificates
    )? {
        let request = aws
            .iam()
            .delete_signing_certificate()
            .user_name(user)
            .certificate_id(it.certificate_id);
        aws.remove("iam:DeleteSigningCertificate", || request.clone().send())
            .await?;
    }
    Ok(())
}

async fn ssh_keys(aws: &Session<'_>, user: &str) -> Result<()> {
    for key in paged!(
        aws,
        "iam:ListSSHPublicKeys",
        aws.iam().list_ssh_public_keys().user_name(user),
        ssh_public_keys
    )? {
        let request = aws
            .iam()
            .delete_ssh_public_key()
            .user_name(user)
            .ssh_public_key_id(key.ssh_public_key_id);
        aws.remove("iam:DeleteSSHPublicKey", || request.clone().send())
            .await?;
    }
    Ok(())
}

async fn service_credentials(aws: &Session<'_>, user: &str) -> Result<()> {
    let list = aws
        .iam()
        .list_service_specific_credentials()
        .user_name(user);
    for it in paged!(
        aws,
        "iam:ListServiceSpecificCredentials",
        list.clone(),
        service_specific_credentials
    )? {
        let request = aws
            .iam()
            .delete_service_specific_credential()
            .user_name(user);
        let request = request.service_specific_credential_id(it.service_specific_credential_id);
        aws.remove("iam:DeleteServiceSpecificCredential", || {
            request.clone().send()
        })
        .await?;
    }
    Ok(())
}

async fn mfa_devices(aws: &Session<'_>, user: &str) -> Result<()> {
    for device in paged!(
        aws,
        "iam:ListMFADevices",
        aws.iam().list_mfa_devices().user_name(user),
        mfa_devices
    )? {
        let serial = device.serial_number();
        let request = || {
            aws.iam()
                .deactivate_mfa_device()
                .user_name(user)
                .serial_number(serial)
                .send()
        };
        aws.remove("iam:DeactivateMFADevice", request).await?;
        // Only a virtual device is a resource of its own.
        if serial.contains(":mfa/") {
            let request = || {
                aws.iam()
                    .delete_virtual_mfa_device()
                    .serial_number(serial)
                    .send()
            };
            aws.remove("iam:DeleteVirtualMFADevice", request).await?;
        }
    }
    Ok(())
}

async fn inline_policies(aws: &Session<'_>, user: &str) -> Result<()> {
    for name in paged!(
        aws,
        "iam:ListUserPolicies",
        aws.iam().list_user_policies().user_name(user),
        policy_names
    )? {
        aws.remove("iam:DeleteUserPolicy", || {
            aws.iam()
                .delete_user_policy()
                .user_name(user)
                .policy_name(&name)
                .send()
        })
        .await?;
    }
    Ok(())
}

async fn managed_policies(aws: &Session<'_>, user: &str) -> Result<()> {
    for policy in attached_policies(aws, user).await? {
        let request = aws
            .iam()
            .detach_user_policy()
            .user_name(user)
            .set_policy_arn(policy.policy_arn);
        aws.remove("iam:DetachUserPolicy", || request.clone().send())
            .await?;
    }
    Ok(())
}

async fn groups(aws: &Session<'_>, user: &str) -> Result<()> {
    for group in paged!(
        aws,
        "iam:ListGroupsForUser",
        aws.iam().list_groups_for_user().user_name(user),
        groups
    )? {
        let request = aws
            .iam()
            .remove_user_from_group()
            .user_name(user)
            .group_name(group.group_name);
        aws.remove("iam:RemoveUserFromGroup", || request.clone().send())
            .await?;
    }
    Ok(())
}
