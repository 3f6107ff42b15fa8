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
    /// The user, role or service account that the credentials belong to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Resources that the run's own access depends on. They are never deleted.
    #[serde(skip)]
    pub caller: Vec<Key>,
}

impl Identity {
    /// An identity with no principal, whose access depends on none of this provider's resources.
    pub fn new(account: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            account: Some(account.into()),
            description: description.into(),
            principal: None,
            caller: Vec::new(),
        }
    }

    /// Sets [`principal`](Self::principal).
    #[must_use]
    pub fn with_principal(mut self, principal: Option<impl Into<String>>) -> Self {
        self.principal = principal.map(Into::into);
        self
    }

    /// Adds to [`caller`](Self::caller).
    #[must_use]
    pub fn with_caller(mut self, keys: impl IntoIterator<Item = Key>) -> Self {
        self.caller.extend(keys);
        self
    }
}
