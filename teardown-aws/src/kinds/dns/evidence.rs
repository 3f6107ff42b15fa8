//! Finds our records in shared and public zones, and says what proves each.
//!
//! A twin of the same name and type is not enough: a live cluster may have taken over the domain.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aws_sdk_route53::types::{ResourceRecordSet, RrType};
use teardown_core::{Key, Resource, Result};

use super::{
    ZONE, is_apex, is_below, is_within, plain,
    record::{targets, translate},
    records_within,
};
use crate::{
    errors::Tolerate,
    kinds::{Found, compute},
    marks,
    session::Session,
};

/// A record of ours inside a zone that is owned or shared.
struct Inside<'z> {
    zone: &'z Resource,
    shared: bool,
    record: ResourceRecordSet,
}

struct Search<'a> {
    aws: &'a Session<'a>,
    balancers: HashMap<String, &'a Key>,
    zones: Vec<&'a Resource>,
    cluster_domain: Option<String>,
}

/// `listed` must have every zone, and every balancer of the target's regions.
pub(crate) async fn our_records(aws: &Session<'_>, listed: &[&Resource]) -> Result<Vec<Found>> {
    let search = Search {
        aws,
        balancers: listed
            .iter()
            .filter_map(|it| Some((plain(it.data["dns"].as_str()?), &it.key)))
            .collect(),
        zones: listed
            .iter()
            .copied()
            .filter(|it| it.key.kind() == ZONE)
            .collect(),
        cluster_domain: aws
            .provider
            .cluster
            .as_ref()
            .and_then(|cluster| cluster.domain())
            .map(plain),
    };
    let mut by_domain: BTreeMap<String, Vec<Inside<'_>>> = BTreeMap::new();
    by_domain.extend(
        search
            .cluster_domain
            .clone()
            .map(|domain| (domain, Vec::new())),
    );
    let mut found = Vec::new();
    for &zone in search
        .zones
        .iter()
        .filter(|zone| aws.cx.selects(&zone.tags))
    {
        let (domain, inside) = search.inside(zone).await?;
        found.extend(
            inside
                .iter()
                .filter(|it| it.shared)
                .filter_map(|it| search.in_shared_zone(it)),
        );
        found.extend(search.needed_by_balancers(zone, &inside));
        by_domain.entry(domain).or_default().extend(inside);
    }
    for (domain, inside) in &by_domain {
        for parent in search.public_parents(domain) {
            let records = records_within(aws, parent.key.id(), domain)
                .await
                .if_found()?
                .unwrap_or_default();
            let records = records
                .iter()
                .filter(|record| !is_apex(record, name(parent)));
            found
                .extend(records.filter_map(|record| search.in_public_zone(parent, record, inside)));
        }
    }
    Ok(found)
}

/// A balancer that has to stay keeps its records.
fn points_at(record: Found, balancers: BTreeSet<Key>) -> Found {
    record
        .each(balancers.clone(), Resource::needed_by)
        .with(|it| it.derived_from(balancers, "points at our balancer"))
}

fn name(zone: &Resource) -> &str {
    zone.name.as_deref().unwrap_or_default()
}

impl<'a> Search<'a> {
    /// The part of a zone that concerns us, and its records.
    async fn inside(&self, zone: &'a Resource) -> Result<(String, Vec<Inside<'a>>)> {
        let shared = !self.aws.cx.shared_marks(&zone.tags).is_empty();
        let ours = self
            .cluster_domain
            .as_deref()
            .filter(|domain| shared && is_within(domain, name(zone)));
        let domain = ours.unwrap_or(name(zone));
        let role = if zone.account.is_some() {
            self.aws.provider.zone_role_session(self.aws.cx).await
        } else {
            None
        };
        let session = role.as_ref().map_or(self.aws, |(session, _)| session);
        let records = records_within(session, zone.key.id(), domain)
            .await
            .if_found()?
            .unwrap_or_default();
        // A public zone's own NS record is the twin of its delegation.
        let delegated = |record: &ResourceRecordSet| {
            !shared && zone.data["private"] == false && record.r#type == RrType::Ns
        };
        let records = records
            .into_iter()
            .filter(|record| !is_apex(record, name(zone)) || delegated(record));
        Ok((
            domain.into(),
            records
                .map(|record| Inside {
                    zone,
                    shared,
                    record,
                })
                .collect(),
        ))
    }

