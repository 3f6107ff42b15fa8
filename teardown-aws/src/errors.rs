//! Classifies AWS's errors, by code. EC2's are untyped in the SDK, and several have two spellings.

mod applications;

use std::{collections::BTreeSet, error::Error as StdError};

use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_sts::operation::assume_role::AssumeRoleError;
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use http_body_util::LengthLimitError;
use teardown_core::{Error, ErrorKind, Result, input};

pub(crate) const DISABLE_PROTECTION: &str = "aws.disable-protection";

pub(crate) type SdkResult<T, E> = std::result::Result<T, SdkError<E, HttpResponse>>;

pub(crate) fn from_sdk<E>(action: &str, error: &SdkError<E, HttpResponse>) -> Error
where
    E: ProvideErrorMetadata + StdError + 'static,
{
    let response = error.raw_response();
    let status = response.map(|response| response.status().as_u16());
    let header = |name| response?.headers().get(name);
    let Some(code) = error.code() else {
        return without_code(action, error, status).with_retry_after_header(header("retry-after"));
    };
    let failure = from_code(
        action,
        code,
        error.message().unwrap_or("no message"),
        status,
    )
    .with_retry_after_header(header("retry-after"));
    match error
        .meta()
        .extra("aws_request_id")
        .or_else(|| header("x-amzn-requestid"))
        .or_else(|| header("x-amz-request-id"))
    {
        Some(id) => failure.with_request_id(id),
        None => failure,
    }
}

/// Also for failures that arrive inside a successful reply, which have no status of their own.
pub(crate) fn from_code(action: &str, code: &str, message: &str, status: Option<u16>) -> Error {
    // Later lines can echo the signed request, session token included. The encoded blob is only noise.
    let message = message.lines().next().unwrap_or_default();
    let message = message
        .split(" Encoded authorization failure message")
        .next()
        .unwrap_or_default();
    let kind = classify(action, code, message, status);
    advise(
        action,
        Error::new(kind, message)
            .with_code(code)
            .with_operation(action),
    )
}

fn advise(action: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Denied => {
            error.with_hint(format!("Allow the IAM action {action}, then run again."))
        }
        ErrorKind::Credentials => {
            error.with_hint("Renew the credentials, and check this machine's clock.")
        }
        ErrorKind::Protected if DELETES_WITH_PROTECTION.contains(&action) => {
            error.with_remedy(DISABLE_PROTECTION)
        }
        _ => error,
    }
}

const DELETES_WITH_PROTECTION: [&str; 8] = [
    "cloudformation:DeleteStack",
    "dynamodb:DeleteTable",
    "eks:DeleteCluster",
    "logs:DeleteLogGroup",
    "rds:DeleteDBCluster",
    "rds:DeleteDBInstance",
    "ec2:TerminateInstances",
    "elasticloadbalancing:DeleteLoadBalancer",
];

