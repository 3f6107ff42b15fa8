//! What a provider says of its zones and records.

use std::net::IpAddr;

use teardown_core::Key;

use super::plain;

/// How a zone is tied to our owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tie {
    /// It is a cluster's own, by its mark or its name.
    Cluster,
    /// Other tags select it, so its domain may be anyone's.
    Selected,
    /// It is shared with us, and with no other cluster.
    Shared,
    /// It is shared with us, and another cluster marks it too.
    SharedWithOthers,
}

/// A zone that is ours, or is shared with us.
#[derive(Clone, Debug)]
pub struct Zone {
    pub(super) key: Key,
    pub(super) domain: String,
    pub(super) tie: Tie,
}

impl Zone {
    /// `domain` may be in any case, with or without its final dot.
    pub fn new(key: Key, domain: &str, tie: Tie) -> Self {
        Self {
            key,
            domain: plain(domain),
            tie,
        }
    }

    /// Its key.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Whether it stays, and only our records in it go.
    pub fn is_shared(&self) -> bool {
        matches!(self.tie, Tie::Shared | Tie::SharedWithOthers)
    }
}

/// What a record points at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aim {
    /// Each of its values belongs to one of these resources. The engine checks whose they are.
    Listed(Vec<Key>),
    /// Like `Listed`, but the resources show no sign of any cluster, as with an address that a person reserved. They
    /// rule nothing out.
    Unmarked(Vec<Key>),
    /// A balancer that is gone, and whose name shows that it was ours.
    OurLostBalancer,
    /// A balancer that would have been listed if it still existed in this account.
    LostBalancer,
    /// A balancer in a place that was not listed.
    BalancerElsewhere,
    /// Nothing that is known.
    Unknown,
}

/// A set of records with one name and type.
#[derive(Clone, Debug)]
pub struct Record {
    pub(super) name: String,
    pub(super) record_type: String,
    pub(super) values: Vec<String>,
    pub(super) aim: Aim,
}

impl Record {
    /// `values` are where it points, in any order.
    pub fn new(name: &str, record_type: &str, mut values: Vec<String>, aim: Aim) -> Self {
        values.sort();
        Self {
            name: plain(name),
            record_type: record_type.into(),
            values,
            aim,
        }
    }

    /// If its holders are unmarked, the record as it is without them and with them.
    pub(super) fn both_ways(&self) -> Option<(Self, Self)> {
        let Aim::Unmarked(holders) = &self.aim else {
            return None;
        };
        let with = |aim| Self {
            aim,
            ..self.clone()
        };
        Some((with(Aim::Unknown), with(Aim::Listed(holders.clone()))))
    }

    pub(super) fn name_and_type(&self) -> (String, String) {
        (self.name.clone(), self.record_type.clone())
    }

    pub(super) fn has_addresses(&self) -> bool {
        self.values.iter().any(|it| it.parse::<IpAddr>().is_ok())
    }

    /// The installer makes A records, and CNAMEs for its balancers where a zone cannot have aliases.
    pub(super) fn has_the_installers_type(&self) -> bool {
        matches!(self.record_type.as_str(), "A" | "AAAA")
            || (self.record_type == "CNAME" && self.aim != Aim::Unknown)
    }
}
