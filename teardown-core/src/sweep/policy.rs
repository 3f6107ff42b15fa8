//! Which owners a sweep looks for, and which of them are due.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use wildmatch::WildMatch;

use super::owners::Candidate;
use crate::{
    model::{Resource, StartError},
    report::SweepReport,
    util::brief,
};

const EXPIRY_TAGS: [&str; 2] = ["teardown-expires", "expirationDate"];

/// The rules of a [sweep](crate::Builder::sweep). Unless told to [delete](Self::delete_in), it only lists.
///
/// An owner is due if it has expired, or if it is both [included](Self::include) and [old enough](Self::older_than).
/// The sweep skips a whole owner if it has a keep mark, if its age is unknown, or if a listing failed.
///
/// ```
/// # use std::time::Duration;
/// let sweep = teardown_core::Sweep::new()
///     .include("ci-*")
///     .older_than(Duration::from_secs(24 * 3600))
///     .delete_in("123456789012");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sweep {
    pub(super) search: Search,
    pub(super) account: Option<String>,
    pub(super) deletes: bool,
    pub(super) max_owners: usize,
    pub(super) owner_deadline: Duration,
    pub(super) saved: Option<Arc<SweepReport>>,
    includes: Vec<String>,
    excludes: Vec<String>,
    any_tags: Vec<(String, String)>,
    older_than: Option<Duration>,
    expiry_tag: Option<String>,
}

/// How a sweep recognises an owner.
#[derive(Clone, Debug)]
pub(super) enum Search {
    Marks,
    Tag(String),
    Kind(String),
}

impl Default for Sweep {
    fn default() -> Self {
        Self {
            search: Search::Marks,
            account: None,
            deletes: false,
            max_owners: 100,
            owner_deadline: Duration::from_secs(30 * 60),
            saved: None,
            includes: Vec::new(),
            excludes: Vec::new(),
            any_tags: Vec::new(),
            older_than: None,
            expiry_tag: None,
        }
    }
}

impl Sweep {
    /// Finds owners by the provider's [marks](crate::Provider::marks).
    pub fn new() -> Self {
        Self::default()
    }

    /// Treats each value of this tag as an owner, with the id `KEY=VALUE`, instead of using marks. A glob is matched
    /// against the value, or against the id if the glob contains `=`.
    pub fn owners_by_tag(mut self, key: impl Into<String>) -> Self {
        self.search = Search::Tag(key.into());
        self
    }

    /// Treats each listed resource of this kind as an owner, instead of using marks. That owner
    /// [names](crate::Owner::resource) the resource.
    pub fn owners_by_kind(mut self, kind: impl Into<String>) -> Self {
        self.search = Search::Kind(kind.into());
        self
    }

