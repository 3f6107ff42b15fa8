//! Classifies Google's errors. Every service, and both forms of a Compute failure, pass through [`classify`].

use google_cloud_gax::error::{
    CredentialsError,
    rpc::{Code, Status, StatusDetails},
};
use teardown_core::{Error, ErrorKind, Result};

use crate::{access::HOW_TO_SIGN_IN, remedies::DISABLE_PROTECTION};

pub(crate) const UNPROTECTED: &str = "turned off deletion protection";
const DISABLED: &str = "SERVICE_DISABLED";
const NO_REPLY: &str = "no reply";
const ENABLE_IN: &str = "Enable the API in project ";

/// `reasons` are Google's codes, most specific first, in either `camelCase` or `UPPER_CASE`.
pub(crate) fn classify(status: u16, reasons: &[&str], message: &str) -> Error {
    let plain: Vec<_> = reasons
        .iter()
        .map(|reason| reason.replace('_', "").to_ascii_lowercase())
        .collect();
    let is = |wanted: &[&str]| {
        plain
            .iter()
            .any(|reason| wanted.iter().any(|wanted| reason.ends_with(wanted)))
    };
    let error = |kind| {
        let code = reasons
            .first()
            .map_or_else(|| format!("HTTP {status}"), |reason| (*reason).to_owned());
        Error::new(kind, message).with_code(code)
    };
    match status {
        _ if is(&["resourceinusebyanotherresource", "containernotempty"]) => {
            error(ErrorKind::InUse)
        }
        // A quota answers 403, just as a denial does.
        _ if status == 429
            || is(&[
                "limitexceeded",
                "quotaexceeded",
                "rateexceeded",
                "resourceexhausted",
            ]) =>
        {
            error(ErrorKind::Throttled)
        }
        _ if is(&["servicedisabled", "accessnotconfigured"]) => error(ErrorKind::Denied)
            .with_code(DISABLED)
            .with_hint("Enable the API, or leave its resources out with --skip-kind."),
        _ if is(&["retentionpolicynotmet", "objectunderactivehold"]) => error(ErrorKind::Protected),
        _ if is(&["resourcenotready", "operationinprogress", "aborted"]) => {
            error(ErrorKind::Transient)
        }
        // These have no code of their own.
        400 if message.contains("peering operation in progress") => error(ErrorKind::Transient),
        400 if message.contains("running incompatible operation") => error(ErrorKind::Transient),
        400 if message.contains("protected against deletion")
            || message.contains("instance is protected")
            || message.contains("deletion protection") =>
        {
            lifted_by_remedy(error(ErrorKind::Protected))
        }
        401 => error(ErrorKind::Credentials).with_hint(HOW_TO_SIGN_IN),
        403 => error(ErrorKind::Denied).with_hint("Grant the permission, then run again."),
        _ if is(&["resourcenotfound"]) => error(ErrorKind::NotFound),
        // A proxy may have sent it, and it must not pass for a kind that cannot be read.
        405 => error(ErrorKind::Invalid),
        _ => error(ErrorKind::from_http(status)),
    }
}

pub(crate) fn retry_after(headers: &http::HeaderMap) -> Option<&str> {
    headers.get(http::header::RETRY_AFTER)?.to_str().ok()
}

pub(crate) fn from_status(http: u16, status: &Status) -> Error {
    let mut reasons: Vec<&str> = status
        .details
        .iter()
        .filter_map(|detail| match detail {
            StatusDetails::ErrorInfo(info) if !info.reason.is_empty() => Some(&*info.reason),
            _ => None,
        })
        .collect();
    if status.code != Code::Unknown {
        reasons.push(status.code.name());
    }
    let error = classify(http, &reasons, &status.message);
    let consumer = status.details.iter().find_map(|detail| match detail {
        StatusDetails::ErrorInfo(info) => info.metadata.get("consumer")?.strip_prefix("projects/"),
        _ => None,
    });
    match consumer.filter(|_| is_disabled(&error)) {
        Some(project) => error.with_hint(format!(
            "{ENABLE_IN}{project}, whose quota the call uses, or leave its resources out with --skip-kind."
        )),
        None => error,
    }
}

/// The failure of a long-running operation, which has an RPC code and no HTTP status.
pub(crate) fn from_rpc(code: i32, message: &str) -> Error {
    let code = Code::from(code);
    let http = match code {
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => 400,
        Code::PermissionDenied => 403,
        Code::NotFound => 404,
        _ => 500,
    };
    classify(http, &[code.name()], message)
}

