//! Passes each of the engine's requests to the handler for its kind, and checks the answer.

use async_trait::async_trait;
use futures::future::join_all;

use super::{ByKind, KindHandler, Operation};
use crate::{
    model::{
        Error, ErrorKind, Identity, Item, Kind, Mark, Observation, Remedy, Resource, Result,
        Snapshot, Step, Tags,
    },
    provider::{Context, Provider, Sink},
};

/// One kind's handler, with the arguments that all its methods take.
struct Dispatch<'a, P> {
    handler: &'a dyn KindHandler<P>,
    provider: &'a P,
    cx: &'a Context,
}

fn handler_of<'a, P: ByKind>(provider: &'a P, kind: &str) -> Result<&'a dyn KindHandler<P>> {
    let own = provider.handlers().iter().find(|it| it.name() == kind);
    own.copied()
        .or_else(|| provider.other_kinds())
        .ok_or_else(|| {
            let cause = format!("{} has no handler for the kind {kind:?}", P::NAME);
            Error::new(ErrorKind::Unsupported, cause)
        })
}

impl<'a, P: ByKind> Dispatch<'a, P> {
    fn new(provider: &'a P, cx: &'a Context, item: &Item) -> Result<Self> {
        let handler = handler_of(provider, item.key.kind())?;
        Ok(Self {
            handler,
            provider,
            cx,
        })
    }

    /// For each item, the resource that now has its key, if there is one.
    async fn get(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Option<Resource>>>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        let answers = one_each(
            self.handler.get_batch(self.provider, cx, items).await?,
            items,
        )?;
        let check = |(item, answer): (&Item, Result<Option<Resource>>)| match answer {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Ok(Some(other)) if other.key != item.key => {
                let cause = format!("a read of {} gave {}", item.key, other.key);
                Err(Error::new(ErrorKind::Invalid, cause))
            }
            answer => answer,
        };
        Ok(items.iter().zip(answers).map(check).collect())
    }

    async fn observe(&self, items: &[Item]) -> Result<Vec<Result<Observation>>> {
        let settled = join_all(items.iter().map(|item| self.by_operation(item))).await;
        let fresh = self.get(self.cx, &unsettled(items, &settled)).await?;
        let observe = |found: Option<Resource>| match found {
            Some(it) if it.draining => Observation::Deleting(self.handler.waiting_for(&it)),
            found => found.into(),
        };
        Ok(fill_in(
            settled,
            fresh.into_iter().map(|it| it.map(observe)),
        ))
    }

    /// Observes `item` through its delete operation. Returns `None` if the resource itself has to be read.
    async fn by_operation(&self, item: &Item) -> Option<Result<Observation>> {
        let operation = self
            .handler
            .operation(self.provider, self.cx, item, item.token()?);
        match operation.await {
            Ok(Operation::Running) => Some(Ok(Observation::Deleting(None))),
            Ok(Operation::Succeeded) => Some(Ok(Observation::Gone)),
            Ok(Operation::Unknown) => None,
            // "Not found" may refer to the operation, and not to the resource.
            Ok(Operation::Failed(error)) | Err(error) if error.kind() == ErrorKind::NotFound => {
                None
            }
            Ok(Operation::Failed(error)) => Some(Ok(Observation::Failed(error))),
            Err(error) => Some(Err(error)),
        }
    }

    async fn delete(&self, items: &[Item]) -> Result<Vec<Result<Step>>> {
        let settled = self.namesakes_among(items).await?;
        let to_delete = unsettled(items, &settled);
        let mut steps = Vec::new();
        if !to_delete.is_empty() {
            steps = self
                .handler
                .delete_batch(self.provider, self.cx, &to_delete)
                .await?;
        }
        Ok(fill_in(settled, one_each(steps, &to_delete)?))
    }

    /// Returns an error for each item that must not be deleted by its id, because the id may now belong to a namesake.
    async fn namesakes_among(&self, items: &[Item]) -> Result<Vec<Option<Result<Step>>>> {
        if self.handler.spares_namesakes() || items.iter().all(|it| it.incarnation.is_none()) {
            return Ok(vec![None; items.len()]);
        }
        let fresh = self.get(&self.cx.for_reading(), items).await?;
        let objection = |(item, fresh): (&Item, Result<Option<Resource>>)| match fresh {
            // "Not found" makes the engine observe the resource, and so judge its new tags.
            Ok(Some(fresh)) if fresh.incarnation == item.incarnation => self
                .cx
                .has_stopped_being_ours(item, &fresh)
                .then(|| Err(Error::new(ErrorKind::NotFound, "its marks have changed"))),
            Ok(_) => Some(Err(Error::new(
                ErrorKind::NotFound,
                "it has gone, or another has taken its name",
            ))),
            Err(error) => Some(Err(error)),
        };
        Ok(items.iter().zip(fresh).map(objection).collect())
    }
}

