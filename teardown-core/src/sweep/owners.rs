//! Finds owners from their marks alone, and collects the facts that decide whether each is due.

use std::{collections::BTreeMap, time::Duration};

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{
    begun::Member,
    policy::{Search, Sweep},
};
use crate::{
    model::{Kinds, Listing, Mark, Owner, Resource},
    ownership::Rules,
    run::ProviderRun,
    store::DueRecord,
};

const YEAR_2000: i64 = 946_684_800;

#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) owner: Owner,
    /// The id, without the key of the tag that it came from.
    pub(super) name: String,
    pub(super) resources: usize,
    /// The first reason that was found to skip this owner.
    pub(super) veto: Option<String>,
    /// The latest of its expiry tags.
    pub(super) expires: Option<Timestamp>,
    pub(super) newest: Option<Timestamp>,
    pub(super) members: Vec<Member>,
    /// What an earlier sweep wrote down for an owner of this name.
    pub(super) record: Option<DueRecord>,
    /// Whether this sweep failed to record anywhere that the owner is due.
    pub(super) is_unrecorded: bool,
    pub(super) has_a_wanted_tag: bool,
    marked: Tally,
    foundations: Tally,
}

#[derive(Debug, Default)]
struct Tally {
    all: usize,
    expiring: usize,
}

impl Search {
    pub(super) fn marks(&self, providers_marks: &[Mark]) -> Vec<Mark> {
        match self {
            Self::Marks => providers_marks
                .iter()
                .filter(|mark| !mark.is_controllers())
                .cloned()
                .collect(),
            Self::Tag(key) => vec![Mark::value_of(key)],
            Self::Kind(_) => Vec::new(),
        }
    }

    fn owner(&self, name: &str, marks: &[Mark], resource: &Resource) -> Owner {
        match self {
            // A tag that is one of the provider's marks names a cluster, and must take that cluster's lock.
            Self::Tag(key)
                if marks
                    .iter()
                    .all(|mark| mark.whole_owner(key, name) != Some(name)) =>
            {
                Owner::new(format!("{key}={name}")).tags([(key.as_str(), name)])
            }
            Self::Marks | Self::Tag(_) => Owner::marked(name, marks),
            Self::Kind(_) => Owner::new(name).resource(resource.key.clone()),
        }
    }
}

/// Finds the owners in a listing, sorted by id.
pub(super) fn count(listing: &Listing, census: &ProviderRun, sweep: &Sweep) -> Vec<Candidate> {
    let mut resources: Vec<&Resource> = listing.resources.iter().map(|it| &**it).collect();
    resources.sort_by_key(|resource| &resource.key);
    let marks = sweep.search.marks(&census.plugin.marks);
    let mut found: BTreeMap<&str, Candidate> = BTreeMap::new();
    for resource in resources {
        let named = |(key, value)| marks.iter().find_map(|mark| mark.sole_owner(key, value));
        let mut names: Vec<&str> = resource.tags.iter().filter_map(named).collect();
        if matches!(&sweep.search, Search::Kind(kind) if kind == resource.key.kind()) {
            names.push(resource.key.id());
        }
        names.sort_unstable();
        names.dedup();
        for name in names {
            let new = || {
                Candidate::new(
                    sweep.search.owner(name, &census.plugin.marks, resource),
                    name,
                )
            };
            let candidate = found.entry(name).or_insert_with(new);
            candidate.has_a_wanted_tag |= sweep.has_a_wanted_tag(resource);
            candidate.consider(resource, &census.rules, sweep);
            candidate.tally(resource, &census.kinds, sweep);
        }
    }
    found.into_values().collect()
}

impl Tally {
    fn add(&mut self, expires: bool) {
        self.all += 1;
        self.expiring += usize::from(expires);
    }
}

impl Candidate {
    fn new(owner: Owner, name: &str) -> Self {
        Self {
            owner,
            name: name.into(),
            resources: 0,
            veto: None,
            expires: None,
            newest: None,
            members: Vec::new(),
            record: None,
            is_unrecorded: false,
            has_a_wanted_tag: false,
            marked: Tally::default(),
            foundations: Tally::default(),
        }
    }

