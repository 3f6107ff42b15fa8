//! The IAM actions that each kind's delete takes, and the ARNs that they are checked against.

use teardown_core::{ErrorKind, Item, Result};

use super::unknown;
use crate::{
    errors::Tolerate,
    kinds::{self, AUTO_SCALING_GROUP, Found, dns, ec2, efs, elb, iam},
    session::Session,
};

pub(super) struct Right {
    /// Any one of these actions is enough. A message asks for the first.
    pub(super) actions: Vec<&'static str>,
    pub(super) arn: String,
}

pub(super) async fn of(aws: &Session<'_>, item: &Item) -> Result<Vec<Right>> {
    let (actions, arn) = (actions(aws, item).await?, arn(aws, item).await?);
    let mut rights: Vec<Right> = actions
        .into_iter()
        .map(|it| Right {
            actions: vec![it],
            arn: arn.clone(),
        })
        .collect();
    if item.key.kind() == "s3:bucket" {
        rights.push(Right {
            actions: vec!["s3:DeleteObjectVersion", "s3:DeleteObject"],
            arn: format!("{arn}/*"),
        });
    }
    Ok(rights)
}

async fn actions(aws: &Session<'_>, item: &Item) -> Result<Vec<&'static str>> {
    let has = |field: &str| Found::strings(item, field).next().is_some();
    let and = |always, (is_needed, part): (bool, _)| {
        [always]
            .into_iter()
            .chain(is_needed.then_some(part))
            .collect()
    };
    Ok(match item.key.kind() {
        iam::ROLE => of_role(aws, item).await?,
        iam::USER => of_user(aws, item).await?,
        iam::PROFILE => and(
            "iam:DeleteInstanceProfile",
            (has("roles"), "iam:RemoveRoleFromInstanceProfile"),
        ),
        ec2::INTERNET_GATEWAY => and(
            "ec2:DeleteInternetGateway",
            (item.data["vpc"].is_string(), "ec2:DetachInternetGateway"),
        ),
        ec2::ROUTE_TABLE => and(
            "ec2:DeleteRouteTable",
            (has("associations"), "ec2:DisassociateRouteTable"),
        ),
        ec2::GROUP_RULE if item.data["egress"] == true => vec!["ec2:RevokeSecurityGroupEgress"],
        dns::ZONE => vec![
            "route53:DeleteHostedZone",
            "route53:ChangeResourceRecordSets",
        ],
        "events:rule" => vec!["events:DeleteRule", "events:RemoveTargets"],
        "s3:bucket" => vec!["s3:DeleteBucket"],
        kind => vec![
            only_action(kind)
                .or(kinds::handler(kind).spec().delete_action)
                .ok_or_else(|| unknown("the IAM action that deletes it is not known"))?,
        ],
    })
}

fn only_action(kind: &str) -> Option<&'static str> {
    Some(match kind {
        AUTO_SCALING_GROUP => "autoscaling:DeleteAutoScalingGroup",
        dns::RECORD => "route53:ChangeResourceRecordSets",
        ec2::ADDRESS => "ec2:ReleaseAddress",
        ec2::CARRIER_GATEWAY => "ec2:DeleteCarrierGateway",
        ec2::DHCP_OPTIONS => "ec2:DeleteDhcpOptions",
        ec2::EGRESS_ONLY_GATEWAY => "ec2:DeleteEgressOnlyInternetGateway",
        ec2::ENDPOINT => "ec2:DeleteVpcEndpoints",
        ec2::ENDPOINT_SERVICE => "ec2:DeleteVpcEndpointServiceConfigurations",
        ec2::GROUP_RULE => "ec2:RevokeSecurityGroupIngress",
        ec2::HOST => "ec2:ReleaseHosts",
        ec2::IMAGE => "ec2:DeregisterImage",
        ec2::INSTANCE => "ec2:TerminateInstances",
        ec2::INTERFACE => "ec2:DeleteNetworkInterface",
        ec2::KEY_PAIR => "ec2:DeleteKeyPair",
        ec2::LAUNCH_TEMPLATE => "ec2:DeleteLaunchTemplate",
        ec2::NAT_GATEWAY => "ec2:DeleteNatGateway",
        ec2::NETWORK_ACL => "ec2:DeleteNetworkAcl",
        ec2::PEERING => "ec2:DeleteVpcPeeringConnection",
        ec2::PLACEMENT_GROUP => "ec2:DeletePlacementGroup",
        ec2::SECURITY_GROUP => "ec2:DeleteSecurityGroup",
        ec2::SNAPSHOT => "ec2:DeleteSnapshot",
        "ec2:spot-instances-request" => "ec2:CancelSpotInstanceRequests",
        ec2::SUBNET => "ec2:DeleteSubnet",
        ec2::VOLUME => "ec2:DeleteVolume",
        ec2::VPC => "ec2:DeleteVpc",
        efs::ACCESS_POINT => "elasticfilesystem:DeleteAccessPoint",
        efs::FILE_SYSTEM => "elasticfilesystem:DeleteFileSystem",
        efs::MOUNT_TARGET => "elasticfilesystem:DeleteMountTarget",
        elb::BALANCER | elb::CLASSIC_BALANCER => "elasticloadbalancing:DeleteLoadBalancer",
        "elbv2:targetgroup" => "elasticloadbalancing:DeleteTargetGroup",
        "iam:oidc-provider" => "iam:DeleteOpenIDConnectProvider",
        iam::POLICY => "iam:DeletePolicy",
        "sqs:queue" => "sqs:DeleteQueue",
        _ => return None,
    })
}