fn one_each<T>(answers: Vec<T>, items: &[Item]) -> Result<Vec<T>> {
    if answers.len() != items.len() {
        let cause = format!(
            "the handler gave {} answers for {} items",
            answers.len(),
            items.len()
        );
        return Err(Error::new(ErrorKind::Invalid, cause));
    }
    Ok(answers)
}

fn unsettled<T>(items: &[Item], settled: &[Option<T>]) -> Vec<Item> {
    let open = items.iter().zip(settled).filter(|(_, it)| it.is_none());
    open.map(|(item, _)| item.clone()).collect()
}

fn fill_in<T>(settled: Vec<Option<T>>, rest: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut rest = rest.into_iter();
    settled
        .into_iter()
        .filter_map(|it| it.or_else(|| rest.next()))
        .collect()
}

fn only<T>(mut answers: Vec<Result<T>>) -> Result<T> {
    answers
        .pop()
        .unwrap_or_else(|| Err(Error::new(ErrorKind::Invalid, "the handler gave no answer")))
}

#[async_trait]
#[diagnostic::do_not_recommend]
#[deny(
    clippy::missing_trait_methods,
    reason = "a default would hide the handler's own method"
)]
impl<P: ByKind> Provider for P {
    fn name(&self) -> &str {
        P::NAME
    }

    async fn identify(&self, cx: &Context) -> Result<Identity> {
        ByKind::identify(self, cx).await
    }

    fn kind(&self, kind: &str) -> Kind {
        handler_of(self, kind).map_or_else(|_| Kind::default(), |it| it.kind_called(kind))
    }

    fn kinds(&self) -> Vec<String> {
        let names = self.handlers().iter().map(|handler| handler.name());
        names
            .chain(self.other_listings().iter().copied())
            .map(Into::into)
            .collect()
    }

    fn marks(&self) -> Vec<Mark> {
        ByKind::marks(self)
    }

    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        ByKind::discover(self, cx, sink).await
    }

    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step> {
        only(self.delete_batch(cx, std::slice::from_ref(item)).await?)
    }

    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        match items.first() {
            Some(first) => Dispatch::new(self, cx, first)?.delete(items).await,
            None => Ok(Vec::new()),
        }
    }

    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation> {
        only(self.observe_batch(cx, std::slice::from_ref(item)).await?)
    }

    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        match items.first() {
            Some(first) => Dispatch::new(self, cx, first)?.observe(items).await,
            None => Ok(Vec::new()),
        }
    }

    async fn holders(&self, cx: &Context, item: &Item, refusal: &Error) -> Result<Vec<Resource>> {
        ByKind::holders(self, cx, item, refusal).await
    }

    async fn release(&self, cx: &Context, item: &Item) -> Result<()> {
        let keys = cx.shared_marks(&item.tags);
        // Some services read an empty list as "every tag".
        if keys.is_empty() {
            return Ok(());
        }
        handler_of(self, item.key.kind())?
            .untag(self, cx, item, &keys)
            .await
    }

    async fn detach(&self, cx: &Context, from: &Item, to: &Resource) -> Result<()> {
        handler_of(self, from.key.kind())?
            .detach(self, cx, from, to)
            .await
    }

    async fn adopt(&self, cx: &Context, item: &Item) -> Result<()> {
        match item.owner_tags() {
            Some(tags) => {
                handler_of(self, item.key.kind())?
                    .tag(self, cx, item, tags)
                    .await
            }
            None => Ok(()),
        }
    }

    fn auxiliary_kinds(&self) -> Vec<String> {
        self.other_listings().iter().map(|&it| it.into()).collect()
    }

    async fn annotate(&self, cx: &Context, item: &Item, tags: &Tags) -> Result<()> {
        handler_of(self, item.key.kind())?
            .annotate(self, cx, item, tags)
            .await
    }

    async fn snapshot(&self, cx: &Context, item: &Item) -> Result<Snapshot> {
        handler_of(self, item.key.kind())?
            .snapshot(self, cx, item)
            .await
    }

    async fn preflight(&self, cx: &Context, item: &Item) -> Result<()> {
        ByKind::preflight(self, cx, item).await
    }

    fn remedies(&self) -> Vec<Remedy> {
        ByKind::remedies(self)
    }

    async fn apply_remedy(&self, cx: &Context, item: &Item, remedy: &str) -> Result<String> {
        handler_of(self, item.key.kind())?
            .apply_remedy(self, cx, item, remedy)
            .await
    }

    async fn refresh_credentials(&self) {
        ByKind::refresh_credentials(self).await;
    }
}
