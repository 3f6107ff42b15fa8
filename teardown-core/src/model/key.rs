use std::{fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::printable;

const BARRIER: &str = "barrier";
const BARRIER_SCOPE: &str = "teardown";

/// Names one resource within its provider. Cheap to clone.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Parts", into = "Parts")]
pub struct Key {
    // One allocation for all three parts: large graphs hold millions of keys.
    text: Arc<str>,
    scope_at: u32,
    id_at: u32,
}

impl Key {
    /// `scope` is the region, zone or namespace in which `id` is unique, or empty.
    pub fn new(kind: &str, scope: &str, id: &str) -> Self {
        let offset = |length: usize| u32::try_from(length).unwrap_or(u32::MAX);
        Self {
            text: [kind, scope, id].concat().into(),
            scope_at: offset(kind.len()),
            id_at: offset(kind.len() + scope.len()),
        }
    }

    /// A meeting point that orders whole groups without linking every pair.
    ///
    /// What [goes after](crate::Resource::goes_after) a barrier waits for everything of the same
    /// owner that [goes before](crate::Resource::goes_before) it.
    pub fn barrier(name: &str) -> Self {
        Self::new(BARRIER, BARRIER_SCOPE, name)
    }

    pub(crate) fn is_barrier(&self) -> bool {
        self.kind() == BARRIER && self.scope() == BARRIER_SCOPE
    }

    /// The type of resource, such as `ec2:vpc`.
    pub fn kind(&self) -> &str {
        self.text.get(..self.scope_at as usize).unwrap_or_default()
    }

    /// The region, zone or namespace; empty for a global resource.
    pub fn scope(&self) -> &str {
        self.text.get(self.scope_at as usize..self.id_at as usize).unwrap_or_default()
    }

    /// What the provider's API calls this resource.
    pub fn id(&self) -> &str {
        self.text.get(self.id_at as usize..).unwrap_or_default()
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
        Self { kind: key.kind().into(), scope: key.scope().into(), id: key.id().into() }
    }
}
