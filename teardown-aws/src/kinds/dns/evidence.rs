//! Reads the records in our zones and in the public zones above them. `teardown_openshift::dns` says whose each is.

use aws_sdk_route53::types::{ResourceRecordSet, RrType};
use teardown_core::{Resource, Result};
use teardown_openshift::{
    dns::{Aim, Domains, Record, Tie, Zone, is_within},
    names::InfraIds,
};

use super::{
    is_apex,
    record::{targets, translate},
    records_within,
    targets::{Targets, holders},
    zone_name,
};
use crate::{errors::Tolerate, kinds::compute, marks, session::Session};

struct Search<'a> {
    aws: &'a Session<'a>,
    listed: &'a Targets<'a>,
    zones: Vec<&'a Resource>,
    domains: Domains,
    ids: InfraIds,
    found: Vec<Resource>,
}

pub(super) async fn records(
    aws: &Session<'_>,
    zones: &[&Resource],
    listed: &Targets<'_>,
) -> Result<Vec<Resource>> {
    let mut search = Search {
        aws,
        listed,
        zones: zones.into(),
        domains: Domains::new(aws.domain()),
        ids: aws.infra_ids(),
        found: Vec::new(),
    };
    let cluster = aws.provider.cluster.as_ref();
    if let Some(domain) = cluster.and_then(|it| it.possible_domain.as_ref()) {
        search.domains.add_possible(domain);
    }
    for zone in search.zones.clone() {
        if aws.cx.selects(&zone.tags) {
            search.read_ours(zone).await?;
        }
    }
    search.read_public().await?;
    Ok(search.found)
}

fn is_public(zone: &Resource) -> bool {
    zone.data["private"] == false
}

impl<'a> Search<'a> {
    async fn read_ours(&mut self, listed: &Resource) -> Result<()> {
        let zone = Zone::new(listed.key.clone(), zone_name(listed), self.tie(listed));
        let domain = self.domains.add_zone(zone.clone());
        let is_our_public = !zone.is_shared() && is_public(listed);
        // Another sighting of our public zone: a balancer that has to stay cannot be reached without it.
        let mut needed = Resource::new(listed.key.clone());
        for set in self.read(listed, &domain).await? {
            // Our public zone's NS record is read, since it identifies the delegation in the zone above.
            if is_apex(&set, zone_name(listed)) && !(is_our_public && set.r#type == RrType::Ns) {
                continue;
            }
            let (record, aim) = self.describe(&set);
            if zone.is_shared() {
                let mut resource = translate(listed.key.id(), &set).resource;
                resource.account.clone_from(&listed.account);
                if !matches!(aim, Aim::Listed(_)) {
                    resource = resource.goes_after(compute());
                }
                self.found
                    .extend(self.domains.in_shared_zone(&zone, &record, resource));
            } else {
                self.domains.add_original(&zone, &record);
            }
            if let Aim::Listed(balancers) = aim {
                needed = balancers.into_iter().fold(needed, Resource::needed_by);
            }
        }
        self.found.extend(is_our_public.then_some(needed));
        Ok(())
    }

    async fn read_public(&mut self) -> Result<()> {
        for domain in self.domains.iter() {
            for parent in self.public_parents(domain) {
                for set in self.read(parent, domain).await? {
                    if !is_apex(&set, zone_name(parent)) {
                        let resource = translate(parent.key.id(), &set).resource;
                        let (record, _) = self.describe(&set);
                        self.found.extend(self.domains.in_public_zone(
                            zone_name(parent),
                            &record,
                            resource,
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    async fn read(&self, zone: &Resource, domain: &str) -> Result<Vec<ResourceRecordSet>> {
        let session = self.aws.provider.session_for(self.aws.cx, zone).await;
        let records = records_within(&session, zone.key.id(), domain).await;
        Ok(records.if_found()?.unwrap_or_default())
    }

    fn tie(&self, zone: &Resource) -> Tie {
        let (marks, shared) = (marks::all(), self.aws.cx.shared_marks(&zone.tags));
        let has_other_marks = zone.tags.iter().any(|(key, value)| {
            !shared.contains(&key) && marks.iter().any(|it| it.owner(key, value).is_some())
        });
        match (shared.is_empty(), has_other_marks) {
            (true, true) => Tie::Cluster,
            (true, false) => Tie::Selected,
            (false, true) => Tie::SharedWithOthers,
            (false, false) => Tie::Shared,
        }
    }

    /// The nearest public zones that are not ours. Two can have one name.
    fn public_parents(&self, domain: &str) -> Vec<&'a Resource> {
        let mut above = self.zones.clone();
        above.retain(|zone| {
            is_public(zone)
                && zone.account.is_none()
                && is_within(domain, zone_name(zone))
                && !self.aws.cx.selects(&zone.tags)
        });
        let nearest = above.iter().map(|zone| zone_name(zone).len()).max();
        above.retain(|zone| Some(zone_name(zone).len()) == nearest);
        above
    }

    fn describe(&self, set: &ResourceRecordSet) -> (Record, Aim) {
        let targets = targets(set);
        let aim = self.aim(&targets);
        (
            Record::new(&set.name, set.r#type.as_str(), targets, aim.clone()),
            aim,
        )
    }

    fn aim(&self, targets: &[String]) -> Aim {
        let listed = holders(targets, |target| self.listed.get(target));
        let regions = self.aws.provider.regions();
        let is_here = |target: &String| {
            target
                .split('.')
                .any(|label| regions.iter().any(|it| it == label))
        };
        match (listed, targets) {
            (Some(holders), _) => Aim::Listed(holders),
            (_, [target]) if is_here(target) && self.is_the_installers(target) => {
                Aim::OurLostBalancer
            }
            _ if !targets.iter().any(|it| it.contains(".elb.")) => Aim::Unknown,
            (_, [target]) if is_here(target) => Aim::LostBalancer,
            _ => Aim::BalancerElsewhere,
        }
    }

    /// One of our installer's balancers, by its DNS name: `<id>-ext-<number>.….amazonaws.com`, or `-int-`.
    fn is_the_installers(&self, target: &str) -> bool {
        let label = target
            .split('.')
            .next()
            .and_then(|label| label.rsplit_once("-ext-").or(label.rsplit_once("-int-")));
        let is_ours = |(id, number): (&str, &str)| {
            !number.contains('-') && self.ids.is_ours(id) && self.ids.is_distinctive(id)
        };
        target.contains(".amazonaws.com") && label.is_some_and(is_ours)
    }
}