    /// Includes the owners that match `glob`. Once any glob is given, no other owner is due, not even one that has
    /// expired.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.includes.push(glob.into());
        self
    }

    /// Skips these owners, whatever else is true of them.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.excludes.push(glob.into());
        self
    }

    /// Adds a tag to look for. Once any tag is given, an owner is skipped unless one of its marked resources has one of
    /// those tags.
    pub fn any_tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.any_tags.push((key.into(), value.into()));
        self
    }

    /// Makes an included owner due once its newest resource is this old, unless it expires later.
    pub fn older_than(mut self, age: Duration) -> Self {
        self.older_than = Some(age);
        self
    }

    /// Reads expiry from this tag, in place of `teardown-expires` and `expirationDate`.
    ///
    /// The value is an RFC 3339 time, Unix seconds, or a date, which ends at midnight UTC.
    pub fn expiry_tag(mut self, key: impl Into<String>) -> Self {
        self.expiry_tag = Some(key.into());
        self
    }

    /// Deletes nothing if more owners than this are due. Default: 100.
    pub fn max_owners(mut self, most: usize) -> Self {
        self.max_owners = most;
        self
    }

    /// How long the sweep may wait for one owner's resources. Time spent queueing behind other owners does not count.
    /// Default: 30 minutes.
    pub fn owner_deadline(mut self, deadline: Duration) -> Self {
        self.owner_deadline = deadline;
        self
    }

    /// Limits the sweep to what an earlier sweep listed as due, and to that sweep's account. Each owner must still be
    /// due.
    pub fn within(mut self, list: SweepReport) -> Self {
        self.saved = Some(Arc::new(list));
        self
    }

    /// Only lists, and only if the provider's [account](crate::Identity::account) is this one.
    pub fn list_in(mut self, account: impl Into<String>) -> Self {
        self.account = Some(account.into());
        self.deletes = false;
        self
    }

    /// Tears down the owners that are due, if the provider's [account](crate::Identity::account) is this one.
    pub fn delete_in(mut self, account: impl Into<String>) -> Self {
        self.account = Some(account.into());
        self.deletes = true;
        self
    }

    pub(super) fn validate(&self) -> Result<(), StartError> {
        let searched = match &self.search {
            Search::Marks => None,
            Search::Tag(text) | Search::Kind(text) => Some(text),
        };
        let texts = self
            .includes
            .iter()
            .chain(&self.excludes)
            .chain(&self.expiry_tag)
            .chain(&self.account);
        let fault = if texts.chain(searched).any(|text| text.trim().is_empty()) {
            "a sweep's globs, tag keys and account must not be empty"
        } else if self.deletes && self.older_than.is_some() && self.includes.is_empty() {
            "old does not mean leaked: to delete by age, also say which owners to include"
        } else if self
            .saved
            .as_ref()
            .is_some_and(|it| it.version != 1 || !it.listed_only)
        {
            "the saved plan is not the list from a sweep, or has an unknown version"
        } else if self.saved.as_ref().is_some_and(|it| {
            self.account.is_some() && it.searched.identity.account != self.account
        }) {
            "the saved plan was made in another account"
        } else if self.owner_deadline.is_zero() {
            "owner-deadline must be more than zero"
        } else {
            return Ok(());
        };
        Err(StartError::Input(fault.into()))
    }

    pub(super) fn expiry_tags(&self) -> impl Iterator<Item = &str> {
        let defaults = EXPIRY_TAGS
            .into_iter()
            .filter(|_| self.expiry_tag.is_none());
        self.expiry_tag.as_deref().into_iter().chain(defaults)
    }

    pub(super) fn is_expiry_tag(&self, key: &str) -> bool {
        self.expiry_tags().any(|tag| tag == key)
    }

    pub(super) fn has_an_expiry(&self, resource: &Resource) -> bool {
        resource.tags.iter().any(|(key, _)| self.is_expiry_tag(key))
    }

    pub(super) fn has_a_wanted_tag(&self, resource: &Resource) -> bool {
        let has = |(key, value): &(String, String)| resource.tags.contains(key, value);
        self.any_tags.is_empty() || self.any_tags.iter().any(has)
    }

    /// Why an owner is due, or why it is skipped.
    pub(super) fn judge(&self, owner: &Candidate, now: Timestamp) -> Result<String, String> {
        let matches = |glob: &&String| {
            [owner.id(), &owner.name]
                .iter()
                .any(|it| WildMatch::new(glob).matches(it))
        };
        if let Some(glob) = self.excludes.iter().find(matches) {
            return Err(format!("excluded by {glob}"));
        }
        if !owner.has_a_wanted_tag {
            return Err("it has none of the given tags".into());
        }
        if let Some(veto) = &owner.veto {
            return Err(veto.clone());
        }
        if self
            .saved
            .as_ref()
            .is_some_and(|saved| !saved.owners.iter().any(|it| it.due && it.id == owner.id()))
        {
            return Err("it is not due in the saved plan".into());
        }
        let recalled = owner.recalled(self, now).filter(|it| it.at <= now);
        let newest = owner
            .newest
            .max(recalled.map(|it| it.newest))
            .ok_or("its age is unknown: none of its resources has a date")?;
        let age: Duration = now.duration_since(newest).try_into().unwrap_or_default();
        let begun = recalled
            .map(|it| format!("; a sweep began on it at {:.0}", it.at))
            .unwrap_or_default();
        // Otherwise `ci-*` would include every value of the tag `ci-job`.
        let subject = |glob: &str| {
            if glob.contains('=') {
                owner.id()
            } else {
                &owner.name
            }
        };
        let included = self
            .includes
            .iter()
            .find(|glob| WildMatch::new(glob).matches(subject(glob)));
        let expired = owner.expiry().filter(|&expiry| expiry <= now);
        match (owner.expires, included, self.older_than) {
            (Some(expiry), ..) if expiry > now => Err(format!("it expires at {expiry:.0}")),
            (_, None, _) if !self.includes.is_empty() => Err("not included".into()),
            (Some(expiry), ..) if expired.is_some() => Ok(format!("expired at {expiry:.0}")),
            _ if recalled.is_some_and(|it| it.had_expired) => Ok(format!("expired{begun}")),
            (_, Some(glob), Some(least)) if age >= least => {
                Ok(format!("matches {glob}, and is older than {}{begun}", brief(least)))
            }
            (_, Some(_), Some(least)) => Err(format!("younger than {}", brief(least))),
            (Some(_), ..) => {
                Err("its expiry tag has passed, but is not on all its networks (or, for an owner with no network, on most of its resources)".into())
            }
            (None, Some(_), None) => Err("it has no expiry tag, and no age was given".into()),
            (None, None, _) => Err("it has no expiry tag, and no --include matches it".into()),
        }
    }
}
