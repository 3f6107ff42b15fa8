use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Key;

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

    /// Adds to [`caller`](Self::caller).
    #[must_use]
    pub fn with_caller(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.caller.extend(keys);
        self
    }
}