fn without_code<E: StdError + 'static>(
    action: &str,
    error: &SdkError<E, HttpResponse>,
    status: Option<u16>,
) -> Error {
    let causes: Vec<&(dyn StdError + 'static)> =
        std::iter::successors(error.source(), |&cause| cause.source()).collect();
    if causes.iter().any(|cause| cause.is::<LengthLimitError>()) {
        return input::reply_too_large().with_operation(action);
    }
    let fetching = causes
        .iter()
        .find_map(|cause| cause.downcast_ref::<CredentialsError>());
    let assuming = causes
        .iter()
        .find_map(|cause| cause.downcast_ref::<SdkError<AssumeRoleError, HttpResponse>>());
    if let Some(refusal) = assuming {
        return from_sdk("sts:AssumeRole", refusal);
    }
    // The SDK speaks CBOR to CloudWatch, which older imitations of it do not.
    let is_in_cbor = error
        .raw_response()
        .is_some_and(|it| it.headers().contains_key("smithy-protocol"));
    let kind = match (error, status) {
        _ if matches!(fetching, Some(CredentialsError::ProviderTimedOut(_))) => {
            ErrorKind::Transient
        }
        _ if fetching.is_some() => ErrorKind::Credentials,
        (SdkError::ConstructionFailure(_), _) => ErrorKind::Invalid,
        (_, Some(400)) if action.starts_with("cloudwatch:") && !is_in_cbor => {
            ErrorKind::Unsupported
        }
        (_, Some(status @ 300..)) => by_status(status),
        _ => ErrorKind::Transient,
    };
    // Only the outer causes: deeper ones can quote a credential process's output.
    let depth = if fetching.is_some() { 3 } else { causes.len() };
    let mut words: Vec<String> = status
        .map(|status| format!("HTTP {status}"))
        .into_iter()
        .collect();
    words.extend(
        causes
            .iter()
            .take(depth)
            .map(ToString::to_string)
            .filter(|text| text != "other"),
    );
    words.dedup();
    let message = if words.is_empty() {
        error.to_string()
    } else {
        words.join(": ")
    };
    advise(
        action,
        Error::new(kind, message.lines().next().unwrap_or_default()).with_operation(action),
    )
}

const ABOUT_ONE_RESOURCE: &str = "permission to access the specified resource";

fn classify(action: &str, code: &str, message: &str, status: Option<u16>) -> ErrorKind {
    let says = |text: &str| message.to_lowercase().contains(text);
    if let Some(kind) = applications::classify(action, code, message) {
        return kind;
    }
    match (code, action) {
        ("AuthFailure", "ec2:ReleaseAddress") if !says("credentials") => ErrorKind::InUse,
        ("AuthFailure", "ec2:DeregisterImage") if !says("credentials") => ErrorKind::Protected,
        // A service has yet to let go of it.
        ("AuthFailure", "ec2:DeleteNetworkInterface") if says(ABOUT_ONE_RESOURCE) => {
            ErrorKind::InUse
        }
        ("AuthFailure", _) if says("not authorized") || says(ABOUT_ONE_RESOURCE) => {
            ErrorKind::Denied
        }
        ("Client.InvalidHost.Occupied", _) => ErrorKind::InUse,
        ("InvalidParameterValue", "ec2:DeleteNetworkInterface" | "ec2:DeleteNetworkAcl") => {
            ErrorKind::InUse
        }
        ("InvalidParameterValue", "ec2:DeleteSnapshot") => ErrorKind::Protected,
        ("ValidationError", "autoscaling:DeleteAutoScalingGroup") if says("not found") => {
            ErrorKind::NotFound
        }
        ("ValidationException", "events:DeleteRule") => ErrorKind::InUse,
        // The record has gone or changed since it was read. Observing it tells which.
        ("InvalidChangeBatch", _) if says("not found") || says("do not match") => {
            ErrorKind::NotFound
        }
        (
            "InvalidAMIID.Unavailable" | "InvalidPlacementGroup.Unknown" | "Gateway.NotAttached",
            _,
        )
        | (
            "QueueDoesNotExist"
            | "AWS.SimpleQueueService.NonExistentQueue"
            | "ResourceNotFoundException",
            _,
        ) => ErrorKind::NotFound,
        _ if code.ends_with("NotFound") || code.starts_with("NoSuch") => ErrorKind::NotFound,
        ("DependencyViolation" | "DeleteConflict" | "HostedZoneNotEmpty" | "BucketNotEmpty", _)
        | (
            "ExistingVpcEndpointConnections" | "ScalingActivityInProgress" | "DependencyTimeout",
            _,
        ) => ErrorKind::InUse,
        _ if code.ends_with("InUse") => ErrorKind::InUse,
        (
            "RequestLimitExceeded" | "SlowDown" | "TooManyRequestsException" | "TooManyRequests",
            _,
        )
        | ("PriorRequestNotComplete", _) => ErrorKind::Throttled,
        _ if code.contains("Throttl") => ErrorKind::Throttled,
        (
            "UnauthorizedOperation"
            | "OptInRequired"
            | "Blocked"
            | "AllAccessDisabled"
            | "SubscriptionRequiredException",
            _,
        ) => ErrorKind::Denied,
        _ if code.starts_with("AccessDenied") => ErrorKind::Denied,
        (
            "AuthFailure"
            | "InvalidClientTokenId"
            | "UnrecognizedClientException"
            | "InvalidAccessKeyId",
            _,
        )
        | (
            "SignatureDoesNotMatch"
            | "InvalidSignatureException"
            | "IncompleteSignature"
            | "InvalidToken",
            _,
        )
        | (
            "ExpiredToken" | "ExpiredTokenException" | "RequestExpired" | "TokenRefreshRequired",
            _,
        )
        | ("RequestTimeTooSkewed" | "MissingAuthenticationToken", _) => ErrorKind::Credentials,
        ("OperationNotPermitted" | "ManagedRuleException", _) => ErrorKind::Protected,
        (
            "CannotDelete"
            | "UnmodifiableEntity"
            | "UnsupportedOperation"
            | "InvalidAction"
            | "NotImplemented",
            _,
        ) => ErrorKind::Unsupported,
        (
            "ConcurrentModification"
            | "ConcurrentModificationException"
            | "OperationAborted"
            | "RequestTimeout",
            _,
        )
        | (
            "EntityTemporarilyUnmodifiable"
            | "ResourceContention"
            | "InvalidState"
            | "InvalidStateTransition"
            | "SnapshotCreationPerVolumeRateExceeded"
            | "ConcurrentSnapshotLimitExceeded",
            _,
        )
        | ("ServiceUnavailable" | "Unavailable" | "PaginationTokenExpiredException", _) => {
            ErrorKind::Transient
        }
        _ if code.starts_with("Internal") || code.starts_with("Incorrect") => ErrorKind::Transient,
        _ => status.map_or(ErrorKind::Invalid, by_status),
    }
}

/// Only a known code shows that a resource is gone or held, or that credentials are bad. A proxy may have sent the status.
fn by_status(status: u16) -> ErrorKind {
    match ErrorKind::from_http(status) {
        ErrorKind::Credentials => ErrorKind::Denied,
        ErrorKind::NotFound | ErrorKind::InUse | ErrorKind::Unsupported => ErrorKind::Invalid,
        kind => kind,
    }
}

/// One error for several denied calls, which names all their actions.
pub(crate) fn all_denied(denials: &[Error]) -> Option<Error> {
    let first = denials.first()?.clone();
    Some(first.with_hint(format!("Allow {}, then run again.", actions_of(denials))))
}

pub(crate) fn actions_of<'e>(errors: impl IntoIterator<Item = &'e Error>) -> String {
    let actions: BTreeSet<&str> = errors.into_iter().filter_map(Error::operation).collect();
    let noun = if actions.len() == 1 {
        "action"
    } else {
        "actions"
    };
    format!("the IAM {noun} {}", Vec::from_iter(actions).join(", "))
}

/// Whether the call may not be made, or does not exist in this partition.
pub(crate) fn is_out_of_reach(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Denied | ErrorKind::Unsupported)
}

pub(crate) fn protected(what: &str) -> Error {
    Error::new(ErrorKind::Protected, format!("{what} is on")).with_remedy(DISABLE_PROTECTION)
}

pub(crate) fn managed_by_service(service: &str) -> Error {
    Error::new(ErrorKind::Protected, format!("{service} manages it"))
        .with_hint("Remove it through that service.")
}

/// Turns one kind of error into `None`.
pub(crate) trait Tolerate<T> {
    fn unless(self, kind: ErrorKind) -> Result<Option<T>>;

    fn if_found(self) -> Result<Option<T>>
    where
        Self: Sized,
    {
        self.unless(ErrorKind::NotFound)
    }
}

impl<T> Tolerate<T> for Result<T> {
    fn unless(self, kind: ErrorKind) -> Result<Option<T>> {
        match self {
            Err(error) if error.kind() == kind => Ok(None),
            other => other.map(Some),
        }
    }
}

#[cfg(test)]
mod tests;
