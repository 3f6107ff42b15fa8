//! Decides who owns a DNS record in a zone that stays: a public zone, or one that is shared with us.
//!
//! A name alone proves little, since a second cluster may have taken over the domain, and people
//! put their own records below it. What a record points at proves more. `docs/openshift.md` has the
//! rule as a table.
//!
//! A provider adds its [zones](Domains::add_zone), then the [records in those that it owns](Domains::add_original),
//! then asks about each record [in a shared zone](Domains::in_shared_zone), and last about those
//! [in public zones](Domains::in_public_zone).

mod facts;
mod name;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};

use teardown_core::{Key, Resource};

pub use facts::{Aim, Record, Tie, Zone};
use name::{ancestors, begins_like_a_clusters, is_usual, is_wildcard};
pub use name::{is_within, plain};

/// A record in one of our zones, of which a public record may be a copy.
#[derive(Debug)]
struct Original {
    values: Vec<String>,
    zone: Zone,
    /// The resource that must be ours for the record to be ours: its zone, or in a shared zone the record itself.
    evidence: Key,
    is_published_by_us: bool,
}

/// The domains in which our owners may have records.
#[derive(Debug, Default)]
pub struct Domains {
    /// The cluster's domain, from `metadata.json`.
    installed: Option<String>,
    zones: BTreeMap<String, Vec<Zone>>,
    originals: HashMap<(String, String), Vec<Original>>,
    /// The name and type of each record below the cluster's domain in a shared zone, whoever made it.
    below_our_domain: HashSet<(String, String)>,
}

impl Domains {
    /// `installed` is the cluster's domain, if `metadata.json` gives it.
    pub fn new(installed: Option<&str>) -> Self {
        let installed = installed.map(plain);
        let zones = installed
            .iter()
            .map(|domain| (domain.clone(), Vec::new()))
            .collect();
        Self {
            installed,
            zones,
            ..Self::default()
        }
    }

    /// Adds a domain that may be the cluster's. Public records in it are judged only by where they point.
    pub fn add_possible(&mut self, domain: &str) {
        self.zones.entry(plain(domain)).or_default();
    }

    /// Adds a zone, and returns the domain within it that concerns us.
    pub fn add_zone(&mut self, zone: Zone) -> String {
        let installed = self
            .installed
            .as_ref()
            .filter(|it| zone.is_shared() && is_within(it, &zone.domain));
        let domain = installed.unwrap_or(&zone.domain).clone();
        self.zones.entry(domain.clone()).or_default().push(zone);
        domain
    }

