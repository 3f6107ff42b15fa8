//! What a provider remembers from one of the engine's requests to the next.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// A set that concurrent requests share.
#[derive(Debug)]
pub(crate) struct Memory<T>(Mutex<HashSet<T>>);

impl<T> Default for Memory<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Eq + Hash> Memory<T> {
    fn lock(&self) -> MutexGuard<'_, HashSet<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, value: T) {
        self.lock().insert(value);
    }

    pub(crate) fn has(&self, value: &T) -> bool {
        self.lock().contains(value)
    }

    pub(crate) fn all(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.lock().iter().cloned().collect()
    }

    /// Says whether it was there.
    pub(crate) fn forget(&self, value: &T) -> bool {
        self.lock().remove(value)
    }
}
