//! Stands between the engine and the provider under test, to make awkward calls and to check the answers.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures::FutureExt;
use teardown_core::{
    CancellationToken, Context, Error, ErrorKind, Identity, Item, Kind, Mark, Observation,
    Provider, Remedy, Resource, Result, Sink, Step, async_trait,
};

use super::Bed;

/// What to do to each delete.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trial {
    None,
    /// Send it twice, and once more when the resource is gone.
    Repeat,
    /// Send it after the run is cancelled.
    Cancel,
    /// Drop it at its first `await`.
    Drop,
    /// Send it after something has come to hold the resource.
    Hold,
}

/// The first fault of each check.
#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Vec<(&'static str, String)>>>);

impl Log {
    pub(super) fn fail(&self, check: &'static str, fault: String) {
        let mut faults = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if faults.iter().all(|(known, _)| *known != check) {
            faults.push((check, fault));
        }
    }

    pub(super) fn take(&self) -> Vec<(&'static str, String)> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub(super) struct Probe<B: Bed> {
    inner: B::Provider,
    bed: Arc<B>,
    trial: Trial,
    log: Log,
    cancel: CancellationToken,
}

impl<B: Bed> Probe<B> {
    pub(super) fn new(
        inner: B::Provider,
        bed: Arc<B>,
        trial: Trial,
        log: Log,
        cancel: CancellationToken,
    ) -> Self {
        Self {
            inner,
            bed,
            trial,
            log,
            cancel,
        }
    }

    async fn stop(&self, cx: &Context) -> Error {
        self.cancel.cancel();
        loop {
            match cx.call("conformance", || std::future::ready(Ok(()))).await {
                Ok(()) => tokio::time::sleep(Duration::from_millis(1)).await,
                Err(cancelled) => return cancelled,
            }
        }
    }

    async fn delete_twice(&self, cx: &Context, item: &Item) -> Result<Step> {
        let step = self.inner.delete(cx, item).await?;
        if step == Step::Gone {
            self.said_gone(cx, item, "delete").await;
        } else if let Err(error) = self.inner.delete(cx, item).await
            && !matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::InUse | ErrorKind::Transient
            )
        {
            self.log.fail(
                "deleting twice",
                format!("a second delete of {} failed for good: {error}", item.key),
            );
        }
        Ok(step)
    }

    async fn said_gone(&self, cx: &Context, item: &Item, method: &str) {
        let key = &item.key;
        if self.bed.inventory().await.contains(key) {
            let fault = format!(
                "{method} reported {key} gone too early: it still exists. Until it has gone, delete answers Accepted and observe Deleting"
            );
            return self.log.fail("gone means gone", fault);
        }
        let fault = match (
            self.inner.delete(cx, item).await,
            self.inner.observe(cx, item).await,
        ) {
            (Err(error), _) if error.kind() != ErrorKind::NotFound => {
                format!(
                    "delete errors on {key}, which is not found: {:?}: {error}. Answer Gone, or ErrorKind::NotFound",
                    error.kind()
                )
            }
            (_, Ok(Observation::Gone)) => return,
            (_, other) => format!(
                "observe must answer Gone for {key}, which is not found, but gave {other:?}"
            ),
        };
        self.log.fail("deleting what is gone", fault);
    }

    async fn delete_held(&self, cx: &Context, item: &Item) {
        if !self.bed.hold(&item.key).await {
            return;
        }
        let fault = match self.inner.delete(cx, item).await {
            _ if !self.bed.inventory().await.contains(&item.key) => {
                "was deleted, though something else held it".into()
            }
            Ok(Step::Gone) => "was reported gone, though the service refused".into(),
            Err(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::InUse | ErrorKind::Protected | ErrorKind::Stuck
                ) =>
            {
                format!(
                    "is held, which is ErrorKind::InUse, but delete gave {:?}: {error}",
                    error.kind()
                )
            }
            Ok(_) | Err(_) => match self.inner.observe(cx, item).await {
                Ok(Observation::Gone) => "was observed as gone, though the service refused".into(),
                _ => return,
            },
        };
        self.log.fail("refusals", format!("{} {fault}", item.key));
    }
}

#[async_trait]
impl<B: Bed> Provider for Probe<B> {
    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        match self.trial {
            Trial::None => return self.inner.delete(cx, item).await,
            Trial::Repeat => return self.delete_twice(cx, item).await,
            Trial::Cancel => {
                self.stop(cx).await;
                if self.inner.delete(cx, item).await.is_ok()
                    || !self.bed.inventory().await.contains(&item.key)
                {
                    let fault = "delete changed the service after the run was cancelled; send every request through Context::call";
                    self.log.fail("cancellation", fault.into());
                }
            }
            Trial::Drop => drop(self.inner.delete(cx, item).now_or_never()),
            Trial::Hold => self.delete_held(cx, item).await,
        }
        Err(self.stop(cx).await)
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        let seen = self.inner.observe(cx, item).await;
        let is_gone = match &seen {
            Ok(seen) => *seen == Observation::Gone,
            Err(_) => {
                self.trial == Trial::Repeat && !self.bed.inventory().await.contains(&item.key)
            }
        };
        if is_gone && self.trial == Trial::Repeat {
            self.said_gone(cx, item, "observe").await;
            return Ok(Observation::Gone);
        }
        seen
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        match self.trial {
            Trial::None => self.inner.delete_batch(cx, items).await,
            _ => {
                Ok(futures::future::join_all(items.iter().map(|item| self.delete(cx, item))).await)
            }
        }
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        match self.trial {
            Trial::None => self.inner.observe_batch(cx, items).await,
            _ => Ok(
                futures::future::join_all(items.iter().map(|item| self.observe(cx, item))).await,
            ),
        }
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        self.inner.discover(cx, sink).await
    }

    fn name(&self) -> &str {
        self.inner.name()
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        self.inner.identify(cx).await
    }

    fn kind(&self, kind: &str) -> Kind {
        self.inner.kind(kind)
    }

    fn kinds(&self) -> Vec<String> {
        self.inner.kinds()
    }

    fn marks(&self) -> Vec<Mark> {
        self.inner.marks()
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        self.inner.holders(cx, item, refusal).await
    }

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        self.inner.release(cx, item).await
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        self.inner.detach(cx, from, to).await
    }

    async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
        self.inner.adopt(cx, item).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        self.inner.remedies()
    }

    async fn refresh_credentials(&self) {
        self.inner.refresh_credentials().await;
    }
}
