//! The error codes of the services that only applications use. Several of them have one code for everything.

use teardown_core::ErrorKind;

use super::DELETES_WITH_PROTECTION;

const SERVICES: [&str; 15] = [
    "acm",
    "cloudformation",
    "cloudwatch",
    "dynamodb",
    "ecr",
    "ecs",
    "eks",
    "elasticache",
    "kms",
    "lambda",
    "logs",
    "rds",
    "secretsmanager",
    "sns",
    "ssm",
];

/// `None` where the general rules apply.
pub(super) fn classify(action: &str, code: &str, message: &str) -> Option<ErrorKind> {
    let service = SERVICES
        .into_iter()
        .find(|it| action.split(':').next() == Some(it))?;
    let message = message.to_lowercase();
    let says = |text: &str| message.contains(text);
    let is_vague = code.starts_with("Validation")
        || code.starts_with("InvalidParameter")
        || code.starts_with("InvalidRequest");
    let says_protected = [
        "protected",
        "deletion protection",
        "deletionprotection",
        "terminationprotection",
    ]
    .into_iter()
    .any(says);
    Some(match (service, code) {
        _ if is_vague && says_protected && DELETES_WITH_PROTECTION.contains(&action) => {
            ErrorKind::Protected
        }
        ("cloudformation", "ValidationError")
            if says("cannot be deleted while in status") || says("in use by") =>
        {
            ErrorKind::InUse
        }
        ("cloudformation", "ValidationError")
            if message.starts_with("stack") && says("does not exist") =>
        {
            ErrorKind::NotFound
        }
        ("cloudformation", "ValidationError") if says("not imported by any stack") => {
            ErrorKind::NotFound
        }
        // These say nothing of whether the resource is there.
        (
            _,
            "TypeNotFoundException" | "UnsupportedActionException" | "UnknownOperationException",
        ) => ErrorKind::Unsupported,
        // Services that imitate these may lack a call.
        _ if message.starts_with("no route for") => ErrorKind::Unsupported,
        // moto's listing of option groups always fails so.
        ("rds", "InternalFailure") if message.starts_with("keyerror(") => ErrorKind::Unsupported,
        ("ecs", "ClientException")
            if says("unable to describe task definition") || says("does not exist") =>
        {
            ErrorKind::NotFound
        }
        ("ssm", "InvalidResourceId") | ("cloudwatch", "ResourceNotFound") => ErrorKind::NotFound,
        _ if code.ends_with("NotFoundFault") || code.ends_with("NotFoundException") => {
            ErrorKind::NotFound
        }
        (_, "AuthorizationError" | "KMSAccessDenied") => ErrorKind::Denied,
        ("dynamodb" | "logs", "LimitExceededException") => ErrorKind::Throttled,
        ("rds" | "elasticache", _) if code.starts_with("Invalid") && code.contains("State") => {
            ErrorKind::InUse
        }
        (
            _,
            "ResourceInUseException"
            | "ResourceConflictException"
            | "ResourceConflict"
            | "ConcurrentOperationException"
            | "UpdateInProgressException",
        ) => ErrorKind::InUse,
        ("ecs", _) if code.starts_with("ClusterContains") => ErrorKind::InUse,
        _ => return None,
    })
}
