//! Turns the ARNs, ids and names by which resources refer to each other into keys.

use teardown_core::Key;

use super::names::*;
use crate::{
    arn::{Arn, last_segment},
    kinds::{self, ec2, efs, elb, iam},
    session::Session,
};

/// The key of the resource of one of these kinds that has this name. Some ARNs have a part that no name gives.
pub(super) fn by_name(aws: &Session<'_>, kind: &str, name: &str) -> Key {
    let (service, resource_type) = kind.split_once(':').unwrap_or((kind, ""));
    let resource = match service {
        "rds" | "elasticache" => format!("{resource_type}:{}", name.to_lowercase()),
        "cloudwatch" | "lambda" | "logs" => format!("{resource_type}:{name}"),
        "ssm" => format!("{resource_type}/{}", name.trim_start_matches('/')),
        // An alias's name begins with its type.
        "kms" if kind == ALIAS => name.to_owned(),
        _ => format!("{resource_type}/{name}"),
    };
    let (partition, account) = (&aws.caller.partition, &aws.caller.account);
    aws.key(
        kind,
        &format!(
            "arn:{partition}:{service}:{}:{account}:{resource}",
            aws.region
        ),
    )
}

/// The keys for references that may each be a name or an ARN.
pub(super) fn to<R: AsRef<str>>(
    aws: &Session<'_>,
    kind: &str,
    references: impl IntoIterator<Item = R>,
) -> Vec<Key> {
    let key = |reference: R| match reference.as_ref() {
        "" => None,
        arn if arn.starts_with("arn:") => by_arn(aws, arn),
        alias if kind == KEY && alias.starts_with("alias/") => Some(by_name(aws, ALIAS, alias)),
        name => Some(by_name(aws, kind, name)),
    };
    references.into_iter().filter_map(key).collect()
}

pub(super) fn to_arns<R: AsRef<str>>(
    aws: &Session<'_>,
    arns: impl IntoIterator<Item = R>,
) -> Vec<Key> {
    arns.into_iter()
        .filter_map(|arn| by_arn(aws, arn.as_ref()))
        .collect()
}

/// The key of the resource that an ARN names, or names a part of. `None` for another account's.
pub(super) fn by_arn(aws: &Session<'_>, text: &str) -> Option<Key> {
    let arn = Arn::parse(text)?;
    if !arn.account.is_empty() && arn.account != aws.caller.account {
        return None;
    }
    let region = if arn.region.is_empty() {
        &aws.region
    } else {
        arn.region
    };
    let key = |kind: &str, id: &str| Key::new(kind, region, id);
    let leading =
        |separator, count| Vec::from_iter(text.split(separator).take(count)).join(separator);
    let kind = arn.kind();
    Some(match kind.as_str() {
        iam::ROLE | iam::USER | iam::PROFILE => iam::key(&kind, last_segment(text)),
        _ if arn.service == "iam" => iam::key(&kind, text),
        _ if arn.service == "s3" && arn.region.is_empty() => {
            key(kinds::BUCKET, arn.resource.split('/').next()?)
        }
        "sqs" => key(kinds::QUEUE, arn.resource),
        "events:rule" => key(&kind, name_in(text)),
        "elasticloadbalancing:loadbalancer" if name_in(text).contains('/') => {
            key(elb::BALANCER, text)
        }
        "elasticloadbalancing:loadbalancer" => key(elb::CLASSIC_BALANCER, name_in(text)),
        "elasticloadbalancing:targetgroup" => key(elb::TARGET_GROUP, text),
        "elasticfilesystem:file-system" => key(efs::FILE_SYSTEM, name_in(text)),
        "elasticfilesystem:access-point" => key(efs::ACCESS_POINT, name_in(text)),
        _ if arn.service == "ec2" && kinds::is_known(&kind) => key(&kind, name_in(text)),
        // These ARNs may end in a stream, a version or a field, which the key leaves out.
        TABLE => key(&kind, &leading("/", 2)),
        FUNCTION | LOG_GROUP | SECRET => key(&kind, &leading(":", 7)),
        _ => key(&kind, text),
    })
}

/// What follows the type in an ARN.
pub(super) fn name_in(arn: &str) -> &str {
    let resource = Arn::parse(arn).map_or(arn, |it| it.resource);
    resource
        .split_once(['/', ':'])
        .map_or(resource, |(_, name)| name)
}

/// The keys of subnets, security groups and VPCs. Other ids are passed over.
pub(super) fn to_network<I: AsRef<str>>(
    aws: &Session<'_>,
    ids: impl IntoIterator<Item = I>,
) -> Vec<Key> {
    let key = |id: I| {
        let kind = match id.as_ref().split_once('-')? {
            (_, digits) if !digits.bytes().all(|it| it.is_ascii_hexdigit()) => return None,
            ("subnet", _) => ec2::SUBNET,
            ("sg", _) => ec2::SECURITY_GROUP,
            ("vpc", _) => ec2::VPC,
            _ => return None,
        };
        Some(aws.key(kind, id.as_ref()))
    };
    ids.into_iter().filter_map(key).collect()
}

/// Every string in a JSON document.
pub(super) fn strings_in(document: &serde_json::Value) -> Vec<&str> {
    match document {
        serde_json::Value::String(text) => vec![text],
        serde_json::Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        serde_json::Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}
