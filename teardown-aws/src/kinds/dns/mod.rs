//! Route 53. Records of an owned zone are its parts; our records in any other zone are resources.

mod evidence;
mod record;
mod zone;

use aws_sdk_route53::types::{Change, ChangeAction, ChangeBatch, ResourceRecordSet, RrType};
use teardown_core::{Error, ErrorKind, Result};

pub(crate) use evidence::our_records;
pub(super) use record::Records;
pub(super) use zone::Zones;

use crate::session::Session;

pub(crate) const RECORD: &str = "route53:record";
pub(crate) const ZONE: &str = "route53:hostedzone";

/// Lower case, with no final dot, and `*` for Route 53's `\052`.
fn plain(name: &str) -> String {
    name.trim_end_matches('.')
        .replace("\\052", "*")
        .to_lowercase()
}

/// On label boundaries: `api.xdemo.test` is not below `demo.test`. Both must be [`plain`].
fn is_below(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain)
        .is_some_and(|rest| rest.ends_with('.'))
}

fn is_within(name: &str, domain: &str) -> bool {
    name == domain || is_below(name, domain)
}

/// The two records that a zone cannot be without.
fn is_apex(record: &ResourceRecordSet, zone_name: &str) -> bool {
    matches!(record.r#type, RrType::Soa | RrType::Ns) && plain(&record.name) == zone_name
}

/// The records at and below `domain`. Route 53 sorts by reversed name, so they are listed together.
async fn records_within(
    aws: &Session<'_>,
    zone: &str,
    domain: &str,
) -> Result<Vec<ResourceRecordSet>> {
    let mut all = Vec::new();
    let mut start = (
        Some(format!("{}.", domain.replace('*', "\\052"))),
        None,
        None,
    );
    loop {
        let request = aws
            .route53()
            .list_resource_record_sets()
            .hosted_zone_id(zone)
            .max_items(300);
        let request = request
            .set_start_record_name(start.0)
            .set_start_record_type(start.1)
            .set_start_record_identifier(start.2);
        let page = aws
            .send("route53:ListResourceRecordSets", || request.clone().send())
            .await?;
        let goes_on = page.is_truncated
            && page
                .next_record_name()
                .is_some_and(|next| is_within(&plain(next), domain));
        all.extend(
            page.resource_record_sets
                .into_iter()
                .filter(|record| is_within(&plain(&record.name), domain)),
        );
        if !goes_on {
            return Ok(all);
        }
        start = (
            page.next_record_name,
            page.next_record_type,
            page.next_record_identifier,
        );
    }
}

/// Route 53 deletes a record only if it is sent back exactly, which guards against a change since it was read.
async fn delete_records(
    aws: &Session<'_>,
    zone: &str,
    records: &[ResourceRecordSet],
) -> Result<()> {
    let invalid = |error: aws_sdk_route53::error::BuildError| {
        Error::new(ErrorKind::Invalid, error.to_string())
    };
    let change = |record: &ResourceRecordSet| {
        Change::builder()
            .action(ChangeAction::Delete)
            .resource_record_set(record.clone())
            .build()
    };
    let changes = records
        .iter()
        .map(change)
        .collect::<Result<_, _>>()
        .map_err(invalid)?;
    let batch = ChangeBatch::builder()
        .set_changes(Some(changes))
        .build()
        .map_err(invalid)?;
    let request = aws
        .route53()
        .change_resource_record_sets()
        .hosted_zone_id(zone)
        .change_batch(batch);
    aws.send("route53:ChangeResourceRecordSets", || {
        request.clone().send()
    })
    .await
    .map(drop)
}

#[cfg(test)]
mod tests {
    use super::{is_below, plain};

    #[test]
    fn names_match_on_label_boundaries() {
        assert!(is_below(&plain("\\052.Apps.demo.test."), "demo.test"));
        assert!(!is_below("api.xdemo.test", "demo.test"));
        assert!(!is_below("demo.test", "demo.test"));
    }
}
