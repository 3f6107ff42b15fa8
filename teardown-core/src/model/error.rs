use std::{fmt, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::{printable, seconds};

/// A service that asks for a longer pause than this is taken to ask for this.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

/// The result of a provider's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the engine should do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Ends that step. The engine observes the resource before it calls it gone.
    NotFound,
    /// Something holds the resource. The engine asks who, then waits, backs off or names the blocker.
    InUse,
    /// Slows that API for every resource, and costs the resource no attempt.
    Throttled,
    /// Retried with jitter, within the resource's deadline.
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
    /// The credentials were refused. Refreshed once. A second refusal fails the resource, and one of a whole listing ends the run.
    Credentials,
    /// The run is ending, or the engine has to judge the resource again, so the call was not made or not awaited.
    Cancelled,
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
    /// How many seconds the service asks to be left alone.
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

    /// Clones share their details, since one error may stand for a million resources.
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

    pub(crate) fn with_detail(mut self, detail: &str) -> Self {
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

    /// How long the service asks to be left alone, up to a day.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after.map(|pause| pause.min(LONGEST_PAUSE))
    }

    /// The remedies on offer.
    pub fn remedies(&self) -> &[String] {
        &self.0.remedies
    }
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
