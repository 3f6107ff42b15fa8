use std::time::Duration;

use super::{Error, Keep, Limits};

/// What is to become of resources that hold [data](crate::Data).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataPolicy {
    /// Managed stores are deleted too.
    Delete,
}

/// The user's choices, which all providers of a run share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(crate) limits: Limits,
    pub(crate) keeps: Vec<Keep>,
    pub(crate) skipped_kinds: Vec<String>,
    pub(crate) allowed: Vec<String>,
    pub(crate) data: Option<DataPolicy>,
    pub(crate) remove_blockers: bool,
    pub(crate) wait_for_blockers: bool,
    /// In a sweep, each owner's budget.
    pub(crate) owner_deadline: Option<Duration>,
    /// In a sweep, the keys of the tags that say when an owner is due.
    pub(crate) expiry_tags: Vec<String>,
}

impl Options {
    pub(crate) fn allows(&self, remedy: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == remedy)
    }

    /// Whether an allowed remedy clears this obstacle.
    pub(crate) fn lifts(&self, obstacle: &Error) -> bool {
        obstacle.remedies().iter().any(|it| self.allows(it))
    }
}