async fn of_role(aws: &Session<'_>, role: &Item) -> Result<Vec<&'static str>> {
    let request = || {
        aws.iam()
            .list_role_policies()
            .role_name(role.key.id())
            .send()
    };
    let inline = aws
        .send("iam:ListRolePolicies", request)
        .await?
        .policy_names;
    Ok(needed([
        (true, "iam:DeleteRole"),
        (role.data["attached"] == true, "iam:DetachRolePolicy"),
        (!inline.is_empty(), "iam:DeleteRolePolicy"),
    ]))
}

/// As in its delete, a listing that is denied is passed over.
async fn of_user(aws: &Session<'_>, user: &Item) -> Result<Vec<&'static str>> {
    let name = user.key.id();
    let inline = aws
        .send("iam:ListUserPolicies", || {
            aws.iam().list_user_policies().user_name(name).send()
        })
        .await
        .unless(ErrorKind::Denied)?;
    let keys = aws
        .send("iam:ListAccessKeys", || {
            aws.iam().list_access_keys().user_name(name).send()
        })
        .await
        .unless(ErrorKind::Denied)?;
    Ok(needed([
        (true, "iam:DeleteUser"),
        (user.data["attached"] == true, "iam:DetachUserPolicy"),
        (
            inline.is_some_and(|it| !it.policy_names.is_empty()),
            "iam:DeleteUserPolicy",
        ),
        (
            keys.is_some_and(|it| !it.access_key_metadata.is_empty()),
            "iam:DeleteAccessKey",
        ),
    ]))
}

fn needed(actions: impl IntoIterator<Item = (bool, &'static str)>) -> Vec<&'static str> {
    actions
        .into_iter()
        .filter_map(|(is_needed, action)| is_needed.then_some(action))
        .collect()
}

/// From the Service Authorization Reference.
async fn arn(aws: &Session<'_>, item: &Item) -> Result<String> {
    let (partition, account, region) = (&aws.caller.partition, &aws.caller.account, &aws.region);
    let (kind, id) = (item.key.kind(), item.key.id());
    let regional = |service: &str, resource: &str| {
        format!("arn:{partition}:{service}:{region}:{account}:{resource}")
    };
    let known = item.data["arn"]
        .as_str()
        .or(id.starts_with("arn:").then_some(id));
    let arn = match (kind, known) {
        (_, Some(arn)) => Some(arn.to_owned()),
        // A policy may go by the path, which only the ARN has.
        (iam::ROLE, _) => aws
            .send("iam:GetRole", || aws.iam().get_role().role_name(id).send())
            .await?
            .role
            .map(|it| it.arn),
        (iam::USER, _) => aws
            .send("iam:GetUser", || aws.iam().get_user().user_name(id).send())
            .await?
            .user
            .map(|it| it.arn),
        (dns::ZONE | dns::RECORD, _) => id
            .split('/')
            .next()
            .map(|zone| format!("arn:{partition}:route53:::hostedzone/{zone}")),
        (AUTO_SCALING_GROUP, _) => Some(regional(
            "autoscaling",
            &format!("autoScalingGroup:*:autoScalingGroupName/{id}"),
        )),
        (efs::MOUNT_TARGET, _) => {
            let system = item.used().find(|it| it.kind() == efs::FILE_SYSTEM);
            system.map(|it| regional("elasticfilesystem", &format!("file-system/{}", it.id())))
        }
        (ec2::GROUP_RULE, _) => item.data["group"]
            .as_str()
            .map(|group| regional("ec2", &format!("security-group/{group}"))),
        ("eks:shared-mark", _) => Some("*".into()),
        (ec2::IMAGE, _) => Some(format!("arn:{partition}:ec2:{region}::image/{id}")),
        (ec2::SNAPSHOT, _) => Some(format!("arn:{partition}:ec2:{region}::snapshot/{id}")),
        _ => kind
            .strip_prefix("ec2:")
            .map(|kind| regional("ec2", &format!("{kind}/{id}"))),
    };
    arn.ok_or_else(|| unknown("its ARN is not known"))
}
