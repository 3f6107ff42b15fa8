//! The only way to a provider: its contract, the calls that it makes, and the guard around its code.

mod call;
mod calls;
mod context;
mod guard;
mod pages;
mod permit;
mod plugin;
mod pointers;
mod rate;
mod sink;

use async_trait::async_trait;

pub(crate) use calls::Calls;
pub use context::{Api, Context};
pub(crate) use guard::guarded;
pub(crate) use permit::Permit;
pub(crate) use plugin::Plugin;
pub use sink::Sink;

use crate::model::{
    Error, ErrorKind, Identity, Item, Kind, Mark, Observation, Remedy, Resource, Result, Snapshot,
    Step, Tags,
};

/// Lists, deletes and observes the resources of one platform.
///
/// A provider translates and classifies. It never sleeps, retries or logs: it sends each remote
/// request through [`Context::call`] and returns a classified [`Error`]. Every method must be safe
/// to repeat, and safe to drop at any `await`. One that panics, or that stays silent for
/// [`call_timeout`](crate::Limits::call_timeout), fails only the resource that it was working on.
///
/// For a platform with several kinds, implement [`ByKind`](crate::kit::ByKind), which gives this trait.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// Sends `sink` everything that may be ours, and whatever holds it.
    ///
    /// Sending too much is safe, since the engine checks ownership. Report a listing that failed
    /// with [`Sink::gap`] and go on; returning an error holds every delete.
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()>;

    /// Takes one step towards deleting `item`, along with its parts.
    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step>;

    /// Asks the owning service what has become of `item`. An error means "unknown", never "gone".
    ///
    /// It need not repeat links or evidence. If it leaves evidence out, the engine lists again where it needs that fresh.
    async fn observe(&self, cx: &Context, item: &Item) -> Result<Observation>;

    /// A short name for logs and reports, unique within a run.
    fn name(&self) -> &str {
        let path = std::any::type_name::<Self>()
            .split('<')
            .next()
            .unwrap_or_default();
        path.rsplit("::").next().unwrap_or(path)
    }

    /// Says where the provider is looking, and as whom. Called before the first listing.
    async fn identify(&self, _cx: &Context) -> Result<Identity> {
        Ok(Identity::default())
    }

    /// How to schedule resources of one kind.
    fn kind(&self, _kind: &str) -> Kind {
        Kind::default()
    }

    /// Every kind that it can delete, by which a misspelt [skipped kind](crate::Builder::skip_kind) is refused.
    ///
    /// Asked after the first listing. The default, none, means that it cannot say.
    fn kinds(&self) -> Vec<String> {
        Vec::new()
    }

    /// Those of its [kinds](Self::kinds) that are checks or bookkeeping. [`only_kind`](crate::Builder::only_kind) does not skip them.
    fn auxiliary_kinds(&self) -> Vec<String> {
        Vec::new()
    }

    /// The tags by which owners on this platform mark what is theirs.
    fn marks(&self) -> Vec<Mark> {
        Vec::new()
    }

    /// Deletes up to [`Kind::delete_batch`] items of one kind and scope, answering for each in order.
    ///
    /// If the whole batch is refused, the engine splits it to find the culprit.
    async fn delete_batch(&self, cx: &Context, items: &[Item]) -> Result<Vec<Result<Step>>> {
        Ok(futures::future::join_all(items.iter().map(|item| self.delete(cx, item))).await)
    }

    /// Observes up to [`Kind::observe_batch`] items of one kind and scope, answering for each in order.
    async fn observe_batch(
        &self,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Observation>>> {
        Ok(futures::future::join_all(items.iter().map(|item| self.observe(cx, item))).await)
    }

    /// Finds out who holds `item`, after an [`InUse`](ErrorKind::InUse) refusal. Return none if unsure.
    async fn holders(
        &self,
        _cx: &Context,
        _item: &Item,
        _refusal: &Error,
    ) -> Result<Vec<Resource>> {
        Ok(Vec::new())
    }

    /// Removes [our marks](Context::shared_marks) from a shared resource, and nothing else.
    async fn release(&self, _cx: &Context, _item: &Item) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider cannot remove a shared mark",
        ))
    }

    /// Cuts a [detachable](Resource::detachable) link, so that `from` no longer uses `to` or takes it along.
    async fn detach(&self, _cx: &Context, _from: &Item, _to: &Resource) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider cannot detach a link",
        ))
    }

    /// Tags a derived resource as its [owner's](Item::owner), because its evidence has to go first.
    ///
    /// That lets a later run find it if this one dies in between. The default does nothing.
    async fn adopt(&self, _cx: &Context, _item: &Item) -> Result<()> {
        Ok(())
    }

    /// Adds a note of the engine's own to `item`'s tags, and changes no other tag.
    async fn annotate(&self, _cx: &Context, _item: &Item, _tags: &Tags) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider cannot add a tag",
        ))
    }

    /// Finds our [recent](Snapshot::is_recent) snapshot of this very `item`, or else starts one with [our tags](Snapshot::tags).
    ///
    /// The engine asks until it is ready, and in later runs, so this must not start a second.
    async fn snapshot(&self, _cx: &Context, _item: &Item) -> Result<Snapshot> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider makes no snapshots",
        ))
    }

    /// Asks whether a delete of `item` would be allowed, and changes nothing.
    ///
    /// [`Denied`](ErrorKind::Denied) and [`Protected`](ErrorKind::Protected) are refusals. Any other error means "unknown".
    async fn preflight(&self, _cx: &Context, _item: &Item) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider has no way to ask whether a delete is allowed",
        ))
    }

    /// The remedies that this provider's errors may offer.
    fn remedies(&self) -> Vec<Remedy> {
        Vec::new()
    }

    /// Applies `remedy`, which an error [offered](Error::with_remedy) and the user allowed.
    ///
    /// Returns a sentence for the report that says what was changed.
    async fn apply_remedy(&self, _cx: &Context, _item: &Item, remedy: &str) -> Result<String> {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!("this provider has no remedy {remedy}"),
        ))
    }

    /// Drops cached credentials after a refusal, so that the next request fetches new ones.
    async fn refresh_credentials(&self) {}
}
