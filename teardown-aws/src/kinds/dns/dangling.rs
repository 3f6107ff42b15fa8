//! Other people's records that point at our balancers and public addresses. They are named, and left.

use futures::future::join_all;
use teardown_core::{Resource, Sink};
use teardown_openshift::dns::is_within;

use super::{
    PAGE,
    record::{targets, translate},
    records_within,
    targets::Targets,
    zone_name,
};
use crate::{errors::Tolerate, session::Session};

/// Route 53 takes five calls a second, for the whole account.
const MOST_PAGES: u64 = 15;

/// A zone that cannot be read here hides nothing that we would delete, so it is only a warning.
pub(super) async fn records(
    aws: &Session<'_>,
    sink: &Sink,
    zones: &[&Resource],
    listed: &Targets<'_>,
) -> Vec<Resource> {
    let is_going = |it: &Resource| aws.is_ours(it) && !aws.cx.keeps(it);
    if !listed.iter().any(is_going) {
        return Vec::new();
    }
    let (affordable, mut unread) = choose(aws, zones);
    let reads = affordable.iter().map(|zone| async {
        let session = aws.provider.session_for(aws.cx, zone).await;
        records_within(&session, zone.key.id(), zone_name(zone))
            .await
            .if_found()
    });
    let mut found = Vec::new();
    for (zone, sets) in affordable.iter().zip(join_all(reads).await) {
        unread += usize::from(sets.is_err());
        for set in sets.into_iter().flatten().flatten() {
            if let Some(ours) = targets(&set)
                .iter()
                .filter_map(|it| listed.get(it))
                .find(|it| is_going(it))
            {
                let mut record = translate(zone.key.id(), &set).resource;
                record.account.clone_from(&zone.account);
                found.push(
                    record
                        .resembles_ours(format!("it points at our {}, and will dangle", ours.key)),
                );
            }
        }
    }
    if unread > 0 {
        sink.note(format!(
            "{unread} DNS zones were not searched for other people's records that point at our balancers and addresses"
        ));
    }
    found
}

/// The zones to read, those above the cluster's domain first and then the smallest, and how many are passed over.
fn choose<'z>(aws: &Session<'_>, zones: &[&'z Resource]) -> (Vec<&'z Resource>, usize) {
    let pages = |zone: &Resource| {
        zone.data["records"]
            .as_u64()
            .unwrap_or(1)
            .div_ceil(PAGE as u64)
            .max(1)
    };
    let is_above = |zone: &Resource| {
        aws.domain()
            .is_some_and(|domain| is_within(domain, zone_name(zone)))
    };
    let mut staying = zones.to_vec();
    staying.retain(|zone| {
        !aws.owns(&zone.tags) && (zone.account.is_none() || aws.cx.selects(&zone.tags))
    });
    staying.sort_by_key(|zone| (!is_above(zone), pages(zone)));
    let (all, mut spent) = (staying.len(), 0);
    staying.retain(|zone| {
        let fits = spent + pages(zone) <= MOST_PAGES;
        spent += if fits { pages(zone) } else { 0 };
        fits
    });
    let passed_over = all - staying.len();
    (staying, passed_over)
}
