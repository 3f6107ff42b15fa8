//! What the engine gives a provider to work on, and what it gets back.

use std::{ops::Deref, sync::Arc};

use super::{Error, Owner, Resource, Tags};

/// A [`Resource`] that the engine is working on.
#[derive(Clone, Debug)]
pub struct Item {
    pub(crate) resource: Arc<Resource>,
    pub(crate) owner: Option<Arc<Owner>>,
    /// The position, in the owner's terms, of the set of tags that the resource's evidence has.
    pub(crate) term: usize,
    pub(crate) token: Option<String>,
}

impl Item {
    /// The owner whose teardown this resource is part of.
    pub fn owner(&self) -> Option<&Owner> {
        self.owner.as_deref()
    }

    /// The tags that would mark the resource as belonging to its owner.
    pub fn owner_tags(&self) -> Option<&Tags> {
        self.owner()?.terms().get(self.term)
    }

    /// Sets the [token](Self::token), as the engine does. It is for tests.
    #[must_use]
    pub fn with_token(mut self, token: Option<String>) -> Self {
        self.token = token;
        self
    }

    /// The token from [`Step::Accepted`], while the engine waits for that delete to finish.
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

/// What one call to [`Provider::delete`](crate::Provider::delete) achieved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// The reply to the final delete call itself says that the resource no longer exists.
    Gone,
    /// Part of the resource was removed. The engine calls `delete` again, and restarts the resource's deadline.
    Progress,
    /// The service accepted the request. The engine observes the resource until the delete is done, and passes back the
    /// token.
    Accepted(Option<String>),
}

/// What [`Provider::observe`](crate::Provider::observe) saw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Observation {
    /// It no longer exists.
    Gone,
    /// The resource is being deleted. The text, if any, says what the deletion is waiting for.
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
