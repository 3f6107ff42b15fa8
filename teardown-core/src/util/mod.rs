//! Small helpers that know nothing of teardown.

mod backoff;
mod mutex;
pub(crate) mod seconds;
mod text;

pub(crate) use backoff::{Seeds, backoff};
pub(crate) use mutex::Mutex;
pub(crate) use text::{MOST_NAMED, name_some};
pub use text::{brief, printable};

/// For maps that are as large as a listing, where the standard hasher is too slow.
pub(crate) type FastMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
pub(crate) type FastSet<T> = std::collections::HashSet<T, foldhash::fast::RandomState>;
