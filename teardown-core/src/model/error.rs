use std::{fmt, sync::Arc, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::{printable, seconds};

/// The longest pause that is honoured. A longer `Retry-After` is cut to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

/// The result of a provider's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the engine should do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call found nothing, which ends that step. The engine observes the resource before it counts it as gone.
    NotFound,
    /// Something blocks the delete. The engine asks the provider for the holders, then waits, backs off or reports the
    /// blocker.
    InUse,
    /// The service throttled the request. The engine slows that API for every resource, and does not count an attempt.
    Throttled,
    /// A temporary failure. The engine retries with jitter, within the resource's deadline.
    Transient,
    /// The caller lacks a permission. Fails the resource at once.
    Denied,
    /// A deliberate guard, such as deletion protection. Fails the resource at once.
    Protected,
    /// Waiting has been tried and will not help, as with a dead finalizer. Fails the resource at once.
    Stuck,
    /// A deadline of the provider's own passed, as for a command. The resource has timed out, and is not tried again.
    TimedOut,
    /// The provider cannot delete this. Fails the resource at once.
    Unsupported,
    /// The request is wrong, or the provider broke. Fails the resource at once.
    Invalid,
    /// The credentials were refused. The engine refreshes them once. A second refusal fails the resource, or ends the
    /// run if a whole listing was refused.
    Credentials,
    /// The run is ending, or the engine has to judge the resource again, so the call was not made or not awaited.
    Cancelled,
}

impl ErrorKind {
    /// What an HTTP status usually means, where the service's own error code says nothing more.
    ///
    /// A 404 is [`NotFound`](Self::NotFound). Where a proxy may have sent it, check that the reply is the service's.
    pub fn from_http(status: u16) -> Self {
        match status {
            401 => Self::Credentials,
            403 => Self::Denied,
            404 | 410 => Self::NotFound,
            // The resource has changed since it was judged, so the engine has to observe it again.
            412 => Self::NotFound,
            405 | 501 => Self::Unsupported,
            409 | 423 => Self::InUse,
            429 => Self::Throttled,
            408 | 425 | 499.. => Self::Transient,
            _ => Self::Invalid,
        }
    }
}

/// A classified failure. It reaches logs and reports, so it must never hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Error(Arc<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// The service's own error code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    /// The API call that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    operation: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    request_id: Option<String>,
    /// What a person can do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    /// Values for `--allow` that would clear this error.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    remedies: Vec<String>,
    /// How many seconds the service asks the caller to wait before retrying.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        with = "seconds::optional"
    )]
    #[schemars(with = "Option<f64>")]
    retry_after: Option<Duration>,
}

