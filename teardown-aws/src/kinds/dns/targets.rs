//! Which listed resource answers at a host name or address.

use std::collections::{BTreeSet, HashMap};

use teardown_core::{Key, Resource};
use teardown_openshift::dns::plain;

use crate::{kinds::Found, session::Session};

pub(super) struct Targets<'a> {
    /// Everyone's balancers, and our own public addresses.
    anywhere: HashMap<String, &'a Resource>,
    /// Our instances' addresses. A private one may be anyone's in another network.
    nodes: HashMap<&'a str, &'a Resource>,
}

impl<'a> Targets<'a> {
    pub(super) fn new(aws: &Session<'_>, listed: &[&'a Resource]) -> Self {
        let ours = || listed.iter().copied().filter(|it| aws.is_ours(it));
        let addresses =
            |field| ours().flat_map(move |it| Found::strings(it, field).map(move |ip| (ip, it)));
        let balancers = listed
            .iter()
            .filter_map(|&it| Some((plain(it.data["dns"].as_str()?), it)));
        Self {
            anywhere: balancers
                .chain(addresses("addresses").map(|(ip, it)| (ip.into(), it)))
                .collect(),
            nodes: addresses("node_addresses").collect(),
        }
    }

    pub(super) fn get(&self, target: &str) -> Option<&'a Resource> {
        // A balancer also answers under a further label: `dualstack`, `ipv6` or an availability zone.
        let shorter = target
            .split_once('.')
            .map(|(_, rest)| rest)
            .filter(|it| it.contains(".elb."));
        self.anywhere
            .get(target)
            .or_else(|| self.anywhere.get(shorter?))
            .copied()
    }

    pub(super) fn node(&self, target: &str) -> Option<&'a Resource> {
        self.get(target).or(self.nodes.get(target).copied())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &'a Resource> {
        self.anywhere.values().copied()
    }
}

/// What has each of `targets`, if all have something.
pub(super) fn holders<'a>(
    targets: &[String],
    find: impl Fn(&str) -> Option<&'a Resource>,
) -> Option<Vec<Key>> {
    let keys: BTreeSet<Key> = targets
        .iter()
        .map(|it| Some(find(it)?.key.clone()))
        .collect::<Option<_>>()?;
    (!keys.is_empty()).then(|| keys.into_iter().collect())
}
