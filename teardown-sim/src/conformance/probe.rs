//! Stands between the engine and the provider under test, to make awkward calls and to check the answers.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use teardown_core::{
    CancellationToken, Context, Error, ErrorKind, Identity, Item, Kind, Mark, Observation,
    Provider, Remedy, Resource, Result, Sink, Snapshot, Step, Tags, async_trait,
};

use super::{Bed, bystanders::Bystanders, findings::Log};

/// How often, and how far apart, a delete that must not succeed is polled.
pub(super) const POLLS: u32 = 50;
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(200);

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
    /// The same, and then wait for a refusal that comes late, and ask who the holder is.
    HoldAndFollow,
}

pub(super) struct Probe<B: Bed> {
    inner: B::Provider,
    bed: Arc<B>,
    trial: Trial,
    log: Log,
    bystanders: Bystanders,
    cancel: CancellationToken,
}

impl<B: Bed> Probe<B> {
    pub(super) fn new(
        inner: B::Provider,
        bed: Arc<B>,
        trial: Trial,
        log: Log,
        bystanders: Bystanders,
        cancel: CancellationToken,
    ) -> Self {
        Self {
            inner,
            bed,
            trial,
            log,
            bystanders,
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
            return self.log.skip("refusals", "the bed has no `hold`");
        }
        let mut answer = self.inner.delete(cx, item).await;
        if self.trial == Trial::HoldAndFollow {
            answer = self.follow(cx, item, answer).await;
        }
        let fault = match answer {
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

    /// A refusal that comes in the background takes the place of the delete's own answer.
    async fn follow(&self, cx: &Context, item: &Item, mut answer: Result<Step>) -> Result<Step> {
        for _ in 0..POLLS {
            let Ok(Step::Accepted(token)) = &answer else {
                break;
            };
            match self
                .inner
                .observe(cx, &item.clone().with_token(token.clone()))
                .await
            {
                Ok(Observation::Failed(error)) => answer = Err(error),
                Ok(Observation::Gone) => answer = Ok(Step::Gone),
                // A pause outside a call would count as the provider's silence.
                _ => {
                    cx.call("conformance", || tokio::time::sleep(POLL_INTERVAL).map(Ok))
                        .await?
                }
            }
        }
        if let Err(refusal) = &answer
            && refusal.kind() == ErrorKind::InUse
        {
            match self.inner.holders(cx, item, refusal).await {
                Ok(holders) if holders.is_empty() => self
                    .log
                    .skip("holders", "the provider names no holder after a refusal"),
                Ok(holders) if holders.iter().all(|it| it.key != item.key) => {}
                Ok(_) => self.log.fail(
                    "holders",
                    format!("{} is named as its own holder", item.key),
                ),
                Err(error) => self.log.fail(
                    "holders",
                    format!("asking who holds {} failed: {error}", item.key),
                ),
            }
        }
        answer
    }
}

#[async_trait]
#[deny(
    clippy::missing_trait_methods,
    reason = "a default would hide the provider's own method"
)]
impl<B: Bed> Provider for Probe<B> {
    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        self.bystanders.spare(&item.key, &self.log)?;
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
            Trial::Hold | Trial::HoldAndFollow => self.delete_held(cx, item).await,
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
            self.bystanders.spare(&item.key, &self.log)?;
            self.said_gone(cx, item, "observe").await;
            return Ok(Observation::Gone);
        }
        seen
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        for item in items {
            self.bystanders.spare(&item.key, &self.log)?;
        }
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
        self.bystanders.spare(&item.key, &self.log)?;
        self.inner.release(cx, item).await
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        self.bystanders.spare(&from.key, &self.log)?;
        self.inner.detach(cx, from, to).await
    }

    async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
        self.bystanders.spare(&item.key, &self.log)?;
        self.inner.adopt(cx, item).await
    }

    fn auxiliary_kinds(&self) -> Vec<String> {
        self.inner.auxiliary_kinds()
    }

    async fn annotate(&self, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        self.bystanders.spare(&item.key, &self.log)?;
        self.inner.annotate(cx, item, tags).await
    }

    async fn snapshot(&self, cx: &Context, item: &Item) -> Result<Snapshot> {
        self.bystanders.spare(&item.key, &self.log)?;
        self.inner.snapshot(cx, item).await
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        self.inner.preflight(cx, item).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        self.inner.remedies()
    }

    async fn apply_remedy(&self, cx: &Context, item: &Item, remedy: &str) -> Result<String> {
        self.bystanders.spare(&item.key, &self.log)?;
        self.inner.apply_remedy(cx, item, remedy).await
    }

    async fn refresh_credentials(&self) {
        self.inner.refresh_credentials().await;
    }
}
