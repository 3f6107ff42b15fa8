use super::Tags;

/// A platform's convention for tags that name an owner. What carries another owner's mark is foreign.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    key: String,
    owner_in_key: bool,
}

impl Mark {
    /// `PREFIX<owner>=owned` or `PREFIX<owner>=shared`.
    pub fn key_prefix(prefix: impl Into<String>) -> Self {
        Self {
            key: prefix.into(),
            owner_in_key: true,
        }
    }

    /// `KEY=<owner>`.
    pub fn value_of(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            owner_in_key: false,
        }
    }

    /// The owner that this tag names, if it is such a mark.
    pub fn owner<'t>(&self, key: &'t str, value: &'t str) -> Option<&'t str> {
        let owner = if self.owner_in_key {
            key.strip_prefix(&self.key)?
        } else {
            (key == self.key).then_some(value)?
        };
        (!owner.is_empty()).then_some(owner)
    }

    /// Like [`owner`](Self::owner), but only for a tag that says that the resource is that owner's own.
    pub(crate) fn sole_owner<'t>(&self, key: &'t str, value: &'t str) -> Option<&'t str> {
        self.owner(key, value)
            .filter(|id| !id.trim().is_empty() && (!self.owner_in_key || value == "owned"))
    }

    /// The tag that `owner` puts on what is its own.
    pub(crate) fn tag(&self, owner: &str) -> Tags {
        match self.owner_in_key {
            true => [(format!("{}{owner}", self.key), "owned")].into(),
            false => [(self.key.as_str(), owner)].into(),
        }
    }

    pub(crate) fn is_shared(&self, value: &str) -> bool {
        self.owner_in_key && value == "shared"
    }
}