    /// The nearest public zones that are not ours. Two can have one name.
    fn public_parents(&self, domain: &str) -> Vec<&'a Resource> {
        let above = |zone: &&&Resource| {
            zone.data["private"] == false
                && zone.account.is_none()
                && is_within(domain, name(zone))
                && !self.aws.cx.selects(&zone.tags)
        };
        let nearest = self
            .zones
            .iter()
            .filter(above)
            .map(|zone| name(zone).len())
            .max();
        self.zones
            .iter()
            .filter(above)
            .filter(|zone| Some(name(zone).len()) == nearest)
            .copied()
            .collect()
    }

    /// The balancers that a record points at, if it points at any. The engine checks whose they are.
    fn aimed_at(&self, record: &ResourceRecordSet) -> Option<BTreeSet<Key>> {
        let keys: Option<BTreeSet<Key>> = targets(record)
            .iter()
            .map(|it| self.balancers.get(it).copied().cloned())
            .collect();
        keys.filter(|keys| !keys.is_empty())
    }

    fn is_below_cluster_domain(&self, record: &ResourceRecordSet) -> bool {
        self.cluster_domain
            .as_ref()
            .is_some_and(|domain| is_below(&plain(&record.name), domain))
    }

    /// A balancer that is not listed is gone, unless it is in another region, or in the account of another of the zone's users.
    fn may_serve_another(&self, inside: &Inside<'_>) -> bool {
        let Inside { zone, record, .. } = inside;
        let (marks, ours) = (marks::all(), self.aws.cx.shared_marks(&zone.tags));
        let has_other_users = zone.tags.iter().any(|(key, value)| {
            !ours.contains(&key) && marks.iter().any(|it| it.owner(key, value).is_some())
        });
        targets(record).into_iter().any(|target| {
            let is_here = target.split('.').any(|label| {
                self.aws
                    .provider
                    .regions
                    .iter()
                    .any(|region| region == label)
            });
            let is_unlisted = target.contains(".elb.") && !self.balancers.contains_key(&target);
            is_unlisted && (has_other_users || !is_here) && !self.is_lost_balancer(&[target])
        })
    }

    /// Another sighting of our public zone: a balancer that has to stay cannot be reached without it.
    fn needed_by_balancers(&self, zone: &Resource, inside: &[Inside<'_>]) -> Option<Found> {
        let balancers = inside
            .iter()
            .filter(|it| !it.shared)
            .filter_map(|it| self.aimed_at(&it.record))
            .flatten();
        let zone = (zone.data["private"] == false)
            .then(|| Found::new(zone.key.clone(), Default::default()))?;
        Some(zone.each(balancers, Resource::needed_by))
    }

    fn in_shared_zone(&self, inside: &Inside<'_>) -> Option<Found> {
        let Inside { zone, record, .. } = inside;
        let mut found = translate(zone.key.id(), record);
        found.resource.account.clone_from(&zone.account);
        if let Some(balancers) = self.aimed_at(record) {
            return Some(points_at(found, balancers));
        }
        let (is_below, targets) = (self.is_below_cluster_domain(record), targets(record));
        let reason = if is_below && self.may_serve_another(inside) {
            return Some(found.with(|it| {
                it.resembles_ours("it points at a balancer that may be a live cluster's")
            }));
        } else if is_below {
            "lies below the cluster's domain in a shared zone"
        } else if self.is_lost_balancer(&targets) {
            "points at our deleted balancer"
        } else {
            let may_be_ours = self.cluster_domain.is_none()
                && targets.iter().any(|target| target.contains(".elb."));
            let doubt =
                "it is in a zone that we shared, and points at a balancer that is not listed";
            return may_be_ours.then(|| found.with(|it| it.resembles_ours(doubt)));
        };
        let found = found.with(|it| {
            it.entry_in_shared(zone.key.clone(), reason)
                .goes_after(compute())
        });
        Some(found.with(|it| it.resembles_ours("it is ours by its place in a zone that is kept")))
    }

    fn in_public_zone(
        &self,
        zone: &Resource,
        record: &ResourceRecordSet,
        inside: &[Inside<'_>],
    ) -> Option<Found> {
        let twin = inside.iter().find(|it| {
            let ours = !it.shared
                || (self.is_below_cluster_domain(&it.record) && !self.may_serve_another(it));
            ours && (plain(&it.record.name), &it.record.r#type)
                == (plain(&record.name), &record.r#type)
        });
        // Our zones are the only way to the domain, for a target that is just a tag.
        let zones: BTreeSet<Key> = inside.iter().map(|it| it.zone.key.clone()).collect();
        let mut found = translate(zone.key.id(), record).each(zones, Resource::goes_before);
        if twin.is_some() {
            let doubt = match twin.is_some_and(|twin| targets(&twin.record) == targets(record)) {
                true => "our zone has a copy of it, but it points at nothing of ours",
                false => "it has the name of one of our records, but points elsewhere",
            };
            found = found.with(|it| it.resembles_ours(doubt));
        }
        if let Some(balancers) = self.aimed_at(record) {
            return Some(points_at(found, balancers));
        }
        let twin = twin?;
        let reason = match targets(record) {
            same if same == targets(&twin.record) && self.is_published_by_us(twin, zone) => {
                "equals its twin in our zone"
            }
            other if self.is_lost_balancer(&other) => {
                "is the twin of our record, and points at our deleted balancer"
            }
            _ => return Some(found),
        };
        Some(found.with(|it| match twin.shared {
            true => it.entry_in_shared(twin.zone.key.clone(), reason),
            false => it.derived_from([twin.zone.key.clone()], reason),
        }))
    }

    /// A private zone may also copy records from a public one that serves others, so being equal is not enough.
    fn is_published_by_us(&self, twin: &Inside<'_>, public: &Resource) -> bool {
        let (domain, marks) = (name(twin.zone), marks::all());
        let is_a_clusters = twin
            .zone
            .tags
            .iter()
            .any(|(key, value)| marks.iter().any(|it| it.owner(key, value).is_some()));
        let is_the_installers = matches!(
            plain(&twin.record.name).strip_suffix(domain),
            Some("api." | "*.apps.")
        );
        self.is_below_cluster_domain(&twin.record)
            || (domain != name(public)
                && (is_apex(&twin.record, domain) || (is_a_clusters && is_the_installers)))
    }

    /// One of the installer's balancers, by its DNS name: `<id>-ext-<number>.….amazonaws.com`, or `-int-`.
    fn is_lost_balancer(&self, targets: &[String]) -> bool {
        let [target] = targets else { return false };
        let label = target
            .split('.')
            .next()
            .and_then(|label| label.rsplit_once("-ext-").or(label.rsplit_once("-int-")));
        let is_ours = |(id, number): (&str, &str)| {
            !number.contains('-') && self.aws.cx.selector().owners().any(|it| it.id() == id)
        };
        target.contains(".amazonaws.com") && label.is_some_and(is_ours)
    }
}
