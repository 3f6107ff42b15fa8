//! What a provider's author writes once, for all kinds.

use async_trait::async_trait;
use futures::future::join_all;

use super::KindHandler;
use crate::{
    model::{Error, ErrorKind, Identity, Item, Mark, Remedy, Resource, Result},
    provider::{Context, Sink},
};

/// A provider that has one [handler](KindHandler) for each kind. Any type that implements this trait is a
/// [`Provider`](crate::Provider).
///
/// The methods with defaults have the same meaning as the methods of `Provider`.
#[async_trait]
pub trait ByKind: Sized + Send + Sync + 'static {
    /// A short name for logs, reports and locks.
    const NAME: &str;

    /// A handler for each kind.
    fn handlers(&self) -> &[&dyn KindHandler<Self>];

    /// The handler for any other kind that a listing or a refusal turns up. Without one, those are unsupported.
    fn other_kinds(&self) -> Option<&dyn KindHandler<Self>> {
        None
    }

    /// The names of listings that do not belong to a single kind. The user may skip them as if they were kinds.
    fn other_listings(&self) -> &[&str] {
        &[]
    }

    /// Lists all kinds side by side. Replace it where one kind's evidence depends on another's listing.
    ///
    /// A skipped kind is listed too, so that the engine can keep the resources that it needs.
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()> {
        let handlers = self.handlers();
        let listings = join_all(handlers.iter().map(|handler| handler.list(self, cx))).await;
        let is_refused =
            |it: &Result<_>| matches!(it, Err(error) if error.kind() == ErrorKind::Credentials);
        let is_signed_out = listings.iter().all(is_refused);
        for (handler, listing) in handlers.iter().zip(listings) {
            match listing {
                Ok(resources) => resources.into_iter().for_each(|it| sink.found(it)),
                Err(error) if is_signed_out => return Err(error),
                Err(error) => sink.gap(handler.gap(error)),
            }
        }
        Ok(())
    }

    /// Says where the provider is looking, and as whom.
    async fn identify(&self, _cx: &Context) -> Result<Identity> {
        Ok(Identity::default())
    }

    /// The tags with which owners on this platform mark their resources.
    fn marks(&self) -> Vec<Mark> {
        Vec::new()
    }

    /// Finds the resources that block `item`, after an [`InUse`](ErrorKind::InUse) refusal.
    async fn holders(
        &self,
        _cx: &Context,
        _item: &Item,
        _refusal: &Error,
    ) -> Result<Vec<Resource>> {
        Ok(Vec::new())
    }

    /// Asks whether a delete of `item` would be allowed, and changes nothing.
    async fn preflight(&self, _cx: &Context, _item: &Item) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider has no way to ask whether a delete is allowed",
        ))
    }

    /// The remedies that its errors may offer.
    fn remedies(&self) -> Vec<Remedy> {
        Vec::new()
    }

    /// Drops cached credentials after a refusal.
    async fn refresh_credentials(&self) {}
}
