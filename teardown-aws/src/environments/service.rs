//! What the kinds of an environment have in common: an ARN for an id, and tags that may cost a call each.

use async_trait::async_trait;
use futures::FutureExt;
use teardown_core::{
    Data, Error, ErrorKind, Item, Key, Owner, Resource, Result, Snapshot, Step, Tags,
    kit::Operation,
};

use super::names::{ALL, ALL_AND_IDENTITIES, KEY, STACK};
use crate::{
    errors::Tolerate,
    kinds::{Found, Handler, Query, Spec, ec2, gather, unsupported},
    session::Session,
};

/// Up to this many of a kind are all read. Past that, the tag index, names and links choose.
pub(super) const READ_IN_FULL: usize = 50;

const UNREADABLE: &str = "unreadable";

#[async_trait]
pub(super) trait Service: Sync {
    /// The IAM action of its delete.
    const DELETE: &str;

    /// Whether the listing lacks the tags, so that [`complete`](Self::complete) costs calls.
    const LISTS_NO_TAGS: bool = true;

    fn spec(&self) -> Spec;

    /// All in the region, or the one with this id. Each has the links that the listing shows.
    async fn list(&self, aws: &Session<'_>, only: Option<&str>) -> Result<Vec<Found>>;

    /// Adds what the listing lacks. `None` if the resource counts as gone.
    async fn complete(&self, _aws: &Session<'_>, listed: Found) -> Result<Option<Found>> {
        Ok(Some(listed))
    }

    /// Whether this failure to read a resource is usual, and may be passed over if nothing suggests that it is ours.
    fn is_usual(&self, _error: &Error) -> bool {
        false
    }

    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step>;

    async fn operation(&self, _aws: &Session<'_>, _item: &Item) -> Result<Operation> {
        Ok(Operation::Unknown)
    }

    async fn snapshot(&self, _aws: &Session<'_>, _item: &Item) -> Result<Snapshot> {
        Err(Error::new(ErrorKind::Unsupported, "it has no snapshot"))
    }

    async fn tag(&self, aws: &Session<'_>, item: &Item, tags: &Tags) -> Result<()> {
        match self.spec().kind.data {
            _ if item.key.kind().starts_with("ec2:") => ec2::tag(aws, item, tags).await,
            Data::Store => unsupported::tag_by_arn(aws, item, tags).await,
            _ => Ok(()),
        }
    }

    async fn detach(&self, _aws: &Session<'_>, _item: &Item) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this kind of resource cannot be detached",
        ))
    }

    async fn unprotect(&self, _aws: &Session<'_>, _item: &Item) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "it has no protection to turn off",
        ))
    }
}

/// The `Spec` that these kinds start from. A failed listing of one holds only the others, which version 0.1 left alone.
pub(super) fn spec(kind: &'static str) -> Spec {
    Spec::new(kind)
        .of_applications()
        .one_by_one()
        .vetoes(ALL)
        .endangered_by(Some(&[KEY, STACK]))
}

/// The same, for a kind that runs as a role, which a gap must hold too.
pub(super) fn spec_with_role(kind: &'static str) -> Spec {
    spec(kind).vetoes(ALL_AND_IDENTITIES)
}

/// A resource whose tags are yet to be added.
pub(super) fn named(key: Key, name: &str) -> Found {
    Resource::new(key).named(name).into()
}

/// The name by which its service knows a resource.
pub(super) fn name_of(resource: &Resource) -> &str {
    resource.name.as_deref().unwrap_or(resource.key.id())
}

/// The obstacle for a resource that has a replica in one of these regions, if the run does not search there.
pub(super) fn outside_the_target<'r>(
    aws: &Session<'_>,
    regions: impl IntoIterator<Item = &'r str>,
) -> Option<Error> {
    let is_searched = |region: &&str| aws.provider.regions().iter().any(|it| it == region);
    let region = regions.into_iter().find(|it| !is_searched(it))?;
    let error = Error::new(
        ErrorKind::Protected,
        format!("it is also in {region}, outside the target"),
    );
    Some(error.with_hint(format!(
        "If it should go, run again with --aws-region {region} too."
    )))
}

impl Found {
    /// A keep rule may name a resource by its `Name` tag, as for every other kind.
    pub(super) fn tagged(self, tags: Tags) -> Self {
        let name = tags.get("Name").map(str::to_owned);
        self.with(|it| {
            name.into_iter()
                .fold(it.tagged(tags), Resource::also_called)
        })
    }

    /// The resource names `keys` in its settings. They stay if it is kept, but not if it is merely untagged.
    pub(super) fn relies_on(self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.each(keys, |it, key| it.needs(key.clone()).goes_before(key))
    }

    /// Sets an obstacle that no remedy lifts, in place of any that one does.
    pub(super) fn barred_by(mut self, obstacle: Option<Error>) -> Self {
        self.resource.obstacle = obstacle.or(self.resource.obstacle);
        self
    }

    /// Has these looked up, since what they need matters too.
    pub(super) fn leads_to(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.holders.extend(keys);
        self
    }
}

pub(super) struct Native<S>(pub(super) S);

