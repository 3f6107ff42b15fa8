//! Classifies failures, and keeps secrets out of their text.

use kube::client::AuthError;
use serde::Deserialize;
use teardown_core::{Error, ErrorKind};

/// A precondition did not hold, so the object is no longer as it was seen.
pub(crate) const CONFLICT: &str = "Conflict";
pub(crate) const INVALID: &str = "Invalid";
pub(crate) const EXPIRED: &str = "Expired";
pub(crate) const NOT_SERVED: &str = "NotServed";
pub(crate) const WEBHOOK_FAILED: &str = "WebhookFailed";
pub(crate) const CONVERSION_FAILED: &str = "ConversionFailed";

const WEBHOOK_CALL: &str = "failed calling webhook \"";
const LONGEST_MESSAGE: usize = 600;

/// What is passed on from a message that may quote a Secret.
const KNOWN_FAULTS: [&str; 7] = [
    "no endpoints available",
    "connection refused",
    "deadline exceeded",
    "failed to verify certificate",
    "request timed out",
    "leader changed",
    "not found",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    message: String,
    reason: String,
}

/// With `sensitive`, text that could quote the object is left out.
pub(super) fn from_response(status: u16, body: &[u8], sensitive: bool) -> Error {
    let Status {
        mut message,
        mut reason,
    } = serde_json::from_slice(body).unwrap_or_default();
    if message.is_empty() {
        message = format!("the server answered {status}");
    }
    // These have no code of their own: each arrives as whatever the failing layer made of it.
    let veto = ["denied the request", "denied request"]
        .iter()
        .find_map(|words| Some(message.find(words)? + words.len()));
    let kind = match status {
        _ if veto.is_some() => ErrorKind::Protected,
        _ if message.contains(WEBHOOK_CALL) => {
            reason = WEBHOOK_FAILED.into();
            ErrorKind::Stuck
        }
        _ if message.contains("conversion webhook for") => {
            reason = CONVERSION_FAILED.into();
            ErrorKind::Stuck
        }
        409 => ErrorKind::NotFound,
        // A cache that cannot start gives this answer for ever, so it must not count as a throttle, which is retried
        // without limit.
        429 if message.contains("storage is (re)initializing") => ErrorKind::Transient,
        410 => {
            reason = EXPIRED.into();
            ErrorKind::Stuck
        }
        _ => ErrorKind::from_http(status),
    };
    match veto {
        Some(end) if sensitive => message.truncate(end),
        None if sensitive
            && (kind == ErrorKind::Invalid || kind == ErrorKind::Stuck || status >= 500) =>
        {
            message = withheld(status, &message);
        }
        _ => message.truncate(message.floor_char_boundary(LONGEST_MESSAGE)),
    }
    let error = Error::new(kind, message);
    let error = if reason.is_empty() {
        error
    } else {
        error.with_code(reason)
    };
    match kind {
        ErrorKind::Denied => error.with_hint("Grant that permission, then run again."),
        ErrorKind::Protected => {
            error.with_hint("A live admission policy refuses this. Satisfy or change it.")
        }
        _ => error,
    }
}

/// Validation quotes the object, and the server passes on whatever a failing webhook answered.
fn withheld(status: u16, message: &str) -> String {
    let webhook = message
        .split_once(WEBHOOK_CALL)
        .and_then(|(_, rest)| rest.split('"').next());
    let subject = webhook.map_or_else(
        || format!("the server answered {status}"),
        |it| format!("{WEBHOOK_CALL}{it}\""),
    );
    let fault = KNOWN_FAULTS
        .into_iter()
        .find(|fault| message.contains(fault));
    format!(
        "{subject}: {}",
        fault.unwrap_or("the server's message is not shown, because it may quote a Secret")
    )
}

/// The admission webhook that could not be called, if that is what `error` is about.
pub(crate) fn failed_webhook(error: &Error) -> Option<&str> {
    let (_, rest) = error
        .message()
        .split_once(WEBHOOK_CALL)
        .filter(|_| error.code() == Some(WEBHOOK_FAILED))?;
    rest.split('"').next()
}

pub(super) fn from_transport(error: &kube::Error) -> Error {
    let causes = || {
        std::iter::successors(Some(error as &dyn std::error::Error), |cause| {
            cause.source()
        })
    };
    let auth = causes().find_map(|cause| cause.downcast_ref::<AuthError>());
    // A credential plugin's output is a credential.
    let refusal = auth.map(|auth| match auth {
        AuthError::AuthExecRun { out, .. } => {
            format!("the credential plugin failed ({})", out.status)
        }
        AuthError::AuthExecParse(_) | AuthError::AuthExec(_) => {
            "the credential plugin gave no usable answer".into()
        }
        other => other.to_string(),
    });
    if let Some(cause) = refusal {
        return Error::new(ErrorKind::Credentials, cause)
            .with_hint("Check the kubeconfig's user with kubectl.");
    }
    let cause = causes().last().map(ToString::to_string).unwrap_or_default();
    match error {
        kube::Error::Service(_) | kube::Error::HyperError(_)
            if !cause.contains("invalid peer certificate") =>
        {
            Error::new(
                ErrorKind::Transient,
                format!("the connection failed: {cause}"),
            )
        }
        _ => Error::new(ErrorKind::Invalid, format!("cannot connect: {cause}"))
            .with_hint("Check the kubeconfig."),
    }
}

/// Serde's own message may quote a value.
pub(crate) fn unreadable(error: &serde_json::Error) -> Error {
    let cause = format!(
        "the answer is not what Kubernetes sends (line {}, column {})",
        error.line(),
        error.column()
    );
    Error::new(ErrorKind::Transient, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, message: &str) -> Error {
        from_response(
            status,
            serde_json::json!({ "message": message })
                .to_string()
                .as_bytes(),
            true,
        )
    }

    #[test]
    fn a_live_veto_is_not_a_dead_webhook() {
        let dead = answer(
            500,
            "Internal error occurred: failed calling webhook \"a.b\": no endpoints",
        );
        assert_eq!(
            (dead.kind(), failed_webhook(&dead)),
            (ErrorKind::Stuck, Some("a.b"))
        );
        let veto = answer(
            500,
            "admission webhook \"a.b\" denied the request: failed calling webhook \"c\"",
        );
        assert_eq!(
            (veto.kind(), failed_webhook(&veto)),
            (ErrorKind::Protected, None)
        );
    }

    #[test]
    fn refusals_do_not_quote_a_secret() {
        for message in [
            "admission webhook \"a\" denied the request: hunter2",
            "Invalid value: {\"data\": \"hunter2\"}",
        ] {
            assert!(!answer(422, message).to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_failing_webhook_that_echoes_a_secret_is_named_and_not_quoted() {
        let echo = answer(
            500,
            r#"failed calling webhook "a.b": an error on the server ("bad data: hunter2")"#,
        );
        assert_eq!(failed_webhook(&echo), Some("a.b"));
        for error in [
            echo,
            answer(
                500,
                "Internal error occurred: cannot decode the patched object: hunter2",
            ),
        ] {
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
        let refused = answer(
            500,
            r#"failed calling webhook "a.b": dial tcp: connection refused"#,
        );
        assert_eq!(
            refused.message(),
            r#"failed calling webhook "a.b": connection refused"#
        );
    }

    #[test]
    fn a_cache_that_never_starts_is_not_a_throttle() {
        assert_eq!(
            answer(429, "storage is (re)initializing").kind(),
            ErrorKind::Transient
        );
        assert_eq!(
            from_response(429, b"<html>", false).kind(),
            ErrorKind::Throttled
        );
    }
}
