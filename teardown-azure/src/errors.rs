//! Classifies the refusals of Resource Manager and Graph.

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;
use teardown_core::{Error, ErrorKind};

pub(crate) const HOW_TO_UNLOCK: &str =
    "If it should go, remove the lock with `az lock delete`, then run again.";
const MOST_DETAILS: usize = 5;

/// Some replies have their keys in capitals.
fn field<'v>(object: &'v Value, name: &str) -> Option<&'v Value> {
    let mut fields = object.as_object()?.iter();
    fields
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}

fn text<'v>(object: &'v Value, name: &str) -> &'v str {
    field(object, name)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

pub(crate) fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn from_reply(status: StatusCode, headers: &HeaderMap, body: &Value) -> Error {
    let error =
        from_body(Some(status), body).with_retry_after_header(header(headers, "retry-after"));
    let id = header(headers, "x-ms-request-id").or(header(headers, "request-id"));
    id.into_iter().fold(error, Error::with_request_id)
}

/// A failed operation has no status of its own.
pub(crate) fn from_body(status: Option<StatusCode>, body: &Value) -> Error {
    let error = field(body, "error").unwrap_or(body);
    let code = text(error, "code");
    let details = field(error, "details")
        .and_then(Value::as_array)
        .map_or(&[][..], Vec::as_slice);
    let mut message = match (text(error, "message"), status) {
        ("", Some(status)) => format!("the reply was {status}"),
        ("", None) => "its operation failed, and gave no reason".to_owned(),
        (message, _) => message.to_owned(),
    };
    for detail in details
        .iter()
        .take(MOST_DETAILS)
        .map(|it| text(it, "message"))
    {
        // A group gives each member's refusal as JSON within a string.
        let inner: Value = serde_json::from_str(detail).unwrap_or_default();
        let detail = field(&inner, "error").map_or(detail, |it| text(it, "message"));
        message = format!("{message} {detail}").trim_end().to_owned();
    }
    let error = Error::new(classify(status, code), message);
    match code {
        "" => error,
        "ScopeLocked" => error.with_code(code).with_hint(HOW_TO_UNLOCK),
        _ => error.with_code(code),
    }
}

fn classify(status: Option<StatusCode>, code: &str) -> ErrorKind {
    let says_in_use = code.contains("InUse")
        || code.contains("CannotBeDeleted")
        || code.starts_with("CannotDelete");
    match code {
        "ScopeLocked" | "DenyAssignmentAuthorizationFailed" | "RequestDisallowedByPolicy" => {
            ErrorKind::Protected
        }
        "SubscriptionNotFound" => ErrorKind::Invalid,
        "InvalidResourceType"
        | "InvalidResourceNamespace"
        | "NoRegisteredProviderFound"
        | "MissingSubscriptionRegistration" => ErrorKind::Unsupported,
        "AnotherOperationInProgress" | "RetryableError" | "RetryableErrorDueToAnotherOperation" => {
            ErrorKind::Transient
        }
        "NicReservedForAnotherVm" | "OperationNotAllowed" | "ResourceGroupDeletionBlocked"
            if status != Some(StatusCode::TOO_MANY_REQUESTS) =>
        {
            ErrorKind::InUse
        }
        "AuthorizationFailed" | "LinkedAuthorizationFailed" => ErrorKind::Denied,
        _ if code.ends_with("NotFound") => ErrorKind::NotFound,
        _ if says_in_use => ErrorKind::InUse,
        // A proxy's 404 has no code, and says nothing about the resource.
        _ if status == Some(StatusCode::NOT_FOUND) => ErrorKind::Invalid,
        _ => status.map_or(ErrorKind::Transient, |it| ErrorKind::from_http(it.as_u16())),
    }
}

/// The URL is left out, since an operation's is signed.
pub(crate) fn no_reply(failure: reqwest::Error) -> Error {
    Error::new(
        ErrorKind::Transient,
        format!("no reply: {}", deepest(&failure.without_url())),
    )
}

pub(crate) fn deepest(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |it| it.source());
    causes.last().unwrap_or(error).to_string()
}

pub(crate) fn malformed(what: &str) -> Error {
    Error::new(ErrorKind::Transient, format!("the reply {what}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_code_about_the_resource_means_that_it_is_gone() {
        for (status, code, kind) in [
            (404, "ResourceGroupNotFound", ErrorKind::NotFound),
            (404, "SubscriptionNotFound", ErrorKind::Invalid),
            (404, "InvalidResourceType", ErrorKind::Unsupported),
            (404, "", ErrorKind::Invalid),
            (400, "InUseSubnetCannotBeDeleted", ErrorKind::InUse),
            (429, "RetryableError", ErrorKind::Transient),
            (429, "OperationNotAllowed", ErrorKind::Throttled),
            (
                403,
                "DenyAssignmentAuthorizationFailed",
                ErrorKind::Protected,
            ),
        ] {
            let body = json!({"Error": {"Code": code}});
            assert_eq!(
                from_body(StatusCode::from_u16(status).ok(), &body).kind(),
                kind,
                "{code}"
            );
        }
    }
}