impl<S: Service> Native<S> {
    async fn read(&self, aws: &Session<'_>, id: &str) -> Result<Option<Found>> {
        let listed = self.0.list(aws, Some(id)).await.if_found()?;
        match listed
            .into_iter()
            .flatten()
            .find(|it| it.resource.key.id() == id)
        {
            Some(listed) => self.complete(aws, listed).await,
            None => Ok(None),
        }
    }

    async fn complete(&self, aws: &Session<'_>, listed: Found) -> Result<Option<Found>> {
        Ok(self.0.complete(aws, listed).await.if_found()?.flatten())
    }

    async fn search(&self, aws: &Session<'_>, indexed: &[String]) -> Result<Vec<Found>> {
        let all = self.0.list(aws, None).await?;
        let reads_all = !S::LISTS_NO_TAGS || all.len() <= READ_IN_FULL;
        let values: Vec<&str> = selector_values(aws).collect();
        let read = |mut listed: Found| {
            let is_indexed = indexed.iter().any(|it| it == listed.resource.key.id());
            let is_lead = is_indexed
                || values
                    .iter()
                    .any(|it| name_of(&listed.resource).contains(it));
            async move {
                if !reads_all && !is_lead {
                    listed.is_unread = true;
                    return Ok(Some(listed));
                }
                let error = match self.complete(aws, listed.clone()).await {
                    Ok(found) => return Ok(found),
                    Err(error) => error,
                };
                let is_strangers = !is_lead && error.kind() == ErrorKind::Denied;
                match is_strangers || (!is_indexed && self.0.is_usual(&error)) {
                    true => Ok(Some(listed.data(UNREADABLE, true).barred_by(Some(error)))),
                    false => Err(error),
                }
            }
            .boxed()
        };
        gather(all.into_iter().map(read).collect()).await
    }
}

/// Why a resource is listed with its links, but without its tags.
pub(super) fn why_unreadable(found: &Found) -> Option<&Error> {
    found
        .resource
        .obstacle
        .as_ref()
        .filter(|_| found.resource.data[UNREADABLE] == true)
}

/// The words that people put in the names of an environment's resources.
pub(super) fn selector_values<'a>(aws: &'a Session<'_>) -> impl Iterator<Item = &'a str> {
    let owners = || aws.cx.selector().owners();
    let values = owners().flat_map(Owner::terms).flat_map(Tags::iter);
    let named = owners().flat_map(Owner::resources).map(Key::id);
    values.map(|(_, value)| value).chain(named)
}

#[async_trait]
impl<S: Service> Handler for Native<S> {
    fn spec(&self) -> Spec {
        self.0.spec().deleted_by(S::DELETE)
    }

    async fn list(&self, aws: &Session<'_>, query: Query<'_>) -> Result<Vec<Found>> {
        match query {
            Query::Ids(ids) => {
                gather(ids.iter().map(|id| self.read(aws, id).boxed()).collect()).await
            }
            other => self.search(aws, other.values()).await,
        }
    }

    /// These services give one error for a repeated delete and for an early one. Reading the resource tells which it
    /// was.
    async fn delete(&self, aws: &Session<'_>, item: &Item) -> Result<Step> {
        let refusal = match self.0.delete(aws, item).await {
            Err(error) if matches!(error.kind(), ErrorKind::InUse | ErrorKind::Invalid) => error,
            other => return other,
        };
        match self.read(aws, item.key.id()).await? {
            Some(now) if !now.resource.draining => Err(refusal),
            _ => Ok(Step::Accepted(None)),
        }
    }

    async fn operation(&self, aws: &Session<'_>, item: &Item, _token: &str) -> Result<Operation> {
        self.0.operation(aws, item).await
    }

    async fn snapshot(&self, aws: &Session<'_>, item: &Item) -> Result<Snapshot> {
        self.0.snapshot(aws, item).await
    }

    async fn tag(&self, aws: &Session<'_>, item: &Item, tags: &Tags) -> Result<()> {
        self.0.tag(aws, item, tags).await
    }

    async fn detach(&self, aws: &Session<'_>, from: &Item, _to: &Resource) -> Result<()> {
        self.0.detach(aws, from).await
    }

    async fn unprotect(&self, aws: &Session<'_>, item: &Item) -> Result<()> {
        self.0.unprotect(aws, item).await
    }
}

/// Sends a request that has been built: `call!(aws, action, request)`.
macro_rules! call {
    ($aws:expr, $action:expr, $request:expr) => {{
        let request = $request;
        $aws.send($action, || request.clone().send()).await
    }};
}

/// Gets every page: `pages!(aws, action, request, items, token's setter, next token)`. Most use `next_token`.
macro_rules! pages {
    ($aws:expr, $action:expr, $request:expr, $items:ident) => {
        pages!($aws, $action, $request, $items, set_next_token, next_token)
    };
    ($aws:expr, $action:expr, $request:expr, $items:ident, $set:ident, $next:ident) => {{
        let request = $request;
        let page = |token| request.clone().$set(token).send();
        $aws.pages($action, page, |page| (page.$items, page.$next))
            .await
    }};
}

pub(super) use {call, pages};
