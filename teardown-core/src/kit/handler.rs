//! What a provider's author writes for each kind.

use async_trait::async_trait;
use futures::future::join_all;

use crate::{
    model::{Error, ErrorKind, Gap, Item, Key, Kind, Resource, Result, Snapshot, Step, Tags},
    provider::Context,
};

/// What has become of a delete that was [accepted](Step::Accepted) with a token.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// The delete is still running.
    Running,
    /// The service says that the resource is gone.
    Succeeded,
    /// The engine treats this error as if the delete had returned it.
    Failed(Error),
    /// The operation gives no answer, so the resource itself has to be read.
    Unknown,
}

/// Lists, reads and deletes one kind of resource, for the provider `P`.
///
/// Send every request through [`Context::call`] or [`Context::pages`], and return errors as they come.
#[async_trait]
pub trait KindHandler<P: Sync + ?Sized>: Send + Sync {
    /// The kind, as in its resources' [keys](Key::kind).
    fn name(&self) -> &str;

    /// Reads one resource afresh, from the service that owns it. `None`, or a not-found error, means that it is gone.
    async fn get(&self, provider: &P, cx: &Context, key: &Key) -> Result<Option<Resource>>;

    /// Takes one step towards deleting `item`. It must be safe to repeat.
    async fn delete(&self, provider: &P, cx: &Context, item: &Item) -> Result<Step>;

    /// Lists the resources of this kind that may be ours, or may block one of ours. Listing too many is safe.
    ///
    /// Only a provider with a [`discover`](super::ByKind::discover) of its own can leave this out.
    async fn list(&self, _provider: &P, _cx: &Context) -> Result<Vec<Resource>> {
        Err(unsupported("be listed"))
    }

    /// Describes the kind: for example, how long a delete takes, and whether the kind holds data.
    fn kind(&self) -> Kind {
        Kind::default()
    }

    /// Like [`kind`](Self::kind), for a handler of [other kinds](super::ByKind::other_kinds) that are not all alike.
    fn kind_called(&self, _name: &str) -> Kind {
        self.kind()
    }

    /// The gap for a listing that failed. The default holds every delete.
    fn gap(&self, error: Error) -> Gap {
        Gap::new(self.name(), error)
    }

    /// Whether [`delete`](Self::delete) itself avoids deleting a later resource with the same id, for example with a
    /// precondition.
    ///
    /// If not, a resource that has an [incarnation](Resource::incarnation) is read again just before each delete.
    fn spares_namesakes(&self) -> bool {
        false
    }

    /// Asks about the delete that was [accepted](Step::Accepted) with `token`.
    async fn operation(
        &self,
        _provider: &P,
        _cx: &Context,
        _item: &Item,
        _token: &str,
    ) -> Result<Operation> {
        Ok(Operation::Unknown)
    }

    /// A short description of what a [draining](Resource::draining) resource is waiting for.
    fn waiting_for(&self, _draining: &Resource) -> Option<String> {
        None
    }

    /// Reads up to [`Kind::observe_batch`] items of one scope, answering for each in order.
    async fn get_batch(
        &self,
        provider: &P,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Option<Resource>>>> {
        Ok(join_all(items.iter().map(|item| self.get(provider, cx, &item.key))).await)
    }

    /// Deletes up to [`Kind::delete_batch`] items of one scope, answering for each in order.
    async fn delete_batch(
        &self,
        provider: &P,
        cx: &Context,
        items: &[Item],
    ) -> Result<Vec<Result<Step>>> {
        Ok(join_all(items.iter().map(|item| self.delete(provider, cx, item))).await)
    }

    /// Removes the tags with these keys, and no others. There is always at least one.
    async fn untag(
        &self,
        _provider: &P,
        _cx: &Context,
        _item: &Item,
        _keys: &[&str],
    ) -> Result<()> {
        Err(unsupported("lose a tag"))
    }

    /// Adds its owner's `tags` to a derived resource, so that a later run can find it. The default does nothing.
    async fn tag(&self, _provider: &P, _cx: &Context, _item: &Item, _tags: &Tags) -> Result<()> {
        Ok(())
    }

    /// Adds tags in which the engine keeps its own notes. Only a kind without a [creation time](Resource::created)
    /// needs this.
    async fn annotate(
        &self,
        _provider: &P,
        _cx: &Context,
        _item: &Item,
        _tags: &Tags,
    ) -> Result<()> {
        Err(unsupported("be tagged"))
    }

    /// As [`Provider::snapshot`](crate::Provider::snapshot), for a kind that [has them](Kind::snapshots).
    async fn snapshot(&self, _provider: &P, _cx: &Context, _item: &Item) -> Result<Snapshot> {
        Err(unsupported("have a snapshot"))
    }

    /// Cuts a [detachable](Resource::detachable) link from `item` to `other`.
    async fn detach(
        &self,
        _provider: &P,
        _cx: &Context,
        _item: &Item,
        _other: &Resource,
    ) -> Result<()> {
        Err(unsupported("have a link cut"))
    }

    /// Applies a remedy that an error offered and the user allowed, and says in a sentence what was changed.
    async fn apply_remedy(
        &self,
        _provider: &P,
        _cx: &Context,
        _item: &Item,
        remedy: &str,
    ) -> Result<String> {
        Err(unsupported(&format!("take the remedy {remedy}")))
    }
}

fn unsupported(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("this kind cannot {what}"))
}