impl Error {
    /// An error with the service's message, or one that names the cause.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Arc::new(Details {
            kind,
            message,
            code: None,
            operation: None,
            request_id: None,
            hint: None,
            remedies: Vec::new(),
            retry_after: None,
        }))
    }

    /// The error for an HTTP reply, with the value of its `Retry-After` header if it has one.
    ///
    /// ```
    /// # use teardown_core::{Error, ErrorKind};
    /// let error = Error::from_http(429, Some("7"), "slow down");
    /// assert_eq!((error.kind(), error.retry_after().unwrap().as_secs()), (ErrorKind::Throttled, 7));
    /// ```
    pub fn from_http(status: u16, retry_after: Option<&str>, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::from_http(status), message)
            .with_code(format!("HTTP {status}"))
            .with_retry_after_header(retry_after)
    }

    /// Clones share their details, since a million resources may have the same error.
    fn details_mut(&mut self) -> &mut Details {
        Arc::make_mut(&mut self.0)
    }

    /// Reclassifies the error.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.details_mut().kind = kind;
        self
    }

    /// Records the service's own error code.
    #[must_use]
    pub fn with_code(mut self, code: impl Into<String>) -> Self {
        self.details_mut().code = Some(code.into());
        self
    }

    /// Records the call that failed. [`Context::call`](crate::Context::call) does this by itself.
    #[must_use]
    pub fn with_operation(mut self, operation: impl Into<String>) -> Self {
        self.details_mut().operation = Some(operation.into());
        self
    }

    /// Records the id by which the service's support can find the request.
    #[must_use]
    pub fn with_request_id(mut self, id: impl Into<String>) -> Self {
        self.details_mut().request_id = Some(id.into());
        self
    }

    /// Says, in a sentence, what a person can do next.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.details_mut().hint = Some(hint.into());
        self
    }

    /// Offers a [`Remedy`](crate::Remedy), as `NAME` or `NAME=ARGUMENT`.
    ///
    /// The engine applies it only if the user allowed exactly this text.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.details_mut().remedies.push(remedy.into());
        self
    }

    /// Records the service's `Retry-After`. The engine does not repeat the request sooner.
    #[must_use]
    pub fn with_retry_after(mut self, pause: Duration) -> Self {
        self.details_mut().retry_after = Some(pause);
        self
    }

    /// Like [`with_retry_after`](Self::with_retry_after), but parses the header as seconds or as a date. Any other
    /// value is ignored.
    #[must_use]
    pub fn with_retry_after_header(self, header: Option<&str>) -> Self {
        match header.and_then(|text| pause_in(text.trim(), Timestamp::now())) {
            Some(pause) => self.with_retry_after(pause),
            None => self,
        }
    }

    /// Adds to the message, in brackets.
    #[must_use]
    pub fn with_detail(mut self, detail: &str) -> Self {
        self.details_mut().message = format!("{} ({detail})", self.0.message);
        self
    }

    /// How the engine treats this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, in words.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The service's own error code.
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref()
    }

    /// The call that failed.
    pub fn operation(&self) -> Option<&str> {
        self.0.operation.as_deref()
    }

    /// The service's id for the failed request.
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// What a person can do next.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// How long the service asks the caller to wait before retrying, up to a day.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after.map(|pause| pause.min(LONGEST_PAUSE))
    }

    /// The remedies on offer.
    pub fn remedies(&self) -> &[String] {
        &self.0.remedies
    }
}

fn pause_in(header: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTimeParser::new().parse_timestamp(header).ok()?;
    now.duration_until(date).try_into().ok()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for prefix in [self.operation(), self.code()].into_iter().flatten() {
            write!(f, "{}: ", printable(prefix))?;
        }
        f.write_str(&printable(self.message()))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind as Io;
        let kind = match error.kind() {
            Io::NotFound => ErrorKind::NotFound,
            Io::DirectoryNotEmpty | Io::ResourceBusy => ErrorKind::InUse,
            Io::PermissionDenied | Io::ReadOnlyFilesystem => ErrorKind::Denied,
            Io::InvalidInput | Io::InvalidData | Io::NotADirectory | Io::IsADirectory => {
                ErrorKind::Invalid
            }
            Io::Unsupported => ErrorKind::Unsupported,
            _ => ErrorKind::Transient,
        };
        Self::new(kind, error.to_string())
    }
}

/// The parser's own message is left out, since it may quote a secret.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let place = format!("line {}, column {}", error.line(), error.column());
        if error.is_eof() || error.is_io() {
            Self::new(
                ErrorKind::Transient,
                format!("the JSON is cut short at {place}"),
            )
        } else {
            Self::new(
                ErrorKind::Invalid,
                format!("the JSON is not as expected at {place}"),
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-01T12:00:00Z".parse().unwrap();
        let seconds = |header| pause_in(header, now).map(|pause| pause.as_secs());
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Thu, 01 Jan 2026 12:01:30 GMT"), Some(90));
        for header in ["Thu, 01 Jan 2026 11:00:00 GMT", "-1", "soon", ""] {
            assert_eq!(seconds(header), None, "{header}");
        }
    }

    #[test]
    fn a_reply_that_cannot_be_parsed_is_not_quoted() {
        let error = Error::from(serde_json::from_str::<u32>(r#""hunter2""#).unwrap_err());
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}