    /// Each domain that concerns us, in [plain] form.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.zones.keys().map(String::as_str)
    }

    /// The owned zones whose records could settle this public one. The others need not be read for it.
    pub fn zones_to_read_for(&self, record: &Record) -> Vec<&Zone> {
        if matches!(record.aim, Aim::Listed(_)) {
            return Vec::new();
        }
        let zones = self
            .zones_above(&record.name)
            .filter(|zone| !zone.is_shared());
        zones
            .filter(|zone| self.is_published_by_us(zone, record))
            .collect()
    }

    /// Takes note of a record in a zone that we own. Leave out the NS and SOA records of a private zone.
    pub fn add_original(&mut self, zone: &Zone, record: &Record) {
        let is_published_by_us = self.is_published_by_us(zone, record);
        self.add(zone, record, zone.key.clone(), is_published_by_us);
    }

    /// Adds to `resource` the evidence for who owns this record. Returns `None` if the record does not concern us.
    pub fn in_shared_zone(
        &mut self,
        zone: &Zone,
        record: &Record,
        resource: Resource,
    ) -> Option<Resource> {
        if let Some((by_name, by_aim)) = record.both_ways() {
            let first = self.in_shared_zone(zone, &by_name, resource.clone());
            return self
                .in_shared_zone(zone, &by_aim, first.clone().unwrap_or(resource))
                .or(first);
        }
        let resource = resource.goes_before(zone.key.clone());
        let installed = self.installed.as_deref();
        let knows_the_domain = installed.is_some();
        let is_below = installed.is_some_and(|it| record.name != it && is_within(&record.name, it));
        let has_our_name = is_usual(&record.name, installed.unwrap_or(&zone.domain));
        let is_ours_by_name = knows_the_domain && has_our_name && record.has_the_installers_type();
        let has_one_address_of_many_networks =
            |holders: &[Key]| record.values.len() == 1 && holders.len() > 1;
        let may_serve_another =
            zone.tie == Tie::SharedWithOthers || record.aim == Aim::BalancerElsewhere;
        // A balancer's host name is never reused. A private address may be anyone's in another network.
        let is_settled_by_its_aim = !record.has_addresses()
            || has_our_name
            || (!knows_the_domain && begins_like_a_clusters(&record.name));
        if is_ours_by_name || (is_below && record.aim == Aim::OurLostBalancer) {
            self.add(zone, record, resource.key.clone(), is_ours_by_name);
        }
        if is_below {
            self.below_our_domain.insert(record.name_and_type());
        }
        let doubt = match &record.aim {
            Aim::Listed(holders)
                if has_one_address_of_many_networks(holders)
                    && is_ours_by_name
                    && !may_serve_another =>
            {
                return Some(points_at_any(resource, holders));
            }
            Aim::Listed(holders) if is_settled_by_its_aim => {
                return Some(points_at(resource, holders, has_our_name));
            }
            Aim::OurLostBalancer => {
                return Some(entry(resource, zone, "points at our deleted balancer"));
            }
            _ if is_ours_by_name && !may_serve_another => {
                return Some(entry(
                    resource,
                    zone,
                    "it is the cluster's record in a shared zone",
                ));
            }
            _ if is_ours_by_name => "it has our name, but may be a live cluster's",
            _ if is_below => {
                "it lies below the cluster's domain, but nothing shows that the cluster made it"
            }
            _ if knows_the_domain => return None,
            Aim::LostBalancer | Aim::BalancerElsewhere => {
                "it is in a zone that we shared, and points at a balancer that is not listed"
            }
            _ if has_our_name => POINTS_ELSEWHERE,
            _ => return None,
        };
        Some(resource.resembles_ours(doubt))
    }

    /// Like [`in_shared_zone`](Self::in_shared_zone), for a record in a public zone that is not ours, and whose domain
    /// is `public_domain`.
    pub fn in_public_zone(
        &self,
        public_domain: &str,
        record: &Record,
        resource: Resource,
    ) -> Option<Resource> {
        if let Some((by_name, by_aim)) = record.both_ways() {
            let first = self.in_public_zone(public_domain, &by_name, resource.clone());
            return self
                .in_public_zone(public_domain, &by_aim, first.clone().unwrap_or(resource))
                .or(first);
        }
        ancestors(&record.name).find(|domain| self.zones.contains_key(*domain))?;
        // Our zones are how a later run would find this record.
        let zones = self.zones_above(&record.name).map(|zone| zone.key.clone());
        let resource = zones.fold(resource, Resource::goes_before);
        let twins = self
            .originals
            .get(&record.name_and_type())
            .map_or(&[][..], Vec::as_slice);
        let has_our_name = !twins.is_empty()
            || self.below_our_domain.contains(&record.name_and_type())
            || self
                .clusters_above(&record.name)
                .any(|it| is_made_by_cluster(&record.name, it))
            || self
                .zones_above(&record.name)
                .any(|it| it.is_shared() && is_made_by_cluster(&record.name, &it.domain));
        let copied = twins
            .iter()
            .filter(|twin| !record.values.is_empty() && twin.values == record.values);
        let doubt = if copied.clone().next().is_some() {
            "our zone has a copy of it, but it points at nothing of ours"
        } else {
            POINTS_ELSEWHERE
        };
        match &record.aim {
            Aim::Listed(holders) if self.is_public_record_settled_by_its_aim(record) => {
                Some(points_at(resource, holders, has_our_name))
            }
            Aim::OurLostBalancer if !twins.is_empty() => {
                let reason = "is the twin of our record, and points at our deleted balancer";
                Some(
                    twins
                        .iter()
                        .fold(resource.resembles_ours(doubt), |it, twin| {
                            match twin.zone.is_shared() {
                                true => it.entry_in_shared(twin.zone.key.clone(), reason),
                                false => it.derived_from([twin.evidence.clone()], reason),
                            }
                        }),
                )
            }
            Aim::OurLostBalancer => Some(resource.resembles_ours(
                "it points at our deleted balancer, but our zone has no such record",
            )),
            _ if has_our_name => {
                // A private zone hides the public one of the same domain, so people copy records into it.
                let public_domain = plain(public_domain);
                let may_hide = |twin: &Original| {
                    !twin.zone.is_shared()
                        && twin.zone.domain == public_domain
                        && self.installed.as_ref() != Some(&public_domain)
                };
                let originals = copied.filter(|twin| twin.is_published_by_us && !may_hide(twin));
                Some(
                    originals.fold(resource.resembles_ours(doubt), |it, original| {
                        it.derived_from([original.evidence.clone()], "equals its twin in our zone")
                    }),
                )
            }
            _ => None,
        }
    }

    fn add(&mut self, zone: &Zone, record: &Record, evidence: Key, is_published_by_us: bool) {
        self.originals
            .entry(record.name_and_type())
            .or_default()
            .push(Original {
                values: record.values.clone(),
                zone: zone.clone(),
                evidence,
                is_published_by_us,
            });
    }

    fn zones_above(&self, name: &str) -> impl Iterator<Item = &Zone> {
        ancestors(name)
            .filter_map(|domain| self.zones.get(domain))
            .flatten()
    }

    /// The domains that hold `name` and are known to be a cluster's.
    fn clusters_above<'n>(&self, name: &'n str) -> impl Iterator<Item = &'n str> {
        ancestors(name).filter(|domain| {
            let mut zones = self.zones.get(*domain).into_iter().flatten();
            self.installed.as_deref() == Some(domain) || zones.any(|zone| zone.tie == Tie::Cluster)
        })
    }

    fn is_public_record_settled_by_its_aim(&self, record: &Record) -> bool {
        let is_in_a_shared_domain = self.zones_above(&record.name).any(Zone::is_shared);
        !record.has_addresses()
            || self.clusters_above(&record.name).next().is_some()
            || (self.installed.is_none()
                && is_in_a_shared_domain
                && begins_like_a_clusters(&record.name))
    }

    /// Whether whoever made this record in a zone of ours would have made its public twin too.
    fn is_published_by_us(&self, zone: &Zone, record: &Record) -> bool {
        let is_delegation = record.record_type == "NS" && record.name == zone.domain;
        match self.installed.as_deref() {
            _ if is_delegation => true,
            Some(domain) if domain == zone.domain => is_made_by_cluster(&record.name, domain),
            // The installer keeps `api-int` private.
            _ if record.name.starts_with("api-int.") => false,
            _ => zone.tie == Tie::Cluster && is_usual(&record.name, &zone.domain),
        }
    }
}

