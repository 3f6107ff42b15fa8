use super::Tags;

/// A platform's convention for tags that name an owner. A resource that has another owner's mark is foreign.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    key: String,
    owner_in_key: bool,
    writer: Writer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Writer {
    Anyone,
    Creator,
    Controller,
}

impl Mark {
    /// `PREFIX<owner>=owned` or `PREFIX<owner>=shared`.
    pub fn key_prefix(prefix: impl Into<String>) -> Self {
        Self {
            key: prefix.into(),
            owner_in_key: true,
            writer: Writer::Anyone,
        }
    }

    /// `KEY=<owner>`.
    pub fn value_of(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            owner_in_key: false,
            writer: Writer::Anyone,
        }
    }

    /// Declares that only a resource's creator writes this mark. The mark then overrides a `shared` mark of the same
    /// owner.
    #[must_use]
    pub fn of_creator(mut self) -> Self {
        self.writer = Writer::Creator;
        self
    }

    /// Declares that a controller inside the owner writes this mark, and only on a few of the owner's resources.
    ///
    /// Such a mark makes a resource ours or foreign, as any mark does. But a sweep does not discover owners by it. As a
    /// selector, it matches only resources with that same tag, because the rest of the owner may be in use and have no
    /// marks.
    #[must_use]
    pub fn of_controller(mut self) -> Self {
        self.writer = Writer::Controller;
        self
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

    /// Like [`owner`](Self::owner), but only for a tag that says that the owner owns the resource, rather than shares
    /// it.
    pub(crate) fn sole_owner<'t>(&self, key: &'t str, value: &'t str) -> Option<&'t str> {
        self.owner(key, value)
            .filter(|id| !id.trim().is_empty() && (!self.owner_in_key || value == "owned"))
    }

    /// Like [`sole_owner`](Self::sole_owner), but only for a tag that can stand for the whole owner.
    pub(crate) fn whole_owner<'t>(&self, key: &'t str, value: &'t str) -> Option<&'t str> {
        self.sole_owner(key, value)
            .filter(|_| !self.is_controllers())
    }

    /// The owner that this tag names, if its value is neither `owned` nor `shared`.
    pub(crate) fn owner_of_unknown_value<'t>(
        &self,
        key: &'t str,
        value: &'t str,
    ) -> Option<&'t str> {
        self.owner(key, value)
            .filter(|_| self.owner_in_key && !["owned", "shared"].contains(&value))
    }

    pub(crate) fn is_creators(&self) -> bool {
        self.writer == Writer::Creator
    }

    pub(crate) fn is_controllers(&self) -> bool {
        self.writer == Writer::Controller
    }

    /// The tag that `owner` puts on the resources that it owns.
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
