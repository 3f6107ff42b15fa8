use std::time::Duration;

use wildmatch::WildMatchPattern;

use super::{Error, Keep, Limits};

/// What to do with resources that hold [data](crate::Data).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataPolicy {
    /// Managed stores are deleted too.
    Delete,
    /// A resource with data is deleted once its [snapshot](crate::Provider::snapshot) is ready. It is held if its kind
    /// has no snapshots.
    Snapshot,
    /// All data is kept, with what it needs.
    Keep,
}

/// The user's choices, which all providers of a run share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub(crate) limits: Limits,
    pub(crate) keeps: Vec<Keep>,
    pub(crate) skipped_kinds: Vec<String>,
    /// If this list is not empty, every kind that it does not match is skipped.
    pub(crate) only_kinds: Vec<String>,
    pub(crate) preflight: bool,
    /// The command line for the audit trail, if one is wanted.
    pub(crate) audit: Option<Vec<String>>,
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
        self.allowed.iter().any(|allowed| covers(allowed, remedy))
    }

    /// Whether an allowed remedy clears this obstacle.
    pub(crate) fn lifts(&self, obstacle: &Error) -> bool {
        obstacle.remedies().iter().any(|it| self.allows(it))
    }
}

/// In a remedy's argument, `*` stands for any text.
fn covers(allowed: &str, offered: &str) -> bool {
    match (allowed.split_once('='), offered.split_once('=')) {
        (Some((name, glob)), Some((offered_name, argument))) if glob.contains('*') => {
            name == offered_name && WildMatchPattern::<'*', '\0'>::new(glob).matches(argument)
        }
        _ => allowed == offered,
    }
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn only_a_remedys_argument_may_be_a_glob() {
        assert!(covers("k.strip=*.test/*", "k.strip=a.test/b"));
        for (allowed, offered) in [
            ("k.strip=*.test/*", "k.strip=a.example/b"),
            ("k.strip=*", "k.force=a"),
            ("k.strip=*", "k.strip"),
            ("k.*=a", "k.strip=a"),
            ("k.strip=?", "k.strip=a"),
        ] {
            assert!(!covers(allowed, offered), "{allowed} {offered}");
        }
    }
}
