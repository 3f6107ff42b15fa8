use std::{
    fmt,
    hash::{BuildHasher, Hash, Hasher},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::util::printable;

const BARRIER: &str = "barrier";
const BARRIER_SCOPE: &str = "teardown";

/// Names one resource within its provider. Cheap to clone.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Parts", into = "Parts")]
pub struct Key(Arc<Packed>);

/// Large graphs hold millions of keys, so each is one pointer, and is hashed once.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Packed {
    text: Box<str>,
    scope_at: u32,
    id_at: u32,
    hash: u64,
}

impl Key {
    /// `scope` is the region, zone or namespace in which `id` is unique, or empty.
    pub fn new(kind: &str, scope: &str, id: &str) -> Self {
        let offset = |length: usize| u32::try_from(length).unwrap_or(u32::MAX);
        let mut text = String::with_capacity(kind.len() + scope.len() + id.len());
        text.push_str(kind);
        text.push_str(scope);
        text.push_str(id);
        let text = text.into_boxed_str();
        let hash = foldhash::fast::FixedState::default().hash_one(&text);
        Self(Arc::new(Packed {
            text,
            scope_at: offset(kind.len()),
            id_at: offset(kind.len() + scope.len()),
            hash,
        }))
    }

    /// A placeholder key that orders two groups of resources without a link between every pair.
    ///
    /// A resource that [goes after](crate::Resource::goes_after) a barrier waits for every resource of the same owner
    /// that [goes before](crate::Resource::goes_before) the barrier.
    pub fn barrier(name: &str) -> Self {
        Self::new(BARRIER, BARRIER_SCOPE, name)
    }

    pub(crate) fn is_barrier(&self) -> bool {
        self.0.scope_at as usize == BARRIER.len()
            && self.kind() == BARRIER
            && self.scope() == BARRIER_SCOPE
    }

    /// The type of resource, such as `ec2:vpc`.
    #[inline]
    pub fn kind(&self) -> &str {
        self.0
            .text
            .get(..self.0.scope_at as usize)
            .unwrap_or_default()
    }

    /// The region, zone or namespace; empty for a global resource.
    #[inline]
    pub fn scope(&self) -> &str {
        self.0
            .text
            .get(self.0.scope_at as usize..self.0.id_at as usize)
            .unwrap_or_default()
    }

    /// What the provider's API calls this resource.
    #[inline]
    pub fn id(&self) -> &str {
        self.0.text.get(self.0.id_at as usize..).unwrap_or_default()
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", printable(self.kind()), printable(self.id()))?;
        match self.scope() {
            "" => Ok(()),
            scope => write!(f, " in {}", printable(scope)),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({self})")
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Parts {
    /// The type of resource.
    kind: String,
    /// The region, zone or namespace; empty for a global resource.
    #[serde(default)]
    scope: String,
    /// What the provider's API calls this resource.
    id: String,
}

impl From<Parts> for Key {
    fn from(parts: Parts) -> Self {
        Self::new(&parts.kind, &parts.scope, &parts.id)
    }
}

impl From<Key> for Parts {
    fn from(key: Key) -> Self {
        Self {
            kind: key.kind().into(),
            scope: key.scope().into(),
            id: key.id().into(),
        }
    }
}