const POINTS_ELSEWHERE: &str = "it has the name of one of our records, but points elsewhere";

/// Each further ingress controller adds a wildcard.
fn is_made_by_cluster(name: &str, domain: &str) -> bool {
    is_usual(name, domain) || is_wildcard(name, domain)
}

/// A balancer or address that has to stay keeps its records.
fn points_at(resource: Resource, holders: &[Key], has_our_name: bool) -> Resource {
    let names: Vec<String> = holders.iter().map(Key::to_string).collect();
    let resource = holders.iter().cloned().fold(resource, Resource::needed_by);
    let resource = resource.derived_from(
        holders.to_vec(),
        format!("points at our {}", names.join(" and ")),
    );
    if has_our_name {
        resource.resembles_ours(POINTS_ELSEWHERE)
    } else {
        resource
    }
}

/// Several networks have the address, so it is enough that one of those holders is ours.
fn points_at_any(resource: Resource, holders: &[Key]) -> Resource {
    let cite = |it: Resource, holder: &Key| {
        it.derived_from([holder.clone()], format!("points at our {holder}"))
    };
    holders
        .iter()
        .fold(resource.resembles_ours(POINTS_ELSEWHERE), cite)
}

fn entry(resource: Resource, zone: &Zone, reason: &str) -> Resource {
    let resource = resource.entry_in_shared(zone.key.clone(), reason);
    resource.resembles_ours("it is ours by its place in a zone that is kept")
}
