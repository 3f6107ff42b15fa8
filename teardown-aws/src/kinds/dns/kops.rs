//! A kops cluster's records. Its name is its domain, and they lie in a zone above, which it does not mark.

use aws_sdk_route53::types::{ResourceRecordSet, RrType};
use teardown_core::{Resource, Result};
use teardown_openshift::dns::{is_within, plain};

use super::{
    record::{targets, translate},
    records_within,
    targets::{Targets, holders},
    zone_name,
};
use crate::{errors::Tolerate, marks, session::Session};

/// What `kops delete cluster` removes, with the names that begin with `etcd-`.
const NAMES: [&str; 4] = ["api", "api.internal", "bastion", "kops-controller.internal"];

pub(super) async fn records(
    aws: &Session<'_>,
    zones: &[&Resource],
    listed: &Targets<'_>,
) -> Result<Vec<Resource>> {
    let clusters = aws
        .cx
        .selector()
        .owners()
        .filter(|owner| marks::is_cluster(owner));
    let mut found = Vec::new();
    for domain in clusters
        .map(|owner| plain(owner.id()))
        .filter(|id| id.contains('.'))
    {
        let is_above = |zone: &&&Resource| {
            is_within(&domain, zone_name(zone)) && !aws.owns(&zone.tags) && zone.account.is_none()
        };
        for zone in zones.iter().filter(is_above) {
            let sets = records_within(aws, zone.key.id(), &domain)
                .await
                .if_found()?;
            let made_by_kops = sets
                .iter()
                .flatten()
                .filter(|set| has_a_kops_name(set, &domain));
            found.extend(made_by_kops.map(|set| describe(zone, set, listed)));
        }
    }
    Ok(found)
}

fn has_a_kops_name(set: &ResourceRecordSet, domain: &str) -> bool {
    let name = plain(&set.name);
    let Some(labels) = name.strip_suffix(&format!(".{domain}")) else {
        return false;
    };
    // A further dot would be the name of a cluster below ours.
    let is_etcd = labels
        .strip_suffix(".internal")
        .is_some_and(|it| it.starts_with("etcd-") && !it.contains('.'));
    (NAMES.contains(&labels) || is_etcd) && !matches!(set.r#type, RrType::Ns | RrType::Soa)
}

/// The name alone proves nothing, since a new cluster may have taken it.
fn describe(zone: &Resource, set: &ResourceRecordSet, listed: &Targets<'_>) -> Resource {
    let record = translate(zone.key.id(), set).resource;
    let record =
        record.resembles_ours("it has the name of one of our records, but points elsewhere");
    let Some(holders) = holders(&targets(set), |target| listed.node(target)) else {
        return record;
    };
    let names: Vec<String> = holders.iter().map(ToString::to_string).collect();
    let record = holders.iter().cloned().fold(record, Resource::needed_by);
    record.derived_from(holders, format!("points at our {}", names.join(" and ")))
}
