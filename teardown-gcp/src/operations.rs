//! Changes that outlive one call.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use teardown_core::{Error, ErrorKind, Key, Resource, Result, kit::Operation};
use uuid::Uuid;

/// What has become of an operation.
pub(crate) enum Progress {
    Running,
    Succeeded,
    Failed(Error),
    /// Google has forgotten it, or will not show it.
    Expired,
}

impl From<Progress> for Operation {
    fn from(progress: Progress) -> Self {
        match progress {
            Progress::Running => Self::Running,
            Progress::Succeeded => Self::Succeeded,
            Progress::Failed(error) => Self::Failed(error),
            Progress::Expired => Self::Unknown,
        }
    }
}

/// Names one change to one resource.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Change {
    key: Key,
    incarnation: Option<String>,
    action: String,
}

impl Change {
    pub(crate) fn new(resource: &Resource, action: impl Into<String>) -> Self {
        Self {
            key: resource.key.clone(),
            incarnation: resource.incarnation.clone(),
            action: action.into(),
        }
    }
}

/// What has to be remembered from one attempt at a change to the next.
#[derive(Default)]
pub(crate) struct Pending {
    request_ids: Mutex<HashMap<Change, String>>,
    operations: Mutex<HashMap<Change, String>>,
}

impl Pending {
    /// Gives `send` a request id: the last one if its fate is unknown, and otherwise a new one.
    ///
    /// Compute answers a repeated id with the first operation, even a failed one.
    pub(crate) async fn once<T, F>(
        &self,
        change: &Change,
        send: impl FnOnce(String) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let id = lock(&self.request_ids)
            .entry(change.clone())
            .or_insert_with(|| Uuid::new_v4().to_string())
            .clone();
        let result = send(id).await;
        if !result
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Transient)
        {
            lock(&self.request_ids).remove(change);
        }
        result
    }

    /// Starts an operation unless one is under way, and fails as transient until it has ended.
    ///
    /// That leaves the waiting to the engine, for the changes that have no token to carry.
    pub(crate) async fn finish<F>(
        &self,
        change: &Change,
        start: impl Future<Output = Result<String>>,
        poll: impl FnOnce(String) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<Progress>>,
    {
        let known = lock(&self.operations).get(change).cloned();
        let operation = match known {
            Some(operation) => operation,
            None => start.await?,
        };
        lock(&self.operations).insert(change.clone(), operation.clone());
        let unfinished = |state| {
            Err(Error::new(
                ErrorKind::Transient,
                format!("{operation} {state}"),
            ))
        };
        let result = match poll(operation.clone()).await? {
            Progress::Running => return unfinished("is still running"),
            Progress::Succeeded => Ok(()),
            Progress::Failed(error) => Err(error),
            Progress::Expired => unfinished("has expired"),
        };
        lock(&self.operations).remove(change);
        result
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
