//! The contract between the engine and a plugin.

use std::{ops::Deref, sync::Arc, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Context, Error, ErrorKind, Key, Mark, Owner, Resource, Result, Sink};

/// Lists, deletes and observes the resources of one platform.
///
/// A provider translates and classifies. It never sleeps, retries or logs: it sends each remote
/// request through [`Context::call`] and returns a classified [`Error`]. Every method must be safe
/// to repeat, and safe to drop at any `await`. One that panics, or that stays silent for
/// [`call_timeout`](crate::Limits::call_timeout), fails only the resource that it was working on.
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

/// A [`Resource`] that the engine is working on.
#[derive(Clone, Debug)]
pub struct Item {
    pub(crate) resource: Arc<Resource>,
    pub(crate) owner: Option<Arc<Owner>>,
    pub(crate) token: Option<String>,
}

impl Item {
    /// Whose teardown this is part of.
    pub fn owner(&self) -> Option<&Owner> {
        self.owner.as_deref()
    }

    /// What [`Step::Accepted`] gave, while that delete is being awaited.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }
}

impl Deref for Item {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

/// What one call to [`Provider::delete`] achieved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// The final delete call's own answer says that the resource no longer exists.
    Gone,
    /// Part of it was removed. The engine calls again, and restarts the resource's deadline.
    Progress,
    /// The service took the request. The engine observes until it is done, passing back the token.
    Accepted(Option<String>),
}

/// What [`Provider::observe`] saw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Observation {
    /// It no longer exists.
    Gone,
    /// It is on its way out, perhaps with a word on what it is waiting for.
    Deleting(Option<String>),
    /// It exists and is not being deleted. Its tags, incarnation and data must be fresh.
    Present(Box<Resource>),
    /// Its deletion failed. The engine treats the error as if the delete had returned it.
    Failed(Error),
}

impl From<Option<Resource>> for Observation {
    /// Gone if the lookup found nothing, deleting if it is [draining](Resource::draining), and otherwise present.
    fn from(found: Option<Resource>) -> Self {
        match found {
            None => Self::Gone,
            Some(resource) if resource.draining => Self::Deleting(None),
            Some(resource) => Self::Present(Box::new(resource)),
        }
    }
}

/// How the engine schedules one kind of resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kind {
    /// The usual time from delete to gone. It ranks work and paces polls. Default: 1 second.
    pub estimate: Duration,
    /// Network plumbing that holds no data, so that a stray may be removed on request. Default: false.
    pub plumbing: bool,
    /// It lasts as long as its owner, as a network does, so its expiry tag speaks for the whole owner. Default: false.
    pub foundation: bool,
    /// The most items for one [`Provider::delete_batch`]. Default: 1.
    pub delete_batch: usize,
    /// The most items for one [`Provider::observe_batch`]. Default: 1.
    pub observe_batch: usize,
    /// The most deletes, and the most observations, in flight for one scope. Default: 32.
    pub concurrency: usize,
}

impl Default for Kind {
    fn default() -> Self {
        Self {
            estimate: Duration::from_secs(1),
            plumbing: false,
            foundation: false,
            delete_batch: 1,
            observe_batch: 1,
            concurrency: 32,
        }
    }
}

/// Where a provider looks, and as whom.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Identity {
    /// The account, project or server, which a selector can insist on.
    pub account: Option<String>,
    /// The same for people, such as `AWS account 123456789012 (eu-west-1)`.
    pub description: String,
    /// Resources that the run's own access depends on. They are never deleted.
    #[serde(skip)]
    pub caller: Vec<Key>,
}

impl Identity {
    /// An identity whose caller is no resource of this provider.
    pub fn new(account: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            account: Some(account.into()),
            description: description.into(),
            caller: Vec::new(),
        }
    }
}

/// A risky fix that a provider applies only when the user allows it by name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remedy {
    /// `PROVIDER.ACTION`, such as `aws.disable-protection`.
    pub name: String,
    /// What can go wrong, in a sentence.
    pub risk: String,
    /// A placeholder such as `NAME`, if the remedy must be allowed as `PROVIDER.ACTION=NAME`.
    pub argument: Option<String>,
}

impl Remedy {
    /// A remedy that takes no argument.
    pub fn new(name: impl Into<String>, risk: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            risk: risk.into(),
            argument: None,
        }
    }

    /// Makes the remedy take an argument.
    #[must_use]
    pub fn with_argument(mut self, placeholder: impl Into<String>) -> Self {
        self.argument = Some(placeholder.into());
        self
    }

    pub(crate) fn covers(&self, allowed: &str) -> bool {
        match allowed.split_once('=') {
            Some((name, argument)) => {
                name == self.name && self.argument.is_some() && !argument.is_empty()
            }
            None => allowed == self.name && self.argument.is_none(),
        }
    }
}
