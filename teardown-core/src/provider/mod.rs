//! The engine's interface to providers: the trait, the remote calls that a provider makes, and the guard against its
//! panics and hangs.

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
/// A provider translates between the engine and a platform's API, and classifies errors. It never sleeps, retries or
/// logs: it sends each remote request through [`Context::call`] and returns a classified [`Error`]. Every method must
/// be safe to repeat, and safe to drop at any `await`. If a method panics, or shows no activity for
/// [`call_timeout`](crate::Limits::call_timeout), only the resource that it was working on fails.
///
/// For a platform with several kinds, implement [`ByKind`](crate::kit::ByKind), which implements this trait for you.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// Sends `sink` every resource that may be ours, and every resource that blocks one of those.
    ///
    /// Sending too much is safe, since the engine checks ownership. If a listing fails, report it with [`Sink::gap`]
    /// and continue. If this method returns an error, the engine holds every delete.
    async fn discover(&self, cx: &Context, sink: &Sink) -> Result<()>;

    /// Takes one step towards deleting `item`, along with its parts.
    async fn delete(&self, cx: &Context, item: &Item) -> Result<Step>;

    /// Asks the owning service what has become of `item`. An error means "unknown", never "gone".
    ///
    /// The observation need not repeat the links or evidence from the listing. If it leaves evidence out, the engine
    /// lists again whenever it needs fresh evidence.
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

    /// Every kind that the provider can delete. The engine uses the list to refuse a misspelt
    /// [skipped kind](crate::Builder::skip_kind).
    ///
    /// The engine calls this after the first listing. An empty list, the default, means that the provider cannot say.
    fn kinds(&self) -> Vec<String> {
        Vec::new()
    }

    /// The [kinds](Self::kinds) that are only checks or bookkeeping. [`only_kind`](crate::Builder::only_kind) does not
    /// skip them.
    fn auxiliary_kinds(&self) -> Vec<String> {
        Vec::new()
    }

    /// The tags with which owners on this platform mark their resources.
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

    /// Finds the resources that block `item`, after an [`InUse`](ErrorKind::InUse) refusal. Return an empty list if
    /// unsure.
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

    /// Gives a derived resource its [owner's](Item::owner) tags, because its evidence has to be deleted first.
    ///
    /// The tags let a later run find the resource if this run dies between the two deletes. The default does nothing.
    async fn adopt(&self, _cx: &Context, _item: &Item) -> Result<()> {
        Ok(())
    }

    /// Adds tags in which the engine keeps its own notes to `item`, and changes no other tag.
    async fn annotate(&self, _cx: &Context, _item: &Item, _tags: &Tags) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this provider cannot add a tag",
        ))
    }

    /// Returns our [recent](Snapshot::is_recent) snapshot of `item` itself, not of a namesake. If there is none, starts
    /// one with [our tags](Snapshot::tags).
    ///
    /// The engine calls this until the snapshot is ready, and again in later runs. A repeated call must not start a
    /// second snapshot.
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