pub(crate) fn from_sdk(error: google_cloud_gax::error::Error) -> Error {
    let credentials = causes(&error).find_map(|cause| cause.downcast_ref::<CredentialsError>());
    let failure = match (credentials, error.http_status_code(), error.status()) {
        (Some(credentials), ..) => from_credentials(credentials),
        (_, Some(http), Some(status)) => from_status(http, status),
        (_, Some(http), None) => without_status(http),
        _ if error.is_binding() || error.is_serialization() => {
            Error::new(ErrorKind::Invalid, error.to_string())
        }
        // The parser's own message may quote the reply, and an instance's metadata can hold secrets.
        _ if error.is_deserialization() => malformed_reply(),
        _ => no_reply(&error),
    };
    failure.with_retry_after_header(error.http_headers().and_then(retry_after))
}

pub(crate) fn from_credentials(error: &CredentialsError) -> Error {
    let kind = if error.is_transient() {
        ErrorKind::Transient
    } else {
        ErrorKind::Credentials
    };
    let causes: Vec<_> = causes(error).map(ToString::to_string).collect();
    let message = match causes.last() {
        // The PEM parser quotes the line that it stumbled on.
        _ if causes
            .iter()
            .any(|cause| cause.contains("private key") || cause.contains("PKCS8")) =>
        {
            "the service account's private key cannot be read".into()
        }
        cause => format!(
            "no access token could be had: {}",
            cause.map_or("", String::as_str)
        ),
    };
    Error::new(kind, message).with_hint(HOW_TO_SIGN_IN)
}

/// An answer that is not Google's usual error, as from a proxy. Its 404 says nothing about the resource.
pub(crate) fn without_status(http: u16) -> Error {
    let error = classify(http, &[], "the answer is not from a Google API");
    match error.kind() {
        ErrorKind::NotFound => error.with_kind(ErrorKind::Invalid),
        _ => error,
    }
}

pub(crate) fn no_reply(error: &(dyn std::error::Error + 'static)) -> Error {
    let root = causes(error)
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    Error::new(ErrorKind::Transient, format!("{NO_REPLY}: {root}"))
}

pub(crate) fn is_silence(error: &Error) -> bool {
    error.kind() == ErrorKind::TimedOut || error.message().starts_with(NO_REPLY)
}

pub(crate) fn malformed_reply() -> Error {
    Error::new(ErrorKind::Transient, "the reply is malformed")
}

pub(crate) fn protected() -> Error {
    lifted_by_remedy(Error::new(
        ErrorKind::Protected,
        "deletion protection is on",
    ))
}

pub(crate) fn unreachable(places: &[String]) -> Error {
    Error::new(
        ErrorKind::Transient,
        format!("{} cannot be reached", places.join(", ")),
    )
    .with_code("UNREACHABLE")
    .with_hint("Run again when the outage is over.")
}

pub(crate) fn is_disabled(error: &Error) -> bool {
    error.code() == Some(DISABLED)
}

/// The id or number of the project in which Google found the API disabled.
pub(crate) fn disabled_in(error: &Error) -> Option<&str> {
    error.hint()?.strip_prefix(ENABLE_IN)?.split(',').next()
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// For an operation. Without the right to read it, a look at its resource tells as much.
pub(crate) fn if_readable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Denied => Ok(None),
        other => optional(other),
    }
}

/// Returns a conflict as the inner error, because `Context::call` would otherwise send the same stale request again.
pub(crate) fn or_conflict<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if error.code() != Some("ABORTED") => Err(error),
        other => Ok(other),
    }
}

fn lifted_by_remedy(error: Error) -> Error {
    error.with_remedy(DISABLE_PROTECTION)
}

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_decide_before_statuses() {
        for (status, reason, kind) in [
            (403, "rateLimitExceeded", ErrorKind::Throttled),
            (
                403,
                "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED",
                ErrorKind::Throttled,
            ),
            (
                403,
                "RESOURCE_OPERATION_RATE_EXCEEDED",
                ErrorKind::Throttled,
            ),
            (403, "forbidden", ErrorKind::Denied),
            (403, "retentionPolicyNotMet", ErrorKind::Protected),
            (400, "resourceInUseByAnotherResource", ErrorKind::InUse),
            (400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", ErrorKind::InUse),
            (400, "RESOURCE_NOT_READY", ErrorKind::Transient),
            (400, "badRequest", ErrorKind::Invalid),
            (409, "ABORTED", ErrorKind::Transient),
            (409, "conflict", ErrorKind::InUse),
            (401, "authError", ErrorKind::Credentials),
            (503, "backendError", ErrorKind::Transient),
        ] {
            assert_eq!(
                classify(status, &[reason], "").kind(),
                kind,
                "{status} {reason}"
            );
        }
    }

    #[test]
    fn a_proxys_404_does_not_mean_gone() {
        assert!(optional::<()>(Err(without_status(404))).is_err());
        assert_eq!(
            optional::<()>(Err(classify(404, &["notFound"], ""))),
            Ok(None)
        );
    }
}
