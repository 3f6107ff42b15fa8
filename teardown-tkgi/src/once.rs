//! Requests that must not be repeated blindly.

use teardown_core::{Api, Context, ErrorKind, Result};

/// As [`Context::call`], but a request that may have taken effect is not sent again. One that was throttled is.
pub(crate) async fn call_once<T, F>(cx: &Context, api: Api, request: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let attempt = || async {
        match request().await {
            Err(error) if error.kind() == ErrorKind::Throttled => Err(error),
            answer => Ok(answer),
        }
    };
    cx.call(api, attempt).await?
}