    pub(super) fn id(&self) -> &str {
        self.owner.id()
    }

    pub(super) fn age(&self, now: Timestamp) -> Option<Duration> {
        self.newest
            .map(|newest| now.duration_since(newest).try_into().unwrap_or_default())
    }

    /// The owner's expiry, if enough of its resources have the tag. One short-lived resource with an expiry tag must
    /// not make a whole cluster due.
    pub(super) fn expiry(&self) -> Option<Timestamp> {
        self.expires.filter(|_| match self.foundations.all {
            0 => self.marked.expiring * 2 > self.marked.all,
            all => self.foundations.expiring == all,
        })
    }

    /// Counts the expiry tags again, since a new owner may have reused the name.
    pub(super) fn recount(&mut self, marked: &[&Resource], kinds: &Kinds, sweep: &Sweep) {
        self.marked = Tally::default();
        self.foundations = Tally::default();
        self.members.clear();
        for resource in marked {
            self.tally(resource, kinds, sweep);
        }
    }

    fn tally(&mut self, resource: &Resource, kinds: &Kinds, sweep: &Sweep) {
        let expires = sweep.has_an_expiry(resource);
        let is_foundation = kinds.get(resource.key.kind()).foundation;
        if is_foundation {
            self.foundations.add(expires);
        }
        self.members
            .push(Member::of(resource, is_foundation, self.id(), sweep));
        self.marked.add(expires);
        self.resources = self.resources.max(self.marked.all);
    }

    /// Records any reason that one of the owner's resources gives not to delete the owner now.
    pub(super) fn consider(&mut self, resource: &Resource, rules: &Rules, sweep: &Sweep) {
        self.newest = self.newest.max(resource.created);
        if let Some(reason) = rules.keep_mark(resource) {
            self.veto
                .get_or_insert_with(|| format!("{} is kept: {reason}", resource.key));
        }
        for (key, value) in resource
            .tags
            .iter()
            .filter(|(key, _)| sweep.is_expiry_tag(key))
        {
            self.expires = self.expires.max(parse_expiry(value));
            if parse_expiry(value).is_none() {
                self.veto.get_or_insert_with(|| {
                    format!("{} has {key}={value}, which is not a time", resource.key)
                });
            }
        }
    }
}

/// Parses an expiry. A label cannot contain a colon, so a plain date and Unix seconds are accepted too. Other numbers,
/// such as `20261225` or `7`, are not.
pub(super) fn parse_expiry(value: &str) -> Option<Timestamp> {
    let value = value.trim();
    let time = match value.len() {
        10 if value.bytes().all(|byte| byte.is_ascii_digit()) => {
            Timestamp::from_second(value.parse().ok()?).ok()
        }
        10 => Some(
            value
                .parse::<Date>()
                .ok()?
                .tomorrow()
                .ok()?
                .to_zoned(TimeZone::UTC)
                .ok()?
                .timestamp(),
        ),
        _ => value.parse().ok(),
    };
    // Earlier times are what programs write for "not set".
    time.filter(|time| time.as_second() >= YEAR_2000)
}

#[cfg(test)]
mod tests {
    use super::parse_expiry;

    #[test]
    fn an_expiry_is_a_time_a_whole_day_or_unix_seconds() {
        for value in [
            "2026-12-25T00:00:00Z",
            "2026-12-25T01:00+01:00",
            "2026-12-24",
            "1798156800",
        ] {
            assert_eq!(
                parse_expiry(value),
                "2026-12-25T00:00:00Z".parse().ok(),
                "{value}"
            );
        }
        for value in [
            "0001-01-01T00:00:00Z",
            "1970-01-01",
            "never",
            "",
            "0",
            "7",
            "20261225",
            "2026-12-25T00:00",
            "12/25/2026",
            "2026-13-01",
        ] {
            assert_eq!(parse_expiry(value), None, "{value}");
        }
    }
}
